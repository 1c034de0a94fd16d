//! What a reader of documents is given, and which of its answers are taken.

use arbitraitor_core::{
    Digest,
    inventory::Kind,
    plugins::{Content, Failure, Plugins as _},
};
use serde_json::{Value, json};

use crate::{Bench, broken};

#[test]
fn a_document_comes_back_whole_and_a_bad_one_with_its_reason() {
    let digest = Digest::of("hello");
    assert_eq!(
        describe(&format!("part {}", digest.hex())).unwrap()["valid"],
        json!({
            "format": "vex", "subject": "this_artifact", "facts": [["usual", ".thingrc"]],
            "gaps": ["no author"], "ai": [["model", "none"]],
            "packages": [
                { "name": "part", "version": "1", "purl": "pkg:generic/part@1", "sha256": digest },
            ],
            "statements": [{
                "vulnerability": "CVE-2099-0001", "status": "not_affected",
                "products": ["part"], "justification": "unused",
            }],
        })
    );
    assert_eq!(describe("part").unwrap(), json!({ "invalid": "`part` has no digest" }));
}

#[test]
fn a_false_digest_a_panic_and_too_long_an_answer_are_failures() {
    broken(describe("part 00"), "SHA-256 is not one");
    broken(describe("PANIC"), "the inventory gave up");
    let failure = describe("HUGE").unwrap_err();
    assert!(matches!(failure, Failure::Limit(_)), "{failure:?}");
}

fn describe(text: &str) -> Result<Value, Failure> {
    let (mut bench, document) = (Bench::new("inventory"), Content::memory(text.into()));
    bench.manifest.handles = vec!["vex".into()];
    bench.host().describe("kept", Kind::Vex, document, Digest::of("hello")).map(|it| json!(it))
}
