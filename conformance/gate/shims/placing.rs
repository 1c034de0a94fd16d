//! The shims themselves.

use std::{fs, thread};

use serde_json::json;

use super::gate;
use crate::support::*;

#[test]
fn both_kinds_of_shim_gate_a_download_and_replace_each_other() {
    if !has_programs("curl") {
        return;
    }
    let (user, harmless, harmful) = (User::new(), serving(PASS), serving(BLOCK));
    let curl = |server: &Server| {
        user.shell(&format!("eval \"$(arbitraitor env sh)\"; curl -s {}", server.url("/a.sh")))
    };
    for (flag, kind) in [("", "symlink"), ("--use-scripts", "script"), ("", "symlink")] {
        user.run(&format!("wrappers install {flag}")).exits(0).says("2 shims installed");
        user.run("wrappers status").exits(0).says(&format!("wget: installed ({kind})"));
        assert_eq!(user.list(user.state("shims")), ["curl", "wget"]);
        curl(&harmless).exits(0).prints(PASS);
        assert_ne!(curl(&harmful).prints("").code, Some(0));
    }
    user.run("wrappers uninstall curl").exits(0).says("1 shim removed");
    curl(&harmful).exits(0).prints(BLOCK);
}

#[test]
fn a_withheld_download_says_when_it_has_no_receipt() {
    if !has_programs("curl") {
        return;
    }
    let (user, server) = (User::new(), serving(BLOCK));
    let call = format!("arbitraitor wrap curl -- -s {}", server.url("/a.sh"));
    user.shell(&call).exits(30).never_says("cannot");
    let full = user.shell(&format!("ulimit -f 1; {call}"));
    full.exits(30).prints("").says("was withheld").says("cannot store the receipt");
}

#[test]
fn a_script_starts_the_gate_from_any_path_with_every_argument() {
    let user = User::new();
    let folder = user.mkdir("it's \"$(x)\" `y`\n\\");
    let copy =
        r#"cp "$(command -v arbitraitor)" "$0" && "$0"/arbitraitor shim install npm --use-scripts"#;
    Ran::of(user.program("sh").args(["-c", copy]).arg(&folder)).exits(0);
    assert_eq!(user.run("shim status --json").json()["shims"][2]["dangling"], false);
    user.write(folder.join("arbitraitor"), "#!/bin/sh\nprintf '<%s>' \"$@\"\n");
    user.does("chmod +x ../work/*/arbitraitor; .arbitraitor/shims/npm 'a b' '' '*'")
        .prints("<wrap><npm><--><a b><><*>");

    fs::remove_dir_all(folder).unwrap();
    user.run("shim status").says("Repair it: arbitraitor shim install npm --use-scripts\n");
    user.run("shim install npm --use-scripts").exits(0);
    user.run("shim status").never_says("dangling");
}

#[test]
fn shim_manages_every_tool_and_leaves_no_folder_behind() {
    let user = User::new();
    let (before, at) = (user.tree(), "--shim-dir=~/.local/bin/");
    user.run("shim list").exits(0).says("Installed shims: none").says("npm, pnpm");
    user.run(&format!("shim install brew npm {at}")).exits(0).says("the real brew is not on");
    user.run(&format!("wrappers {at} install wget wget")).exits(0).says("1 shim installed");
    let list = user.run(&format!("shim list --json {at}")).json();
    assert_eq!(list["installed"], json!(["wget", "npm", "brew"]));
    assert_eq!(list["shim_dir"], json!(user.home().join(".local/bin")));
    user.run(&format!("shim uninstall npm {at}")).exits(0);
    user.run(&format!("shim remove npm {at}")).exits(0).says("npm: not installed");
    user.run(&format!("shim status {at}")).says("npm: not installed").says("brew: installed");
    let ran = user.run(&format!("wrappers uninstall {at}")).exits(0);
    ran.says("2 shims removed").says("wrappers init --uninstall");
    user.tree().is(&before);

    user.run("shim install ../sh").refuses(2, "possible values: curl");
    user.run("wrappers status --use-scripts").refuses(2, "only has a meaning");
    gate(&user, &["wrappers", "install", "--shim-dir", "a:b"]).refuses(2, "colon");
    user.tree().is(&before);
}

