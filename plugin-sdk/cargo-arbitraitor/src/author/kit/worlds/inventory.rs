//! A call to a reader of SBOM or VEX documents.

use anyhow::{Context as _, Result, ensure};
use arbitraitor_core::{
    Digest,
    plugins::{Content, Plugins as _},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::named_or_first;
use crate::author::kit::{Input, content::Bytes, subject::Subject};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Describing {
    document: Bytes,
    kind: Option<String>,
    artifact: Option<Bytes>,
}

impl Input for Describing {
    fn probe(handled: &str, bytes: &[u8]) -> Result<Self> {
        Ok(Self { document: Bytes::Made(bytes.into()), kind: Some(handled.into()), artifact: None })
    }

    fn call(&self, subject: &Subject) -> Result<Value> {
        let kind = named_or_first(subject, self.kind.as_ref());
        let kind = kind.parse().context("the kind of document is neither sbom nor vex")?;
        let artifact = self.artifact.as_ref().map(|bytes| bytes.read(subject)).transpose()?;
        let digest = Digest::of(artifact.unwrap_or_default());
        let document = Content::memory(self.document.read(subject)?);
        Ok(json!(subject.call(|host, name| host.describe(name, kind, document, digest))?))
    }

    fn check_probe(answer: &Value) -> Result<()> {
        ensure!(answer.get("valid").is_none(), "it called a meaningless document valid");
        Ok(())
    }
}
