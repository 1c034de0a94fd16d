//! What a user adds to a request: headers, and the credentials in a URL.

use std::{fmt, str::FromStr};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use hyper::header::{HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

/// These would change how a message is framed, where it goes, or which bytes come back.
const RESERVED: [&str; 14] = [
    "a-im",
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "if-range",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "range",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// A request header, parsed from `Name: value`. Its value is treated as a secret.
#[derive(Clone)]
pub struct Header {
    pub(crate) name: HeaderName,
    pub(crate) value: HeaderValue,
}

/// Why a header is refused. It never quotes the input.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidHeader {
    /// There is no name before a colon.
    #[error("a header is written `Name: value`, with no space in the name")]
    Form,
    /// The value could end the header early.
    #[error("a header's value cannot hold a line break or another control character")]
    Value,
    /// Only the gate sets this header.
    #[error("the `{0}` header cannot be set: it changes the framing, the route or the exact bytes")]
    Reserved(&'static str),
}

impl FromStr for Header {
    type Err = InvalidHeader;

    fn from_str(line: &str) -> Result<Self, InvalidHeader> {
        let (name, value) = line.split_once(':').ok_or(InvalidHeader::Form)?;
        let name = HeaderName::from_str(name).map_err(|_| InvalidHeader::Form)?;
        if let Some(reserved) = RESERVED.into_iter().find(|&reserved| name == reserved) {
            return Err(InvalidHeader::Reserved(reserved));
        }
        let value = value.trim_matches([' ', '\t']);
        let mut value = HeaderValue::from_str(value).map_err(|_| InvalidHeader::Value)?;
        value.set_sensitive(true);
        Ok(Self { name, value })
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Header").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The user and password of a URL, decoded. It has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub(crate) struct Login {
    pub user: Vec<u8>,
    pub password: Vec<u8>,
}

impl Login {
    pub fn of(url: &Url) -> Option<Self> {
        let decode = |text| percent_decode_str(text).collect::<Vec<u8>>();
        let (user, password) = (decode(url.username()), decode(url.password().unwrap_or("")));
        (!user.is_empty() || !password.is_empty()).then_some(Self { user, password })
    }

    /// The value of an `Authorization` or `Proxy-Authorization` header.
    pub fn basic(&self) -> HeaderValue {
        let encoded = BASE64_STANDARD.encode([&self.user[..], b":", &self.password].concat());
        let mut value = HeaderValue::try_from(format!("Basic {encoded}")).expect("Base64 is ASCII");
        value.set_sensitive(true);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_value_and_does_not_show_it() {
        let header: Header = "X-Token: \ta:SECRET ".parse().unwrap();
        assert_eq!(header.value, "a:SECRET");
        assert_eq!(format!("{header:?}"), r#"Header { name: "x-token", .. }"#);
    }

    #[test]
    fn refuses_what_would_change_the_request() {
        for (line, error) in [
            ("Bearer SECRET", InvalidHeader::Form),
            (": SECRET", InvalidHeader::Form),
            ("Host : SECRET", InvalidHeader::Form),
            ("A\r\nB: SECRET", InvalidHeader::Form),
            ("A: SECRET\r\nHost: b", InvalidHeader::Value),
            ("A: SECRET\n", InvalidHeader::Value),
            ("A: SECRET\0", InvalidHeader::Value),
            ("HOST: SECRET", InvalidHeader::Reserved("host")),
            ("Range: bytes=0-9", InvalidHeader::Reserved("range")),
            ("Accept-Encoding: gzip", InvalidHeader::Reserved("accept-encoding")),
            ("Content-Length: 1", InvalidHeader::Reserved("content-length")),
        ] {
            assert_eq!(line.parse::<Header>().unwrap_err(), error, "{line:?}");
        }
    }
}