#[test]
fn status_tells_what_a_call_would_reach() {
    let user = User::with_home("mkdir real; echo >real/curl; chmod +x real/curl");
    let [real, shims] = [user.home().join("real"), user.state("shims")];
    let on = |path: &[&_], line: &str| {
        Ran::of(user.command(line).env("PATH", std::env::join_paths(path).unwrap()))
    };
    let curl = |path: &[&_], keys: [&str; 3]| {
        let row = on(path, "wrappers status --json").exits(0).json()["shims"][0].take();
        json!(keys.map(|key| &row[key]))
    };
    let (reach, program) = (["active", "shadowed_by", "real"], real.join("curl"));
    on(&[&real], "wrappers install").exits(0).says("To activate");
    on(&[&shims, &real], "wrappers install").exits(0).never_says("To activate");
    on(&[&real], "wrappers status").says("(not on the PATH)");
    assert_eq!(curl(&[&real], reach), json!([false, null, program]));
    assert_eq!(curl(&[&real, &shims], reach), json!([false, program, program]));
    assert_eq!(curl(&[&shims, &real], reach), json!([true, null, program]));
    assert_eq!(curl(&[&shims], reach), json!([true, null, null]));
    on(&[&shims, &real], "shim real curl").prints(&format!("{}\n", program.display()));
    on(&[&shims], "shim real curl").refuses(1, "not on the PATH");

    user.does("ln -sf /gone/arbitraitor .arbitraitor/shims/curl");
    assert_eq!(curl(&[&shims], ["state", "dangling", "active"]), json!(["installed", true, false]));
    user.run("wrappers install curl").exits(0);
    assert_eq!(curl(&[&shims], ["kind", "dangling", "active"]), json!(["symlink", false, true]));
}

#[test]
fn a_foreign_file_is_never_replaced_or_removed() {
    for foreign in
        ["echo mine >wget", "ln -s /bin/sh wget", "ln -s gone wget", "mkdir wget", "mkfifo wget"]
    {
        let user = User::with_home(&format!("mkdir bin; cd bin; {foreign}"));
        let before = user.tree();
        for line in ["wrappers install", "shim install wget --use-scripts", "shim remove wget"] {
            user.run(&format!("{line} --shim-dir ~/bin")).refuses(1, "is a foreign file");
        }
        user.run("wrappers status --shim-dir ~/bin").exits(0).says("wget: foreign file");
        user.run("wrappers install curl --shim-dir ~/bin").exits(0);
        user.run("wrappers uninstall --shim-dir ~/bin").exits(0).says("kept foreign file");
        user.tree().is(&before);
    }
}

#[test]
fn a_foreign_file_that_comes_after_the_last_look_is_put_back() {
    if !has_programs("strace") {
        return;
    }
    // The gate is held just before the rename that takes the old shim out.
    for (line, nth) in [("shim install curl", 2), ("shim remove curl", 1)] {
        let user = User::with_home("mkdir .arbitraitor/shims; echo mine >mine; touch log");
        user.run("shim install curl").exits(0);
        let log = user.home().join("log");
        let held = format!(
            "strace -o {log:?} -e trace=/^rename -e inject=/^rename:when={nth}:delay_enter=1s"
        );
        let child = user.command_under(&held, line).spawn().unwrap();
        wait_until("the rename", || {
            user.read(&log).lines().filter(|call| call.starts_with("rename")).count() >= nth
        });
        fs::rename(user.home().join("mine"), user.state("shims/curl")).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!(user.read(user.state("shims/curl")), "mine\n", "{}", ran.all());
        assert_eq!(user.list(user.state("shims")), ["curl"]);
    }
}

#[test]
fn parallel_installs_all_succeed() {
    let user = User::new();
    thread::scope(|scope| {
        for flag in ["", "--use-scripts"].repeat(4) {
            let user = &user;
            scope.spawn(move || user.run(&format!("wrappers install {flag}")).exits(0));
        }
    });
    assert_eq!(user.list(user.state("shims")), ["curl", "wget"]);
}
