//! The conversation with the kernel, and metadata that python-tuf refuses to write.

#![allow(clippy::unwrap_used, reason = "a test's helpers")]

use std::collections::BTreeMap;

use arbitraitor_provenance_tuf::Tuf;
use arbitraitor_sdk::Artifact;
use arbitraitor_sdk::provenance::{Material, Outcome, Provenance as _, Reason, Request};
use ed25519_dalek::{Signer as _, SigningKey};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use sigstore_tuf::canonical_json::to_canonical_bytes;

type Files = BTreeMap<String, Vec<u8>>;

const TOOL: &[u8] = b"tool";
/// When all metadata expires: 2033-05-18T03:33:20Z.
const EXPIRY: u64 = 2_000_000_000;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_changed_byte_is_rejected(file: Index, at: Index, byte: u8) {
        let mut files = repository(json!([delegation("team")]));
        let file = file.index(files.len());
        let bytes = files.values_mut().nth(file).unwrap();
        let at = at.index(bytes.len());
        prop_assume!(!bytes[at].eq_ignore_ascii_case(&byte));
        bytes[at] = byte;
        prop_assert!(matches!(converse(&mut request(), &files), Outcome::Rejected(_)));
    }

    #[test]
    fn no_role_name_leaves_the_folder(name in "[./\\\\?#%:a é\0]{1,12}") {
        let mut request = request();
        converse(&mut request, &repository(json!([delegation(&name)])));
        let stem = request.absent.last().unwrap().strip_suffix(".json").unwrap();
        let mut pieces = stem.split('%');
        let mut decoded = pieces.next().unwrap().as_bytes().to_vec();
        for piece in pieces {
            decoded.extend(hex::decode(&piece[..2]).unwrap());
            decoded.extend(piece[2..].bytes());
        }
        prop_assert_eq!(decoded, name.as_bytes());
        prop_assert!(stem.chars().all(|c| c.is_ascii_alphanumeric() || ".%".contains(c)));
    }
}

#[test]
fn metadata_holds_until_the_second_at_which_it_expires() {
    let files = repository(json!([delegation("team")]));
    let at = |now| converse(&mut Request { now, ..request() }, &files);
    assert!(matches!(at(EXPIRY - 1), Outcome::Verified(_)));
    rejects(at(EXPIRY), Reason::Expired, "2033-05-18T03:33:20Z");
    rejects(at(u64::MAX), Reason::Expired, "expired");
}

#[test]
fn an_ambiguous_delegation_is_refused() {
    let mut both = delegation("team");
    both["path_hash_prefixes"] = json!([""]);
    for (roles, cause) in [
        (json!([delegation("team"), delegation("team")]), "names `team` twice"),
        (json!([delegation("snapshot")]), "can be named `snapshot`"),
        (json!([both]), "either paths or hash prefixes"),
    ] {
        rejects(converse(&mut request(), &repository(roles)), Reason::Malformed, cause);
    }
}

#[test]
fn metadata_that_is_too_large_is_not_parsed() {
    for (bytes, cause) in
        [(vec![b' '; 9 << 20], "longer than"), (b"{},".repeat(300_000), "too many")]
    {
        let mut files = repository(json!([]));
        files.insert("targets.json".into(), bytes);
        rejects(converse(&mut request(), &files), Reason::Malformed, cause);
    }
}

#[test]
fn a_secret_key_is_named_and_not_echoed() {
    let mut request = Request::new("tuf", []).trusting("root", "-----BEGIN PRIVATE KEY-----\nhush");
    let outcome = converse(&mut request, &Files::new());
    assert!(!format!("{outcome:?}").contains("hush"));
    rejects(outcome, Reason::BadTrust, "is a secret key");
}

#[test]
fn a_long_chain_of_roots_is_taken_in_two_runs() {
    let mut files = repository(json!([delegation("team")]));
    files.extend((2..=258).map(|version| (format!("{version}.root.json"), root(version))));
    let mut first = request();
    rejects(converse(&mut first, &files), Reason::Other, "run it again");
    let mut second = Request { trust: first.trust, ..request() };
    assert!(matches!(converse(&mut second, &files), Outcome::Verified(_)));
}

