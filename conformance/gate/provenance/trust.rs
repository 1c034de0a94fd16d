//! `[[trust]]`: which signer an address must have, whichever command retrieves it.

use arbitraitor_core::Digest;

use super::publisher::{Publisher, with_floor};
use crate::support::{plugins::TestSet, *};

#[test]
fn every_command_refuses_what_lacks_its_signature_and_leaves_a_receipt() {
    let Some((site, user)) = Publisher::with_user() else { return };
    user.trusts(&site.server, &site.entry("/tool/", "old", "name = 'acme'"));
    let url = site.url("/tool/i.sh");
    site.release("/tool/i.sh", PASS, "old");
    user.run(&format!("fetch {url}")).exits(0).prints(PASS).says("signed").says("(acme)");

    let cases: [(&dyn Fn(), _); 4] = [
        (&|| site.put("/tool/i.sh", WARN), "signature_mismatch"),
        (&|| site.release("/tool/i.sh", PASS, "new"), "signature_untrusted"),
        (&|| site.put("/tool/i.sh.minisig", "<html>Sign in</html>"), "signature_malformed"),
        (&|| site.remove("/tool/i.sh.minisig"), "signature_missing"),
    ];
    for (spoil, error) in cases {
        spoil();
        for command in
            ["inspect", "graph", "fetch", "fetch -o got", "unpack -o got", "run", "install"]
        {
            user.run(&format!("{command} {url} --receipt r.json")).refuses(32, "i.sh.minisig");
            let receipt = user.receipt("r.json");
            assert_eq!(receipt["outcome"]["error"], error, "{command}");
            assert!(receipt["verdict"].is_null() && receipt["release"].is_null());
        }
        user.run(&format!("wrap curl -s --cacert ../ca.pem {url}")).refuses(32, "i.sh.minisig");
    }
    assert_eq!(user.list(""), ["r.json"]);
    user.run("approve r.json").refuses(32, "nothing to approve");
}

#[test]
fn no_redirect_or_spelling_gets_past_a_prefix() {
    let Some((site, user)) = Publisher::with_user() else { return };
    user.trusts(&site.server, &site.entry("/tool/", "old", "except = '/version.txt'"));
    for path in ["/cdn/i.sh", "/Tool/i.sh", "//tool/i.sh", "/%74ool/i.sh", "/tool/version.txt"] {
        site.put(path, PASS);
    }
    site.redirect("/short", "/tool/i.sh");
    site.redirect("/tool/i.sh", "/cdn/i.sh");
    site.redirect("/tool/other.sh", "/tool/version.txt");
    let fetch = |path: &str| user.run(&format!("fetch {}", site.url(path)));
    for path in
        ["/short", "/tool/i.sh", "/Tool/i.sh", "//tool/i.sh", "/%74ool/i.sh", "/tool/other.sh"]
    {
        fetch(path).refuses(32, "a signature is required");
    }
    fetch("/cdn/i.sh").exits(0);
    fetch("/tool/version.txt").exits(0);
    site.put("/tool/i.sh.minisig", site.signature(PASS, "old"));
    fetch("/short").exits(0).prints(PASS);
}

#[test]
fn a_signed_list_beside_the_artifact_serves_for_it() {
    let Some((site, user)) = Publisher::with_user() else { return };
    user.trusts(&site.server, &site.entry("/dl/", "old", "checksums = 'SHA256SUMS'"));
    let list = |body| format!("{}  my tool.sh\n", Digest::of(body).hex());
    site.release("/dl/v1/SHA256SUMS", &list(PASS), "old");
    site.put("/dl/v1/my%20tool.sh", PASS);
    let line = format!("inspect {} --json", site.url("/dl/v1/my%20tool.sh"));
    let signed = user.run(&line).exits(0).json()["provenance"]["attestations"][0].take();
    assert_eq!(signed["signer"], format!("minisign:{}", site.key("old")));
    assert_eq!(signed["checksums"]["digest"], Digest::of(list(PASS)).to_string());

    site.put("/dl/v1/my%20tool.sh", WARN);
    user.run(&line).exits(32).says("SHA256SUMS does not vouch");
    site.put("/dl/v1/SHA256SUMS", list(WARN));
    user.run(&line).exits(32).says("SHA256SUMS.minisig does not vouch");
}

#[test]
fn credentials_reach_a_signature_at_their_own_origin_and_no_record() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let elsewhere = serving(site.signature(PASS, "old"));
    user.trusts(&site.server, "allow_http = true");
    site.release("/i.sh", PASS, "old");
    let url = site.url("/i.sh?t=SECRET").replace("://", "://me:SECRET@");
    let line = format!("fetch {url} -H 'X-Key: SECRET' --minisign-key {}", site.key("old"));
    user.run(&line).exits(0).never_says("SECRET");
    let asked = site.server.requests().pop().unwrap();
    assert_eq!(
        (asked.target.as_str(), asked.header("x-key")),
        ("/i.sh.minisig?t=SECRET", Some("SECRET"))
    );
    assert!(asked.header("authorization").is_some());

    user.run(&format!("{line} --signature {}", elsewhere.url("/s?u=SECRET"))).exits(0);
    let asked = elsewhere.requests().pop().unwrap();
    assert_eq!((asked.header("x-key"), asked.header("authorization")), (None, None));
    site.remove("/i.sh.minisig");
    user.run(&line).exits(32).never_says("SECRET");
    assert_eq!(user.files_with("SECRET"), "");

    user.write("i.sh", PASS);
    let line =
        format!("scan i.sh --minisign-key {} --signature {}", site.key("old"), elsewhere.url("/s"));
    user.run(&line).refuses(2, "never uses the network");
    assert_eq!(elsewhere.requests().len(), 1);
}

