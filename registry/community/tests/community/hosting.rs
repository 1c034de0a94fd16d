//! Starting the service.

use std::{fs, process::Command};

use arbitraitor_community::{Options, Server};
use tempfile::TempDir;

use crate::support::{BINARY, curl, has_programs, refusal_to_start, service};

#[test]
fn the_start_prints_what_clients_need() {
    let service = service!("--public-url", "https://intel.invalid/base/");
    let lines = format!(
        "[intel.feeds.community]\nenabled = true\n\
         url = \"https://intel.invalid/base/api/v1/feed\"\nminisign_key = \"{}\"\n",
        service.key
    );
    assert!(service.banner.contains(&lines), "{}", service.banner);
}

#[test]
fn it_serves_https_with_a_matching_pair() {
    let folder = TempDir::new().unwrap();
    let [pair, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let file = |name, text| {
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let (cert, key) =
        (file("cert", pair.cert.pem()), file("key", pair.signing_key.serialize_pem()));
    let wrong = file("wrong", other.signing_key.serialize_pem());
    for (cert, key) in [(&cert, &wrong), (&cert, &cert), (&key, &key)] {
        let flags = ["--tls-cert", cert, "--tls-key", key];
        assert!(refusal_to_start(&folder.path().join("data"), &flags).contains("for TLS"));
    }

    let service = service!("--tls-cert", &cert, "--tls-key", &key);
    assert_eq!(service.curl("/api/v1/log", &["--cacert", &cert]).ok()["size"], 0);
    assert_eq!(curl(&service.url.replace("https", "http"), &[]).status, 0);
    assert!(service.banner.contains("[fetch]\nblock_private_ip = false\n\n"), "{}", service.banner);
}

#[test]
fn a_start_that_is_refused_leaves_nothing() {
    let running = service!();
    let data = running.folder.path().join("second");
    assert!(refusal_to_start(&data, &["--listen", "192.0.2.1:0"]).contains("--behind-proxy"));
    let taken = running.url.trim_start_matches("http://");
    assert!(refusal_to_start(&data, &["--listen", taken]).contains("cannot listen"));
    let complaint = refusal_to_start(&data, &["--tls-cert", "\u{1b}[2J", "--tls-key", "x"]);
    assert!(complaint.contains(r"\u{1b}[2J"), "{complaint}");
    assert!(!data.exists());
}

#[test]
fn a_lost_administrators_token_is_replaced() {
    let mut service = service!();
    let mut reset = Command::new(BINARY);
    reset.args(["admin-token", "--data"]).arg(service.data());
    assert!(!reset.output().unwrap().status.success());
    service.kill();
    let token = String::from_utf8(reset.output().unwrap().stdout).unwrap();
    service.restart();
    service.get(token.trim(), "tokens").ok();
    service.get(&service.admin, "tokens").refused(401, "unauthorized");
}

#[test]
fn it_runs_inside_another_program() {
    if !has_programs("curl") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let first = Server::start(Options::new(folder.path())).unwrap();
    let header = format!("Authorization: Bearer {}", first.first_token().unwrap());
    let key = first.public_key().to_owned();
    drop(first);
    let second = Server::start(Options::new(folder.path())).unwrap();
    assert_eq!((second.public_key(), second.first_token()), (&*key, None));
    curl(&format!("{}/api/v1/tokens", second.url()), &["-H", &header]).ok();
}
