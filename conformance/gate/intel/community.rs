//! `intel submit` and `intel log`, against the real service.

use std::{fs, path::Path};

use arbitraitor_community::{Options, Server as Service};
use serde_json::{Value, json};

use super::{Site, feed};
use crate::support::*;

const EVIL: &str = "https://evil.invalid/a.sh";

/// A service, its administrator's token, and a user who may submit to it.
fn hosted(folder: &Path) -> (Service, String, User) {
    let service = Service::start(Options::new(folder)).unwrap();
    let (admin, user) = (service.first_token().unwrap().to_owned(), User::new());
    let token = post(&service, &admin, "tokens", json!({ "name": "build-team" }))["token"].take();
    user.write(user.state("token"), token.as_str().unwrap());
    subscribe(&user, &format!("{}/api/v1/feed", service.url()), service.public_key());
    (service, admin, user)
}

fn subscribe(user: &User, url: &str, key: &str) {
    let more = format!("api_key = 'secret://file/token'\nminisign_key = '{key}'");
    user.configure(&feed("community", url, &more));
}

fn post(service: &Service, token: &str, path: &str, body: Value) -> Value {
    let mut curl = User::new().program("curl");
    curl.current_dir("/").args(["-sS", "--fail-with-body", "--oauth2-bearer", token, "--json"]);
    Ran::of(curl.arg(body.to_string()).arg(format!("{}/api/v1/{path}", service.url())))
        .exits(0)
        .json()
}

/// Submits at the terminal, and has the administrator approve.
fn publish(service: &Service, admin: &str, user: &User, indicator: &str) -> String {
    let screen =
        user.answers("y", &format!("intel submit {indicator} --confidence high")).exits(0).stdout;
    let id = screen.split_once("Submitted as ").unwrap().1[..16].to_owned();
    post(service, admin, &format!("indicators/{id}/approve"), json!({ "reason": "Confirmed" }));
    id
}

#[test]
fn a_submission_is_shown_and_asked_about_and_comes_back_in_the_feed() {
    if !has_programs("curl") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (service, admin, user) = hosted(folder.path());
    user.run("intel update").exits(0).says("0 indicators").says("signed");
    let submit = "intel submit hxxps://evil[.]invalid/a.sh --tag loader --evidence https://reports.invalid/1";
    user.run(submit).refuses(21, "Nothing was sent").says(EVIL);
    let declined = user.answers("n", submit).exits(20).says("\"loader\"").says(service.url());
    declined.never_says(&user.read(user.state("token")));

    let chosen = format!("{submit} --severity critical --feed");
    user.run(&format!("{chosen} community")).exits(21).says("\"critical\"");
    user.run(&format!("{chosen} other")).refuses(2, "no such community feed");

    // None of those arrived, or this would be a duplicate.
    let id = publish(&service, &admin, &user, EVIL);
    user.answers("y", submit).exits(40).says("duplicate");
    publish(&service, &admin, &user, "pkg:npm/@scope/evil@1.0.0");
    user.run("intel update").exits(0).says("2 indicators");
    user.finds(EVIL, 31).says(&id);
    user.finds("pkg:npm/%40scope/evil@1.0.0", 31);
    user.finds("pkg:npm/%40scope/evil@1.0.1", 0);

    post(&service, &admin, &format!("indicators/{id}/retract"), json!({ "reason": "Cleaned" }));
    user.run("intel update").exits(0);
    user.finds(EVIL, 0);
    user.run("intel log").exits(0).says("3 entries").says("1 indicator.").says("Cleaned");
    let audit = user.run("intel log --json --last 1").exits(0).json();
    assert_eq!(
        (&audit["continues"]["size"], &audit["entries"][0]["action"]),
        (&json!(3), &json!("retract"))
    );

    user.write(user.state("token"), "arbc_0123456789");
    user.answers("y", "intel submit other.invalid").exits(40).says("Check the feed's `api_key`");
}

#[test]
fn what_is_personal_is_refused_before_it_is_sent() {
    let server = serving("");
    let user = User::new();
    user.write(user.state("token"), "plaintoken1");
    subscribe(&user, &server.url("/api/v1/feed"), "unused.pub");
    for flags in [
        "https://evil.invalid/?token=abcdef123456",
        "evil.invalid --evidence someone@mail.invalid",
        "evil.invalid --source plaintoken1",
    ] {
        user.at_terminal(&format!("intel submit {flags}")).finish().exits(2).never_says("Approve?");
    }
    assert_eq!(server.connections(), 0);
    User::new().run("intel submit evil.invalid").refuses(2, "[intel.feeds.community]");
}

#[test]
fn a_rewritten_or_altered_log_is_refused() {
    if !has_programs("curl") {
        return;
    }
    let [folder, backup] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (service, admin, user) = hosted(folder.path());
    for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), backup.path().join(file.file_name())).unwrap();
    }
    publish(&service, &admin, &user, EVIL);
    user.run("intel log").exits(0).says("first look");
    let feed = fs::read_dir(user.state("intel")).unwrap().next().unwrap().unwrap();
    let (record, seen) = (feed.path().join("log.json"), user.read(feed.path().join("log.json")));
    fs::write(&record, seen.replace("\"format_version\": 1", "\"format_version\": 2")).unwrap();
    user.run("intel log").refuses(32, "another release's");
    fs::write(&record, seen).unwrap();

    // Someone on the way changes a reason, and has no key.
    let (site, key) = (Site::new(), service.public_key());
    for path in ["/api/v1/feed", "/api/v1/feed.minisig", "/api/v1/log"] {
        let text = user.shell(&format!("curl -sSf {}{path}", service.url())).exits(0).stdout;
        site.put(path, text.replace("Confirmed", "Invented!"));
    }
    subscribe(&user, &site.server.url("/api/v1/feed"), key);
    user.run("intel log").refuses(32, "entry 0 does not match its hash");

    // The operator, who has the key, goes back and decides otherwise.
    let forked = Service::start(Options::new(backup.path())).unwrap();
    subscribe(&user, &format!("{}/community/indicators", forked.url()), key);
    user.run("intel log").refuses(32, "less than at the last audit");
    publish(&forked, &admin, &user, "other.invalid");
    user.run("intel log").refuses(32, "not those seen or signed before");
}
