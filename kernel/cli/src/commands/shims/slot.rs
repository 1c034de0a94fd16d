//! One tool's name in the folder of shims. What is there and is no shim is never lost.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::{
        ffi::{OsStrExt as _, OsStringExt as _},
        fs::symlink,
    },
    path::{Path, PathBuf},
};

use arbitraitor_core::{Error, Fault, IoContext, files::read_bounded};
use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use super::shown;
use crate::commands::aside::{Aside, rename_new};
use crate::tool::{SCRIPT_MARK, Shim};

pub struct Slot {
    pub tool: &'static str,
    pub path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Empty,
    Shim(Shim),
    Foreign,
}

impl Slot {
    pub fn new(folder: &Path, tool: &'static str) -> Self {
        Self { tool, path: folder.join(tool) }
    }

    pub fn state(&self) -> State {
        match self.path.symlink_metadata() {
            Ok(_) => Shim::at(&self.path).map_or(State::Foreign, State::Shim),
            Err(_) => State::Empty,
        }
    }

    /// The program that the shim starts.
    pub fn target(&self) -> Option<PathBuf> {
        match Shim::at(&self.path)? {
            Shim::Symlink => Some(self.path.parent()?.join(self.path.read_link().ok()?)),
            Shim::Script => {
                let script = read_bounded(File::open(&self.path).ok()?, 1 << 16).ok()?;
                let mut words = shlex::bytes::split(&script)?.into_iter();
                words.find(|word| word == b"exec")?;
                Some(OsString::from_vec(words.next()?).into())
            }
        }
    }

    /// Puts a shim there. A call never finds the name missing while an older shim is replaced.
    pub fn fill(&self, kind: Shim, binary: &Path) -> Result<(), Error> {
        let writing = format!("write {}", shown(&self.path));
        let new = Aside::next_to(&self.path);
        match kind {
            Shim::Symlink => symlink(binary, new.path()),
            Shim::Script => self.script(binary).and_then(|it| new.write(&it, 0o755)).map(drop),
        }
        .cannot(&writing)?;
        match rename_new(new.path(), &self.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            other => return other.cannot(&writing),
        }
        if self.state() == State::Foreign {
            return Err(self.foreign());
        }
        // The name may have changed hands since that look, so what comes out is looked at again.
        let exchange = || renameat_with(CWD, new.path(), CWD, &self.path, RenameFlags::EXCHANGE);
        match exchange() {
            Ok(()) if Shim::at(new.path()).is_some() => Ok(()),
            Ok(()) => match exchange().is_ok() && Shim::at(new.path()).is_some() {
                true => Err(self.foreign()),
                false => Err(self.displaced(new)),
            },
            // This file system cannot exchange, or the old shim has gone.
            Err(Errno::INVAL | Errno::NOENT) => {
                self.empty()?;
                rename_new(new.path(), &self.path).cannot(&writing)
            }
            Err(error) => Err(error).cannot(&writing),
        }
    }

    /// Removes the shim, by way of a name that nobody else uses and where it can be checked.
    pub fn empty(&self) -> Result<(), Error> {
        let old = Aside::next_to(&self.path);
        match fs::rename(&self.path, old.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            other => other.cannot(format_args!("remove {}", shown(&self.path)))?,
        }
        if Shim::at(old.path()).is_some() {
            return Ok(());
        }
        match rename_new(old.path(), &self.path) {
            Ok(()) => Err(self.foreign()),
            Err(_) => Err(self.displaced(old)),
        }
    }

    pub fn foreign(&self) -> Error {
        Error::Operational(Fault::new(
            "foreign_file",
            format_args!("{} is a foreign file and no shim, so it stays", shown(&self.path)),
            "Move it away yourself, or choose another folder with --shim-dir.",
        ))
    }

    fn displaced(&self, file: Aside) -> Error {
        Error::Operational(Fault::new(
            "foreign_file",
            format_args!("another program kept writing {}", shown(&self.path)),
            format_args!("One of its files is now at {}; move it back.", shown(&file.keep())),
        ))
    }

    fn script(&self, binary: &Path) -> io::Result<Vec<u8>> {
        let binary =
            shlex::bytes::try_quote(binary.as_os_str().as_bytes()).map_err(io::Error::other)?;
        let start = format!("#!/bin/sh\n{SCRIPT_MARK}\nexec ");
        let end = format!(" wrap {} -- \"$@\"\n", self.tool);
        Ok([start.as_bytes(), &binary, end.as_bytes()].concat())
    }
}
