//! The user's signing key, and the public keys of others.

use std::{fmt, str::FromStr};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};

use crate::{
    Digest, Error, Fault, IoContext,
    files::{PrivateDir, random, set_aside},
    text::Untrusted,
};

const SECRET: &str = "signing.key";
const PUBLIC: &str = "signing.pub";

/// Signs this user's receipts and approvals.
#[derive(Clone)]
pub struct Key(SigningKey);

impl Key {
    /// Reads the key in `home`, making one on first use.
    pub fn open(home: &PrivateDir) -> Result<Self, Error> {
        let keys = home.child("keys")?;
        loop {
            if let Some(text) = keys.read(SECRET)? {
                let path = keys.path().join(SECRET);
                return decode(&text).map(|seed| Self::from_seed(&seed)).ok_or_else(|| {
                    Error::Operational(Fault::new(
                        "damaged_key",
                        format_args!("{} is damaged", Untrusted::from(&*path)),
                        format_args!(
                            "Restore it. Or have a new one made, and list the old public key, \
                             which stays in that folder, under `[approval] trusted_keys`. For \
                             that, run: {}",
                            set_aside(&path)
                        ),
                    ))
                });
            }
            let key = Self(SigningKey::from_bytes(&random().cannot("make a signing key")?));
            // Of several first runs one wins, and the others go round again to read its key.
            if keys.create(SECRET, format!("{}\n", encode(key.0.as_bytes())).as_bytes())? {
                // It may be all that can still verify the older receipts.
                if let Some(old) = keys.read(PUBLIC)? {
                    keys.write(
                        &format!("earlier-{}.pub", Digest::of(&old).short()),
                        old.as_bytes(),
                    )?;
                }
                keys.write(PUBLIC, format!("{}\n", key.public()).as_bytes())?;
                return Ok(key);
            }
        }
    }

    /// The key that has this secret.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// The half that others may have.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(super) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

/// An Ed25519 public key, written `base64:` and its 32 bytes.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    /// The SHA-256 of its 32 bytes.
    pub fn id(&self) -> Digest {
        Digest::of(self.0.as_bytes())
    }

    /// The form that OpenSSL, cosign and in-toto tools read.
    pub fn pem(&self) -> String {
        /// What RFC 8410 puts before every Ed25519 public key.
        const PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
        let der = BASE64_STANDARD.encode([PREFIX, self.0.as_bytes()].concat());
        format!("-----BEGIN PUBLIC KEY-----\n{der}\n-----END PUBLIC KEY-----")
    }

    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature)
            .is_ok_and(|signature| self.0.verify_strict(message, &signature).is_ok())
    }
}

impl FromStr for Key {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let seed = decode(text).ok_or("expected 32 bytes, in base64 or hexadecimal")?;
        Ok(Self::from_seed(&seed))
    }
}

impl FromStr for PublicKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        decode(text)
            .and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok())
            .map(Self)
            .ok_or("expected an Ed25519 public key, as `arbitraitor receipt key` prints it")
    }
}

impl TryFrom<String> for PublicKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&encode(self.0.as_bytes()))
    }
}

fn encode(bytes: &[u8; 32]) -> String {
    format!("base64:{}", BASE64_STANDARD.encode(bytes))
}

/// Takes base64, with or without its prefix, or hexadecimal.
fn decode(text: &str) -> Option<[u8; 32]> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let text = text.strip_prefix("base64:").unwrap_or(text);
    hex::decode(text).ok().or_else(|| BASE64_STANDARD.decode(text).ok())?.try_into().ok()
}
