//! The bytes under inspection.

use crate::bindings::host;

/// The bytes under inspection: the host's in a component, a slice in a native test.
#[derive(Clone, Copy)]
pub struct Artifact<'a>(Backing<'a>);

#[derive(Clone, Copy)]
enum Backing<'a> {
    Host(&'a host::Artifact),
    Bytes(&'a [u8]),
}

impl<'a> Artifact<'a> {
    /// An artifact for a native test.
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(Backing::Bytes(bytes))
    }

    pub(crate) fn from_host(handle: &'a host::Artifact) -> Self {
        Self(Backing::Host(handle))
    }

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        match self.0 {
            Backing::Host(handle) => handle.size(),
            Backing::Bytes(bytes) => bytes.len() as u64,
        }
    }

    /// `length` bytes from `offset`; fewer only where the artifact ends.
    pub fn read(&self, offset: u64, length: usize) -> Vec<u8> {
        let length = self.size().saturating_sub(offset).min(length as u64) as usize;
        match self.0 {
            _ if length == 0 => Vec::new(),
            Backing::Bytes(bytes) => bytes[offset as usize..][..length].to_vec(),
            Backing::Host(handle) => {
                // The host hands over a bounded piece at a time.
                let mut bytes = handle.read(offset, length as u32);
                bytes.reserve_exact(length - bytes.len());
                while bytes.len() < length {
                    let rest = (length - bytes.len()) as u32;
                    bytes.extend(handle.read(offset + bytes.len() as u64, rest));
                }
                bytes
            }
        }
    }
}
