//! What a set's signature covers.

use std::collections::BTreeMap;

use arbitraitor_core::{Digest, plugins::World};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A set's table of contents. Unknown fields are refused: one might have been a restriction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Index {
    /// The version of this format.
    pub format_version: u32,
    /// The set's name.
    pub name: String,
    /// Rises with every change, so that an older set cannot be passed off as the current one.
    pub version: u64,
    /// When the set stops being accepted. Only the embedded set may go without.
    pub expires: Option<Timestamp>,
    /// Components that must not run, whichever set lists them.
    pub revoked: Vec<Digest>,
    /// The plugins.
    pub plugins: Vec<Entry>,
}

impl Index {
    /// The version of the format that this release reads and writes.
    pub const FORMAT_VERSION: u32 = 1;
}

/// One plugin of a set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// What its author says of it.
    pub manifest: Manifest,
    /// Its component's length.
    pub size: u64,
    /// Its component's digest, and so its blob's name.
    pub sha256: Digest,
}

/// A plugin's `plugin.toml`. It describes and requests; trust comes from who signed the set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// Lower-case letters, digits and hyphens.
    pub name: String,
    /// The kind of plugin.
    pub world: World,
    /// One line.
    pub description: String,
    /// Whether skipping it, where it applies, makes the verdict incomplete.
    #[serde(default)]
    pub required: bool,
    /// The media types that it wants, or `*`. It is not even loaded for others.
    pub content_types: Vec<String>,
    /// What it needs beyond the defaults.
    #[serde(default)]
    pub limits: Limits,
    /// Its settings, with their defaults.
    #[serde(default)]
    pub settings: BTreeMap<String, String>,
    /// Every finding id that it may report, each starting `NAME:`, with its explanation.
    pub findings: BTreeMap<String, String>,
}

/// A plugin's request for resources. The user's own limits come first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Bytes of memory.
    pub memory: Option<u64>,
    /// Fuel for each byte that a detector is given, or that an unpacker may write.
    pub fuel_per_byte: Option<u64>,
}

impl Manifest {
    /// Checks what the types cannot.
    pub fn check(&self) -> Result<(), &'static str> {
        // `gate` is the prefix of the kernel's own findings.
        if !is_name(&self.name) || self.name == "gate" {
            return Err("its name is not up to 64 lower-case letters, digits and hyphens");
        }
        let own =
            |id: &String| id.split_once(':').is_some_and(|(a, b)| a == self.name && is_name(b));
        if !self.findings.keys().all(own) {
            return Err("it declares a finding id that is not its own name, a colon and a name");
        }
        let known = |name: &String| {
            name == "*"
                || name
                    .parse()
                    .is_ok_and(|kind: arbitraitor_core::ContentType| kind.media_type() == name)
        };
        if self.content_types.is_empty() || !self.content_types.iter().all(known) {
            return Err("its content_types are not media types that the gate tells apart");
        }
        Ok(())
    }
}

pub(crate) fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}
