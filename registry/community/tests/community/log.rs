//! Verification of the log.

use arbitraitor_community_protocol::{
    Action, Entry, Feed, Listing, LogError, Page, Position, Progress, Severity, Verifier,
};
use jiff::Timestamp;
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::json;

use crate::support::{service, urgent, with};

fn log(size: usize) -> Vec<Entry> {
    let head = Position::start().head;
    let entry = |index| {
        json!({
            "index": 0, "timestamp": "2026-06-23T12:00:00Z", "action": "approve",
            "id": format!("ind-{index}"), "indicator": {"type": "domain", "value": "evil.invalid"},
            "submitter": "user:a", "reviewer": "reviewer:b", "reason": "Confirmed",
            "evidence": ["a note"], "severity": "high", "confidence": "high", "tags": ["x"],
            "previous_hash": head, "hash": head,
        })
    };
    chained((0..size).map(|index| serde_json::from_value(entry(index)).unwrap()).collect())
}

/// What a forger does after a change.
fn chained(mut entries: Vec<Entry>) -> Vec<Entry> {
    let mut position = Position::start();
    for entry in &mut entries {
        (entry.index, entry.previous_hash) = (position.size, position.head);
        entry.hash = entry.computed_hash();
        position = entry.position();
    }
    entries
}

fn end(entries: &[Entry]) -> Position {
    let head = entries.last().map_or(Position::start().head, |entry| entry.hash);
    Position { size: entries.len() as u64, head }
}

fn verify(mut verifier: Verifier, all: &[Entry], per_page: usize) -> Result<Position, LogError> {
    let Position { size, head } = end(all);
    loop {
        let entries = all.iter().skip(verifier.position().size as usize).take(per_page);
        let page =
            Page { log_version: "1.0".into(), size, head, entries: entries.cloned().collect() };
        if verifier.accept(&page)? == Progress::Complete {
            return Ok(verifier.position());
        }
    }
}

const CHANGES: u8 = 16;

fn change(entries: &mut Vec<Entry>, how: u8, at: usize, other: usize) {
    let entry = &mut entries[at];
    match how {
        0 => entry.timestamp = Timestamp::UNIX_EPOCH,
        1 => entry.action = Action::Reject,
        2 => entry.id.push('0'),
        3 => entry.indicator.value.insert(0, 'x'),
        4 => entry.indicator.versions.push("1".into()),
        5 => entry.submitter.push('x'),
        6 => entry.reviewer = None,
        7 => entry.reason.push(' '),
        8 => entry.evidence.clear(),
        9 => entry.severity = Severity::Medium,
        10 => entry.confidence = Default::default(),
        11 => entry.tags.clear(),
        12 => drop(entries.remove(at)),
        13 => entries.truncate(at),
        14 => entries.swap(at, other),
        _ => entries[at] = entries[other].clone(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_alteration_removal_or_reordering_is_detected(
        size in 2..8usize, how in 0..CHANGES, at: Index, step: Index, per_page in 1..5usize,
    ) {
        let honest = log(size);
        let known = end(&honest);
        let pinned = || Verifier::default().pin(known).unwrap();
        prop_assert_eq!(verify(pinned(), &honest, per_page), Ok(known));

        let mut changed = honest;
        let at = at.index(size);
        change(&mut changed, how, at, (at + 1 + step.index(size - 1)) % size);
        prop_assert!(verify(pinned(), &changed, per_page).is_err());
        // Only the loss of its end leaves a chain whole.
        let is_whole = how == 13 || (how == 12 && at == size - 1);
        prop_assert_eq!(verify(Verifier::default(), &changed, per_page).is_ok(), is_whole);

        let grown = chained([changed.clone(), log(12).split_off(9)].concat());
        for forged in [chained(changed), grown] {
            prop_assert!(verify(Verifier::default(), &forged, per_page).is_ok());
            prop_assert!(verify(pinned(), &forged, per_page).is_err());
        }
    }
}

#[test]
fn each_way_of_failing_has_its_name() {
    let entries = log(3);
    let resumed = |size| {
        let mut verifier = Verifier::default();
        entries.iter().take(size).for_each(|entry| verifier.follow(entry).unwrap());
        verifier
    };
    assert_eq!(verify(resumed(1), &entries, 1), Ok(end(&entries)));
    assert_eq!(verify(resumed(3), &entries, 1), Ok(end(&entries)));
    assert_eq!(
        verify(resumed(3), &entries[..2], 1),
        Err(LogError::Shortened { size: 2, known: 3 })
    );
    assert_eq!(verify(resumed(1), &entries, 0), Err(LogError::Withheld { index: 1 }));
    assert_eq!(
        resumed(2).pin(end(&entries[..1])).err(),
        Some(LogError::OldPin { size: 1, known: 2 })
    );
    let other = Position { size: 2, head: entries[0].hash };
    assert_eq!(resumed(2).pin(other).err(), Some(LogError::Rewritten { size: 2 }));
    let page = Page { log_version: "2.0".into(), size: 0, head: other.head, entries: vec![] };
    assert_eq!(resumed(0).accept(&page), Err(LogError::Version));
    assert!(serde_json::from_value::<Entry>(with(json!(entries[0]), "unhashed", 1)).is_err());
}

#[test]
fn a_feed_that_departs_from_the_log_is_detected() {
    let entries = log(3);
    let mut listing = Listing::default();
    entries[..2].iter().for_each(|entry| listing.apply(entry));
    let audit = |alter: fn(&mut Feed)| {
        let mut feed = Feed {
            feed_version: "1.0".into(),
            generated_at: Timestamp::UNIX_EPOCH,
            log: end(&entries[..2]),
            indicators: listing.indicators().cloned().collect(),
        };
        alter(&mut feed);
        verify(Verifier::auditing(feed)?, &entries, 5).map(drop)
    };
    let differs = |size| Err(LogError::FeedDiffers { size });
    assert_eq!(audit(|_| ()), Ok(()));
    assert_eq!(audit(|feed| feed.indicators.truncate(1)), differs(2));
    assert_eq!(audit(|feed| feed.indicators.extend_from_within(1..)), differs(2));
    assert_eq!(audit(|feed| feed.indicators[0].value = "other.invalid".into()), differs(2));
    assert_eq!(audit(|feed| feed.log = Position::start()), differs(0));
    assert_eq!(audit(|feed| feed.log.size = 4), Err(LogError::Shortened { size: 3, known: 4 }));
}

#[test]
fn a_long_log_comes_in_pages() {
    let service = service!();
    let token = service.token("own", "submitter", "verified");
    // Quotes double in JSON, so 36 of these fill more than a page.
    let evidence = vec![json!({"type": "text", "value": "\"".repeat(1900)}); 8];
    for number in 0..36 {
        let body = urgent("domain", &format!("{number}.invalid"));
        service.post(&token, "indicators", with(body, "evidence", evidence.clone())).ok();
    }
    let mut verifier = Verifier::auditing(service.public("feed")).unwrap();
    for expected in [Progress::More, Progress::Complete] {
        let page = service.public(&format!("log?start={}", verifier.position().size));
        assert_eq!(verifier.accept(&page), Ok(expected));
    }
    let beyond: Page = service.public("log?start=99");
    assert_eq!((beyond.size, beyond.entries.len()), (36, 0));
}
