//! Calls a provenance plugin, and checks the form of its answer.

use std::collections::BTreeMap;

use arbitraitor_core::{
    Digest,
    plugins::{Content, Failure},
    provenance::verifier::{Answer, Material, Outcome, Reason, Request},
    text::Untrusted,
};

use crate::{
    bindings::verify,
    call::{self, Chosen},
    convert::same,
    instance::{Artifact, broken},
    runtime::Loaded,
};

impl Chosen<'_> {
    pub(crate) fn verify(
        &self,
        artifact: Content,
        digest: Digest,
        request: &Request,
    ) -> Result<Answer, Failure> {
        let Loaded::Provenance(component) = self.load()? else {
            unreachable!("a plugin is called in its own world")
        };
        let lower = |pieces: &[Material]| {
            let pieces = pieces.iter().cloned();
            pieces.map(|Material { name, bytes }| verify::Material { name, bytes }).collect()
        };
        let given = verify::Request {
            scheme: request.scheme.clone(),
            name: request.name.clone(),
            sha256: digest.hex(),
            signature: request.signature.clone(),
            attachments: lower(&request.attachments),
            absent: request.absent.clone(),
            trust: lower(&request.trust),
            now: request.now,
            settings: self.plugin.settings(self.settings),
        };
        let pieces = request.attachments.iter().chain(&request.trust);
        let size = request.signature.len() + pieces.map(|piece| piece.bytes.len()).sum::<usize>();
        let answer = call::run(self.store(artifact.size() + size as u64), async |store| {
            let artifact = store.data_mut().table.push(Artifact(artifact))?;
            let plugin = component.instantiate_async(&mut *store).await?;
            plugin.arbitraitor_plugin_verify().call_verify(store, artifact, &given).await
        })?;
        let outcome =
            outcome(answer.outcome, request).map_err(|why| broken(&self.manifest().name, why))?;
        let remember = answer.remember.into_iter();
        let remember = remember.map(|verify::Material { name, bytes }| Material { name, bytes });
        Ok(Answer { outcome, remember: remember.collect() })
    }
}

fn outcome(outcome: verify::Outcome, request: &Request) -> Result<Outcome, &'static str> {
    match outcome {
        verify::Outcome::Verified(signer) => {
            if signer.identity.is_empty() {
                return Err("it verified a signature and named no signer");
            }
            let mut claims = BTreeMap::new();
            for (name, value) in &signer.claims {
                if claims.insert(whole(name)?, whole(value)?).is_some() {
                    return Err("it made two claims under one name");
                }
            }
            Ok(Outcome::Verified { identity: whole(&signer.identity)?, claims })
        }
        verify::Outcome::Rejected(rejection) => Ok(Outcome::Rejected {
            reason: same!(rejection.reason, verify::Reason => Reason:
                Malformed, Mismatch, Untrusted, Expired, Revoked, BadTrust, Other),
            detail: rejection.detail.into(),
        }),
        verify::Outcome::Needs(names) => {
            let had = |name: &String| {
                request.absent.contains(name) || request.attachments.iter().any(|a| a.name == *name)
            };
            if names.is_empty() || names.iter().any(had) {
                return Err("it asked for nothing, or for a file that it was already told of");
            }
            if !names.iter().all(|name| is_below(name)) {
                return Err("it asked for a file outside the signature's folder");
            }
            Ok(Outcome::Needs(names))
        }
    }
}

/// Two signers must not become one by being cut short.
fn whole(text: &str) -> Result<Untrusted, &'static str> {
    Some(Untrusted::from(text))
        .filter(|kept| kept.raw() == text)
        .ok_or("its signer or a claim is over 4 KiB, or holds a noncharacter")
}

fn is_below(name: &str) -> bool {
    !name.contains(|c: char| c.is_control() || matches!(c, ':' | '\\'))
        && name.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
