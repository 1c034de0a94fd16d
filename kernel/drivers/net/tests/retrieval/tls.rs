//! Certificates, versions, and the end of a TLS stream.

use arbitraitor_core::{Digest, source::Tls};
use rustls::version::{TLS12, TLS13};

use crate::*;

#[test]
fn records_the_version_and_the_certificate() {
    for (version, name) in [(&TLS12, "TLSv1.2"), (&TLS13, "TLSv1.3")] {
        let server = Server::tls_with(&[version], |_, out| server::ok(out, "ok"));
        let (settings, _bundle) = trusting(&[&server]);
        let outcome = get(&server.url_as("LocalHost.", "/"), settings);
        assert_eq!(outcome.body(), b"ok");
        let hop = &outcome.transport.hops[0];
        let certificate = Digest::of(server.certificate_der());
        assert_eq!(hop.tls, Some(Tls { version: name.into(), certificate }));
        assert_eq!(hop.host.raw(), "localhost");
    }
}

#[test]
fn nothing_is_sent_to_an_unverified_server() {
    let server = Server::tls(|_, out| server::ok(out, "ok"));
    let unknown = get(&server.url("/"), local());
    assert_eq!(unknown.refusal(), (40, "bad_certificate"));
    assert!(unknown.error().fault().remedy.contains("ca_bundle"));

    let (settings, _bundle) = trusting(&[&server]);
    let misnamed = get(&server.url_as("other.localhost", "/"), settings);
    assert_eq!(misnamed.refusal(), (40, "bad_certificate"));
    assert!(server.requests().is_empty());

    let plain = origin();
    let outcome = get(&plain.url("/").replace("http:", "https:"), local());
    assert_eq!(outcome.refusal(), (40, "tls_failed"));
}

#[test]
fn a_bad_bundle_is_an_error_once_tls_is_needed() {
    let (plain, secure) = (origin(), Server::tls(|_, out| server::ok(out, "ok")));
    let (settings, bundle) = trusting(&[]);
    let begin = "-----BEGIN CERTIFICATE-----\n";
    let not_der = format!("{begin}AAAA\n-----END CERTIFICATE-----\n");
    for content in ["", "SECRET", &format!("{begin}SECRET"), &not_der] {
        std::fs::write(&bundle, content).unwrap();
        assert_eq!(get(&secure.url("/"), settings.clone()).refusal(), (2, "invalid_ca_bundle"));
    }
    drop(bundle);
    assert_eq!(get(&secure.url("/"), settings.clone()).refusal(), (2, "invalid_ca_bundle"));
    assert_eq!(get(&plain.url("/"), settings).body(), b"ok");
}

#[test]
fn close_notify_is_needed_where_nothing_else_ends_the_body() {
    let server = Server::tls(|request, out| {
        let length = if request.path() == "/sized" { "Content-Length: 4\r\n" } else { "" };
        write!(out, "HTTP/1.1 200 OK\r\n{length}\r\nbody")?;
        if request.path() == "/closed" { Ok(()) } else { server::hang_up() }
    });
    let (settings, _bundle) = trusting(&[&server]);
    for path in ["/closed", "/sized"] {
        let outcome = get(&server.url(path), settings.clone());
        assert_eq!((outcome.body(), outcome.transport.end_verified), (&b"body"[..], true));
    }
    let cut = get(&server.url("/cut"), settings);
    assert_eq!((cut.refusal(), cut.transport.end_verified), ((40, "truncated"), false));
}
