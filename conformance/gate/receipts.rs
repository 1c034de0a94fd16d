//! Receipts: always there, and verifiable by anyone.

use std::{os::unix::fs::PermissionsExt as _, process::Command};

use crate::support::*;

#[test]
fn every_outcome_leaves_a_receipt_that_verifies() {
    let user = User::new();
    let cases = [
        (PASS, "fetch -", 0),
        (WARN, "scan -", 10),
        (PROMPT, "fetch -", 21),
        (BLOCK, "run -", 30),
        ("", "inspect -", 40),
    ];
    for (script, line, code) in cases {
        user.pipe(script, line).exits(code);
    }
    let listed = user.run("receipt list --json").exits(0).json();
    assert_eq!(listed.as_array().unwrap().len(), cases.len());
    for (summary, (.., code)) in listed.as_array().unwrap().iter().rev().zip(cases) {
        assert_eq!(summary["outcome"]["exit_code"], code);
        user.run(&format!("explain {}", summary["id"])).exits(0).says(&format!("exit {code}"));
        user.write(
            "shown.json",
            user.run(&format!("receipt show {}", summary["id"])).exits(0).stdout,
        );
        user.run("receipt verify shown.json").exits(0);
    }
    for (path, mode) in [("", 0o700), ("keys/signing.key", 0o600)] {
        assert_eq!(user.state(path).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn layout_does_not_matter_and_every_other_change_does() {
    let (user, auditor) = (User::new(), User::new());
    user.pipe(WARN, "scan - --receipt r.json").exits(10);
    let signed = user.read("r.json");
    auditor.write(
        "r.json",
        format!("\u{feff}{}", signed.replace('\n', "\r\n\t").replace("warn", r"w\u0061rn")),
    );
    auditor.write("key", user.read(user.state("keys/signing.pub")));
    auditor.run("receipt verify r.json").refuses(32, "not trusted here");
    auditor.run("receipt verify r.json --key key").exits(0);
    auditor
        .run(&format!("receipt verify r.json --key {}", user.run("receipt key").stdout))
        .exits(0);
    user.run(&format!("receipt verify r.json --key {}", auditor.run("receipt key").stdout))
        .exits(32);

    for (altered, cause) in [
        (signed.replace(r#""verdict": "warn""#, r#""verdict": "pass""#), "altered"),
        (
            signed.replace(r#""verdict": "warn""#, r#""verdict": "pass", "verdict": "warn""#),
            "duplicate",
        ),
        (
            signed.replace(r#""format_version": 1"#, r#""format_version": 1.00000000000000000001"#),
            "precision",
        ),
        (signed.replacen('{', r#"{"note": "checked by hand","#, 1), "just the fields"),
        (signed.replace("ed25519", "none"), "ed25519"),
        (signed[..signed.len() / 2].to_owned(), "not a valid receipt"),
        ("[".repeat(100_000), "128 deep"),
    ] {
        user.write("altered.json", altered);
        user.run("receipt verify altered.json").refuses(32, cause);
        user.run("explain altered.json").refuses(32, cause);
    }
    user.run("receipt verify /dev/zero").refuses(32, "16 MiB");
}

#[test]
fn an_independent_implementation_verifies_a_receipt() {
    if !has_python_packages("rfc8785, cryptography") {
        return;
    }
    let user = User::new();
    user.write(
        "é😀\u{202e}\u{7f}.sh",
        format!("{WARN}sudo cp 'ﬁ\u{2028}' /usr/local/bin/\u{ffff}\n"),
    );
    user.run("scan 'é😀\u{202e}\u{7f}.sh' --receipt r.json");
    user.write("altered.json", user.read("r.json").replace("\"scan\"", "\"run\""));
    for (receipt, code) in [("r.json", 0), ("altered.json", 1)] {
        let arguments = [
            checkout("conformance/verify_receipt.py"),
            user.path(receipt),
            user.state("keys/signing.pub"),
        ];
        Ran::of(Command::new("python3").args(arguments)).exits(code);
    }
}
