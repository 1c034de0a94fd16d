//! Checks a certificate log's promise to publish the signing certificate (RFC 6962).

use jiff::Timestamp;
use sigstore_crypto::{SigningScheme, VerificationKey};
use sigstore_trust_root::TrustedRoot;
use sigstore_types::SignatureBytes;
use x509_cert::{
    Certificate,
    der::{Encode as _, oid::AssociatedOid as _},
    ext::pkix::{SignedCertificateTimestamp, SignedCertificateTimestampList as List},
};

use crate::{Checked, digest, expired, mismatch, untrusted};

/// One promise from a trusted log is enough.
pub fn verify(leaf: &Certificate, issuer: &Certificate, root: &TrustedRoot) -> Checked<()> {
    let list = leaf.tbs_certificate.get::<List>().ok().flatten();
    let list = list.and_then(|(_, list)| list.parse_timestamps().ok()).unwrap_or_default();
    let mut refusal = untrusted("the certificate is in no certificate log of the trusted root");
    for promise in list.iter().filter_map(|promise| promise.parse_timestamp().ok()) {
        let id = promise.log_id.key_id;
        for log in root.ctlogs.iter().filter(|log| log.log_id.key_id.as_bytes() == id) {
            let listed = &log.public_key;
            // Early logs' RSA keys are listed bare.
            let key = VerificationKey::from_spki(&listed.raw_bytes).or_else(|_| {
                VerificationKey::from_der(&listed.raw_bytes, SigningScheme::RsaPkcs1Sha256)
            });
            let signature = SignatureBytes::from_bytes(promise.signature.signature.as_slice());
            let holds = (key.ok().zip(promised(&promise, leaf, issuer)))
                .is_some_and(|(key, bytes)| key.verify(bytes, &signature).is_ok());
            let time = promise.timestamp.try_into().ok().map(Timestamp::from_millisecond);
            refusal = match time.and_then(Result::ok).filter(|_| holds) {
                Some(time) if listed.valid_for.is_some_and(|period| period.contains(time)) => {
                    return Ok(());
                }
                Some(time) => expired(format!("the certificate log was not trusted at {time}")),
                None => mismatch("the certificate log's signature does not hold"),
            };
        }
    }
    Err(refusal)
}

/// What the log signed: the certificate as it was before the promise went into it.
fn promised(
    promise: &SignedCertificateTimestamp,
    leaf: &Certificate,
    issuer: &Certificate,
) -> Option<Vec<u8>> {
    const VERSION_1_CERTIFICATE_TIMESTAMP: [u8; 2] = [0, 0];
    const PRECERTIFICATE: [u8; 2] = [0, 1];
    let mut before = leaf.tbs_certificate.clone();
    before.extensions.as_mut()?.retain(|extension| extension.extn_id != List::OID);
    let before = before.to_der().ok()?;
    let issuer = digest(issuer.tbs_certificate.subject_public_key_info.to_der().ok()?);
    let extensions = promise.extensions.as_slice();
    let fields: [&[u8]; 8] = [
        &VERSION_1_CERTIFICATE_TIMESTAMP,
        &promise.timestamp.to_be_bytes(),
        &PRECERTIFICATE,
        issuer.as_bytes(),
        &u32::try_from(before.len()).ok()?.to_be_bytes()[1..],
        &before,
        &u16::try_from(extensions.len()).ok()?.to_be_bytes(),
        extensions,
    ];
    Some(fields.concat())
}
