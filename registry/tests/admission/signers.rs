//! Keys, thresholds and rotation.

#![allow(clippy::unwrap_used, reason = "a test")]

use arbitraitor_core::files::PrivateDir;
use arbitraitor_registry::{Blob, Rotation, SetKey, installed::Change};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use proptest::prelude::*;

use super::*;

#[test]
fn a_key_is_read_however_an_editor_saved_it() {
    let [a, b] = signers().map(|signer: Signer| signer.public_key());
    for text in [format!("\u{feff}{a}"), format!("\u{feff}untrusted comment: x\r\n{a} \r\n\r\n\n")]
    {
        assert_eq!(text.parse::<SetKey>().unwrap().to_string(), a);
    }
    let secret = Signer::generate_files(None).unwrap().0;
    for text in ["", &a[1..], &format!("{a}\n{b}"), &secret] {
        assert!(text.parse::<SetKey>().is_err(), "{text}");
    }
    let line = secret.lines().last().unwrap();
    let error = SetKey::load(line, Path::new(".")).unwrap_err();
    assert!(!error.to_string().contains(&line[80..100]));
}

#[test]
fn one_key_under_two_ids_is_one_signer() {
    let [a] = signers();
    let mut bytes = BASE64_STANDARD.decode(a.public_key()).unwrap();
    bytes[2] ^= 1;
    let mut both = trust(2, &[&a]);
    both.keys.push(BASE64_STANDARD.encode(bytes).parse().unwrap());
    refused(admit(&sign(&index(1), &[&a]), both), "listed twice");
}

#[test]
fn a_threshold_of_none_admits_nothing() {
    let [a] = signers();
    refused(admit(&sign(&index(1), &[]), trust(0, &[&a])), "the threshold must be");
    let open = Index { signers: Some(trust(0, &[&a])), ..index(1) };
    refused(admit(&sign(&open, &[&a]), trust(1, &[&a])), "the threshold must be");
}

fn handover(version: u64, from: &Signer, to: &Signer) -> Index {
    let (previous_signers, signers) = (Some(trust(1, &[from])), Some(trust(1, &[to])));
    Index { previous_signers, signers, ..index(version) }
}

/// A folder that holds `index`, with `history` as its rotations.
fn with_history(mut index: Index, by: &Signer, history: &[&Signed]) -> TempDir {
    let mut blobs = Vec::new();
    for Signed { index: text, signatures } in history {
        let version = Index::parse(text).unwrap().version;
        let (index_blob, signatures_blob) = (Blob::of(text), Blob::of(signatures));
        index.rotations.push(Rotation { version, index: index_blob, signatures: signatures_blob });
        blobs.extend([&**text, &**signatures]);
    }
    folder(&sign(&index, &[by]), &blobs)
}

#[test]
fn a_rotation_needs_the_old_and_the_new_and_retires_the_old() {
    let [old, new] = signers();
    let (pinned, rotation) = (trust(1, &[&old]), handover(2, &old, &new));
    refused(admit(&sign(&rotation, &[&new]), pinned.clone()), "not signed by its key");
    refused(admit(&sign(&rotation, &[&old]), pinned.clone()), "names new signers");
    let pin = admit(&sign(&rotation, &[&old, &new]), pinned).unwrap();
    refused(admit(&sign(&index(3), &[&old]), pin.clone()), "not signed by its key");
    admit(&sign(&index(3), &[&new]), pin).unwrap();
}

#[test]
fn missed_rotations_are_followed_even_when_expired_but_never_across_a_gap() {
    let [a, b, c] = signers();
    let expires = Some("2001-01-01T00:00:00Z".parse().unwrap());
    let first = sign(&Index { expires, ..handover(2, &a, &b) }, &[&a, &b]);
    let second = sign(&handover(3, &b, &c), &[&b, &c]);
    let whole = with_history(index(4), &c, &[&first, &second]);
    for start in [&a, &b, &c] {
        let set = admit_folder(whole.path(), trust(1, &[start])).unwrap();
        assert_eq!(set.pin().signers, trust(1, &[&c]));
    }
    let one_sided = sign(&handover(2, &a, &b), &[&b]);
    for history in [&[&second][..], &[&one_sided, &second]] {
        let broken = with_history(index(4), &c, history);
        refused(admit_folder(broken.path(), trust(1, &[&a])), "not signed by its key");
    }
}

