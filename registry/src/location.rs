//! Where a set's files are, and reading them within their limits.

use std::{
    borrow::Cow,
    fmt,
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use arbitraitor_core::{Error, Fault, files::read_bounded, text::Untrusted};
use flate2::bufread::GzDecoder;

use crate::{BLOBS, Blob, INDEX, MAX_INDEX, MAX_SIGNATURES, SIGNATURE};

/// Where a set's files are.
#[derive(Debug, Clone)]
pub enum Location {
    /// In the binary, by name, with each blob compressed as `NAME.gz`.
    Embedded(&'static [(&'static str, &'static [u8])]),
    /// In a folder.
    Folder(PathBuf),
    /// On a server.
    Remote(Arc<dyn Remote>),
}

/// A server that holds a set. It displays as its address, and nothing that it says is believed.
pub trait Remote: fmt::Display + fmt::Debug + Send + Sync {
    /// The current index and its signatures, within [`MAX_INDEX`] and [`MAX_SIGNATURES`].
    fn signed(&self) -> Result<Signed, Error>;
    /// What it holds under a blob's name, which is no longer than the blob.
    fn blob(&self, blob: Blob) -> Result<Vec<u8>, Error>;
}

/// The bytes of an index, and of its signatures.
#[derive(Debug, Clone)]
pub struct Signed {
    /// What [`INDEX`] holds.
    pub index: Cow<'static, [u8]>,
    /// What [`SIGNATURE`] holds.
    pub signatures: Cow<'static, [u8]>,
}

impl Location {
    /// Its index and signatures, unchecked.
    pub fn signed(&self) -> Result<Signed, Error> {
        if let Self::Remote(remote) = self {
            return remote.signed();
        }
        // In this order: a publisher replaces the signatures first, and keeps the old ones too.
        let index = self.read(INDEX, MAX_INDEX)?;
        Ok(Signed { index, signatures: self.read(SIGNATURE, MAX_SIGNATURES)? })
    }

    /// The bytes that `blob` names. `what` is how a refusal calls them.
    pub fn blob(&self, blob: Blob, what: impl fmt::Display) -> Result<Cow<'static, [u8]>, Error> {
        let name = format!("{BLOBS}/{}", blob.sha256.hex());
        let bytes = match self {
            Self::Remote(remote) => remote.blob(blob)?.into(),
            Self::Folder(_) => self.read(&name, blob.size)?,
            Self::Embedded(_) => {
                let packed = self.read(&format!("{name}.gz"), u64::MAX)?;
                let unpacked = read_bounded(GzDecoder::new(&*packed), blob.size);
                unpacked.map_err(|error| self.refuse("set_unreadable", error))?.into()
            }
        };
        if Blob::of(&bytes) != blob {
            return Err(self.refuse("set_digest", format_args!("{what} is not the signed one")));
        }
        Ok(bytes)
    }

    fn read(&self, name: &str, limit: u64) -> Result<Cow<'static, [u8]>, Error> {
        match self {
            Self::Embedded(files) => (files.iter().find(|file| file.0 == name))
                .map(|file| Cow::Borrowed(file.1))
                .ok_or_else(|| io::ErrorKind::NotFound.into()),
            Self::Folder(folder) => read_file(&folder.join(name), limit).map(Cow::Owned),
            Self::Remote(_) => Err(io::ErrorKind::Unsupported.into()),
        }
        .map_err(|error| self.refuse("set_unreadable", format_args!("cannot read {name}: {error}")))
    }

    pub(crate) fn refuse(&self, name: &'static str, why: impl fmt::Display) -> Error {
        let remedy = match self {
            Self::Embedded(_) => "Reinstall Arbitraitor.",
            _ => "Check its location and key, or get a current set from its curator.",
        };
        Error::Trust(Fault::new(name, format_args!("{self} is refused: {why}"), remedy))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Embedded(_) => f.write_str("the built-in plugin set"),
            Self::Folder(path) => write!(f, "the plugin set in {}", Untrusted::from(&**path)),
            Self::Remote(remote) => write!(f, "the plugin set at {remote}"),
        }
    }
}

/// Reads a regular file: opening a pipe in its place would wait for ever.
pub(crate) fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read_bounded(File::open(path)?, limit)
}
