//! Running plugins: the kernel's side of the plugin driver.

mod content;

use std::{collections::BTreeMap, ops::ControlFlow, time::Instant};

pub use content::Content;
use serde::Serialize;

use crate::{
    ContentType, Digest, Error, Fault,
    finding::{Effect, Finding, Indicator, Location},
    inventory,
    provenance::verifier,
    text::Untrusted,
};

/// The admitted plugins. Every call gets a fresh instance.
pub trait Plugins {
    /// Every plugin, switched on or not. Fails if a plugin set is not admitted.
    fn admitted(&self) -> Result<Vec<Plugin>, Error>;

    /// Calls a detector.
    fn detect(&self, plugin: &str, call: Call) -> Result<Evidence, Failure>;

    /// Makes these calls to detectors side by side, and answers in order. It may leave any unmade.
    fn detect_many(&self, calls: Vec<(&str, Call)>) -> Vec<Option<Result<Evidence, Failure>>>;

    /// Calls an unpacker, and hands what it finds to `sink` until that breaks off.
    fn unpack(
        &self,
        plugin: &str,
        call: Call,
        archive: Archive<'_>,
        sink: &mut dyn FnMut(Unpacked) -> ControlFlow<()>,
    ) -> Result<(), Failure>;

    /// Asks a verifier who signed `artifact`, whose digest is `digest`.
    fn verify(
        &self,
        plugin: &str,
        artifact: Content,
        digest: Digest,
        request: &verifier::Request,
    ) -> Result<verifier::Answer, Failure>;

    /// Has a document of this kind read, which is said to describe the artifact `subject`.
    fn describe(
        &self,
        plugin: &str,
        kind: inventory::Kind,
        document: Content,
        subject: Digest,
    ) -> Result<inventory::Reading, Failure>;

    /// Asks a validator about a file, with its ending and its path.
    fn validate(
        &self,
        plugin: &str,
        named: (&str, &str),
        file: Content,
    ) -> Result<Option<Problem>, Failure>;
}

/// What is wrong with a file's syntax.
#[derive(Debug)]
pub struct Problem {
    /// Where, counted from 1.
    pub line: Option<u32>,
    /// What.
    pub message: Untrusted,
}

words! {
    /// A kind of plugin. A pack of rules has no code: a detector runs it.
    World { Detector, Unpacker, Intelligence, Inventory, Provenance, Validator, Wrapper, Rules }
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
    /// The tools, formats or content codings that it answers for.
    pub handles: Vec<String>,
    /// Whether skipping it, where it applies, makes the verdict incomplete.
    pub required: bool,
    /// Whether the configuration lets it run.
    pub enabled: bool,
    /// The settings that it is given.
    pub settings: BTreeMap<String, String>,
    /// The paths and variables that a native program is granted.
    pub grants: Vec<String>,
    /// For a detector that runs rules, the digest of all that are in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Digest>,
    /// The names of the packs among them.
    #[serde(skip)]
    pub packs: Vec<String>,
}

impl World {
    /// Whether the gate acts on what such a plugin says, so that it needs explicit trust. The
    /// others can only add evidence.
    pub fn is_trusted(self) -> bool {
        matches!(self, Self::Unpacker | Self::Provenance | Self::Wrapper)
    }
}

impl Plugin {
    /// Whether it answers for this tool, format or content coding.
    pub fn handles(&self, subject: &str) -> bool {
        self.handles.iter().any(|handled| handled == subject)
    }

    /// The first of `types` that it wants.
    pub(crate) fn chosen_as(&self, types: &[ContentType]) -> Option<ContentType> {
        let wants = |kind: &ContentType| {
            self.content_types.iter().any(|name| name == "*" || name == kind.media_type())
        };
        let inspects = matches!(self.world, World::Detector | World::Unpacker);
        types.iter().copied().find(wants).filter(|_| inspects)
    }
}

/// The one plugin of `world` that is on and answers for `subject`.
pub fn handler(plugins: &dyn Plugins, world: World, subject: &str) -> Result<Plugin, Error> {
    let mut fit = plugins.admitted()?;
    fit.retain(|plugin| plugin.enabled && plugin.world == world && plugin.handles(subject));
    let subject = Untrusted::from(subject);
    let (cause, remedy) = match fit.as_slice() {
        [_] => return Ok(fit.remove(0)),
        [] => (
            format!("no {world} plugin for `{subject}` is switched on"),
            "Find one with `arbitraitor plugin list`, and enable it.",
        ),
        [one, other, ..] => (
            format!("both `{}` and `{}` answer for `{subject}`", one.name, other.name),
            "Switch one off with `arbitraitor plugin disable NAME`.",
        ),
    };
    Err(Error::Plugin(Fault::new("no_handler", cause, remedy)))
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

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Limit(fault) => Self::Limit(fault),
            Failure::Broken(fault) => Self::Plugin(fault),
            Failure::Refused(error) => error,
        }
    }
}
