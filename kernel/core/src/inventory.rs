//! What an SBOM or VEX document says of an artifact. It is recorded, and can lower no verdict.

use serde::{Deserialize, Serialize};

use crate::{Digest, text::Untrusted};

words! {
    /// A list of an artifact's parts, or of the vulnerabilities that do and do not affect it.
    Kind { Sbom, Vex }
}

words! {
    /// Whose digest a document gives for its own subject.
    Subject { ThisArtifact, OtherBytes, Unstated }
}

words! {
    /// What a document's author says of a vulnerability.
    Status { NotAffected, Affected, Fixed, UnderInvestigation }
}

/// What a plugin made of a document.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// What it says.
    Valid(Box<Document>),
    /// What is wrong with it.
    Invalid(Untrusted),
}

/// A valid document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// Its format, with the version.
    pub format: Untrusted,
    /// Whether it is about this artifact.
    pub subject: Subject,
    /// What it says of itself.
    pub facts: Vec<(Untrusted, Untrusted)>,
    /// What such a document should have, and this one lacks.
    pub gaps: Vec<Untrusted>,
    /// The artifact's parts.
    pub packages: Vec<Package>,
    /// What it says of vulnerabilities.
    pub statements: Vec<Statement>,
    /// What it says of models and their data. Nothing reads this but people.
    pub ai: Vec<(Untrusted, Untrusted)>,
}

/// One part of an artifact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Package {
    /// Its name.
    pub name: Untrusted,
    /// Its version.
    pub version: Option<Untrusted>,
    /// Its package URL.
    pub purl: Option<Untrusted>,
    /// Its digest.
    pub sha256: Option<Digest>,
}

/// What a document says of one vulnerability.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    /// Its id.
    pub vulnerability: Untrusted,
    /// Whether it affects them.
    pub status: Status,
    /// The products that are meant.
    pub products: Vec<Untrusted>,
    /// Why it does not.
    pub justification: Option<Untrusted>,
}
