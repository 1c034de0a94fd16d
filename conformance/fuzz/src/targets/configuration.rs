//! The configuration's keys and layers, the command line's other spellings, and registries' logins.

use std::{ffi::OsString, path::Path};

use arbitraitor_core::{
    Error, Fault,
    policy::Gate,
    provenance::Given,
    settings::Document,
    text::{Printable, json_line},
};
use arbitraitor_hosting::locate;
use strum::VariantArray as _;

use super::target;
use crate::{
    Target,
    args::spellings::rewritten,
    borrowed::credentials::Credential,
    config::{Config, Origin, trust::key_files},
    input::{Parts, first_line, text},
    seeds::examples,
    tool::SHIMMED,
};

const CONFIG: &[&str] = &["kernel/cli/src/config", "kernel/core/src/policy/parse.rs"];

pub const TARGETS: &[Target] = &[
    target("configuration", configuration, CONFIG).seeded(|| examples("toml")),
    target("spellings", spellings, &["kernel/cli/src/args/spellings.rs"]),
    target("hosting", hosting, &["registry/hosting/src"]),
];

thread_local!(static DEFAULTS: Config = Config::defaults("/state".into()));

/// The user's file, then an organisation's and a project's. One alone is tried as each of them.
///
/// The system's is left out, since it can name a file to read.
fn configuration(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let file = |name| if parts.named.is_empty() { parts.head } else { parts.get(name) };
    let defaults = DEFAULTS.with(Config::clone);
    _ = defaults.clone().give("expires", &text(parts.get("expires")), (Origin::System, ""));
    let user = laid(&defaults, parts.head, Origin::User);
    let own = user.as_ref().unwrap_or(&defaults);
    let floored = laid(own, file("organisation"), Origin::Organisation);
    let before = floored.as_ref().unwrap_or(own);
    assert_tighter(before, own);
    _ = before.clone().settled();
    if let Some(after) = laid(before, file("project"), Origin::Project) {
        assert_tighter(&after, before);
        assert_eq!(the_machines(&after), the_machines(before));
        let root = before.provenance.trusted_root.iter().filter_map(Given::file);
        let known: Vec<_> = key_files(&before.gate.trust.0).chain(root).collect();
        assert!(key_files(&after.gate.trust.0).all(|file| known.contains(&file)));
    }
    user.is_some()
}

fn laid(config: &Config, file: &[u8], origin: Origin) -> Option<Config> {
    let document = Document::decode(Path::new("/folder/config.toml"), file).ok()?;
    let mut config = config.clone();
    config.read(&document, origin).ok().map(|()| config)
}

fn assert_tighter(after: &Config, before: &Config) {
    let (after, before) = (liberties(after), liberties(before));
    assert!(
        after.iter().zip(&before).all(|(after, before)| after <= before),
        "{after:?} {before:?}"
    );
}

/// More is looser.
fn liberties(config: &Config) -> Vec<i128> {
    let Config { fetch, gate, scope, egress, .. } = config;
    let (run, policy) = (&gate.run, config.policy_with(None));
    let times = [fetch.idle_timeout, run.timeout, run.install_timeout, gate.request_lifetime];
    let sizes = [gate.max_bytes, run.output_limit, run.limits.disk, run.limits.memory];
    let counts = [scope.max_depth, scope.max_members, scope.max_expanded, scope.max_ratio];
    let flags = [fetch.allow_http, !fetch.block_private_ip, config.run_with_network];
    let grants = [fetch.grants.len(), egress.grants.len()];
    let demands = [egress.hosts.len(), scope.required.len(), gate.trust.0.len()];
    let stances = Gate::VARIANTS.iter().map(|it| policy.stance(*it) as usize);
    (times.into_iter().map(|it| it.as_nanos() as i128))
        .chain(sizes.into_iter().chain(counts).map(i128::from))
        .chain(flags.map(i128::from))
        .chain(grants.map(|it| it as i128))
        .chain(demands.into_iter().chain(stances).map(|it| -(it as i128)))
        .collect()
}

/// What a project has no say in.
fn the_machines(config: &Config) -> String {
    let Config { fetch, store, prober, gate, plugins, logging, signing_key, .. } = config;
    // The built-in set would be shown with all of its bytes.
    let sets = plugins.sets[1..].to_vec();
    let plugins = crate::Settings { sets, values: Vec::new(), caps: [].into(), ..plugins.clone() };
    let places = (&fetch.proxy, &fetch.ca_bundle, &gate.helper, &logging.path);
    format!("{places:?} {store:?} {prober:?} {plugins:?} {}", signing_key.is_some())
}

/// A line for each word. A shim passes on every one, and nothing is rewritten twice.
fn spellings(input: &[u8]) -> bool {
    let words: Vec<_> = text(input).lines().map(OsString::from).collect();
    let shim = [vec![SHIMMED[0].into()], words.clone()].concat();
    assert_eq!(rewritten(shim)[4..], words);
    let once = rewritten(words.clone());
    assert_eq!(rewritten(once.clone()), once);
    once != words
}

/// A set's location, then credentials, which count only for a host that they name.
fn hosting(input: &[u8]) -> bool {
    const HOST: &str = "a.invalid";
    let (place, credentials) = first_line(input);
    if let Some((scheme, rest)) = place.split_once("://").filter(|_| !place.contains("hush")) {
        let login = format!("{scheme}://user:hush@{rest}");
        let refusal = locate(&login, Default::default()).expect_err("it has a password");
        assert!(!format!("{refusal:?}").contains("hush"));
    }
    let variable = text(credentials);
    let listed = Credential::in_variable(&variable, HOST).is_ok_and(|it| it.is_some());
    let names_it = |item: &str| item.to_ascii_lowercase().starts_with(&format!("{HOST}="));
    assert!(!listed || variable.split_whitespace().any(names_it));
    let refuse = || Error::Usage(Fault::new("refused", "", ""));
    let filed = Credential::in_docker_file(credentials, HOST, refuse).is_ok_and(|it| it.is_some());
    if let (true, Ok(file)) = (filed, serde_json::from_slice::<serde_json::Value>(credentials)) {
        assert!(json_line(&file).contains(&format!("{HOST}\":")));
    }
    let Ok(location) = locate(&place, Default::default()) else { return false };
    let shown = location.to_string();
    assert_eq!(Printable::new(&shown).to_string(), shown);
    listed || filed
}
