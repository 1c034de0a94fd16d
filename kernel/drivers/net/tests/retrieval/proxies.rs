//! Downloads through HTTP, HTTPS and SOCKS5 proxies.

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    thread,
};

use crate::*;

/// Only the proxy can resolve this.
const FAR: &str = "far.test.invalid";
const LOGIN: &str = "Basic bWU6U0VDUkVU";

fn through(proxy: &Server, settings: Settings) -> Settings {
    let proxy = proxy.url_as("me:SECRET@127.0.0.1", "").parse().expect("a proxy's URL");
    Settings { proxy, block_private_ip: true, ..settings }
}

#[test]
fn https_is_tunnelled_and_each_login_goes_to_its_owner() {
    let server = Server::tls(|_, out| server::ok(out, "ok"));
    let (plain, secure) = (Server::proxy(), Server::tls_proxy());
    let (settings, _bundle) = trusting(&[&server, &secure]);
    for proxy in [&plain, &secure] {
        let settings = through(proxy, settings.clone());
        let outcome = get_with(&server.url_as(FAR, "/"), &["X-Token: SECRET"], settings);
        assert_eq!(outcome.body(), b"ok");
        assert_eq!(outcome.transport.proxy, Some(proxy.url("").into()));
        let hop = &outcome.transport.hops[0];
        assert_eq!((hop.peer, hop.target_address_verified), (Some(proxy.address()), false));
        let certificate = arbitraitor_core::Digest::of(server.certificate_der());
        assert_eq!(hop.tls.as_ref().unwrap().certificate, certificate);

        let [connect] = &proxy.requests()[..] else { panic!("one request") };
        assert_eq!(connect.method, "CONNECT");
        assert_eq!(connect.target, format!("{FAR}:{}", server.port()));
        assert_eq!(connect.header("proxy-authorization"), Some(LOGIN));
        assert_eq!(connect.header("x-token"), None);
        let request = server.requests().pop().unwrap();
        assert_eq!(request.header("proxy-authorization"), None);
        assert_eq!(request.header("x-token"), Some("SECRET"));
    }
}

#[test]
fn plain_http_is_forwarded() {
    let (server, proxy) = (origin(), Server::proxy());
    let url = server.url_as(&format!("u:SECRET@{FAR}"), "/a#b");
    assert_eq!(get(&url, through(&proxy, local())).body(), b"ok");
    assert_eq!(proxy.requests()[0].target, server.url_as(FAR, "/a"));
    assert_eq!(proxy.requests()[0].header("proxy-authorization"), Some(LOGIN));
}

#[test]
fn a_proxy_is_no_way_round_the_guard() {
    let (server, proxy) = (origin(), Server::proxy());
    for host in ["127.0.0.1", "localhost", "0x7f.1"] {
        let outcome = get(&server.url_as(host, "/"), through(&proxy, local()));
        assert_eq!(outcome.refusal(), (41, "private_address"), "{host}");
    }
    assert_eq!(proxy.connections(), 0);
}

#[test]
fn a_public_host_cannot_redirect_to_a_private_one_without_a_grant() {
    let (private, proxy) = (origin(), Server::proxy());
    let public = redirecting(private.url("/"));
    let open = Settings { block_private_ip: false, ..through(&proxy, local()) };
    let outcome = get(&public.url_as(FAR, "/"), open.clone());
    assert_eq!(outcome.refusal(), (41, "redirect_to_private"));
    assert_eq!(private.connections(), 0);

    let granted = Settings { grants: grant("127.0.0.1", &private), ..open };
    assert_eq!(get(&public.url_as(FAR, "/"), granted).body(), b"ok");
}

#[test]
fn a_failing_proxy_is_named_and_not_gone_round() {
    let server = origin();
    let refusing = Server::plain(|_, out| server::reply(out, 407, &[], "page"));
    let (closed, _held) = closed_port();
    for port in [refusing.port(), closed] {
        for scheme in ["http", "https"] {
            let proxy = format!("http://me:SECRET@127.0.0.1:{port}").parse().unwrap();
            let url = format!("{scheme}://{}/", server.address());
            assert_eq!(get(&url, Settings { proxy, ..local() }).refusal(), (40, "proxy_failed"));
        }
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn socks5_sends_an_address_where_it_has_one_and_socks5h_the_name() {
    let server = origin();
    for (scheme, host, destination) in [
        ("socks5", "localhost", &b"\x01\x7f\0\0\x01"[..]),
        ("socks5", FAR, b"\x03\x10far.test.invalid"),
        ("socks5h", "localhost", b"\x03\x09localhost"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = format!("{scheme}://me:SECRET@{}", listener.local_addr().unwrap());
        let address = server.address();
        let connect = [b"\x05\x01\0", destination, &address.port().to_be_bytes()].concat();
        let relay = thread::spawn(move || {
            let mut client = listener.accept()?.0;
            answer(&mut client, b"\x05\x01\x02", b"\x05\x02")?;
            answer(&mut client, b"\x01\x02me\x06SECRET", b"\x01\0")?;
            answer(&mut client, &connect, b"\x05\0\0\x01\0\0\0\0\0\0")?;
            let mut origin = TcpStream::connect(address)?;
            let (mut from, mut to) = (client.try_clone()?, origin.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut origin, &mut client)
        });
        let settings = Settings { proxy: proxy.parse().unwrap(), ..local() };
        assert_eq!(get(&server.url_as(host, "/"), settings).body(), b"ok");
        relay.join().unwrap().unwrap();
    }
}

fn answer(client: &mut TcpStream, expected: &[u8], reply: &[u8]) -> io::Result<()> {
    let mut message = vec![0; expected.len()];
    client.read_exact(&mut message)?;
    assert_eq!(message, expected);
    client.write_all(reply)
}

/// Runs itself again as a child, since a test cannot safely change its own environment.
#[test]
fn the_environment_counts_only_when_asked_for() {
    const URL: &str = "ARBITRAITOR_TEST_URL";
    if let Ok(url) = std::env::var(URL) {
        assert_eq!(get(&format!("{url}/direct"), local()).body(), b"ok");
        let settings = Settings { proxy: "env".parse().unwrap(), ..local() };
        assert_eq!(get(&format!("{url}/proxied"), settings).body(), b"ok");
        return;
    }
    let (server, proxy) = (origin(), Server::proxy());
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "proxies::the_environment_counts_only_when_asked_for"])
        .env_clear()
        .envs([(URL, server.url("")), ("http_proxy", proxy.url(""))])
        .output()
        .unwrap();
    assert!(child.status.success(), "{child:?}");
    let [request] = &proxy.requests()[..] else { panic!("one request") };
    assert_eq!(request.target, server.url("/proxied"));
}