#[test]
fn an_old_version_cannot_bring_back_a_retired_key() {
    let [kept, retired] = signers();
    let old = sign(&Index { signers: Some(trust(1, &[&kept, &retired])), ..index(1) }, &[&kept]);
    let set = with_history(index(9), &retired, &[&old]);
    refused(admit_folder(set.path(), trust(1, &[&kept])), "not signed by its key");
}

#[test]
fn a_configured_set_remembers_its_rotation() {
    let [old, new] = signers();
    let (home, set) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let home = PrivateDir::open(home.path()).unwrap();
    let admit = |signed: Signed| {
        publish::write(set.path(), &signed, &[CODE]).unwrap();
        Set::admit_configured(set.path(), trust(1, &[&old]), &home)
    };
    admit(sign(&handover(1, &old, &new), &[&old, &new])).unwrap();
    let renamed = Index { name: "other".into(), ..index(2) };
    refused(admit(sign(&renamed, &[&old])), "not signed by its key");
    admit(sign(&index(2), &[&new])).unwrap();
}

#[test]
fn the_order_of_a_configured_sets_keys_does_not_make_it_forget() {
    let [a, b] = signers();
    let (home, set) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let home = PrivateDir::open(home.path()).unwrap();
    let admit = |version, keys: &[_]| {
        publish::write(set.path(), &sign(&index(version), &[&a]), &[CODE]).unwrap();
        Set::admit_configured(set.path(), trust(1, keys), &home)
    };
    admit(2, &[&a, &b]).unwrap();
    refused(admit(1, &[&b, &a]), "version 2 has been seen");
}

#[test]
fn a_signed_version_that_is_refused_has_still_been_seen() {
    type Flaw = fn(&mut Index);
    let [a] = signers();
    let flaws: [(&str, Flaw); 4] = [
        ("expired", |index| index.expires = Some("2001-01-01T00:00:00Z".parse().unwrap())),
        ("is revoked", |index| index.revoked.push(index.plugins[0].sha256)),
        ("is taken", |index| index.plugins.push(index.plugins[0].clone())),
        ("larger than", |index| index.plugins[0].size = u64::MAX),
    ];
    for (cause, flaw) in flaws {
        let (home, set) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let home = PrivateDir::open(home.path()).unwrap();
        let as_configured_and_as_added = |index: &Index| {
            publish::write(set.path(), &sign(index, &[&a]), &[CODE]).unwrap();
            let mut change = Change::begin(&home).unwrap();
            let place = (String::new(), Location::Folder(set.path().into()));
            let added = change.add("acme", place, trust(1, &[&a]));
            let added = added.and_then(|_| change.commit()).map(drop);
            [Set::admit_configured(set.path(), trust(1, &[&a]), &home).map(drop), added]
        };
        as_configured_and_as_added(&index(1)).into_iter().for_each(Result::unwrap);
        let mut third = index(3);
        flaw(&mut third);
        for (index, cause) in [(third, cause), (index(2), "version 3 has been seen")] {
            for outcome in as_configured_and_as_added(&index) {
                refused(outcome, cause);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_distinct_pinned_keys_count(
        by in prop::collection::vec(0..5usize, 0..6),
        threshold in 1..=3usize,
    ) {
        let all: [Signer; 5] = signers();
        let signed = sign(&index(1), &by.iter().map(|&at| &all[at]).collect::<Vec<_>>());
        let enough = (0..3).filter(|at| by.contains(at)).count() >= threshold;
        let pinned = trust(threshold, &[&all[0], &all[1], &all[2]]);
        prop_assert_eq!(admit(&signed, pinned).is_ok(), enough);
    }

    #[test]
    fn no_altered_index_is_admitted_even_after_the_real_one(
        at: prop::sample::Index,
        flip in 1..=255u8,
    ) {
        let [a] = signers();
        let mut signed = sign(&index(1), &[&a]);
        let pin = admit(&signed, trust(1, &[&a])).unwrap();
        *at.get_mut(signed.index.to_mut()) ^= flip;
        refused(admit(&signed, pin), "not signed by its key");
    }
}
