//! A person's startup file: read, copied, and replaced in one step with all but its bytes kept.

use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt as _, fchown},
    path::{Path, PathBuf},
};

use arbitraitor_core::{Error, Fault, IoContext, files::read_bounded};
use rustix::fs::{Access, XattrFlags, access, fsetxattr, getxattr, listxattr};

use super::shown;
use crate::commands::aside::{Aside, rename_new};

const MAX_BYTES: u64 = 64 << 20;
/// Linux's own bounds.
const MAX_LINKS: usize = 40;
const MAX_ATTRIBUTE: usize = 1 << 16;

pub struct Startup<'a> {
    /// The name that the shell opens.
    pub path: &'a Path,
    /// Where its links lead.
    real: PathBuf,
    found: Option<(Metadata, Vec<u8>)>,
}

impl<'a> Startup<'a> {
    pub fn read(path: &'a Path) -> Result<Self, Error> {
        let mut real = path.to_owned();
        for _ in 0..MAX_LINKS {
            let Ok(next) = real.read_link() else { break };
            real = real.parent().unwrap_or(&real).join(next);
        }
        let found = contents(&real).cannot(format_args!("read {}", shown(path)))?;
        Ok(Self { path, real, found })
    }

    /// `None` if there is no file.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.found.as_ref().map(|(_, bytes)| &**bytes)
    }

    /// Why an edit would fail, or would undo something that the person arranged.
    pub fn obstacle(&self) -> Option<String> {
        let Some((metadata, bytes)) = &self.found else {
            let is_lost = self.real != self.path && !self.real.parent().is_some_and(Path::is_dir);
            return is_lost.then(|| format!("links to {}, in a missing folder", shown(&self.real)));
        };
        Some(String::from(
            if metadata.mode() & 0o222 == 0 || access(&self.real, Access::WRITE_OK).is_err() {
                "is read-only"
            } else if metadata.nlink() > 1 {
                "has other hard links, which replacing it would leave behind"
            } else if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
                "is UTF-16, which added UTF-8 lines would garble"
            } else {
                return None;
            },
        ))
    }

    /// Keeps a private copy next to the file's name. No earlier copy is replaced.
    pub fn back_up(&self, bytes: &[u8]) -> Result<PathBuf, Error> {
        let copying = format!("back up {}", shown(self.path));
        let copy = Aside::next_to(self.path);
        copy.write(bytes, 0o600).cannot(&copying)?;
        let mut number = 1;
        loop {
            let backup = self.backup(number);
            match rename_new(copy.path(), &backup) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    Err(error).cannot(&copying)?
                }
                Err(_) if !holds(&backup, bytes) => number += 1,
                _ => return Ok(backup),
            }
        }
    }

    /// Removes the copies that hold just `bytes`, once the file itself does again.
    pub fn drop_backups_of(&self, bytes: &[u8]) {
        let backups = (1..).map(|number| self.backup(number)).take_while(|it| it.exists());
        // One that stays does no harm.
        backups.filter(|it| holds(it, bytes)).for_each(|it| drop(fs::remove_file(it)));
    }

    /// Gives the file these bytes, or with `None` removes it. A link to it stays.
    pub fn replace(&self, bytes: Option<&[u8]>) -> Result<(), Error> {
        let writing = format!("write {}", shown(&self.real));
        let new = bytes.map(|bytes| self.stage(bytes)).transpose().cannot(&writing)?;
        // Editors do not take the gate's lock, so this look comes as late as it can.
        let now = contents(&self.real).cannot(&writing)?.map(|(_, bytes)| bytes);
        if now.as_deref() != self.bytes() && now.as_deref() != bytes {
            return Err(Error::Operational(Fault::new(
                "startup_file_changed",
                format_args!("another program changed {} meanwhile", shown(self.path)),
                "Its change is kept. Run the command again.",
            )));
        }
        match (new, now) {
            (Some(new), Some(_)) => fs::rename(new.path(), &self.real),
            (Some(new), None) => rename_new(new.path(), &self.real),
            (None, Some(_)) => fs::remove_file(&self.real),
            (None, None) => Ok(()),
        }
        .cannot(&writing)
    }

    fn stage(&self, bytes: &[u8]) -> io::Result<Aside> {
        let new = Aside::next_to(&self.real);
        let Some((old, _)) = &self.found else {
            return new.write(bytes, 0o644).map(|_| new);
        };
        let file = new.write(bytes, 0o600)?;
        fchown(&file, Some(old.uid()), Some(old.gid()))?;
        copy_attributes(&self.real, &file);
        file.set_permissions(old.permissions())?;
        Ok(new)
    }

    fn backup(&self, number: u32) -> PathBuf {
        match number {
            1 => self.path.with_extension("arbitraitor.bak"),
            _ => self.path.with_extension(format!("arbitraitor.{number}.bak")),
        }
    }
}

fn contents(path: &Path) -> io::Result<Option<(Metadata, Vec<u8>)>> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        // Opening a pipe would wait for a writer, and /dev/null is not to be replaced.
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        metadata => Ok(Some((metadata?, read_bounded(File::open(path)?, MAX_BYTES)?))),
    }
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    !path.is_symlink() && contents(path).is_ok_and(|it| it.is_some_and(|(_, it)| it == bytes))
}

/// Access lists and security labels are among these. Some are the system's alone to set.
fn copy_attributes(from: &Path, to: &File) {
    let (mut names, mut value) = (vec![0; MAX_ATTRIBUTE], vec![0; MAX_ATTRIBUTE]);
    let length = listxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = getxattr(from, name, &mut value[..]) {
            let _ = fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
}
