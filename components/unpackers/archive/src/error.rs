//! The two reasons to stop reading: damage, which is a hazard, and a limit, which is a failure.
//!
//! Both are I/O errors, so that they pass through readers.

use std::io::{Error, ErrorKind};

pub fn damage(what: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidData, what.to_string())
}

pub fn truncated() -> Error {
    damage("the data ends early")
}

/// `what` completes "the archive has …".
pub fn limit(what: &str) -> Error {
    let message = format!("the archive has {what}; this limit is fixed, so repack the archive");
    Error::new(ErrorKind::QuotaExceeded, message)
}

pub fn is_limit(error: &Error) -> bool {
    error.kind() == ErrorKind::QuotaExceeded
}
