//! Checks signatures over bytes of any size, hashing them at most once with each algorithm.

use std::cell::RefCell;

use arbitraitor_sdk::Artifact;
use sigstore_crypto::{
    ArtifactHasher, KeyAlgorithm, SigningScheme, VerificationKey, verify_signature_prehashed,
};
use sigstore_types::{
    ArtifactDigest, DerPublicKey, HashAlgorithm, MessageSignature, Sha256Hash, SignatureBytes,
};

use crate::{Checked, mismatch};

const PIECE: usize = 64 << 10;

/// The artifact, or an envelope in the encoding that is signed.
pub struct Message<'a> {
    bytes: Artifact<'a>,
    digests: RefCell<Vec<ArtifactDigest>>,
}

impl<'a> Message<'a> {
    pub fn new(bytes: Artifact<'a>, sha256: Option<Sha256Hash>) -> Self {
        Self { bytes, digests: RefCell::new(sha256.into_iter().map(Into::into).collect()) }
    }

    pub fn has_digest(&self, algorithm: HashAlgorithm, digest: &[u8]) -> bool {
        self.digest(algorithm).is_some_and(|own| own.as_bytes() == digest)
    }

    /// The hash that `signature` says it used, if the digest beside it is this message's.
    pub fn declared_hash(&self, signature: &MessageSignature) -> Checked<Option<HashAlgorithm>> {
        match &signature.message_digest {
            Some(said) if !self.has_digest(said.algorithm, said.digest.as_bytes()) => {
                let (name, digest) =
                    (said.algorithm.as_rekor_str(), crate::quoted(said.digest.to_hex()));
                Err(mismatch(format!("the bundle is for other bytes, {name}:{digest}")))
            }
            said => Ok(said.as_ref().map(|said| said.algorithm)),
        }
    }

    /// Whether `key` made `signature`, with `hash` if the bundle declares one.
    pub fn is_signed(
        &self,
        key: &DerPublicKey,
        hash: Option<HashAlgorithm>,
        signature: &SignatureBytes,
    ) -> bool {
        use SigningScheme::{EcdsaP384Sha256, EcdsaP384Sha384, Ed25519, Ed25519Ph};
        let holds = |scheme: SigningScheme| match scheme.hash_algorithm() {
            Some(hash) => self.digest(hash).is_some_and(|digest| {
                verify_signature_prehashed(key, digest.as_bytes(), signature, scheme).is_ok()
            }),
            None => scheme == Ed25519 && self.pure_ed25519(key, signature).is_some(),
        };
        // Signers differ in the scheme that they use with one kind of key, and bundles do not say.
        match (KeyAlgorithm::from_spki(key), hash) {
            (Ok(KeyAlgorithm::Ed25519), _) => holds(Ed25519Ph) || holds(Ed25519),
            (Ok(KeyAlgorithm::EcdsaP384), None) => holds(EcdsaP384Sha384) || holds(EcdsaP384Sha256),
            (Ok(kind), Some(hash)) => kind.resolve_signing_scheme(hash).is_ok_and(holds),
            (Ok(kind), None) => holds(kind.default_signing_scheme()),
            (Err(_), _) => false,
        }
    }

    /// The library would want the whole message in memory. Weak keys were refused on reading.
    fn pure_ed25519(&self, key: &DerPublicKey, signature: &SignatureBytes) -> Option<()> {
        let key = VerificationKey::from_spki(key).ok()?;
        let key = ed25519_dalek::VerifyingKey::try_from(key.as_bytes()).ok()?;
        let mut stream = key.verify_stream(&signature.as_bytes().try_into().ok()?).ok()?;
        self.pieces().for_each(|piece| stream.update(piece));
        stream.finalize_and_verify().ok()
    }

    fn digest(&self, algorithm: HashAlgorithm) -> Option<ArtifactDigest> {
        let mut known = self.digests.borrow_mut();
        if let Some(digest) = known.iter().find(|digest| digest.algorithm() == algorithm) {
            return Some(digest.clone());
        }
        let mut hasher = ArtifactHasher::new(algorithm).ok()?;
        self.pieces().for_each(|piece| hasher.update(&piece));
        known.push(hasher.finalize());
        known.last().cloned()
    }

    fn pieces(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.bytes.size()).step_by(PIECE).map(|offset| self.bytes.read(offset, PIECE))
    }
}
