//! Times in keys and signatures, as seconds since 1970 and as text.

use std::fmt::Display;

use arbitraitor_sdk::provenance::{Reason, Rejection};
use jiff::Timestamp;
use pgp::packet::Signature;
use pgp::types::KeyDetails;

/// How far the signer's clock may be ahead, in seconds.
pub const SKEW: u64 = 5 * 60;

pub fn of_key(key: &dyn KeyDetails) -> u64 {
    key.created_at().as_secs().into()
}

pub fn made(signature: &Signature) -> Option<u64> {
    Some(signature.created()?.as_secs().into())
}

/// When the signature itself expires.
pub fn end_of(signature: &Signature) -> Option<u64> {
    Some(made(signature)? + u64::from(signature.signature_expiration_time()?.as_secs()?))
}

/// Refuses what is dated in the future.
pub fn has_come(what: impl Display, made: u64, now: u64) -> Result<(), Rejection> {
    if made <= now.saturating_add(SKEW) {
        return Ok(());
    }
    let (made, now) = (instant(made), instant(now));
    let detail = format!("{what} is dated {made}, in the future by this machine's clock ({now})");
    Err(Rejection::new(Reason::Expired, detail))
}

/// Such as `2024-05-01T12:00:00Z`.
pub fn instant(seconds: u64) -> String {
    let time = i64::try_from(seconds).ok().and_then(|it| Timestamp::from_second(it).ok());
    time.unwrap_or(Timestamp::MAX).to_string()
}

/// Such as `2024-05-01`.
pub fn day(seconds: u64) -> String {
    instant(seconds).chars().take_while(|&it| it != 'T').collect()
}
