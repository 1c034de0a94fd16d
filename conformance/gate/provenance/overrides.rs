//! What policy makes of a signer.

use super::publisher::{Publisher, with_floor};
use crate::support::*;

fn lowering(signer: &str, more: &str) -> String {
    format!(
        "[policy.overrides]\n'minisign:{signer}' = {{ critical = 'warn', high = 'pass'{more} }}\n"
    )
}

#[test]
fn only_the_named_signer_earns_an_override() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let inspect = |key: &str| {
        site.release(&format!("/{key}.sh"), BLOCK, key);
        user.run(&format!(
            "inspect {} --minisign-key {}",
            site.url(&format!("/{key}.sh")),
            site.key(key)
        ))
    };
    inspect("old").exits(30);
    user.trusts(&site.server, &lowering(&site.key("old"), ", expires = 2999-01-01"));
    inspect("old").exits(10).says("Lowered by");
    inspect("new").exits(30);
    user.run(&format!("inspect {}", site.url("/old.sh"))).exits(30).says("(as before)");
    user.trusts(&site.server, &lowering(&site.key("old"), ", expires = 2020-01-01"));
    inspect("old").exits(30);

    user.configure(&lowering("34A051FA6AF96450", ""));
    user.pipe(PASS, "scan -").refuses(2, "Anybody can copy a key's short id");
}

#[test]
fn an_override_lifts_no_failed_check_and_replaces_no_approval() {
    let Some((site, user)) = Publisher::with_user().filter(|_| can_isolate()) else { return };
    user.trusts(&site.server, &(lowering("acme", "") + &site.entry("/", "old", "name = 'acme'")));
    site.release("/i.sh", PROMPT, "old");
    let url = site.url("/i.sh");
    user.run(&format!("run {url}")).exits(0).prints("ran\n").says("overrides.minisign:acme");
    user.run(&format!("run {url} --fs-grant .")).exits(21);
    user.run(&format!("run {url} --no-detectors")).exits(33);
    site.put("/i.sh", PASS);
    user.run(&format!("run {url}")).exits(32);
}

#[test]
fn a_project_neither_sets_nor_triggers_an_override() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let both =
        lowering("acme", "") + &lowering(&site.key("old"), "").replace("[policy.overrides]", "");
    user.trusts(&site.server, &both);
    site.release("/i.sh", BLOCK, "old");
    let line = format!("inspect {}", site.url("/i.sh"));
    user.write(".arbitraitor.toml", site.entry("/", "old", "name = 'acme'"));
    user.run(&line).exits(30).says("the project's choice");
    assert!(!user.state("trust").exists());
    user.write(".arbitraitor.toml", lowering("acme", ""));
    user.run(&line).refuses(2, "would loosen your policy");
    user.write(".arbitraitor.toml", "[[trust]]\nurl = 'https://a.invalid/'\ngpg_key = '~/.netrc'");
    user.run(&line).refuses(2, "names a file, which a project cannot");
}

#[test]
fn an_override_for_one_command_is_a_loosening() {
    let Some((site, user)) = Publisher::with_user() else { return };
    site.release("/i.sh", BLOCK, "old");
    user.write("p.toml", format!("version = 1\n{}", lowering(&site.key("old"), "")));
    let line =
        format!("inspect {} --minisign-key {} --policy p.toml", site.url("/i.sh"), site.key("old"));
    user.run(&line).refuses(2, "it has an override");
    user.answers("y", &format!("{line} --audit-override")).exits(10);
}

#[test]
fn the_user_cannot_lend_their_own_key_the_floors_name() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let floor = format!("[policy.thresholds]\ncritical = 'block'\n{}", lowering("acme", ""));
    with_floor(&(floor + &site.entry("/ours/", "old", "name = 'acme'")), || {
        user.trusts(
            &site.server,
            &(lowering("acme", "") + &site.entry("/mine/", "new", "name = 'acme'")),
        );
        site.release("/ours/i.sh", BLOCK, "old");
        site.release("/mine/i.sh", BLOCK, "new");
        user.run(&format!("inspect {}", site.url("/ours/i.sh"))).exits(10);
        user.run(&format!("inspect {}", site.url("/mine/i.sh"))).exits(30).says("floor:thresholds");
    });
}

#[test]
fn a_change_set_is_excused_only_if_its_signer_signed_all_that_went_into_it() {
    let Some((site, user)) =
        Publisher::with_user().filter(|_| can_contain() && has_programs("curl"))
    else {
        return;
    };
    user.trusts(
        &site.server,
        &(lowering("acme", "") + &site.entry("/dl/", "old", "name = 'acme'")),
    );
    let script = "#!/bin/sh\ncd\nfor url; do curl -fsO \"$url\"; done\n";
    site.release("/dl/i.sh", script, "old");
    site.release("/dl/tool.sh", BLOCK, "old");
    site.put("/extra.txt", "words\n");
    let line = format!("install {} --dry-run -- {}", site.url("/dl/i.sh"), site.url("/dl/tool.sh"));
    user.run(&line).exits(10).says("Lowered by");
    let with_extra = format!("{line} {}", site.url("/extra.txt"));
    user.run(&with_extra).exits(30);
    site.release("/extra.txt", "words\n", "old");
    user.write(".arbitraitor.toml", site.entry("/extra", "old", ""));
    user.run(&with_extra).exits(30);
}

#[test]
fn a_rule_about_provenance_only_adds_to_a_verdict() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let rule = |action: &str, conditions: &str| {
        user.configure(&format!(
            "[[policy.rules]]\nid = 'ours'\naction = '{action}'\n{conditions}"
        ));
    };
    let scan = |script: &str, key: Option<&str>| {
        user.write("i.sh", script);
        user.write("i.sh.minisig", site.signature(script, key.unwrap_or("old")));
        let flag = key.map(|key| format!("--minisign-key {}", site.key(key)));
        user.run(&format!("scan i.sh {}", flag.unwrap_or_default()))
    };
    rule("warn", "when.signed = false");
    scan(PASS, None).exits(10).says("`ours`");
    scan(PASS, Some("new")).exits(0);
    scan(BLOCK, None).exits(30);
    rule("block", &format!("unless.signer = 'minisign:{}'", site.key("old")));
    scan(PASS, Some("old")).exits(0);
    scan(PASS, Some("new")).exits(30);
    scan(PROMPT, Some("old")).exits(21);
    rule("pass", "when.signed = true");
    scan(PASS, None).refuses(2, "[policy.overrides]");
}
