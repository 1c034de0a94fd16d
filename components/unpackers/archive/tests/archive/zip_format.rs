//! Methods, damage and ambiguity in zips.

use arbitraitor_sdk::Category;
use arbitraitor_sdk::unpacker::MemberKind;

use crate::build::{Zipped, with_directory, zip};
use crate::{ZIP, unpack};

fn assert_unpacks(bytes: &[u8], listing: &str, hazards: &str) {
    let unpacked = unpack(ZIP, bytes);
    assert_eq!((unpacked.listing().as_str(), unpacked.hazards().as_str()), (listing, hazards));
}

fn a() -> Zipped {
    Zipped::new("a", 8, b"1")
}

fn b() -> Zipped {
    Zipped::new("b", 0, b"2")
}

#[test]
fn each_method_is_read() {
    let entries = [0, 8, 12, 93, 95].map(|method| Zipped::new(&format!("m{method}"), method, b"x"));
    assert_unpacks(&zip(&entries), "m0=x m8=x m12=x m93=x m95=x", "");
    assert_unpacks(&zip(&[]), "", "");
    assert_unpacks(&[b"#!/bin/sh\n".to_vec(), zip(&[a()])].concat(), "a=1", "");
}

#[test]
fn kinds_come_from_names_and_modes() {
    let with = |name, mode, data| Zipped { mode, ..Zipped::new(name, 8, data) };
    let entries = [with("d\\", 0, b""), with("d\\x", 0o100755, b"x"), with("l", 0o120777, b"d/x")];
    let unpacked = unpack(ZIP, &zip(&entries));
    assert_eq!(unpacked.listing(), "d/= d/x=x l=");
    let members: Vec<_> = unpacked.0.members.iter().map(|(member, _)| member).collect();
    assert_eq!(members[0].kind, MemberKind::Directory);
    assert!(members[1].executable);
    assert_eq!(members[2].target.as_deref(), Some(&b"d/x"[..]));
    assert_unpacks(&zip(&[with("d\\l", 0o120777, b"..")]), "d\\l=", "escaping-link critical");
    assert_unpacks(&zip(&[with("d", 0o060666, b"")]), "d=", "special-file critical");
    assert_unpacks(&zip(&[with("d/", 0, b"x")]), "d/=x", "ambiguous-header high");
}

#[test]
fn an_unreadable_entry_is_a_blind_spot_and_spoils_no_other() {
    for (entry, listing, hazard) in [
        (Zipped { flags: 1, ..a() }, "b=2", "encrypted high"),
        (Zipped { method: 14, ..a() }, "b=2", "unsupported-method high"),
        (Zipped { crc: 7, ..a() }, "a=1 b=2", "malformed high"),
        (Zipped { size: 0, ..a() }, "a=1 b=2", "malformed high"),
        (Zipped { stored: vec![0xff; 9], ..a() }, "a= b=2", "malformed high"),
    ] {
        let bytes = zip(&[entry, b()]);
        assert_unpacks(&bytes, listing, hazard);
        assert_eq!(unpack(ZIP, &bytes).0.hazards[0].category, Category::BlindSpot);
    }
}

#[test]
fn overlapping_entries_are_not_expanded() {
    let twice = with_directory(&a().local(), &[(&a(), 0), (&a(), 0)]);
    assert_unpacks(&twice, "a=1", "overlapping-entries critical, overwrite low");
    let outer = Zipped::new("o", 0, &b().local());
    let nested = with_directory(&outer.local(), &[(&b(), 31), (&outer, 0)]);
    assert!(unpack(ZIP, &nested).hazards().starts_with("overlapping-entries critical"));
}

#[test]
fn headers_that_disagree_are_reported() {
    let against = |local: Zipped| with_directory(&local.local(), &[(&a(), 0)]);
    for local in
        [Zipped { name: "c".into(), ..a() }, Zipped { method: 0, ..a() }, Zipped { size: 9, ..a() }]
    {
        assert_unpacks(&against(local), "a=1", "ambiguous-header high");
    }
    let climbing = against(Zipped { name: "../a".into(), ..a() });
    assert_unpacks(&climbing, "a=1", "parent-path critical, ambiguous-header high");
    let renamed = Zipped { extra: b"up\x06\0\x01\0\0\0\0c".to_vec(), ..a() };
    assert_unpacks(&zip(&[renamed]), "c=1", "ambiguous-header high");
}

#[test]
fn entries_that_the_directory_omits_are_found() {
    let before = with_directory(&[b().local(), a().local()].concat(), &[(&a(), b().local().len())]);
    assert_unpacks(&before, "a=1 b=2", "hidden-entry high");
    let in_slack = Zipped { stored: [a().stored, b().local()].concat(), ..a() };
    assert_unpacks(&zip(&[in_slack]), "a=1 b=2", "hidden-entry high");
    let joined = [zip(&[b()]), zip(&[a()])].concat();
    assert_unpacks(&joined, "a=1 b=2", "hidden-entry high, ambiguous-header high");
    assert_eq!(unpack(ZIP, &zip(&[Zipped::new("inner.zip", 0, &zip(&[a()]))])).hazards(), "");
}

#[test]
fn entries_survive_the_loss_of_the_directory() {
    let whole = zip(&[a(), b()]);
    assert_unpacks(&whole[..whole.len() - 30], "a=1 b=2", "malformed high");
    let streamed = |entry: Zipped| {
        let header = Zipped { flags: 8, crc: 0, size: 0, stored: vec![], ..entry.clone() };
        [&header.local()[..], &entry.stored, b"PK\x07\x08", &[1; 12]].concat()
    };
    assert_unpacks(&[streamed(b()), streamed(a())].concat(), "b=2 a=1", "malformed high");
}
