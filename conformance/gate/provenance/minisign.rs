//! Signatures by the real minisign.

use std::fs;

use serde_json::Value;

use crate::support::*;

#[test]
fn both_kinds_verify_with_their_trusted_comment() {
    let Some(user) = publisher() else { return };
    let file = user.read("one.pub");
    let (comment, key) = file.trim_end().split_once('\n').unwrap();
    // Older versions of minisign print no leading zeros.
    let id = format!("{:0>16}", comment.rsplit(' ').next().unwrap());
    for (kind, trust) in [("", key), ("-l", "other.pub --minisign-key one.pub")] {
        user.shell(&format!("minisign -S {kind} -s one.key -m a.sh -t 'release 1 '")).exits(0);
        let attestation = &attested(&user, &format!("a.sh --minisign-key {trust}"))[0];
        assert_eq!(attestation["signer"], format!("minisign:{key}"));
        assert_eq!(attestation["claims"]["trusted-comment"], "release 1 ");
        assert_eq!(attestation["claims"]["key-id"], id);
    }
}

#[test]
fn altered_bytes_comments_and_signers_are_refused() {
    let Some(user) = publisher() else { return };
    let server = mirror(&user);
    let remote = format!("{} --minisign-key one.pub", server.url("/a.sh"));
    for kind in ["", "-l"] {
        let sign = format!("minisign -S {kind} -s one.key -m a.sh -t v1");
        for (change, error, cause) in [
            ("echo >> a.sh", "mismatch", "the bytes or the trusted comment"),
            ("sed -i 's/: v1/: v2/' a.sh.minisig", "mismatch", "the bytes or the trusted comment"),
            ("minisign -S -s other.key -m a.sh", "untrusted", "not by the trusted key"),
            ("sed -i '3,$d' a.sh.minisig", "malformed", "no trusted comment"),
            ("echo '<html>' > a.sh.minisig", "malformed", "web page"),
        ] {
            user.write("a.sh", PASS);
            user.shell(&sign).exits(0);
            user.run(&format!("fetch {remote}")).exits(0).prints(PASS);
            user.shell(change).exits(0);
            refused(&user, &remote, error, cause);
        }
    }
}

#[test]
fn a_signature_relabelled_as_legacy_does_not_vouch_for_the_hash() {
    let Some(user) = publisher().filter(|_| has_programs("openssl")) else { return };
    user.shell(
        "minisign -S -s one.key -m a.sh && openssl dgst -blake2b512 -binary a.sh > hash &&
         sed '2s/^RU/RW/' a.sh.minisig > hash.minisig",
    )
    .exits(0);
    refused(&user, "hash --minisign-key one.pub", "rejected", "relabelled");
}

#[test]
fn keys_and_signatures_work_however_they_were_saved() {
    let Some(user) = publisher() else { return };
    user.shell("minisign -S -s one.key -m a.sh").exits(0);
    let signatures = resaved(&user.read("a.sh.minisig"));
    for (key, signature) in resaved(&user.read("one.pub")).into_iter().zip(signatures) {
        user.write("saved.pub", key);
        user.write("saved.sig", signature);
        user.run("fetch a.sh --minisign-key saved.pub --minisign-sig saved.sig").prints(PASS);
    }
}

#[test]
fn a_secret_key_is_named_and_not_repeated() {
    let Some(user) = publisher() else { return };
    user.shell("minisign -S -s one.key -m a.sh").exits(0);
    let secret = user.read("one.key");
    let secret = secret.lines().nth(1).unwrap();
    refused(&user, "a.sh --minisign-key one.key", "bad_trust", "secret key").never_says(secret);
    assert!(!user.read("receipt.json").contains(secret));
}

/// A user with `a.sh` and the key pairs `one` and `other`.
pub(super) fn publisher() -> Option<User> {
    has_programs("minisign").then(|| {
        let user = User::with_config(LOOPBACK);
        user.write("a.sh", PASS);
        user.shell("for k in one other; do minisign -G -W -p $k.pub -s $k.key; done").exits(0);
        user
    })
}

/// Serves the user's working folder.
pub(super) fn mirror(user: &User) -> Server {
    let folder = user.path("");
    Server::plain(move |request, out| match fs::read(folder.join(&request.path()[1..])) {
        Ok(bytes) => server::ok(out, bytes),
        Err(_) => server::reply(out, 404, &[], ""),
    })
}

/// The attestations for a source and its flags.
#[track_caller]
pub(super) fn attested(user: &User, source: &str) -> Value {
    user.run(&format!("inspect {source} --receipt receipt.json")).exits(0);
    user.receipt("receipt.json")["provenance"]["attestations"].take()
}

/// It exits 32, releases nothing, and leaves a receipt with the error.
#[track_caller]
pub(super) fn refused(user: &User, source: &str, error: &str, cause: &str) -> Ran {
    let _ = fs::remove_file(user.path("receipt.json"));
    let ran = user.run(&format!("fetch {source} --receipt receipt.json")).refuses(32, cause);
    assert_eq!(user.receipt("receipt.json")["outcome"]["error"], format!("signature_{error}"));
    ran
}

/// `text` as editors on other systems save it.
pub(super) fn resaved(text: &str) -> [Vec<u8>; 3] {
    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [windows.into(), wide, format!("\n{}", text.trim_end()).into()]
}
