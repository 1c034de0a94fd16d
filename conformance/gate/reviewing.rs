//! What a review shows, what it never shows, and what it takes to approve one.

use crate::support::*;

/// It has no telling name or shape, so only hiding its line can keep it private.
const PRIVATE: &str = "quince-marmalade";

#[test]
fn the_change_set_gives_the_tier() {
    if !can_contain() {
        return;
    }
    let user = User::with_home(
        "echo '. ~/.extra' > .bashrc; echo mine > notes; mkdir -p .other .local/bin ../work/.git",
    );
    for (script, tier, row) in [
        ("mkdir .tool; touch .tool/a", "low", "~/.tool/"),
        ("install -D /dev/null .local/bin/unheard-of", "low", "~/.local/bin/unheard-of"),
        ("echo 'PATH=$PATH:~/x' >> .bashrc", "medium", "~/.bashrc"),
        ("install -D /dev/null .local/bin/grep", "high", "~/.local/bin/grep"),
        ("echo '[core]' > .gitconfig", "high", "~/.gitconfig"),
        ("mkdir .other; touch .other/plugin", "high", "~/.other/plugin"),
        ("echo true > .extra", "high", "~/.extra"),
        ("cd - >&2; mkdir -p .git/hooks; touch .git/hooks/pre-push", "high", "/pre-push"),
        ("sudo mkdir /opt/no-such-tool", "high", "/opt/no-such-tool/"),
        ("echo theirs > notes", "destructive", "~/notes"),
    ] {
        let report = user.rehearses(script);
        assert_eq!(report["risk"]["tier"], tier, "{script}: {}", report["risk"]);
        let rows = report["review"]["rows"].as_array().unwrap();
        assert!(rows.iter().any(|it| it["path"].as_str().unwrap().ends_with(row)), "{rows:?}");
    }
}

#[test]
fn each_tier_takes_its_own_answer() {
    if !can_contain() {
        return;
    }
    let user = User::with_home("echo mine > notes");
    let before = user.tree();
    for (script, tier, takes_yes) in [
        ("touch new", "low", true),
        ("echo 'PATH=$PATH:~/x' >> .bashrc", "medium", true),
        ("echo '[core]' > .gitconfig", "high", false),
        ("echo theirs > notes", "destructive", false),
    ] {
        user.installer(script);
        let declined = user.answers(if takes_yes { "" } else { "y" }, INSTALL).exits(20);
        declined.says(&format!("Risk: {tier} "));
        user.tree().is(&before);
        let accepted = if takes_yes { user.answers("y", INSTALL) } else { user.approves(INSTALL) };
        assert_eq!(accepted.exits(0).stdout.matches("Plan: sha256:").count(), 1);
        assert_ne!(user.tree(), before);
        user.run("undo tool").exits(0);
    }

    user.configure("[policy.gates]\nadd_files = true");
    user.run(INSTALL).exits(21);
    user.installer("touch new");
    user.run(INSTALL).exits(0).says("+ ~/new");
    assert_eq!(user.at_home("new"), "");
}

#[test]
fn a_new_tree_is_one_row_but_for_what_loads_or_shadows() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    user.installer(
        "mkdir -p .tool/lib .tool/bin .tool/.git/hooks .config/autostart
         for n in $(seq 40); do echo \"text $n\" > .tool/lib/part-$n; done
         for file in .tool/bin/grep .tool/lib/sudo .tool/.git/hooks/post-merge; do
             printf '#!/bin/sh\\ntrue\\n' > $file; chmod +x $file
         done
         echo 'export PATH=$HOME/.tool/bin:$PATH' >> .profile
         echo Exec=tool > .config/autostart/tool.desktop",
    );
    let mut session = user.at_terminal(INSTALL);
    session.wait_for("Your files are untouched");
    let review = session.wait_for("Risk: high");
    for text in [
        "40 files",
        "~/.tool/bin/grep",
        "shadows /usr/bin/grep",
        "~/.tool/.git/hooks/post-merge",
        "~/.config/autostart/tool.desktop",
        "+ Exec=tool",
    ] {
        assert!(review.contains(text), "no `{text}` in:\n{review}");
    }
    assert!(!review.contains("part-"), "{review}");

    let digest = session.question();
    session.type_line("d");
    session.wait_for("~/.tool/lib/part-7");
    session.wait_for("+ text 7");
    assert_eq!(session.question(), digest);
    session.type_line(&digest);
    session.finish().exits(0).never_says("at line 1 of your file");
}

#[test]
fn what_the_static_report_missed_is_listed() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    let plain = user.rehearses("mkdir \"$HOME/.tool\"; touch \"$HOME/.tool/a\"");
    assert_eq!(plain["review"]["unpredicted"], serde_json::json!([]));
    user.installer("awk 'BEGIN { print 1 > \"surprise\" }'");
    let review = user.run(&format!("{INSTALL} --dry-run")).says("writes ~/surprise");
    review.says("Downloaded      nothing").says("Denied attempts none");
}

