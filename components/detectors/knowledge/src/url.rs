//! What an address says about who is at the other end.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::text::{holds, listed};
use crate::unicode;

/// A URL in pieces. Parsing is as tolerant as a download tool's, and the scheme may be missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Url<'a> {
    /// Empty if none was given.
    pub scheme: &'a str,
    /// What precedes `@`, which may hold a password.
    pub user: &'a str,
    /// Without brackets or port.
    pub host: &'a str,
    /// Empty if none was given.
    pub port: &'a str,
    /// The path, query and fragment.
    pub rest: &'a str,
}

/// What kind of place a host is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostKind {
    /// An ordinary name.
    Named,
    /// This machine.
    Loopback,
    /// A bare address in a private range.
    PrivateAddress,
    /// Any other bare address, in any notation.
    RawAddress,
    /// A cloud's instance metadata service.
    Metadata,
    /// A link shortener that anyone can use.
    Shortener,
    /// A name made to be misread as another.
    LookAlike,
    /// An anonymous paste, file drop, tunnel or webhook.
    Sink,
    /// A cryptocurrency mining pool.
    MiningPool,
}

const SHORTENERS: &str = "bit.ly tinyurl.com t.co goo.gl is.gd v.gd ow.ly cutt.ly rb.gy t.ly \
    tiny.cc shorturl.at rebrand.ly buff.ly s.id clck.ru";
const SINKS: &str = "pastebin.com paste.ee hastebin.com dpaste.com dpaste.org ghostbin.com \
    rentry.co termbin.com ix.io sprunge.us paste.rs 0x0.st transfer.sh file.io temp.sh \
    bashupload.com anonfiles.com gofile.io catbox.moe ngrok.io ngrok.app ngrok-free.app \
    trycloudflare.com serveo.net loca.lt localhost.run webhook.site requestbin.com requestbin.net \
    pipedream.net requestcatcher.com burpcollaborator.net oastify.com interact.sh oast.fun \
    oast.pro oast.live oast.site oast.me dnslog.cn duckdns.org";
/// Hosts that serve so many projects' code that a near miss of one is no accident.
const IMITATED: [&str; 5] = ["github", "githubusercontent", "gitlab", "bitbucket", "sourceforge"];

impl<'a> Url<'a> {
    /// `None` if there is no host.
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let scheme_end = text.bytes().position(|byte| matches!(byte, b'/' | b'?' | b' '));
        let (scheme, rest) = match scheme_end.map(|end| text.split_at(end)) {
            Some((scheme, rest)) if scheme.ends_with(':') && rest.starts_with("//") => {
                (&scheme[..scheme.len() - 1], &rest[2..])
            }
            _ => ("", text),
        };
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (user, endpoint) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (host, port) = match endpoint.strip_prefix('[').and_then(|v6| v6.split_once(']')) {
            Some((host, port)) => (host, port.trim_start_matches(':')),
            None => endpoint.split_once(':').unwrap_or((endpoint, "")),
        };
        let host = host.trim_end_matches('.');
        let valid = !host.is_empty() && !host.contains(char::is_whitespace);
        valid.then_some(Self { scheme, user, host, port, rest })
    }

    /// Like [`classify_host`], and also weighs the scheme, user and path.
    pub fn kind(&self) -> HostKind {
        let webhook = self.rest.starts_with("/api/webhooks/")
            || (self.rest.starts_with("/bot") && self.rest.contains("/send"));
        let user_poses_as_host = self.scheme.starts_with("http")
            && [".com", ".org", ".io", ".dev"].iter().any(|end| self.user.ends_with(end));
        match classify_host(self.host) {
            _ if self.scheme.starts_with("stratum") => HostKind::MiningPool,
            _ if user_poses_as_host => HostKind::LookAlike,
            HostKind::Named if webhook => HostKind::Sink,
            kind => kind,
        }
    }

    /// Whether it names an unencrypted scheme and leaves this machine.
    pub fn is_plain(&self) -> bool {
        ["http", "ftp", "tftp", "ws"].iter().any(|plain| plain.eq_ignore_ascii_case(self.scheme))
            && !matches!(classify_host(self.host), HostKind::Loopback | HostKind::Metadata)
    }

    /// Whether it asks a metadata service for credentials, rather than for a region or a name.
    pub fn asks_for_credentials(&self) -> bool {
        let marks = [
            "credentials",
            "service-accounts",
            "oauth2",
            "user-data",
            "user_data",
            "/iam",
            "identity/key",
        ];
        // Any name can be pointed at the service, but these paths are served by nothing else.
        let paths = [
            "/latest/meta-data/",
            "/latest/user-data",
            "/computeMetadata/",
            "/metadata/identity/",
            "/metadata/v1/",
            "/opc/v2/",
            "/openstack/latest/",
        ];
        marks.iter().any(|mark| holds(self.rest, mark))
            && (paths.iter().any(|path| self.rest.starts_with(path))
                || self.kind() == HostKind::Metadata)
    }

    /// Host, port and path, without the scheme, user or query, which may hold credentials.
    pub fn tidy(&self) -> String {
        let path = self.rest.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        match self.port {
            "" => format!("{}{path}", self.host),
            port => format!("{}:{port}{path}", self.host),
        }
    }
}

impl HostKind {
    /// Whether nobody accountable stands behind such a host.
    pub fn is_suspect(self) -> bool {
        use HostKind::*;
        matches!(self, RawAddress | Shortener | LookAlike | Sink | MiningPool)
    }
}

