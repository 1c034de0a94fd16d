//! Running detectors: the kernel's side of the plugin driver.

use std::{collections::BTreeMap, fs::File, io, os::unix::fs::FileExt, sync::Arc, time::Instant};

use serde::Serialize;

use crate::{
    ContentType, Digest, Error, Fault,
    finding::{Effect, Finding, Indicator, Location},
    text::Untrusted,
};

/// The admitted plugins.
pub trait Plugins {
    /// Every detector, switched on or not. Fails if a plugin set is not admitted.
    fn detectors(&self) -> Result<Vec<Detector>, Error>;

    /// Calls one detector, in a fresh instance.
    fn detect(&self, detector: &str, call: Call) -> Result<Evidence, Failure>;
}

/// What the kernel knows of a detector. A plan binds the digest of all of these.
#[derive(Debug, Clone, Serialize)]
pub struct Detector {
    /// Its name, unique among the admitted plugins.
    pub name: String,
    /// The digest of its component.
    pub digest: Digest,
    /// The media types that it wants, or `*`.
    pub content_types: Vec<String>,
    /// Whether skipping it, where it applies, makes the verdict incomplete.
    pub required: bool,
    /// Whether the configuration lets it run.
    pub enabled: bool,
    /// The settings that it is given.
    pub settings: BTreeMap<String, String>,
}

/// One call's input.
pub struct Call {
    /// The only bytes that the plugin can read.
    pub content: Content,
    /// The type under which it was chosen.
    pub content_type: ContentType,
    /// When the whole operation must end, if the user set a time.
    pub deadline: Option<Instant>,
}

/// What a detector returned.
#[derive(Debug, Default)]
pub struct Evidence {
    /// Its findings.
    pub findings: Vec<Finding>,
    /// What the artifact would do.
    pub effects: Vec<Effect>,
    /// What feeds might know.
    pub indicators: Vec<Indicator>,
    /// Content that it decoded, to be inspected in turn.
    pub children: Vec<Child>,
}

/// Content found within other content.
#[derive(Debug)]
pub struct Child {
    /// What it is.
    pub name: Untrusted,
    /// The type that its parent treats it as. It only adds detectors.
    pub content_type: Option<ContentType>,
    /// Where its parent holds it.
    pub location: Option<Location>,
    /// The content.
    pub bytes: Vec<u8>,
}

/// Why a plugin has no answer.
#[derive(Debug, Clone)]
pub enum Failure {
    /// It reached a limit of time, fuel, memory, input or output.
    Limit(Fault),
    /// It was skipped, would not load, trapped or broke its contract.
    Broken(Fault),
}

/// Bytes that can be read at any offset.
#[derive(Clone)]
pub struct Content(Backing);

#[derive(Clone)]
enum Backing {
    File(Arc<File>, u64),
    Memory(Arc<Vec<u8>>),
}

impl Content {
    pub(crate) fn file(file: Arc<File>, size: u64) -> Self {
        Self(Backing::File(file, size))
    }

    pub(crate) fn memory(bytes: Vec<u8>) -> Self {
        Self(Backing::Memory(Arc::new(bytes)))
    }

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        match &self.0 {
            Backing::File(_, size) => *size,
            Backing::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// `length` bytes from `offset`; fewer only where the content ends.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let offset = offset.min(self.size());
        let length = (self.size() - offset).min(length as u64) as usize;
        match &self.0 {
            Backing::Memory(bytes) => Ok(bytes[offset as usize..][..length].to_vec()),
            Backing::File(file, _) => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, offset)?;
                Ok(bytes)
            }
        }
    }
}
