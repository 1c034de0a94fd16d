//! Rates, sizes, connections and timeouts.

use std::{
    io::{Read as _, Write as _},
    net::TcpStream,
};

use serde_json::json;

use crate::support::{Reply, Service, service, submission, urgent, with};

/// Calls until it is refused, which allows for one window's ending meanwhile.
#[track_caller]
fn is_limited_to(limit: usize, mut call: impl FnMut(usize) -> Reply) {
    let mut replies = (0..=2 * limit).map(|number| (number, call(number)));
    let (served, reply) = replies.find(|(_, reply)| reply.status == 429).expect("no limit");
    assert!(served >= limit, "{served}");
    reply.refused(429, "rate_limited");
    assert!((1..=3601).contains(&reply.header("retry-after").parse::<u32>().unwrap()));
}

fn connect(service: &Service, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

/// All that comes until the service closes the connection.
fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    let _ = stream.read_to_string(&mut text);
    text
}

#[test]
fn requests_are_limited_by_token_and_without_one_by_address() {
    let service = service!("--requests-per-minute", "4", "--anonymous-per-minute", "2");
    let token = service.token("own", "submitter", "new");
    is_limited_to(4, |_| service.get(&token, "log"));
    // Without a proxy, the header is the client's own word.
    is_limited_to(2, |number| match number % 2 {
        0 => service.get("wrong", "log"),
        _ => service.curl("/api/v1/log", &["-H", &format!("X-Forwarded-For: 192.0.2.{number}")]),
    });
    service.get(&service.admin, "log").ok();
}

#[test]
fn behind_a_proxy_the_address_is_the_last_forwarded() {
    let service = service!("--behind-proxy", "--anonymous-per-minute", "2");
    let from =
        |list: &str| service.curl("/api/v1/log", &["-H", &format!("X-Forwarded-For: {list}")]);
    is_limited_to(2, |number| from(&format!("192.0.2.{number}, 2001:db8::{number}")));
    // What the client wrote does not move it into the proxy's own allowance.
    is_limited_to(2, |_| from("é, 2001:db8:2::1"));
    service.curl("/api/v1/log", &[]).ok();
    from("2001:db8:1::1").ok();
}

#[test]
fn submissions_are_limited_by_tier() {
    let service = service!("--submissions-per-hour", "1");
    for (tier, limit) in [("new", 1), ("trusted", 10)] {
        let token = service.token(tier, "submitter", tier);
        is_limited_to(limit, |number| {
            service.post(
                &token,
                "indicators",
                submission("domain", &format!("{tier}{number}.invalid")),
            )
        });
    }
}

#[test]
fn a_decision_makes_room_in_the_queue() {
    let service = service!("--max-pending", "1");
    let token = service.token("own", "submitter", "new");
    let id = service.submit(&token, "a.invalid");
    let second = || service.post(&token, "indicators", submission("domain", "b.invalid"));
    assert!(second().refused(429, "rate_limited").contains("awaiting review"));
    service.decide(&service.admin, &id, "reject").ok();
    second().ok();
}

#[test]
fn a_full_store_takes_decisions_but_no_submissions() {
    let service = service!("--max-store", "1");
    let token = service.token("own", "submitter", "verified");
    let id = service.submit(&token, "first.invalid");
    let evidence = vec![json!({"type": "text", "value": "\"".repeat(1900)}); 8];
    let mut replies = (0..20).map(|number| {
        let body = urgent("domain", &format!("{number}.invalid"));
        service.post(&token, "indicators", with(body, "evidence", evidence.clone()))
    });
    replies.find(|reply| reply.status != 201).unwrap().refused(507, "store_full");
    service.decide(&service.admin, &id, "approve").ok();
}

#[test]
fn large_bodies_and_heads_are_refused() {
    let service = service!();
    let token = format!("Authorization: Bearer {}", service.admin);
    let body = " ".repeat((32 << 10) + 1);
    for framing in ["Accept: */*", "Transfer-Encoding: chunked"] {
        let reply = service.curl("/api/v1/indicators", &["-H", &token, "-H", framing, "-d", &body]);
        reply.refused(413, "too_large");
    }
    let long = format!("X-Long: {}", "x".repeat(16 << 10));
    assert_eq!(service.curl("/api/v1/log", &["-H", &long]).status, 431);
    assert_eq!(service.curl("/api/v1/log", &["-H", "X-Many: x"].repeat(65)).status, 431);
}

#[test]
fn a_stalled_client_is_dropped_and_the_next_gets_its_place() {
    let service = Service::start(&["--read-timeout", "2", "--max-connections", "1"]);
    let mut stalled = connect(&service, "GET /api/v1/log HT");
    let head = format!("Authorization: Bearer {}\r\nContent-Length: 9\r\n", service.admin);
    let waiting =
        connect(&service, &format!("POST /api/v1/indicators HTTP/1.1\r\nHost: x\r\n{head}\r\n{{"));
    assert!(rest(waiting).starts_with("HTTP/1.1 408"));
    stalled.set_nonblocking(true).unwrap();
    assert_eq!(stalled.read(&mut [0]).unwrap(), 0);
}

#[test]
fn one_address_cannot_take_every_connection() {
    let service = service!("--max-peer-connections", "1", "--read-timeout", "600");
    let mut first = connect(&service, "");
    assert_eq!(service.curl("/api/v1/log", &[]).status, 0);
    first.write_all(b"GET /api/v1/log HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n").unwrap();
    assert!(rest(first).starts_with("HTTP/1.1 200"));
    assert!((0..100).any(|_| service.curl("/api/v1/log", &[]).status == 200));
}
