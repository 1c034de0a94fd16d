//! What is taken from each format.

use arbitraitor_sdk::inventory::{Document, Reading, Subject};

use crate::{DIGEST, FIXTURES, fixture, kind, read, valid};

#[test]
fn cyclonedx_gives_nested_packages_facts_gaps_and_ai() {
    let document = valid("cyclonedx.json", &[]);
    assert_eq!(
        packages(&document),
        [
            "tool 1.0 pkg:generic/tool@1.0",
            "@tool/parser 3.2.1 pkg:npm/%40tool/parser@3.2.1",
            "Left_Pad 0.4 pkg:pypi/left-pad@0.4",
            "guesser 7 -",
        ]
    );
    let digest = document.packages[2].sha256.as_ref().unwrap();
    assert!(fixture("cyclonedx.json").contains(&digest.to_uppercase()));
    assert_eq!(*digest, digest.to_lowercase());
    assert_eq!(
        pairs(&document.facts)[1..],
        [
            "name = tool",
            "created = 2026-02-28T12:00:00Z",
            "author = Tool project",
            "tool = lister 2.1",
            "lifecycle = build",
            "coverage = complete",
            "cryptographic-asset = algorithm Ed25519",
        ]
    );
    assert_eq!(
        document.gaps,
        [
            "producer: not given for 3 of 4 packages",
            "identifier: not given for 1 of 4 packages",
            "hash: not given for 2 of 4 packages",
            "licence: not given for 2 of 4 packages",
            "dependencies: not given for 1 of 4 packages",
        ]
    );
    assert_eq!(
        pairs(&document.ai),
        [
            "model-properties = guesser 7: machine-learning-model",
            "model-properties = guesser 7: task: classification",
            "data-properties = guesser 7: datasets: type=dataset, name=typos",
            "system-level-properties = guesser 7: useCases: suggests commands",
            "infrastructure = guesser 7: environmentalConsiderations: name=trained on, value=one laptop",
            "security-properties = guesser 7: ethicalConsiderations: name=can be poisoned",
        ]
    );
}

#[test]
fn spdx_reads_the_same_in_both_syntaxes() {
    let document = valid("spdx.json", &[]);
    assert_eq!(document, valid("tags.spdx", &[]));
    assert_eq!(document, valid("spdx.json", &[("\"purl\"", "\" PURL\"")]));
    assert_eq!(document.format, "SPDX 2.3");
    assert_eq!(packages(&document), ["tool 1.0 -", "parser 3.2.1 pkg:npm/%40tool/parser@3.2.1"]);
    assert_eq!(document.gaps[0], "generation context: not given");
    assert!(document.gaps.contains(&"licence: not given for 1 of 2 packages".into()));

    let second = "ExternalRef: PACKAGE-MANAGER purl pkg:github/tool/parser\nExternalRef:";
    let document = valid("tags.spdx", &[("ExternalRef:", second)]);
    assert_eq!(packages(&document)[1], "parser 3.2.1 pkg:github/tool/parser@3.2.1");
    assert_eq!(document.packages.len(), 3);
}

