//! What people and programs are told.

use std::sync::atomic::{AtomicUsize, Ordering};

use arbitraitor_core::Digest;
use serde_json::json;

use crate::support::*;

#[test]
fn json_has_the_documented_fields() {
    let user = User::new();
    let path = user.write("a.sh", WARN);
    for flags in ["--json", "--output json", "--format json"] {
        let report = user.run(&format!("inspect a.sh {flags}")).exits(10).json();
        for (field, value) in [
            ("artifact_digest", json!(Digest::of(WARN))),
            ("source", json!(path)),
            ("content_type", json!("application/x-shellscript")),
            ("size_bytes", json!(WARN.len())),
            ("verdict", json!("warn")),
            ("assurance_level", json!("inspect")),
        ] {
            assert_eq!(report[field], value);
        }
        assert_eq!(report["findings"][0]["id"], "shell:startup-edit");
        assert_eq!(report["findings"][0]["location"]["line"], 3);
    }
    let explained = user.run("inspect a.sh --json --explain").json();
    let explanation =
        user.run("explain shell:startup-edit --json").exits(0).json()["explanation"].take();
    assert_eq!(explained["explanations"]["shell:startup-edit"], explanation);
    user.run("explain shell:startup-edits").refuses(2, "Did you mean `shell:startup-edit`");
    user.run("inspect a.sh --json --sarif").exits(2);
    assert_eq!(
        user.run("fetch a.sh --json").exits(10).says("nothing is released").json()["release"],
        json!(null)
    );
}

#[test]
fn sarif_and_shellcheck_point_at_the_line_and_never_hide_a_gap() {
    let user = User::new();
    user.write("my script.sh", BLOCK);
    let log = user.run("scan 'my script.sh' --sarif").exits(30).json();
    let result = &log["runs"][0]["results"][0];
    assert_eq!((&log["version"], &result["level"]), (&json!("2.1.0"), &json!("error")));
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&json!("my%20script.sh"), &json!(4))
    );
    assert!(
        log["runs"][0]["tool"]["driver"]["rules"]
            .as_array()
            .unwrap()
            .iter()
            .any(|rule| rule["id"] == result["ruleId"])
    );

    let comment =
        user.run("scan 'my script.sh' --format shellcheck").exits(30).json()["comments"][0].take();
    assert_eq!(
        (&comment["file"], &comment["line"], &comment["level"]),
        (&json!("my script.sh"), &json!(4), &json!("error"))
    );
    assert!(comment["code"].is_u64());

    for (source, code) in [("'my script.sh' --no-detectors", 33), ("missing.sh", 40)] {
        let log = user.run(&format!("scan {source} --sarif")).exits(code).json();
        assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
        assert_eq!(
            user.run(&format!("scan {source} --format shellcheck")).json()["comments"][0]["level"],
            "error"
        );
    }
}

#[test]
fn diff_shows_behaviour_and_not_text() {
    let user = User::new();
    user.write("old.sh", WARN);
    user.write("moved.sh", WARN.replace("echo ran", "\n\n# tidier\necho done"));
    user.write("new.sh", format!("{PASS}sudo cp tool /usr/local/bin/tool\n"));
    user.run("diff old.sh moved.sh").exits(10).says("no new behaviour");
    user.run("diff old.sh new.sh")
        .exits(10)
        .says("+ Elevates")
        .says("/usr/local/bin/tool")
        .says("- Startup");
    let report = user.run("diff old.sh new.sh --json").json();
    assert_eq!(report["removed"]["findings"][0]["id"], "shell:startup-edit");
    user.run("diff missing.sh new.sh").refuses(40, "missing.sh");
    user.run("diff old.sh new.sh --no-detectors").refuses(33, "skipped");
}

#[test]
fn a_known_address_that_changes_says_how() {
    let served = AtomicUsize::new(0);
    let server = Server::plain(move |_, out| {
        server::ok(out, [PASS, PASS, WARN, WARN, WARN, PASS][served.fetch_add(1, Ordering::SeqCst)])
    });
    let user = User::with_config(LOOPBACK);
    let inspect = format!("inspect {}", server.url("/install.sh"));
    user.run(&inspect).exits(0).says("first seen now");
    user.run(&inspect).exits(0).says("first seen 2").never_says("Changed");
    user.run(&inspect).exits(10).says("Changed").says(&Digest::of(PASS).short()).says("+ Startup");
    // The news keeps until the new bytes have been released.
    let fetch = inspect.replace("inspect", "fetch");
    user.run(&fetch).exits(0).says("+ Startup");
    user.run(&fetch).exits(0).never_says("Changed");
    user.run(&format!("{inspect}?another")).exits(0).says("first seen now");
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let user = User::new();
    user.write("a.sh", WARN);
    for (variable, coloured) in
        [("UNRELATED", true), ("NO_COLOR", false), ("ARBITRAITOR_NO_COLOR", false)]
    {
        let mut command = user.command("scan a.sh");
        command.env("TERM", "xterm").env(variable, "1");
        assert_eq!(pty::Session::start(command).finish().stdout.contains('\x1b'), coloured);
    }
    Ran::of(user.command("scan a.sh").env("TERM", "xterm")).never_says("\x1b");
}

#[test]
fn logs_go_to_standard_error_only() {
    let user = User::new();
    user.pipe(PASS, "fetch -").prints(PASS).never_says("INFO");
    user.pipe(PASS, "fetch - -v").prints(PASS).says("INFO verdict: pass");
    user.configure("[logging]\nlevel = 'Info'");
    user.pipe(PASS, "fetch -").prints(PASS).says("INFO verdict: pass");
}

#[test]
fn the_next_step_is_pinned_to_the_bytes_in_the_report() {
    let served = AtomicUsize::new(0);
    let server = Server::plain(move |_, out| {
        server::ok(out, [PASS, WARN][served.fetch_add(1, Ordering::SeqCst)])
    });
    let user = User::with_config(LOOPBACK);
    let next = user.run(&format!("inspect {}", server.url("/install.sh"))).exits(0).suggestion();
    user.run(&next).refuses(32, "was expected");
}
