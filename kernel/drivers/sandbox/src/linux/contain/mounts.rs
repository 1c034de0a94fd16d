//! The mounts that a view is made of.
//!
//! One file system in memory holds the *tree*: every file of the view that is not the machine's,
//! at its own path. A part of it is bound as it is, or laid over a real folder.

#![allow(unsafe_code)]

use std::{
    ffi::CString,
    fs, io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
    path::{Path, PathBuf},
};

use rustix::{
    mount::{self, MountFlags, MountPropagationFlags, UnmountFlags},
    process,
};

use crate::platform::confine::files;

/// Where that file system is while the view is built: a folder that every machine has.
const STAGE: &str = "/dev";
const TREE: &str = "/dev/tree";
const ROOT: &str = "/dev/root";
const HARMLESS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

pub const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID;
pub const WRITABLE: u64 = libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;

/// Keeps mounts from passing between this namespace and the machine's.
pub fn make_private() -> io::Result<()> {
    Ok(mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
}

/// Creates the tree, with room for `size` bytes, and a root that shows it. Returns the tree.
pub fn begin(size: u64) -> io::Result<OwnedFd> {
    make_private()?;
    new("tmpfs", Path::new(STAGE), HARMLESS, format!("mode=755,size={size}"))?;
    fs::create_dir(TREE)?;
    fs::create_dir(ROOT)?;
    mount::mount_bind(TREE, ROOT)?;
    Ok(files::open(Path::new(TREE))?)
}

/// Shows `source` at `path`, or without one the tree's own file or folder.
pub fn bind(source: Option<&OwnedFd>, path: &Path, attributes: u64) -> io::Result<()> {
    let target = beneath(ROOT, path);
    mount::mount_bind_recursive(source.map_or_else(|| beneath(TREE, path), name_of), &target)?;
    set(files::open(&target)?.as_fd(), attributes, 0, true)
}

/// Lays the tree's folder at `path` over `real`. Unlike a bind, this gives sockets and FIFOs
/// new identities, so that they lead to nothing outside.
pub fn overlay(real: &OwnedFd, path: &Path, writable: bool) -> io::Result<()> {
    let top = files::open(&beneath(TREE, path))?;
    let (top, real) = (name_of(&top), name_of(real));
    let (top, real) = (top.display(), real.display());
    let (layers, flags) = if writable {
        let work = tempfile::tempdir_in(STAGE)?.keep();
        (format!("lowerdir={real},upperdir={top},workdir={}", work.display()), HARMLESS)
    } else {
        (format!("lowerdir={top}:{real}"), HARMLESS | MountFlags::RDONLY)
    };
    new("overlay", &beneath(ROOT, path), flags, format!("{layers},userxattr,index=off"))
}

/// Adds /proc and /dev/pts, and leaves the machine's files behind for good.
pub fn enter() -> io::Result<()> {
    let inside = |path| beneath(ROOT, Path::new(path));
    let terminals = "newinstance,ptmxmode=666,mode=600,max=64".into();
    new("devpts", &inside("/dev/pts"), MountFlags::NOSUID | MountFlags::NOEXEC, terminals)?;
    new("proc", &inside("/proc"), HARMLESS | MountFlags::NOEXEC, String::new())?;
    // Even without seccomp, the run then cannot make a namespace in which it has capabilities.
    fs::write(inside("/proc/sys/user/max_user_namespaces"), "0")?;
    // This would name the person's keys.
    if inside("/proc/keys").exists() {
        mount::mount_bind(inside("/dev/null"), inside("/proc/keys"))?;
    }
    set(files::open(&inside("/proc"))?.as_fd(), READ_ONLY, 0, false)?;

    process::chdir(ROOT)?;
    process::pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    Ok(process::chdir("/")?)
}

/// Gives the tree its final size, and closes all of it that has no mount of its own.
pub fn seal(size: u64, inodes: u64) -> io::Result<()> {
    mount::mount_remount("/", HARMLESS, format!("size={size},nr_inodes={inodes}"))?;
    set(files::open(Path::new("/"))?.as_fd(), READ_ONLY, 0, false)
}

/// Adds attributes to a mount.
pub fn set(mount: BorrowedFd<'_>, attr_set: u64, userns_fd: u64, deep: bool) -> io::Result<()> {
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd };
    let flags = libc::AT_EMPTY_PATH | if deep { libc::AT_RECURSIVE } else { 0 };
    let (mount, size) = (mount.as_raw_fd(), size_of_val(&change));
    // SAFETY: the kernel reads an empty C string and `size` bytes of `change`.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, &raw const change, size)
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A path that needs no quoting, and that cannot have been swapped since it was opened.
pub fn name_of(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn new(kind: &str, target: &Path, flags: MountFlags, options: String) -> io::Result<()> {
    mount::mount(kind, target, kind, flags, CString::new(options)?.as_c_str())
        .map_err(|errno| io::Error::other(format!("mounting {kind} failed: {errno}")))
}

fn beneath(folder: &str, path: &Path) -> PathBuf {
    Path::new(folder).join(path.strip_prefix("/").unwrap_or(path))
}
