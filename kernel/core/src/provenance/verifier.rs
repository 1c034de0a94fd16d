//! What a verifier is asked, and what it answers.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::text::Untrusted;

/// A signature, and what to judge it by.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The kind of signature: one that the manifest handles.
    pub scheme: String,
    /// The artifact's name.
    pub name: String,
    /// The signature, bundle or list.
    pub signature: Vec<u8>,
    /// Files that the plugin asked for and that exist.
    pub attachments: Vec<Material>,
    /// Files that the plugin asked for and that do not.
    pub absent: Vec<String>,
    /// What the user trusts, and what the plugin asked to have remembered.
    pub trust: Vec<Material>,
    /// Seconds since 1970.
    pub now: u64,
}

/// Named bytes.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Material {
    /// What they are, in the scheme's words.
    pub name: String,
    /// The bytes.
    pub bytes: Vec<u8>,
}

/// What a verifier returned.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Answer {
    /// Whether the signature holds.
    pub outcome: Outcome,
    /// Trust material for later calls.
    pub remember: Vec<Material>,
}

/// Whether a signature holds.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It does. No text here was cut or changed, so policy may compare it.
    Verified {
        /// Who made it.
        identity: Untrusted,
        /// What else was verified.
        claims: BTreeMap<Untrusted, Untrusted>,
    },
    /// It does not.
    Rejected {
        /// Why not.
        reason: Reason,
        /// The particulars.
        detail: Untrusted,
    },
    /// The plugin needs these further files, in or below the signature's folder.
    Needs(Vec<String>),
}

/// Why a signature does not hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "wit/provenance.wit describes each")]
pub enum Reason {
    Malformed,
    Mismatch,
    Untrusted,
    Expired,
    Revoked,
    BadTrust,
    Other,
}
