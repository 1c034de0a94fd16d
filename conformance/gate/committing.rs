//! What a commit does to the real files, and what it refuses to do.

use std::os::unix::fs::MetadataExt as _;

use crate::support::*;

fn mode(user: &User, name: &str) -> u32 {
    user.home().join(name).metadata().unwrap().mode() & 0o7777
}

#[test]
fn files_keep_the_modes_that_the_script_gave_them() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    let before = user.tree();
    user.installs(
        "mkdir -p t/shut; touch t/a t/b t/shut/c; chmod 600 t/a; chmod 751 t/b; chmod 444 t/shut/c
         chmod 555 t/shut; chmod 710 t",
    );
    let modes = ["t", "t/a", "t/b", "t/shut", "t/shut/c"].map(|name| mode(&user, name));
    assert_eq!(modes, [0o710, 0o600, 0o751, 0o555, 0o444]);
    user.run("undo tool").exits(0);
    user.tree().is(&before);
}

#[test]
fn some_changes_are_never_committed() {
    if !can_contain() {
        return;
    }
    let user = User::with_home("mkdir vault; ln -s vault .aws; ln -s .arbitraitor state");
    user.configure("");
    let before = user.tree();
    // The path is an argument, so that the script itself gives no cause to stop.
    for (script, path, cause) in [
        ("mkfifo \"$1\"", "pipe", "pipe, socket or device"),
        ("touch \"$1\"; chmod \"$2\" \"$1\"", "program 4755", "setuid"),
        ("touch \"$1\"; chmod \"$2\" \"$1\"", "program 2755", "setgid"),
        ("install -D /dev/null \"$1\"", ".ssh/notes", "it holds credentials"),
        ("install -D /dev/null \"$1\"", ".kube/config", "it holds credentials"),
        ("install -D /dev/null \"$1\"", "vault/notes", "it holds credentials"),
        ("ln -s fine \"$1\"", ".ssh", "it holds credentials"),
        ("install -D /dev/null \"$1\"", ".arbitraitor/config.toml", "the gate's own"),
        ("install -D /dev/null \"$1\"", "state/config.toml", "the gate's own"),
    ] {
        user.installer(&format!("touch fine; {script}"));
        let line = format!("{INSTALL} --receipt ../r.json -- {path}");
        user.at_terminal(&line).approve_all().exits(30).says(cause).never_says("Plan:");
        assert_ne!(
            user.at_terminal("approve ../r.json").finish().never_says("Plan:").code,
            Some(0)
        );
        user.tree().is(&before);
    }
    assert_eq!(mode(&user, ".arbitraitor/config.toml") & 0o111, 0);
}

#[test]
fn a_target_that_changes_after_the_review_stops_the_commit() {
    if !can_contain() {
        return;
    }
    for meanwhile in [
        "echo 'alias a=b' >> .bashrc",
        "echo newer > notes",
        "echo mine > shared/new",
        "ln -s ../elsewhere/file shared/new",
        "rmdir shared; ln -s elsewhere shared",
    ] {
        let user = User::with_home("mkdir shared elsewhere; echo mine > notes; touch .bashrc");
        user.installer(
            "mkdir shared; echo 1 | tee added shared/new notes; echo '. ~/a' >> .bashrc",
        );
        let mut session = user.at_terminal(&format!("{INSTALL} --receipt ../r.json"));
        let digest = session.question();
        user.does(meanwhile);
        let before = user.tree();
        session.type_line(&digest);
        session.finish().exits(32).says("Nothing was changed");
        user.tree().is(&before);
        user.run("list --json").prints("[]\n");
    }
}

#[test]
fn an_approval_does_not_cover_a_target_that_changed_since() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    user.installer("echo theirs | tee added notes");
    user.approves_pending(INSTALL, "");
    user.does("echo mine > notes");
    let before = user.tree();
    user.run("execute ../ok.json").exits(32).says("notes");
    user.tree().is(&before);
}

#[test]
fn a_link_that_one_install_planted_never_aims_anothers_writes() {
    if !can_contain() {
        return;
    }
    let user = User::with_home("mkdir documents");
    user.installs("ln -s documents .next");
    let before = user.tree();
    user.installer("mkdir -p .next; touch .next/file");
    let line = format!("{INSTALL} --name next");
    user.at_terminal(&line).approve_all().exits(30).says("arbitraitor undo tool");
    user.tree().is(&before);
}

