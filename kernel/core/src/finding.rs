//! The evidence that detectors give.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{intel::Match, text::Untrusted};

/// One piece of evidence about an artifact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// A stable id that `explain` knows, such as `shell:elevation`.
    pub id: Untrusted,
    /// The detector that reported it, or `gate`.
    pub detector: Untrusted,
    /// What it is about.
    pub category: Category,
    /// How much it matters.
    pub severity: Severity,
    /// How sure its detector is.
    pub confidence: Confidence,
    /// What the artifact does, as a short clause.
    pub title: Untrusted,
    /// The particulars.
    pub description: Untrusted,
    /// Where it is.
    pub location: Option<Location>,
    /// The text that shows it.
    pub evidence: Option<Untrusted>,
    /// The payloads that lead to it, outermost first. Empty for the artifact itself.
    pub within: Vec<Untrusted>,
    /// What threat feeds say of the things that it names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub intel: Vec<Match>,
}

/// Something that the artifact would do, harmful or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Effect {
    /// Its row in the summary.
    pub kind: EffectKind,
    /// The address, path or command.
    pub target: Untrusted,
    /// A few words more, or nothing.
    pub detail: Untrusted,
    /// Where it is in the artifact.
    pub location: Option<Location>,
}

/// Something that a threat feed might know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Indicator {
    /// What `value` is.
    pub kind: IndicatorKind,
    /// The address, digest or package URL.
    pub value: Untrusted,
}

/// A place in a text. Both count from 1.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Location {
    /// The line.
    pub line: u32,
    /// The character within it.
    pub column: u32,
}

words! {
    /// How much a finding matters, least first.
    Severity { Informational, Low, Medium, High, Critical }
}

words! {
    /// How sure a detector is.
    Confidence { Low, Medium, High }
}

words! {
    /// What a finding is about. A blind spot is content that a detector could not understand.
    Category {
        Network, Filesystem, Persistence, Privilege, Execution, Credentials, Exfiltration,
        Destruction, Evasion, Obfuscation, Malware, Archive, Content, BlindSpot,
    }
}

words! {
    /// The rows of the summary, in the order in which they are shown.
    EffectKind {
        Download, Check, Run, Write, Delete, Startup, Privilege, Packages, Service, Credential,
        Upload, BlindSpot,
    }
}

words! {
    /// What an indicator is.
    IndicatorKind { Url, Domain, Address, Sha256, Package }
}
