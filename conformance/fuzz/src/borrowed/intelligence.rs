//! The plugin driver's types that a feed's table is made of.

use arbitraitor_core::{finding::Confidence, text::Untrusted};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Url,
    Domain,
    Address,
    Sha256,
    Package,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub kind: Kind,
    pub value: Untrusted,
    pub versions: Vec<Versions>,
    pub confidence: Confidence,
    pub confirmed: bool,
    pub last_seen: Option<u64>,
    pub details: Vec<(Untrusted, Untrusted)>,
}

pub type Versions = ();

pub struct Query {
    pub kind: Kind,
    pub value: String,
    pub version: Option<String>,
}
