//! A receipt as an in-toto statement in a DSSE envelope, which other tools can verify.

use std::{fs::File, path::Path};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Key, Verified, canonical, strict_json};
use crate::{Error, Fault, files::read_bounded, receipt::Receipt};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

/// What a statement says of the artifact.
#[derive(Debug, Clone, Copy, Default, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Predicate {
    /// The whole receipt.
    #[default]
    Verdict,
    /// What was found inside it.
    PayloadGraph,
}

/// Signs a statement of `receipt`, which carries the receipt's own signature.
pub(crate) fn statement(receipt: &Verified, kind: Predicate, key: &Key) -> Result<String, Error> {
    let Receipt { artifact_digest, inspection, id, .. } = receipt.payload()?;
    let digest = artifact_digest.ok_or_else(|| {
        let cause = "that receipt has no artifact for a statement to be about";
        Error::Usage(Fault::new("no_subject", cause, "Use `arbitraitor receipt show`."))
    })?;
    let mut predicate = match kind {
        Predicate::Verdict => receipt.payload.clone(),
        Predicate::PayloadGraph => json!({
            "receipt": id,
            "payloads": inspection.payloads,
            "payload_count": inspection.payload_count,
            "members_digest": inspection.members_digest,
        }),
    };
    predicate["provenance"]["receipt_signature"] = json!(receipt.signature);
    let payload = canonical(&json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{ "name": digest, "digest": { "sha256": digest.hex() } }],
        "predicateType": format!("https://arbitraitor.dev/{kind}/v1"),
        "predicate": predicate,
    }));
    // A receipt's signed form starts with `{`, so neither signature can pass for the other.
    let head = format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), payload.len());
    let signature = key.sign(&[head.as_bytes(), &payload].concat());
    let envelope = json!({
        "payloadType": PAYLOAD_TYPE,
        "payload": BASE64_STANDARD.encode(payload),
        "signatures": [{ "keyid": key.public().id(), "sig": BASE64_STANDARD.encode(signature) }],
    });
    // On one line, several of them can be joined into an `.intoto.jsonl` bundle.
    Ok(format!("{envelope}\n"))
}

/// Whether the file at `path` holds an envelope with a statement.
pub(crate) fn is_statement(path: &Path) -> bool {
    let limit = 2 * strict_json::MAX_DOCUMENT as u64;
    let bytes = File::open(path).and_then(|file| read_bounded(file, limit)).unwrap_or_default();
    serde_json::from_slice::<Value>(&bytes).is_ok_and(|it| it["payloadType"] == PAYLOAD_TYPE)
}
