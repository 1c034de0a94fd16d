//! Verifies detached OpenPGP signatures.
//!
//! The pgp crate parses packets and does the mathematics. Whether a key may be believed is decided
//! here, in [`validity`].

mod armour;
mod dates;
mod detached;
mod keyring;
mod packets;
mod revocation;
mod strength;
mod validity;

use arbitraitor_sdk::provenance::{Answer, Provenance, Reason, Rejection, Request, Signer};
use arbitraitor_sdk::{Artifact, Failure};
use pgp::packet::Signature;

use keyring::{Key, Keyring};
use validity::Valid;

/// The `openpgp` verifier.
pub struct OpenPgp;

/// Each signature that is tried reads the whole artifact.
const MOST_TRIED: usize = 8;
const CLAIM_LIMIT: usize = 4096;

impl Provenance for OpenPgp {
    fn verify(artifact: &Artifact, request: &Request) -> Result<Answer, Failure> {
        Ok(check(artifact, request).into())
    }
}

fn check(artifact: &Artifact, request: &Request) -> Result<Signer, Rejection> {
    let pieces = keyring::decode(request)?;
    let keyring = Keyring::read(&pieces)?;
    let signatures = detached::read(&request.signature)?;

    let mut refused = Vec::new();
    let mut tried = 0;
    // In the user's order, so that reordering the signatures cannot change the signer.
    for key in keyring.keys() {
        let named = |signature: &&Signature| packets::names(signature, key.details());
        if !signatures.iter().any(|signature| named(&signature)) {
            continue;
        }
        let validity = validity::of(key, &keyring, request.now);
        for signature in signatures.iter().filter(named) {
            let accepted = validity.as_ref().map_err(Clone::clone).and_then(|valid| {
                Ok(signer(key, valid, detached::accept(signature, key, valid, request.now)?))
            });
            match accepted {
                Ok(_) if tried == MOST_TRIED => {}
                Ok(signer) if key.signed(signature, artifact) => return Ok(signer),
                Ok(_) => {
                    tried += 1;
                    refused.push((mismatch(key), key, signature));
                }
                Err(rejection) => refused.push((rejection, key, signature)),
            }
        }
    }

    let gravest = refused.into_iter().min_by_key(|(rejection, ..)| match rejection.reason {
        Reason::Mismatch => 0,
        Reason::Revoked => 1,
        _ => 2,
    });
    let (rejection, key, signature) = gravest.ok_or_else(|| detached::strangers(&signatures))?;
    // People forgive an expiry, so a forgery must not be reported as one.
    if rejection.reason == Reason::Expired && !key.signed(signature, artifact) {
        return Err(mismatch(key));
    }
    Err(rejection)
}

fn signer(key: Key, valid: &Valid, signed_at: u64) -> Signer {
    let mut claims = vec![
        ("signing-key".to_owned(), packets::fingerprint(key.details())),
        ("signed-at".to_owned(), dates::instant(signed_at)),
    ];
    if let Some(user) = &valid.user_id {
        let user = &user[..user.floor_char_boundary(CLAIM_LIMIT)];
        claims.push(("user-id".to_owned(), user.to_owned()));
    }
    Signer { identity: packets::fingerprint(&key.certificate.primary), claims }
}

fn mismatch(key: Key) -> Rejection {
    Rejection::new(Reason::Mismatch, format!("these are not the bytes that {key} signed"))
}

// Only making keys and signatures takes randomness, but the pgp crate always links a source.
#[cfg(target_family = "wasm")]
getrandom::register_custom_getrandom!(no_randomness);

#[cfg(target_family = "wasm")]
fn no_randomness(_: &mut [u8]) -> Result<(), getrandom::Error> {
    Err(getrandom::Error::UNSUPPORTED)
}

arbitraitor_sdk::export_provenance!(OpenPgp);
