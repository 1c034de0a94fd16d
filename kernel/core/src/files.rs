//! Private folders, and files that appear whole or not at all.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Write as _},
    os::unix::fs::{DirBuilderExt as _, MetadataExt as _},
    path::{Path, PathBuf},
};

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt as _};
use rustix::fs::{Mode, OFlags, RenameFlags};

use crate::{Error, Fault, IoContext, text::Untrusted};

const STAGED_PREFIX: &str = ".arbitraitor-";
pub(crate) const ELSEWHERE: &str = "The gate keeps its key and receipts there. Point \
    ARBITRAITOR_HOME (or the store or cache setting) at a folder of your own that you can write.";

/// A folder that only this user can enter. Everything in it is reached through its handle.
pub struct PrivateDir {
    dir: Dir,
    path: PathBuf,
}

impl PrivateDir {
    /// Opens `path`, making it if need be. A folder that another user owns is refused.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let shown = Untrusted::from(path);
        let open = || {
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
            rustix::fs::open(path, flags, Mode::empty()).map(File::from).map_err(io::Error::from)
        };
        let folder = open()
            .or_else(|_| {
                std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
                open()
            })
            .cannot(format_args!("use the folder {shown}"))
            .map_err(unusable)?;
        let metadata = folder.metadata().cannot(format_args!("examine {shown}"))?;
        if metadata.uid() != rustix::process::geteuid().as_raw() {
            return Err(Error::Operational(Fault::new(
                "foreign_folder",
                format_args!("{shown} belongs to another user, who could alter what is kept there"),
                ELSEWHERE,
            )));
        }
        if metadata.mode() & 0o077 != 0 {
            rustix::fs::fchmod(&folder, Mode::RWXU).cannot(format_args!("make {shown} private"))?;
        }
        let path = std::path::absolute(path).cannot(format_args!("locate {shown}"))?;
        Ok(Self { dir: Dir::from_std_file(folder), path })
    }

    /// The folder `name` within this one, made if need be.
    pub fn child(&self, name: &str) -> Result<Self, Error> {
        let path = self.path.join(name);
        let dir = self
            .dir
            .open_dir(name)
            .or_else(|_| {
                self.dir.create_dir_with(name, DirBuilder::new().recursive(true).mode(0o700))?;
                sync(&self.dir)?;
                self.dir.open_dir(name)
            })
            .cannot(format_args!("use the folder {}", Untrusted::from(&*path)))
            .map_err(unusable)?;
        Ok(Self { dir, path })
    }

    /// Where it is, for messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its handle.
    pub fn dir(&self) -> &Dir {
        &self.dir
    }

    /// Opens a regular file that nobody else could have written; `None` if there is no such name.
    pub fn file(&self, name: &str) -> io::Result<Option<File>> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = match rustix::fs::openat(&self.dir, name, flags, Mode::empty()) {
            Err(rustix::io::Errno::NOENT) => return Ok(None),
            other => File::from(other?),
        };
        let metadata = file.metadata()?;
        let ours = metadata.uid() == rustix::process::geteuid().as_raw();
        if !metadata.is_file() || !ours || metadata.mode() & 0o022 != 0 {
            return Err(io::Error::other("it is not a file that only you can write"));
        }
        Ok(Some(file))
    }

    /// The text of a small [`Self::file`]. Bytes that are not UTF-8 are replaced, so that its
    /// reader meets them as it does any other damage.
    pub fn read(&self, name: &str) -> Result<Option<String>, Error> {
        let text = |mut file: File| {
            let mut bytes = Vec::new();
            io::Read::read_to_end(&mut file, &mut bytes)?;
            Ok(String::from_utf8(bytes)
                .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned()))
        };
        self.file(name)
            .and_then(|file| file.map(text).transpose())
            .cannot(format_args!("read {}", Untrusted::from(&*self.path.join(name))))
    }

    /// Replaces `name` with `bytes`, atomically and durably.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        Staged::with(&self.dir, bytes)
            .and_then(|staged| staged.publish_durably(&self.dir, name, Overwrite::Yes))
            .cannot(format_args!("write {}", Untrusted::from(&*self.path.join(name))))?;
        Ok(())
    }

    /// Makes `name`, atomically and durably, unless it exists. Of several racing callers,
    /// exactly one gets `true`.
    pub fn create(&self, name: &str, bytes: &[u8]) -> Result<bool, Error> {
        match Staged::with(&self.dir, bytes)
            .and_then(|staged| staged.publish_durably(&self.dir, name, Overwrite::No))
        {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            other => other
                .map(|_| true)
                .cannot(format_args!("write {}", Untrusted::from(&*self.path.join(name)))),
        }
    }

    /// Waits for the lock `name`, and holds it until the result is dropped or the process dies.
    pub fn lock(&self, name: &str) -> io::Result<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::openat(&self.dir, name, flags, Mode::RUSR | Mode::WUSR)?);
        file.lock()?;
        Ok(file)
    }

    /// The names in it, but for files still being written.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        let names = self.dir.entries().and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
        });
        Ok(names
            .cannot(format_args!("list {}", Untrusted::from(&*self.path)))?
            .into_iter()
            .filter_map(|name| name.into_string().ok())
            .filter(|name| !name.starts_with(STAGED_PREFIX))
            .collect())
    }

    /// What killed writers left here, each with its lock. A live writer holds that.
    pub fn abandoned(&self) -> impl Iterator<Item = (String, File)> {
        let names = self.dir.entries().into_iter().flatten().flatten();
        let names = names.filter_map(|entry| entry.file_name().into_string().ok());
        let take = |name: String| {
            let file = self.file(&name).ok()??;
            file.try_lock().ok().map(|()| (name, file))
        };
        names.filter(|name| name.starts_with(STAGED_PREFIX)).filter_map(take)
    }

    /// Removes them.
    pub fn sweep(&self) {
        for (name, _lock) in self.abandoned() {
            // A leftover only wastes space, so failing to remove it stops nothing.
            let _ = self.dir.remove_file(name);
        }
    }
}

