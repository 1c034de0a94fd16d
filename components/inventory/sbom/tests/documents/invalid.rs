//! What is refused, and in which words.

use arbitraitor_sdk::{Failure, inventory::Reading};

use crate::{FIXTURES, altered, fixture, kind, read};

#[test]
fn a_flaw_is_named_with_its_place() {
    let (mut name, mut seen) = ("", 0);
    let lines = include_str!("flaws.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let parts: Vec<_> = line.split(" | ").map(|part| part.replace("\\n", "\n")).collect();
        match &parts[..] {
            [from, to, words] => refused(altered(name, &[(from, to)]), words),
            [_] => (name, seen) = (line, seen + 1),
            _ => panic!("{line}"),
        }
    }
    assert_eq!(seen, FIXTURES.len());
}

#[test]
fn the_other_kind_names_its_flag() {
    for name in FIXTURES {
        let other = if kind(name) == "sbom" { "vex" } else { "sbom" };
        refused(read(other, fixture(name)).unwrap(), &format!("belongs to --{}", kind(name)));
    }
}

#[test]
fn other_formats_say_what_is_read() {
    for (bytes, what) in [
        (&b" \n"[..], "it is empty"),
        (b"<?xml version=\"1.0\"?><bom/>", "it is XML"),
        (b"---\nspdxVersion: SPDX-2.3\n", "it is YAML"),
        (br#"{"@context": ["https://spdx.org/rdf/3.0.1/spdx-context.jsonld"]}"#, "it is SPDX 3"),
        (br#"{"payloadType": "application/vnd.in-toto+json"}"#, "it is an attestation"),
        (b"{}", "JSON of no known format"),
        (b"\x1f\x8b\x08", "not UTF-8"),
    ] {
        for words in [what, "SPDX 2.2 or 2.3"] {
            refused(read("sbom", bytes).unwrap(), words);
        }
        refused(read("vex", bytes).unwrap(), "OpenVEX 0.2.0");
    }
    refused(read("sbom", "{\"a\":".repeat(10_000)).unwrap(), "recursion limit");
}

#[test]
fn a_document_past_a_limit_is_not_read_in_part() {
    let limit = |kind, text: String, words| match read(kind, text) {
        Err(Failure::Limit(why)) => assert!(why.contains(words), "{why}"),
        other => panic!("{:?}", other.map(drop)),
    };
    limit("sbom", " ".repeat((16 << 20) + 1), "16 MiB");
    limit("sbom", format!(r#"{{"a":[{}0]}}"#, "0,".repeat(2_000_000)), "2,000,000 values");

    let long = fixture("cyclonedx-vex.json").replace("generic/", &"generic/".repeat(200));
    let many = r#""affects": ["#.to_owned() + &r#"{ "ref": "tool" },"#.repeat(20_000);
    limit("vex", long.replacen(r#""affects": ["#, &many, 1), "19 MiB");

    let group = format!(r#""product_ids": [{}"new""#, r#""new","#.repeat(1000));
    let named = format!(r#"[{}"current"]"#, r#""current","#.repeat(1000));
    let text = fixture("csaf.json").replace(r#""product_ids": ["new""#, &group);
    limit("vex", text.replace(r#"["current"]"#, &named), "1,000,000 products");
}

#[track_caller]
fn refused(reading: Reading, words: &str) {
    match reading {
        Reading::Invalid(why) => assert!(why.contains(words), "expected {words}, not: {why}"),
        Reading::Valid(_) => panic!("valid, though {words}"),
    }
}
