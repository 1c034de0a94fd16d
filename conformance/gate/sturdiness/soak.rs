//! A short life of the soak, and gates with a fault that it must catch.

use std::{fs, os::unix::fs::PermissionsExt as _, path::Path, process::Command};

use crate::support::*;

fn can_soak() -> bool {
    available(is_root(), "root") && can_contain() && has_programs("curl minisign strace")
}

fn soak(gate: &Path, flags: &str) -> Ran {
    let usual = User::new().command("");
    let cache = usual.get_envs().find(|(name, _)| *name == "ARBITRAITOR_CACHE_DIR").unwrap();
    let mut soak = Command::new("python3");
    soak.arg("-B").arg(checkout("conformance/sturdy/soak.py")).args(flags.split(' '));
    Ran::of(soak.arg("--gate").arg(gate).arg("--cache").arg(cache.1.unwrap()))
}

#[test]
fn a_short_soak_finds_nothing() {
    if can_soak() {
        let gate = Path::new(env!("CARGO_BIN_EXE_arbitraitor"));
        soak(gate, "--rounds 3").exits(0).says("receipts matched");
    }
}

#[test]
fn the_soak_catches_each_broken_promise() {
    if !can_soak() {
        return;
    }
    let user = User::new();
    let real = user.command("").get_program().to_owned();
    for (actor, after, fault, complaint) in [
        ("approve", "execute", "rm -r ~/.arbitraitor/approvals/spent", "an approval worked twice"),
        ("withhold", "fetch", "rm -f ~/.arbitraitor/installed/state.json", "went through"),
        ("withhold", "fetch", "rm ~/.arbitraitor/store/receipts/*", "there is no receipt"),
        ("fetch", "fetch", "echo >> fetched", "released"),
        ("ash", "install", "rm ~/.ash/current", "neither wholly old nor wholly new"),
        ("ash", "install", "echo > ~/.arbitraitor/keys/signing.key", "failed for no reason"),
    ] {
        let text = format!(
            "#!/bin/sh\n{real:?} \"$@\"\ncode=$?\n[ \"$1\" != {after} ] || {fault}\nexit $code\n"
        );
        let faulty = user.write("faulty", text);
        fs::set_permissions(&faulty, fs::Permissions::from_mode(0o755)).unwrap();
        soak(&faulty, &format!("--rounds 0 --only {actor}")).exits(1).says(complaint);
    }
}
