//! A request, read within its limits.

use std::{
    error::Error,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use arbitraitor_community_protocol::{Code, MAX_BODY, Refusal, is_hidden};
use http_body_util::{BodyExt as _, LengthLimitError, Limited};
use hyper::{
    Request,
    body::{Body, Bytes},
    header::{AUTHORIZATION, CONTENT_TYPE, IF_NONE_MATCH},
    http::request::Parts,
};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

/// The most characters of a parser's complaint that are sent back, since it quotes the input.
const MAX_COMPLAINT: usize = 200;

pub(super) struct Call {
    pub(super) head: Parts,
    pub(super) peer: IpAddr,
    /// A failure waits here, so that the request is counted like any other.
    body: Result<Bytes, Refusal>,
}

impl Call {
    pub(super) async fn read(
        request: Request<impl Body<Error: Error + Send + Sync + 'static>>,
        peer: IpAddr,
        behind_proxy: bool,
        patience: Duration,
    ) -> Self {
        let (head, body) = request.into_parts();
        let peer = forwarded(&head).filter(|_| behind_proxy).map_or(peer, site);
        let body = timeout(patience, read_body(body)).await.unwrap_or_else(|_| {
            Err(Code::Timeout.because("the body did not arrive in time; send the request again"))
        });
        Self { head, peer, body }
    }

    /// Credentials of another scheme count as a wrong token, not as none.
    pub(super) fn token(&self) -> Option<&str> {
        let value = self.head.headers.get(AUTHORIZATION)?.to_str().unwrap_or_default();
        let bearer = value.split_once(' ').filter(|(it, _)| it.eq_ignore_ascii_case("bearer"));
        Some(bearer.map_or("", |(_, token)| token.trim()))
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let body = self.body.as_ref().map_err(Refusal::clone)?;
        let declared = self.head.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let declared = declared.and_then(|it| it.split(';').next()).unwrap_or_default();
        if !declared.trim().eq_ignore_ascii_case("application/json") {
            let message = "the body is not declared as JSON; send Content-Type: application/json";
            return Err(Code::UnsupportedMediaType.because(message));
        }
        serde_json::from_slice(body).map_err(|error| {
            let error = error.to_string();
            let why: String =
                error.chars().filter(|&c| !is_hidden(c)).take(MAX_COMPLAINT).collect();
            Code::InvalidFormat
                .because(format!("the body does not fit this path: {why}; correct it"))
        })
    }

    /// Where a page begins.
    pub(super) fn start(&self) -> Result<usize, Refusal> {
        let Some(query) = self.head.uri.query().filter(|it| !it.is_empty()) else { return Ok(0) };
        query.strip_prefix("start=").and_then(|it| it.parse().ok()).ok_or_else(|| {
            Code::InvalidFormat
                .because("the query is not understood; give ?start=N, counted from 0")
        })
    }

    /// Whether the client says that it holds this version.
    pub(super) fn holds(&self, etag: &str) -> bool {
        let lists = self.head.headers.get_all(IF_NONE_MATCH).into_iter();
        let mut tags = lists.filter_map(|it| it.to_str().ok()).flat_map(|it| it.split(','));
        tags.any(|tag| [etag, "*"].contains(&tag.trim().trim_start_matches("W/")))
    }
}

/// What counts as one peer: an IPv4 address, or the IPv6 /64 that one machine can choose from.
pub(super) fn site(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// Only the last address is the proxy's word; the client may have written the others.
fn forwarded(head: &Parts) -> Option<IpAddr> {
    let list = head.headers.get_all("x-forwarded-for").iter().next_back()?.as_bytes();
    let last = str::from_utf8(list.rsplit(|&byte| byte == b',').next()?).ok()?.trim();
    last.parse().or_else(|_| last.parse::<SocketAddr>().map(|it| it.ip())).ok()
}

async fn read_body(
    body: impl Body<Error: Error + Send + Sync + 'static>,
) -> Result<Bytes, Refusal> {
    let too_large =
        || Code::TooLarge.because(format!("the body is over {MAX_BODY} bytes; send less"));
    if body.size_hint().lower() > MAX_BODY as u64 {
        return Err(too_large());
    }
    match Limited::new(body, MAX_BODY).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(_) => Err(Code::InvalidFormat.because("the body broke off; send the request again")),
    }
}
