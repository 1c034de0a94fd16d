//! A file that the user named, written through a handle on its folder.
//!
//! The new file is made beside its place and renamed into it, so it never crosses a file
//! system, appears whole or not at all, and no link at that name is ever followed.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Seek as _},
    os::unix::{ffi::OsStrExt as _, fs::MetadataExt as _},
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use rustix::fs::{Mode, OFlags};

use crate::{
    Digest, Error, Fault, IoContext,
    files::{Overwrite, Staged},
    signing::{Kind, Unverified, is_statement},
    text::Untrusted,
};

/// Which existing file may be replaced.
#[derive(Clone, Copy)]
pub enum Replace {
    /// None.
    Nothing,
    /// An empty one or an earlier document of this kind, so that a slip cannot cost a user's file.
    Document(Kind),
    /// An empty one or an earlier in-toto statement.
    Statement,
    /// Any regular file with one name.
    Anything,
}

/// A checked place to write.
pub struct Destination {
    folder: Dir,
    name: OsString,
    path: PathBuf,
    existing: Option<Digest>,
}

impl Destination {
    /// Checks `path`, which may not lie within any of `forbidden`.
    pub fn open(path: &Path, replace: Replace, forbidden: &[PathBuf]) -> Result<Self, Error> {
        let shown = Untrusted::from(path);
        let absolute = std::path::absolute(path).cannot(format_args!("write {shown}"))?;
        let ends_as_folder = path.as_os_str().as_bytes().ends_with(b"/");
        let (Some(parent), Some(name), false) =
            (absolute.parent(), absolute.file_name(), ends_as_folder)
        else {
            return Err(refuse(path, "names a folder", "Name the file to write."));
        };
        let (folder, parent) = locate(parent, forbidden)?;
        if forbidden.contains(&parent.join(name)) {
            return Err(refuse(path, "is one of the gate's own settings", "Choose another name."));
        }
        let mut destination =
            Self { folder, name: name.to_owned(), path: parent.join(name), existing: None };
        if let Some(file) = destination.existing_file()? {
            let empty = || file.metadata().is_ok_and(|metadata| metadata.len() == 0);
            match replace {
                Replace::Nothing => {
                    return Err(refuse(
                        path,
                        "exists",
                        "Choose another name. `fetch` also takes --replace.",
                    ));
                }
                Replace::Document(kind) if !empty() && Unverified::read(kind, path).is_err() => {
                    let cause = format!("exists and is no {kind}");
                    return Err(refuse(path, &cause, "Remove it, or choose another name."));
                }
                Replace::Statement if !empty() && !is_statement(path) => {
                    let cause = "exists and is no in-toto statement";
                    return Err(refuse(path, cause, "Remove it, or choose another name."));
                }
                _ => destination.existing = Some(destination.hash(&file)?),
            }
        }
        Ok(destination)
    }

    /// Its path, with the folder's links resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The contents that are there now.
    pub fn existing(&self) -> Option<Digest> {
        self.existing
    }

