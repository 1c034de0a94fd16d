//! Reads the public keys that the user trusts.

use arbitraitor_sdk::provenance::{Reason, Rejection, Request, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use minisign_verify::PublicKey;

pub struct Key {
    pub decoded: PublicKey,
    pub id: String,
    /// The whole key in base64, as `minisign -G` prints it.
    pub identity: String,
}

const SECRET_KEY_LENGTH: usize = 158;

impl Key {
    /// Every key given, and at least one. No refusal quotes the material, which may be a secret.
    pub fn trusted(request: &Request) -> Result<Vec<Self>, Rejection> {
        let mut keys = Vec::new();
        for piece in request.trusted("key") {
            keys.extend(read(piece).map_err(|detail| Rejection::new(Reason::BadTrust, detail))?);
        }
        if keys.is_empty() {
            return Err(Rejection::new(Reason::BadTrust, "no minisign public key was given"));
        }
        Ok(keys)
    }
}

/// The id in a key or signature, as minisign prints it. It follows two bytes for the algorithm.
pub fn id(bytes: &[u8]) -> Option<String> {
    Some(format!("{:016X}", u64::from_le_bytes(*bytes.get(2..)?.first_chunk()?)))
}

fn read(piece: &[u8]) -> Result<Vec<Key>, &'static str> {
    const UNREADABLE: &str = "the key is not a minisign public key, which is 56 characters that \
                              start with RW, or a file that holds them";
    let text = text(piece).ok_or(UNREADABLE)?;
    let mut keys = Vec::new();
    for line in text.lines().map(str::trim) {
        if line.is_empty() || line.starts_with("untrusted comment:") || line.starts_with('#') {
            continue;
        }
        if line.starts_with("-----BEGIN PGP") {
            return Err("the key is an OpenPGP key, which goes with --gpg-key");
        }
        let bytes = BASE64_STANDARD.decode(line).map_err(|_| UNREADABLE)?;
        if bytes.len() == SECRET_KEY_LENGTH && bytes.starts_with(b"Ed") {
            return Err("the key is a minisign secret key, and only the public key is needed");
        }
        keys.push(Key {
            decoded: PublicKey::from_base64(line).map_err(|_| UNREADABLE)?,
            id: id(&bytes).ok_or(UNREADABLE)?,
            // The library takes `ED` for `Ed`, and one key must have one name.
            identity: BASE64_STANDARD.encode([b"Ed", &bytes[2..]].concat()),
        });
    }
    if keys.is_empty() { Err("the key file holds no minisign public key") } else { Ok(keys) }
}
