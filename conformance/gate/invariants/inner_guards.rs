//! The guards that an invariant's own test does not reach, most because another comes first.

use std::str::FromStr as _;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signer as _, SigningKey};
use rustix::fs::getxattr;
use serde_json::{Value, json};

use crate::support::{plugins::*, *};

#[test]
fn an_archive_that_is_swapped_during_the_question_is_not_unpacked() {
    let (user, archive) = (User::new(), archive::tar_gz("a.sh", PROMPT.as_bytes()));
    user.write("a.tgz", &archive);
    let mut session = user.at_terminal("unpack a.tgz -o tree");
    let digest = session.question();
    user.write(user.object(&archive), vec![0; archive.len()]);
    session.type_line(&digest);
    session.finish().exits(32).says("is corrupt");
    assert_eq!(user.list(""), ["a.tgz"]);
}

#[test]
fn a_script_cannot_add_to_itself() {
    let user = User::new();
    user.write("a.sh", "#!/bin/sh\nprintf 'echo %s\\n' ADD'ED' >>\"$0\"\necho ran\n");
    user.approves("run a.sh --unconfined").exits(0).says("ran").never_says("ADDED");
}

#[test]
fn a_withheld_download_is_not_retrieved_again() {
    if !(can_contain() && has_programs("curl")) {
        return;
    }
    // A failure is otherwise worth another try, so the store would not answer the second.
    let (user, server) = (User::new(), Server::tls(|_, out| server::reply(out, 500, &[], BLOCK)));
    user.trusts(&server, "");
    user.installer("for try in 1 2; do curl -s \"$1/block\" || true; done");
    user.run(&format!("{INSTALL} -- {}", server.origin())).exits(30);
    assert_eq!(server.log(), ["GET /block"]);
}

#[test]
fn the_size_limit_holds_for_what_is_stored_already() {
    let user = User::new();
    user.write("big", [b'#'; 1001]);
    user.run("inspect big --receipt seen.json").exits(0);
    user.configure("[fetch]\nmax_body_size = '1KB'");
    user.run("approve seen.json --fetch-to -").refuses(42, "max_body_size");
}

