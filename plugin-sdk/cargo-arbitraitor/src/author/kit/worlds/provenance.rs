//! A call to a verifier.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use arbitraitor_core::{
    Digest,
    plugins::{Content, Plugins as _},
    provenance::verifier::{Material, Request},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{named_or_first, with_contents};
use crate::author::kit::{Input, content::Bytes, subject::Subject};

/// As much of a probe as also serves for its signature.
const MAX_SIGNATURE: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verification {
    artifact: Bytes,
    signature: Bytes,
    scheme: Option<String>,
    name: Option<String>,
    #[serde(default)]
    trust: BTreeMap<String, Bytes>,
    #[serde(default)]
    attachments: BTreeMap<String, Bytes>,
    #[serde(default)]
    absent: Vec<String>,
    #[serde(default)]
    now: u64,
}

impl Input for Verification {
    fn probe(handled: &str, bytes: &[u8]) -> Result<Self> {
        Ok(Self {
            artifact: Bytes::Made(bytes.into()),
            signature: Bytes::Made(bytes[..bytes.len().min(MAX_SIGNATURE)].into()),
            scheme: Some(handled.into()),
            name: None,
            trust: BTreeMap::new(),
            attachments: BTreeMap::new(),
            absent: Vec::new(),
            now: 0,
        })
    }

    fn call(&self, subject: &Subject) -> Result<Value> {
        let request = Request {
            scheme: named_or_first(subject, self.scheme.as_ref()),
            name: self.name.clone().unwrap_or_else(|| "artifact".into()),
            signature: self.signature.read(subject)?,
            attachments: materials(subject, &self.attachments)?,
            absent: self.absent.clone(),
            trust: materials(subject, &self.trust)?,
            now: self.now,
        };
        let artifact = self.artifact.read(subject)?;
        let (digest, artifact) = (Digest::of(&artifact), Content::memory(artifact));
        let answer = subject.call(|host, name| host.verify(name, artifact, digest, &request))?;
        let mut table = json!(answer.outcome);
        table["remember"] = (answer.remember.iter())
            .map(|Material { name, bytes }| with_contents(json!({ "name": name }), bytes))
            .collect();
        Ok(table)
    }

    fn check_probe(answer: &Value) -> Result<()> {
        let verified = answer.get("verified").is_some();
        ensure!(!verified, "it verified a meaningless signature, with nothing to trust");
        Ok(())
    }
}

fn materials(subject: &Subject, named: &BTreeMap<String, Bytes>) -> Result<Vec<Material>> {
    named
        .iter()
        .map(|(name, bytes)| Ok(Material { name: name.clone(), bytes: bytes.read(subject)? }))
        .collect()
}
