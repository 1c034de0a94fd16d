//! Exact bytes, whole bodies, and servers that never finish.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use arbitraitor_core::Fault;
use proptest::prelude::*;

use crate::*;

const OK: &str = "HTTP/1.1 200 OK\r\n";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

/// What comes of a server that sends `reply` and closes. It must be asked only once.
fn served(reply: impl Into<Vec<u8>>) -> Outcome {
    let reply = reply.into();
    let server = Server::plain(move |_, out| out.write_all(&reply));
    let outcome = get(&server.url("/?k=SECRET"), local());
    assert_eq!(server.connections(), 1);
    outcome
}

/// Sends `start`, then `filler` after each pause until the client leaves.
fn endless(start: &'static str, filler: &'static str, pause: Duration) -> Server {
    Server::plain(move |_, out| {
        out.write_all(start.as_bytes())?;
        loop {
            sleep(pause);
            out.write_all(filler.as_bytes())?;
        }
    })
}

#[test]
fn an_encoded_body_is_kept_as_served() {
    const GZIP: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0";
    let headers = [("Content-Encoding", "gzip"), ("Content-Type", "text/plain")];
    let server = Server::plain(move |_, out| server::reply(out, 200, &headers, GZIP));
    let outcome = get(&server.url("/a b?k=SECRET#SECRET"), local());
    assert_eq!(outcome.body(), GZIP);
    assert_eq!(outcome.received.announced, Some(GZIP.len() as u64));

    let hop = arbitraitor_core::source::Hop {
        url: server.url("/a%20b?k=REDACTED").into(),
        place: Some(arbitraitor_core::provenance::Place::Url(server.url("/a%20b?k=SECRET"))),
        host: "127.0.0.1".into(),
        status: Some(200),
        peer: Some(server.address()),
        target_address_verified: true,
        tls: None,
    };
    let expected = Transport {
        hops: vec![hop],
        proxy: None,
        declared_type: Some("text/plain".into()),
        content_encoding: Some("gzip".into()),
        end_verified: true,
    };
    assert_eq!(outcome.transport, expected);

    let [request] = &server.requests()[..] else { panic!("one request") };
    assert_eq!(request.target, "/a%20b?k=SECRET");
    assert_eq!(request.header("accept-encoding"), Some("identity"));
    assert_eq!(request.header("user-agent"), Some(&*local().user_agent));
}

#[test]
fn only_a_200_is_a_body() {
    for status in [101, 201, 203, 204, 206, 300, 304, 305, 401, 404, 407, 429, 500, 503] {
        let head = format!("HTTP/1.1 {status} X\r\nLocation: /b\r\nContent-Length: 4\r\n\r\n");
        let outcome = served(head + "page");
        assert_eq!(outcome.refusal(), (40, "http_status"), "{status}");
        assert_eq!(outcome.transport.hops[0].status, Some(status));
        assert_eq!((outcome.received.announced, outcome.received.bytes.len()), (None, 0));
    }
    assert_eq!(served(format!("HTTP/1.1 103 Hints\r\n\r\n{OK}\r\nbody")).body(), b"body");
}

#[test]
fn a_plain_body_that_ends_by_closing_is_not_verified() {
    let outcome = served(format!("{OK}\r\nbody"));
    assert_eq!(outcome.body(), b"body");
    assert_eq!((outcome.received.announced, outcome.transport.end_verified), (None, false));
}

#[test]
fn chunking_overrides_a_length() {
    let head = format!("{OK}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n");
    let outcome = served(head + "4\r\nbody\r\n0\r\n\r\n");
    assert_eq!((outcome.body(), outcome.received.announced), (&b"body"[..], None));
}

#[test]
fn broken_ambiguous_and_oversized_heads_are_refused() {
    for reply in [
        String::new(),
        "echo not http\n".to_owned(),
        format!("{OK}Content-Le"),
        format!("{OK}Content-Length: -1\r\n\r\n"),
        format!("{OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"),
        format!("{OK}Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"),
        format!("{OK}A: {}\r\n\r\n", "a".repeat(64 << 10)),
        format!("{OK}{}\r\n", "A: a\r\n".repeat(201)),
    ] {
        let name = served(reply.clone()).result.map_err(|error| error.fault().name);
        assert_eq!(name, Err("bad_reply"), "{reply:.90}");
    }
    assert_eq!(served(format!("{OK}{}\r\nbody", "A: a\r\n".repeat(200))).body(), b"body");
}

#[test]
fn a_server_that_never_gets_to_the_point_is_stopped() {
    let settings = Settings { idle_timeout: Duration::from_millis(200), ..local() };
    let drip = Duration::from_millis(20);
    for server in [
        endless("HTTP/1.1 200 OK\r\nA: ", "a", drip),
        endless("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;", "a", drip),
    ] {
        assert_eq!(get(&server.url("/"), settings.clone()).refusal(), (40, "stalled"));
    }
}

#[test]
fn a_flood_of_interim_replies_is_stopped() {
    let server = endless("", "HTTP/1.1 100 Continue\r\n\r\n", Duration::ZERO);
    let outcome = get(&server.url("/"), local());
    assert_eq!(outcome.refusal(), (40, "bad_reply"));
    assert!(outcome.error().fault().cause.contains("more than 16 interim replies"));
}

#[test]
fn the_deadline_stops_a_body_that_keeps_coming() {
    let server = endless(CHUNKED, "1\r\na\r\n", Duration::ZERO);
    let deadline = Some(Instant::now() + Duration::from_millis(200));
    let outcome = get(&server.url("/"), Settings { deadline, ..local() });
    assert_eq!(outcome.refusal(), (40, "deadline_passed"));
}

#[test]
fn a_sinks_error_ends_the_download_unchanged() {
    struct Full;
    impl Sink for Full {
        fn announce(&mut self, _: u64) -> Result<(), Error> {
            Err(Error::Content(Fault::new("announced", "", "")))
        }
        fn write(&mut self, _: &[u8]) -> Result<(), Error> {
            Err(Error::Content(Fault::new("written", "", "")))
        }
    }
    let chunked = endless(CHUNKED, "1\r\na\r\n", Duration::ZERO);
    for (server, name) in [(origin(), "announced"), (chunked, "written")] {
        let download = Box::new(Download::new(&server.url("/"), vec![], local()).unwrap());
        let error = download.retrieve(&mut Full, &mut Transport::default()).unwrap_err();
        assert_eq!((error.exit_code(), error.fault().name), (42, name));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(9112),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_framed_reply_is_exact_when_whole_and_fails_when_cut(
        chunks in prop::collection::vec(prop::collection::vec(any::<u8>(), 1..40), 0..5),
        cut: prop::sample::Index,
    ) {
        let body = chunks.concat();
        let mut sized = format!("{OK}Content-Length: {}\r\n\r\n", body.len()).into_bytes();
        sized.extend(&body);
        let mut chunked = CHUNKED.as_bytes().to_vec();
        for chunk in chunks.iter().chain([&Vec::new()]) {
            chunked.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }

        for reply in [sized, chunked] {
            let whole = served(reply.clone());
            prop_assert_eq!(whole.body(), &body[..]);
            prop_assert!(whole.transport.end_verified);

            let short = served(&reply[..cut.index(reply.len())]);
            let head_came = short.transport.hops[0].status.is_some();
            prop_assert_eq!(short.refusal(), (40, if head_came { "truncated" } else { "bad_reply" }));
            prop_assert!(!short.transport.end_verified);
        }
    }
}
