//! The keys that may sign for a role, and what the library's count of signatures leaves out.

use std::collections::{BTreeMap, BTreeSet};

use arbitraitor_sdk::provenance::Outcome;
use sigstore_tuf::{Error, Key, Metadata, Role, RoleKeys, Root, Targets};

use crate::{crypto::SCHEMES, refusal::unacceptable};

pub struct Authority {
    role: String,
    keys: BTreeMap<String, Key>,
    rule: RoleKeys,
}

impl Authority {
    pub fn in_root(root: &Root, role: &str) -> Result<Self, Error> {
        Self::new(role, &root.keys, root.role(role).cloned())
    }

    pub fn delegated(by: Option<&Targets>, role: &str) -> Result<Self, Error> {
        let delegations = by.and_then(|targets| targets.delegations.as_ref());
        let delegations = delegations.ok_or_else(|| Error::UnknownRole(role.into()))?;
        let entry = delegations.roles.iter().find(|entry| entry.name == role);
        Self::new(role, &delegations.keys, entry.map(|entry| entry.role_keys()))
    }

    fn new(role: &str, all: &BTreeMap<String, Key>, rule: Option<RoleKeys>) -> Result<Self, Error> {
        let rule = rule.ok_or_else(|| Error::UnknownRole(role.into()))?;
        let keys = rule.keyids.iter().filter_map(|id| Some((id.clone(), all.get(id)?.clone())));
        Ok(Self { role: role.into(), keys: keys.collect(), rule })
    }

    /// Reads a file, which enough of these keys must have signed. A key counts once, whatever ids
    /// it is listed under.
    pub fn verify<T: Role>(&self, bytes: &[u8]) -> Result<T, Error> {
        let metadata = Metadata::<T>::from_slice(bytes)?;
        let signatures = metadata.signatures().iter().filter(|signature| !signature.sig.is_empty());
        let signers: BTreeSet<_> = signatures.map(|signature| &signature.keyid).collect();
        let mut counted = BTreeSet::new();
        let mut keys = self.keys.clone();
        keys.retain(|id, key| signers.contains(id) && counted.insert(material(key)));
        metadata.verify_threshold(&keys, &self.rule, &self.role)?;
        Ok(metadata.into_signed())
    }

    /// Counts again a file that the library accepted, if that may have counted a key twice: it
    /// counts ids, and takes them as they are declared.
    pub fn recount<T: Role>(&self, bytes: &[u8]) -> Result<(), Error> {
        let distinct = || self.keys.values().map(material).collect::<BTreeSet<_>>().len();
        if self.rule.threshold > 1 && distinct() < self.keys.len() {
            self.verify::<T>(bytes)?;
        }
        Ok(())
    }

    /// Whether all that was signed well enough for `earlier` still is.
    pub fn upholds(&self, earlier: &Self) -> bool {
        self.rule.threshold <= earlier.rule.threshold
            && earlier.keys.iter().all(|(id, old)| {
                let same = |new: &Key| new.scheme == old.scheme && material(new) == material(old);
                self.keys.get(id).is_some_and(same)
            })
    }

    /// Why a file of this role was refused, which may be that a key is of no use here.
    pub fn refusal(&self, file: &str, error: &Error) -> Outcome {
        let mut outcome = unacceptable(file, error);
        if let Outcome::Rejected(rejection) = &mut outcome {
            rejection.detail += &self.hint(error);
        }
        outcome
    }

    /// A clause to add where too few signed and one of the keys could not have counted.
    pub fn hint(&self, error: &Error) -> String {
        let unusable = |key: &&Key| !SCHEMES.contains(&&*key.scheme) || material(key).is_none();
        match (error, self.keys.values().find(unusable)) {
            (Error::ThresholdNotMet { .. }, Some(key)) => {
                format!(" (a `{:.40}` key is of a kind or form that is not supported)", key.scheme)
            }
            _ => String::new(),
        }
    }
}

/// The key itself, without its wrapping.
fn material(key: &Key) -> Option<Vec<u8>> {
    Some(key.verification_key().ok()?.as_bytes().to_vec())
}
