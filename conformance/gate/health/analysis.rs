//! Plugins, rules, virus scanners and feeds.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{FEED, doctor, status};
use crate::support::{curator::Curator, plugins::detector, *};

const ROWS: &str = "indicator,confidence\nevil.invalid,high\n";

#[test]
fn whatever_makes_scans_incomplete_fails_status() {
    let user = User::new();
    user.write(user.state("ours.yar"), "rule ours { condition: false }");
    // A socket that nobody listens on any more.
    let socket = user.path("clamd.sock");
    drop(std::os::unix::net::UnixListener::bind(&socket).unwrap());
    let clamav = format!("[detectors]\nav_vendor = 'clamav'\nav_socket = {socket:?}");
    let no_engine = "[detectors]\nyarax_analysis = false\nyarax_rules_path = 'ours.yar'";
    for (config, check, cause, remedy) in [
        ("[detectors]\nshell_analysis = false", "detectors", "`shell`", "[detectors]"),
        ("[plugins]\nenabled = false", "detectors", "every plugin", "[plugins]"),
        (no_engine, "yara_rules", "engine is off", "yarax_analysis"),
        (&clamav, "antivirus", "clamd.sock", "av_socket"),
        (&format!("{FEED}required = true"), "feeds", "ours", "intel update"),
    ] {
        user.configure(config);
        user.scan().exits(33);
        status(&user, "", 33).fails(check, cause, remedy);
    }
}

#[test]
fn plugins_are_really_called_and_their_sets_verified() {
    if !can_isolate() {
        return;
    }
    let mut curator = Curator::new();
    curator.put("probe", detector("", "", "unreachable"), json!({}));
    curator.index.expires = Some(Timestamp::now() + SignedDuration::from_hours(24));
    curator.publish();
    let user = User::of(&curator);
    user.shell("cd ~/.arbitraitor; mkdir -p plugins/mine; echo '[' > plugins/mine/plugin.toml")
        .exits(0);
    doctor(&user, 33)
        .fails("detectors", "`probe`", "")
        .warns("plugin_manifests", "plugin.toml", "")
        .warns("update_trust_roots", "`acme` expire", "plugin update");
    let end = curator.index.expires.unwrap().to_string();
    user.write(
        user.state("installed/state.json"),
        user.installed_state().replace(&end, "2001-01-01T00:00:00Z"),
    );
    doctor(&user, 32).fails("plugin_manifests", "expired", "plugin update");

    // A detector's code does not fit a feed's world.
    let mut curator = Curator::new();
    curator.put(
        "probe",
        detector("", "", ""),
        json!({ "world": "intelligence", "content_types": [], "findings": {}, "handles": ["ours"] }),
    );
    curator.publish();
    let (path, key) = (curator.path(""), curator.key());
    let set = format!("[[plugins.sets]]\npath = {path:?}\nkey = {key:?}\ntrusted = true\n");
    let user = User::with_config(&format!("{set}[provenance]\ntrusted_root = 'gone.json'"));
    doctor(&user, 33).fails("plugin_protocol", "probe", "").fails(
        "update_trust_roots",
        "gone.json",
        "",
    );
}

#[test]
fn a_feed_is_followed_from_missing_to_fresh_to_stale_to_damaged() {
    let user = User::with_config(FEED);
    user.write(user.state("ours.csv"), ROWS);
    status(&user, "--feeds", 0).warns("feeds", "never retrieved", "intel update");
    user.run("intel update").exits(0);
    let report = status(&user, "--feeds", 0).passes("feeds", "1 feed fresh, with 1 indicator");
    assert_eq!(report.check("feeds")["details"][0]["entries"], 1);

    let (folder, file) = (user.state("intel/ours"), user.state("intel/ours/state.json"));
    let mut state = user.record("intel/ours/state.json");
    state["checked_at"] = "2020-01-01T00:00:00Z".into();
    user.write(file, state.to_string());
    status(&user, "--feeds", 0).warns("feeds", "stale, 1 indicator, as of 2020", "intel update");

    let table = user.list(&folder).into_iter().find(|name| name.ends_with(".table")).unwrap();
    user.write(folder.join(table), "damaged");
    user.run(&user.run("status --feeds").exits(33).says("damaged").suggestion()).exits(0);
    status(&user, "--feeds", 0).passes("feeds", "fresh");
}

#[test]
fn a_signed_feed_needs_its_key_and_a_signed_snapshot() {
    if !can_isolate() || !has_programs("minisign") {
        return;
    }
    let user = User::with_config(&format!("{FEED}minisign_key = 'ours.pub'"));
    user.write(user.state("ours.csv"), ROWS);
    user.shell("cd ~/.arbitraitor; minisign -GW -p ours.pub -s k && minisign -Ss k -m ours.csv")
        .exits(0);
    doctor(&user, 0).warns("feed_signatures", "no snapshot", "intel update");
    user.run("intel update").exits(0);
    doctor(&user, 0).passes("feed_signatures", "1 feed signed");
    user.write(user.state("ours.pub"), "no key");
    doctor(&user, 2).fails("feed_signatures", "unusable", "minisign_key");
}
