//! TUF repositories made by python-tuf, served on loopback and read from a folder.

use std::{fs, process::Command};

use arbitraitor_core::Digest;
use serde_json::{Value, json};

use crate::support::{LOOPBACK, PASS, Ran, Server, User, checkout, has_python_packages, server};

#[test]
fn a_served_target_is_verified_with_each_kind_of_key() {
    let script = "
r.trust('root', [key(), key('ecdsa'), key('rsassa-pss-sha256')], 3)
r.trust('snapshot', [key('rsassa-pss-sha512')])
r.publish('v1', 7, targets=3)";
    let Some(user) = publisher(script) else { return };
    let served = format!("{}.tool.sh", Digest::of(PASS).hex());
    user.write(format!("v1/{served}"), PASS);
    let server = serve(&user);
    let (source, metadata) = (server.url(&format!("/v1/{served}")), server.url("/v1"));
    let line = format!("fetch {source} -o got --tuf-root root.json --tuf-metadata {metadata}");
    let first = attestation(user.run(&format!("{line} --json")));
    assert_eq!(user.read("got"), PASS);
    let claims = json!({
        "target": "tool.sh", "role": "targets", "role-version": "3", "root-version": "1",
        "timestamp-version": "7", "snapshot-version": "7", "targets-version": "3",
    });
    assert_eq!(first["claims"], claims);

    // The second time, only what may have changed is fetched.
    assert_eq!(attestation(verify(&user, "tool.sh", &metadata))["signer"], first["signer"]);
    let asked: Vec<_> =
        server.requests().iter().map(|asked| asked.target[4..].to_owned()).collect();
    let fresh = "2.root.json timestamp.json";
    assert_eq!(asked.join(" "), format!("{served} {fresh} 7.snapshot.json 3.targets.json {fresh}"));
}

#[test]
fn other_bytes_and_other_names_release_nothing() {
    let script = "
r = Repository(consistent=False)
r.add('tool.sh', 'linux/tool.sh', hash='sha512')
r.add('tool.sh', 'weak', hash='md5')
r.publish('v1')";
    let Some(user) = publisher(script) else { return };
    attestation(verify(&user, "tool.sh --artifact-name linux/tool.sh", "v1"));
    refused(verify(&user, "tool.sh", "v1"), "untrusted", "--artifact-name");
    refused(verify(&user, "tool.sh --artifact-name weak", "v1"), "rejected", "neither SHA-256");
    refused(verify(&user, "tool.sh --artifact-name ''", "v1"), "rejected", "no target was named");

    user.write("v1/tool.sh", PASS.replace("ran", "RAN"));
    let server = serve(&user);
    let flags = "--artifact-name linux/tool.sh --tuf-root root.json --tuf-metadata v1 --json";
    let fetched = user.run(&format!("fetch {} -o got {flags}", server.url("/v1/tool.sh")));
    refused(fetched, "mismatch", "lists other bytes as `linux/tool.sh`");
    assert!(!user.path("got").exists());
}

#[test]
fn a_threshold_counts_each_key_once() {
    let script = "
a, b = key('ecdsa'), key()
alias = copy.copy(a)
alias._public_key = copy.deepcopy(a.public_key)
alias.public_key.keyid = 'alias'
r.trust('timestamp', [a, alias, b], 2)
r.publish('enough', 2)
r.signers['timestamp'] = [a]
r.publish('few')
r.signers['timestamp'] = [a, alias]
r.publish('aliased')";
    let Some(user) = publisher(script) else { return };
    for folder in ["few", "aliased"] {
        let cause = "from 1 of the timestamp keys, and needs 2";
        refused(verify(&user, "tool.sh", folder), "untrusted", cause);
    }
    let mut timestamp: Value = serde_json::from_str(&user.read("few/timestamp.json")).unwrap();
    timestamp["signatures"] = json!([timestamp["signatures"][0], timestamp["signatures"][0]]);
    user.write("few/timestamp.json", timestamp.to_string());
    refused(verify(&user, "tool.sh", "few"), "malformed", "signs it twice");
    attestation(verify(&user, "tool.sh", "enough"));
}

