//! Threat feeds, their tables on disk, and the community service's messages.

use std::{io::Write as _, os::unix::fs::FileExt as _};

use arbitraitor_community_protocol::{self as protocol, Checkpoint, Submission, Verifier};
use arbitraitor_core::finding::Confidence;
use arbitraitor_intel_community::Community;
use arbitraitor_intel_custom::Custom;
use arbitraitor_intel_osv::Osv;
use arbitraitor_intel_urlhaus::Urlhaus;
use arbitraitor_sdk::{
    Artifact,
    intelligence::{Context, Intelligence, Query, Reading},
};

use super::{round_trips, target};
use crate::{
    GZIP, Target,
    borrowed::{
        archives::{Zipped, compress, file, zip},
        flags,
        table::{Table, Writer},
    },
    input::{Parts, first_line, text},
    intelligence::{Entry, Kind},
    keys::{Key, questions},
    normal::{Normal, recognise},
    seeds::files,
};

const COMMON: &str = "components/intel/common/src";
const KINDS: [Kind; 5] = [Kind::Package, Kind::Sha256, Kind::Address, Kind::Domain, Kind::Url];

pub const TARGETS: &[Target] = &[
    target(
        "urlhaus",
        |it| read::<Urlhaus>(it, "urlhaus"),
        &["components/intel/urlhaus/src", COMMON],
    )
    .seeded(fixtures),
    target("osv", |it| read::<Osv>(it, "osv"), &["components/intel/osv/src", COMMON]).seeded(
        || {
            let record = files("fixtures/feeds/osv.json").concat();
            let tar = file("osv/malicious/a.json", &text(&record));
            vec![zip(&[Zipped::new("a.json", 0, &record)]), compress(GZIP, &tar), tar, record]
        },
    ),
    target("custom-feed", custom, &["components/intel/custom/src", COMMON]).seeded(fixtures),
    target("community-feed", community_feed, &["components/intel/community/src", COMMON])
        .seeded(|| files("fixtures/feeds/community.json")),
    target("indicators", indicators, &["kernel/drivers/feeds/src/normal.rs"]),
    target("feed-table", table, &[]),
    target("community", community, &["registry/community/protocol/src"]),
];

fn fixtures() -> Vec<Vec<u8>> {
    files("fixtures/feeds")
}

fn custom(input: &[u8]) -> bool {
    read::<Custom>(input, "json") | read::<Custom>(input, "csv")
}

fn community_feed(input: &[u8]) -> bool {
    if let Ok(feed) = serde_json::from_slice(input) {
        _ = Verifier::auditing(feed);
    }
    read::<Community>(input, "community")
}

/// The feed, then its settings. What it lists is looked up, at each of the versions that it names.
fn read<I: Intelligence>(input: &[u8], format: &str) -> bool {
    let parts = Parts::of(input);
    let context = Context { now: 1_790_000_000, settings: parts.values(), ..Context::new(format) };
    let mut entries = Vec::new();
    let reading = I::read(&Artifact::from_bytes(parts.head), &context, &mut entries);
    assert!(reading.is_ok() || !parts.named.is_empty(), "{reading:?}");
    entries.truncate(8);
    let mut queries = Vec::new();
    for entry in &entries {
        let versions = entry.versions.iter().take(4).flat_map(|it| [&it.first, &it.last]);
        let query = |version| Query { version, ..Query::new(entry.kind, &entry.value) };
        queries.extend(versions.cloned().chain([None]).map(query));
    }
    for hit in I::lookup(&queries, &entries, &context).unwrap_or_default() {
        assert_eq!(queries[hit.query as usize].kind, hit.entry.kind);
    }
    matches!(reading, Ok(Reading::Complete(_))) && !entries.is_empty()
}

/// What a feed lists is found when the same text is seen.
fn indicators(input: &[u8]) -> bool {
    let text = text(input);
    for normal in KINDS.into_iter().filter_map(|kind| Normal::new(kind, &text)) {
        let key = Key::of(&normal);
        let asked = questions(&normal, &[key.shape.clone()].into());
        assert!(asked.iter().any(|(_, keys)| keys.contains(&key)), "{normal:?}");
    }
    recognise(&text).is_some()
}

/// Pairs of a place and a byte to damage a table with, then its entries. None may become a miss.
fn table(input: &[u8]) -> bool {
    let (damage, listed) = first_line(input);
    let entry = |value: &str| Entry {
        kind: Kind::Domain,
        value: value.into(),
        versions: Vec::new(),
        confidence: Confidence::High,
        confirmed: false,
        last_seen: None,
        details: Vec::new(),
    };
    let key = |value: &str| Key { shape: "domain".into(), text: value.into() };
    let listed = text(listed);
    let mut file = tempfile::tempfile().expect("a scratch file");
    let mut writer = Writer::new(&file);
    listed.lines().for_each(|value| writer.add(key(value), entry(value)).expect("room"));
    let layout = writer.finish().expect("room");
    file.flush().expect("room");
    let size = file.metadata().expect("its size").len();
    let numbers: Vec<u64> = damage.split(' ').filter_map(|it| it.parse().ok()).collect();
    for [at, byte] in numbers.as_chunks().0 {
        file.write_all_at(&[*byte as u8], at % size).expect("room");
    }
    let table = Table::open(file, layout).expect("its length is the same");
    for value in listed.lines() {
        match table.get(&key(value)) {
            Ok(found) => assert!(found.contains(&entry(value))),
            Err(_) => assert!(numbers.len() >= 2),
        }
    }
    !listed.is_empty()
}

/// The client and the service each check a submission, and must agree on its spelling.
fn community(input: &[u8]) -> bool {
    round_trips::<Checkpoint>(&text(input));
    _ = protocol::check_text("text", &text(input), 2048);
    if let Ok(mut page) = serde_json::from_slice::<protocol::Page>(input) {
        // A hostile service can hash what it likes.
        let mut head = protocol::Position::start().head;
        for entry in &mut page.entries {
            entry.previous_hash = head;
            entry.hash = entry.computed_hash();
            head = entry.hash;
        }
        page.head = head;
        return Verifier::default().accept(&page).is_ok();
    }
    let submission = serde_json::from_slice::<Submission>(input).ok();
    let Some(checked) = submission.and_then(|it| it.checked().ok()) else { return false };
    assert_eq!(checked.checked().as_ref(), Ok(&checked));
    flags::of(&checked, &["shared.invalid".into()]);
    true
}
