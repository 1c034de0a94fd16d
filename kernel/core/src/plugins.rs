//! Running plugins: the kernel's side of the plugin driver.

use std::{
    collections::BTreeMap, fs::File, io, ops::ControlFlow, os::unix::fs::FileExt, sync::Arc,
    time::Instant,
};

use serde::Serialize;

use crate::{
    ContentType, Digest, Error, Fault,
    finding::{Effect, Finding, Indicator, Location},
    text::Untrusted,
};

/// The admitted plugins. Every call gets a fresh instance.
pub trait Plugins {
    /// Every plugin, switched on or not. Fails if a plugin set is not admitted.
    fn admitted(&self) -> Result<Vec<Plugin>, Error>;

    /// Calls a detector.
    fn detect(&self, plugin: &str, call: Call) -> Result<Evidence, Failure>;

    /// Calls an unpacker, and hands what it finds to `sink` until that breaks off.
    fn unpack(
        &self,
        plugin: &str,
        call: Call,
        archive: Archive<'_>,
        sink: &mut dyn FnMut(Unpacked) -> ControlFlow<()>,
    ) -> Result<(), Failure>;
}

words! {
    /// A kind of plugin.
    World { Detector, Unpacker }
}

/// What the kernel knows of a plugin. A plan binds the digest of all of these.
#[derive(Debug, Clone, Serialize)]
pub struct Plugin {
    /// Its name, unique among the admitted plugins.
    pub name: String,
    /// Its kind.
    pub world: World,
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

/// What an unpacker is told besides its input.
pub struct Archive<'a> {
    /// The file's name, which a compressed file passes on to its one member.
    pub name: &'a str,
    /// How much the kernel will take before it breaks off. Fuel is scaled to this.
    pub max_output: u64,
}

/// What an unpacker streams.
#[derive(Debug)]
pub enum Unpacked {
    /// The previous member has ended, and this one begins.
    Member(Member),
    /// More of the current member.
    Bytes(Vec<u8>),
    /// Something dangerous or odd about the archive.
    Hazard(Box<Finding>),
}

/// One entry of an archive, as the unpacker claims it.
#[derive(Debug, Clone)]
pub struct Member {
    /// Its name, with `/` between the parts.
    pub path: Vec<u8>,
    /// What it is.
    pub kind: MemberKind,
    /// Whether a file is marked executable.
    pub executable: bool,
    /// Where a link leads.
    pub target: Option<Vec<u8>>,
}

words! {
    /// What a member is. Special ones are devices, pipes and sockets.
    MemberKind { File, Directory, Symlink, Hardlink, Special }
}

/// Why a plugin has no answer.
#[derive(Debug, Clone)]
pub enum Failure {
    /// It reached a limit of time, fuel, memory, input or output.
    Limit(Fault),
    /// It was skipped, would not load, trapped or broke its contract.
    Broken(Fault),
    /// Its component is not the one that was signed. This ends the operation.
    Refused(Error),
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