    /// Starts the new file: private, not executable, and under a temporary name.
    pub fn stage(&self) -> Result<Staged<'_>, Error> {
        Staged::new(&self.folder).cannot(self.action())
    }

    /// Puts the new file in place, if it holds `expected` and the place is as it was found.
    pub fn commit(&self, staged: Staged<'_>, expected: Option<Digest>) -> Result<(), Error> {
        if expected.is_some() && expected != Some(self.hash(staged.file())?) {
            return Err(Error::Trust(Fault::new(
                "written_bytes_differ",
                format_args!(
                    "the bytes written for {} did not read back",
                    Untrusted::from(self.path())
                ),
                "Check the disk, and who else can write to that folder.",
            )));
        }
        let found = self.existing_file()?.map(|file| self.hash(&file)).transpose()?;
        if found != self.existing {
            return Err(refuse(&self.path, "changed in the meantime", "Check it, and try again."));
        }
        let overwrite = if found.is_some() { Overwrite::Yes } else { Overwrite::No };
        staged.publish_durably(&self.folder, &self.name, overwrite).cannot(self.action())?;
        Ok(())
    }

    /// Writes a document. It can be written again, in place of this version.
    pub fn write(&mut self, text: &str) -> Result<(), Error> {
        let staged = Staged::with(&self.folder, text.as_bytes()).cannot(self.action())?;
        self.commit(staged, None)?;
        self.existing = Some(Digest::of(text));
        Ok(())
    }

    /// Completes "cannot …".
    pub fn action(&self) -> String {
        format!("write {}", Untrusted::from(self.path()))
    }

    fn existing_file(&self) -> Result<Option<File>, Error> {
        let metadata = match self.folder.symlink_metadata(&self.name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.cannot(self.action())?,
        };
        if metadata.is_symlink() {
            return Err(refuse(
                &self.path,
                "is a symbolic link",
                "Name the file that it leads to.",
            ));
        }
        if !metadata.is_file() {
            return Err(refuse(&self.path, "is not a regular file", "Name a file to write."));
        }
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.folder, &self.name, flags, Mode::empty());
        let file = File::from(file.cannot(self.action())?);
        if file.metadata().cannot(self.action())?.nlink() > 1 {
            return Err(refuse(
                &self.path,
                "has other hard links",
                "Remove it, or choose another name.",
            ));
        }
        Ok(Some(file))
    }

    fn hash(&self, mut file: &File) -> Result<Digest, Error> {
        file.rewind().and_then(|()| Digest::of_reader(file)).cannot(self.action())
    }
}

/// A handle on a folder, and its path with links resolved.
pub(super) fn locate(folder: &Path, forbidden: &[PathBuf]) -> Result<(Dir, PathBuf), Error> {
    let what = format!("open the folder {}", Untrusted::from(folder));
    let real = folder.canonicalize().cannot(&what)?;
    if forbidden.iter().any(|state| real.starts_with(state)) {
        return Err(refuse(
            folder,
            "is within the gate's own state, or its rules or plugins",
            "Choose another folder.",
        ));
    }
    Ok((Dir::open_ambient_dir(&real, cap_std::ambient_authority()).cannot(&what)?, real))
}

pub(super) fn refuse(path: &Path, cause: &str, remedy: &str) -> Error {
    let cause = format_args!("{} {cause}", Untrusted::from(path));
    Error::Operational(Fault::new("destination_refused", cause, remedy))
}

#[cfg(test)]
mod tests {
    use std::{fs, io::Write as _};

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_file_that_does_not_read_back_gets_no_name() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let destination = Destination::open(&path, Replace::Nothing, &[]).unwrap();
        let staged = destination.stage().unwrap();
        staged.file().write_all(b"forged").unwrap();
        let error = destination.commit(staged, Some(Digest::of("judged"))).unwrap_err();
        assert_eq!((error.fault().name, path.exists()), ("written_bytes_differ", false));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]

        /// Whatever is planted at the name, before the check or after it, the victim is intact.
        #[test]
        fn a_planted_link_never_redirects_the_write(
            name in "[a-z .-]{0,6}[a-z]",
            hard: bool,
            late: bool,
            replace: bool,
        ) {
            let folder = tempfile::tempdir().unwrap();
            let (victim, path) = (folder.path().join("VICTIM"), folder.path().join(name));
            fs::write(&victim, "precious").unwrap();
            let plant = || match hard {
                true => fs::hard_link(&victim, &path).unwrap(),
                false => std::os::unix::fs::symlink(&victim, &path).unwrap(),
            };
            if !late {
                plant();
            }
            let replace = if replace { Replace::Anything } else { Replace::Nothing };
            let written = Destination::open(&path, replace, &[]).and_then(|destination| {
                let staged = destination.stage()?;
                staged.file().write_all(b"new").unwrap();
                plant();
                destination.commit(staged, Some(Digest::of("new")))
            });
            prop_assert_eq!(written.unwrap_err().fault().name, "destination_refused");
            prop_assert_eq!(fs::read_to_string(&victim).unwrap(), "precious");
            prop_assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        }
    }
}
