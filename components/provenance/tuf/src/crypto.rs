//! Gives `sigstore-tuf` RustCrypto's primitives, in place of a library written in C.

use der::{Decode as _, asn1::UintRef};
use p256::ecdsa::signature::hazmat::PrehashVerifier as _;
use rsa::{BoxedUint, signature::Verifier as _};
use sha2::digest::{Digest, FixedOutputReset};
use sha2::{Sha256, Sha384, Sha512};
use sigstore_crypto::{CryptoProvider, Error, HashContext, Result, SigningScheme};
use sigstore_types::HashAlgorithm;

/// The schemes that [`Provider`] verifies, as metadata names them.
pub const SCHEMES: [&str; 5] = [
    "ed25519",
    "ecdsa-sha2-nistp256",
    "rsassa-pss-sha256",
    "rsassa-pss-sha384",
    "rsassa-pss-sha512",
];

pub fn install() {
    // It is there already only in a native test, which makes many calls in one process.
    let _ = sigstore_crypto::install_default_provider(&Provider);
}

#[derive(Debug)]
struct Provider;

impl CryptoProvider for Provider {
    fn hash(&self, algorithm: HashAlgorithm) -> Result<Box<dyn HashContext>> {
        match algorithm {
            HashAlgorithm::Sha2256 => Ok(Box::new(Hasher(Sha256::new()))),
            HashAlgorithm::Sha2384 => Ok(Box::new(Hasher(Sha384::new()))),
            HashAlgorithm::Sha2512 => Ok(Box::new(Hasher(Sha512::new()))),
            _ => Err(Error::UnsupportedAlgorithm("a hash other than SHA-2".into())),
        }
    }

    fn verify_raw(&self, scheme: SigningScheme, key: &[u8], data: &[u8], sig: &[u8]) -> Result<()> {
        let verified = match scheme {
            SigningScheme::Ed25519 => ed25519(key, data, sig),
            SigningScheme::EcdsaP256Sha256 => p256(key, data, sig),
            SigningScheme::RsaPssSha256 => pss::<Sha256>(key, data, sig),
            SigningScheme::RsaPssSha384 => pss::<Sha384>(key, data, sig),
            SigningScheme::RsaPssSha512 => pss::<Sha512>(key, data, sig),
            _ => None,
        };
        verified.ok_or(Error::SignatureInvalid { scheme })
    }

    fn verify_prehashed(&self, scheme: SigningScheme, _: &[u8], _: &[u8], _: &[u8]) -> Result<()> {
        // TUF signs whole messages.
        Err(Error::SignatureInvalid { scheme })
    }
}

struct Hasher<D>(D);

impl<D: Digest + Send> HashContext for Hasher<D> {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finalize(self: Box<Self>) -> Vec<u8> {
        self.0.finalize().to_vec()
    }
}

fn ed25519(key: &[u8], data: &[u8], signature: &[u8]) -> Option<()> {
    let key = ed25519_dalek::VerifyingKey::try_from(key).ok()?;
    key.verify_strict(data, &signature.try_into().ok()?).ok()
}

fn p256(key: &[u8], data: &[u8], signature: &[u8]) -> Option<()> {
    let key = p256::ecdsa::VerifyingKey::from_sec1_bytes(key).ok()?;
    let signature = p256::ecdsa::Signature::from_der(signature).ok()?;
    key.verify_prehash(&Sha256::digest(data), &signature).ok()
}

fn pss<D: Digest + FixedOutputReset>(key: &[u8], data: &[u8], signature: &[u8]) -> Option<()> {
    let numbers = <[UintRef; 2]>::from_der(key).ok()?;
    let [n, e] = numbers.map(|number| BoxedUint::from_be_slice_vartime(number.as_bytes()));
    let key = rsa::PublicKey::new(n, e).ok()?;
    // The specification fixes no length for the salt, and signers differ.
    let key = rsa::pss::VerifyingKey::<D>::new_with_auto_salt_len(key);
    key.verify(data, &signature.try_into().ok()?).ok()
}
