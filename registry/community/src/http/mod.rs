//! Connections: how many, for how long, and their TLS.

#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod reply;
mod request;
mod routes;

use std::{
    collections::HashMap,
    convert::Infallible,
    fmt::Display,
    net::IpAddr,
    path::Path,
    pin::pin,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use arbitraitor_community_protocol::Code;
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject as _};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    task::spawn_blocking,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use self::{reply::Reply, request::Call};
use crate::{Error, Options, service::Service};

const MAX_HEAD: usize = 16 << 10;
const MAX_HEADERS: usize = 64;
/// A connection takes no new request after this long, and has as long again to finish its last.
const LIFETIME: Duration = Duration::from_secs(300);
/// `accept` fails when descriptors run out, and would do so again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

#[allow(deprecated, reason = "rustls flags ring for having no post-quantum key exchange")]
pub(crate) fn tls(options: &Options) -> Result<Option<TlsAcceptor>, Error> {
    let unusable = |path: &Path, why: &dyn Display| Error::Tls(path.to_owned(), why.to_string());
    let (cert, key) = match (&options.tls_cert, &options.tls_key) {
        (Some(cert), Some(key)) => (cert, key),
        (Some(one), None) | (None, Some(one)) => return Err(unusable(one, &"it is half a pair")),
        (None, None) => return Ok(None),
    };
    let chain: Vec<_> = CertificateDer::pem_file_iter(cert)
        .and_then(Iterator::collect)
        .map_err(|why| unusable(cert, &why))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|why| unusable(key, &why))?;
    rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map(|config| Some(Arc::new(config).into()))
        .map_err(|why| unusable(cert, &why))
}

/// Serves each connection to `listener`.
pub(crate) async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, service: Service) {
    let Options { limits, behind_proxy, .. } = service.options;
    let service = Arc::new(Mutex::new(service));
    let places = Arc::new(Semaphore::new(limits.max_connections.into()));
    // Each connection holds a reference, so their count is that of the peer's connections.
    let mut peers: HashMap<IpAddr, Weak<IpAddr>> = HashMap::new();
    loop {
        let place = places.clone().acquire_owned().await.expect("the semaphore is never closed");
        let Ok((socket, address)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        peers.retain(|_, peer| peer.strong_count() > 0);
        let site = request::site(address.ip());
        let peer = peers.get(&site).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(site));
        if !behind_proxy && Arc::strong_count(&peer) > limits.max_peer_connections.into() {
            continue;
        }
        peers.insert(site, Arc::downgrade(&peer));
        let patience = Duration::from_secs(limits.read_timeout.into());
        let session =
            Session { service: service.clone(), peer, behind_proxy, patience, _place: place };
        tokio::spawn(Arc::new(session).serve(socket, tls.clone()));
    }
}

struct Session {
    service: Arc<Mutex<Service>>,
    peer: Arc<IpAddr>,
    behind_proxy: bool,
    patience: Duration,
    _place: OwnedSemaphorePermit,
}

impl Session {
    async fn serve(self: Arc<Self>, socket: TcpStream, tls: Option<TlsAcceptor>) {
        let _ = socket.set_nodelay(true);
        let Some(tls) = tls else { return self.converse(socket).await };
        if let Ok(Ok(stream)) = timeout(self.patience, tls.accept(socket)).await {
            self.converse(stream).await;
        }
    }

    async fn converse(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let answer = service_fn(|request| Box::pin(self.clone().answer(request)));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.patience)
            .max_header_size(MAX_HEAD)
            .max_buf_size(4 * MAX_HEAD)
            .max_headers(MAX_HEADERS)
            .serve_connection(TokioIo::new(stream), answer);
        let mut connection = pin!(connection);
        // How a client's connection ends is its own affair.
        if timeout(LIFETIME, connection.as_mut()).await.is_err() {
            connection.as_mut().graceful_shutdown();
            let _ = timeout(LIFETIME, connection).await;
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, Infallible> {
        let call = Call::read(request, *self.peer, self.behind_proxy, self.patience).await;
        // The job holds the session's place, so clients that hang up cannot pile up work.
        let job = move || self.service.lock().ok().map(|mut it| routes::answer(&mut it, &call));
        Ok(spawn_blocking(job).await.ok().flatten().unwrap_or_else(|| {
            let message = "the service has failed; ask its operator to restart it";
            reply::refusal(Code::Unavailable.because(message).into())
        }))
    }
}
