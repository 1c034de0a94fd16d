//! The kept engine, which is a detector that is given its rules.

use std::fs;

use arbitraitor_core::plugins::Plugins as _;
use serde_json::json;

use crate::{Bench, call};

fn with_rules(rules: &str) -> Bench {
    let manifest = json!({
        "name": "yara", "world": "detector", "description": "A fixture", "content_types": ["*"],
        "runs_rules": true, "findings": { "yara:any-rule": "A word was found." },
    });
    let manifest = serde_json::from_value(manifest).unwrap();
    let mut bench = Bench { manifest, code: crate::kept("engine"), ..Bench::new("detector") };
    let path = bench.home.path().join("words.yar");
    fs::write(&path, rules).unwrap();
    bench.settings.rules.push(path);
    bench
}

#[test]
fn it_scans_with_what_it_compiled() {
    let bench = with_rules("apple\npear\n");
    let findings = bench.host().detect("yara", call("a ripe pear")).unwrap().findings;
    let ids: Vec<_> = findings.iter().map(|finding| finding.id.raw()).collect();
    assert_eq!(ids, ["yara:pear"]);
}

#[test]
fn its_problems_have_their_places() {
    let bench = with_rules("apple\n\npear\n");
    let host = bench.host();
    let rules = host.rules().unwrap();
    let compiled = host.compile(&rules).unwrap();
    let [problem] = &compiled.problems[..] else { panic!("{} problems", compiled.problems.len()) };
    assert!(problem.is_error && problem.place(&rules).ends_with("words.yar:2:1"));
    assert_eq!(problem.message.raw(), "words.yar lacks a word");
    assert_eq!(compiled.counts, [3]);
}
