//! Checks that a trusted transparency log has an entry, by its promise and by its proof.

use jiff::Timestamp;
use sigstore_crypto::VerificationKey;
use sigstore_merkle::{hash_leaf, verify_inclusion_proof};
use sigstore_trust_root::{TransparencyLog, TrustedRoot};
use sigstore_types::{
    Checkpoint, DigestBytes, KindVersion, LogIndex, SignatureBytes, TransparencyLogEntry,
};

use crate::{Checked, bad_trust, expired, malformed, mismatch, quoted};

/// Signatures on a checkpoint that claim to be the log's own. Witnesses' are not counted.
const MOST_TRIES: usize = 2;

/// An entry, and the trusted log that it names.
pub struct Log<'a> {
    entry: &'a TransparencyLogEntry,
    listed: &'a TransparencyLog,
    key: VerificationKey,
}

impl<'a> Log<'a> {
    pub fn of(entry: &'a TransparencyLogEntry, root: &'a TrustedRoot) -> Checked<Option<Self>> {
        let Some(listed) = root.tlogs.iter().find(|log| log.log_id == entry.log_id) else {
            return Ok(None);
        };
        let unusable = |why| bad_trust(format!("the key of {} {why}", quoted(&listed.base_url)));
        let key = &listed.public_key.raw_bytes;
        crate::trust::supported(key).map_err(unusable)?;
        let key = VerificationKey::from_spki(key).map_err(|_| unusable("is damaged".into()))?;
        Ok(Some(Self { entry, listed, key }))
    }

    /// When the log took the entry, if it made a promise. Nothing else vouches for that time.
    pub fn promise(&self) -> Checked<Option<Timestamp>> {
        let entry = self.entry;
        let Some(promise) = &entry.inclusion_promise else { return Ok(None) };
        let time =
            entry.integrated_time.ok_or_else(|| malformed("the log's promise has no time"))?;
        // Canonical JSON: the names are in order, and no value can need an escape.
        let promised = format!(
            r#"{{"body":"{}","integratedTime":{},"logID":"{}","logIndex":{}}}"#,
            entry.canonicalized_body.to_base64(),
            time.as_second(),
            DigestBytes::from(entry.log_id.key_id.as_bytes()).to_hex(),
            entry.log_index,
        );
        let signature = SignatureBytes::from_bytes(promise.signed_entry_timestamp.as_bytes());
        if self.key.verify(promised, &signature).is_err() {
            return Err(mismatch("the log's inclusion promise does not hold for the entry"));
        }
        self.trusted_at(time)?;
        Ok(Some(time))
    }

    /// The entry's position in the log's tree, if it has a proof. A checkpoint has no time of its
    /// own, so a retired log's counts only for a signature that was `seen` before it retired.
    pub fn proof(&self, seen: Timestamp) -> Checked<Option<LogIndex>> {
        let Some(proof) = &self.entry.inclusion_proof else { return Ok(None) };
        let checkpoint = (proof.checkpoint.checkpoint())
            .ok_or_else(|| malformed("the inclusion proof has no checkpoint"));
        // Rekor 2 leaves the proof's own index, size and root unspecified.
        let is_rekor_2 = self.entry.kind_version == KindVersion::HashedRekordV002;
        let tree = |checkpoint: &Checkpoint| (checkpoint.tree_size(), *checkpoint.root_hash());
        let (index, (size, root)) = if is_rekor_2 {
            (self.entry.log_index, tree(checkpoint.clone()?))
        } else {
            (proof.log_index, (proof.tree_size, proof.root_hash))
        };
        let leaf = hash_leaf(self.entry.canonicalized_body.as_bytes());
        if verify_inclusion_proof(&leaf, index.get(), size, &proof.hashes, &root).is_err() {
            return Err(mismatch("the inclusion proof does not hold for the entry"));
        }
        let checkpoint = checkpoint?;
        if tree(checkpoint) != (size, root) {
            return Err(mismatch("the checkpoint is for another tree than the inclusion proof"));
        }
        if !self.signed(checkpoint, is_rekor_2) {
            return Err(mismatch("the checkpoint is not signed by the entry's log"));
        }
        self.trusted_at(seen)?;
        Ok(Some(index))
    }

    fn signed(&self, checkpoint: &Checkpoint, is_rekor_2: bool) -> bool {
        let id = self.listed.log_id.key_id.as_bytes();
        // Rekor 2 signs under its address. Rekor 1's origin has a tree's id, which no root lists.
        let url = self.listed.base_url.trim_end_matches('/');
        let address = url.split_once("://").map_or(url, |(_, address)| address);
        let host = address.split([':', '/']).next().unwrap_or_default();
        let is_own = |name: &str| name == checkpoint.origin() && (name == address || name == host);
        (checkpoint.signatures().iter())
            .filter(|line| id.starts_with(line.key_id.as_slice()))
            .filter(|line| !is_rekor_2 || is_own(&line.name))
            .take(MOST_TRIES)
            .any(|line| self.key.verify(checkpoint.signed_data(), &line.signature).is_ok())
    }

    fn trusted_at(&self, time: Timestamp) -> Checked<()> {
        if self.listed.public_key.valid_for.is_some_and(|period| period.contains(time)) {
            return Ok(());
        }
        Err(expired(format!("the log {} was not trusted at {time}", quoted(&self.listed.base_url))))
    }
}
