//! Keys and signatures that gpg will not make: forged, misplaced and damaged ones.
#![allow(clippy::unwrap_used)]

mod maker;

use arbitraitor_provenance_openpgp::OpenPgp;
use arbitraitor_sdk::Artifact;
use arbitraitor_sdk::provenance::{Outcome, Provenance, Reason, Rejection, Request, Signer};
use base64::prelude::{BASE64_STANDARD, Engine};
use pgp::composed::KeyType;
use pgp::packet::SubpacketData::{self, KeyExpirationTime, SignatureExpirationTime};
use pgp::packet::{SignatureType as Type, Subpacket};
use pgp::types::{KeyDetails, KeyVersion, RevocationKey, RevocationKeyClass};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use maker::{BORN, DAY, FILE, Maker, bytes, lasting, plain, signing};

const TODAY: u32 = 100;

fn verify(signature: &[u8], keys: &[&[u8]]) -> Result<Signer, Rejection> {
    let request = Request { now: (TODAY * DAY).into(), ..Request::new("openpgp", signature) };
    let request = keys.iter().fold(request, |request, key| request.trusting("key", *key));
    match OpenPgp::verify(&Artifact::from_bytes(FILE), &request).unwrap().outcome {
        Outcome::Verified(signer) => Ok(signer),
        Outcome::Rejected(rejection) => Err(rejection),
        Outcome::Needs(names) => panic!("asked for {names:?}"),
    }
}

/// Verifies a good signature by `signer` against one key file, made of these parts.
fn by(signer: &Maker, parts: &[&[u8]]) -> Result<Signer, Rejection> {
    verify(&signer.signs(20, vec![]), &[&parts.concat()])
}

#[track_caller]
fn holds(answer: Result<Signer, Rejection>, owner: &Maker) {
    assert_eq!(answer.unwrap().identity, owner.public.fingerprint().to_string().to_uppercase());
}

#[track_caller]
fn fails(answer: Result<Signer, Rejection>, reason: Reason, words: &str) {
    let rejection = answer.unwrap_err();
    assert!(rejection.reason == reason && rejection.detail.contains(words), "{rejection:?}");
}

fn armoured(bytes: &[u8]) -> Vec<u8> {
    let (label, base64) = ("PGP PUBLIC KEY BLOCK-----", BASE64_STANDARD.encode(bytes));
    format!("-----BEGIN {label}\n\n{base64}\n-----END {label}").into()
}

#[test]
fn a_subkey_needs_both_keys_to_agree() {
    let [owner, subkey, thief] = [1, 2, 3].map(Maker::new);
    let bound = |maker: &Maker, named: &Maker, day, extra| {
        maker.on_subkey(&subkey, maker.config(named, Type::SubkeyBinding, day, extra))
    };
    let consent = || vec![signing(), subkey.backs(&owner)];
    let (key, good) = (&owner.certificate(), &bound(&owner, &owner, BORN, consent()));
    holds(by(&subkey, &[key, good]), &owner);

    let adopted = &[thief.certificate(), bound(&thief, &thief, BORN, consent())].concat();
    holds(by(&subkey, &[adopted, key, good]), &owner);
    fails(by(&subkey, &[adopted]), Reason::Untrusted, "back-signature");
    for (binding, words) in [
        (bytes(&subkey.subkey), "binding signature"),
        (bound(&thief, &owner, BORN, consent()), "binding signature"),
        (bound(&owner, &owner, BORN, vec![signing()]), "back-signature"),
        ([good.clone(), bound(&owner, &owner, 30, vec![])].concat(), "not marked for signing"),
    ] {
        fails(by(&subkey, &[key, &binding]), Reason::Untrusted, words);
    }
}

#[test]
fn the_newest_genuine_self_signature_decides() {
    let [owner, thief] = [1, 3].map(Maker::new);
    let key = &bytes(&owner.public);
    let until = |day, what, days| {
        owner.certifies(&owner, "Owner", day, vec![signing(), lasting(what, days)])
    };
    let short = &until(30, KeyExpirationTime, 40);
    let critical = Subpacket::critical(SubpacketData::Experimental(101, vec![1].into())).unwrap();
    for unavailing in [
        until(BORN, KeyExpirationTime, 900),
        until(30, KeyExpirationTime, 900),
        until(TODAY + 1, KeyExpirationTime, 900),
        thief.certifies(&owner, "Owner", 40, vec![signing()]),
        owner.certifies(&owner, "Owner", 40, vec![signing(), critical]),
        owner.on_key(&owner, owner.config(&owner, Type::Key, 40, vec![])),
    ] {
        let dates = "expired on 1970-02-20; the signature was made on 1970-01-21";
        fails(by(&owner, &[key, &unavailing, short]), Reason::Expired, dates);
    }
    holds(by(&owner, &[key, short, key, &until(40, KeyExpirationTime, 900)]), &owner);
    let lapsed = &until(30, SignatureExpirationTime, 5);
    fails(by(&owner, &[&owner.certificate(), lapsed]), Reason::Expired, "1970-02-05");
    fails(by(&owner, &[key]), Reason::BadTrust, "no valid self-signature");
    let barred = &owner.certifies(&owner, "Owner", 30, vec![]);
    fails(by(&owner, &[&owner.certificate(), barred]), Reason::Untrusted, "not marked");
}

