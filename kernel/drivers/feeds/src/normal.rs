//! The one spelling of each indicator, for what feeds list and for what is seen alike.

use std::net::{IpAddr, SocketAddr};

use arbitraitor_core::{
    Digest,
    finding::{Indicator, IndicatorKind},
};
use arbitraitor_plugins::intelligence::Kind;
use ipnet::IpNet;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use url::{Host, ParseError, Url};

/// What stays escaped, since it would otherwise end its part of an address.
const IN_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'#');
const IN_PATH: &AsciiSet = &IN_QUERY.add(b'?').add(b'\\');

/// An indicator in its one spelling.
#[derive(Debug, Clone, PartialEq)]
pub enum Normal {
    Url(Address),
    /// A name, or `*.` and a name.
    Domain(String),
    /// An address is a range of one.
    Range(IpNet),
    Sha256(Digest),
    /// A package URL without a version, and the version.
    Package(String, Option<String>),
}

/// A URL, without its user, password and fragment.
#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    pub scheme: String,
    /// A domain or a range.
    pub host: Box<Normal>,
    /// The host, port and path.
    pub place: String,
    pub query: Option<String>,
}

impl Normal {
    /// `None` if `text` is no such thing.
    pub fn new(kind: Kind, text: &str) -> Option<Self> {
        Self::seen(kind, text).filter(Self::has_plain_name)
    }

    /// The same, but with any labels in a name: a listed wildcard covers those too.
    pub fn seen(kind: Kind, text: &str) -> Option<Self> {
        let text = text.trim();
        match kind {
            Kind::Url => address(text).map(Self::Url),
            Kind::Domain => host(text),
            Kind::Address => range(text).map(Self::Range),
            Kind::Sha256 => text.parse().ok().map(Self::Sha256),
            Kind::Package => package(text),
        }
    }

    fn has_plain_name(&self) -> bool {
        match self {
            Self::Url(address) => address.host.has_plain_name(),
            Self::Domain(name) => is_plain(name.strip_prefix("*.").unwrap_or(name)),
            Self::Range(_) | Self::Sha256(_) | Self::Package(..) => true,
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Url(_) => Kind::Url,
            Self::Domain(_) => Kind::Domain,
            Self::Range(_) => Kind::Address,
            Self::Sha256(_) => Kind::Sha256,
            Self::Package(..) => Kind::Package,
        }
    }

    /// As a plugin gets it.
    pub fn text(&self) -> String {
        match self {
            Self::Url(address) => format!("{}://{}", address.scheme, address.rest()),
            Self::Range(range) if range.prefix_len() == range.max_prefix_len() => {
                range.addr().to_string()
            }
            Self::Range(range) => range.to_string(),
            Self::Sha256(digest) => digest.hex(),
            Self::Domain(name) | Self::Package(name, _) => name.clone(),
        }
    }
}

impl Address {
    /// All after `://`.
    pub fn rest(&self) -> String {
        match &self.query {
            Some(query) => format!("{}?{query}", self.place),
            None => self.place.clone(),
        }
    }
}

/// What a person means by `text`, which may be defanged.
pub fn recognise(text: &str) -> Option<Indicator> {
    let mut text = text.trim().to_owned();
    for (defanged, plain) in
        [("[.]", "."), ("(.)", "."), ("[dot]", "."), ("[://]", "://"), ("[:]", ":")]
    {
        text = text.replace(defanged, plain);
    }
    if text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("hxxp")) {
        text.replace_range(..4, "http");
    }
    let kinds = [Kind::Package, Kind::Sha256, Kind::Address, Kind::Domain, Kind::Url];
    let normal = kinds.into_iter().find_map(|kind| Normal::new(kind, &text));
    let normal =
        normal.or_else(|| Normal::seen(Kind::Url, &text).filter(|_| text.contains("://")))?;
    // The spelling for matching drops a version, and may make one address of two.
    let value = match normal.kind() {
        Kind::Url if !text.contains("://") => format!("http://{text}"),
        Kind::Url | Kind::Package => text,
        _ => normal.text(),
    };
    Some(Indicator { kind: kernels(normal.kind()), value: value.into() })
}

