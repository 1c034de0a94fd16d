//! A damaged file in the state folder is made good, or else named with a command that works.

use std::fs;

use crate::support::{curator::Curator, *};

const HOME: &str = "echo mine > notes; echo 'alias a=b' > .bashrc";
const CHANGES: &str = "mkdir -p .tool; echo one > .tool/a; echo theirs > notes
                       echo '. ~/.tool/a' >> .bashrc";

impl User {
    /// Replaces text in a file of the state, as a flipped bit would.
    #[track_caller]
    fn flips(&self, name: &str, from: &str, to: &str) {
        let text = self.read(self.state(name));
        assert!(text.contains(from), "{text}");
        self.write(self.state(name), text.replacen(from, to, 1));
    }

    /// Runs the command that a refusal ends with, or has between backticks.
    #[track_caller]
    fn pastes(&self, refusal: &Ran) {
        let said = refusal.all();
        let (_, rest) = said.rsplit_once("run: ").or_else(|| said.rsplit_once("run `")).unwrap();
        self.shell(rest.split(['`', '\n']).next().unwrap()).exits(0);
    }

    /// Overwrites each file of a folder that is named by its digest.
    fn spoils_contents(&self, folder: &str) {
        for name in self.list(self.state(folder)).iter().filter(|name| name.len() == 64) {
            let path = self.state(folder).join(name);
            self.write(&path, vec![b'x'; fs::read(&path).unwrap().len()]);
        }
    }
}

#[test]
fn a_flipped_bit_does_not_switch_a_plugin_off() {
    let curator = Curator::new();
    let user = User::of(&curator);
    user.flips("installed/state.json", "x-shellscript", "x-shellscripu");
    user.pastes(&user.scan().exits(32).says("is damaged"));
    user.run(&curator.add_as("acme")).exits(0);
    user.take_probe();
    user.scan().exits(30);
}

#[test]
fn damaged_code_of_a_plugin_names_the_command_that_restores_it() {
    let curator = Curator::new();
    let user = User::of(&curator);
    user.does(
        "mkdir -p .arbitraitor/plugins/own; cd .arbitraitor/plugins/own
         echo 'rule never { condition: false }' > rules.yar
         printf 'name = \"own\"\\nworld = \"rules\"\\ndescription = \"Ours\"' > plugin.toml",
    );
    user.trust("own");
    user.spoils_contents("installed/blobs/sha256");
    let said = user.run("plugin doctor").exits(32).all();
    for (_, command) in said.lines().filter_map(|line| line.split_once("Run: ")) {
        user.shell(command).exits(0);
    }
    user.run("plugin doctor").exits(0);
}

#[test]
fn a_flipped_bit_does_not_hide_what_a_feed_lists() {
    let user = User::new();
    let feed = user.write("feed.csv", "indicator,type,confidence\nevil.invalid,domain,high\n");
    user.configure(&format!("[intel.feeds.ours]\nurl = {feed:?}"));
    user.run("intel update").exits(0);
    user.flips("intel/ours/state.json", "\"checked_at\":\"2", "\"checked_at\":\"3");
    user.run("intel lookup evil.invalid").exits(33).says("damaged");
    user.run("intel update").exits(0);
    user.run("intel lookup evil.invalid").exits(31);
}

#[test]
fn bytes_that_are_not_text_are_damage_like_any_other() {
    let user = User::of(&Curator::new());
    user.write(user.state("sets/newest-time"), b"\xff\xfe");
    user.scan().exits(30);
    user.write(user.state("sets/newest-time"), "3000-01-01T00:00:00Z");
    user.pastes(&user.scan().exits(32));
    user.scan().exits(30);
}

#[test]
fn a_new_key_leaves_the_old_receipts_verifiable() {
    let user = User::new();
    user.scan().exits(0);
    let old = user.read(user.state("keys/signing.pub"));
    user.write(user.state("keys/signing.key"), b"\xff");
    user.pastes(&user.scan().exits(1).says("is damaged"));
    user.scan().exits(0);
    user.run("receipt verify --all").exits(32);
    user.does("cat .arbitraitor/keys/earlier-*.pub").prints(&old);
    user.configure(&format!("[approval]\ntrusted_keys = [{:?}]", old.trim()));
    user.run("receipt verify --all").exits(0);
}

#[test]
fn doctor_sees_that_a_key_is_not_the_published_one() {
    let user = User::new();
    user.scan().exits(0);
    user.write(user.state("keys/signing.key"), "00".repeat(32));
    user.run("doctor").says("is not the public half of your key");
}

#[test]
fn an_undo_is_exact_though_its_records_are_damaged() {
    if !can_contain() {
        return;
    }
    let user = User::with_home(HOME);
    let before = user.tree();
    user.installs(CHANGES);
    user.flips("installs/tool/files.json", "/notes", "/noter");
    user.write(user.state("installs/tool/record.json"), "");
    user.run("undo tool").exits(0);
    user.tree().is(&before);
    assert_eq!(user.list(user.state("installs")), [""; 0]);

    user.installs(CHANGES);
    for name in ["record.json", "record.json.copy"] {
        user.write(user.state("installs/tool").join(name), "");
    }
    user.pastes(&user.run("list").exits(1));
    user.run("list --json").exits(0).prints("[]\n");
}

#[test]
fn a_damaged_backup_costs_only_its_own_file() {
    if !can_contain() {
        return;
    }
    let user = User::with_home(HOME);
    user.installs(CHANGES);
    user.spoils_contents("backups/tool");
    user.run("undo tool").exits(0).says("notes").says("its backup is damaged");
    user.does("test ! -e .tool; cat notes .bashrc").prints("theirs\nalias a=b\n");
}

#[test]
fn an_upgrade_is_never_shown_damaged_bytes() {
    if !can_contain() {
        return;
    }
    let user = User::with_home(HOME);
    user.installs(CHANGES);
    user.spoils_contents("installs/tool");
    user.does("echo secret > notes");
    user.installs("cat .tool/a > .tool/b; test ! -e notes");
    user.does("cat .tool/a .tool/b notes").prints("one\none\nsecret\n");
}

#[test]
fn a_commit_is_rolled_back_though_its_journal_is_damaged() {
    if !can_contain() || !has_programs("strace") {
        return;
    }
    let user = User::with_home(HOME);
    let before = user.tree();
    user.installer(CHANGES);
    user.approves_pending(INSTALL, "--standing --expires 1d");
    let cut_off = || {
        let strace = "strace -o /dev/null -e renameat2 -e inject=renameat2:signal=KILL:when=";
        let is_half_done = |count| {
            Ran::of(&mut user.command_under(&format!("{strace}{count}"), "execute ../ok.json"));
            user.at_home("notes") == "theirs\n" || user.home().join(".tool").exists()
        };
        assert!((1..30).any(is_half_done));
    };
    cut_off();
    user.flips("journal/swapping", "/.bashrc", "/.bashrb");
    user.run("list").exits(0).says("rolled back");
    user.tree().is(&before);

    cut_off();
    for name in ["journal/swapping", "journal/copy"] {
        user.write(user.state(name), "");
    }
    user.pastes(&user.run("list").exits(32).says("may be half done"));
    user.run("list").exits(0);
}
