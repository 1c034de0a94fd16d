//! The provenance world: an artifact, a signature and trust material in, the signer out.

use crate::bindings::{host, provenance::exports::arbitraitor::plugin::verify};
use crate::{Artifact, Failure};

pub use verify::{Answer, Material, Outcome, Reason, Rejection, Request, Signer};

/// Checks a signature. Export it with [`export_provenance!`](crate::export_provenance).
pub trait Provenance {
    /// Called once, in a fresh instance. A signature that does not hold is
    /// [`Answer::rejected`], not a [`Failure`].
    fn verify(artifact: &Artifact, request: &Request) -> Result<Answer, Failure>;
}

/// Makes a [`Provenance`] the component's export.
#[macro_export]
macro_rules! export_provenance {
    ($plugin:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Export = $crate::provenance::Exported<$plugin>;
            $crate::bindings::provenance::export_provenance_world!(Export);
        };
    };
}

impl Request {
    /// A request for a native test, at time 0 and with every other field empty.
    pub fn new(scheme: &str, signature: impl Into<Vec<u8>>) -> Self {
        Self {
            scheme: scheme.to_owned(),
            name: String::new(),
            sha256: String::new(),
            signature: signature.into(),
            attachments: Vec::new(),
            absent: Vec::new(),
            trust: Vec::new(),
            now: 0,
            settings: Vec::new(),
        }
    }

    /// Adds trust material, for a native test.
    pub fn trusting(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.trust.push(Material { name: name.to_owned(), bytes: bytes.into() });
        self
    }

    /// Each piece of trust material under `name`.
    pub fn trusted<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
        self.trust.iter().filter(move |piece| piece.name == name).map(|piece| &piece.bytes[..])
    }

    /// The file that was asked for as `name`, if it has been given.
    pub fn attachment(&self, name: &str) -> Option<&[u8]> {
        self.attachments.iter().find(|piece| piece.name == name).map(|piece| &piece.bytes[..])
    }

    /// The value of a setting that the manifest declares.
    pub fn setting(&self, name: &str) -> Option<&str> {
        crate::named(&self.settings, name)
    }
}

impl Answer {
    /// The signature holds, and `identity` made it.
    pub fn verified(identity: impl Into<String>, claims: &[(&str, &str)]) -> Self {
        let claims = claims.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Outcome::Verified(Signer { identity: identity.into(), claims }).into()
    }

    /// The signature does not hold.
    pub fn rejected(reason: Reason, detail: impl Into<String>) -> Self {
        Outcome::Rejected(Rejection { reason, detail: detail.into() }).into()
    }
}

impl Rejection {
    /// Why a signature does not hold. `detail` is a clause without a full stop.
    pub fn new(reason: Reason, detail: impl ToString) -> Self {
        Self { reason, detail: detail.to_string() }
    }
}

impl From<Result<Signer, Rejection>> for Answer {
    fn from(checked: Result<Signer, Rejection>) -> Self {
        checked.map_or_else(Outcome::Rejected, Outcome::Verified).into()
    }
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, remember: Vec::new() }
    }
}

/// A key or list as text, however an editor saved it: UTF-8 or UTF-16, with or without a byte
/// order mark, with any line endings. Not for bytes that are signed as they are.
pub fn text(bytes: &[u8]) -> Option<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks();
        let units: Vec<_> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| odd.is_empty())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok()?,
    };
    Some(text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[doc(hidden)]
pub struct Exported<P>(P);

impl<P: Provenance> verify::Guest for Exported<P> {
    fn verify(artifact: &host::Artifact, request: Request) -> Result<Answer, Failure> {
        crate::log_panics();
        P::verify(&Artifact::from_host(artifact), &request)
    }
}
