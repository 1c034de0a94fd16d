//! Decides whether a key may sign, from what its owner has signed about it.

use arbitraitor_sdk::provenance::{Reason, Rejection};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{PublicSubkey, Signature, SignatureType, SubpacketData, UserId};
use pgp::types::{KeyDetails, Tag};

use crate::keyring::{Certificate, Key, Keyring, same};
use crate::packets::{self, Packet};
use crate::{dates, revocation, strength};

/// A key that is strong enough, not revoked, and bound to its owner for signing.
pub struct Valid {
    pub user_id: Option<String>,
    /// When the primary key expires.
    pub primary_expiry: Option<u64>,
    pub subkey_expiry: Option<u64>,
}

pub fn of(key: Key, keyring: &Keyring, now: u64) -> Result<Valid, Rejection> {
    let certificate = key.certificate;
    revocation::check(key, keyring)?;
    strength::of_key(key.primary())?;
    strength::of_key(key)?;
    dates::has_come(key, dates::of_key(key.details()), now)?;

    let users = certificate.self_signatures(Tag::UserId);
    let governing = |user: &&(Packet, Signature)| governs(user, &users, certificate, now);
    let newest_user = users.iter().find(governing);
    let direct = certificate.self_signatures(Tag::PublicKey);
    let direct = direct.iter().map(|(_, signature)| signature).find(|signature| {
        is_usable(signature, now) && signature.verify_key(&certificate.primary).is_ok()
    });
    // A signature on the key itself often only names a revoker, and does not lift the expiry that a
    // user id's gives. So each property comes from the newer of the two that states it.
    let mut own: Vec<_> = direct.into_iter().chain(newest_user.map(|(_, it)| it)).collect();
    if own.first().map(|it| dates::made(it)) < own.last().map(|it| dates::made(it)) {
        own.reverse();
    }
    if own.is_empty() {
        let detail = format!("{} has no valid self-signature", key.primary());
        return Err(Rejection::new(Reason::BadTrust, detail));
    }

    let binding = key.subkey.map(|subkey| binding(key, subkey, now)).transpose()?;
    let flagged = binding.as_ref().or_else(|| own.iter().copied().find(|it| has_flags(it)));
    if !flagged.is_some_and(|signature| signature.key_flags().sign()) {
        return Err(Rejection::new(Reason::Untrusted, format!("{key} is not marked for signing")));
    }
    let user = users.iter().filter(|(_, signature)| signature.is_primary()).find(governing);
    Ok(Valid {
        user_id: user.or(newest_user).map(|(id, _)| String::from_utf8_lossy(id.body).into_owned()),
        primary_expiry: expiry(&certificate.primary, &own),
        subkey_expiry: binding.and_then(|binding| expiry(key.details(), &[&binding])),
    })
}

/// Whether this is a certification, and the newest valid word on its user id.
fn governs(
    user: &(Packet, Signature),
    all: &[(Packet, Signature)],
    certificate: &Certificate,
    now: u64,
) -> bool {
    let (packet, signature) = user;
    let Ok(id) = UserId::try_from_reader(packet.header, packet.body) else { return false };
    let newest =
        all.iter().filter(|(other, _)| other.body == packet.body).find(|(_, signature)| {
            is_usable(signature, now)
                && signature.verify_certification(&certificate.primary, Tag::UserId, &id).is_ok()
        });
    signature.typ() != Some(SignatureType::CertRevocation)
        && newest.is_some_and(|newest| std::ptr::eq(newest, user))
}

/// The newest signature by which the primary key adopts the subkey.
fn binding(key: Key, subkey: &PublicSubkey, now: u64) -> Result<Signature, Rejection> {
    let primary = &key.certificate.primary;
    let untrusted = |what| Rejection::new(Reason::Untrusted, format!("{key} {what}"));
    let is_subkey = |packet: &Packet| {
        PublicSubkey::try_from_reader(packet.header, packet.body).is_ok_and(|it| same(&it, subkey))
    };
    let (_, binding) = (key.certificate.self_signatures(Tag::PublicSubkey).into_iter())
        .find(|(packet, signature)| {
            is_subkey(packet)
                && is_usable(signature, now)
                && signature.verify_subkey_binding(primary, subkey).is_ok()
        })
        .ok_or_else(|| untrusted("has no valid binding signature"))?;
    // Without it, anyone could adopt another's subkey and take the credit for its signatures.
    let agrees = |back: &Signature| {
        is_usable(back, now)
            && dates::end_of(back).is_none_or(|end| now < end)
            && back.verify_primary_key_binding(subkey, primary).is_ok()
    };
    if binding.key_flags().sign() && !binding.embedded_signature().is_some_and(agrees) {
        return Err(untrusted("has no valid back-signature"));
    }
    Ok(binding)
}

/// SHA-1 is let through here: many keys in use were made with it, and to exploit a collision an
/// attacker would have to choose what the owner signs.
fn is_usable(self_signature: &Signature, now: u64) -> bool {
    dates::made(self_signature).is_some_and(|made| made <= now.saturating_add(dates::SKEW))
        && self_signature.hash_alg() != Some(HashAlgorithm::Md5)
        && !packets::has_unknown_critical(self_signature)
}

fn has_flags(signature: &Signature) -> bool {
    packets::signed(signature).any(|it| matches!(it.data, SubpacketData::KeyFlags(_)))
}

/// A key also ends with the self-signature that governs it: an older one does not come back.
fn expiry(key: &dyn KeyDetails, newest_first: &[&Signature]) -> Option<u64> {
    let lifetime = newest_first.iter().find_map(|it| it.key_expiration_time()?.as_secs());
    let stated = lifetime.map(|seconds| dates::of_key(key) + u64::from(seconds));
    newest_first.iter().filter_map(|it| dates::end_of(it)).chain(stated).min()
}
