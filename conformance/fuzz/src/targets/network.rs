//! Addresses, and what clients and servers send. All of it comes from memory.

use std::net::{IpAddr, Ipv6Addr};

use arbitraitor_core::text::is_printable;
use arbitraitor_hosting::Repository;
use arbitraitor_net::{
    Header, HostPattern, Proxy, Settings, fuzzing,
    guard::{Class, Guard},
    transfer::Request,
};
use url::{Host, Url};

use super::{round_trips, target};
use crate::{
    Target,
    borrowed::challenge,
    commands::wrap::{attempt::extent::Extent, naming, plan::How, text as write_out},
    input::{first_line, text},
};

const NET: &[&str] = &["kernel/drivers/net/src"];
const BROKER: &[&str] = &["kernel/drivers/net/src/broker"];

pub const TARGETS: &[Target] = &[
    target("addresses", addresses, NET),
    target("broker", broker, BROKER),
    target("broker-dns", fuzzing::name_query, &[])
        .seeded(|| vec![b"\0\x01\x01\0\0\x01\0\0\0\0\0\0\x01a\x07invalid\0\0\x01\0\x01".into()]),
    target(
        "replies",
        replies,
        &["kernel/drivers/net/src/transfer", "kernel/cli/src/commands/wrap"],
    ),
];

/// With no grants, the guard admits public addresses only, however they are spelt.
fn addresses(input: &[u8]) -> bool {
    let text = text(input);
    round_trips::<HostPattern>(&text);
    _ = (text.parse::<Proxy>(), text.parse::<Header>(), Request::redact_url(&text));
    _ = Repository::new(&text, Settings::default());
    let guard = Guard { admit_private: false, grants: &[] };
    _ = guard.check_for_proxy(&text, 443, &[]);
    let Ok(mut url) = Url::parse(&text) else { return false };
    if url.set_password(Some("hush-hush")).is_ok() && !text.contains("hush") {
        assert!(!Request::redact_url(url.as_str()).raw().contains("hush-hush"));
    }
    let address = match url.host() {
        Some(Host::Ipv4(address)) => IpAddr::from(address),
        Some(Host::Ipv6(address)) => address.into(),
        _ => return true,
    };
    let admitted = guard.check_for_proxy(url.host_str().unwrap_or_default(), 443, &[]).is_ok();
    assert_eq!(admitted, Class::of(address) == Class::Public);
    let is_local = match address.to_canonical() {
        IpAddr::V4(it) => it.is_private() || it.is_loopback() || it.is_link_local(),
        IpAddr::V6(it) => {
            it.is_unique_local() || it.is_unicast_link_local() || it == Ipv6Addr::LOCALHOST
        }
    };
    assert!(!(admitted && is_local), "{address}");
    true
}

/// A request is read the same way, in whatever pieces it comes. `⏎` stands for CR LF.
fn broker(input: &[u8]) -> bool {
    let lines: Vec<_> = crate::input::split(input, "⏎".as_bytes()).collect();
    let sent = lines.join(&b"\r\n"[..]);
    let whole = fuzzing::request(&sent, 8192);
    assert_eq!(fuzzing::request(&sent, 13), whole);
    whole.is_some()
}

/// An address, then its reply's headers. A name that a server suggests is one visible file's.
fn replies(input: &[u8]) -> bool {
    let (url, head) = first_line(input);
    _ = (challenge::token_service(&text(head)), write_out::commands_within(&text(head)));
    let Some(mut facts) = fuzzing::reply(&url, head) else { return false };
    let how = How {
        decodes_name: true,
        named_by_final_url: true,
        named_by_disposition: true,
        indent: Some("  ".into()),
        last_hop_only: true,
        ..How::default()
    };
    // A range is the whole only if it says how long the whole is.
    facts.status = 206;
    if let Some(Extent::Whole) = Extent::of(&facts) {
        let range = facts.header("content-range").expect("a range");
        assert!(range.trim_end().ends_with(|c: char| c.is_ascii_digit()), "{range}");
    }
    _ = (facts.codings(), facts.time("last-modified"), write_out::headers(&facts, &how));
    let Some(name) = naming::suggested(&facts, &how) else { return false };
    assert!(name.len() < 255 && !name.starts_with(['.', '-']), "{name}");
    assert!(name.chars().all(|c| c != '/' && is_printable(c)), "{name}");
    true
}
