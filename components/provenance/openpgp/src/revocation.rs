//! Finds a key's revocation.
//!
//! Neither its date nor its reason matters: whoever holds a stolen key can backdate a signature.

use arbitraitor_sdk::provenance::{Reason, Rejection};
use pgp::packet::{RevocationCode, Signature, SignatureType, SubpacketData};
use pgp::types::{KeyDetails, Tag};

use crate::keyring::{Key, Keyring};
use crate::{dates, packets};

/// Refuses a key that is revoked, or whose primary key is.
pub fn check(key: Key, keyring: &Keyring) -> Result<(), Rejection> {
    let primary = &key.certificate.primary;
    for revocation in keyring.revocations.iter().filter_map(|packet| packet.signature()) {
        if revocation.typ() == Some(SignatureType::SubkeyRevocation) {
            let revokes = |subkey| revocation.verify_subkey_binding(primary, subkey).is_ok();
            if key.subkey.is_some_and(revokes) {
                return Err(revoked(key, &revocation));
            }
        } else if revocation.verify_key(primary).is_ok() {
            return Err(revoked(key.primary(), &revocation));
        } else {
            by_designated_revoker(key.primary(), &revocation, keyring)?;
        }
    }
    Ok(())
}

/// An owner can name other keys that may revoke theirs.
fn by_designated_revoker(
    key: Key,
    revocation: &Signature,
    keyring: &Keyring,
) -> Result<(), Rejection> {
    let primary = &key.certificate.primary;
    let (ids, fingerprints) = (revocation.issuer_key_id(), revocation.issuer_fingerprint());
    let is_issuer = |revoker: &[u8]| {
        fingerprints.iter().any(|it| it.as_bytes() == revoker)
            || ids.iter().any(|id| revoker.ends_with(id.as_ref()))
    };
    for (_, naming) in key.certificate.self_signatures(Tag::PublicKey) {
        for subpacket in packets::signed(&naming) {
            let SubpacketData::RevocationKey(revoker) = &subpacket.data else { continue };
            let revoker = &revoker.fingerprint[..];
            if !is_issuer(revoker) || naming.verify_key(primary).is_err() {
                continue;
            }
            let mut given = keyring.certificates.iter().map(|it| &it.primary);
            match given.find(|it| it.fingerprint().as_bytes() == revoker) {
                Some(revoker) if revocation.verify_key_third_party(primary, revoker).is_err() => {}
                Some(_) => return Err(revoked(key, revocation)),
                None => {
                    let detail = format!(
                        "{key} seems revoked by its designated revoker {}, whose key is needed to \
                         check that",
                        packets::hex(revoker)
                    );
                    return Err(Rejection::new(Reason::Revoked, detail));
                }
            }
        }
    }
    Ok(())
}

fn revoked(key: Key, revocation: &Signature) -> Rejection {
    let when = dates::made(revocation).map(|made| format!(" on {}", dates::day(made)));
    let why = match revocation.revocation_reason_code() {
        Some(RevocationCode::KeyCompromised) => " as compromised",
        Some(RevocationCode::KeySuperseded) => " as superseded",
        Some(RevocationCode::KeyRetired) => " as no longer used",
        _ => "",
    };
    Rejection::new(Reason::Revoked, format!("{key} was revoked{}{why}", when.unwrap_or_default()))
}
