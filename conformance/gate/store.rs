//! The store: repair, the index, and retention.

use std::{
    fs,
    time::{Duration, SystemTime},
};

use arbitraitor_core::Digest;

use crate::support::*;

fn age(user: &User, script: &str, days: u64) {
    let then = SystemTime::now() - Duration::from_secs(days * 86_400);
    fs::File::open(user.object(script)).unwrap().set_modified(then).unwrap();
}

#[test]
fn a_corrupt_object_is_refused_and_then_repaired() {
    let user = User::new();
    user.approval_for(PASS, "");
    let inspect = format!("store inspect {}", Digest::of(PASS).short());
    user.write(user.object(PASS), "#!/bin/sh\necho BAD\n");
    user.run("execute ok.json").refuses(32, "is corrupt");
    assert_eq!(user.run(&inspect).exits(32).json()["intact"], false);

    user.run("inspect script.sh").exits(0);
    assert_eq!(user.run(&inspect).exits(0).json()["content_type"], "application/x-shellscript");
    user.run("execute ok.json").exits(0).prints("ran\n");
}

#[test]
fn a_damaged_index_is_rebuilt_and_never_needed() {
    let user = User::new();
    for script in [PASS, WARN, BLOCK] {
        user.pipe(script, "scan -");
    }
    let index = user.state("store/metadata.redb");
    assert!(!index.exists());
    let listing = user.run("receipt list").exits(0).stdout;
    let sound = fs::read(&index).unwrap();

    let mut damaged =
        vec![b"garbage".to_vec(), sound[..sound.len() / 2].to_vec(), vec![0; sound.len()]];
    // Spread over the bytes that are in use, headers and rows alike.
    let used: Vec<_> = (0..sound.len()).filter(|&at| !matches!(sound[at], 0 | 0xff)).collect();
    damaged.extend(
        used.iter()
            .step_by(used.len() / 30)
            .map(|&at| [&sound[..at], &[!sound[at]], &sound[at + 1..]].concat()),
    );
    for bytes in damaged {
        user.write(&index, bytes);
        user.run("receipt list").exits(0).prints(&listing).never_says("panicked");
    }
    user.write(&index, "garbage");
    user.pipe(BLOCK, "fetch -").refuses(30, "blocked");
    user.run("receipt list").says("rebuilt");
}

#[test]
fn collection_spares_the_young_and_the_approved() {
    let user = User::new();
    user.approval_for(PASS, "");
    for script in [WARN, BLOCK] {
        user.pipe(script, "scan -");
    }
    age(&user, PASS, 40);
    age(&user, WARN, 40);
    user.run("store gc --max-age-days 30").exits(0).says("Removed 1 artifact");
    assert_eq!([PASS, WARN, BLOCK].map(|script| user.object(script).exists()), [true, false, true]);
    assert_eq!(user.run("store gc --json").exits(0).json()["removed"], 1);
    user.run("store list").exits(0).says("held until");
    user.run("execute ok.json").exits(0);
}

#[test]
fn retention_applies_by_itself() {
    let user = User::with_config("[store]\nretention_days = 7");
    user.pipe(WARN, "scan -");
    user.pipe(BLOCK, "scan -");
    age(&user, WARN, 8);
    age(&user, BLOCK, 6);
    fs::remove_file(user.state("store/last-sweep")).unwrap();
    user.pipe(PASS, "scan -");
    assert_eq!([WARN, BLOCK].map(|script| user.object(script).exists()), [false, true]);
}
