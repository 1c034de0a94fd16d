//! Reads a file of detached signatures, and judges each in all but its mathematics.

use arbitraitor_sdk::provenance::{Reason, Rejection};
use pgp::packet::{Signature, SignatureType};
use pgp::types::Tag;

use crate::keyring::Key;
use crate::packets::{self, Unreadable};
use crate::validity::Valid;
use crate::{armour, dates, strength};

const MOST_SIGNATURES: usize = 256;
/// A parsed signature takes many times its size in memory.
const MOST_BYTES: usize = 1 << 20;
const MOST_NAMED: usize = 3;

/// At least one. Those in a form that is not known are passed over, since another may do.
pub fn read(file: &[u8]) -> Result<Vec<Signature>, Rejection> {
    let bytes = armour::remove(file).map_err(malformed)?;
    let mut packets = packets::split(&bytes).map_err(malformed)?;
    if packets.iter().any(|packet| packet.header.tag() == Tag::PublicKey) {
        return Err(Rejection::new(Reason::Malformed, "the signature file holds a public key"));
    }
    packets.retain(|packet| packet.header.tag() == Tag::Signature);
    if packets.len() > MOST_SIGNATURES || bytes.len() > MOST_BYTES {
        return Err(malformed(Unreadable::TooLong));
    }
    let mut signatures: Vec<_> = packets.iter().filter_map(|packet| packet.signature()).collect();
    signatures.retain(|signature| signature.config().is_some());
    if signatures.is_empty() {
        let detail = "the signature is damaged, or of a version other than 3, 4 and 6";
        return Err(Rejection::new(Reason::Malformed, detail));
    }
    Ok(signatures)
}

/// When the signature was made, if it is one that `key` can have made and that still counts.
pub fn accept(signature: &Signature, key: Key, valid: &Valid, now: u64) -> Result<u64, Rejection> {
    let (Some(config), Some(made)) = (signature.config(), dates::made(signature)) else {
        return Err(Rejection::new(Reason::Malformed, "the signature has no date"));
    };
    if !matches!(config.typ, SignatureType::Binary | SignatureType::Text) {
        let kind = u8::from(config.typ);
        let detail = format!("the signature is of type {kind:#04x}, which is not for a document");
        return Err(Rejection::new(Reason::Malformed, detail));
    }
    strength::of_hash(config.hash_alg)?;
    if packets::has_unknown_critical(signature) {
        let detail = "the signature has a critical subpacket or notation that is not understood";
        return Err(Rejection::new(Reason::Other, detail));
    }

    let expired = |detail: String| Err(Rejection::new(Reason::Expired, detail));
    dates::has_come("the signature", made, now)?;
    let born = dates::of_key(key.details());
    if made < born {
        let (made, born) = (dates::instant(made), dates::instant(born));
        return expired(format!("the signature is dated {made}, before {key} was made ({born})"));
    }
    let day = dates::day(made);
    for (key, expiry) in [(key.primary(), valid.primary_expiry), (key, valid.subkey_expiry)] {
        if let Some(end) = expiry.filter(|&end| end <= now).map(dates::day) {
            return expired(format!("{key} expired on {end}; the signature was made on {day}"));
        }
    }
    if let Some(end) = dates::end_of(signature).filter(|&end| end <= now).map(dates::day) {
        return expired(format!("the signature, made on {day}, expired on {end}"));
    }
    Ok(made)
}

/// The refusal for signatures that name none of the user's keys.
pub fn strangers(signatures: &[Signature]) -> Rejection {
    let issuer = |signature: &Signature| {
        let fingerprint = signature.issuer_fingerprint().first().map(|it| it.as_bytes());
        let id = signature.issuer_key_id().first().map(|&it| it.as_ref());
        fingerprint.or(id).map(packets::hex)
    };
    let issuers: Vec<_> = signatures.iter().filter_map(issuer).collect();
    let detail = match &issuers[..] {
        [] => "the signature does not say which key made it".to_owned(),
        [only] => format!("the signature is by key {only}, which is not among the trusted keys"),
        all => format!(
            "none of the {} signatures is by a trusted key: they name {}{}",
            all.len(),
            all[..all.len().min(MOST_NAMED)].join(", "),
            if all.len() > MOST_NAMED { " and others" } else { "" },
        ),
    };
    Rejection::new(Reason::Untrusted, detail)
}

fn malformed(why: Unreadable) -> Rejection {
    let detail = match why {
        Unreadable::Empty => "the signature is empty",
        Unreadable::WebPage => "the signature is a web page",
        Unreadable::Foreign => "the signature is not in OpenPGP's format",
        Unreadable::Damaged | Unreadable::Mixed => "the signature is damaged or cut short",
        Unreadable::Secret => "the signature file holds a secret key",
        Unreadable::Message => {
            "the signature file is a clearsigned or inline message, and only detached signatures \
             (`gpg --detach-sign`) are read"
        }
        Unreadable::TooLong => "the signature file has over 256 signatures, or over 1 MiB of them",
    };
    Rejection::new(Reason::Malformed, detail)
}
