//! What must vouch for an artifact.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use super::{Authority, Place, place::MAX_SIZE, verifier::Material};
use crate::{Error, Fault, files::read_bounded, text::Untrusted};

/// A signature, a checksum list, or a signature over a list. It has at least one of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    /// Who must have signed.
    pub signer: Option<Signer>,
    /// The list that must have the artifact.
    pub checksums: Option<Place>,
    /// What a list or repository calls the artifact, if not its file name.
    pub artifact_name: Option<String>,
    /// Who asks.
    pub authority: Authority,
}

/// A signer, and how to find and check their signature.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signer {
    /// What the configuration calls them.
    pub name: Option<String>,
    /// The kind of signature, which chooses the verifier.
    pub scheme: String,
    /// What the verifier is to trust, under the scheme's own names.
    pub trust: Vec<(String, Given)>,
    /// Where the signature may be. The first that exists is the one.
    pub signature: Vec<Place>,
    /// The claims that the verifier must make, each exact or ending in `*`.
    pub claims: Vec<(String, String)>,
}

/// A piece of trust material.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Given {
    /// Itself.
    Text(String),
    /// Itself, where it is not text.
    Base64(String),
    /// A file, which is read only if the requirement applies.
    File(PathBuf),
}

impl Given {
    /// These bytes, in a form that a settings file can hold.
    pub fn of(bytes: &[u8]) -> Self {
        let is_plain =
            |text: &&str| text.chars().all(|c| c == '\n' || crate::text::is_printable(c));
        match str::from_utf8(bytes).ok().filter(is_plain) {
            Some(text) => Self::Text(text.to_owned()),
            None => Self::Base64(Self::encoded(bytes)),
        }
    }

    /// What [`Self::Base64`] holds for `bytes`.
    pub fn encoded(bytes: &[u8]) -> String {
        BASE64_STANDARD.encode(bytes)
    }

    /// Its file, if it is one.
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// What it holds.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        let cause = match self {
            Self::Text(text) => return Ok(text.clone().into_bytes()),
            Self::Base64(text) => match BASE64_STANDARD.decode(text) {
                Ok(bytes) => return Ok(bytes),
                Err(why) => format!("a key that starts with `base64:` is not Base64: {why}"),
            },
            Self::File(path) => match File::open(path).and_then(|it| read_bounded(it, MAX_SIZE)) {
                Ok(bytes) => return Ok(bytes),
                Err(why) => format!("cannot read the key {}: {why}", Untrusted::from(&**path)),
            },
        };
        let remedy = "Give the publisher's whole public key, or the path of its file.";
        Err(Error::Trust(Fault::new("signature_bad_trust", cause, remedy)))
    }
}

impl Requirement {
    /// The same with its files read, so that it means one thing from here on.
    pub(crate) fn loaded(&self) -> Result<Self, Error> {
        let mut loaded = self.clone();
        for (_, given) in loaded.signer.iter_mut().flat_map(|signer| &mut signer.trust) {
            *given = Given::of(&given.read()?);
        }
        Ok(loaded)
    }

    /// Whether it vouches for bytes under a name, as a list or a repository's metadata does.
    pub(super) fn binds_names(&self) -> bool {
        let mut signatures = self.signer.iter().flat_map(|signer| &signer.signature);
        self.checksums.is_some() || signatures.any(Place::is_folder)
    }

    /// Identifies a loaded requirement, wherever its files are looked for.
    pub(crate) fn digest(&self) -> crate::Digest {
        let signer = self.signer.as_ref().map(|it| (&it.name, &it.scheme, &it.trust, &it.claims));
        let list = self.checksums.as_ref().map(Place::public);
        crate::signing::canonical_digest(&(signer, list, &self.artifact_name, self.authority))
    }
}

impl Signer {
    pub(super) fn material(&self) -> Result<Vec<Material>, Error> {
        let piece = |(name, given): &(String, Given)| {
            Ok(Material { name: name.clone(), bytes: given.read()? })
        };
        self.trust.iter().map(piece).collect()
    }
}
