//! The artifact, as a target: the paths that it may have, and whether it is what one lists.

use std::{cell::OnceCell, io::BufRead as _};

use arbitraitor_sdk::Artifact;
use arbitraitor_sdk::provenance::{Reason, Request};
use sha2::{Digest as _, Sha512};
use sigstore_tuf::TargetFile;

use crate::{Step, refusal::refuse};

/// The hashes that are checked, with the number of digits in each.
const HASHES: [(&str, usize); 2] = [("sha256", 64), ("sha512", 128)];

pub struct Subject<'a> {
    artifact: &'a Artifact<'a>,
    request: &'a Request,
    sha512: OnceCell<String>,
}

impl<'a> Subject<'a> {
    pub fn new(artifact: &'a Artifact, request: &'a Request) -> Self {
        Self { artifact, request, sha512: OnceCell::new() }
    }

    /// The paths to look for, in order. A consistent snapshot serves `a/b` as `a/HASH.b`, and `a/b`
    /// comes first, so that a role trusted for `a/*` cannot get round the one that has `a/b`.
    pub fn paths(&self) -> Vec<String> {
        let name = &self.request.name;
        let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
        let plain = file.split_once('.').filter(|(prefix, _)| {
            HASHES.iter().any(|&(hash, digits)| prefix.len() == digits && self.has(hash, prefix))
        });
        let plain = plain.map(|(_, rest)| format!("{folder}{rest}"));
        plain.into_iter().chain([name.clone()]).collect()
    }

    pub fn check(&self, path: &str, file: &TargetFile) -> Step<()> {
        let listed = HASHES.map(|(hash, _)| Some((hash, file.hashes.get(hash)?)));
        let Some((hash, digest)) = listed.into_iter().flatten().next() else {
            let detail = format!("the repository lists `{path}` with neither SHA-256 nor SHA-512");
            return Err(refuse(Reason::Other, detail));
        };
        if file.length == self.artifact.size()
            && listed.into_iter().flatten().all(|(hash, digest)| self.has(hash, digest))
        {
            return Ok(());
        }
        let length = file.length;
        let detail =
            format!("the repository lists other bytes as `{path}`: {length} with {hash}:{digest}");
        Err(refuse(Reason::Mismatch, detail))
    }

    fn has(&self, hash: &str, digest: &str) -> bool {
        let own = match hash {
            "sha256" => &self.request.sha256,
            _ => self.sha512.get_or_init(|| sha512(self.artifact)),
        };
        own.eq_ignore_ascii_case(digest)
    }
}

fn sha512(artifact: &Artifact) -> String {
    let (mut reader, mut hasher) = (artifact.reader(), Sha512::new());
    while let Ok(piece @ [_, ..]) = reader.fill_buf() {
        hasher.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
    hex::encode(hasher.finalize())
}
