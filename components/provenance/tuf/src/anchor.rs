//! The root that the user gave, and the one that it has led to.

use arbitraitor_sdk::provenance::{self, Reason, Request};
use sigstore_tuf::{Error, Metadata, Root, TrustedMetadataSet};

use crate::refusal::{cause, damaged, refuse};
use crate::{Step, repository, threshold::Authority};

/// The user's root, whose signatures have yet to be checked.
pub struct Anchor {
    /// The file, as UTF-8.
    text: String,
    root: Root,
    /// The digest of what the root's keys signed, which no editor or rotation changes.
    pub identity: String,
}

impl Anchor {
    pub fn of(request: &Request) -> Step<Self> {
        let bad = |detail: &str| refuse(Reason::BadTrust, detail);
        // What is remembered belongs to one repository, so there can be no alternatives.
        let [bytes] = request.trusted("root").collect::<Vec<_>>()[..] else {
            return Err(bad("exactly one TUF root must be given"));
        };
        let text = provenance::text(bytes).ok_or_else(|| bad("the TUF root is not text"))?;
        let unreadable = |why: &str| {
            if ["PRIVATE KEY", "secret key", "\"private\""].iter().any(|mark| text.contains(mark)) {
                bad("the TUF root is a secret key, and not the repository's root.json")
            } else {
                bad(&format!("the TUF root cannot be read: {why}"))
            }
        };
        if let Some(why) = repository::excess("root", text.as_bytes()) {
            return Err(unreadable(&why));
        }
        let metadata = Metadata::<Root>::from_slice(text.as_bytes())
            .map_err(|error| unreadable(&cause(&error)))?;
        let digest = sigstore_crypto::sha256(metadata.signed_canonical()).to_hex();
        Ok(Self { text, root: metadata.into_signed(), identity: format!("sha256:{digest}") })
    }

    /// The root to start from: the newest that earlier calls reached, or else this one.
    pub fn resume(&self, seen: Option<&[u8]>) -> Step<TrustedMetadataSet> {
        let own = self_signed(self.text.as_bytes()).map_err(|error| {
            let hint = Authority::in_root(&self.root, "root").map(|keys| keys.hint(&error));
            let (cause, hint) = (cause(&error), hint.unwrap_or_default());
            refuse(Reason::BadTrust, format!("the TUF root is not valid: {cause}{hint}"))
        })?;
        let Some(seen) = seen else { return Ok(own) };
        let later = self_signed(seen).map_err(|error| damaged("root", &cause(&error)))?;
        if later.root().version <= self.root.version {
            return Err(damaged("root", "it is no newer than your own"));
        }
        Ok(later)
    }
}

fn self_signed(bytes: &[u8]) -> Result<TrustedMetadataSet, Error> {
    let trusted = TrustedMetadataSet::from_root(bytes)?;
    Authority::in_root(trusted.root(), "root")?.recount::<Root>(bytes)?;
    Ok(trusted)
}