#[test]
fn a_shim_does_not_wait_for_the_end_of_what_is_too_large() {
    let server =
        Server::plain(|_, out| out.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 1001\r\n\r\n"));
    let user = User::with_config("[fetch]\nmax_body_size = '1KB'");
    user.run(&format!("wrap curl -s {}", server.url("/"))).refuses(42, "max_body_size");
}

#[test]
fn a_plugins_table_is_bounded() {
    let grow = "(drop (table.grow (ref.null func) (i32.const 2000000)))";
    let user = User::with_detector(detector("", "(table 1 funcref)", grow), "");
    user.pipe(PASS, "fetch -").refuses(34, "of memory");
}

#[test]
fn the_evidence_of_all_members_together_is_bounded() {
    let user = User::with_detector(reporter("probe:found", 3, &"x".repeat(3000), 99), "");
    // Each answer is within its own limit.
    let archive = archive::gzip(&archive::gzip(PASS.as_bytes()));
    user.pipe(archive, "fetch -").refuses(34, "1.5 MiB of evidence");
}

#[test]
fn decoded_payloads_are_bounded() {
    // The report's fourth list gets 10,001 payloads of all zeros, which have no name and no bytes.
    // Those report none of their own.
    let body = "(call $read (local.get $artifact) (i64.const 0) (i32.const 1) (i32.const 64))
        (i32.store (i32.const 28) (i32.const 0x200000))
        (i32.store (i32.const 32) (i32.mul (i32.load (i32.const 68)) (i32.const 10001)))";
    let user = User::with_detector(detector("", "", body), "");
    user.pipe(PASS, "scan - --json --detectors probe").says("more than 10,000 payloads");
}

#[test]
fn an_unpacker_that_fails_is_no_empty_archive() {
    let user = User::with_config("[plugins.wasmtime]\nmax_fuel = 1");
    let archive = archive::tar(&[("a.sh", tar::EntryType::Regular, PASS.as_bytes())]);
    let report = user.pipe(archive, "scan - --json").exits(34).json();
    assert!(report["incomplete"].to_string().contains("`archive` ran out of fuel"), "{report}");
}

/// Executes `ok.json` with one field changed, and signed again by the user's own key.
fn execute_with(user: &User, field: &str, value: Value) -> Ran {
    let seed = user.read(user.state("keys/signing.key"));
    let seed = seed.lines().next().unwrap().trim_start_matches("base64:");
    let key = SigningKey::from_bytes(&BASE64_STANDARD.decode(seed).unwrap().try_into().unwrap());
    let mut file = Value::from_str(&user.read("ok.json")).unwrap();
    file["approval"][field] = value;
    // With only ASCII keys and whole numbers, this is the RFC 8785 form.
    file["approval"].sort_all_objects();
    let signature = key.sign(file["approval"].to_string().as_bytes()).to_bytes();
    file["signature"]["value"] = json!(format!("base64:{}", BASE64_STANDARD.encode(signature)));
    user.write("other.json", file.to_string());
    user.run("execute other.json")
}

#[test]
fn a_signed_approval_must_agree_with_its_own_plan() {
    let user = User::new();
    user.approval_for(PASS, "--fetch-to -");
    // Under another id, a plan could be used a second time.
    for (field, value) in [("id", "0".repeat(32)), ("plan_digest", format!("sha256:{:064}", 0))] {
        execute_with(&user, field, json!(value)).refuses(32, "is not its plan's");
    }
    execute_with(&user, "standing", json!(false)).exits(0).prints(PASS);
}

#[test]
fn an_approval_that_has_lapsed_is_refused_while_its_plan_lasts() {
    let user = User::new();
    user.approval_for(PASS, "--fetch-to -");
    execute_with(&user, "lapses_at", json!("2001-01-01T00:00:00Z")).refuses(32, "expired at 2001");
}

#[test]
fn a_nonce_is_on_the_disk_before_the_release() {
    if !has_programs("strace") {
        return;
    }
    let user = User::new();
    user.approval_for(PASS, "--fetch-to -");
    let strace = "strace -f -y -e trace=fsync,write -o trace";
    Ran::of(&mut user.command_under(strace, "execute ok.json")).exits(0).prints(PASS);
    let trace = user.read("trace");
    let synced = trace.lines().position(|it| it.contains("fsync(") && it.contains("/spent>"));
    let released = trace.lines().position(|it| it.contains("<pipe:") && it.contains("#!/bin/sh"));
    assert!(synced.is_some() && synced < released, "{trace}");
}

#[test]
fn every_form_of_release_marks_its_files() {
    let (user, archive) = (User::with_config(LOOPBACK), archive::tar_gz("a.sh", PASS.as_bytes()));
    let (server, url) = (serving(archive), "user.xdg.origin.url");
    let origin = |file: &str| {
        let mut value = [0; 256];
        let length = getxattr(user.path(file), url, &mut value[..]).unwrap_or(0);
        String::from_utf8_lossy(&value[..length]).into_owned()
    };
    let marked =
        rustix::fs::setxattr(user.write("trial", ""), url, b"", rustix::fs::XattrFlags::empty());
    if !available(marked.is_ok(), "extended attributes in the temporary folder") {
        return;
    }
    let address = server.url("/a.tgz");
    user.run(&format!("wrap curl -s -O {address}")).exits(0);
    assert_eq!(origin("a.tgz"), address);
    user.shell("arbitraitor unpack - -o tree <a.tgz").exits(0);
    assert_eq!(origin("tree/a.sh"), address);
}

#[test]
fn a_file_system_that_refuses_marks_is_reported() {
    if !can_contain() {
        return;
    }
    let user = User::new();
    user.write("a.sh", PASS);
    user.mkdir("bare");
    let fetch = "arbitraitor --allow-root fetch a.sh -o bare/a.sh --receipt r.json";
    user.shell(&format!(
        "unshare --map-root-user --mount sh -c 'mount -t ramfs none bare && {fetch}'"
    ))
    .exits(0);
    assert_eq!(user.receipt("r.json")["release"]["origin_marked"], false);
}
