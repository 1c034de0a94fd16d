//! What a verifier is given, and which of its answers are taken.

use arbitraitor_core::{
    Digest,
    plugins::{Content, Failure, Plugins as _},
    provenance::verifier::{Answer, Material, Outcome, Request},
};
use serde_json::json;

use crate::{Bench, broken};

#[test]
fn a_signer_comes_back_with_claims_and_a_rejection_with_its_reason() {
    let outcome = |signature| json!(verify(signature, "alice").unwrap().outcome);
    assert_eq!(
        outcome("alice:DIGEST:facts"),
        json!({ "verified": { "identity": "alice", "claims": { "facts": "a.txt 5 1234" } } })
    );
    for (signature, reason) in
        [("bob:DIGEST", "untrusted"), ("alice:00", "mismatch"), ("", "malformed")]
    {
        assert_eq!(outcome(signature)["rejected"]["reason"], reason);
    }
    assert_eq!(verify("", "alice").unwrap().remember, [material("1.root.json", "root")]);
    broken(verify("PANIC", "alice"), "the provenance gave up");
}

#[test]
fn a_signer_that_policy_could_mistake_is_refused() {
    broken(verify(":DIGEST", ""), "named no signer");
    broken(verify("alice:DIGEST:issuer:issuer", "alice"), "two claims under one name");
    let long = "a".repeat(4097);
    broken(verify(&format!("{long}:DIGEST"), &long), "over 4 KiB");
}

#[test]
fn a_verifier_may_ask_only_for_new_files_beside_the_signature() {
    let needs = |name: &str| verify(&format!("needs:{name}"), "alice");
    assert_eq!(needs("roles/a.json").unwrap().outcome, Outcome::Needs(vec!["roles/a.json".into()]));
    for name in ["", "/a", "../a", "a/../../b", "a\\b", "//a.invalid/", "https://a.invalid/"] {
        broken(needs(name), "outside the signature's folder");
    }
    for name in ["1.root.json", "2.root.json"] {
        broken(needs(name), "already told of");
    }
}

fn verify(signature: &str, trusted: &str) -> Result<Answer, Failure> {
    let digest = Digest::of("hello");
    let request = Request {
        scheme: "thing".into(),
        name: "a.txt".into(),
        signature: signature.replace("DIGEST", &digest.hex()).into(),
        attachments: vec![material("1.root.json", "root")],
        absent: vec!["2.root.json".into()],
        trust: vec![material("key", trusted)],
        now: 1234,
    };
    Bench::new("provenance").host().verify(
        "kept",
        Content::memory("hello".into()),
        digest,
        &request,
    )
}

fn material(name: &str, text: &str) -> Material {
    Material { name: name.into(), bytes: text.into() }
}
