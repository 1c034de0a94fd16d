//! What an installer, or a shim, downloads from an address that must be signed.

use arbitraitor_core::Digest;

use super::publisher::Publisher;
use crate::support::{archive::gzip, server::reply, *};

/// A user who requires the key `old` below `/dl/`, and the command that installs `script`.
fn installing(script: &str) -> Option<(Publisher, User, String)> {
    let (site, user) = Publisher::with_user().filter(|_| can_contain() && has_programs("curl"))?;
    user.trusts(&site.server, &site.entry("/dl/", "old", ""));
    user.installer(script);
    let line = format!("{INSTALL} --receipt ../r.json -- {}", site.url(""));
    Some((site, user, line))
}

#[test]
fn a_second_stage_is_verified_across_the_redirect_that_its_client_follows() {
    let script = "curl -sL $1/dl/tool -o tool || true; curl -fs $1/dl/tool.minisig -o sig";
    let Some((site, user, line)) = installing(script) else { return };
    site.release("/dl/tool", PASS, "old");
    site.redirect("/dl/tool", "../cdn/blob?ticket=a%2Fb");
    site.put("/cdn/blob", "echo swapped\n");
    let before = user.tree();
    let refused = user.at_terminal(&line).approve_all().exits(32).never_says("Plan:");
    refused.says("was withheld").says("/dl/tool.minisig does not vouch");
    user.tree().is(&before);
    assert!(user.read("../r.json").contains("/cdn/blob"), "the receipt names what was withheld");

    site.put("/cdn/blob", PASS);
    user.approves_pending(&line, "");
    let asked = site.server.requests().len();
    user.run("execute ../ok.json --receipt ../r.json").exits(0);
    assert_eq!((user.at_home("tool"), site.server.requests().len()), (PASS.into(), asked));
    let signed = &user.receipt("../r.json")["downloads"][1]["provenance"]["attestations"][0];
    assert_eq!(signed["signer"], format!("minisign:{}", site.key("old")));
}

#[test]
fn no_redirect_makes_a_download_pass_for_a_signature() {
    let script = "curl -s $1/dl/tool.minisig -o sig; curl -sL $1/dl/other -o tool || true";
    let Some((site, user, line)) = installing(script) else { return };
    for (signature, other) in [("/dl/other", None), ("/cdn/blob", Some("/cdn/blob"))] {
        site.redirect("/dl/tool.minisig", signature);
        site.put(other.unwrap_or("/dl/other"), "Unsigned words.\n");
        other.inspect(|to| site.redirect("/dl/other", to));
        user.at_terminal(&line).approve_all().exits(32).says("/dl/other.minisig");
    }
}

#[test]
fn no_redirect_makes_one_listed_file_pass_for_another() {
    let script = "curl -sI $1/dl/a; curl -s $1/dl/b -o b || true";
    let Some((site, user, line)) = installing(script) else { return };
    user.trusts(&site.server, &site.entry("/dl/", "old", "checksums = 'SUMS'"));
    let [a, b] = [PASS, "echo b\n"].map(|body| Digest::of(body).hex());
    site.release("/dl/SUMS", &format!("{a}  a\n{b}  b\n"), "old");
    site.redirect("/dl/a", "/dl/b");
    site.put("/dl/b", PASS);
    user.at_terminal(&line).approve_all().exits(32).says("the list gives b the");

    site.put("/dl/a", PASS);
    site.redirect("/dl/unlisted/b", "/dl/a");
    let fetch = format!("fetch {}", site.url("/dl/unlisted/b"));
    user.run(&fetch).refuses(32, "there is none at").says("`except`");
    user.trusts(&site.server, &site.entry("/dl/", "old", "checksums = 'SUMS'\nexcept = '/b'"));
    user.run(&fetch).exits(0).prints(PASS);
}

#[test]
fn a_script_is_no_signature_whatever_it_is_called() {
    let Some((site, user, line)) = installing("curl -s $1/dl/x.minisig -o tool") else { return };
    site.put("/dl/x.minisig", PASS);
    user.at_terminal(&line).approve_all().exits(32).says("a signature is required");
}

#[test]
fn pythons_own_reading_of_a_redirect_is_followed_too() {
    let script = "/usr/bin/python3 -c 'import sys, urllib.request as r; r.urlretrieve(sys.argv[1], \"t\")' $1/dl/t";
    let Some((site, user, line)) = installing(script).filter(|_| has_programs("python3")) else {
        return;
    };
    site.redirect("/dl/t", "/cdn/x;");
    site.put("/cdn/x", PASS);
    user.at_terminal(&line).approve_all().exits(32).says("/dl/t.minisig");
}

#[test]
fn what_is_required_after_the_rehearsal_reaches_a_redirected_download() {
    let Some((site, user, line)) = installing("curl -sL $1/new/t -o tool") else { return };
    site.redirect("/new/t", "/cdn/1");
    site.put("/cdn/1", PASS);
    let approve = user.run(&line).exits(21).suggestion();
    user.trusts(&site.server, &site.entry("/new/", "old", ""));
    user.at_terminal(&approve).approve_all().exits(32).says("/new/t.minisig");
}

