//! Sends one request on one connection, and reads the head of its reply.

use arbitraitor_core::source::{Hop, Transport};
use http_body_util::Full;
use hyper::{
    Method, Request, Response, StatusCode,
    body::{Body, Bytes, Incoming},
    client::conn::http1,
    header::{ACCEPT_ENCODING, CONNECTION, HOST, HeaderMap, PROXY_AUTHORIZATION},
};
use hyper_util::rt::TokioIo;

use crate::{
    clock::within,
    connection::{Connection, Connector, Stream},
    interim,
    proxy::Server,
    refusal::{Refusal, root_cause},
    target::Target,
};

const MAX_HEAD_BYTES: usize = 64 << 10;
pub(crate) const MAX_HEADERS: usize = 200;
const MAX_READ_BYTES: usize = 2 * MAX_HEAD_BYTES;

/// What is sent to a target, beside the headers that route it and ask for the exact bytes.
#[derive(Default)]
pub(crate) struct Message {
    pub method: Method,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// Makes one hop, which is recorded first so that its failure is too.
pub(crate) async fn hop(
    connector: &mut Connector<'_>,
    target: &Target,
    message: &Message,
    transport: &mut Transport,
) -> Result<Response<Incoming>, Refusal> {
    let settings = connector.settings;
    let proxy = settings.proxy.server_for(target)?;
    let hop = begin_hop(target, proxy.as_ref(), transport);
    let opening = connector.open(target, proxy.as_ref(), hop);
    let connection = within(settings, "a connection", opening).await?;
    let asking = ask(connection, target, message);
    let reply = within(settings, "the reply's headers", asking).await?;
    hop.status = Some(reply.status().as_u16());
    tracing::debug!(status = hop.status, peer = ?hop.peer, "answered");
    Ok(reply)
}

/// Adds a hop to the record.
pub(crate) fn begin_hop<'t>(
    target: &Target,
    proxy: Option<&Server>,
    transport: &'t mut Transport,
) -> &'t mut Hop {
    if let Some(proxy) = proxy {
        transport.proxy = Some(proxy.to_string().into());
    }
    tracing::debug!(url = %target.redacted(), ?proxy, "connecting");
    let (url, host) = (target.redacted(), target.endpoint.name().into());
    let place = Some(arbitraitor_core::provenance::Place::Url(target.url.to_string()));
    transport.hops.push_mut(Hop { url, place, host, ..Hop::default() })
}

async fn ask(
    connection: Connection<'_>,
    target: &Target,
    message: &Message,
) -> Result<Response<Incoming>, Refusal> {
    let Connection { stream, forwarder } = connection;
    let uri = if forwarder.is_some() { target.absolute_form() } else { target.origin_form() };
    let mut request = Request::builder()
        .method(&message.method)
        .uri(uri)
        .header(HOST, target.authority())
        .header(ACCEPT_ENCODING, "identity")
        .header(CONNECTION, "close");
    if let Some(login) = forwarder.and_then(|proxy| proxy.login.as_ref()) {
        request = request.header(PROXY_AUTHORIZATION, login.basic());
    }
    let mut request =
        request.body(Full::new(message.body.clone())).map_err(Refusal::UnsendableUrl)?;
    request.headers_mut().extend(message.headers.clone());

    let reply = send(stream, request).await.map_err(|error| bad_reply(&error))?;
    if forwarder.is_some() && reply.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        return Err(Refusal::ProxyFailed(format!("it answered {}", reply.status()).into()));
    }
    Ok(reply)
}

pub(crate) fn bad_reply(error: &hyper::Error) -> Refusal {
    let size = MAX_HEAD_BYTES >> 10;
    Refusal::BadReply(match error.is_parse_too_large() {
        true => format!("its headers pass the limit of {size} KiB or {MAX_HEADERS} fields").into(),
        false => root_cause(error),
    })
}

/// Sends `request` once. The connection closes when the reply is dropped.
pub(crate) async fn send(
    stream: Stream,
    request: Request<Full<Bytes>>,
) -> hyper::Result<Response<Incoming>> {
    send_as(stream, request, Reading::Strict).await
}

/// Whether a reply with folded or malformed header lines is taken, as curl and wget take it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Strict,
    Lenient,
}

pub(crate) async fn send_as<B>(
    stream: Stream,
    mut request: Request<B>,
    reading: Reading,
) -> hyper::Result<Response<Incoming>>
where
    B: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + Unpin + 'static,
{
    let stream = interim::Bounded::new(stream, &mut request);
    let (mut sender, driver) = http1::Builder::new()
        .title_case_headers(true)
        .allow_obsolete_multiline_headers_in_responses(reading == Reading::Lenient)
        .ignore_invalid_headers_in_responses(reading == Reading::Lenient)
        .max_header_size(MAX_HEAD_BYTES)
        .max_headers(MAX_HEADERS)
        .max_buf_size(MAX_READ_BYTES)
        .handshake(TokioIo::new(stream))
        .await?;
    // The driver's errors also come out of the reply or its body.
    tokio::spawn(driver.with_upgrades());
    sender.send_request(request).await
}