#[test]
fn an_approval_carries_a_signature_but_cannot_outrun_a_new_requirement() {
    let Some((site, user)) = Publisher::with_user() else { return };
    user.trusts(&site.server, &site.entry("/", "old", ""));
    site.release("/i.sh", PASS, "old");
    user.run(&format!("inspect {} --receipt seen.json", site.url("/i.sh"))).exits(0);
    user.approves("approve seen.json --fetch-to - --standing --expires 1d -o ok.json").exits(0);
    let asked = site.server.requests().len();
    user.run("execute ok.json").exits(0).prints(PASS).says("Signed by");
    assert_eq!(site.server.requests().len(), asked);

    user.trusts(&site.server, &site.entry("/", "new", ""));
    user.run("execute ok.json").refuses(32, "not from whom you require");
}

#[test]
fn nothing_of_the_users_displaces_the_floors_signer() {
    let Some((site, user)) = Publisher::with_user() else { return };
    with_floor(&site.entry("/", "old", ""), || {
        user.trusts(&site.server, &site.entry("/tool/", "new", "signature = '{name}.new'"));
        site.release("/tool/i.sh", PASS, "new");
        site.put("/tool/i.sh.new", site.signature(PASS, "new"));
        let line = format!("fetch {}", site.url("/tool/i.sh"));
        user.run(&line).refuses(32, "not from whom you require");
        site.release("/tool/i.sh", PASS, "old");
        user.run(&line).exits(0);
    });
}

#[test]
fn a_third_partys_verifier_is_called_by_its_scheme() {
    let user = User::new();
    let mut set = TestSet::new(
        "provenance",
        std::fs::read(checkout("fixtures/worlds/provenance.wasm")).unwrap(),
    );
    let manifest = &mut set.index.plugins[0].manifest;
    (manifest.content_types, manifest.handles) = (Vec::new(), vec!["kept".into()]);
    set.install(&user, "trusted = true");
    user.write("i.sh", PASS);
    user.write("alice", "alice");
    user.write("i.sh.sig", format!("alice:{}:facts", Digest::of(PASS).hex()));
    let line = "scan i.sh --scheme kept --scheme-key alice";
    user.run(line).exits(0).says("kept:alice");
    user.run(&format!("{line} --builder x")).refuses(32, "its builder is not stated");
    user.run("scan i.sh --scheme other").refuses(33, "no provenance plugin for `other`");
    user.write("i.sh.sig", "PANIC");
    user.run(line).refuses(33, "gave up");
}

#[test]
fn terms_that_would_be_ignored_are_refused() {
    let user = User::new();
    user.write("i.sh", PASS);
    for (flags, cause) in [
        ("--minisign-sig x", "--minisign-sig needs --minisign-key"),
        ("--signature x", "exactly one kind of key"),
        ("--signature x --gpg-key a --minisign-key b", "exactly one kind of key"),
        ("--cosign-bundle x", "needs --identity and --issuer, or --cosign-key"),
        ("--identity x", "needs --issuer"),
        ("--builder x --gpg-key a", "--builder needs"),
        ("--tuf-root x", "needs --tuf-metadata"),
        ("--artifact-name x", "needs --checksums"),
        ("--checksums=", "expected a path or an address"),
        ("--checksums https://[bad", "address of a signature, list or document"),
        ("--export-intoto -", "name a file"),
    ] {
        user.run(&format!("scan i.sh {flags}")).refuses(2, cause);
    }
    user.run("scan i.sh --minisign-key absent.pub").refuses(32, "cannot read the key absent.pub");
    user.pipe(PASS, "scan - --gpg-key i.sh").refuses(32, "standard input has none beside it");
    for (table, cause) in [
        ("url = 'https://a.invalid/'", "line 1: `trust` requires nothing"),
        ("url = 'a.invalid'", "line 2: `trust.url` is not valid"),
        ("url = 'https://a.invalid/*'", "with no `*`"),
        ("url = 'https://a.invalid/'\nissuer = 'x'", "has `issuer`, which needs `identity`"),
        ("url = 'https://a.invalid/'\nminisign_kye = 'x'", "Did you mean `minisign_key`?"),
        ("url = 'https://a.invalid/'\ngpg_key = []", "is an empty list"),
        ("url = 'https://a.invalid/'\nname = 'a'\nchecksums = 'x'", "needs a signer"),
    ] {
        user.configure(&format!("[[trust]]\n{table}"));
        user.run("scan i.sh").refuses(2, cause);
    }
}

#[test]
fn a_list_that_is_trusted_as_it_stands_cannot_be_replaced() {
    let user = User::new();
    user.write("new", "words\n");
    let list = user.write("SUMS", "");
    user.configure(&format!("[[trust]]\nurl = 'https://a.invalid/'\nchecksums = {list:?}"));
    user.run("fetch new -o SUMS --replace").says("the gate's own settings");
    assert_eq!(user.read("SUMS"), "");
}
