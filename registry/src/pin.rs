//! What a user believes of a set, and how signatures carry that to its next version.

use arbitraitor_core::{Digest, Error};
use serde::{Deserialize, Serialize};

use crate::{Index, Location, MAX_INDEX, MAX_SIGNATURES, Rotation, SetKey, Signed, Trust};

/// The most rotations that are followed in one go.
const MAX_ROTATIONS: usize = 32;

/// What a user believes of a set. It must be kept where only they can write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Who must sign the next version.
    pub signers: Trust,
    /// The newest version that has been admitted.
    pub seen: Option<Seen>,
    /// Those of the signers who signed that version. A set can list anybody's key.
    #[serde(default)]
    pub signed_by: Vec<SetKey>,
}

/// An index whose signatures have been verified.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seen {
    /// The set's name.
    pub name: String,
    /// Its version.
    pub version: u64,
    /// The digest of its bytes.
    pub sha256: Digest,
}

impl From<Trust> for Pin {
    fn from(signers: Trust) -> Self {
        Self { signers, seen: None, signed_by: Vec::new() }
    }
}

impl Pin {
    /// Verifies that `signed` is the version seen or a later one, and moves on to it.
    pub(crate) fn advance(&mut self, location: &Location, signed: &Signed) -> Result<Index, Error> {
        let index = Index::parse(&signed.index);
        if let Ok(index) = &index {
            self.follow(location, &index.rotations)?;
        }
        // A stranger's index is refused for its signature, whatever else is wrong with it.
        let signed_by = self.verify(location, signed)?;
        let index = index.map_err(|why| location.refuse("set_format", why))?;
        self.accept(location, signed, &index, signed_by)?;
        Ok(index)
    }

    /// Takes the rotations that were missed. The list is only a hint: each one proves itself.
    fn follow(&mut self, location: &Location, rotations: &[Rotation]) -> Result<(), Error> {
        let seen = self.seen.as_ref().map(|seen| seen.version);
        let missed: Vec<_> = rotations.iter().filter(|past| Some(past.version) > seen).collect();
        for past in &missed[missed.len().saturating_sub(MAX_ROTATIONS)..] {
            if past.index.size > MAX_INDEX || past.signatures.size > MAX_SIGNATURES {
                return Err(location.refuse("set_format", "one of its rotations is too large"));
            }
            let what = format_args!("its rotation at version {}", past.version);
            let signed = Signed {
                index: location.blob(past.index, what)?,
                signatures: location.blob(past.signatures, what)?,
            };
            let index =
                Index::parse(&signed.index).map_err(|why| location.refuse("set_format", why))?;
            // Only a handover from these very signers counts. Any old version that they happened
            // to sign could otherwise bring back the keys that it names.
            if index.previous_signers.as_ref() == Some(&self.signers) {
                self.accept(location, &signed, &index, self.verify(location, &signed)?)?;
            }
        }
        Ok(())
    }

    fn verify(&self, location: &Location, signed: &Signed) -> Result<Vec<SetKey>, Error> {
        match self.signers.verify(&signed.index, &signed.signatures) {
            Ok(keys) => Ok(keys.into_iter().cloned().collect()),
            Err(why) => Err(location.refuse("set_signature", format_args!("its index is {why}"))),
        }
    }

    /// Moves on to an index that the present signers have signed.
    fn accept(
        &mut self,
        location: &Location,
        signed: &Signed,
        index: &Index,
        mut signed_by: Vec<SetKey>,
    ) -> Result<(), Error> {
        let Index { name, version, .. } = index;
        let sha256 = Digest::of(&signed.index);
        if let Some(seen) = self.seen.as_ref().filter(|seen| seen.sha256 != sha256) {
            let why = if seen.name != *name {
                Some(format!("it is the set `{name}`, and was `{}`", seen.name))
            } else if seen.version > *version {
                Some(format!("it is version {version}, and version {} has been seen", seen.version))
            } else {
                (seen.version == *version)
                    .then(|| format!("a different index has been seen as version {version}"))
            };
            if let Some(why) = why {
                return Err(location.refuse("set_rollback", why));
            }
        }
        if let Some(next) = index.signers.as_ref().filter(|&next| *next != self.signers) {
            let keys = next.verify(&signed.index, &signed.signatures).map_err(|why| {
                let why = format_args!("it names new signers, and as to them its index is {why}");
                location.refuse("set_signature", why)
            })?;
            signed_by = keys.into_iter().cloned().collect();
            self.signers = next.clone();
        }
        self.signed_by = signed_by;
        self.seen = Some(Seen { name: name.clone(), version: *version, sha256 });
        Ok(())
    }
}