#[test]
fn a_pin_for_a_query_holds_when_the_rehearsal_is_repeated() {
    let script = "curl -fsL $1/helper -o helper && curl -fsL \"$1/x?v=2\" -o tool";
    let Some((site, user, line)) = installing(script) else { return };
    ["/helper", "/x"].iter().for_each(|path| site.redirect(path, "/cdn/1?t=1"));
    site.put("/cdn/1", PROMPT);
    let (url, digest) = (site.url("/x?v=2"), Digest::of(PASS).hex());
    user.write(".arbitraitor.toml", format!("[[pins]]\nurl = '{url}'\nsha256 = '{digest}'"));
    user.at_terminal(&line).approve_all().exits(32).says("the project pins");
}

#[test]
fn a_key_in_a_path_stays_out_of_a_shims_receipt() {
    const KEY: &str = "Ab3dEf6hIj9kLm2nOp5qRs8tUv";
    let Some((site, user, _)) = installing("") else { return };
    site.release(&format!("/dl/{KEY}/tool"), PASS, "old");
    site.put(&format!("/dl/{KEY}/bare"), PASS);
    for (name, code) in [("tool", 0), ("bare", 32)] {
        let url = site.url(&format!("/dl/{KEY}/{name}"));
        user.run(&format!("wrap curl -s --cacert ../ca.pem {url}")).exits(code).never_says(KEY);
    }
    let receipts = user.shell("grep -rah minisig ~/.arbitraitor --exclude-dir=cache").all();
    assert!(receipts.contains("/dl/REDACTED/tool.minisig") && !receipts.contains(KEY));
}

#[test]
fn the_text_of_an_error_or_a_redirect_is_not_let_through_unsigned() {
    let script =
        "curl -s -w '%{http_code} ' $1/dl/none $1/dl/moved $1/none > got; curl -fsI $1/dl/tool";
    let Some((site, user, line)) = installing(script) else { return };
    site.redirect("/dl/moved", "/elsewhere");
    site.put("/dl/tool", PASS);
    user.commits(&line);
    assert_eq!(user.at_home("got"), "404 302 echo lost\n404 ");

    let [none, moved, tool] = ["/dl/none", "/dl/moved", "/dl/tool"].map(|path| site.url(path));
    let curl = "wrap curl -s --cacert ../ca.pem";
    user.run(&format!("{curl} -w %{{http_code}} {none} {moved}")).exits(0).prints("404302");
    user.run(&format!("{curl} -I {tool}")).exits(0).says("200");
    user.run(&format!("{curl} {tool}")).refuses(32, "a signature is required");
    site.release("/dl/tool", PASS, "old");
    user.run(&format!("{curl} -w . {tool} {tool}")).exits(0).prints(&format!("{PASS}.{PASS}."));
}

#[test]
fn a_projects_pin_holds_for_a_second_stage() {
    let Some((site, user, line)) = installing("curl -fs $1/tool -o tool") else { return };
    site.put("/tool", PASS);
    user.run(&format!("pin {}", site.url("/tool"))).exits(0);
    site.put("/tool", "echo swapped\n");
    user.at_terminal(&line).approve_all().exits(32).says(&Digest::of(PASS).to_string());
    site.put("/tool", PASS);
    user.commits(&line).says("pinned, inspected: pass");
}

#[test]
fn a_shim_verifies_the_whole_of_a_range_and_the_decoded_form() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let signature = site.signature(PASS, "old");
    let server = Server::plain(move |request, out| {
        let body = if request.path().contains("bad") { "echo swapped\n" } else { PASS };
        let range = format!("bytes 0-3/{}", body.len());
        match request.path() {
            path if path.ends_with(".minisig") => reply(out, 200, &[], &signature),
            _ if request.header("range").is_some() => {
                reply(out, 206, &[("Content-Range", &range)], &body[..4])
            }
            path if path.ends_with(".gz") => {
                reply(out, 200, &[("Content-Encoding", "gzip")], gzip(body.as_bytes()))
            }
            _ => reply(out, 200, &[], body),
        }
    });
    user.configure(&format!(
        "[[trust]]\nurl = '{}'\nminisign_key = '{}'",
        server.url("/"),
        site.key("old")
    ));
    let curl =
        |flags: &str, path: &str| user.run(&format!("wrap curl -s {flags} {}", server.url(path)));
    curl("-r 0-3", "/good").exits(0).prints(&PASS[..4]);
    curl("--compressed", "/good.gz").exits(0).prints(PASS);
    curl("-r 0-3", "/bad").refuses(32, "does not vouch");
    curl("--compressed", "/bad.gz").refuses(32, "does not vouch");
    user.write("part", "echo");
    curl("-o part", "/bad").refuses(32, "does not vouch");
    assert_eq!(user.read("part"), "echo");
}
