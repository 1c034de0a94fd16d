//! Checks an RFC 3161 timestamp with the authorities of a trusted root.

use jiff::Timestamp;
use sigstore_trust_root::{TimestampAuthority, TrustedRoot};
use sigstore_tsa::{Error, verify_timestamp_for_authority};
use sigstore_types::{SignatureBytes, TimestampToken, TsaAuthority};

use crate::{Checked, expired, malformed, mismatch, quoted, untrusted};

/// When `token` saw `signature`, or nothing if none of the root's authorities made it.
pub fn verify(
    token: &TimestampToken,
    signature: &SignatureBytes,
    root: &TrustedRoot,
) -> Checked<Option<Timestamp>> {
    let mut refusal = None;
    for authority in root.timestamp_authorities.iter().filter_map(authority) {
        refusal = Some(match verify_timestamp_for_authority(token, signature, &authority) {
            Ok(time) => return Ok(Some(time)),
            // The library tells these cases apart only in words. New words would still refuse.
            Err(Error::SignatureInvalid(why)) if why.contains("does not match any trusted") => {
                continue;
            }
            Err(Error::CertificateInvalid(why))
                if why.contains("CertExpired") || why.contains("CertNotValidYet") =>
            {
                expired("the timestamp was made when its authority's certificate was not valid")
            }
            Err(Error::CertificateInvalid(why)) => {
                untrusted(format!("the timestamp's authority is not valid: {}", quoted(why)))
            }
            Err(Error::TimestampOutsideValidity { time }) => {
                expired(format!("the timestamp's authority was not trusted at {time}"))
            }
            Err(Error::HashMismatch { .. }) => {
                return Err(mismatch("the timestamp is for another signature, or was altered"));
            }
            Err(Error::SignatureInvalid(why)) => {
                mismatch(format!("the timestamp's signature does not hold: {}", quoted(why)))
            }
            Err(why) => {
                return Err(malformed(format!("the timestamp cannot be read: {}", quoted(why))));
            }
        });
    }
    refusal.map_or(Ok(None), Err)
}

/// The library's own conversion reads the clock.
fn authority(listed: &TimestampAuthority) -> Option<TsaAuthority> {
    let mut chain: Vec<_> =
        listed.cert_chain.certificates.iter().map(|one| one.raw_bytes.clone()).collect();
    let root = chain.pop()?;
    let leaf = if chain.is_empty() { root.clone() } else { chain.remove(0) };
    Some(TsaAuthority::new(leaf, chain, root, listed.valid_for))
}
