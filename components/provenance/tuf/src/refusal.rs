//! Puts what went wrong into a user's words, under the reason whose remedy fits.

use arbitraitor_sdk::provenance::{Outcome, Reason, Rejection};
use sigstore_tuf::Error;

/// A detail may quote metadata that nobody has vouched for.
const MOST_DETAIL_BYTES: usize = 1024;

pub fn refuse(reason: Reason, detail: impl Into<String>) -> Outcome {
    let mut detail = detail.into();
    detail.truncate(detail.floor_char_boundary(MOST_DETAIL_BYTES));
    Outcome::Rejected(Rejection { reason, detail })
}

/// The repository's `file` was not accepted. `Mismatch` is left for the artifact itself.
pub fn unacceptable(file: &str, error: &Error) -> Outcome {
    let reason = match error {
        Error::ThresholdNotMet { .. } => Reason::Untrusted,
        Error::Expired { .. } | Error::Rollback { .. } => Reason::Expired,
        Error::BadRootVersion { .. } | Error::IntegrityMismatch(_) => Reason::Other,
        _ => Reason::Malformed,
    };
    refuse(reason, format!("the repository's {file} is refused: {}", cause(error)))
}

/// What was remembered for `role` no longer holds. To go on without it would allow a rollback.
pub fn damaged(role: &str, why: &str) -> Outcome {
    let detail = format!(
        "the remembered {role} metadata is damaged: {why}; to start again from your root, \
         delete its file in $ARBITRAITOR_HOME/trust/verifiers"
    );
    refuse(Reason::BadTrust, detail)
}

pub fn cause(error: &Error) -> String {
    match error {
        Error::Json(error) => format!("it is not TUF metadata ({error})"),
        Error::Malformed(why) => why.clone(),
        Error::UnknownRole(role) => format!("the root gives no keys for the {role} role"),
        Error::DuplicateSignature { key_id, .. } => format!("key {key_id} signs it twice"),
        Error::ThresholdNotMet { role, found, threshold } => {
            format!(
                "it has valid signatures from {found} of the {role} keys, and needs {threshold}"
            )
        }
        Error::Rollback { role, trusted, new } => {
            let role = role.split(" (via ").next().unwrap_or(role);
            format!("it rolls {role} back to version {new}, and {trusted} was seen before")
        }
        Error::BadRootVersion { new, .. } => format!("it says that it is version {new}"),
        Error::Expired { role, expires } => format!("the {role} role expired at {expires}"),
        Error::IntegrityMismatch(how) => {
            format!("it is not the file that the other metadata describes ({how})")
        }
        other => other.to_string(),
    }
}