#[test]
fn a_rotation_needs_the_old_keys_and_keeps_the_signer() {
    let script = "
r.publish('v1', 900)
old = r.signers['root']
for role in ['root', 'timestamp', 'snapshot', 'targets']:
    r.trust(role, [key()])
r.issue_root()
r.publish('seized')
del r.roots['2.root.json']
r.issue_root(also=old)
r.issue_root()
r.publish('rotated', 2)";
    let Some(user) = publisher(script) else { return };
    let before = attestation(verify(&user, "tool.sh", "v1"));
    refused(verify(&user, "tool.sh", "seized"), "untrusted", "2.root.json");

    // New keys also undo versions that ran far ahead.
    let after = attestation(verify(&user, "tool.sh", "rotated"));
    assert_eq!(after["claims"]["root-version"], "3");
    assert_eq!(after["signer"], before["signer"]);
    refused(verify(&user, "tool.sh", "v1"), "untrusted", "timestamp.json");

    let root: Value = serde_json::from_str(&user.read("root.json")).unwrap();
    user.write("root.json", format!("\u{feff}{root:#}\n\n").replace('\n', "\r\n"));
    assert_eq!(attestation(verify(&user, "tool.sh", "rotated"))["signer"], before["signer"]);
    user.write("root.json", root.to_string().replace("2999", "2998"));
    refused(verify(&user, "tool.sh", "rotated"), "bad_trust", "the TUF root is not valid");
}

#[test]
fn a_delegate_speaks_only_for_its_paths() {
    let script = "
r.delegate('targets', '../team a', ['a/*'])
r.delegate('../team a', 'loop', ['a/*', 'b/*'])
r.delegate('loop', '../team a', ['a/*'])
r.delegate('targets', 'closed', ['c/*'], terminating=True)
r.delegate('targets', 'bin', prefixes=[hashlib.sha256(b'binned').hexdigest()[:6]])
r.delegate('targets', 'rest', ['a/*', 'c/*'])
for role, paths in {'loop': 'a/x b/x', 'bin': 'binned stray', 'rest': 'a/y c/x'}.items():
    for path in paths.split():
        r.add('tool.sh', path, role)
r.publish('v1')
r.signers['loop'] = [key()]
r.publish('forged', 2)";
    let Some(user) = publisher(script) else { return };
    let named = |path, folder| verify(&user, &format!("tool.sh --artifact-name {path}"), folder);
    for (path, role) in [("a/x", "loop"), ("a/y", "rest"), ("binned", "bin")] {
        assert_eq!(attestation(named(path, "v1"))["claims"]["role"], role);
    }
    for path in ["b/x", "c/x", "stray"] {
        refused(named(path, "v1"), "untrusted", "no role that is trusted for");
    }
    refused(named("a/y", "forged"), "untrusted", "2.loop.json");
}

#[test]
fn a_search_passes_at_most_32_roles() {
    let script = "
for n in range(1, 34):
    r.delegate('targets', f'role{n}', ['*'])
    r.add('tool.sh', f'at{n}', f'role{n}')
r.publish('v1')";
    let Some(user) = publisher(script) else { return };
    attestation(verify(&user, "tool.sh --artifact-name at32", "v1"));
    refused(verify(&user, "tool.sh --artifact-name at33", "v1"), "rejected", "more than 32 roles");
}

#[test]
fn every_role_expires() {
    let script = "
r.delegate('targets', 'team', ['*'])
r.add('tool.sh', 'theirs', 'team')
r.issue_root()
for n, role in enumerate(['team', 'targets', 'snapshot', 'timestamp', 'root']):
    r.roles[role].expires = FUTURE.replace(year=2020)
    r.issue_root()
    r.publish(role, n + 1)";
    let Some(user) = publisher(script) else { return };
    for role in ["team", "targets", "snapshot", "timestamp", "root"] {
        let cause = format!("the {role} role expired at 2020-01-01");
        refused(verify(&user, "tool.sh --artifact-name theirs", role), "expired", &cause);
    }
}