/// The kernel's word for a plugin's.
pub fn kernels(kind: Kind) -> IndicatorKind {
    match kind {
        Kind::Url => IndicatorKind::Url,
        Kind::Domain => IndicatorKind::Domain,
        Kind::Address => IndicatorKind::Address,
        Kind::Sha256 => IndicatorKind::Sha256,
        Kind::Package => IndicatorKind::Package,
    }
}

/// A plugin's word for the kernel's.
pub fn plugins(kind: IndicatorKind) -> Kind {
    match kind {
        IndicatorKind::Url => Kind::Url,
        IndicatorKind::Domain => Kind::Domain,
        IndicatorKind::Address => Kind::Address,
        IndicatorKind::Sha256 => Kind::Sha256,
        IndicatorKind::Package => Kind::Package,
    }
}

fn address(text: &str) -> Option<Address> {
    let text = text.strip_prefix("git+").unwrap_or(text);
    // As curl takes it.
    let has_scheme = text.split_once("://").is_some_and(|(start, _)| !start.contains(['/', '?']));
    let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    let url = url.ok()?;
    let host = host(url.host_str()?)?;
    let mut place = match &host {
        Normal::Range(IpNet::V6(range)) => format!("[{}]", range.addr()),
        other => other.text(),
    };
    place.extend(url.port().map(|port| format!(":{port}")));

    // Servers undo escapes before they look for a file, and take `//` for `/`.
    let path: Vec<_> = percent_decode_str(url.path()).collect();
    let mut parts = Vec::new();
    for part in path.split(|byte| *byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    for part in &parts {
        place.push('/');
        place.extend(percent_encode(part, IN_PATH));
    }
    if parts.is_empty() || path.ends_with(b"/") {
        place.push('/');
    }
    let query = url.query().filter(|query| !query.is_empty()).map(|query| {
        percent_encode(&percent_decode_str(query).collect::<Vec<_>>(), IN_QUERY).to_string()
    });
    Some(Address { scheme: url.scheme().to_owned(), host: Box::new(host), place, query })
}

fn host(text: &str) -> Option<Normal> {
    let (star, name) = text.strip_prefix("*.").map_or(("", text), |name| ("*.", name));
    let one =
        |address: IpAddr| star.is_empty().then(|| Normal::Range(address.to_canonical().into()));
    let name = name.trim_end_matches('.');
    let name = match Host::parse(name) {
        Ok(Host::Ipv4(address)) => return one(address.into()),
        Ok(Host::Ipv6(address)) => return one(address.into()),
        Ok(Host::Domain(name)) => name,
        // A resolver takes `xn--` and anything after it, whether or not that is Punycode.
        Err(ParseError::IdnaError) if is_plain(name) => name.to_ascii_lowercase(),
        Err(_) => return None,
    };
    Some(Normal::Domain(format!("{star}{name}")))
}

fn is_plain(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    name.split('.').all(|label| !label.is_empty() && label.bytes().all(is_allowed))
}

fn range(text: &str) -> Option<IpNet> {
    let with_port = || text.parse::<SocketAddr>().map(|socket| socket.ip());
    if let Ok(one) = text.trim_matches(['[', ']']).parse::<IpAddr>().or_else(|_| with_port()) {
        return Some(one.to_canonical().into());
    }
    let range = text.parse::<IpNet>().ok()?.trunc();
    let canonical = range.addr().to_canonical();
    let length = range.prefix_len() - if canonical == range.addr() { 0 } else { 96 };
    // A row that condemns every address is a mistake.
    IpNet::new(canonical, length).ok().filter(|_| length > 0)
}

fn package(text: &str) -> Option<Normal> {
    let rest =
        text.get(..4).filter(|start| start.eq_ignore_ascii_case("pkg:")).and(text.get(4..))?;
    let (kind, path) = rest.split(['?', '#']).next()?.trim_start_matches('/').split_once('/')?;
    // An npm scope starts with `@` too.
    let (name, version) = match path.rsplit_once('@') {
        Some((name, version)) if !name.is_empty() => (name, Some(version)),
        _ => (path, None),
    };
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (kind, name) = (kind.to_ascii_lowercase(), decoded(name));
    // These registries take each of the spellings for one package.
    let name = match kind.as_str() {
        "pypi" | "cargo" => {
            let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
        }
        "nuget" | "composer" | "github" | "hex" => name.to_ascii_lowercase(),
        _ => name,
    };
    let version = version.filter(|version| !version.is_empty()).map(decoded);
    (!name.is_empty() && !kind.is_empty())
        .then(|| Normal::Package(format!("pkg:{kind}/{name}"), version))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(kind: Kind, given: &str) -> Option<String> {
        Normal::new(kind, given).map(|normal| normal.text())
    }

    #[test]
    fn each_spelling_gives_the_one() {
        for (kind, given, normal) in [
            (
                Kind::Url,
                "HTTPS://u:p@Evil.INVALID.:443/a/./b/../%63//d?#x",
                "https://evil.invalid/a/c/d",
            ),
            (Kind::Url, "evil.invalid:8080", "http://evil.invalid:8080/"),
            (
                Kind::Url,
                "evil.invalid/r?to=https://b.invalid",
                "http://evil.invalid/r?to=https://b.invalid",
            ),
            (Kind::Url, "http://0xC0.0.2.1/a%2f..%2fb%20c%3f/", "http://192.0.2.1/b%20c%3F/"),
            (Kind::Url, "http://[::ffff:192.0.2.1]/X?a=%41", "http://192.0.2.1/X?a=A"),
            (Kind::Url, "git+ssh://git@Bücher.invalid/r.git", "ssh://xn--bcher-kva.invalid/r.git"),
            (Kind::Domain, "*.Bücher.invalid.", "*.xn--bcher-kva.invalid"),
            (Kind::Domain, "192.0.2.1", "192.0.2.1"),
            (Kind::Address, "192.0.2.77/24", "192.0.2.0/24"),
            (Kind::Address, "192.0.2.1:4444", "192.0.2.1"),
            (Kind::Address, "::ffff:192.0.2.0/120", "192.0.2.0/24"),
            (Kind::Address, "[2001:DB8:0::1]", "2001:db8::1"),
            (Kind::Package, "pkg:NPM/%40scope/Name@1.0.0?arch=x", "pkg:npm/@scope/Name"),
            (Kind::Package, "pkg:npm/@scope/name", "pkg:npm/@scope/name"),
            (Kind::Package, "pkg:pypi/Some._Name", "pkg:pypi/some-name"),
        ] {
            assert_eq!(text(kind, given).as_deref(), Some(normal), "{given}");
        }
    }

    #[test]
    fn what_would_condemn_too_much_is_no_indicator() {
        for (kind, given) in [
            (Kind::Address, "0.0.0.0/0"),
            (Kind::Address, "::ffff:0:0/96"),
            (Kind::Domain, "*"),
            (Kind::Domain, "*."),
            (Kind::Domain, "a.*.invalid"),
            (Kind::Url, "https://*/"),
            (Kind::Url, ""),
            (Kind::Package, "pkg:npm/"),
        ] {
            assert_eq!(text(kind, given), None, "{given}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_normal_address_stays_as_it_is(
            path in r"(/|\.|\.\.|%2[eEfF5]|%5[cC]|%3[fF]|%c3|%|[aZé *;=&?#])*",
        ) {
            let once = text(Kind::Url, &format!("https://a.invalid/{path}")).unwrap();
            prop_assert_eq!(text(Kind::Url, &once), Some(once));
        }
    }
}
