//! Verifies a target against TUF metadata.
//!
//! `sigstore-tuf` judges each file. Its `Updater` is not used: that loses the remembered snapshot,
//! and with it the check for rollback, once a newer timestamp is stored, and here every file
//! arrives in a call of its own.

mod anchor;
mod crypto;
mod memory;
mod refusal;
mod repository;
mod search;
mod target;
mod threshold;
mod update;

use arbitraitor_sdk::provenance::{Answer, Outcome, Provenance, Reason, Request, Signer};
use arbitraitor_sdk::{Artifact, Failure};

use crate::{anchor::Anchor, memory::Memory, refusal::refuse, target::Subject, update::Client};

/// The `tuf` verifier.
pub struct Tuf;

/// A step's result, or how this call ends: with a rejection, or with the file that it needs.
type Step<T> = Result<T, Outcome>;

impl Provenance for Tuf {
    fn verify(artifact: &Artifact, request: &Request) -> Result<Answer, Failure> {
        crypto::install();
        let mut memory = Memory::of(request);
        let outcome = match signer(artifact, request, &mut memory) {
            Ok(signer) => Outcome::Verified(signer),
            Err(outcome) => outcome,
        };
        Ok(Answer { outcome, remember: memory.changes() })
    }
}

arbitraitor_sdk::export_provenance!(Tuf);

fn signer<'a>(artifact: &Artifact, request: &'a Request, memory: &mut Memory<'a>) -> Step<Signer> {
    let anchor = Anchor::of(request)?;
    let mut client = Client::refreshed(&anchor, request, memory)?;
    if request.name.is_empty() {
        let detail = "the repository's metadata is valid, but no target was named: \
                      give its path with --artifact-name";
        return Err(refuse(Reason::Other, detail));
    }
    let subject = Subject::new(artifact, request);
    for path in subject.paths() {
        let Some(listing) = search::find(&mut client, &path)? else { continue };
        subject.check(&path, &listing.file)?;
        let mut claims = vec![("target".into(), path), ("role".into(), listing.role.clone())];
        let versions = client.versions(&listing.role);
        claims
            .extend(versions.map(|(role, number)| (format!("{role}-version"), number.to_string())));
        for (_, value) in &mut claims {
            value.truncate(value.floor_char_boundary(4096));
        }
        return Ok(Signer { identity: anchor.identity, claims });
    }
    let detail = format!(
        "no role that is trusted for `{}` lists it; if the repository has it under another path, \
         give that with --artifact-name",
        subject.paths().swap_remove(0)
    );
    Err(refuse(Reason::Untrusted, detail))
}
