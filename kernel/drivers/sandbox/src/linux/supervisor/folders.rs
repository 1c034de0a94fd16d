//! The folders that a run may write, and the removal of the temporary ones.

use std::{
    ffi::OsString,
    fs::{self, DirBuilder, Permissions},
    io,
    os::{
        fd::OwnedFd,
        unix::fs::{DirBuilderExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use arbitraitor_core::text::Untrusted;
use rustix::{
    fs::{AtFlags, Mode, OFlags, chmodat, openat, unlinkat},
    io::Errno,
};

use crate::platform::{
    channel::Job,
    contain::names,
    failure::{During, Failure, Step},
};

const PRIVATE: u32 = 0o700;

/// Canonical paths.
pub struct Folders {
    pub home: PathBuf,
    pub work: PathBuf,
    pub temp: PathBuf,
    /// Where a service's input goes: beside those, so that it is not writable.
    pub input: PathBuf,
    /// Where the temporary ones are. A descriptor, because the path to it may lie in the
    /// working folder, where the artifact can swap it for a link.
    parent: OwnedFd,
    name: OsString,
}

impl Folders {
    pub fn create(job: &Job) -> Result<Self, Failure> {
        let parent = Path::new(&job.temp_dir);
        Self::create_in(parent, job.working_dir.as_ref().map(PathBuf::from)).during(
            Step::Folders,
            format_args!("create temporary folders in {}", Untrusted::from(parent)),
        )
    }

    fn create_in(parent: &Path, working_dir: Option<PathBuf>) -> io::Result<Self> {
        let parent = fs::canonicalize(parent)?;
        let root = tempfile::Builder::new()
            .prefix("arbitraitor-run-")
            .permissions(Permissions::from_mode(PRIVATE))
            .tempdir_in(&parent)?;
        let make = |name| {
            let path = root.path().join(name);
            DirBuilder::new().mode(PRIVATE).create(&path).map(|()| path)
        };
        Ok(Self {
            home: make("home")?,
            work: working_dir.map_or_else(|| make("work"), Ok)?,
            temp: make("tmp")?,
            input: root.path().join("artifact"),
            parent: rustix::fs::open(&parent, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?,
            name: root.keep().file_name().unwrap_or_default().into(),
        })
    }

    pub fn writable(&self) -> [&Path; 3] {
        [&self.home, &self.work, &self.temp]
    }

    /// Removes the temporary folders, whatever their modes and however deep. The run must be
    /// over: this climbs back through `..`, so as to hold one descriptor at any depth.
    pub fn remove(self) -> io::Result<()> {
        let mut here = self.parent;
        let mut remaining = vec![self.name];
        let mut above = Vec::new();
        loop {
            if let Some(name) = remaining.pop() {
                match unlinkat(&here, &name, AtFlags::empty()) {
                    Ok(()) | Err(Errno::NOENT) => {}
                    Err(Errno::ISDIR) => {
                        chmodat(&here, &name, Mode::RWXU, AtFlags::empty())?;
                        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW;
                        here = openat(&here, &name, flags, Mode::empty())?;
                        above.push((name, remaining));
                        remaining = names(&here)?;
                    }
                    Err(error) => return Err(error.into()),
                }
            } else if let Some((name, siblings)) = above.pop() {
                here = openat(&here, "..", OFlags::PATH, Mode::empty())?;
                unlinkat(&here, &name, AtFlags::REMOVEDIR)?;
                remaining = siblings;
            } else {
                return Ok(());
            }
        }
    }
}
