//! Indicators, and the one spelling of each.

use std::net::IpAddr;

use arbitraitor_digest::Digest;
use ipnet::{IpNet, Ipv4Net};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::{
    Refusal, check_text,
    refusal::invalid,
    text::{check_count, is_word},
};

const MAX_VALUE: usize = 2048;
const MAX_VERSIONS: usize = 64;
const MAX_VERSION: usize = 64;
/// Package types whose registries ignore case.
const CASELESS: &[&str] =
    &["apk", "bitbucket", "composer", "deb", "github", "hex", "nuget", "pypi"];

/// Something that marks a threat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Indicator {
    /// How to read the value.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The URL, domain, address, digest or package.
    pub value: String,
    /// A package's affected versions. None means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<String>,
}

/// The types of indicator.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// One HTTP, HTTPS or FTP URL.
    Url,
    /// A host name, or `*.` and a host name.
    Domain,
    /// An address, or a range in CIDR notation.
    Ip,
    /// A file's digest, as 64 digits.
    Sha256,
    /// A package URL without a version.
    Package,
}

impl Indicator {
    /// Its normal form, if it is well formed and holds nothing personal.
    pub fn checked(&self) -> Result<Self, Refusal> {
        const FIELD: &str = "indicator.value";
        check_text(FIELD, &self.value, MAX_VALUE)?;
        let value = self.kind.normalise(FIELD, &self.value)?;
        // Normalising can lengthen a value, and bring to light what was defanged.
        check_text(FIELD, &value, MAX_VALUE)?;

        if self.kind != Kind::Package && !self.versions.is_empty() {
            return Err(invalid("only a package has indicator.versions; leave them out"));
        }
        check_count("indicator.versions", self.versions.len(), MAX_VERSIONS)?;
        for version in &self.versions {
            check_text("a version", version, MAX_VERSION)?;
            if !is_word(version, ".-_+~:!") {
                return Err(invalid("a version is not exact; list each one, such as 1.2.3"));
            }
        }
        let mut versions = self.versions.clone();
        versions.sort();
        versions.dedup();
        Ok(Self { kind: self.kind, value, versions })
    }
}

impl Kind {
    pub(crate) fn normalise(self, field: &str, value: &str) -> Result<String, Refusal> {
        let (normal, form) = self.spell(value.trim());
        // The client and the service each spell it. Were it to change again, the service would
        // list something other than what its submitter saw.
        let settled = normal.filter(|normal| self.spell(normal).0.as_ref() == Some(normal));
        settled.ok_or_else(|| invalid(format!("{field} is not a valid {self}; give {form}")))
    }

    /// The normal form, and what one looks like.
    fn spell(self, value: &str) -> (Option<String>, &'static str) {
        match self {
            Self::Url => (url(&refang(value)), "a URL such as https://host.example/file"),
            Self::Domain => (domain(&refang(value)), "a name such as a.example or *.a.example"),
            Self::Ip => (ip(&refang(value)), "an address or a range such as 192.0.2.0/24"),
            Self::Sha256 => {
                (value.parse().ok().as_ref().map(Digest::hex), "all 64 hexadecimal digits")
            }
            Self::Package => {
                (package(value), "pkg:TYPE/NAME, with any versions in indicator.versions")
            }
        }
    }
}

/// Undoes what reports do to keep an address from being clicked.
fn refang(value: &str) -> String {
    let value = value.replace("[.]", ".").replace("[:]", ":").replace("[://]", "://");
    match value.split_once("://") {
        Some((scheme, rest)) => format!("{}://{rest}", scheme.to_lowercase().replace("xx", "tt")),
        None => value,
    }
}

fn url(value: &str) -> Option<String> {
    let mut url = Url::parse(value).ok().filter(|_| !value.contains(' '))?;
    if !matches!(url.scheme(), "http" | "https" | "ftp") {
        return None;
    }
    if let Some(name) = url.domain().and_then(|name| name.strip_suffix('.')).map(str::to_owned) {
        url.set_host(Some(&name)).ok()?;
    }
    url.set_fragment(None);
    Some(normal_escapes(url.as_str()))
}

/// RFC 3986, 6.2.2: escapes are in capitals, and unreserved characters have none.
fn normal_escapes(url: &str) -> String {
    let mut parts = url.split('%');
    let mut normal = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.get(..2).filter(|it| it.bytes().all(|b| b.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                normal += &format!("{}{}", char::from(byte), &part[2..]);
            }
            Some(byte) => normal += &format!("%{byte:02X}{}", &part[2..]),
            None => normal += &format!("%{part}"),
        }
    }
    normal
}

fn domain(value: &str) -> Option<String> {
    let (wildcard, name) = value.strip_prefix("*.").map_or(("", value), |name| ("*.", name));
    let Ok(Host::Domain(name)) = Host::parse(name) else { return None };
    let name = name.strip_suffix('.').unwrap_or(&name);
    let is_label = |label: &str| label.len() <= 63 && is_word(label, "-_");
    (name.len() <= 253 && name.contains('.') && name.split('.').all(is_label))
        .then(|| format!("{wildcard}{name}"))
}

fn ip(value: &str) -> Option<String> {
    let range = value.parse().or_else(|_| value.parse::<IpAddr>().map(IpNet::from));
    let mut range: IpNet = range.ok()?.trunc();
    if let (IpNet::V6(_), IpAddr::V4(mapped)) = (range, range.addr().to_canonical()) {
        range = Ipv4Net::new(mapped, range.prefix_len().checked_sub(96)?).ok()?.into();
    }
    let single = range.prefix_len() == range.max_prefix_len();
    Some(if single { range.addr().to_string() } else { range.to_string() })
}

fn package(value: &str) -> Option<String> {
    let (scheme, rest) = value.split_once(':')?;
    let (kind, path) = rest.trim_matches('/').split_once('/')?;
    let kind = kind.to_ascii_lowercase();
    let mut path = percent_decode_str(path).decode_utf8().ok()?.into_owned();
    // An `@` opens an npm scope. Anywhere else it would start a version.
    let unscoped = path.strip_prefix('@').filter(|rest| rest.contains('/')).unwrap_or(&path);
    let valid = scheme.eq_ignore_ascii_case("pkg")
        && is_word(&kind, ".-")
        && unscoped.split('/').all(|segment| is_word(segment, ".-_~+"));
    if CASELESS.contains(&&*kind) {
        path.make_ascii_lowercase();
    }
    if kind == "pypi" {
        let words: Vec<&str> = path.split(['-', '_', '.']).filter(|it| !it.is_empty()).collect();
        path = words.join("-");
    }
    (valid && !path.is_empty())
        .then(|| format!("pkg:{kind}/{}", path.replace('@', "%40").replace('+', "%2B")))
}
