//! Damage to what the real minisign made, in every position.

use arbitraitor_provenance_minisign::Minisign;
use arbitraitor_sdk::provenance::{Outcome, Provenance, Reason, Request};
use arbitraitor_sdk::{Artifact, Failure};
use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

const FILE: &[u8] = b"echo hello\n";
const KEY: &str = "RWRzwr8wOkG8Jb98H7qG3gBbTY36cVs4oQ7lmd/uJ5W10/WNTl6uxEcP";
const PREHASHED: &str = "\
untrusted comment: signature from minisign secret key
RURzwr8wOkG8JX4D7d/oha5XAmSzXuRVpkj/gHYlgydEpxWVI8aAHw2K9vZkDZq/me5VUOICsxqOIgX1NFaTNq8iBz0Dj1FjKQM=
trusted comment: release 1
/0vGolGoiLNUlsETg9h6hlMdjO8VhGxGnJ6CP6NSLwyql5w/lnC3/00R0Ma+bkXU5lQBOwlARe0BGEjGsKJBBw==
";
const LEGACY: &str = "\
untrusted comment: signature from minisign secret key
RWRzwr8wOkG8Jd1nNRqb/+e7uqVp3i6cjT7riYwUvsQXjb/li0ODYa3seAPa57skSanQ6IEJECxbK6vzRfBW8kAF5Br7Zm+Y3Qk=
trusted comment: release 1
+a6l+hzGQ2/UOG1v++n1YhxyxqLIGW4l6P6c5ra95sWgiTiXJik+IrFKR4IlTOT3v1mcz/nFPEa7Rb3M9cg+Bg==
";

/// The identity and the trusted comment.
fn verify(file: &[u8], signature: &[u8], keys: &[&[u8]]) -> Result<(String, String), Reason> {
    let request = Request::new("minisign", signature);
    let request = keys.iter().fold(request, |request, key| request.trusting("key", *key));
    match Minisign::verify(&Artifact::from_bytes(file), &request).expect("an answer").outcome {
        Outcome::Verified(signer) => Ok((signer.identity, signer.claims[1].1.clone())),
        Outcome::Rejected(rejection) => Err(rejection.reason),
        Outcome::Needs(names) => panic!("asked for {names:?}"),
    }
}

fn genuine() -> Result<(String, String), Reason> {
    Ok((KEY.to_owned(), "release 1".to_owned()))
}

fn key_with(at: usize, byte: u8) -> Vec<u8> {
    let mut key = BASE64_STANDARD.decode(KEY).expect("base64");
    key[at] = byte;
    BASE64_STANDARD.encode(key).into()
}

#[test]
fn a_key_has_one_name_and_is_not_hidden_by_another_with_its_id() {
    let (twin, respelled) = (key_with(20, 0), key_with(1, b'D'));
    assert_eq!(verify(FILE, PREHASHED.as_bytes(), &[&twin]), Err(Reason::Mismatch));
    assert_eq!(verify(FILE, PREHASHED.as_bytes(), &[&twin, &respelled]), genuine());
    assert_eq!(verify(FILE, PREHASHED.as_bytes(), &[]), Err(Reason::BadTrust));
}

#[test]
fn a_legacy_signature_has_a_size_limit() {
    let request = Request::new("minisign", LEGACY).trusting("key", KEY);
    let answer = Minisign::verify(&Artifact::from_bytes(&vec![0; (96 << 20) + 1]), &request);
    assert!(matches!(answer, Err(Failure::Limit(why)) if why.contains("96 MiB")));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_is_refused_or_changes_nothing(legacy: bool, part in 0..3_usize, at: Index, byte: u8) {
        let signature = if legacy { LEGACY } else { PREHASHED };
        let mut parts = [FILE.to_vec(), signature.into(), KEY.into()];
        *at.get_mut(&mut parts[part]) = byte;
        let answer = verify(&parts[0], &parts[1], &[&parts[2]]);
        prop_assert!(answer.is_err() || answer == genuine() && parts[0] == FILE);
    }

    #[test]
    fn a_signature_cut_short_is_malformed(length in 0..PREHASHED.len() - 1) {
        let answer = verify(FILE, &PREHASHED.as_bytes()[..length], &[KEY.as_bytes()]);
        prop_assert_eq!(answer, Err(Reason::Malformed));
    }
}