/// Plays the kernel, and holds the verifier to asking for each file once.
fn converse(request: &mut Request, files: &Files) -> Outcome {
    loop {
        let answer = Tuf::verify(&Artifact::from_bytes(TOOL), request).unwrap();
        for piece in answer.remember {
            request.trust.retain(|old| old.name != piece.name);
            request.trust.extend(Some(piece).filter(|piece| !piece.bytes.is_empty()));
        }
        let Outcome::Needs(names) = answer.outcome else { return answer.outcome };
        let [name]: [String; 1] = names.try_into().unwrap();
        assert!(request.attachment(&name).is_none() && !request.absent.contains(&name));
        match files.get(&name) {
            Some(bytes) => request.attachments.push(Material { name, bytes: bytes.clone() }),
            None => request.absent.push(name),
        }
    }
}

#[track_caller]
fn rejects(outcome: Outcome, reason: Reason, cause: &str) {
    let Outcome::Rejected(rejection) = outcome else { panic!("{outcome:?}") };
    assert!(rejection.reason == reason && rejection.detail.contains(cause), "{rejection:?}");
}

fn request() -> Request {
    let sha256 = hex::encode(Sha256::digest(TOOL));
    Request { name: "tool".into(), sha256, ..Request::new("tuf", []) }.trusting("root", root(1))
}

/// A repository whose `targets` has these delegations, and whose role `team` lists the tool.
fn repository(roles: Value) -> Files {
    let names = roles.as_array().unwrap().iter().map(|role| role["name"].as_str().unwrap());
    let pin = |role| (format!("{role}.json"), json!({ "version": 1 }));
    let meta: Value = names.chain(["targets"]).map(pin).collect();
    let tool = json!({ "length": TOOL.len(), "hashes": { "sha256": request().sha256 } });
    let targets = json!({ "targets": {}, "delegations": { "keys": keys(), "roles": roles } });
    let files = [
        ("2.root.json", root(2)),
        (
            "timestamp.json",
            sign("timestamp", 1, json!({ "meta": Value::from_iter([pin("snapshot")]) })),
        ),
        ("snapshot.json", sign("snapshot", 1, json!({ "meta": meta }))),
        ("targets.json", sign("targets", 1, targets)),
        ("team.json", sign("targets", 1, json!({ "targets": { "tool": tool } }))),
    ];
    files.map(|(name, bytes)| (name.to_owned(), bytes)).into()
}

fn delegation(name: &str) -> Value {
    json!({ "name": name, "keyids": ["k"], "threshold": 1, "paths": ["*"] })
}

fn root(version: u64) -> Vec<u8> {
    let rule = |role| (role, json!({ "keyids": ["k"], "threshold": 1 }));
    let roles = Value::from_iter(["root", "timestamp", "snapshot", "targets"].map(rule));
    sign("root", version, json!({ "keys": keys(), "roles": roles }))
}

fn keys() -> Value {
    let public = hex::encode(SigningKey::from_bytes(&[7; 32]).verifying_key());
    json!({ "k": { "keytype": "ed25519", "scheme": "ed25519", "keyval": { "public": public } } })
}

fn sign(kind: &str, version: u64, mut signed: Value) -> Vec<u8> {
    signed["_type"] = kind.into();
    signed["spec_version"] = "1.0.31".into();
    signed["version"] = version.into();
    signed["expires"] = "2033-05-18T03:33:20Z".into();
    let signature = SigningKey::from_bytes(&[7; 32]).sign(&to_canonical_bytes(&signed).unwrap());
    let signatures = json!([{ "keyid": "k", "sig": hex::encode(signature.to_bytes()) }]);
    json!({ "signed": signed, "signatures": signatures }).to_string().into_bytes()
}
