//! What the kernel, the registry and the root helper read.

use std::time::Duration;

use arbitraitor_core::{
    ContentType, Digest,
    finding::{Category, Confidence, Finding, Severity},
    fuzzing, packages,
    policy::{Context, Layer, Policy, Purpose},
    project::Check,
    provenance::Address,
    receipt::SourceKind,
    settings::{Document, Value},
    signing::{Key, Kind, PublicKey, Unverified, canonical_digest},
    source::without_keys,
    text::{self, MAX_KEPT, Printable, Untrusted, is_printable},
    units,
};
use arbitraitor_registry::{Index, Manifest, SetKey, Trust};

use super::{round_trips, target};
use crate::{
    Target,
    borrowed::secret::Secret,
    input::{Parts, text},
    seeds::{examples, files},
};

const CORE: &str = "kernel/core/src";

pub const TARGETS: &[Target] = &[
    target("sniffing", sniffing, &["kernel/core/src/content_type.rs"]),
    target("safe-text", safe_text, &[]),
    target("strict-json", strict_json, &["kernel/core/src/signing"]),
    target("change-set", change_set, &["kernel/core/src/changes"]),
    target("policy", policy, &["kernel/core/src/policy"]).seeded(|| examples("toml")),
    target("settings", settings, &["kernel/core/src/settings"]).seeded(|| examples("toml")),
    target("values", values, &[CORE]),
    target("sets", sets, &["registry/src"]).seeded(|| files("fixtures/subprocess/plugin.toml")),
    target("root-helper", arbitraitor_journal::helper::fuzzing::request, &["kernel/journal/src"]),
];

fn sniffing(input: &[u8]) -> bool {
    fuzzing::shebang(input);
    ContentType::sniff(input).is_text()
}

/// Nothing but glyphs comes out, and escaped JSON keeps its value.
fn safe_text(input: &[u8]) -> bool {
    let raw = text(input);
    let untrusted = Untrusted::from(&*raw);
    assert!(untrusted.raw().len() <= MAX_KEPT);
    let printable = Printable::new(&raw);
    assert_eq!(Printable::new(&printable), printable);
    for shown in [printable.to_string(), untrusted.to_string(), format!("{untrusted:.5}")] {
        assert!(shown.chars().all(|c| is_printable(c) && !c.is_control()), "{shown:?}");
    }
    let json = text::json_line(&raw);
    assert!(json.trim_end_matches('\n').chars().all(is_printable));
    assert_eq!(serde_json::from_str::<String>(&json).expect("JSON"), raw);
    untrusted.raw() == raw
}

/// What the strict parser takes, an ordinary one reads the same way. No input is validly signed.
fn strict_json(input: &[u8]) -> bool {
    let signature = format!(
        r#","signature":{{"algorithm":"ed25519","canonicalization":"rfc8785","key_id":"{}","value":"base64:"}}}}"#,
        Digest::of("")
    );
    let envelope = [br#"{"receipt":"#, input, signature.as_bytes()].concat();
    let Ok(document) = Unverified::parse(Kind::Receipt, &envelope) else { return false };
    let Ok(value) = document.claims::<serde_json::Value>() else { return false };
    if let Ok(plain) = serde_json::from_slice::<serde_json::Value>(input) {
        assert_eq!(canonical_digest(&plain), canonical_digest(&value));
    }
    assert!(document.verify(&[]).is_err());
    true
}

/// The manifest, then the files' contents. The input is also tried as a whole change set.
fn change_set(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let length = (parts.head.len() as u64).to_be_bytes();
    fuzzing::change_set(input.to_vec());
    fuzzing::change_set([parts.get("contents"), parts.head, &length].concat())
}

/// A project's policy can only tighten.
fn policy(input: &[u8]) -> bool {
    let Ok(document) = Document::decode("policy.toml".as_ref(), input) else { return false };
    let Ok(layer) = Layer::from_document(&document) else { return false };
    _ = (layer.unreachable(), layer.check_findings(&["shell:download"]));
    _ = layer.first_looser_than(&Layer::defaults());
    let findings = [Finding {
        id: "shell:download".into(),
        detector: "shell".into(),
        category: Category::Network,
        severity: Severity::High,
        confidence: Confidence::High,
        title: "".into(),
        description: "".into(),
        location: None,
        evidence: None,
        within: Vec::new(),
        intel: Vec::new(),
    }];
    let context = Context {
        purpose: Purpose::Run,
        source: SourceKind::Url,
        hosts: vec!["example.com".into()],
        content_type: ContentType::Shell,
        digest: Digest::of(""),
        pinned: false,
        shim: false,
        size: 1000,
        attestations: Some(Vec::new()),
        is_vouched_for: true,
    };
    let own = Policy::new(Layer::defaults().under(layer.clone()), None, Layer::default());
    _ = (own.describe(), own.digest(), own.decide(&findings, &context));
    let action =
        |project| Policy::new(Layer::defaults(), None, project).decide(&findings, &context).action;
    assert!(action(layer) >= action(Layer::default()));
    true
}

/// Reads each value of a configuration in every way that a key can ask for.
fn settings(input: &[u8]) -> bool {
    fn read(value: &Value) {
        _ = (value.line(), value.text(), value.flag(), value.size(), value.seconds());
        _ = (value.number::<u16>(), value.path(), value.one_of(&["one", "other"]));
        _ = value.each(|item| {
            item.table(|table| {
                table.take_all().iter().for_each(read);
                Ok(())
            })
        });
    }
    let Ok(document) = Document::decode("config.toml".as_ref(), input) else { return false };
    _ = document.give("key", document.text()).json();
    let Ok(mut root) = document.root() else { return false };
    for value in root.take_all() {
        _ = value.json();
        read(&value);
    }
    document.root().is_ok_and(|unread| unread.finish().is_err())
}

/// Values of one line, from flags and files, and what takes credentials out of them.
fn values(input: &[u8]) -> bool {
    let text = text(input);
    _ = (packages::redact(&text), without_keys(&text), Address::new(&text), text.parse::<Key>());
    fuzzing::names(&text);
    // Nothing that a shell acts on may vanish from a command that a person approves.
    let operators = |text: &str| text.replace(|c| !"\"'$()`;|&<> \n\\".contains(c), "");
    let shown: String = packages::redact_command(&text).iter().map(Untrusted::raw).collect();
    assert_eq!(operators(&shown), operators(&text));
    let time = units::parse_duration(&text, Duration::from_secs(1)).map(units::duration);
    // A reference is shown as other untrusted text is, which may cut it short.
    let secret = text.parse::<Secret>().map(|secret| secret.to_string());
    assert!(secret.iter().flat_map(|shown| shown.chars()).all(is_printable));
    round_trips::<Check>(&text)
        | round_trips::<Digest>(&text)
        | round_trips::<PublicKey>(&text)
        | secret.is_ok()
        | round_trips::<ContentType>(&text)
        | units::parse_size(&text).map(units::size).is_ok()
        | time.is_ok()
}

/// An index or a manifest, then a key and signatures.
fn sets(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let key = text(parts.get("key"));
    round_trips::<SetKey>(&key);
    if let Ok(key) = key.parse::<SetKey>() {
        let trust = Trust::from(key);
        assert!(trust.signers_of(b"what nobody signed", parts.get("signatures")).is_empty());
    }
    if let Ok(manifest) = toml::from_slice::<Manifest>(parts.head) {
        _ = manifest.check();
    }
    let Ok(index) = Index::parse(parts.head) else { return false };
    let written = serde_json::to_vec(&index).expect("an index serialises");
    Index::parse(&written).expect("what was written");
    index.check_plugins().is_ok()
}
