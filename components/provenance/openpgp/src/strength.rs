//! The keys and hashes that are good enough.

use arbitraitor_sdk::provenance::{Reason, Rejection};
use pgp::crypto::hash::HashAlgorithm::{self, Sha3_256, Sha3_512, Sha224, Sha256, Sha384, Sha512};
use pgp::types::{EddsaLegacyPublicParams, KeyVersion, PublicParams};
use rsa::traits::PublicKeyParts;

use crate::keyring::Key;

const FEWEST_BITS: usize = 2048;

pub fn of_key(key: Key) -> Result<(), Rejection> {
    let refuse = |what: &str| Err(Rejection::new(Reason::Other, format!("{key} {what}")));
    if !matches!(key.details().version(), KeyVersion::V4 | KeyVersion::V6) {
        return refuse("is not of version 4 or 6");
    }
    let (algorithm, bits) = match key.details().public_params() {
        PublicParams::RSA(rsa) => ("RSA", rsa.key.n().bits()),
        PublicParams::DSA(dsa) => ("DSA", dsa.key.components().p().bits()),
        PublicParams::ECDSA(ecdsa) if ecdsa.is_supported() => return Ok(()),
        PublicParams::EdDSALegacy(EddsaLegacyPublicParams::Ed25519 { .. })
        | PublicParams::Ed25519(_)
        | PublicParams::Ed448(_) => return Ok(()),
        _ => return refuse("uses an algorithm or curve that is not supported"),
    };
    if bits < FEWEST_BITS {
        return refuse(&format!("is {bits}-bit {algorithm}, and {FEWEST_BITS} bits are needed"));
    }
    Ok(())
}

/// For a signature on a document, part of which an attacker may have chosen.
pub fn of_hash(hash: HashAlgorithm) -> Result<(), Rejection> {
    let what = match hash {
        Sha224 | Sha256 | Sha384 | Sha512 | Sha3_256 | Sha3_512 => return Ok(()),
        HashAlgorithm::Md5 => "MD5, which is too weak",
        HashAlgorithm::Sha1 => "SHA-1, which is too weak",
        HashAlgorithm::Ripemd160 => "RIPEMD-160, which is too weak",
        _ => "an unknown hash",
    };
    Err(Rejection::new(Reason::Other, format!("the signature uses {what}")))
}