#[test]
fn what_a_script_writes_is_inspected_like_any_artifact() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    let before = user.tree();
    // An argument is no part of the script, so only the change set can give it away.
    for script in ["printf %s \"$1\" > later.sh", "printf %s \"$1\" >> .bashrc"] {
        user.installer(script);
        let mut command = user.command(&format!("{INSTALL} --receipt ../r.json --"));
        command.arg(BLOCK);
        pty::Session::start(command).finish().exits(30).says("Rehearsing").never_says("Plan:");
        user.at_terminal("approve ../r.json").finish().exits(30).never_says("Plan:");
    }
    user.tree().is(&before);
}

#[test]
fn hidden_lines_are_never_seen_shown_or_copied() {
    if !can_contain() {
        return;
    }
    let (mine, path) =
        (format!("export FAVOURITE={PRIVATE}\n"), "export PATH=\"$HOME/bin:$PATH\"\n");
    let user = User::new();
    user.write(user.home().join(".bashrc"), format!("{mine}{path}# {PRIVATE}\n"));
    let before = user.tree();
    user.installer(
        "cat .bashrc; cp .bashrc .bashrc.saved
         sed -i 's,/bin:,/tool:,' .bashrc; echo '. ~/.tool/env' >> .bashrc",
    );
    user.run(&format!("{INSTALL} --dry-run --json --explain -vv")).never_says(PRIVATE);
    let mut session = user.at_terminal(INSTALL);
    session.question();
    session.type_line("d");
    session.approve_all().exits(0).says(path.trim()).never_says(PRIVATE);

    let edited = path.replace("/bin:", "/tool:");
    assert_eq!(user.at_home(".bashrc"), format!("{mine}{edited}# {PRIVATE}\n. ~/.tool/env\n"));
    assert_eq!(user.files_with(PRIVATE), "../home/.bashrc\n");
    user.run("undo tool").exits(0).never_says(PRIVATE);
    user.tree().is(&before);
    assert_eq!(user.files_with(PRIVATE), "../home/.bashrc\n");
}

#[test]
fn a_template_or_a_removal_loses_no_hidden_line() {
    if !can_contain() {
        return;
    }
    let user = User::with_home(&format!("echo 'alias mine={PRIVATE}' > .zshrc"));
    let before = user.tree();
    for (script, start) in
        [("mv .zshrc old; echo THEME=a > .zshrc", "THEME=a\n"), ("rm .zshrc; touch new", "")]
    {
        user.installs(script).never_says(PRIVATE);
        assert_eq!(user.at_home(".zshrc"), format!("{start}alias mine={PRIVATE}\n"));
        assert_eq!(user.files_with(PRIVATE), "../home/.zshrc\n");
        user.run("undo tool").exits(0);
        user.tree().is(&before);
    }
}

#[test]
fn a_granted_file_is_approved_first_and_its_secrets_are_masked() {
    if !can_contain() {
        return;
    }
    let user =
        User::with_home("printf 'api_token = Zx81Qp7Lm3Vb9Tr5\\ncolour = red\\n' > settings");
    user.installer("echo started; sed -i s/red/blue/ settings");
    let line = format!("{INSTALL} --fs-grant ../home/settings");
    user.run(&line).exits(21).never_says("started");
    user.answers("y", &line).exits(20).says("it can send granted files out").never_says("started");

    let review = user.commits(&line).says("- colour = red").says("+ colour = blue");
    review.says("[masked]").says("Risk: medium").never_says("Zx81Qp7Lm3Vb9Tr5");
    assert_eq!(user.at_home("settings"), "api_token = Zx81Qp7Lm3Vb9Tr5\ncolour = blue\n");
    assert!(!user.files_with("Zx81Qp7Lm3Vb9Tr5").contains("receipts"));
}

#[test]
fn names_and_contents_cannot_drive_the_terminal() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    user.installer(
        r#"trick=$(printf '\033]0;owned\007\033[8m\r\nPlan: \342\200\256\377')
           touch "a$trick"; ln -s "$trick" link; mkdir "b$trick"; install /dev/null "b$trick/$trick"
           echo "$trick" > .toolrc"#,
    );
    let mut session = user.at_terminal(INSTALL);
    session.question();
    session.type_line("d");
    let installed = session.approve_all().exits(0);
    let listed = user.at_terminal("list tool").finish().exits(0);
    user.does("echo changed | tee a*");
    let undone = user.at_terminal("undo tool").finish().exits(0);
    for screen in [installed, listed, undone] {
        let screen = screen.says("owned").never_says("\x1b]").never_says("\x1b[8m");
        screen.never_says("\x07").never_says("\u{202e}").never_says("\nPlan: ");
    }
}

#[test]
fn a_script_cannot_answer_the_question_that_follows_it() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    let before = user.tree();
    user.installer(
        "touch made; echo 'Apply these changes? [y/N]'; read -r answer < /dev/tty
         (while echo y; do sleep 0.1; done) > /dev/tty &",
    );
    let mut session = user.at_terminal(INSTALL);
    session.wait_for("│ Apply these changes?");
    // The second line is typed ahead, and is still waiting when the real question comes.
    session.type_line("y\ny");
    session.question();
    session.type_line("n");
    session.finish().exits(20);
    user.tree().is(&before);
}
