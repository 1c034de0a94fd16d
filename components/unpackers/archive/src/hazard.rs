//! Everything that can be wrong with an archive, and how much it matters.

use arbitraitor_knowledge::text::excerpt;
use arbitraitor_sdk::{Category, Finding, Severity};

const MAX_EVIDENCE: usize = 200;

/// Variants that share an id are milder and graver forms of one thing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    AbsolutePath,
    ParentPath,
    EscapingLink,
    Device,
    Overlap,
    ThroughLink,
    Pipe,
    Setuid,
    Collision,
    LinkCollision,
    Overwrite,
    LinkOverwrite,
    ReservedName,
    ControlCharacter,
    Disguise,
    InertDisguise,
    AmbiguousHeader,
    SizedDirectory,
    HiddenEntry,
    TrailingData,
    Encrypted,
    UnsupportedMethod,
    Malformed,
}

impl Hazard {
    pub fn finding(self, name: &[u8], description: &str) -> Finding {
        let (id, severity, title) = self.facts();
        let category = match self {
            Self::Encrypted | Self::UnsupportedMethod | Self::Malformed => Category::BlindSpot,
            _ => Category::Archive,
        };
        let evidence = (!name.is_empty()).then(|| show(name));
        let finding = Finding::new(&format!("archive:{id}"), category, severity, title);
        Finding { evidence, ..finding.described(description) }
    }

    fn facts(self) -> (&'static str, Severity, &'static str) {
        use Severity::{Critical, High, Low, Medium};
        match self {
            Self::AbsolutePath => ("absolute-path", Critical, "Writes to an absolute path"),
            Self::ParentPath => ("parent-path", Critical, "Has a path that climbs with `..`"),
            Self::EscapingLink => ("escaping-link", Critical, "Links outside its own folder"),
            Self::Device => ("special-file", Critical, "Creates a device"),
            Self::Overlap => ("overlapping-entries", Critical, "Has entries that overlap"),
            Self::ThroughLink => ("through-link", High, "Writes through a link of its own"),
            Self::Pipe => ("special-file", Medium, "Creates a named pipe"),
            Self::Setuid => ("setuid", Medium, "Holds a setuid or setgid program"),
            Self::Collision => ("name-collision", Low, "Has names that some systems confuse"),
            Self::LinkCollision => ("name-collision", Medium, "Names a link like another entry"),
            Self::Overwrite => ("overwrite", Low, "Overwrites one of its own entries"),
            Self::LinkOverwrite => ("overwrite", High, "Swaps a link with another entry"),
            Self::ReservedName => ("reserved-name", Low, "Has a name that Windows reserves"),
            Self::ControlCharacter => ("control-character", Medium, "Has control codes in a name"),
            Self::Disguise => ("disguise", High, "Disguises what a file is"),
            Self::InertDisguise => ("disguise", Medium, "Names a program like a document"),
            Self::AmbiguousHeader => ("ambiguous-header", High, "Reads differently in other tools"),
            Self::SizedDirectory => ("ambiguous-header", Medium, "Gives a folder a size"),
            Self::HiddenEntry => ("hidden-entry", High, "Hides an entry from listings"),
            Self::TrailingData => ("trailing-data", Medium, "Has data after its end"),
            Self::Encrypted => ("encrypted", High, "Has an encrypted member"),
            Self::UnsupportedMethod => ("unsupported-method", High, "Has an unreadable member"),
            Self::Malformed => ("malformed", High, "Is damaged or cut short"),
        }
    }
}

/// A name as bounded text. The host makes it safe to display.
pub fn show(name: &[u8]) -> String {
    excerpt(&String::from_utf8_lossy(name), MAX_EVIDENCE)
}
