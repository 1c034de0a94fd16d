//! Reads a signature file.

use arbitraitor_sdk::provenance::{Reason, Rejection, text};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::key;

pub struct Signature {
    pub decoded: minisign_verify::Signature,
    pub key_id: String,
    /// Whether it signs the bytes themselves, and not their hash.
    pub is_legacy: bool,
}

impl Signature {
    pub fn read(bytes: &[u8]) -> Result<Self, Rejection> {
        let text = text(bytes);
        text.as_deref()
            .and_then(decode)
            .ok_or_else(|| Rejection::new(Reason::Malformed, diagnosis(text.as_deref())))
    }
}

fn decode(text: &str) -> Option<Signature> {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let [untrusted, signature, trusted, global] = lines[..] else { return None };
    // Spaces in the trusted comment are signed.
    let tidy = [untrusted, signature.trim(), trusted, global.trim()].join("\n");
    let bytes = BASE64_STANDARD.decode(signature.trim()).ok()?;
    Some(Signature {
        decoded: minisign_verify::Signature::decode(&tidy).ok()?,
        key_id: key::id(&bytes)?,
        is_legacy: bytes.starts_with(b"Ed"),
    })
}

fn diagnosis(text: Option<&str>) -> &'static str {
    match text.map(str::trim_start) {
        None => "the signature is not UTF-8 text, so it cannot be read as minisign's",
        Some("") => "the signature is empty",
        Some(text) if text.starts_with('<') => "the signature is a web page",
        Some(text) if text.starts_with("-----BEGIN PGP") => {
            "the signature is an OpenPGP one, which goes with --gpg-key"
        }
        Some(text) if text.starts_with("untrusted comment:") => {
            if text.contains("\ntrusted comment: ") {
                "the minisign signature is damaged or cut short"
            } else {
                "the signature has no trusted comment, so it is cut short, a key, or signify's"
            }
        }
        Some(_) => "the signature is not in minisign's format",
    }
}
