//! Bundles that the real cosign makes with a key, offline.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Files, user_with};
use crate::{
    provenance::minisign::{attested, mirror, refused, resaved},
    support::*,
};

const ONE: &str = "--cosign-key one.pub --tlog-policy none";
const BUILDER: &str = "https://ci.invalid/builders/linux";
const REPOSITORY: &str = "https://forge.invalid/acme/tool";

#[test]
fn a_signed_file_verifies_under_the_digest_of_its_key() {
    let Some(user) = publisher() else { return };
    let attestation = &attested(&user, &format!("a.sh --cosign-key other.pub {ONE}"))[0];
    assert_eq!(attestation["signer"], signer(&user));
    assert_eq!(attestation["claims"], json!({ "evidence": "none" }));
}

#[test]
fn provenance_tells_the_builder_and_the_source() {
    let Some(user) = publisher() else { return };
    let attestation = &attested(&user, &format!("a.sh {ONE} --cosign-bundle built.json"))[0];
    assert_eq!(attestation["signer"], signer(&user));
    let claims = json!({
        "predicate-type": "https://slsa.dev/provenance/v1", "evidence": "none",
        "builder": BUILDER, "build-type": "https://ci.invalid/type",
        "source-repository": REPOSITORY, "source-ref": "refs/tags/v1", "source-commit": "c0ffee",
    });
    assert_eq!(attestation["claims"], claims);
}

#[test]
fn other_bytes_signatures_and_keys_are_refused() {
    let Some(user) = publisher() else { return };
    user.write("b.sh", format!("{PASS}\n"));
    for (bundle, signature, other_bytes) in [
        ("a.sh.sigstore.json", "/messageSignature/signature", "the bundle is for other bytes"),
        ("built.json", "/dsseEnvelope/signatures/0/sig", "no subject has this digest"),
    ] {
        refused(&user, &format!("b.sh {ONE} --cosign-bundle {bundle}"), "mismatch", other_bytes);

        let other = format!("a.sh {} --cosign-bundle {bundle}", ONE.replace("one.", "other."));
        refused(&user, &other, "untrusted", "not signed with the key that was given");

        let mut altered: Value = serde_json::from_str(&user.read(bundle)).unwrap();
        let signature = altered.pointer_mut(signature).unwrap();
        let mut text = signature.as_str().unwrap().to_owned();
        // This far in, it is still well-formed DER.
        text.replace_range(20..21, if &text[20..21] == "A" { "B" } else { "A" });
        *signature = text.into();
        user.write("altered.json", altered.to_string());
        let altered = format!("a.sh {ONE} --cosign-bundle altered.json");
        refused(&user, &altered, "mismatch", "signature does not hold");
    }
    refused(&user, &format!("b.sh {ONE} -o got"), "missing", "b.sh.sigstore.json");
    assert!(!user.path("got").exists());
}

#[test]
fn the_default_policy_wants_a_log_and_says_how_to_do_without() {
    let Some(user) = publisher() else { return };
    refused(&user, "a.sh --cosign-key one.pub", "rejected", "no transparency log entry")
        .says("--tlog-policy none");
}

#[test]
fn keys_and_bundles_work_however_they_were_saved() {
    let Some(user) = publisher() else { return };
    let bundles = resaved(&user.read("a.sh.sigstore.json"));
    for (key, bundle) in resaved(&user.read("one.pub")).into_iter().zip(bundles) {
        user.write("one.pub", key);
        user.write("a.sh.sigstore.json", bundle);
        user.run(&format!("fetch a.sh {ONE}")).exits(0).prints(PASS);
    }
}

#[test]
fn a_secret_key_is_named_and_not_repeated() {
    let Some(user) = publisher() else { return };
    let ran = refused(&user, "a.sh --cosign-key one.key", "bad_trust", "secret key");
    let said = ran.all() + &user.read("receipt.json");
    for line in user.read("one.key").lines().filter(|line| line.len() == 64) {
        assert!(!said.contains(line), "{said}");
    }
}

