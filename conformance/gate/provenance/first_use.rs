//! An address that was signed is expected to stay so.

use super::publisher::Publisher;
use crate::support::*;

const NEXT: &str = "#!/bin/sh\necho next\n";

/// A publisher whose signature by `old` the user has seen once, and the command that fetches.
fn seen_once() -> Option<(Publisher, User, String)> {
    let (site, user) = Publisher::with_user()?;
    site.release("/i.sh", PASS, "old");
    let fetch = format!("fetch {}", site.url("/i.sh"));
    user.run(&format!("{fetch} --minisign-key {}", site.key("old"))).exits(0);
    Some((site, user, fetch))
}

#[test]
fn the_remembered_signer_is_checked_unasked() {
    let Some((site, user, fetch)) = seen_once() else { return };
    site.release("/i.sh", NEXT, "old");
    user.run(&fetch).exits(0).prints(NEXT).says("(as before)");
    site.put("/i.sh", PASS);
    user.run(&fetch).refuses(21, "gate:signature-gone").says("does not vouch");
}

#[test]
fn a_signature_that_disappears_prompts_until_a_person_has_released_it() {
    let Some((site, user, fetch)) = seen_once() else { return };
    site.put("/i.sh", NEXT);
    site.remove("/i.sh.minisig");
    user.run(&fetch.replace("fetch", "inspect")).exits(21).says("gate:signature-gone");
    user.answers("y", &fetch).exits(20);
    let approve =
        user.run(&format!("{fetch}?again")).refuses(21, "no signature is there").suggestion();
    user.answers("y", &format!("{approve} -o ok.json")).exits(20).says("gate:signature-gone");
    user.approves(&format!("{approve} -o ok.json")).exits(0);
    user.run(&fetch).exits(21);
    user.run("execute ok.json").exits(0).prints(NEXT);
    user.run(&fetch).exits(0).never_says("signature");
}

#[test]
fn a_signer_who_changes_prompts_and_is_then_the_one_expected() {
    let Some((site, user, fetch)) = seen_once() else { return };
    site.release("/i.sh", NEXT, "new");
    user.run(&fetch).refuses(21, "gate:signer-changed");
    let with_key = format!("{fetch} --minisign-key {}", site.key("new"));
    user.run(&with_key).refuses(21, "gate:signer-changed").says(&site.key("old"));
    user.approves(&with_key).exits(0);
    user.run(&fetch).exits(0).says(&site.key("new"));
    site.release("/i.sh", PASS, "old");
    user.run(&fetch).refuses(21, "gate:signer-changed");
}

#[test]
fn a_damaged_memory_prompts() {
    let Some((_site, user, fetch)) = seen_once() else { return };
    let folder = user.state("trust/addresses");
    user.write(folder.join(user.list(&folder).remove(0)), "{");
    for _ in 0..2 {
        user.run(&fetch).refuses(21, "is damaged");
    }
    user.approves(&fetch).exits(0);
    user.run(&fetch).exits(0);
}

#[test]
fn an_upgrade_expects_the_signer_of_its_install() {
    let Some((site, user)) = Publisher::with_user().filter(|_| can_contain()) else { return };
    site.release("/tool.sh", "#!/bin/sh\necho 1 > ~/v\n", "old");
    user.commits(&format!(
        "install {} --name tool --minisign-key {}",
        site.url("/tool.sh"),
        site.key("old")
    ));
    site.release("/tool.sh", "#!/bin/sh\necho 2 > ~/v\n", "new");
    user.answers("y", "upgrade tool").exits(20).says("gate:signer-changed");
    user.answers("y", "upgrade tool").exits(20);
    assert_eq!(user.at_home("v"), "1\n");
}

#[test]
fn an_upgrade_is_held_to_the_key_that_it_is_given() {
    let Some((site, user)) = Publisher::with_user().filter(|_| can_contain()) else { return };
    site.put("/tool.sh", "#!/bin/sh\necho 1 > ~/v\n");
    user.commits(&format!("install {} --name tool", site.url("/tool.sh")));
    site.release("/tool.sh", "#!/bin/sh\necho 2 > ~/v\n", "new");
    let upgrade = |key| format!("upgrade tool --minisign-key {}", site.key(key));
    user.at_terminal(&upgrade("old")).approve_all().exits(32);
    assert_eq!(user.at_home("v"), "1\n");
    user.commits(&upgrade("new"));
    assert_eq!(user.at_home("v"), "2\n");
}

#[test]
fn an_outage_is_no_lapse_and_forgets_nobody() {
    let Some((site, user, fetch)) = seen_once() else { return };
    site.fail("/i.sh.minisig", 503);
    user.run(&fetch).refuses(40, "that it had before").says("trust/addresses");
    site.release("/i.sh", NEXT, "old");
    user.run(&fetch).exits(0).says("(as before)");
}

#[test]
fn each_of_two_signers_is_expected() {
    let Some((site, user, fetch)) = seen_once() else { return };
    site.put("/second", site.signature(PASS, "new"));
    let second = format!("--minisign-key {} --signature {}", site.key("new"), site.url("/second"));
    user.run(&format!("{fetch} {second}")).exits(0);
    site.put("/i.sh", NEXT);
    site.put("/second", site.signature(NEXT, "new"));
    user.run(&fetch).refuses(21, "gate:signature-gone").says("i.sh.minisig does not vouch");
}

#[test]
fn a_signature_file_may_be_tidied_away_while_the_bytes_stay_the_same() {
    let Some((site, user)) = Publisher::with_user() else { return };
    site.put("/i.sh", PASS);
    user.write("sig", site.signature(PASS, "old"));
    let fetch = format!("fetch {}", site.url("/i.sh"));
    user.run(&format!("{fetch} --minisign-key {} --signature sig", site.key("old"))).exits(0);
    user.shell("rm sig").exits(0);
    user.run(&fetch).exits(0);
    site.put("/i.sh", NEXT);
    user.run(&fetch).refuses(21, "gate:signature-gone");
}
