//! Checksum lists by the real tools, bare and signed.

use arbitraitor_core::Digest;

use super::minisign::{attested, mirror, publisher, refused, resaved};
use super::openpgp::Gpg;
use crate::support::*;

fn user() -> User {
    let user = User::with_config(LOOPBACK);
    user.write("a.sh", PASS);
    user.write("b.sh", WARN);
    user
}

#[test]
fn reads_what_each_tool_writes() {
    if !has_programs("sha256sum sha384sum sha512sum openssl") {
        return;
    }
    let user = user();
    for (tool, algorithm) in [
        ("sha256sum b.sh a.sh", "SHA-256"),
        ("sha256sum --binary ./*.sh", "SHA-256"),
        ("sha256sum \"$PWD\"/*.sh", "SHA-256"),
        ("sha256sum < a.sh", "SHA-256"),
        ("sha384sum *.sh", "SHA-384"),
        ("sha512sum --tag *.sh", "SHA-512"),
        ("md5sum *.sh; sha512sum *.sh", "SHA-512"),
        ("openssl dgst -sha256 *.sh", "SHA-256"),
        ("openssl dgst -sha512 -r *.sh", "SHA-512"),
    ] {
        user.write("a.sh", PASS);
        user.shell(&format!("({tool}) > SUMS")).exits(0);
        let attestation = &attested(&user, "a.sh --checksums SUMS")[0];
        assert_eq!(attestation["claims"]["algorithm"], algorithm, "{tool}");
        assert!(attestation["signer"].is_null());
        user.write("a.sh", format!("{PASS}\n"));
        refused(&user, "a.sh --checksums SUMS", "mismatch", "but these bytes have");
    }
}

#[test]
fn the_name_picks_the_entry() {
    let user = user();
    user.write("odd\\name", PASS);
    user.shell("sha256sum b.sh odd* > SUMS").exits(0);
    user.run("fetch 'odd\\name' --checksums SUMS").exits(0).prints(PASS);
    user.shell("sha256sum *.sh > SUMS && cp a.sh b.sh && cp a.sh c.sh").exits(0);
    refused(&user, "b.sh --checksums SUMS", "mismatch", "listed as a.sh");
    refused(&user, "c.sh --checksums SUMS", "mismatch", "--artifact-name");
    user.run("fetch c.sh --checksums SUMS --artifact-name a.sh").exits(0).prints(PASS);
    user.pipe(PASS, "fetch - --checksums SUMS").exits(0).prints(PASS);
}

#[test]
fn weak_contradictory_and_unreadable_lists_are_refused() {
    let user = user();
    for (list, error, cause) in [
        ("md5sum a.sh; sha1sum --tag a.sh; sha256sum b.sh", "rejected", "only MD5 and SHA-1"),
        ("sha256sum *.sh | sed s/b.sh/a.sh/", "malformed", "disagree"),
        ("echo '<html>Not found</html>'", "malformed", "web page"),
        ("true", "malformed", "empty"),
    ] {
        user.shell(&format!("({list}) > SUMS")).exits(0);
        refused(&user, "a.sh --checksums SUMS", error, cause);
    }
}

#[test]
fn a_list_works_however_it_was_saved() {
    let user = user();
    for list in resaved(&format!("{}  a.sh\n", Digest::of(PASS).hex().to_uppercase())) {
        user.write("SUMS", list);
        user.run("fetch a.sh --checksums SUMS").exits(0).prints(PASS);
    }
}

#[test]
fn a_list_signed_by_minisign_vouches_for_its_files() {
    let Some(user) = publisher() else { return };
    user.shell("sha256sum a.sh > SUMS && minisign -S -s one.key -m SUMS").exits(0);
    signed_list_holds(&user, "--minisign-key one.pub", "minisign:RW");
}

#[test]
fn a_list_signed_by_gpg_vouches_for_its_files() {
    let Some(gpg) = Gpg::new() else { return };
    let key = gpg.key("one", "ed25519 sign never");
    gpg.shell("sha256sum a.sh > SUMS && g -ab SUMS && g -o CLEAR --clearsign SUMS");
    assert!(attested(&gpg.user, "a.sh --checksums CLEAR")[0]["signer"].is_null());
    signed_list_holds(&gpg.user, "--gpg-key one.asc", &format!("openpgp:{key}"));
}

/// From a server, and only while both the file and the list are as they were.
fn signed_list_holds(user: &User, trust: &str, signer: &str) {
    let server = mirror(user);
    let source = format!("{} --checksums {} {trust}", server.url("/a.sh"), server.url("/SUMS"));
    let attestations = attested(user, &source);
    let mut signers =
        attestations.as_array().unwrap().iter().filter_map(|it| it["signer"].as_str());
    assert!(signers.any(|it| it.starts_with(signer)), "{attestations}");
    user.shell("echo >> a.sh").exits(0);
    refused(user, &source, "mismatch", "but these bytes have");
    user.shell("sha256sum a.sh > SUMS").exits(0);
    refused(user, &source, "mismatch", " signed");
}
