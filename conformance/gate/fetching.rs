//! Retrieval, and release to standard output and to a file.

use std::{
    fs,
    os::unix::fs::{PermissionsExt as _, symlink},
    thread,
    time::Duration,
};

use arbitraitor_core::Digest;

use crate::support::*;

#[test]
fn releases_exact_bytes_by_verdict() {
    let user = User::with_config(LOOPBACK);
    let binary: Vec<u8> =
        (0..700_000_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let server = serving(binary.clone());
    assert!(user.run(&format!("fetch {}", server.url("/blob"))).exits(0).bytes == binary);
    assert_eq!(server.requests()[0].header("accept-encoding"), Some("identity"));

    for (script, fetch, on_pass) in [(PASS, 0, 0), (WARN, 0, 10), (PROMPT, 21, 21), (BLOCK, 30, 30)]
    {
        for (line, code) in [
            ("fetch -", fetch),
            ("scan --stdin --emit-on-pass", on_pass),
            ("fetch - --emit-on-pass", on_pass),
        ] {
            user.pipe(script, line).exits(code).prints(if code == 0 { script } else { "" });
        }
        user.pipe(script, "scan --stdin").exits(on_pass);
    }
}

#[test]
fn a_file_is_private_and_never_replaced_by_accident() {
    let user = User::new();
    user.write("a.sh", PASS);
    user.run("fetch a.sh -o out.sh").exits(0).prints("");
    assert_eq!(user.path("out.sh").metadata().unwrap().permissions().mode() & 0o7777, 0o600);

    user.write("mine", "precious");
    symlink("mine", user.path("soft")).unwrap();
    symlink("nowhere", user.path("dangling")).unwrap();
    user.run("fetch a.sh -o mine").refuses(1, "--replace");
    fs::hard_link(user.path("mine"), user.path("hard")).unwrap();
    for (name, cause) in [
        ("soft", "symbolic link"),
        ("dangling", "symbolic link"),
        ("hard", "hard links"),
        ("/dev/null", "not a regular file"),
        ("missing/out.sh", "cannot open the folder"),
        ("../home/.arbitraitor/config.toml", "the gate's own state"),
    ] {
        user.run(&format!("fetch a.sh -o {name} --replace")).refuses(1, cause);
    }
    user.run("inspect a.sh --receipt a.sh").refuses(1, "is no receipt");
    assert_eq!([user.read("mine"), user.read("a.sh")], ["precious", PASS]);

    user.pipe(WARN, "fetch - -o out.sh --replace").exits(0);
    assert_eq!(user.read("out.sh"), WARN);
    for (gate, code) in [("false", 21), ("'never'", 30)] {
        user.configure(&format!("[policy.gates]\nreplace = {gate}"));
        user.run("fetch a.sh -o out.sh --replace").refuses(code, "replace");
    }
    assert_eq!(user.list(""), ["a.sh", "dangling", "hard", "mine", "out.sh", "soft"]);
}

#[test]
fn a_pin_and_an_expected_type_are_enforced() {
    let user = User::new();
    let digest = Digest::of(PASS);
    user.pipe(PASS, &format!("fetch - --sha256 {}", digest.hex().to_uppercase()))
        .exits(0)
        .prints(PASS);
    user.pipe(WARN, &format!("fetch - --sha256 {digest}")).refuses(32, "was expected");
    user.pipe(PASS, "fetch - --sha256 abc").refuses(2, "64 hexadecimal");
    user.pipe(PASS, "fetch - --expected-type gzip").refuses(42, "the type is shell");
    // An override adds detectors, and takes none away.
    user.pipe(BLOCK, "fetch - --content-type json").refuses(30, "blocked");
}

#[test]
fn the_defaults_refuse_loopback_plain_http_and_unknown_authorities() {
    let (plain, tls) = (serving(PASS), Server::tls(|_, out| server::ok(out, PASS)));
    let user = User::new();
    user.run(&format!("fetch {}", plain.url("/"))).refuses(41, "allow_http");
    user.run(&format!("fetch {}", tls.url("/"))).refuses(41, "block_private_ip");
    user.run("fetch ftp://files.invalid/a.sh").exits(41);
    user.run(&format!("scan {}", plain.url("/"))).refuses(2, "never uses the network");
    assert_eq!(plain.connections() + tls.connections(), 0);

    let grant = format!(
        "grants = [{{ host = '127.0.0.1', port = {}, address = '127.0.0.1' }}]",
        tls.port()
    );
    user.configure(&format!("[fetch]\n{grant}"));
    user.run(&format!("fetch {}", tls.url("/"))).refuses(40, "ca_bundle");
    user.write(user.state("ca.pem"), tls.ca_pem());
    user.configure(&format!("[fetch]\n{grant}\nca_bundle = 'ca.pem'\nallow_http = true"));
    user.run(&format!("fetch {} --receipt r.json", tls.url("/"))).exits(0).prints(PASS);
    user.run(&format!("fetch {}", plain.url("/"))).exits(41);

    let hop = &user.receipt("r.json")["origin"]["transport"]["hops"][0];
    assert_eq!(hop["tls"]["certificate"], Digest::of(tls.certificate_der()).to_string());
    assert_eq!(
        (&hop["peer"], &hop["target_address_verified"]),
        (&tls.address().to_string().into(), &true.into())
    );
}

#[test]
fn a_redirect_cannot_downgrade() {
    let plain = serving(PASS);
    let target = plain.url("/");
    let tls = Server::tls(move |_, out| server::redirect(out, &target));
    let user = User::with_config(&format!("{LOOPBACK}ca_bundle = 'ca.pem'"));
    user.write(user.state("ca.pem"), tls.ca_pem());
    user.run(&format!("fetch {}", tls.url("/"))).exits(41).prints("");
    assert_eq!(plain.connections(), 0);
}

#[test]
fn credentials_reach_their_origin_and_nothing_else() {
    let other = serving(PASS);
    let target = other.url("/b.sh?signature=SECRET4");
    let origin = Server::plain(move |_, out| server::redirect(out, &target));
    let user = User::with_config(LOOPBACK);
    let url = origin.url("/a.sh?token=SECRET1#SECRET2").replace("://", "://me:SECRET0@");
    for command in ["inspect --json", "inspect --explain", "fetch -o out.sh"] {
        user.run(&format!("{command} '{url}' -H 'X-Key: SECRET3' -vvv"))
            .exits(0)
            .never_says("SECRET");
    }
    assert_eq!(origin.requests()[0].header("x-key"), Some("SECRET3"));
    assert!(origin.requests()[0].header("authorization").is_some());
    assert!(
        other
            .requests()
            .iter()
            .all(|request| request.header("x-key").or(request.header("authorization")).is_none())
    );
    user.run(&format!("fetch '{url}' -H 'X Key: SECRET3'")).exits(2).never_says("SECRET");
    user.shell("grep -r SECRET ~/.arbitraitor").exits(1);
}

#[test]
fn a_proxy_is_used_only_when_configured() {
    let (origin, proxy) = (serving(PASS), Server::proxy());
    let user = User::with_config(LOOPBACK);
    Ran::of(user.command(&format!("fetch {}", origin.url("/"))).env("http_proxy", proxy.url("")))
        .exits(0);
    assert_eq!(proxy.connections(), 0);

    user.configure("[fetch]\nallow_http = true\nproxy = 'env'");
    let mut command =
        user.command(&format!("inspect {} --json", origin.url_as("get.test.invalid", "/a.sh")));
    let report = Ran::of(command.env("http_proxy", proxy.url(""))).exits(0).json();
    assert_eq!(report["origin"]["transport"]["hops"][0]["target_address_verified"], false);
    assert_eq!(proxy.connections(), 1);
}

#[test]
fn a_long_download_shows_progress_on_a_terminal() {
    let server = Server::plain(|_, out| {
        write!(out, "HTTP/1.1 200 OK\r\nContent-Length: 3000\r\n\r\n")?;
        (0..3).try_for_each(|_| {
            thread::sleep(Duration::from_millis(400));
            out.write_all(&[b'.'; 1000])
        })
    });
    let user = User::with_config(LOOPBACK);
    let mut command = user.command(&format!("fetch {} -o dots", server.url("/")));
    command.env("TERM", "xterm");
    pty::Session::start(command).finish().exits(0).says("of 3.00 kB");
    user.run(&format!("fetch {}", server.url("/"))).exits(0).never_says("of 3.00 kB");
}