#[test]
fn each_vex_format_gives_statements() {
    let openvex = valid("openvex.json", &[]);
    assert_eq!(
        statements(&openvex),
        [
            "CVE-2099-0001 Status::NotAffected [pkg:pypi/left-pad@0.4 in pkg:generic/tool@1.0] \
             vulnerable_code_not_in_execute_path",
            "CVE-2099-0002 Status::Affected [https://tool.invalid/releases/0.9] -",
        ]
    );
    assert_eq!(
        packages(&openvex),
        ["tool 1.0 pkg:generic/tool@1.0", "left-pad 0.4 pkg:pypi/left-pad@0.4"]
    );
    assert_eq!(
        statements(&valid("cyclonedx-vex.json", &[])),
        [
            "CVE-2099-0001 Status::NotAffected [pkg:generic/tool, \
             urn:cdx:7d1f0c52-3a44-4b6e-9c1d-52e0a8b7f310/1#pad] code_not_reachable",
            "CVE-2099-0002 Status::Affected [pkg:generic/tool 0.9] -",
            "CVE-2099-0002 Status::NotAffected [pkg:generic/tool 1.0] -",
        ]
    );
    let later = valid(
        "csaf.json",
        &[
            (r#""document": {"#, r#""$schema": "https://csaf.invalid/", "document": {"#),
            (r#""2.0","#, r#""2.1", "distribution": { "tlp": { "label": "CLEAR" } },"#),
            (r#""purl": "pkg:generic/tool@1.0""#, r#""purls": ["pkg:generic/tool@1.0"]"#),
            ("relationships", "product_paths"),
            (r#""category": "installed_on", "product"#, r#""beginning_product"#),
            (r#""relates_to"#, r#""subpaths": [{ "category": "installed_on", "next"#),
            (r#""linux","#, r#""linux" }],"#),
        ],
    );
    assert_eq!(later.format, "CSAF 2.1");
    for csaf in [valid("csaf.json", &[]), later] {
        assert_eq!(packages(&csaf), ["tool 1.0 pkg:generic/tool@1.0"]);
        assert_eq!(
            statements(&csaf),
            [
                "CVE-2099-0001 Status::Affected [tool 0.9] -",
                "CVE-2099-0001 Status::NotAffected [pkg:generic/tool@1.0, tool 1.0 on Linux] \
                 vulnerable_code_not_present",
            ]
        );
    }
}

#[test]
fn only_an_sbom_whose_every_subject_differs_is_of_other_bytes() {
    let other = "0".repeat(64);
    for name in FIXTURES {
        assert_eq!(valid(name, &[]).subject, Subject::ThisArtifact, "{name}");
        assert_eq!(valid(name, &[(DIGEST, &DIGEST.to_uppercase())]).subject, Subject::ThisArtifact);
        let expected = if kind(name) == "sbom" { Subject::OtherBytes } else { Subject::Unstated };
        assert_eq!(valid(name, &[(DIGEST, &other)]).subject, expected, "{name}");
    }
    let two = ("SPDXRef-tool DEPENDS_ON", "SPDXRef-DOCUMENT DESCRIBES");
    assert_eq!(valid("tags.spdx", &[two]).subject, Subject::ThisArtifact);
    assert_eq!(valid("tags.spdx", &[two, (DIGEST, &other)]).subject, Subject::Unstated);
    // A part's digest does not make the part the subject.
    let part = ("DESCRIBES SPDXRef-tool", "DESCRIBES SPDXRef-parser");
    assert_eq!(valid("tags.spdx", &[part]).subject, Subject::Unstated);
    assert_eq!(valid("cyclonedx.json", &[("SHA-256", "SHA3-256")]).subject, Subject::Unstated);
    let scanned = [
        (r#""application", "bom-ref""#, r#""file", "bom-ref""#),
        (r#""1.0""#, &format!(r#""sha256:{DIGEST}""#)),
        ("SHA-256", "SHA3-256"),
    ];
    assert_eq!(valid("cyclonedx.json", &scanned).subject, Subject::ThisArtifact);
}

#[test]
fn any_editors_encoding_reads_the_same() {
    for name in FIXTURES {
        let text = format!("\u{feff}{}", fixture(name).replace('\n', "\r\n"));
        let wide = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        for bytes in [text.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
            assert_eq!(read(kind(name), bytes).unwrap(), Reading::Valid(valid(name, &[])));
        }
    }
}

#[test]
fn what_real_tools_and_later_versions_write_is_let_by() {
    let twice = r#"{ "type": "library", "bom-ref": "pad", "name": "Left_Pad", "version": "0.4",
        "purl": "pkg:PyPI/Left_Pad@0.4", "hashes": null }, { "type": "cryptographic-asset""#;
    let document = valid("cyclonedx.json", &[(r#"{ "type": "cryptographic-asset""#, twice)]);
    assert_eq!(document.packages.len(), 5);
    let later = valid("cyclonedx.json", &[(r#""1.6""#, r#""1.9""#), ("library", "new-kind")]);
    assert_eq!(later.format, "CycloneDX 1.9");
    let unexcused = valid("cyclonedx-vex.json", &[(r#", "justification""#, r#", "other""#)]);
    assert!(unexcused.gaps.contains(&"justification: not given for 1 of 2 statements".into()));
}

#[test]
fn facts_are_cut_and_counted() {
    let tools = format!("Creator: Tool: {}\n", "é".repeat(600)).repeat(300);
    let facts = valid("tags.spdx", &[("Created:", &format!("{tools}Created:"))]).facts;
    assert_eq!(facts[199].1, format!("{}…", "é".repeat(512)));
    assert_eq!(pairs(&facts)[200..], ["omitted = 105"]);
}

fn pairs(pairs: &[(String, String)]) -> Vec<String> {
    pairs.iter().map(|(name, value)| format!("{name} = {value}")).collect()
}

fn packages(document: &Document) -> Vec<String> {
    let all = document.packages.iter();
    all.map(|it| format!("{} {} {}", it.name, or_dash(&it.version), or_dash(&it.purl))).collect()
}

fn statements(document: &Document) -> Vec<String> {
    let lines = document.statements.iter().map(|it| {
        let (products, why) = (it.products.join(", "), or_dash(&it.justification));
        format!("{} {:?} [{products}] {why}", it.vulnerability, it.status)
    });
    lines.collect()
}

fn or_dash(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or("-")
}
