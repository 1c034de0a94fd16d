//! Finds an artifact in a checksum list.
//!
//! A list proves nothing about who wrote it: that is the job of a signature on the list.

mod digests;
mod line;
mod list;
mod search;

use arbitraitor_sdk::provenance::{Answer, Provenance, Rejection, Request, Signer};
use arbitraitor_sdk::{Artifact, Failure};
use sha2::{Digest, Sha256};

use digests::{Digests, hex};
use list::List;

/// The `checksums` verifier.
pub struct Checksums;

impl Provenance for Checksums {
    fn verify(artifact: &Artifact, request: &Request) -> Result<Answer, Failure> {
        Ok(check(artifact, request).into())
    }
}

fn check(artifact: &Artifact, request: &Request) -> Result<Signer, Rejection> {
    let text = list::decode(&request.signature);
    let list = List::read(&text)?;
    let entry = search::find(&list, &request.name, &Digests::new(*artifact, &request.sha256))?;
    let mut claims = vec![("algorithm".to_owned(), entry.algorithm.name().to_owned())];
    if !entry.name.is_empty() {
        claims.push(("name".to_owned(), entry.name.to_string()));
    }
    Ok(Signer { identity: format!("sha256:{}", hex(&Sha256::digest(&request.signature))), claims })
}

arbitraitor_sdk::export_provenance!(Checksums);
