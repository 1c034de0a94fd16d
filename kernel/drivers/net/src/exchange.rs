//! Sends one request on one connection, and reads the head of its reply.

use hyper::{
    Request, Response, StatusCode,
    body::Incoming,
    client::conn::http1,
    header::{
        ACCEPT, ACCEPT_ENCODING, CONNECTION, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION,
        USER_AGENT,
    },
};
use hyper_util::rt::TokioIo;

use crate::{
    connection::{Connection, Stream},
    interim,
    refusal::{Refusal, root_cause},
    target::Target,
};

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 200;
const MAX_READ_BYTES: usize = 2 * MAX_HEAD_BYTES;

/// Asks for `target`. The user's headers replace the default ones of the same name.
pub(crate) async fn get(
    connection: Connection<'_>,
    target: &Target,
    user_agent: &HeaderValue,
    user_headers: &HeaderMap,
) -> Result<Response<Incoming>, Refusal> {
    let Connection { stream, forwarder } = connection;
    let uri = if forwarder.is_some() { target.absolute_form() } else { target.origin_form() };
    let mut request = Request::get(uri)
        .header(HOST, target.authority())
        .header(USER_AGENT, user_agent)
        .header(ACCEPT, "*/*")
        .header(ACCEPT_ENCODING, "identity")
        .header(CONNECTION, "close");
    if let Some(login) = forwarder.and_then(|proxy| proxy.login.as_ref()) {
        request = request.header(PROXY_AUTHORIZATION, login.basic());
    }
    let mut request = request.body(String::new()).map_err(Refusal::UnsendableUrl)?;
    request.headers_mut().extend(user_headers.clone());

    let reply = send(stream, request).await.map_err(|e| Refusal::BadReply(root_cause(&e)))?;
    if forwarder.is_some() && reply.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        return Err(Refusal::ProxyFailed(format!("it answered {}", reply.status()).into()));
    }
    Ok(reply)
}

/// Sends `request` once. The connection closes when the reply is dropped.
pub(crate) async fn send(
    stream: Stream,
    mut request: Request<String>,
) -> hyper::Result<Response<Incoming>> {
    let stream = interim::Bounded::new(stream, &mut request);
    let (mut sender, driver) = http1::Builder::new()
        .title_case_headers(true)
        .max_header_size(MAX_HEAD_BYTES)
        .max_headers(MAX_HEADERS)
        .max_buf_size(MAX_READ_BYTES)
        .handshake(TokioIo::new(stream))
        .await?;
    // The driver's errors also come out of the reply or its body.
    tokio::spawn(driver.with_upgrades());
    sender.send_request(request).await
}