#[test]
fn the_users_own_links_stay_links() {
    if !can_contain() {
        return;
    }
    let user = User::with_home(
        "mkdir -p dotfiles/config; echo 'alias a=b' > dotfiles/bashrc; chmod 640 dotfiles/bashrc
         ln -s dotfiles/bashrc .bashrc; ln -s dotfiles/config .config",
    );
    let before = user.tree();
    // `sed -i` puts a new file, with a new mode, in the place of the link that it cannot see.
    user.installs(
        "echo '. ~/a' >> .bashrc; sed -i s/~.a/~\\\\/b/ .bashrc; chmod 666 .bashrc
         mkdir -p .config/tool; echo 1 > .config/tool/version",
    )
    .says("~/dotfiles/bashrc")
    .says("reached as ~/.bashrc");
    user.does("readlink .bashrc .config").prints("dotfiles/bashrc\ndotfiles/config\n");
    assert_eq!(user.at_home("dotfiles/bashrc"), "alias a=b\n. ~/b\n");
    assert_eq!(mode(&user, "dotfiles/bashrc"), 0o640);
    assert_eq!(user.at_home("dotfiles/config/tool/version"), "1\n");
    user.run("undo tool").exits(0);
    user.tree().is(&before);
}

#[test]
fn a_link_that_leaves_the_home_takes_the_digest() {
    if !can_contain() {
        return;
    }
    let user = User::with_home("mkdir ../disk; ln -s ../disk data");
    user.installer("mkdir data; touch data/file");
    user.answers("y", INSTALL).exits(20).says("/disk/file").says("through a link");
    assert!(user.list("../disk").is_empty());
}

#[test]
fn what_the_script_could_not_see_is_never_lost_in_silence() {
    if !can_contain() {
        return;
    }
    let user = User::with_home("mkdir -p old/deep; echo quince | tee notes old/deep/letter kept");
    let before = user.tree();
    user.installs("rm -rf kept old; echo theirs > notes; echo file > old")
        .says("Risk: destructive")
        .says("replaces what the script could not see")
        .says("- ~/old/deep/letter")
        .never_says("quince");
    assert_eq!([user.at_home("notes"), user.at_home("kept")], ["theirs\n", "quince\n"]);
    assert!(user.files_with("quince").contains("/.arbitraitor/backups/tool/"));
    user.run("undo tool").exits(0).says("restored");
    user.tree().is(&before);
    assert!(!user.files_with("quince").contains("/.arbitraitor/"));
}

#[test]
fn removing_its_own_folder_spares_what_the_user_put_there() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    user.installs("mkdir .tool; touch .tool/program");
    user.does("echo mine > .tool/history");
    user.installs("rm -r .tool").says("holds files of yours");
    assert_eq!(user.list(user.home().join(".tool")), ["history"]);
}

#[test]
fn a_startup_file_that_no_longer_parses_is_rolled_back() {
    if !can_contain() || !has_programs("bash zsh") {
        return;
    }
    let user = User::with_home("echo 'alias a=b' | tee .bashrc .zshrc .profile");
    let before = user.tree();
    for file in [".bashrc", ".zshrc", ".profile"] {
        user.installer(&format!("mkdir .tool; touch .tool/a; echo 'fi' >> {file}"));
        let line = format!("{INSTALL} --receipt ../r.json");
        user.at_terminal(&line).approve_all().exits(50).says("rolled back").says(file);
        assert_eq!(user.receipt("../r.json")["outcome"]["error"], "verification_failed");
        user.tree().is(&before);
    }
    user.run("list --json").prints("[]\n");

    // A fault that was there before is not the installer's.
    user.does("echo done >> .bashrc");
    user.installs("echo '. ~/a' >> .bashrc");
}

#[test]
fn a_startup_file_that_cannot_be_checked_is_rolled_back() {
    if !can_contain() || !has_programs("bash fish") {
        return;
    }
    let user = User::with_home("mkdir -p .config/fish; touch .bashrc .config/fish/config.fish");
    let before = user.tree();
    let install = |surroundings: &str, text: &str| {
        user.installer(text);
        let command = user.command_under(&format!("env {surroundings}"), INSTALL);
        pty::Session::start(command).approve_all()
    };
    let fish = "echo 'set a b' >> .config/fish/config.fish";
    install("TMPDIR=/absent", fish).exits(50).says("could not check").says("rolled back");
    // Neither of these keeps bash from checking.
    for surroundings in ["TMPDIR=/absent", "--ignore-signal=CHLD"] {
        install(surroundings, "echo fi >> .bashrc").exits(50).says("syntax error at line 1");
    }
    user.tree().is(&before);
}

#[test]
fn a_granted_startup_file_must_still_parse_too() {
    if !can_contain() {
        return;
    }
    let user = User::with_home("echo 'alias a=b' > .profile");
    let before = user.tree();
    user.installer("echo fi >> .profile");
    let line = format!("{INSTALL} --fs-grant ../home/.profile");
    user.at_terminal(&line).approve_all().exits(50).says("verification failed");
    user.tree().is(&before);
}

#[test]
fn a_change_set_that_was_altered_in_the_store_is_not_committed() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    let before = user.tree();
    user.installer("echo marker | tr a-z A-Z > file");
    user.approves_pending(INSTALL, "");
    user.does("sed -i s/MARKER/FORGED/ $(grep -rl MARKER .arbitraitor/store/objects)");
    user.run("execute ../ok.json").exits(32);
    user.tree().is(&before);
}
