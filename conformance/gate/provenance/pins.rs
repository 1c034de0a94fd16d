//! `pin`: a project gets exactly what was reviewed, on any machine.

use arbitraitor_core::Digest;

use super::publisher::Publisher;
use crate::support::*;

const FILE: &str = ".arbitraitor.toml";

/// Somebody else, with a copy of `user`'s project.
fn colleague(site: &Publisher, user: &User) -> User {
    let other = User::new();
    other.trusts(&site.server, "");
    other.write(FILE, user.read(FILE));
    other
}

#[test]
fn a_digest_holds_until_a_person_has_seen_what_changed() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let url = site.url("/i.sh");
    site.put("/i.sh", PASS);
    user.run(&format!("pin {url}")).exits(0).says("now requires this digest");
    let pinned = user.read(FILE);
    assert_eq!(
        pinned,
        format!("[[pins]]\nurl = \"{url}\"\nsha256 = \"{}\"\n", Digest::of(PASS).hex())
    );
    user.run(&format!("pin {url}")).exits(0).says("The pin holds");
    let runner = colleague(&site, &user);
    let unseen = colleague(&site, &user);
    runner.run(&format!("fetch {url}")).exits(0).prints(PASS).says("· pinned");

    site.put("/i.sh", WARN);
    site.redirect("/short", "/i.sh");
    for command in [format!("fetch {url}?x"), format!("run {}", site.url("/short"))] {
        runner.run(&command).refuses(32, "pin --update");
    }
    user.run(&format!("pin {url}")).exits(32).says("add --update");
    user.answers("n", "pin --update").exits(20).says("+ Startup");
    unseen.run("pin --update").exits(21).says("never inspected here");
    let named = user.run("pin --update").exits(21).says("+ Startup").suggestion();
    assert_eq!(user.read(FILE), pinned);
    user.run(&named).exits(0);
    user.run(&format!("fetch {url}")).exits(0).prints(WARN);

    site.put("/i.sh", PASS);
    let report = user.run("pin --update --json").exits(21).json();
    assert_eq!(report["outcome"]["exit_code"], 21);
    assert_eq!(report["pin"]["changes"]["removed"]["effects"][0]["kind"], "startup");
    user.answers("y", "pin --update").exits(0);
    assert_eq!(user.read(FILE), pinned);
    site.put("/i.sh", BLOCK);
    user.run(&format!("pin {url} --update --sha256 {}", Digest::of(BLOCK)))
        .exits(30)
        .says("nothing was pinned");
    assert_eq!(user.read(FILE), pinned);
}

#[test]
fn a_signer_holds_for_each_release_with_no_key_file() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let url = site.url("/i.sh");
    site.release("/i.sh", PASS, "old");
    for key in [
        site.key_file("old"),
        format!("\u{feff}{}", site.key_file("old").replace('\n', "\r\n")),
        site.key("old") + "\n",
    ] {
        user.write(FILE, "");
        user.write("key.pub", key);
        user.run(&format!("pin {url} --minisign-key key.pub")).exits(0).says("this signer");
        colleague(&site, &user).run(&format!("fetch {url}")).exits(0).says("the project's choice");
    }
    let runner = colleague(&site, &user);
    site.release("/i.sh", WARN, "old");
    runner.run(&format!("fetch {url}")).exits(0).prints(WARN);
    runner.run("pin --update").exits(0).says("The pin holds");

    site.release("/i.sh", PASS, "new");
    runner.run(&format!("fetch {url}")).refuses(32, "not from whom you require");
    runner.run("pin --update").exits(32);
    let rotate = format!("pin {url} --update --minisign-key {}", site.key("new"));
    runner.run(&rotate).exits(21).never_says("--sha256");
    runner.run(&format!("{rotate} --sha256 {}", Digest::of(PASS).hex())).exits(21);
    runner.answers("y", &rotate).exits(0).says("minisign_key");
    runner.run(&format!("fetch {url}")).exits(0);
    // Whoever pinned the old signer has not come to expect them.
    user.write(FILE, runner.read(FILE));
    user.run(&format!("fetch {url}")).exits(0);
}

