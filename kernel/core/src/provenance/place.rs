//! Where a signature, list or document is, and how it is read.

use std::{fmt, fs::File, io::ErrorKind, time::Instant};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::{
    Error, Fault,
    files::read_bounded,
    source::{Remote, Sink, Transport, without_keys},
    text::Untrusted,
};

/// The most that is read of any one such file.
pub(super) const MAX_SIZE: u64 = 16 << 20;
/// Stands for the artifact's file name.
const NAME: &str = "{name}";

/// Retrieves what goes with an artifact, under the same rules as the artifact.
pub trait Sidecars {
    /// The download of `url`, which has not begun.
    fn open(&self, url: &Url, deadline: Option<Instant>) -> Result<Box<dyn Remote>, Error>;
}

/// A file, or with a final `/` a folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// An absolute path.
    File(String),
    /// An address, which may hold a credential.
    Url(String),
    /// A path from the artifact's own folder.
    Beside(String),
}

impl Place {
    /// Where this is, for an artifact at `artifact`. `None` if it takes an artifact that is nowhere.
    pub(super) fn for_artifact(&self, artifact: Option<&Self>) -> Option<Self> {
        let named = |text: &str| text.replace(NAME, artifact.map_or("", Self::last_part));
        match self {
            Self::File(path) => Some(Self::File(named(path))),
            Self::Url(url) => Some(Self::Url(named(url))),
            Self::Beside(path) => artifact?.sibling(&named(path)),
        }
    }

    /// `path`, from the folder that this is or lies in. A query stays, since it may be the ticket
    /// for the whole folder.
    pub(super) fn sibling(&self, path: &str) -> Option<Self> {
        let within = |own: &str| format!("{}/{path}", own.rsplit_once('/').unwrap_or_default().0);
        match self {
            Self::File(own) => Some(Self::File(within(own))),
            Self::Url(own) => {
                let mut url = Url::parse(own).ok()?;
                url.set_path(&within(url.path()));
                Some(Self::Url(url.into()))
            }
            Self::Beside(_) => None,
        }
    }

    pub(super) fn is_folder(&self) -> bool {
        self.last_part().is_empty()
    }

    /// Its file name, as a checksum list would have it.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Url(_) => decoded(self.last_part()),
            _ => self.last_part().to_owned(),
        }
    }

    /// The same without a login or a query, so that it can be kept.
    pub fn public(&self) -> Self {
        self.with_path(|path| path.replace("%7Bname%7D", NAME))
    }

    /// Whether it takes more than its [public](Self::public) form to find it from another machine.
    pub fn is_private(&self) -> bool {
        match self {
            Self::File(_) => true,
            Self::Url(url) => url.contains('?'),
            Self::Beside(_) => false,
        }
    }

    /// For a receipt, also without what looks like a key.
    pub fn shown(&self) -> Untrusted {
        let (Self::File(text) | Self::Url(text) | Self::Beside(text)) =
            self.with_path(without_keys);
        text.into()
    }

    /// Its contents, or `None` if nothing is there.
    pub(crate) fn read(
        &self,
        sidecars: &dyn Sidecars,
        deadline: Option<Instant>,
    ) -> Result<Option<Vec<u8>>, Error> {
        let unreadable = |why: &dyn fmt::Display| {
            let cause = format_args!("cannot read {self}: {why}");
            Error::Trust(Fault::new(
                "unreadable_evidence",
                cause,
                "Check that it is the right file.",
            ))
        };
        let url = match self {
            Self::Beside(_) => return Ok(None),
            Self::Url(url) => Url::parse(url).map_err(|why| {
                let cause =
                    format_args!("the address of a signature, list or document is bad: {why}");
                Error::Usage(Fault::new("bad_url", cause, "Correct it."))
            })?,
            Self::File(path) => {
                return match File::open(path).and_then(|file| read_bounded(file, MAX_SIZE)) {
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                    read => read.map(Some).map_err(|why| unreadable(&why)),
                };
            }
        };
        let mut body = Body(Vec::new(), unreadable(&"it is larger than 16 MiB"));
        let mut transport = Transport::default();
        let retrieved = sidecars.open(&url, deadline)?.retrieve(&mut body, &mut transport);
        match transport.hops.last().and_then(|hop| hop.status) {
            // Object stores answer 403 for a name that they do not have.
            Some(403 | 404 | 410) => Ok(None),
            _ => retrieved.map(|()| Some(body.0)),
        }
    }

    /// An address's scheme and host, with what `change` makes of its path.
    fn with_path(&self, change: impl Fn(&str) -> String) -> Self {
        let Self::Url(url) = self else { return self.clone() };
        let bare = |url: Url| {
            let host = &url[Position::BeforeHost..Position::AfterPort];
            format!("{}://{host}{}", url.scheme(), change(url.path()))
        };
        Self::Url(Url::parse(url).ok().filter(Url::has_host).map(bare).unwrap_or_default())
    }

    fn last_part(&self) -> &str {
        let path = match self {
            Self::Url(url) => url.split(['?', '#']).next().unwrap_or(url),
            Self::File(path) | Self::Beside(path) => path,
        };
        path.rsplit('/').next().unwrap_or(path)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown().fmt(f)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An address, without all that may vary while a server still takes it for the same one: scheme,
/// letter case, escapes and doubled slashes. A requirement must not be missed for a spelling.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address {
    /// Its host, port and path.
    pub(super) place: String,
    pub(super) query: Option<String>,
}