#[test]
fn a_builder_and_a_source_can_be_required() {
    let Some(user) = publisher() else { return };
    let built = format!("a.sh {ONE} --cosign-bundle built.json");
    let both = format!("--builder {BUILDER} --source-repository https://forge.invalid/acme/*");
    user.run(&format!("fetch {built} {both}")).exits(0).prints(PASS);
    for (flags, cause) in [
        ("--builder https://ci.invalid/builders", format!("builder is `{BUILDER}`")),
        ("--source-repository https://forge.invalid/b/*", format!("repository is `{REPOSITORY}`")),
    ] {
        refused(&user, &format!("{built} {flags}"), "untrusted", &cause);
    }
    refused(&user, &format!("a.sh {ONE} {both}"), "untrusted", "builder is not stated");
}

#[test]
fn a_rule_sees_the_builder_and_the_source() {
    let Some(user) = publisher() else { return };
    let signer = signer(&user);
    for (bundle, builder, source, code) in [
        ("built.json", BUILDER, "https://forge.invalid/acme/*", 0),
        ("built.json", "https://ci.invalid/other/*", REPOSITORY, 30),
        ("built.json", BUILDER, "https://forge.invalid/acme/other", 30),
        ("a.sh.sigstore.json", BUILDER, REPOSITORY, 30),
    ] {
        user.configure(&format!(
            "[[policy.rules]]\nid = 'ours'\naction = 'block'\n\
             unless = {{ signer = '{signer}', builder = '{builder}', source_repository = '{source}' }}"
        ));
        let ran = user.run(&format!("inspect a.sh {ONE} --cosign-bundle {bundle}")).exits(code);
        assert_eq!(ran.all().contains("`ours`"), code == 30, "{}", ran.all());
    }
}

#[test]
fn a_signed_list_vouches_for_its_files() {
    let Some(user) = publisher() else { return };
    let server = mirror(&user);
    let source = format!("{} --checksums {} {ONE}", server.url("/a.sh"), server.url("/SUMS"));
    assert_eq!(attested(&user, &source)[0]["signer"], signer(&user));
    user.shell("echo >> a.sh").exits(0);
    refused(&user, &source, "mismatch", "but these bytes have");
    user.shell("sha256sum a.sh > SUMS").exits(0);
    refused(&user, &source, "mismatch", "the bundle is for other bytes");
}

/// A user with the key pairs `one` and `other`. `one` has signed `a.sh` and `SUMS`, with each
/// bundle beside its file, and has attested how `a.sh` was built in `built.json`.
fn publisher() -> Option<User> {
    static FILES: LazyLock<Files> = LazyLock::new(|| {
        let desk = user_with(&Files::new());
        let source = format!("git+{REPOSITORY}.git@refs/tags/v1");
        let predicate = json!({
            "buildDefinition": {
                "buildType": "https://ci.invalid/type", "externalParameters": { "source": source },
                "resolvedDependencies": [{ "uri": source, "digest": { "gitCommit": "c0ffee" } }],
            },
            "runDetails": { "builder": { "id": BUILDER } },
        });
        desk.write("predicate.json", predicate.to_string());
        desk.shell(
            "set -e
             c() { COSIGN_PASSWORD= unshare --map-current-user --net cosign \"$@\"; }
             for k in one other; do c generate-key-pair --output-key-prefix $k; done
             sha256sum a.sh > SUMS
             one='--key one.key --use-signing-config=false --tlog-upload=false'
             for f in a.sh SUMS; do c sign-blob $one --bundle $f.sigstore.json $f; done
             c attest-blob $one --type slsaprovenance1 --predicate predicate.json \
                 --bundle built.json a.sh",
        )
        .exits(0);
        desk.list("").into_iter().map(|name| (name.clone(), desk.read(name))).collect()
    });
    (has_programs("cosign unshare") && can_contain()).then(|| user_with(&FILES))
}

/// The name of the key `one`, worked out without the gate.
fn signer(user: &User) -> String {
    let digest = user.shell("grep -v ^- one.pub | base64 -d | sha256sum").exits(0);
    format!("sigstore:sha256:{:.64}", digest.stdout)
}
