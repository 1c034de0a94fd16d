//! Reads what the user trusts.

use arbitraitor_sdk::provenance::{Request, text};
use sigstore_crypto::{KeyAlgorithm, VerificationKey, validate_raw_public_key};
use sigstore_trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_types::DerPublicKey;

use crate::{Checked, bad_trust, evidence::Policy, identity::Wanted, quoted};

pub struct Trust {
    pub signers: Signers,
    pub policy: Policy,
    pub roots: Vec<TrustedRoot>,
}

pub enum Signers {
    Keys(Vec<DerPublicKey>),
    Keyless(Wanted),
}

impl Trust {
    pub fn read(request: &Request) -> Checked<Self> {
        let texts = |name: &str| -> Checked<Vec<String>> {
            let unreadable = || bad_trust(format!("the {} is not text", name.replace('-', " ")));
            let read = |bytes| text(bytes).map(|text| text.trim().into()).ok_or_else(unreadable);
            request.trusted(name).map(read).collect()
        };
        let signers = signers(&texts("key")?, texts("identity")?, texts("issuer")?)?;
        let policy = Policy::read(&texts("tlog-policy")?)?;
        if policy == Policy::None && matches!(signers, Signers::Keyless(_)) {
            return Err(bad_trust(
                "--tlog-policy none is only for a key: a certificate needs proof of when it was used",
            ));
        }
        let mut files = texts("trusted-root")?;
        if files.is_empty() {
            files.push(SIGSTORE_PRODUCTION_TRUSTED_ROOT.into());
        }
        let mut all = Vec::new();
        for file in &files {
            all.extend(roots(file)?);
        }
        Ok(Self { signers, policy, roots: all })
    }
}

/// Whether `certificate` is the root of one of the built-in certificate authorities.
pub fn is_built_in(certificate: &[u8]) -> bool {
    let roots = roots(SIGSTORE_PRODUCTION_TRUSTED_ROOT).unwrap_or_default();
    (roots.iter().flat_map(|root| &root.certificate_authorities))
        .filter_map(|authority| authority.cert_chain.certificates.last())
        .any(|root| root.raw_bytes.as_bytes() == certificate)
}

/// Refuses a kind of key that the provider lacks, or one too weak, saying what it is.
pub fn supported(key: &DerPublicKey) -> Result<(), String> {
    use KeyAlgorithm::{EcdsaP256, EcdsaP384, EcdsaP521, Ed25519, Rsa};
    let unsupported =
        |kind| format!("is {kind}, and only P-256, P-384, Ed25519 and RSA keys are supported");
    match KeyAlgorithm::from_spki(key) {
        Ok(EcdsaP256 | EcdsaP384 | Ed25519 | Rsa) => VerificationKey::from_spki(key)
            .and_then(|key| validate_raw_public_key(key.scheme(), key.as_bytes()))
            .map_err(|error| format!("cannot be used: {error}")),
        Ok(EcdsaP521) => Err(unsupported("a P-521 key")),
        Ok(_) | Err(sigstore_crypto::Error::UnsupportedAlgorithm(_)) => {
            Err(unsupported("of another kind"))
        }
        Err(_) => Err("is damaged".into()),
    }
}

fn signers(keys: &[String], identities: Vec<String>, issuers: Vec<String>) -> Checked<Signers> {
    match (!keys.is_empty(), !identities.is_empty(), !issuers.is_empty()) {
        (true, false, false) => {
            let keys: Checked<Vec<_>> = keys.iter().map(|file| public_keys(file)).collect();
            Ok(Signers::Keys(keys?.concat()))
        }
        (false, true, true) => Wanted::new(identities, issuers).map(Signers::Keyless),
        (true, ..) => Err(bad_trust(
            "a key has no identity or issuer: give --cosign-key, or --identity and --issuer",
        )),
        (false, true, false) => Err(bad_trust("--identity needs --issuer, who vouches for it")),
        (false, false, true) => {
            Err(bad_trust("--issuer needs --identity, the signer's name there"))
        }
        (false, false, false) => {
            Err(bad_trust("no signer is named: give --identity and --issuer, or --cosign-key"))
        }
    }
}

/// Every key in a PEM file.
fn public_keys(file: &str) -> Checked<Vec<DerPublicKey>> {
    if file.contains("PRIVATE KEY") {
        return Err(bad_trust("the key is a secret key: give the public one, such as cosign.pub"));
    }
    let not_pem = || bad_trust("the key is not a public key in PEM form (BEGIN PUBLIC KEY)");
    let lines: Vec<_> = file.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let read = |block: &str| {
        let key = DerPublicKey::from_pem(block).map_err(|error| match error {
            sigstore_types::Error::UnexpectedPemLabel { .. } => not_pem(),
            _ => bad_trust("the key is damaged"),
        })?;
        supported(&key).map_err(|why| bad_trust(format!("the key {why}")))?;
        Ok(key)
    };
    let file = lines.join("\n");
    let keys: Checked<Vec<_>> =
        file.match_indices("-----BEGIN").map(|(start, _)| read(&file[start..])).collect();
    Some(keys?).filter(|keys| !keys.is_empty()).ok_or_else(not_pem)
}

/// A file may hold several roots, one after another.
fn roots(file: &str) -> Checked<Vec<TrustedRoot>> {
    let unreadable = |why| bad_trust(format!("the trusted root cannot be read: {}", quoted(why)));
    let roots: Result<Vec<TrustedRoot>, _> =
        serde_json::Deserializer::from_str(file).into_iter().collect();
    let roots = roots.map_err(|error| unreadable(error.to_string()))?;
    if roots.is_empty() {
        return Err(unreadable("it is empty".into()));
    }
    for root in &roots {
        if !root.media_type.starts_with("application/vnd.dev.sigstore.trustedroot") {
            return Err(unreadable(format!("its media type is {}", root.media_type)));
        }
        let logs = root.tlogs.iter().map(|log| (&log.base_url, &log.public_key));
        let mut logs = logs.chain(root.ctlogs.iter().map(|log| (&log.base_url, &log.public_key)));
        if let Some((url, _)) = logs.find(|(_, key)| key.valid_for.is_none()) {
            return Err(unreadable(format!("it does not say since when {url} is trusted")));
        }
    }
    Ok(roots)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_public_authorities_roots_are_built_in() {
        let root = TrustedRoot::from_json(SIGSTORE_PRODUCTION_TRUSTED_ROOT).expect("it parses");
        let chain = &root.certificate_authorities[1].cert_chain.certificates;
        let built_in: Vec<_> =
            chain.iter().map(|one| is_built_in(one.raw_bytes.as_bytes())).collect();
        assert_eq!(built_in, [false, true]);
    }
}
