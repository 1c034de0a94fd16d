//! Reads the in-toto statement in an envelope, and binds it to the artifact.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use sigstore_types::{DigestBytes, DsseEnvelope, HashAlgorithm};

use crate::{Checked, malformed, message::Message, mismatch, quoted, slsa::Build};

const TYPES: [&str; 2] = ["https://in-toto.io/Statement/v1", "https://in-toto.io/Statement/v0.1"];

pub struct Statement {
    pub predicate_type: String,
    /// Only SLSA provenance has one.
    pub build: Option<Build>,
}

impl Statement {
    pub fn about(artifact: &Message, envelope: &DsseEnvelope) -> Checked<Self> {
        if envelope.payload_type != "application/vnd.in-toto+json" {
            let kind = quoted(&envelope.payload_type);
            return Err(malformed(format!("the envelope holds {kind}, not an in-toto statement")));
        }
        let Head { kind, subject, predicate_type } = read(envelope)?;
        if !TYPES.contains(&&*kind) {
            return Err(malformed(format!("the statement's type {} is unknown", quoted(kind))));
        }
        let has = |algorithm, hex: &str| {
            DigestBytes::from_hex(hex)
                .is_ok_and(|said| artifact.has_digest(algorithm, said.as_bytes()))
        };
        let is_artifact = |Subject { digest }: &Subject| match (&digest.sha256, &digest.sha512) {
            (Some(hex), _) => has(HashAlgorithm::Sha2256, hex),
            (_, Some(hex)) => has(HashAlgorithm::Sha2512, hex),
            _ => false,
        };
        if !subject.iter().any(is_artifact) {
            return Err(mismatch("the statement is about other bytes: no subject has this digest"));
        }
        let build = match Build::reader(&predicate_type) {
            Some(reader) => Some(reader(&read::<Body>(envelope)?.predicate)),
            None => None,
        };
        Ok(Self { predicate_type, build })
    }
}

/// Read apart from the predicate, which may be a large document of no interest here.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a statement")]
struct Head {
    #[serde(rename = "_type")]
    kind: String,
    subject: Vec<Subject>,
    predicate_type: String,
}

#[derive(Deserialize)]
#[serde(expecting = "a subject")]
struct Subject {
    digest: Digests,
}

#[derive(Deserialize)]
#[serde(expecting = "digests")]
struct Digests {
    sha256: Option<String>,
    sha512: Option<String>,
}

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    predicate: Value,
}

fn read<T: DeserializeOwned>(envelope: &DsseEnvelope) -> Checked<T> {
    let unreadable = |why| malformed(format!("the statement cannot be read: {}", quoted(why)));
    let json = str::from_utf8(envelope.payload.as_bytes());
    serde_json::from_str(json.map_err(|error| unreadable(error.to_string()))?)
        .map_err(|error| unreadable(error.to_string()))
}
