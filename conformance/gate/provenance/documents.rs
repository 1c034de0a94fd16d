//! SBOM and VEX documents: what the receipt records of them, and that they decide nothing.

use std::fs;

use arbitraitor_core::Digest;
use serde_json::{Value, json};

use crate::support::*;

/// Each fixture, its flag, and its format.
const DOCUMENTS: [(&str, &str, &str); 6] = [
    ("cyclonedx.json", "sbom", "CycloneDX 1.6"),
    ("spdx.json", "sbom", "SPDX 2.3"),
    ("tags.spdx", "sbom", "SPDX 2.3"),
    ("cyclonedx-vex.json", "vex", "CycloneDX 1.4"),
    ("openvex.json", "vex", "OpenVEX 0.2.0"),
    ("csaf.json", "vex", "CSAF 2.0"),
];

#[test]
fn each_format_is_recorded_and_its_packages_become_indicators() {
    let (user, flags) = describing(&fixture("tool.sh"));
    let receipt = user.run(&format!("inspect tool.sh --json {flags}")).exits(0).json();
    let documents = receipt["documents"].as_array().unwrap();
    assert_eq!(documents.len(), DOCUMENTS.len());
    for (document, (name, kind, format)) in documents.iter().zip(DOCUMENTS) {
        let said = ["kind", "format", "subject", "digest"].map(|key| &document[key]);
        assert_eq!(json!(said), json!([kind, format, "this_artifact", Digest::of(fixture(name))]));
    }
    assert_eq!(documents[0]["package_count"], 4);
    assert_eq!(documents[0]["gaps"][2], "hash: not given for 2 of 4 packages");
    assert_eq!(
        documents[0]["ai"][1],
        json!(["model-properties", "guesser 7: task: classification"])
    );
    assert_eq!(
        documents[5]["statements"][1],
        json!({
            "vulnerability": "CVE-2099-0001", "status": "not_affected",
            "products": ["pkg:generic/tool@1.0", "tool 1.0 on Linux"],
            "justification": "vulnerable_code_not_present",
        })
    );
    let indicators = receipt["indicators"].as_array().unwrap();
    let digest = Digest::of("part\n").hex();
    for (kind, value) in [("package", "pkg:pypi/left-pad@0.4"), ("sha256", &digest)] {
        let is_it = |it: &&Value| it["kind"] == kind && it["value"] == value;
        assert_eq!(indicators.iter().filter(is_it).count(), 1, "{value}: {indicators:?}");
    }
}

#[test]
fn no_statement_or_model_card_changes_a_verdict() {
    for (script, code) in [(PASS, 0), (WARN, 10), (PROMPT, 21), (BLOCK, 30)] {
        let (user, flags) = describing(script);
        let bare = user.run("inspect tool.sh --json").exits(code).json();
        // The VEX says that this very finding does not apply.
        if let Some(id) = bare["findings"][0]["id"].as_str() {
            user.write("openvex.json", user.read("openvex.json").replace("CVE-2099-0001", id));
        }
        let described = user.run(&format!("inspect tool.sh --json {flags}")).exits(code).json();
        assert_eq!(described["documents"][4]["subject"], "this_artifact");
        assert!(bare["verdict"].is_string());
        for key in ["verdict", "findings"] {
            assert_eq!(described[key], bare[key], "{key}");
        }
    }
}

