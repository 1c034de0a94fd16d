//! Detached signatures by the real gpg.

mod gpg;

pub(super) use gpg::Gpg;

use super::minisign::{attested, mirror, refused, resaved};
use crate::support::*;

const ONE: &str = "a.sh --gpg-key one.asc";

#[test]
fn each_algorithm_verifies_and_notices_a_change() {
    for (algorithm, form) in
        [("rsa2048", "-a"), ("ed25519", ""), ("nistp256", "-at"), ("nistp384", "-t")]
    {
        let Some(gpg) = Gpg::new() else { return };
        let (user, server) = (&gpg.user, mirror(&gpg.user));
        let key = gpg.key(algorithm, &format!("{algorithm} sign never"));
        gpg.shell(&format!("on=20200203; g -u {key} {form} -b a.sh"));
        let source = format!("{} --gpg-key {algorithm}.asc", server.url("/a.sh"));
        let attestation = &attested(user, &source)[0];
        assert_eq!(attestation["signer"], format!("openpgp:{key}"));
        assert_eq!(attestation["claims"]["user-id"], format!("{algorithm}@example.invalid"));
        assert_eq!(attestation["claims"]["signed-at"], "2020-02-03T12:00:00Z");
        gpg.shell("echo >> a.sh");
        refused(user, &source, "mismatch", "not the bytes");
    }
}

#[test]
fn one_good_signature_by_one_of_the_keys_will_do() {
    let Some(gpg) = Gpg::new() else { return };
    let [one, two, three] = ["one", "two", "three"].map(|it| gpg.key(it, "ed25519 sign never"));
    gpg.shell(&format!(
        "g -u {three} -u {two} -ab a.sh; cat one.asc two.asc > both.asc
         g --export {one} {two} > both.gpg"
    ));
    for keys in ["both.asc", "both.gpg", "one.asc --gpg-key two.asc"] {
        let attestations = attested(&gpg.user, &format!("a.sh --gpg-key {keys}"));
        assert_eq!(attestations[0]["signer"], format!("openpgp:{two}"));
    }
    refused(&gpg.user, ONE, "untrusted", &three);
}

#[test]
fn a_subkey_signs_for_its_primary_until_it_expires_or_is_revoked() {
    let Some(gpg) = Gpg::new() else { return };
    let key = gpg.key("one", "ed25519 cert never");
    let [lasting, brief] =
        ["never", "10d"].map(|it| gpg.subkey(&key, &format!("ed25519 sign {it}")));
    gpg.shell(&format!("g -a --export > one.asc; g -u {brief}! -ab a.sh"));
    refused(&gpg.user, ONE, "expired", &format!("{brief} of key {key} expired on 2020-01-11"));

    gpg.shell(&format!("g -u {lasting}! -ab a.sh"));
    let attestation = &attested(&gpg.user, ONE)[0];
    assert_eq!(attestation["signer"], format!("openpgp:{key}"));
    assert_eq!(attestation["claims"]["signing-key"], lasting);

    gpg.shell(&format!(
        "on=20200301
         printf 'key 1\\nrevkey\\ny\\n2\\n\\ny\\nsave\\n' | g --command-fd 0 --edit-key {key}
         g --export > new.gpg"
    ));
    let both = format!("{ONE} --gpg-key new.gpg");
    refused(&gpg.user, &both, "revoked", "revoked on 2020-03-01 as superseded").says(&lasting);
}

#[test]
fn a_revocation_counts_wherever_it_is_given() {
    let Some(gpg) = Gpg::new() else { return };
    let key = gpg.key("one", "ed25519 cert never");
    gpg.subkey(&key, "ed25519 sign never");
    gpg.shell(
        "g -ab a.sh; g -a --export > one.asc; cp ~/.gnupg/openpgp-revocs.d/*.rev one.rev
         cat one.asc one.rev > joined.asc; sed s/^:-/-/ one.rev | g --import; g --export > new.gpg",
    );
    gpg.user.run(&format!("fetch {ONE}")).exits(0).prints(PASS);
    for keys in ["joined.asc", "new.gpg", "one.rev --gpg-key one.asc", "one.asc --gpg-key new.gpg"]
    {
        refused(&gpg.user, &format!("a.sh --gpg-key {keys}"), "revoked", &key);
    }
    refused(&gpg.user, "a.sh --gpg-key one.rev", "bad_trust", "without its key");
}

#[test]
fn an_expired_key_is_refused_until_it_is_extended() {
    let Some(gpg) = Gpg::new() else { return };
    let key = gpg.key("one", "ed25519 sign 10d");
    gpg.shell(&format!(
        "on=20200105; g -ab a.sh; g --quick-set-expire {key} never; g --export > new.gpg"
    ));
    refused(
        &gpg.user,
        ONE,
        "expired",
        "expired on 2020-01-11; the signature was made on 2020-01-05",
    );
    gpg.user.run(&format!("fetch {ONE} --gpg-key new.gpg")).exits(0).prints(PASS);
    gpg.shell("echo >> a.sh");
    refused(&gpg.user, ONE, "mismatch", "not the bytes");
}

#[test]
fn signatures_that_do_not_count_say_why() {
    let Some(gpg) = Gpg::new() else { return };
    gpg.key("one", "rsa2048 sign never");
    for (signing, error, cause) in [
        ("g --default-sig-expire 2d -ab", "expired", "expired on 2020-01-03"),
        ("on=21000101; g -ab", "expired", "in the future"),
        ("on=20190101; g --ignore-time-conflict -ab", "expired", "before key"),
        ("g --digest-algo SHA1 -ab", "rejected", "SHA-1"),
        ("g --digest-algo RIPEMD160 -ab", "rejected", "RIPEMD-160"),
        ("g --allow-weak-digest-algos --digest-algo MD5 -ab", "rejected", "MD5"),
        ("g --sig-notation '!terms@example.invalid=1' -ab", "rejected", "critical"),
        ("g --clearsign", "malformed", "only detached signatures"),
        ("g -as", "malformed", "only detached signatures"),
        ("g -o a.sh.asc -s", "malformed", "only detached signatures"),
    ] {
        gpg.shell(&format!("{signing} a.sh"));
        refused(&gpg.user, ONE, error, cause);
    }
    let weak = gpg.key("weak", "rsa1024 sign never");
    gpg.shell(&format!("g -u {weak} -ab a.sh"));
    refused(&gpg.user, "a.sh --gpg-key weak.asc", "rejected", "1024-bit RSA");
}

#[test]
fn keys_work_however_they_were_saved_unless_they_are_secret() {
    let Some(gpg) = Gpg::new() else { return };
    let user = &gpg.user;
    gpg.key("one", "ed25519 sign never");
    gpg.shell(
        "g -ab a.sh; g -a --export-secret-keys > secret.asc; g --export-secret-keys > secret",
    );
    let signatures = resaved(&user.read("a.sh.asc"));
    for (key, signature) in resaved(&user.read("one.asc")).into_iter().zip(signatures) {
        user.write("saved.asc", key);
        user.write("saved.sig", signature);
        user.run("fetch a.sh --gpg-key saved.asc --gpg-sig saved.sig").exits(0).prints(PASS);
    }
    for secret in ["secret.asc", "secret"] {
        refused(user, &format!("a.sh --gpg-key {secret}"), "bad_trust", "secret key");
    }
}
