//! The files that users write: configuration and policy.

use arbitraitor_core::Digest;

use crate::support::*;

#[test]
fn spelling_and_encoding_do_not_change_the_meaning() {
    let plain = "[fetch]\nmax_body_size = 2000\n[policy.thresholds]\nmedium = \"block\"\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let fancy = "\u{feff}[Fetch]\r\nmax-body-size = '2 kb'\r\n[policy]\r\nthresholds = { Medium = 'BLOCK' }";
    let user = User::new();
    let mut digests = Vec::new();
    for config in [plain.into(), fancy.into(), utf16] {
        user.write("config.toml", config);
        digests.push(user.pipe(WARN, "scan - --json --config config.toml").exits(30).json()["policy_snapshot_digest"].take());
        user.pipe([b'#'; 2001], "scan - --config config.toml").exits(42);
    }
    digests.dedup();
    assert_eq!(digests.len(), 1);
}

#[test]
fn a_mistake_is_refused_with_its_line_and_a_remedy() {
    let user = User::new();
    for (config, cause, remedy) in [
        ("[fetch]\nmax_body_sise = 1", "line 2: `fetch.max_body_sise`", "`max_body_size`"),
        ("\n[fetc]", "line 2: `fetc`", "`fetch`"),
        ("[fetch]\ntimeout = 'soon'", "line 2", "90s"),
        ("[fetch]\nverify_tls = false", "can only be true", "ca_bundle"),
        ("[fetch]\nblock_link_local = false", "can only be true", "never admitted"),
        ("[policy]\nnon_interactive_prompt_action = 'pass'", "line 2", "--standing"),
        ("[exec.sandbox]\nnetwork = 'read-only'", "line 2", "deny, full"),
        ("[exec]\ndefault_assurance = 'safe'", "line 2", "mediated, auto, contained"),
        ("[fetch]\nuser_agent = 'secret://env/A'", "takes no secret://", "the value itself"),
        ("[store]\npath = ", "line 2", "Correct the TOML"),
    ] {
        user.configure(config);
        user.pipe(PASS, "fetch -").refuses(2, cause).says(remedy);
    }
    user.run("store list --config missing.toml").refuses(2, "missing.toml");
}

#[test]
fn state_goes_where_it_is_told_and_never_in_the_working_folder() {
    let user = User::with_config("[store]\npath = 'beside'");
    user.pipe(PASS, "scan -").exits(0);
    assert!(user.state("beside/receipts").exists());
    Ran::of(user.command("store list").env("ARBITRAITOR_STORE_PATH", user.home().join("other")))
        .exits(0)
        .prints("");
    assert_eq!(
        (user.list(""), user.list(user.home())),
        (vec![], vec![".arbitraitor".to_owned(), "other".into()])
    );
}

#[test]
fn the_first_matching_rule_decides_and_is_named() {
    let user = User::new();
    let rules = "version = 1\n[[rules]]\nid = 'looking-is-fine'\naction = 'pass'\nwhen.operation = 'inspect'\n\
        when.category = 'persistence'\n[[rules]]\nid = 'no-startup'\naction = 'block'\nwhen.category = 'persistence'\n";
    user.write(user.state("policy.toml"), rules);
    let checked = user.run("policy ../home/.arbitraitor/policy.toml").exits(0).says("Rules: 2");
    let report = user.pipe(WARN, "scan - --json").exits(0).json();
    checked.says(report["policy_snapshot_digest"].as_str().unwrap());

    user.pipe(WARN, "fetch - --receipt r.json").refuses(30, "no-startup");
    assert_eq!(user.receipt("r.json")["deciding_rule"], "no-startup");
    user.run("explain r.json").says("Decided by  no-startup");
    user.write("bad.toml", rules.replace("'block'", "'blok'"));
    user.run("policy bad.toml").refuses(2, "line 9").says("`block`");
}

#[test]
fn a_looser_policy_needs_the_flag_and_a_person() {
    let user = User::new();
    user.write("a.sh", BLOCK);
    user.write("strict.toml", "version = 1\nthresholds.medium = 'block'");
    user.pipe(WARN, "fetch - --policy strict.toml").refuses(30, "thresholds.medium");
    for loose in [
        "thresholds = { critical = 'warn', high = 'warn' }",
        "rules = [{ id = 'all', action = 'warn' }]",
    ] {
        user.write("loose.toml", format!("version = 1\n{loose}"));
        user.run("fetch a.sh --policy loose.toml").refuses(2, "--audit-override");
        Ran::of(user.command("fetch a.sh").env("ARBITRAITOR_POLICY", "loose.toml"))
            .refuses(2, "--audit-override");
        let line = "scan a.sh --policy loose.toml --audit-override --receipt r.json";
        user.run(line).refuses(21, "at a terminal");
        user.answers("n", line).exits(20);
        user.answers("y", line).exits(10);
        assert!(
            user.receipt("r.json")["audit_override"].to_string().contains("from block to warn")
        );
    }
}

#[test]
fn a_projects_pin_is_a_requirement_and_earns_no_trust() {
    let user =
        User::with_config("[[policy.rules]]\nid = 'pinned'\naction = 'pass'\nwhen.pinned = true");
    user.write(
        ".arbitraitor.toml",
        format!("[integrity]\nexpected_sha256 = '{}'", Digest::of(PROMPT)),
    );
    user.pipe(PASS, "fetch -").refuses(32, "was expected");
    user.pipe(PROMPT, "fetch -").exits(21);
    user.pipe(PROMPT, &format!("fetch - --sha256 {}", Digest::of(PROMPT))).exits(0);

    user.configure("[discovery]\nload_project_config = false");
    user.pipe(PASS, "fetch -").exits(0);
    // In the home folder, the user's own file is not mistaken for a project's.
    user.configure(LOOPBACK);
    Ran::of(user.command("scan .arbitraitor/config.toml").current_dir(user.home())).exits(0);
    user.configure("[intel.feeds.urlhaus]");
    user.does("ARBITRAITOR_HOME=~/other arbitraitor scan .arbitraitor/config.toml");
}