#[test]
fn an_invalid_or_misplaced_document_releases_nothing() {
    let (user, _) = describing(PASS);
    user.write("nameless.json", user.read("cyclonedx.json").replace(r#""name": "Left_Pad","#, ""));
    user.write("short.spdx", user.read("tags.spdx").replace("SHA1:", "SHA512:"));
    user.write("bom.xml", "<bom/>");
    user.write("other.json", fixture("spdx.json"));
    for (flags, code, error, cause) in [
        ("--sbom nameless.json", 42, "invalid", "`components[0].components[0].name` is missing"),
        ("--sbom short.spdx", 42, "invalid", "on line 24"),
        ("--sbom bom.xml", 42, "invalid", "CycloneDX JSON"),
        ("--sbom openvex.json", 42, "invalid", "belongs to --vex"),
        ("--vex spdx.json", 42, "invalid", "belongs to --sbom"),
        ("--sbom spdx.json --sbom other.json", 32, "mismatch", "other bytes"),
    ] {
        user.run(&format!("fetch tool.sh -o out {flags}")).refuses(code, cause);
        assert!(!user.path("out").exists());
        let receipt = user.run(&format!("inspect tool.sh --json {flags}")).exits(code).json();
        assert_eq!(receipt["outcome"]["error"], format!("document_{error}"));
    }
}

#[test]
fn a_document_saved_on_windows_is_read_from_a_url() {
    let user = User::with_config(LOOPBACK);
    user.write("tool.sh", fixture("tool.sh"));
    let text = format!("\u{feff}{}", fixture("tags.spdx").replace('\n', "\r\n"));
    let server = serving(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let line = format!("inspect tool.sh --json --sbom {}", server.url("/tool.spdx"));
    assert_eq!(user.run(&line).exits(0).json()["documents"][0]["subject"], "this_artifact");
}

#[test]
fn what_npm_writes_is_read_in_both_formats() {
    if !has_programs("npm unshare") || !can_isolate() {
        return;
    }
    let user = User::new();
    user.write("tool.sh", PASS);
    let app = json!({ "name": "app", "version": "1.0.0", "dependencies": { "@a/b": "2" } });
    user.write("package.json", app.to_string());
    user.shell("mkdir -p node_modules/@a/b").exits(0);
    user.write("node_modules/@a/b/package.json", r#"{ "name": "@a/b", "version": "2.0.0+c" }"#);
    for format in ["cyclonedx", "spdx"] {
        let npm = "unshare --map-current-user --net npm sbom --offline --no-update-notifier";
        user.shell(&format!("{npm} --sbom-format {format} > {format}.json")).exits(0);
        let receipt = user.run(&format!("inspect tool.sh --json --sbom {format}.json")).exits(0);
        let document = &receipt.json()["documents"][0];
        assert_eq!(document["subject"], "unstated");
        assert_eq!(document["packages"][1]["purl"], "pkg:npm/%40a/b@2.0.0+c");
        assert!(document["gaps"].to_string().contains("hash: not given for 2 of 2 packages"));
    }
}

#[test]
fn a_document_of_the_largest_size_is_read_and_counted_in_full() {
    let mut text = String::from(r#"{"bomFormat":"CycloneDX","specVersion":"1.6","components":["#);
    let mut count = 0;
    while text.len() < (16 << 20) - 200 {
        count += 1;
        text += &format!(
            r#"{{"type":"library","bom-ref":"part-{count}@1.0.0","name":"part-{count}","version":"1.0.0","purl":"pkg:npm/part-{count}@1.0.0"}},"#
        );
    }
    let user = User::new();
    user.write("tool.sh", PASS);
    user.write("large.json", format!("{}]}}", text.trim_end_matches(',')));
    let receipt = user.run("inspect tool.sh --json --sbom large.json").exits(0).json();
    assert_eq!(receipt["documents"][0]["package_count"], count);
    assert_eq!(receipt["documents"][0]["packages"].as_array().unwrap().len(), 2000);
}

/// A user with `script` as tool.sh and every fixture altered to describe it, and the flags for them.
fn describing(script: &str) -> (User, String) {
    let user = User::new();
    user.write("tool.sh", script);
    let (usual, own) = (Digest::of(fixture("tool.sh")).hex(), Digest::of(script).hex());
    let flags = DOCUMENTS.map(|(name, kind, _)| {
        user.write(name, fixture(name).replace(&usual, &own));
        format!("--{kind} {name}")
    });
    (user, flags.join(" "))
}

fn fixture(name: &str) -> String {
    fs::read_to_string(checkout("fixtures/documents").join(name)).unwrap()
}
