//! Gives the Sigstore crates their hashes and signature checks, from RustCrypto.

use p256::ecdsa::signature::hazmat::PrehashVerifier as _;
use rsa::{BoxedUint, PublicKey};
use sha2::{Digest, Sha256, Sha384, Sha512};
use sigstore_crypto::{CryptoProvider, Error, HashContext, Result, SigningScheme};
use sigstore_types::HashAlgorithm;
use x509_cert::der::{Decode as _, asn1::UintRef};

/// The default provider is written in C, and does not build as a component.
pub fn install() {
    // It is refused only when an earlier call in this process installed it.
    let _ = sigstore_crypto::install_default_provider(&RustCrypto);
}

#[derive(Debug)]
struct RustCrypto;

impl CryptoProvider for RustCrypto {
    fn hash(&self, algorithm: HashAlgorithm) -> Result<Box<dyn HashContext>> {
        match algorithm {
            HashAlgorithm::Sha2256 => Ok(Box::new(Hash(Sha256::new()))),
            HashAlgorithm::Sha2384 => Ok(Box::new(Hash(Sha384::new()))),
            HashAlgorithm::Sha2512 => Ok(Box::new(Hash(Sha512::new()))),
            other => Err(Error::UnsupportedAlgorithm(other.to_string())),
        }
    }

    fn verify_raw(&self, scheme: SigningScheme, key: &[u8], data: &[u8], sig: &[u8]) -> Result<()> {
        let Some(algorithm) = scheme.hash_algorithm() else {
            let holds = (scheme == SigningScheme::Ed25519).then(|| ed25519(key, data, sig));
            return holds.flatten().ok_or(Error::SignatureInvalid { scheme });
        };
        let mut hash = self.hash(algorithm)?;
        hash.update(data);
        self.verify_prehashed(scheme, key, &hash.finalize(), sig)
    }

    fn verify_prehashed(
        &self,
        scheme: SigningScheme,
        key: &[u8],
        digest: &[u8],
        sig: &[u8],
    ) -> Result<()> {
        prehashed(scheme, key, digest, sig).ok_or(Error::SignatureInvalid { scheme })
    }
}

fn prehashed(scheme: SigningScheme, key: &[u8], digest: &[u8], signature: &[u8]) -> Option<()> {
    use SigningScheme::*;
    match scheme {
        EcdsaP256Sha256 | EcdsaP256Sha384 => {
            let signature = p256::ecdsa::Signature::from_der(signature).ok()?;
            let key = p256::ecdsa::VerifyingKey::from_sec1_bytes(key).ok()?;
            key.verify_prehash(digest, &signature).ok()
        }
        EcdsaP384Sha256 | EcdsaP384Sha384 => {
            let signature = p384::ecdsa::Signature::from_der(signature).ok()?;
            let key = p384::ecdsa::VerifyingKey::from_sec1_bytes(key).ok()?;
            key.verify_prehash(digest, &signature).ok()
        }
        RsaPkcs1Sha256 => rsa(key)?.pkcs1v15_verify_prehash::<Sha256>(digest, signature).ok(),
        RsaPkcs1Sha384 => rsa(key)?.pkcs1v15_verify_prehash::<Sha384>(digest, signature).ok(),
        RsaPkcs1Sha512 => rsa(key)?.pkcs1v15_verify_prehash::<Sha512>(digest, signature).ok(),
        _ => None,
    }
}

fn rsa(key: &[u8]) -> Option<PublicKey> {
    let [modulus, exponent] = <[UintRef; 2]>::from_der(key)
        .ok()?
        .map(|number| BoxedUint::from_be_slice_vartime(number.as_bytes()));
    PublicKey::new(modulus, exponent).ok()
}

fn ed25519(key: &[u8], data: &[u8], signature: &[u8]) -> Option<()> {
    let key = ed25519_dalek::VerifyingKey::try_from(key).ok()?;
    key.verify_strict(data, &signature.try_into().ok()?).ok()
}

struct Hash<D>(D);

impl<D: Digest + Send> HashContext for Hash<D> {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finalize(self: Box<Self>) -> Vec<u8> {
        self.0.finalize().to_vec()
    }
}