#[test]
fn a_later_run_refuses_what_is_older() {
    let script = "
r.publish('v1')
r.publish('v2', 2)
r.publish('old-snapshot', 3, snapshot=1)
r.publish('old-targets', 3, targets=1)
r.publish('v4', 4)";
    let Some(user) = publisher(script) else { return };
    let server = serve(&user);
    let served = |folder| verify(&user, "tool.sh", &server.url(&format!("/{folder}/")));
    attestation(served("v2"));
    refused(served("v1"), "expired", "rolls timestamp back to version 1, and 2 was seen");
    refused(served("old-snapshot"), "expired", "rolls snapshot back");
    // The second time, the remembered snapshot is older than the remembered timestamp.
    for _ in 0..2 {
        refused(served("old-targets"), "expired", "rolls targets.json back");
    }
    fs::copy(user.path("v2/2.targets.json"), user.path("v4/4.targets.json")).unwrap();
    refused(served("v4"), "rejected", "not the file that the other metadata describes");
}

#[test]
fn damage_to_what_is_remembered_fails_closed() {
    let Some(user) = publisher("r.issue_root()\nr.issue_root()\nr.publish('v1')") else { return };
    attestation(verify(&user, "tool.sh", "v1"));
    let mut files = user.list(user.state("trust/verifiers"));
    files.retain(|name| name.ends_with(".json"));
    let file = user.state("trust/verifiers").join(&files[0]);
    let sound: Value = arbitraitor_core::checked::parse(user.read(&file)).unwrap();
    for role in ["root", "timestamp", "snapshot", "targets"] {
        let mut damaged = sound.clone();
        damaged["remembered"][format!("seen/{role}.json")] = "e30=".into();
        user.write(&file, damaged.to_string());
        let cause = format!("the remembered {role} metadata is damaged");
        refused(verify(&user, "tool.sh", "v1"), "bad_trust", &cause);
    }
    fs::remove_file(file).unwrap();
    attestation(verify(&user, "tool.sh", "v1"));
}

#[test]
fn a_checksum_list_can_be_the_target() {
    let script = "
digest = hashlib.sha256(Path('tool.sh').read_bytes()).hexdigest()
Path('SHA256SUMS').write_text(f'{digest}  listed.sh\\n')
r.add('SHA256SUMS')
r.publish('v1')";
    let Some(user) = publisher(script) else { return };
    user.write("listed.sh", PASS);
    let receipt = verify(&user, "listed.sh --checksums SHA256SUMS", "v1").exits(0);
    receipt.says("tuf:sha256:");
    user.write("listed.sh", "echo other\n");
    user.write("SHA256SUMS", format!("{}  listed.sh\n", Digest::of("echo other\n").hex()));
    let altered = verify(&user, "listed.sh --checksums SHA256SUMS", "v1");
    refused(altered, "mismatch", "lists other bytes as `SHA256SUMS`");
}

/// A user in whose folder `script` has run, given a repository `r` that lists `tool.sh`.
fn publisher(script: &str) -> Option<User> {
    if !has_python_packages("tuf, cryptography") {
        return None;
    }
    let user = User::with_config(LOOPBACK);
    user.write("tool.sh", PASS);
    let start = "import copy, hashlib, os\nfrom tuf_repository import *\nos.umask(0o022)\n\
                 r = Repository()\nr.add('tool.sh')";
    let mut python = Command::new("python3");
    python.args(["-B", "-c", &format!("{start}\n{script}")]).current_dir(user.path(""));
    Ran::of(python.env("PYTHONPATH", checkout("conformance"))).exits(0);
    Some(user)
}

fn serve(user: &User) -> Server {
    let folder = user.path("");
    Server::plain(move |request, out| match fs::read(folder.join(&request.path()[1..])) {
        Ok(bytes) => server::ok(out, bytes),
        Err(_) => server::reply(out, 404, &[], ""),
    })
}

fn verify(user: &User, source: &str, metadata: &str) -> Ran {
    user.run(&format!("inspect {source} --tuf-root root.json --tuf-metadata {metadata} --json"))
}

#[track_caller]
fn attestation(ran: Ran) -> Value {
    let attestation = ran.exits(0).json()["provenance"]["attestations"][0].take();
    assert!(attestation["signer"].as_str().unwrap().starts_with("tuf:sha256:"));
    attestation
}

#[track_caller]
fn refused(ran: Ran, error: &str, cause: &str) {
    let receipt = ran.exits(32).says(cause).json();
    assert_eq!(receipt["outcome"]["error"], format!("signature_{error}"));
}
