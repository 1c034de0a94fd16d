//! Third-party sets, and plugins that misbehave.

use arbitraitor_registry::{Index, publish::Signer};

use crate::support::{plugins::*, *};

#[test]
fn a_third_party_finding_reaches_the_verdict_and_is_explained() {
    let user = User::with_detector(reporter("probe:found", 4, "Has it", 1), "");
    let report = user.pipe(PASS, "scan - --json").exits(30).json();
    assert_eq!(report["findings"][0]["detector"], "probe");
    user.run("explain probe:found").exits(0).says("The probe found it.");
    user.run("plugin list").exits(0).says("tests v2").says("shell");

    // A plugin that finds nothing cannot take away what another found.
    User::with_detector(detector("", "", ""), "").pipe(BLOCK, "scan -").exits(30);
    let idle = User::with_detector(detector("", "", ""), "");
    idle.pipe("#!/usr/bin/perl\nprint 1;\n", "scan - --json").says("gate:no-detector");
    let impostor = User::with_detector(reporter("shell:elevation", 0, "", 1), "");
    impostor.pipe(PASS, "fetch -").refuses(33, "which its manifest lacks");
}

#[test]
fn a_plugin_has_no_ambient_authority() {
    let imports = r#"(import "wasi:cli/environment@0.2.0" "get-environment" (func $variables (param i32)))
        (import "wasi:clocks/monotonic-clock@0.2.0" "now" (func $now (result i64)))"#;
    let trap_unless_empty = "(call $variables (i32.const 64))
        (if (i32.or (i32.load (i32.const 68)) (i64.ne (call $now) (i64.const 0))) (then unreachable))";
    User::with_detector(detector(imports, "", trap_unless_empty), "").pipe(PASS, "scan -").exits(0);

    let forbidden =
        detector(r#"(import "test:secret/files" "read" (func $files))"#, "", "(call $files)");
    User::with_detector(forbidden, "").pipe(PASS, "fetch -").refuses(33, "test:secret/files");
    let other_handle = "(call $read (i32.const 99) (i64.const 0) (i32.const 1) (i32.const 64))";
    User::with_detector(detector("", "", other_handle), "")
        .pipe(PASS, "fetch -")
        .refuses(33, "handle");
}

#[test]
fn a_plugin_that_burns_no_fuel_still_runs_out_of_time() {
    let imports = r#"(import "wasi:clocks/monotonic-clock@0.2.0" "subscribe-duration" (func $after (param i64) (result i32)))
        (import "wasi:io/poll@0.2.0" "[method]pollable.block" (func $block (param i32)))"#;
    for component in [
        detector(imports, "", "(call $block (call $after (i64.const 9000000000000)))"),
        detector(
            "",
            "",
            "(loop (call $read (local.get $artifact) (i64.const 0) (i32.const 9) (i32.const 64)) (br 0))",
        ),
    ] {
        let user = User::with_detector(component, "[plugins.wasmtime]\ncall_timeout = 300");
        user.pipe(PASS, "scan -").exits(34).says("`probe` took more than 300");
    }
}

#[test]
fn a_trap_is_reported_with_the_plugins_last_words() {
    let component = detector(
        "",
        r#"(data (i32.const 64) "oh no")"#,
        "(call $log (i32.const 64) (i32.const 5)) unreachable",
    );
    let user = User::with_detector(component, "");
    user.pipe(PASS, "scan -").exits(33).says("it said: oh no");
    user.configure("");
    user.pipe(PASS, "fetch -").exits(0).prints(PASS);
}

#[test]
fn a_plugin_is_not_even_loaded_for_a_type_that_it_does_not_want() {
    let (user, mut set) = (User::new(), TestSet::new("detector", b"not a component".into()));
    set.index.plugins[0].manifest.content_types = vec!["application/json".into()];
    set.install(&user, "");
    user.pipe(PASS, "scan -").exits(0);
    user.pipe("{}", "scan -").exits(33).says("does not load");
}

#[test]
fn admission_refuses_each_kind_of_bad_set() {
    type Spoil = fn(&mut TestSet);
    let cases: [(&str, Spoil); 7] = [
        ("expired", |set| set.index.expires = Some(jiff::Timestamp::UNIX_EPOCH)),
        ("no expiry", |set| set.index.expires = None),
        ("version 2 has been seen", |set| set.index.version = 1),
        ("is revoked", |set| set.index.revoked = vec![set.index.plugins[0].sha256]),
        ("has format 2", |set| set.index.format_version = 2),
        ("its name is not", |set| set.index.plugins[0].manifest.name = "../up".into()),
        ("`shell` is taken", |set| {
            let manifest = &mut set.index.plugins[0].manifest;
            (manifest.name, manifest.findings) = ("shell".into(), Default::default());
        }),
    ];
    for (cause, spoil) in cases {
        let (user, mut set) = (User::new(), TestSet::new("detector", detector("", "", "")));
        set.install(&user, "");
        user.run("plugin list").exits(0);
        set.index.version += 1;
        set.index.version += 1;
        spoil(&mut set);
        set.install(&user, "");
        user.pipe(PASS, "fetch -").refuses(32, cause);
    }
}

#[test]
fn an_altered_set_or_another_signer_is_refused() {
    // No other test compiles this component, so its blob is really read.
    let (user, set) = (User::new(), TestSet::new("detector", detector("", "", "nop nop")));
    set.install(&user, "");
    let blob = format!("set/blobs/sha256/{}", set.index.plugins[0].sha256.hex());
    user.write(&blob, detector("", "", ""));
    user.pipe(PASS, "fetch -").refuses(32, "not the signed one");

    user.write("set/index.json", user.read("set/index.json").replace("A test", "A fine"));
    user.pipe(PASS, "fetch -").refuses(32, "not signed by its key");
    let newer = Index { version: 3, ..set.index.clone() };
    Signer::generate().unwrap().publish(&user.path("set"), &newer, &[]).unwrap();
    user.pipe(PASS, "fetch -").refuses(32, "not signed by its key");
}

#[test]
fn an_unpacker_needs_trust_and_its_paths_are_checked_anyway() {
    let (user, set) = (User::new(), TestSet::new("unpacker", unpacker("../escaped")));
    set.install(&user, "");
    user.pipe(PASS, "unpack - -o tree").refuses(32, "needs `trusted = true`");
    set.install(&user, "trusted = true");
    user.pipe(PASS, "unpack - -o tree").refuses(30, "would land outside");
    assert_eq!(user.list(""), ["set"]);
}

#[test]
fn no_component_is_linked_into_the_binary() {
    let mut tree = std::process::Command::new(env!("CARGO"));
    tree.args(["tree", "--offline", "--edges", "normal", "--prefix", "none", "--package"])
        .current_dir(checkout(""));
    let gate = Ran::of(tree.arg("arbitraitor")).exits(0).says("wasmtime");
    gate.never_says("/components/").never_says("arbitraitor-sdk");
}