impl Address {
    /// `None` if `url` is not one for HTTP or HTTPS.
    pub fn new(url: &str) -> Option<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let mut place = url.host_str()?.trim_end_matches('.').to_owned();
        place.extend(url.port().map(|port| format!(":{port}")));
        let path = decoded(url.path()).to_lowercase();
        // Python's clients drop it.
        let path = path.trim_end_matches(';');
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                part => parts.push(part),
            }
        }
        let end = if path.ends_with('/') && !parts.is_empty() { "/" } else { "" };
        place = format!("{place}/{}{end}", parts.join("/"));
        Some(Self { place, query: url.query().filter(|query| !query.is_empty()).map(decoded) })
    }
}

pub(super) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// A small download, and the error for one that is not small.
struct Body(Vec<u8>, Error);

impl Sink for Body {
    fn announce(&mut self, length: u64) -> Result<(), Error> {
        if length > MAX_SIZE { Err(self.1.clone()) } else { Ok(()) }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.announce((self.0.len() + bytes.len()) as u64)?;
        self.0.extend(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_lies_beside_its_artifact_with_the_same_query() {
        let artifact = Place::Url("https://u:p@a.invalid/v1/a%20b.sh?t=x/y#f".into());
        for (beside, found) in [
            ("{name}.sig", "https://u:p@a.invalid/v1/a%20b.sh.sig?t=x/y#f"),
            ("../SUMS", "https://u:p@a.invalid/SUMS?t=x/y#f"),
            ("//b.invalid/x?y", "https://u:p@a.invalid/v1///b.invalid/x%3Fy?t=x/y#f"),
        ] {
            let place = Place::Beside(beside.into()).for_artifact(Some(&artifact));
            assert!(place == Some(Place::Url(found.into())), "{beside}");
        }
        assert_eq!(artifact.name(), "a b.sh");
        assert_eq!(artifact.to_string(), "https://a.invalid/v1/a%20b.sh");
    }

    #[test]
    fn spellings_of_one_address_are_equal() {
        let plain = Address::new("https://a.invalid/tool/x.sh");
        for spelling in [
            "http://A.invalid.:80/tool/x.sh#top",
            "https://me@a.invalid:443//Tool/./%78.sh?",
            "https://a.invalid/tool/x.sh;",
            "https://a.invalid/other%2F..%2Ftool/x.sh",
        ] {
            assert_eq!(Address::new(spelling), plain, "{spelling}");
        }
        assert_ne!(Address::new("https://a.invalid:8443/tool/x.sh"), plain);
    }
}
