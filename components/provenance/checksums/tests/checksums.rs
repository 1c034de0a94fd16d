//! Which entry of a list is taken for an artifact.

use arbitraitor_provenance_checksums::Checksums;
use arbitraitor_sdk::Artifact;
use arbitraitor_sdk::provenance::{Outcome, Provenance, Reason, Request};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

const OURS: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// The name of the entry that held. In `list`, OURS and THEIRS stand for SHA-256 digests.
fn find(list: &str, name: &str) -> Result<String, (Reason, String)> {
    let list = list.replace("OURS", OURS).replace("THEIRS", &"f".repeat(64));
    let request =
        Request { name: name.into(), sha256: OURS.into(), ..Request::new("checksums", list) };
    match Checksums::verify(&Artifact::from_bytes(b""), &request).expect("an answer").outcome {
        Outcome::Verified(mut signer) => {
            signer.claims.retain(|(claim, _)| claim == "name");
            Ok(signer.claims.pop().unwrap_or_default().1)
        }
        Outcome::Rejected(rejection) => Err((rejection.reason, rejection.detail)),
        Outcome::Needs(names) => panic!("asked for {names:?}"),
    }
}

fn clearsigned(before: &str, body: &str, after: &str) -> String {
    format!(
        "{before}\n-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{body}\n\
         -----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n{after}"
    )
}

#[test]
fn finds_the_entry() {
    for (list, name, entry) in [
        ("OURS", "tool", ""),
        ("OURS  -", "tool", ""),
        ("SHA2-256(stdin)= OURS", "tool", ""),
        ("# sums\n\nRelease notes\nOURS tool", "tool", "tool"),
        ("OURS\ttool \n", "./tool", "tool"),
        ("THEIRS  old/tool\nOURS  ./tool", "tool", "tool"),
        ("OURS  dist/tool\nTHEIRS  dist/mytool", "tool", "dist/tool"),
        ("OURS *dist\\tool", "tool", "dist\\tool"),
        ("OURS  a/tool\nOURS  b/tool", "tool", "a/tool"),
        ("THEIRS  a/tool\nOURS  b/tool", "b/tool", "b/tool"),
        ("OURS  tool", "v1/tool", "tool"),
        ("THEIRS  a\nOURS  b", "", "b"),
        ("SHA256 (a (1) = b) = OURS", "a (1) = b", "a (1) = b"),
        ("BLAKE2s (tool) = THEIRS\nSHA256 (tool) = OURS", "tool", "tool"),
        (&clearsigned("THEIRS  tool", "- OURS  tool", "THEIRS  tool"), "tool", "tool"),
    ] {
        assert_eq!(find(list, name), Ok(entry.to_owned()), "{list}");
    }
}

#[test]
fn says_why_none_holds() {
    use Reason::{Malformed, Mismatch, Other};
    for (list, name, reason, words) in [
        (" \n", "tool", Malformed, "empty"),
        ("<!doctype html>\nOURS  tool", "tool", Malformed, "web page"),
        ("Not Found", "tool", Malformed, "no line like"),
        ("# OURS  tool", "tool", Malformed, "no line like"),
        ("SHA512 (tool) = OURS", "tool", Malformed, "no line like"),
        ("THEIRS  a\nOURS0  tool", "tool", Malformed, "line for tool cannot be read"),
        ("OURS  tool\nTHEIRS  tool", "tool", Malformed, "disagree"),
        ("OURS\nTHEIRS", "tool", Malformed, "disagree"),
        ("-----BEGIN PGP SIGNED MESSAGE-----\n\nOURS  tool", "tool", Malformed, "cut short"),
        ("OURS  a/tool\nTHEIRS  b/tool", "tool", Other, "could be a/tool or b/tool"),
        ("SHA3-256 (tool) = OURS", "tool", Other, "only an unsupported algorithm"),
        ("OURS  old", "tool", Mismatch, "listed as old, which --artifact-name"),
        ("THEIRS  tool\nOURS  old/tool", "tool", Mismatch, "listed as old/tool"),
        ("OURS  a/tool", "b/tool", Mismatch, "no entry for b/tool"),
        ("OURS\nTHEIRS  a", "tool", Mismatch, "no entry for tool"),
        ("OURS  tool\nTHEIRSTHEIRS  tool", "tool", Mismatch, "the SHA-512"),
        ("THEIRS  a", "", Mismatch, "no entry for these bytes"),
        (&clearsigned("OURS  tool", "THEIRS  a", "OURS  tool"), "tool", Mismatch, "no entry"),
    ] {
        let (given, detail) = find(list, name).expect_err(list);
        assert!(given == reason && detail.contains(words), "{list}: {given:?}, {detail}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_escaped_name_is_read_back(name in "[aé][a-z ()=*#\\\\\n\r]{0,12}z", tagged: bool) {
        let escaped = name.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
        let line =
            if tagged { format!("\\SHA256 ({escaped}) = OURS") } else { format!("\\OURS  {escaped}") };
        prop_assert_eq!(find(&format!("THEIRS  other\r\n{line}\r\n"), &name), Ok(name));
    }

    #[test]
    fn nothing_holds_without_the_digest(pieces in vec(select(&[
        "THEIRS", "tool", "SHA256", " ", "*", "(", ")", "=", "\\", "\n", "./", "é", "- ",
        "-----BEGIN PGP SIGNED MESSAGE-----\n", "\n-----BEGIN PGP SIGNATURE-----",
    ][..]), 0..30), name in select(&["", "tool"][..])) {
        prop_assert!(find(&pieces.concat(), name).is_err());
    }
}
