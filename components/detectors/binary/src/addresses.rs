//! Collects embedded URLs as indicators.

use std::collections::BTreeSet;

use arbitraitor_knowledge::url::{HostKind, Url};
use arbitraitor_sdk::detector::{Indicator, IndicatorKind};
use arbitraitor_sdk::{Category, Finding, Severity};

use crate::strings::Hit;

pub const ANCHOR: &str = "://";
/// For each of the two groups, so that links to documentation cannot crowd out the suspect ones.
const MAX_URLS: usize = 128;
const HOSTS_SHOWN: usize = 5;

#[derive(Default)]
pub struct Addresses {
    suspect: BTreeSet<String>,
    ordinary: BTreeSet<String>,
    overflowed: bool,
}

/// The URL whose `://` is the hit's anchor, if its host is whole and could be on the internet.
pub fn url_at(hit: Hit<'_>) -> Option<Url<'_>> {
    let schemes = ["https", "http", "ftp", "wss", "ws", "stratum+tcp", "stratum+ssl"];
    let scheme = schemes.into_iter().find(|scheme| hit.before().ends_with(scheme))?;
    let text = &hit.text[hit.at - scheme.len()..];
    let ends_url = |c: char| c.is_ascii_whitespace() || "\"'`<>(){}|\\^,;".contains(c);
    let text = text.split(ends_url).next()?.trim_end_matches(['.', ':']);
    Url::parse(text).filter(|url| hit.anchor == ANCHOR && is_remote(url.host))
}

/// Whether `host` is a literal name or address of another machine, and no format string.
pub fn is_remote(host: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    host.contains('.')
        && host.split('.').all(is_label)
        && arbitraitor_knowledge::url::classify_host(host) != HostKind::Loopback
}

impl Addresses {
    pub fn add(&mut self, hit: Hit) {
        let Some(url) = url_at(hit) else { return };
        let group = if url.kind().is_suspect() { &mut self.suspect } else { &mut self.ordinary };
        let port = if url.port.is_empty() { "" } else { ":" };
        let path = url.rest.split(['?', '#']).next().unwrap_or_default();
        // The user and the query are left out, because they may hold credentials.
        let text = format!("{}://{}{port}{}{path}", url.scheme, url.host, url.port);
        if group.len() < MAX_URLS {
            group.insert(text);
        } else {
            self.overflowed |= !group.contains(&text);
        }
    }

    pub fn finding(&self) -> Option<Finding> {
        let hosts = self.hosts();
        let shown = hosts.chunks(HOSTS_SHOWN).next()?.join(", ");
        let count = self.urls().count();
        let more = if self.overflowed { " There are more, which were not looked up." } else { "" };
        let title = "Holds web addresses";
        let finding =
            Finding::new("binary:addresses", Category::Network, Severity::Informational, title);
        Some(finding.described(format!("{count} found, on hosts such as {shown}.{more}")))
    }

    pub fn into_indicators(self) -> Vec<Indicator> {
        let urls =
            self.urls().map(|url| Indicator { kind: IndicatorKind::Url, value: url.clone() });
        let hosts = self.hosts().into_iter().map(|host| {
            let is_address = host.parse::<std::net::Ipv4Addr>().is_ok();
            let kind = if is_address { IndicatorKind::Address } else { IndicatorKind::Domain };
            Indicator { kind, value: host }
        });
        urls.chain(hosts).collect()
    }

    fn urls(&self) -> impl Iterator<Item = &String> {
        self.suspect.iter().chain(&self.ordinary)
    }

    /// The suspect ones first.
    fn hosts(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let hosts = self.urls().filter_map(|url| Url::parse(url));
        hosts
            .map(|url| url.host.to_ascii_lowercase())
            .filter(|host| seen.insert(host.clone()))
            .collect()
    }
}