fn unusable(error: Error) -> Error {
    error.reworded(|fault| {
        if fault.name != "disk_full" {
            (fault.name, fault.remedy) = ("state_unusable", ELSEWHERE.into());
        }
    })
}

/// Whether publishing may replace what is there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    /// It may.
    Yes,
    /// It fails with `AlreadyExists` instead.
    No,
}

/// A private file under a temporary name, removed unless it is published.
pub struct Staged<'d> {
    file: File,
    name: TemporaryName<'d>,
}

struct TemporaryName<'d>(&'d Dir, String);

impl Drop for TemporaryName<'_> {
    fn drop(&mut self) {
        // After a rename there is nothing left to remove.
        let _ = self.0.remove_file(&self.1);
    }
}

impl<'d> Staged<'d> {
    /// Starts an empty file in `dir`. It holds a shared lock for as long as it is open.
    pub fn new(dir: &'d Dir) -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        loop {
            let name = temporary_name()?;
            let file = File::from(rustix::fs::openat(dir, &name, flags, Mode::RUSR | Mode::WUSR)?);
            let name = TemporaryName(dir, name);
            file.lock_shared()?;
            // A sweep may have taken the file in the moment before it was locked.
            if file.metadata()?.nlink() > 0 {
                return Ok(Self { file, name });
            }
        }
    }

    /// Starts a file that holds `bytes`.
    pub fn with(dir: &'d Dir, bytes: &[u8]) -> io::Result<Self> {
        let staged = Self::new(dir)?;
        staged.file().write_all(bytes)?;
        Ok(staged)
    }

    /// The file, open for reading and writing.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives it its name in one step. Neither form follows a link at that name.
    pub fn publish(
        self,
        dir: &Dir,
        name: impl AsRef<OsStr>,
        overwrite: Overwrite,
    ) -> io::Result<File> {
        let (TemporaryName(from, temporary), name) = (&self.name, name.as_ref());
        match overwrite {
            Overwrite::Yes => from.rename(temporary, dir, name)?,
            Overwrite::No => rename_new(from, temporary.as_ref(), dir, name)?,
        }
        Ok(self.file)
    }

    /// As [`Self::publish`], and the file survives a power cut.
    pub fn publish_durably(
        self,
        dir: &Dir,
        name: impl AsRef<OsStr>,
        overwrite: Overwrite,
    ) -> io::Result<File> {
        self.file.sync_all()?;
        let file = self.publish(dir, name, overwrite)?;
        sync(dir)?;
        Ok(file)
    }
}

/// Reads a file that a user named, refusing one over `limit` before it can fill memory.
pub fn read_bounded(file: impl io::Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut file.take(limit + 1), &mut bytes)?;
    if bytes.len() as u64 > limit {
        let why = format!("it is larger than {limit} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    Ok(bytes)
}

/// The command that gets a damaged file or folder out of the way, and keeps it beside its place.
pub fn set_aside(path: &Path) -> String {
    let mut aside = path.as_os_str().to_owned();
    aside.push(format!(".damaged-{}", jiff::Timestamp::now().as_second()));
    format!("mv {} {}", shell_word(path), shell_word(aside.as_ref()))
}

/// A path as it is pasted into a shell.
pub fn shell_word(path: &Path) -> String {
    let text = crate::text::Printable::new(path.display()).to_string();
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

pub(crate) fn temporary_name() -> io::Result<String> {
    Ok(format!("{STAGED_PREFIX}{}", hex::encode(random::<8>()?)))
}

/// Renames a file or folder, and fails with `AlreadyExists` rather than replace anything.
pub(crate) fn rename_new(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
    match rustix::fs::renameat_with(from, old, to, new, RenameFlags::NOREPLACE) {
        // Network file systems lack that flag. There a hard link cannot replace either, and a
        // folder can replace nothing but an empty folder.
        Err(rustix::io::Errno::INVAL) if from.symlink_metadata(old)?.is_dir() => {
            from.rename(old, to, new)
        }
        Err(rustix::io::Errno::INVAL) => {
            from.hard_link(old, to, new).and_then(|()| from.remove_file(old))
        }
        other => Ok(other?),
    }
}

/// Bytes from the operating system's generator.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}

/// cap-std's handles are path-only, and those cannot be synced.
fn sync(dir: &Dir) -> io::Result<()> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    match rustix::fs::openat(dir, ".", flags, Mode::empty()) {
        // A drop-box folder can be written but not opened.
        Err(rustix::io::Errno::ACCESS) => Ok(()),
        other => Ok(rustix::fs::fsync(other?)?),
    }
}
