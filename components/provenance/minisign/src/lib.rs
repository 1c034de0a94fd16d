//! Verifies minisign signatures, prehashed and legacy, with their trusted comment.

mod key;
mod signature;

use arbitraitor_sdk::provenance::{Answer, Provenance, Reason, Rejection, Request};
use arbitraitor_sdk::{Artifact, Failure};

use key::Key;
use signature::Signature;

/// The `minisign` verifier.
pub struct Minisign;

/// The library takes a legacy signature's message in one piece, so it must fit in memory.
const LEGACY_LIMIT: u64 = 96 << 20;
const CLAIM_LIMIT: usize = 4096;
const PIECE: usize = 64 << 10;

impl Provenance for Minisign {
    fn verify(artifact: &Artifact, request: &Request) -> Result<Answer, Failure> {
        let (signature, keys) = match candidates(request) {
            Ok(found) => found,
            Err(rejection) => return Ok(Err(rejection).into()),
        };
        if signature.is_legacy && could_be_a_prehash(artifact) {
            let detail = "a legacy signature on 64 binary bytes cannot be told from a relabelled \
                          signature on another file's hash";
            return Ok(Answer::rejected(Reason::Other, detail));
        }
        for key in keys {
            if holds(artifact, &signature, &key)? {
                let comment = signature.decoded.trusted_comment();
                let comment = &comment[..comment.floor_char_boundary(CLAIM_LIMIT)];
                let claims = [("key-id", key.id.as_str()), ("trusted-comment", comment)];
                return Ok(Answer::verified(key.identity, &claims));
            }
        }
        // The library does not say which of its two checks failed.
        let detail = format!(
            "the bytes or the trusted comment are not what key {} signed",
            signature.key_id
        );
        Ok(Answer::rejected(Reason::Mismatch, detail))
    }
}

/// The signature, and the trusted keys with its key id. Ids are chosen freely, so keys may share one.
fn candidates(request: &Request) -> Result<(Signature, Vec<Key>), Rejection> {
    let trusted = Key::trusted(request)?;
    let signature = Signature::read(&request.signature)?;
    let (keys, others): (Vec<_>, Vec<_>) =
        trusted.into_iter().partition(|key| key.id == signature.key_id);
    if keys.is_empty() {
        let trusted = match &others[..] {
            [only] => format!("the trusted key {}", only.id),
            _ => format!("any of the {} trusted keys", others.len()),
        };
        let detail = format!("the signature is by key {}, not by {trusted}", signature.key_id);
        return Err(Rejection::new(Reason::Untrusted, detail));
    }
    Ok((signature, keys))
}

/// A signature's kind is not itself signed: relabelled as legacy, a prehashed one holds for the
/// file's BLAKE2b hash. A hash is as good as never text.
fn could_be_a_prehash(artifact: &Artifact) -> bool {
    artifact.size() == 64 && str::from_utf8(&artifact.read(0, 64)).is_err()
}

fn holds(artifact: &Artifact, signature: &Signature, key: &Key) -> Result<bool, Failure> {
    if signature.is_legacy {
        if artifact.size() > LEGACY_LIMIT {
            return Err(Failure::Limit(format!(
                "a legacy minisign signature is checked only on files of up to {} MiB; ask the \
                 publisher to sign without `-l`",
                LEGACY_LIMIT >> 20
            )));
        }
        let bytes = artifact.read(0, usize::MAX);
        return Ok(key.decoded.verify(&bytes, &signature.decoded, true).is_ok());
    }
    let Ok(mut stream) = key.decoded.verify_stream(&signature.decoded) else { return Ok(false) };
    for offset in (0..artifact.size()).step_by(PIECE) {
        stream.update(&artifact.read(offset, PIECE));
    }
    Ok(stream.finalize().is_ok())
}

arbitraitor_sdk::export_provenance!(Minisign);
