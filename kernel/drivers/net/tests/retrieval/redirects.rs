//! Redirects, and the credentials that must not follow them.

use crate::*;

#[test]
fn follows_each_kind_up_to_the_limit() {
    let server = Server::plain(|request, out| match request.path()[1..].parse().unwrap() {
        0 => server::ok(out, "ok"),
        left => {
            let status = [301, 302, 303, 307, 308][left % 5];
            server::reply(out, status, &[("Location", &(left - 1).to_string())], "moved")
        }
    });
    let outcome = get(&server.url("/10"), local());
    assert_eq!(outcome.body(), b"ok");
    assert_eq!((outcome.transport.hops.len(), server.requests().len()), (11, 11));

    assert_eq!(get(&server.url("/11"), local()).refusal(), (41, "too_many_redirects"));
    let none = get(&server.url("/1"), Settings { max_redirects: 0, ..local() });
    assert_eq!((none.refusal(), none.transport.hops.len()), ((41, "too_many_redirects"), 1));
}

#[test]
fn bad_locations_are_refused_without_their_credentials() {
    for (location, expected) in [
        ("/?k=SECRET#other", (41, "redirect_loop")),
        ("ftp://u:SECRET@a.invalid/?k=SECRET", (41, "unsupported_scheme")),
        ("data:text/plain,SECRET", (41, "unsupported_scheme")),
        ("http://u:SECRET@[/", (40, "bad_redirect")),
        ("", (40, "bad_redirect")),
        ("/a\r\nLocation: /b", (40, "bad_redirect")),
        ("http://u:SECRET@a.invalid/?SECRET", (40, "unresolved")),
    ] {
        let server = redirecting(location.to_owned());
        assert_eq!(get(&server.url("/?k=SECRET"), local()).refusal(), expected, "{location}");
        assert_eq!(server.requests().len(), 1);
    }
    let server = Server::plain(|_, out| server::reply(out, 302, &[], "page"));
    assert_eq!(get(&server.url("/"), local()).refusal(), (40, "bad_redirect"));
}

#[test]
fn a_location_outside_ascii_keeps_its_bytes() {
    let server = Server::plain(|request, out| match request.path() {
        "/" => out.write_all(b"HTTP/1.1 302 Found\r\nLocation: /caf\xe9 \xc3\xa9%2F\r\n\r\n"),
        path => server::ok(out, path),
    });
    assert_eq!(get(&server.url("/"), local()).body(), b"/caf%E9%20%C3%A9%2F");
}

#[test]
fn https_never_leads_to_http() {
    let plain = origin();
    let location = plain.url("/?k=SECRET");
    let secure = Server::tls(move |_, out| server::redirect(out, &location));
    let (settings, _bundle) = trusting(&[&secure]);
    assert_eq!(get(&secure.url("/"), settings).refusal(), (41, "downgrade"));
    assert_eq!(plain.connections(), 0);
}

#[test]
fn credentials_stay_with_the_first_origin() {
    let other_port = origin();
    let elsewhere = other_port.url_as("planted:SECRET@127.0.0.1", "/");
    let server = Server::plain(move |request, out| {
        let port = request.header("host").unwrap().rsplit(':').next().unwrap();
        match request.path() {
            "/first" => server::redirect(out, "/same"),
            "/same" => server::redirect(out, &format!("http://localhost:{port}/other-host")),
            "/other-host" => server::redirect(out, &format!("http://127.0.0.1:{port}/back")),
            _ => server::redirect(out, &elsewhere),
        }
    });
    let headers = ["X-Token: SECRET", "User-Agent: mine"];
    for path in ["/first", "/to-other-port"] {
        let url = server.url_as("me:SECRET%21@127.0.0.1", path);
        assert_eq!(get_with(&url, &headers, local()).body(), b"ok");
    }

    let requests = [server.requests(), other_port.requests()].concat();
    assert_eq!(requests.len(), 7);
    for request in requests {
        let first = matches!(request.path(), "/first" | "/same" | "/to-other-port");
        assert_eq!(request.header("x-token"), first.then_some("SECRET"), "{request:?}");
        assert_eq!(request.header("authorization"), first.then_some("Basic bWU6U0VDUkVUIQ=="));
        assert_eq!(request.header("user-agent") == Some("mine"), first);
    }
}
