//! Feeds' entries, and the questions about them. Nothing here needs Wasmtime.

use arbitraitor_core::{finding::Confidence, text::Untrusted};
use serde::{Deserialize, Serialize};

/// What a plugin is told about a feed.
#[derive(Debug, Clone, Default)]
pub struct Context {
    /// The feed's format: one that the manifest handles.
    pub format: String,
    /// Seconds since 1970.
    pub now: u64,
    /// This feed's own values for settings that the manifest declares.
    pub settings: Vec<(String, String)>,
}

/// What an indicator is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// One URL.
    Url,
    /// A name, or `*.` and a name.
    Domain,
    /// An IP address or range.
    Address,
    /// A digest.
    Sha256,
    /// A package URL without a version.
    Package,
}

/// One indicator that a feed lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// What `value` is.
    pub kind: Kind,
    /// The indicator.
    pub value: Untrusted,
    /// For a package, the versions that are meant. None means all.
    pub versions: Vec<Versions>,
    /// How sure the feed is.
    pub confidence: Confidence,
    /// Whether the feed states that it is malicious.
    pub confirmed: bool,
    /// Seconds since 1970.
    pub last_seen: Option<u64>,
    /// Whatever else the feed says.
    pub details: Vec<(Untrusted, Untrusted)>,
}

/// Versions of a package. A missing end is open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Versions {
    /// The first that is affected.
    pub first: Option<Untrusted>,
    /// Where they end.
    pub last: Option<Untrusted>,
    /// Whether `last` is itself affected.
    pub last_included: bool,
}

/// How reading a feed ended.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// It was read to its end.
    Complete {
        /// The rows that were bad, and the entries that were too large.
        skipped: u64,
    },
    /// Why it is not a whole feed.
    Unusable(Untrusted),
}

/// Something that was seen, and that a feed might know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// What `value` is.
    pub kind: Kind,
    /// The indicator.
    pub value: String,
    /// A package's version.
    pub version: Option<String>,
}

/// An entry that applies to a query.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hit {
    /// The query's place in the list. It is in range, and of the entry's kind.
    pub query: usize,
    /// The entry, with its confidence as of now.
    pub entry: Entry,
}