/// What kind of place `host` is.
pub fn classify_host(host: &str) -> HostKind {
    let host = host.to_ascii_lowercase();
    let v6 = holds(&host, ":").then(|| host.parse::<Ipv6Addr>().ok()).flatten();
    if let Some(address) = parse_ipv4(&host).or(v6.and_then(|v6| v6.to_ipv4_mapped())) {
        return match address.octets() {
            [169, 254, 169, 254] | [169, 254, 170, 2 | 23] | [100, 100, 100, 200] => {
                HostKind::Metadata
            }
            [127 | 0, ..] => HostKind::Loopback,
            _ if address.is_private() => HostKind::PrivateAddress,
            _ => HostKind::RawAddress,
        };
    }
    let within = |domain: &str| {
        host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    // Every listed name has two labels.
    let domain = memchr::memrchr_iter(b'.', host.as_bytes()).nth(1).map_or(0, |dot| dot + 1);
    let belongs = |list| listed(list, &host[domain..]) || starts_as(list, &host);
    match host.as_str() {
        "::1" => HostKind::Loopback,
        "fd00:ec2::254" | "metadata" | "instance-data" => HostKind::Metadata,
        _ if v6.is_some() => HostKind::RawAddress,
        _ if within("localhost") => HostKind::Loopback,
        _ if host.starts_with("metadata.") && within("internal") => HostKind::Metadata,
        _ if belongs(SHORTENERS) => HostKind::Shortener,
        _ if belongs(SINKS) || within("onion") => HostKind::Sink,
        _ if is_mining_pool(&host) => HostKind::MiningPool,
        _ if is_look_alike(&host) => HostKind::LookAlike,
        _ => HostKind::Named,
    }
}

/// The label that names a host's owner: `example` in `api.example.co.uk`.
pub fn owner_label(host: &str) -> &str {
    let mut labels = host.rsplit('.');
    let last = labels.next().unwrap_or(host);
    match labels.next() {
        Some(second @ ("co" | "com" | "org" | "net" | "ac")) => labels.next().unwrap_or(second),
        Some(second) => second,
        None => last,
    }
}

/// Accepts all that `inet_aton` does: `0x7f.1`, `2130706433`.
fn parse_ipv4(host: &str) -> Option<Ipv4Addr> {
    let number = |part: &str| match part.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => u32::from_str_radix(part, if part.starts_with('0') { 8 } else { 10 }).ok(),
    };
    let parts = host.split('.').map(number).collect::<Option<Vec<_>>>()?;
    let (&last, leading) = parts.split_last().filter(|(_, leading)| leading.len() < 4)?;
    // A small lone number is far more likely an option's value than an address.
    let plausible = (!leading.is_empty() || last > 0xff_ffff)
        && last <= u32::MAX >> (8 * leading.len())
        && leading.iter().all(|&part| part < 256);
    let place = |bits, (part, shift): (&u32, u32)| bits | part << shift;
    plausible.then(|| leading.iter().zip([24, 16, 8]).fold(last, place).into())
}

/// Whether a whole name from `list` stands in front of another domain, and so is read as the host.
fn starts_as(list: &str, host: &str) -> bool {
    let Some((end, _)) = host.match_indices('.').nth(1) else { return false };
    let (front, rest) = (&host[..end], &host[end + 1..]);
    // `t.co.uk` is a name of its own.
    rest.len() > 2 && listed(list, front)
}

fn is_mining_pool(host: &str) -> bool {
    let marks = ["minexmr", "supportxmr", "xmrpool", "moneroocean", "nanopool", "hashvault"];
    marks.iter().any(|mark| holds(host, mark)) || host.starts_with("xmr.")
}

fn is_look_alike(host: &str) -> bool {
    let owner = owner_label(host);
    let undisguised = || owner.replace("rn", "m").replace('0', "o").replace(['1', '!'], "i");
    let is_disguised = |real: &str| one_edit_apart(owner, real) || undisguised() == real;
    let labels: Vec<&str> = host.split('.').collect();
    let imitates = |real: &&str| {
        let mut after = labels.iter().copied().skip_while(|label| label != real).skip(1);
        let as_prefix = after.next() == Some("com")
            && after.next().is_some_and(|label| label.len() > 2 || after.next().is_some());
        as_prefix || (owner != *real && owner.len().abs_diff(real.len()) < 3 && is_disguised(real))
    };
    labels.iter().any(|label| label.starts_with("xn--"))
        || unicode::misleads(host)
        || IMITATED.iter().any(imitates)
}

/// One byte added, dropped or changed, or two neighbours swapped.
fn one_edit_apart(left: &str, right: &str) -> bool {
    let same = left.bytes().zip(right.bytes()).take_while(|(a, b)| a == b).count();
    match (&left.as_bytes()[same..], &right.as_bytes()[same..]) {
        ([a, b, left @ ..], [c, d, right @ ..]) if a == d && b == c && left == right => true,
        (left, right) => {
            let (shorter_left, shorter_right) = (left.get(1..), right.get(1..));
            shorter_left == Some(right)
                || Some(left) == shorter_right
                || shorter_left == shorter_right
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_name_is_found_with_its_subdomains() {
        for (list, kind) in [(SHORTENERS, HostKind::Shortener), (SINKS, HostKind::Sink)] {
            for name in list.split(' ') {
                assert_eq!(classify_host(name), kind, "{name}");
                assert_eq!(classify_host(&format!("a.b.{name}")), kind, "{name}");
                assert_eq!(classify_host(&format!("not{name}")), HostKind::Named, "{name}");
            }
        }
    }
}
