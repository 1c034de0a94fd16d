//! Judges data that leaves the machine by what it is and where it goes.

use arbitraitor_knowledge::secret::{self, Ownership};
use arbitraitor_knowledge::url::{HostKind, Url, owner_label};
use arbitraitor_sdk::Severity::{self, Critical, High, Low, Medium};
use arbitraitor_sdk::detector::EffectKind;

use crate::Rule;
use crate::machine::Machine;
use crate::taint::{CAPTURED, CREDENTIAL, ENVIRONMENT, PERSONAL, PRIVATE, SECRET, SETTINGS, Taint};
use crate::value::HOLE;

/// Where in a message data travels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Body,
    Address,
    /// A header that authenticates the client.
    Login,
    /// A name that is looked up in the DNS.
    Lookup,
}

impl Part {
    pub fn of_header(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let is_login =
            ["authorization", "api-key", "apikey", "-token"].iter().any(|end| name.ends_with(end));
        if is_login { Self::Login } else { Self::Body }
    }
}

impl Machine<'_> {
    pub(super) fn send(&mut self, address: &str, taint: Taint, part: Part) {
        if !taint.any(PRIVATE) {
            return;
        }
        let origin = self.origin(taint);
        let url = known_url(address);
        let verdict = match &url {
            Some(url) if matches!(url.kind(), HostKind::Loopback | HostKind::Metadata) => None,
            Some(url) => Some(to_known_host(url, &origin, taint, part)),
            None => to_unknown_host(taint, part, self.on_main_path),
        };
        let Some((rule, severity)) = verdict else { return };
        let target = url.map_or("a host that it works out as it runs".to_owned(), |url| url.tidy());
        self.recorder.finding(rule, severity, &format!("It sends {origin} to {target}."));
        if severity != Low {
            self.recorder.effect(EffectKind::Credential, &origin, &format!("sent to {target}"));
        }
    }
}

/// The address, if who owns its host is known.
pub fn known_url(address: &str) -> Option<Url<'_>> {
    Url::parse(address)
        .filter(|url| {
            // A hole at the end of the host is usually a port or a path.
            let host = url.host.trim_end_matches(HOLE);
            host.contains(['.', ':']) && !host.ends_with('.') && !owner_label(host).contains(HOLE)
                || host == "localhost"
        })
        .map(|url| Url { host: url.host.trim_end_matches(HOLE), ..url })
}

fn to_known_host(url: &Url, origin: &str, taint: Taint, part: Part) -> (Rule, Severity) {
    let is_covert = url.kind().is_suspect()
        || part == Part::Lookup
        || (part == Part::Address && url.host.contains(HOLE));
    let is_login = part == Part::Login && !url.kind().is_suspect();
    if taint.any(CREDENTIAL | ENVIRONMENT) {
        // A token file that is named after the service to which it logs in.
        let is_own = is_login && origin.contains(owner_label(url.host));
        return (
            Rule::Exfiltration,
            if is_own {
                Medium
            } else if is_login {
                High
            } else {
                Critical
            },
        );
    }
    if taint.any(SETTINGS | PERSONAL | CAPTURED) {
        return (
            Rule::Exfiltration,
            if is_login {
                Medium
            } else if is_covert {
                Critical
            } else {
                High
            },
        );
    }
    if !taint.any(SECRET) {
        return (Rule::SendsIdentity, if is_covert { High } else { Low });
    }
    let severity = match secret::ownership(origin, url.host) {
        _ if url.kind().is_suspect() && !url.rest.contains(HOLE) || part == Part::Lookup => High,
        Ownership::Own => Low,
        Ownership::Foreign if !is_login => High,
        Ownership::Foreign | Ownership::Unclear => Medium,
    };
    (Rule::SendsSecret, severity)
}

/// Libraries send what they are told to where they are told, so this is judged more gently.
fn to_unknown_host(taint: Taint, part: Part, on_main_path: bool) -> Option<(Rule, Severity)> {
    match part {
        Part::Body if taint.any(CREDENTIAL | ENVIRONMENT) && on_main_path => {
            Some((Rule::Exfiltration, High))
        }
        Part::Body if taint.any(CREDENTIAL | ENVIRONMENT | SETTINGS | PERSONAL | CAPTURED) => {
            Some((Rule::Exfiltration, Medium))
        }
        _ if taint.any(SECRET | CREDENTIAL) => Some((Rule::SendsSecret, Low)),
        _ => None,
    }
}
