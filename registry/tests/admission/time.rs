//! Expiry and rollback.

#![allow(clippy::unwrap_used, reason = "a test")]

use std::fs;

use arbitraitor_core::files::PrivateDir;

use super::*;

/// A user who holds a set that expires as 2030 begins.
struct User {
    home: TempDir,
    set: TempDir,
    pin: Pin,
}

impl User {
    fn new() -> Self {
        let [a] = signers();
        let expires = Some("2030-01-01T00:00:00Z".parse().unwrap());
        let set = folder(&sign(&Index { expires, ..index(1) }, &[&a]), &[]);
        Self { home: TempDir::new().unwrap(), set, pin: trust(1, &[&a]).into() }
    }

    fn admit_at(&mut self, now: &str) -> Result<(), Error> {
        let home = PrivateDir::open(self.home.path())?;
        let clock = Clock { now: now.parse().unwrap(), home: Some(&home) };
        let set = Set::admit(Location::Folder(self.set.path().into()), self.pin.clone(), clock)?;
        self.pin = set.pin().clone();
        Ok(())
    }
}

#[test]
fn a_clock_set_back_revives_nothing() {
    let mut user = User::new();
    user.admit_at("2029-12-31T23:59:59Z").unwrap();
    refused(user.admit_at("2030-01-01T00:00:00Z"), "it expired at 2030");
    refused(user.admit_at("2029-06-01T00:00:00Z"), "has already shown 2030");
}

#[test]
fn the_remedy_for_a_clock_once_far_ahead_works() {
    let mut user = User::new();
    refused(user.admit_at("2090-01-01T00:00:00Z"), "expired");
    let error = refused(user.admit_at("2029-01-01T00:00:00Z"), "has already shown 2090");
    let (_, command) = error.fault().remedy.split_once("run: ").unwrap();
    assert!(std::process::Command::new("sh").args(["-c", command]).status().unwrap().success());
    user.admit_at("2029-01-01T00:00:00Z").unwrap();
}

#[test]
fn the_time_is_noted_only_now_and_then() {
    let mut user = User::new();
    for (now, noted) in [("00", "00"), ("09", "00"), ("10", "10"), ("01", "10")] {
        user.admit_at(&format!("2029-01-01T00:{now}:00Z")).unwrap();
        let record = fs::read_to_string(user.home.path().join("sets/newest-time")).unwrap();
        assert_eq!(record, format!("2029-01-01T00:{noted}:00Z"));
    }
}

#[test]
fn only_a_later_version_of_the_same_set_follows_one_seen() {
    let [a] = signers();
    let pin = admit(&sign(&index(5), &[&a]), trust(1, &[&a])).unwrap();
    for (next, cause) in [
        (index(4), "version 5 has been seen"),
        (Index { plugins: Vec::new(), ..index(5) }, "a different index"),
        (Index { name: "other".into(), ..index(6) }, "was `acme`"),
        (Index { expires: None, ..index(6) }, "no expiry"),
    ] {
        refused(admit(&sign(&next, &[&a]), pin.clone()), cause);
    }
    assert_eq!(admit(&sign(&index(5), &[&a]), pin.clone()).unwrap(), pin);
    assert_eq!(admit(&sign(&index(6), &[&a]), pin).unwrap().seen.unwrap().version, 6);
}
