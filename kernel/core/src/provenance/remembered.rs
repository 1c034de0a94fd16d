//! Keeps what a verifier asks to have remembered, such as a rotated root and the newest versions.

use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use super::{Signer, verifier::Material};
use crate::{
    Error, Fault, IoContext, checked,
    files::{PrivateDir, set_aside},
    signing::{FORMAT_VERSION, canonical_digest},
    text::Untrusted,
};

const FOLDER: &str = "trust/verifiers";

/// One verifier's memory under one set of trust material.
pub(super) struct Remembered<'a> {
    home: &'a PrivateDir,
    name: String,
    before: Pieces,
    now: Pieces,
}

type Pieces = BTreeMap<String, Vec<u8>>;

#[derive(Serialize, Deserialize)]
struct Record {
    format_version: u32,
    remembered: BTreeMap<String, String>,
}

impl<'a> Remembered<'a> {
    pub fn read(home: &'a PrivateDir, signer: &Signer) -> Result<Self, Error> {
        let name = format!("{}.json", canonical_digest(&(&signer.scheme, &signer.trust)).hex());
        let before = read(home, &name)?;
        Ok(Self { home, name, now: before.clone(), before })
    }

    pub fn pieces(&self) -> impl Iterator<Item = Material> {
        self.now.clone().into_iter().map(|(name, bytes)| Material { name, bytes })
    }

    pub fn take(&mut self, pieces: Vec<Material>) {
        self.now.extend(pieces.into_iter().map(|Material { name, bytes }| (name, bytes)));
        self.now.retain(|_, bytes| !bytes.is_empty());
    }

    /// Returns false, and keeps nothing, if another process has remembered something else
    /// meanwhile: that may be newer.
    pub fn keep(self) -> Result<bool, Error> {
        if self.now == self.before {
            return Ok(true);
        }
        let folder = self.home.child(FOLDER)?;
        let _turn = folder.lock("lock").cannot("lock what the verifiers remember")?;
        let current = read(self.home, &self.name)?;
        if current != self.before {
            return Ok(current == self.now);
        }
        let pieces = self.now.into_iter().map(|(name, it)| (name, BASE64_STANDARD.encode(it)));
        let record = Record { format_version: FORMAT_VERSION, remembered: pieces.collect() };
        folder.write(&self.name, &checked::json(&record)).map(|()| true)
    }
}

fn read(home: &PrivateDir, name: &str) -> Result<Pieces, Error> {
    let name = format!("{FOLDER}/{name}");
    let Some(text) = home.read(&name)? else { return Ok(Pieces::new()) };
    let record = checked::parse::<Record>(text).ok();
    let decode = |(name, text): (_, String)| Some((name, BASE64_STANDARD.decode(text).ok()?));
    let record = record.filter(|record| record.format_version <= FORMAT_VERSION);
    record.and_then(|record| record.remembered.into_iter().map(decode).collect()).ok_or_else(|| {
        let path = home.path().join(name);
        Error::Trust(Fault::new(
            "signature_bad_trust",
            format_args!("{} is damaged", Untrusted::from(&*path)),
            format_args!(
                "Restore it. Or, to start again from the root that you gave, run: {}",
                set_aside(&path)
            ),
        ))
    })
}
