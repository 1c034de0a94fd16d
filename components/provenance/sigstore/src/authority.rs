//! Checks that a trusted authority issued the signing certificate, and that it was valid when used.

use std::time::Duration;

use arbitraitor_sdk::provenance::{Reason, Rejection};
use jiff::Timestamp;
use rustls_pki_types::{CertificateDer, UnixTime};
use sigstore_crypto::WEBPKI_VERIFICATION_ALGS;
use sigstore_trust_root::{CertificateAuthority, TrustedRoot};
use sigstore_types::Sha256Hash;
use webpki::{EndEntityCert, KeyUsage, anchor_from_trusted_cert};
use x509_cert::{
    Certificate,
    der::{Decode as _, oid::db::rfc5280::ID_KP_CODE_SIGNING},
    ext::pkix::ExtendedKeyUsage,
};

use crate::{Checked, bad_trust, bundle::Leaf, digest, expired, malformed, sct, trust, untrusted};

/// Certificates, each as DER and parsed.
type Path = Vec<(Vec<u8>, Certificate)>;

pub struct Issued {
    /// The digest of the root certificate, unless it is a built-in one.
    pub private_root: Option<Sha256Hash>,
    /// Whether a certificate transparency log's word was verified.
    pub logged: bool,
}

/// `times` are all that were verified, earliest first: one backdated timestamp must not be enough.
pub fn verify(leaf: &Leaf, times: &[Timestamp], root: &TrustedRoot) -> Checked<Issued> {
    let Some(&first) = times.first() else {
        let detail = "the bundle has no timestamp or inclusion promise to show when it was signed";
        return Err(Rejection::new(Reason::Other, detail));
    };
    let (from, to) = (leaf.info.not_before, leaf.info.not_after);
    if let Some(time) = times.iter().find(|time| !(from..=to).contains(time)) {
        return Err(expired(format!(
            "it was signed at {time}, and the certificate was valid from {from} to {to}"
        )));
    }
    let usages = leaf.parsed.tbs_certificate.get::<ExtendedKeyUsage>().ok().flatten();
    if !usages.is_some_and(|(_, usages)| usages.0.contains(&ID_KP_CODE_SIGNING)) {
        return Err(untrusted("the certificate is not for signing code"));
    }

    let retired = |authority: &CertificateAuthority| {
        let period = authority.valid_for?;
        times.iter().find(|&&time| !period.contains(time))
    };
    // Retired authorities are tried last, and only to give the right reason.
    let (current, past): (Vec<_>, Vec<_>) =
        root.certificate_authorities.iter().partition(|authority| retired(authority).is_none());
    let mut refusal = untrusted("the certificate's authority is not in the trusted root");
    for authority in current.into_iter().chain(past) {
        let Some(path) = path(leaf, authority, first)? else { continue };
        let lapsed =
            || times.iter().find(|&&time| !path.iter().all(|(_, one)| is_valid(one, time)));
        if let Some(time) = retired(authority).or_else(lapsed) {
            refusal = expired(format!("the certificate's authority was not trusted at {time}"));
            continue;
        }
        let (Some((_, issuer)), Some((anchor, _))) = (path.first(), path.last()) else { continue };
        let private_root = (!trust::is_built_in(anchor)).then(|| digest(anchor));
        // A private instance need not run a certificate log. The public one does.
        let logged = private_root.is_none() || !root.ctlogs.is_empty();
        if logged {
            sct::verify(&leaf.parsed, issuer, root)?;
        }
        return Ok(Issued { private_root, logged });
    }
    Err(refusal)
}

/// The certificates from the leaf's issuer to the authority's root, if they lead there.
///
/// Only the last of an authority's certificates is an anchor. If each were, listing a certificate
/// of one's own before the public root would earn the public root's names.
fn path(leaf: &Leaf, authority: &CertificateAuthority, time: Timestamp) -> Checked<Option<Path>> {
    let damaged = || bad_trust("an authority in the trusted root has a damaged certificate");
    let (root, listed) = authority.cert_chain.certificates.split_last().ok_or_else(damaged)?;
    let root = CertificateDer::from(root.raw_bytes.as_bytes());
    let anchors = [anchor_from_trusted_cert(&root).map_err(|_| damaged())?];
    let intermediates: Vec<_> = (listed.iter().map(|one| &one.raw_bytes))
        .chain(&leaf.intermediates)
        .map(|der| CertificateDer::from(der.as_bytes()))
        .collect();
    let der = CertificateDer::from(leaf.der.as_bytes());
    let end = EndEntityCert::try_from(&der)
        .map_err(|error| malformed(format!("the certificate cannot be read: {error}")))?;
    let found = end.verify_for_usage(
        WEBPKI_VERIFICATION_ALGS,
        &anchors,
        &intermediates,
        UnixTime::since_unix_epoch(Duration::from_secs(seconds(time))),
        // An intermediate need not list its uses. The leaf must, and has been checked.
        KeyUsage::required_if_present(ID_KP_CODE_SIGNING.as_bytes()),
        None,
        None,
    );
    let Ok(found) = found else { return Ok(None) };
    (found.intermediate_certificates().map(webpki::Cert::der))
        .chain([root.clone()])
        .map(|der| Ok((der.to_vec(), Certificate::from_der(&der).map_err(|_| damaged())?)))
        .collect::<Checked<_>>()
        .map(Some)
}

/// webpki looks at one time, and never at the root's dates.
fn is_valid(certificate: &Certificate, time: Timestamp) -> bool {
    let validity = certificate.tbs_certificate.validity;
    let [from, to] = [validity.not_before, validity.not_after].map(|end| end.to_unix_duration());
    (from.as_secs()..=to.as_secs()).contains(&seconds(time))
}

fn seconds(time: Timestamp) -> u64 {
    time.as_second().try_into().unwrap_or_default()
}
