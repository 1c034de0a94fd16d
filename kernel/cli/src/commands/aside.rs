//! A temporary name next to a file, so that the file can be replaced in one step.

use std::{
    fs::{self, File},
    hash::{BuildHasher as _, RandomState},
    io::{self, Write as _},
    os::unix::fs::OpenOptionsExt as _,
    path::{Path, PathBuf},
};

use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

/// Whatever has the name is removed with it.
pub struct Aside(PathBuf);

impl Aside {
    pub fn next_to(path: &Path) -> Self {
        // No shell loads a file of this name, even from a folder that it loads whole.
        Self(
            path.with_file_name(format!(".arbitraitor-{:016x}", RandomState::new().hash_one(path))),
        )
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Makes it a file that holds `bytes`, durably.
    pub fn write(&self, bytes: &[u8], mode: u32) -> io::Result<File> {
        let mut file = File::options().write(true).create_new(true).mode(mode).open(&self.0)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(file)
    }

    /// Gives up the name, and leaves what has it.
    pub fn keep(mut self) -> PathBuf {
        std::mem::take(&mut self.0)
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        // After a rename there is nothing left to remove.
        let _ = fs::remove_file(&self.0);
    }
}

/// Renames, and fails with `AlreadyExists` rather than replace anything.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // Network file systems lack that flag, but a hard link cannot replace either.
        Err(Errno::INVAL) => fs::hard_link(from, to).and_then(|()| fs::remove_file(from)),
        other => Ok(other?),
    }
}
