//! What an index may say, how a folder is written, and verifying one file.

#![allow(clippy::unwrap_used, reason = "a test")]

use std::fs;

use arbitraitor_registry::{BLOBS, INDEX, SIGNATURE, builtin, verify_manifest};

use super::*;

#[test]
fn the_built_in_index_is_written_back_unchanged() {
    let (location, key) = builtin();
    let set = Set::admit(location, Trust::from(key).into(), Clock::system()).unwrap();
    assert_eq!(text::json(set.index()).as_bytes(), &*set.signed().index);
}

#[test]
fn a_signed_index_is_still_checked() {
    type Change = fn(&mut Index);
    let [a] = signers();
    let changes: [(&str, Change); 8] = [
        ("its name is not", |index| index.name = "../x".into()),
        ("its name is not", |index| index.plugins[0].manifest.name = "../x".into()),
        ("own findings", |index| index.plugins[0].manifest.name = "gate".into()),
        ("is revoked", |index| index.revoked.push(index.plugins[0].sha256)),
        ("is taken", |index| index.plugins.push(index.plugins[0].clone())),
        ("does not declare", |index| index.plugins[0].settings.extend([Default::default()])),
        ("does not ask for", |index| index.plugins[0].grants.read.push("/".into())),
        ("larger than", |index| index.plugins[0].size = u64::MAX),
    ];
    for (cause, change) in changes {
        let mut index = index(1);
        change(&mut index);
        refused(admit(&sign(&index, &[&a]), trust(1, &[&a])), cause);
    }
    let newer = sign_text(r#"{"novel": 1, "format_version": 2}"#.into(), &[&a]);
    refused(admit(&newer, trust(1, &[&a])), "format 2, and this release reads 1");
}

#[test]
fn an_altered_blob_is_refused() {
    let [a] = signers();
    let folder = folder(&sign(&index(1), &[&a]), &[CODE]);
    let set = admit_folder(folder.path(), trust(1, &[&a])).unwrap();
    let entry = &set.index().plugins[0];
    assert_eq!(set.component(entry).unwrap(), CODE);
    fs::write(folder.path().join(BLOBS).join(entry.sha256.hex()), "edoc").unwrap();
    refused(set.component(entry), "not the signed one");
}

#[test]
fn the_old_index_holds_until_it_is_replaced() {
    let [a, b] = signers();
    let both = trust(2, &[&a, &b]);
    let version = |n| sign(&Index { signers: Some(both.clone()), ..index(n) }, &[&a, &b]);
    let folder = folder(&version(1), &[CODE]);
    for n in 2..5 {
        publish::write(folder.path(), &version(n), &[CODE]).unwrap();
        let signatures = fs::read_to_string(folder.path().join(SIGNATURE)).unwrap();
        assert_eq!(signatures.lines().count(), 16, "two signatures of two versions");
        for seen in [n - 1, n] {
            fs::write(folder.path().join(INDEX), version(seen).index).unwrap();
            assert_eq!(admit_folder(folder.path(), both.clone()).unwrap().index().version, seen);
        }
    }
}

#[test]
fn a_manifest_is_verified_by_the_signature_beside_it() {
    let [a, b] = signers();
    let verify = |text: &str, signature: &str, key: &Signer| {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("m.json");
        fs::write(&path, text).unwrap();
        fs::write(folder.path().join(signature), a.sign(text.as_bytes()).unwrap()).unwrap();
        verify_manifest(&path, None, &trust(1, &[key]), Clock::system())
    };
    assert!(verify("text", "m.json.minisig", &a).unwrap().document.is_none());
    assert_eq!(verify(&text::json(&index(3)), "m.minisig", &a).unwrap().index, Some(index(3)));
    refused(verify("text", "m.minisig", &b), "not signed by its key");
    refused(verify("text", "other", &a), "cannot read its signature");
    refused(verify(r#"{"expires_at": "2001-01-01T00:00:00Z"}"#, "m.minisig", &a), "expired");
    refused(verify(r#"{"format_version": 1, "plugins": []}"#, "m.minisig", &a), "cannot read");
}
