//! What it means to contact an address, and to send data there.

use arbitraitor_knowledge::path::Private;
use arbitraitor_knowledge::secret::{self, Ownership};
use arbitraitor_knowledge::url::{HostKind, Url};
use arbitraitor_sdk::detector::{EffectKind, IndicatorKind};

use crate::eval::Machine;
use crate::rules::{self, Rule};
use crate::value::{self, Source};

/// No login needs this many secrets at once.
const HARVEST: usize = 3;

/// How data travels.
#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    /// Where a credential is expected: a header, or a login.
    Header,
    /// The address or the body of a request.
    Request,
    /// A raw socket or a DNS name, which no honest script reports through.
    Covert,
}

/// An address for a person to read, without credentials.
pub fn show_address(machine: &Machine, address: &str) -> String {
    let shown = machine.values.show(address);
    Url::parse(&shown).map_or_else(|| "…".to_owned(), |url| url.tidy())
}

/// Reports what the address itself gives away. Gives the marks that a reply carries, unless the
/// address is this machine's.
pub fn contact(machine: &mut Machine, address: &str) -> Option<Vec<Source>> {
    let mut reply = vec![Source::Download(address.into())];
    if machine.mode.planted || machine.mode.polling {
        reply.push(Source::Later);
    }
    let mut remote = false;
    let variants = machine.values.variants(address);
    let mut ordinary = None;
    for variant in &variants {
        let Some(url) = Url::parse(variant) else { continue };
        note_indicators(machine, variant, &url);
        // Most variants differ only in the file that they name.
        let server = (url.scheme, url.user, url.host);
        if ordinary == Some(server) {
            continue;
        }
        let kind = url.kind();
        ordinary = (kind == HostKind::Named).then_some(server);
        if kind == HostKind::Loopback || url.scheme == "file" {
            continue;
        }
        remote = true;
        let rule = match kind {
            HostKind::Metadata if url.asks_for_credentials() => {
                reply.push(Source::File(
                    Private::Credential,
                    "the machine's cloud credentials".into(),
                ));
                Some(&rules::METADATA_CREDENTIALS)
            }
            HostKind::Metadata => Some(&rules::METADATA_QUERY),
            HostKind::LookAlike => Some(&rules::LOOK_ALIKE_HOST),
            HostKind::MiningPool => Some(&rules::MINER),
            _ if kind.is_suspect() => Some(&rules::SUSPECT_HOST),
            _ => url.is_plain().then_some(&rules::PLAIN_HTTP),
        };
        if let Some(rule) = rule {
            machine.find(rule, &format!("It contacts {}.", url.tidy()));
        }
    }
    remote.then_some(reply)
}

/// Reports what `data` reveals by going to `address`.
pub fn send(machine: &mut Machine, address: &str, data: &str, channel: Channel) {
    let sources = machine.values.sources(data);
    if sources.iter().all(|source| matches!(source, Source::Download(_))) {
        return;
    }
    let addresses = machine.values.variants(address);
    let urls = addresses.iter().filter_map(|address| Url::parse(address));
    for url in urls.filter(|url| !matches!(url.kind(), HostKind::Loopback | HostKind::Metadata)) {
        let secrets = sources.iter().filter(|source| matches!(source, Source::Secret(_)));
        if channel != Channel::Header && value::is_constant(url.host) && secrets.count() >= HARVEST
        {
            machine.find(
                &rules::DATA_UPLOAD,
                &format!("It sends several secret variables to {}.", url.host),
            );
        }
        for source in &sources {
            let Some((rule, what)) = weigh(source, &url, channel) else { continue };
            // The host alone, since the rest of the address may be the secret itself.
            let particulars = format!("It sends {what} to {}.", url.host);
            match source {
                Source::Secret(name) if !is_covert(&url, channel) => {
                    let own = secret::ownership(name, url.host) == Ownership::Own;
                    machine.token_sent(name, own, rule, &particulars, url.host);
                }
                _ => {
                    machine.find(rule, &particulars);
                    let is_telemetry = rule.id == rules::TELEMETRY.id;
                    machine.effect(
                        EffectKind::Upload,
                        url.host,
                        if is_telemetry { "details of the machine" } else { "private data" },
                    );
                }
            }
        }
    }
}

fn is_covert(url: &Url, channel: Channel) -> bool {
    channel == Channel::Covert || url.kind().is_suspect()
}

fn weigh<'a>(source: &'a Source, url: &Url, channel: Channel) -> Option<(&'static Rule, &'a str)> {
    let covert = is_covert(url, channel);
    let owner_unknown = url.host.rsplit('.').take(2).any(|label| !value::is_constant(label));
    Some(match source {
        Source::Shell if channel == Channel::Covert => (&rules::REVERSE_SHELL, "a shell's output"),
        Source::Environment => (&rules::EXFILTRATION, "the environment"),
        Source::Password => (&rules::DATA_UPLOAD, "a password that it asks for"),
        Source::File(Private::Personal, path) => (&rules::DATA_UPLOAD, path),
        Source::File(Private::Settings, path) if channel == Channel::Header && !covert => {
            (&rules::DATA_UPLOAD, path)
        }
        Source::File(_, path) => (&rules::EXFILTRATION, path),
        Source::Secret(name) if covert => (&rules::EXFILTRATION, name),
        Source::Secret(name) => match secret::ownership(name, url.host) {
            Ownership::Foreign if owner_unknown => (&rules::TOKEN_USE, name),
            Ownership::Foreign if channel == Channel::Header => (&rules::DATA_UPLOAD, name),
            Ownership::Foreign => (&rules::EXFILTRATION, name),
            Ownership::Own | Ownership::Unclear => (&rules::TOKEN_USE, name),
        },
        Source::Identity if covert => (&rules::DATA_UPLOAD, "details of the machine"),
        Source::Identity => (&rules::TELEMETRY, "details of the machine"),
        _ => return None,
    })
}

fn note_indicators(machine: &mut Machine, address: &str, url: &Url) {
    if !value::is_constant(url.host)
        || !url.host.contains(['.', ':'])
        || url.host.starts_with("127.")
    {
        return;
    }
    let is_address = url.host.parse::<std::net::IpAddr>().is_ok();
    machine.evidence.indicator(
        if is_address { IndicatorKind::Address } else { IndicatorKind::Domain },
        url.host,
    );
    if value::is_constant(address) && !url.scheme.is_empty() && url.user.is_empty() {
        machine.evidence.indicator(IndicatorKind::Url, address);
    }
}