#[test]
fn the_rest_of_the_file_stays_as_it_was_written() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let (one, two) = (site.url("/get?v=1"), site.url("/get?v=2"));
    let own = "# Ours\r\n[Fetch]\r\nmax-redirects   = 3 # few\r\n\r\n# The end\r\n";
    user.write(FILE, own);
    site.put("/get", PASS);
    user.run(&format!("pin {one}")).exits(0);
    user.write(FILE, user.read(FILE).replace("\"\r\n", "\" # seen\r\n"));
    site.put("/get", WARN);
    user.run(&format!("pin {two}")).exits(0);
    user.run(&format!("inspect {one}")).exits(32);
    user.run(&format!("inspect {two}")).exits(10);
    user.answers("y", "pin --update").exits(0);
    let digest = Digest::of(WARN).hex();
    let pin = |url, remark| {
        format!("\r\n[[pins]]\r\nurl = \"{url}\"{remark}\r\nsha256 = \"{digest}\"{remark}\r\n")
    };
    assert_eq!(user.read(FILE), format!("{own}{}{}", pin(&one, " # seen"), pin(&two, "")));
}

#[test]
fn what_cannot_be_shared_is_not_written() {
    let Some((site, user)) = Publisher::with_user() else { return };
    let url = site.url("/i.sh");
    site.put("/i.sh", PASS);
    user.run(&format!("pin {}", url.replace("://", "://me:SECRET@")))
        .refuses(2, "login")
        .never_says("SECRET");
    user.run("pin ./i.sh").refuses(2, "https://");
    user.run("pin --update").refuses(2, "no pins here");
    user.shell(&format!("touch ../mine; ln -s ../mine {FILE}")).exits(0);
    user.run(&format!("pin {url}")).exits(2).says("behind a link");
    assert_eq!(user.read("../mine"), "");

    user.shell(&format!("rm {FILE}")).exits(0);
    user.write("here.minisig", site.signature(PASS, "old"));
    let line = format!("pin {url} --minisign-key {} --signature here.minisig", site.key("old"));
    user.run(&line).exits(0).says("digest is pinned instead");
    colleague(&site, &user).run(&format!("fetch {url}")).exits(0).says("· pinned");
}

#[test]
fn what_is_pinned_holds_afterwards() {
    let Some((site, user)) = Publisher::with_user() else { return };
    site.put("/i.sh", PASS);
    site.put("/sigs/i.sh.sig", site.signature(PASS, "old"));
    let url = site.url("/i.sh");
    for (signature, pinned) in [("{name}.sig", "this signer"), ("i.sh.sig?t=1", "this digest at")] {
        user.write(FILE, "");
        let flags =
            format!("--minisign-key {} --signature {}", site.key("old"), site.url("/sigs/"));
        user.run(&format!("pin {url} {flags}{signature}")).exits(0).says(pinned);
        colleague(&site, &user).run(&format!("fetch {url}")).exits(0);
    }

    site.put("/i.sh", PROMPT);
    let digest = Digest::of(PROMPT).hex();
    user.write(
        FILE,
        format!("{}[[pins]]\nurl = '{url}?v=2'\nsha256 = '{digest}'", user.read(FILE)),
    );
    let approve = user.run(&format!("fetch {url}?v=2")).exits(21).suggestion();
    user.approves(&format!("{approve} -o ok.json")).exits(0);
    user.run("execute ok.json").exits(0).prints(PROMPT);
}

#[test]
fn a_pin_does_not_let_a_web_page_pass_for_a_file() {
    let Some((site, user)) = Publisher::with_user() else { return };
    site.put("/tool", "<!doctype html><html><body>Sign in</body></html>");
    user.run(&format!("pin {}", site.url("/tool"))).exits(0);
    user.run(&format!("fetch {}", site.url("/tool"))).exits(42);
}
