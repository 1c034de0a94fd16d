//! Compiled code that a package brings, which spares its users the first run's compiling.
//!
//! It is native code, so it counts only where nobody could have put it who could not also have
//! replaced the binary.

use std::{
    fs::{DirBuilder, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt as _, MetadataExt as _, PermissionsExt as _},
    path::{Path, PathBuf},
};

use arbitraitor_core::files::{Overwrite, Staged};
use rustix::fs::{Mode, OFlags};

/// From the folder above the binary's, as `/usr` is above `/usr/bin`.
const PLACE: [&str; 3] = ["lib", "arbitraitor", "compiled"];
const READ: OFlags =
    OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

/// The place for such code that goes with one binary. It need not exist.
#[derive(Debug, Clone)]
pub struct Packaged {
    binary: PathBuf,
    folder: PathBuf,
}

impl Packaged {
    /// That of the running binary.
    pub fn of_this_program() -> Option<Self> {
        let binary = std::env::current_exe().ok()?;
        let folder = binary.parent()?.parent()?.join(PathBuf::from_iter(PLACE));
        Some(Self { binary, folder })
    }

    /// Where it is. Like the cache, it is no place for a release to write.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn file(&self, name: &str) -> Option<File> {
        let prefix = self.folder.ancestors().nth(PLACE.len())?;
        let mut node = File::open(prefix).ok()?;
        let mut writers = Vec::new();
        for part in PLACE.into_iter().chain([name]) {
            node = rustix::fs::openat(&node, part, READ, Mode::empty()).ok()?.into();
            writers.push(node.metadata().ok()?);
        }
        let owners = [0, self.binary.metadata().ok()?.uid()];
        if writers.iter().all(|it| owners.contains(&it.uid()) && it.mode() & 0o022 == 0) {
            return Some(node);
        }
        tracing::info!("the packaged {name} is passed over, since others could have written it");
        None
    }
}

/// Writes a file of a package, for every user to read.
pub(crate) fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    let folder = cap_std::fs::Dir::from_std_file(File::open(folder)?);
    let staged = Staged::with(&folder, bytes)?;
    staged.file().set_permissions(Permissions::from_mode(0o644))?;
    staged.publish(&folder, name, Overwrite::Yes).map(drop)
}
