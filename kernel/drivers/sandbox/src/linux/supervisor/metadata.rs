//! Changes modes and times for the artifact, on its own files only.
//!
//! Landlock does not see these calls. The target is resolved to a descriptor once, and that
//! same descriptor is checked and then changed, so there is nothing to race.

use std::{
    ffi::{OsStr, c_int, c_long},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use rustix::{
    fs::{self, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Timespec, Timestamps},
    io::{Errno, Result},
};

use super::{Folders, notification::Call};
use crate::platform::confine::syscall_rules::SYS_FCHMODAT2;

/// Every call that sets a mode or a time.
pub const METADATA_CALLS: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

enum Change {
    Mode(u64),
    Times([i64; 4]),
}

/// Does what `call` asks if its target is in a writable folder.
pub fn change(call: &Call, folders: &Folders) -> Result<()> {
    let (target, change) = decode(call)?;
    // This link leads to the very file that the descriptor holds, even if that is a link.
    let handle = format!("/proc/self/fd/{}", target.as_raw_fd());

    // Landlock lets no file move or be linked into or out of these folders, so this stays true.
    let location = fs::readlink(&handle, Vec::new())?;
    let location = Path::new(OsStr::from_bytes(location.as_bytes()));
    if !folders.writable().iter().any(|folder| location.starts_with(folder)) {
        return Err(Errno::PERM);
    }

    match change {
        Change::Mode(mode) => {
            let mode = Mode::from_raw_mode(mode as u32 & 0o7777);
            match FileType::from_raw_mode(fs::fstat(&target)?.st_mode) {
                FileType::Symlink => Err(Errno::OPNOTSUPP),
                FileType::Directory => fs::chmod(&handle, mode),
                // Left in the working folder, such a file would lend the user's identity.
                _ => fs::chmod(&handle, mode - Mode::SUID - Mode::SGID),
            }
        }
        Change::Times([accessed, accessed_ns, modified, modified_ns]) => {
            let times = Timestamps {
                last_access: Timespec { tv_sec: accessed, tv_nsec: accessed_ns },
                last_modification: Timespec { tv_sec: modified, tv_nsec: modified_ns },
            };
            fs::utimensat(CWD, &handle, &times, AtFlags::empty())
        }
    }
}

fn decode(call: &Call) -> Result<(OwnedFd, Change)> {
    let [a, b, c, d, ..] = call.arguments;
    let (at, flags) = (a as c_int, d as c_int);
    // Where times are set, a null path means the descriptor itself.
    let timed = |flags| match b {
        0 if at != AT_FDCWD => call.descriptor(at),
        path => resolve(call, at, path, flags),
    };
    Ok(match call.number {
        libc::SYS_fchmod if at < 0 => return Err(Errno::BADF),
        libc::SYS_fchmod => (call.descriptor(at)?, Change::Mode(b)),
        libc::SYS_fchmodat => (resolve(call, at, b, 0)?, Change::Mode(c)),
        SYS_FCHMODAT2 => (resolve(call, at, b, flags)?, Change::Mode(c)),
        libc::SYS_utimensat => (timed(flags)?, times(call, c, |exact| exact)?),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (resolve(call, AT_FDCWD, a, 0)?, Change::Mode(b)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utime => {
            let seconds = |[accessed, modified]: [i64; 2]| [accessed, 0, modified, 0];
            (resolve(call, AT_FDCWD, a, 0)?, times(call, b, seconds)?)
        }
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utimes => (resolve(call, AT_FDCWD, a, 0)?, times(call, b, microseconds)?),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_futimesat => (timed(0)?, times(call, c, microseconds)?),
        _ => return Err(Errno::NOSYS),
    })
}

/// Opens what the caller means by the path at `address`.
fn resolve(call: &Call, at: c_int, address: u64, flags: c_int) -> Result<OwnedFd> {
    if flags & !(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) != 0 {
        return Err(Errno::INVAL);
    }
    let path = call.path(address)?;
    let follow = flags & AT_SYMLINK_NOFOLLOW == 0;
    if path.is_empty() && flags & AT_EMPTY_PATH != 0 {
        return call.descriptor(at);
    }
    if follow && let Some(number) = named_descriptor(&path) {
        return call.descriptor(number);
    }
    let start = call.descriptor(if path.starts_with(b"/") { AT_FDCWD } else { at })?;
    let how = if follow { OFlags::PATH } else { OFlags::PATH | OFlags::NOFOLLOW };
    // Followed from here, /proc's links would lead where the artifact itself cannot go.
    fs::openat2(start, path, how, Mode::empty(), ResolveFlags::NO_MAGICLINKS)
}

/// C libraries change a file without following links by naming a descriptor of it.
fn named_descriptor(path: &[u8]) -> Option<c_int> {
    let path = str::from_utf8(path).ok()?;
    let folders = ["/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"];
    let number = folders.iter().find_map(|folder| path.strip_prefix(folder))?;
    number.parse().ok().filter(|&number| number >= 0)
}

/// Reads the times at `address`, where null means now.
fn times<const N: usize>(
    call: &Call,
    address: u64,
    to_timespecs: fn([i64; N]) -> [i64; 4],
) -> Result<Change> {
    Ok(Change::Times(match address {
        0 => [0, fs::UTIME_NOW, 0, fs::UTIME_NOW],
        _ => to_timespecs(call.integers(address)?),
    }))
}

#[cfg(target_arch = "x86_64")]
fn microseconds([accessed, accessed_us, modified, modified_us]: [i64; 4]) -> [i64; 4] {
    [accessed, accessed_us.saturating_mul(1000), modified, modified_us.saturating_mul(1000)]
}
