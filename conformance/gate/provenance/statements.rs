//! Receipts as in-toto statements, verified by other people's code.

use std::process::Command;

use arbitraitor_core::Digest;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::support::{archive::tar_gz, *};

fn statement(envelope: &str) -> Value {
    let envelope: Value = serde_json::from_str(envelope).unwrap();
    let payload = BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    serde_json::from_slice(&payload).unwrap()
}

#[test]
fn the_verdict_holds_the_whole_receipt_with_its_signature() {
    let user = User::new();
    user.pipe(BLOCK, "scan - --receipt r.json --export-intoto s.json").exits(30);
    user.run("receipt export r.json").exits(0).prints(&user.read("s.json"));
    let mut made = statement(&user.read("s.json"));
    let digest = Digest::of(BLOCK);
    assert_eq!(made["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(made["predicateType"], "https://arbitraitor.dev/verdict/v1");
    assert_eq!(made["subject"], json!([{ "name": digest, "digest": { "sha256": digest.hex() } }]));
    let signature =
        made["predicate"]["provenance"].as_object_mut().unwrap().remove("receipt_signature");
    user.write(
        "again.json",
        json!({ "receipt": made["predicate"], "signature": signature }).to_string(),
    );
    user.run("receipt verify again.json").exits(0);
    assert_eq!(made["predicate"], user.receipt("r.json"));
}

#[test]
fn the_payload_graph_stands_alone() {
    let user = User::new();
    user.write("a.tgz", tar_gz("setup.sh", PASS.as_bytes()));
    user.run("unpack a.tgz -o out --receipt r.json --export-intoto s.json --intoto-predicate payload-graph").exits(0);
    user.run("receipt export r.json --predicate payload-graph -o t.json").exits(0);
    assert_eq!(user.read("s.json"), user.read("t.json"));
    let made = statement(&user.read("s.json"));
    assert_eq!(made["predicateType"], "https://arbitraitor.dev/payload-graph/v1");
    assert_eq!(made["predicate"]["payloads"][0]["digest"], Digest::of(PASS).to_string());
    assert_eq!(made["predicate"]["provenance"]["receipt_signature"]["algorithm"], "ed25519");
    assert!(made["predicate"]["findings"].is_null());
}

#[test]
fn securesystemslib_verifies_a_statement_and_no_altered_one() {
    if !has_python_packages("securesystemslib, cryptography") {
        return;
    }
    let (user, other) = (User::new(), User::new());
    user.pipe(PASS, "scan - --export-intoto s.json").exits(0);
    user.write("key.pem", user.run("receipt key --pem").stdout);
    user.write("other.pem", other.run("receipt key --pem").stdout);
    let mut altered: Value = serde_json::from_str(&user.read("s.json")).unwrap();
    let payload = statement(&user.read("s.json")).to_string().replace("\"pass\"", "\"warn\"");
    altered["payload"] = BASE64_STANDARD.encode(payload).into();
    user.write("altered.json", altered.to_string());
    for (file, key, code) in
        [("s.json", "key.pem", 0), ("altered.json", "key.pem", 1), ("s.json", "other.pem", 1)]
    {
        let arguments =
            [checkout("conformance/verify_statement.py"), user.path(file), user.path(key)];
        let said = if code == 0 { "Valid" } else { "does not hold" };
        Ran::of(Command::new("python3").args(arguments)).exits(code).says(said);
    }
}

#[test]
fn nothing_is_exported_that_the_user_cannot_vouch_for_or_over_another_file() {
    let (user, other) = (User::new(), User::new());
    other.pipe(PASS, "scan - --receipt r.json").exits(0);
    let key = other.run("receipt key").stdout;
    user.configure(&format!("approval.trusted_keys = '{}'", key.trim()));
    user.write("theirs.json", other.read("r.json"));
    user.run("receipt export theirs.json").refuses(32, "somebody else signed");
    other.write("r.json", other.read("r.json").replace("\"pass\"", "\"warn\""));
    other.run("receipt export r.json").refuses(32, "was altered");

    user.run("scan absent --receipt r.json --export-intoto s.json")
        .exits(40)
        .says("no in-toto statement");
    user.run("receipt export r.json").refuses(2, "has no artifact");
    user.write("notes", "mine");
    user.pipe(PASS, "scan - --export-intoto notes").refuses(1, "is no in-toto statement");
    user.pipe(PASS, "fetch - -o s.json --export-intoto s.json").refuses(2, "the same file");
    assert_eq!((user.read("notes"), user.path("s.json").exists()), ("mine".into(), false));
}