#[test]
fn only_a_user_id_that_the_owner_stands_by_is_claimed() {
    let [owner, thief] = [1, 3].map(Maker::new);
    let first = || vec![signing(), plain(SubpacketData::IsPrimary(true))];
    let (forged, old) =
        (thief.certifies(&owner, "Bank", 50, first()), owner.certifies(&owner, "Old", 30, first()));
    let signer = by(&owner, &[&owner.certificate(), &forged, &old, &owner.withdraws("Old", 40)]);
    assert!(signer.unwrap().claims.contains(&("user-id".into(), "Owner".into())));
}

#[test]
fn only_the_owner_or_a_named_revoker_revokes() {
    let [owner, subkey, other] = [1, 2, 3].map(Maker::new);
    let binding =
        owner.config(&owner, Type::SubkeyBinding, BORN, vec![signing(), subkey.backs(&owner)]);
    let key = &[owner.certificate(), owner.on_subkey(&subkey, binding)].concat();
    let revocation = |maker: &Maker, named| {
        maker.on_key(&owner, maker.config(named, Type::KeyRevocation, 50, vec![]))
    };
    let of_subkey = |maker: &Maker| {
        maker.on_subkey(&subkey, maker.config(&owner, Type::SubkeyRevocation, 50, vec![]))
    };
    let (others, theirs) = (&other.certificate(), &revocation(&other, &other));
    holds(
        by(&subkey, &[key, &revocation(&other, &owner), &of_subkey(&other), theirs, others]),
        &owner,
    );
    fails(by(&subkey, &[key, others, &revocation(&owner, &owner)]), Reason::Revoked, "1970-02-20");
    fails(by(&subkey, &[key, &of_subkey(&owner)]), Reason::Revoked, "subkey");
    holds(by(&owner, &[key, &of_subkey(&owner)]), &owner);

    let (algorithm, fingerprint) = (other.public.algorithm(), other.public.fingerprint());
    let revoker =
        RevocationKey::new(RevocationKeyClass::Default, algorithm, fingerprint.as_bytes());
    let naming =
        owner.config(&owner, Type::Key, 30, vec![plain(SubpacketData::RevocationKey(revoker))]);
    let key = &[bytes(&owner.public), owner.on_key(&owner, naming), key.clone()].concat();
    fails(by(&owner, &[key, theirs, others]), Reason::Revoked, "was revoked");
    fails(by(&owner, &[key, theirs]), Reason::Revoked, "designated revoker");
    holds(by(&owner, &[key, &revocation(&subkey, &other), others]), &owner);
}

#[test]
fn a_revocation_is_not_lost_between_encodings() {
    let owner = Maker::new(1);
    let key = &owner.certificate();
    let revocation = &owner.on_key(&owner, owner.config(&owner, Type::KeyRevocation, 50, vec![]));
    fails(by(&owner, &[&armoured(key), &armoured(revocation)]), Reason::Revoked, "revoked");
    let wide: Vec<_> = armoured(key).into_iter().flat_map(|byte| [byte, 0]).collect();
    holds(by(&owner, &[b"\xff\xfe", &wide]), &owner);
    for parts in [
        [&armoured(key)[..], revocation, b""],
        [key, revocation, &armoured(key)],
        [b"\xff\xfe", &wide, &armoured(revocation)],
    ] {
        fails(by(&owner, &parts), Reason::BadTrust, "different encodings");
    }
}

#[test]
fn a_signature_must_be_a_documents_and_understood() {
    let owner = Maker::new(1);
    let key = &owner.certificate();
    let unknown = || SubpacketData::Experimental(101, vec![1].into());
    holds(verify(&owner.signs(20, vec![plain(unknown())]), &[key]), &owner);
    let critical = owner.signs(20, vec![Subpacket::critical(unknown()).unwrap()]);
    fails(verify(&critical, &[key]), Reason::Other, "critical");
    let direct = owner.on_key(&owner, owner.config(&owner, Type::Key, 20, vec![]));
    fails(verify(&direct, &[key]), Reason::Malformed, "type 0x1f");
    fails(verify(&owner.signs(BORN - 1, vec![]), &[key]), Reason::Expired, "before key");
    fails(verify(&owner.signs(20, vec![]).repeat(257), &[key]), Reason::Malformed, "over 256");
}

#[test]
fn reads_version_6() {
    let owner = Maker::of(1, KeyVersion::V6, KeyType::Ed25519);
    let direct = owner.on_key(&owner, owner.config(&owner, Type::Key, BORN, vec![signing()]));
    holds(by(&owner, &[&bytes(&owner.public), &direct]), &owner);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_is_refused_or_changes_nothing(
        part in 0..2_usize, armour: bool, cut: bool, at: Index, byte: u8,
    ) {
        let owner = Maker::new(1);
        let mut parts = [owner.signs(20, vec![]), owner.certificate()];
        let genuine = verify(&parts[0], &[&parts[1]]).unwrap();
        if armour {
            parts[part] = armoured(&parts[part]);
        }
        let at = at.index(parts[part].len());
        if cut { parts[part].truncate(at) } else { parts[part][at] = byte }
        if let Ok(signer) = verify(&parts[0], &[&parts[1]]) {
            prop_assert_eq!((signer.identity, signer.claims), (genuine.identity, genuine.claims));
        }
    }
}
