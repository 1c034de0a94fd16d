//! Which URLs are requested at all.

use crate::*;

#[test]
fn the_defaults_refuse_plain_http_and_loopback_before_connecting() {
    let server = origin();
    let plain = get(&server.url("/?k=SECRET"), Settings { allow_http: false, ..local() });
    assert_eq!(plain.refusal(), (41, "plain_http"));
    assert!(plain.error().fault().remedy.contains("allow_http"));
    assert_eq!(get(&server.url("/"), Settings::default()).refusal(), (41, "plain_http"));

    for host in ["127.0.0.1", "LOCALHOST.", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let outcome = get(&format!("https://{host}:{}/", server.port()), Settings::default());
        assert_eq!(outcome.refusal(), (41, "private_address"), "{host}");
        assert_eq!(outcome.transport.hops[0].peer, None);
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn the_suggested_grant_admits_that_endpoint_and_no_other() {
    let other = origin();
    let server = redirecting(other.url_as("localhost", "/"));
    let strict = Settings { block_private_ip: true, ..local() };
    let settings = Settings { grants: grant("localhost", &server), ..strict };
    assert_eq!(get(&server.url("/"), settings.clone()).refusal(), (41, "private_address"));

    let outcome = get(&server.url_as("localhost", "/"), settings.clone());
    assert_eq!(outcome.refusal(), (41, "private_address"));
    assert_eq!((server.connections(), other.connections()), (1, 0));
    let port = other.port();
    let suggested = format!(r#"`host = "localhost"`, `port = {port}` and `address = "127.0.0.1"`"#);
    assert!(outcome.error().fault().remedy.contains(&suggested));

    let grants = [grant("localhost", &server), grant("localhost", &other)].concat();
    assert_eq!(
        get(&server.url_as("localhost", "/"), Settings { grants, ..settings }).body(),
        b"ok"
    );
}

#[test]
fn bad_urls_are_refused_without_their_credentials() {
    for (url, expected) in [
        ("", (2, "invalid_url")),
        ("https://u:SECRET@", (2, "invalid_url")),
        ("https://u:SECRET/x@a.invalid/", (2, "invalid_url")),
        ("ftp://u:SECRET@a.invalid/?SECRET", (41, "unsupported_scheme")),
        ("SECRET:SECRET@a.invalid/x", (41, "unsupported_scheme")),
        ("file:///nowhere", (41, "unsupported_scheme")),
        ("https://u:SECRET@a.invalid/?k=SECRET#SECRET", (40, "unresolved")),
    ] {
        assert_eq!(get(url, local()).refusal(), expected, "{url}");
    }
    let both = get_with("https://u:SECRET@a.invalid/", &["Authorization: SECRET"], local());
    assert_eq!(both.refusal(), (2, "conflicting_credentials"));
    let agent = get("https://a.invalid/", Settings { user_agent: "a\r\nb: c".into(), ..local() });
    assert_eq!(agent.refusal(), (2, "invalid_user_agent"));
}

#[test]
fn a_closed_port_is_a_failure_not_a_refusal() {
    let (port, _held) = closed_port();
    let outcome = get(&format!("http://127.0.0.1:{port}/"), local());
    assert_eq!(outcome.refusal(), (40, "connect_failed"));
}
