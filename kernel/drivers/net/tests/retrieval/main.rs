//! Downloads from real servers on loopback.

mod addresses;
mod bodies;
mod proxies;
mod redirects;
#[path = "../../../../../conformance/support/server.rs"]
mod server;
mod tls;

use arbitraitor_core::{
    Error,
    source::{Remote, Sink, Transport},
};
use arbitraitor_net::{Download, Grant, Settings};
use server::Server;
use tempfile::NamedTempFile;

/// Every credential in these tests holds this, and [`get_with`] checks that none is reported.
const SECRET: &str = "SECRET";

struct Outcome {
    result: Result<(), Error>,
    received: Received,
    transport: Transport,
}

#[derive(Default)]
struct Received {
    announced: Option<u64>,
    bytes: Vec<u8>,
}

impl Sink for Received {
    fn announce(&mut self, length: u64) -> Result<(), Error> {
        self.announced = Some(length);
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }
}

impl Outcome {
    #[track_caller]
    fn body(&self) -> &[u8] {
        self.result.as_ref().expect("the download succeeds");
        &self.received.bytes
    }

    #[track_caller]
    fn error(&self) -> &Error {
        self.result.as_ref().expect_err("the download fails")
    }

    /// The exit code and the refusal's name.
    #[track_caller]
    fn refusal(&self) -> (u8, &'static str) {
        (self.error().exit_code(), self.error().fault().name)
    }
}

fn get(url: &str, settings: Settings) -> Outcome {
    get_with(url, &[], settings)
}

fn get_with(url: &str, headers: &[&str], settings: Settings) -> Outcome {
    let headers = headers.iter().map(|line| line.parse().expect("a valid header")).collect();
    let (mut received, mut transport) = Default::default();
    let result = Download::new(url, headers, settings).and_then(|download| {
        assert!(!download.redacted_url().raw().contains(SECRET));
        Box::new(download).retrieve(&mut received, &mut transport)
    });
    let reported = format!("{result:?} {transport:?}");
    assert!(!reported.to_uppercase().contains(SECRET), "{reported}");
    Outcome { result, received, transport }
}

/// Admits plain HTTP on loopback.
fn local() -> Settings {
    Settings { allow_http: true, block_private_ip: false, ..Settings::default() }
}

/// Also trusts the authorities of `servers`, for as long as the file is kept.
fn trusting(servers: &[&Server]) -> (Settings, NamedTempFile) {
    let bundle = NamedTempFile::new().expect("a temporary file");
    let pem: String = servers.iter().map(|server| server.ca_pem()).collect();
    std::fs::write(&bundle, pem).expect("a writable file");
    (Settings { ca_bundle: Some(bundle.path().to_owned()), ..local() }, bundle)
}

fn grant(host: &str, server: &Server) -> Vec<Grant> {
    vec![Grant { host: host.to_owned(), port: server.port(), address: server.address().ip() }]
}

/// A plain server whose every reply is `ok`.
fn origin() -> Server {
    Server::plain(|_, out| server::ok(out, "ok"))
}

/// A plain server that redirects everything to `location`.
fn redirecting(location: String) -> Server {
    Server::plain(move |_, out| server::redirect(out, &location))
}

/// A loopback port that is ours, and refuses connections, while the socket is kept.
fn closed_port() -> (u16, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().expect("a socket");
    socket.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
    (socket.local_addr().expect("a bound socket").port(), socket)
}
