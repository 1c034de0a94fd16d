//! Only an `exit` that certainly ends the shell excuses what follows it.

use std::process::{Command, Stdio};

use crate::bad_input::{limited, noise};
use crate::{SHELL, ids, inspect, rows, verdict};

fn cases() -> Vec<(&'static str, String)> {
    rows(include_str!("../cases/exits.txt"))
}

#[test]
fn the_cases_say_what_real_shells_do() {
    let folder = tempfile::tempdir().expect("a folder");
    for (kind, script) in cases().into_iter().filter(|(kind, _)| *kind != "unsure") {
        std::fs::write(folder.path().join("case"), format!("{script}echo went on\n")).unwrap();
        let goes_on = ["bash", "sh"].into_iter().any(|shell| {
            let mut command = Command::new(shell);
            let output = command.arg("case").current_dir(&folder).stdin(Stdio::null()).output();
            output.expect("bash and sh are installed").stdout.ends_with(b"went on\n")
        });
        assert_eq!(goes_on, kind == "stays", "{script}");
    }
}

#[test]
fn text_that_does_not_parse_is_excused_only_by_a_certain_exit() {
    for (kind, script) in cases() {
        let report = inspect(format!("#!/bin/sh\n{script}fi\n"));
        assert_eq!(ids(&report).contains(&"unparsed"), kind != "ends", "{script}");
    }
}

#[test]
fn so_is_a_tail_that_is_too_long_to_read() {
    for (kind, script) in cases() {
        let bytes = [script.as_bytes(), b"\x1f\x8b\x08\0", &noise(5000)].concat();
        let report = limited(SHELL, &bytes, "1000").unwrap();
        assert_eq!(ids(&report).contains(&"unread-tail"), kind != "ends", "{script}");
        assert_eq!(verdict(&report) == "prompt", kind != "ends", "{script}");
    }
}

#[test]
fn so_is_text_among_nul_bytes() {
    let archive = "\0".repeat(64) + "\nrun() {\n\"$@\"\n}\nrun rm -rf ~\n";
    for (kind, script) in cases() {
        let report = inspect(script.clone() + &archive);
        assert_eq!(verdict(&report) == "block", kind != "ends", "{script}");
    }
}
