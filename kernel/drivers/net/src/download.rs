//! One download: follows redirects, hop by hop, to the body.

use arbitraitor_core::{
    Error, IoContext,
    source::{Hop, Remote, Sink, Transport},
    text::Untrusted,
};
use hyper::{
    Response,
    body::Incoming,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
};
use url::Url;

use crate::{
    Header, Settings, body, clock::within, connection::Connector, exchange, header::Login,
    redact::redact, refusal::Refusal, target::Target,
};

/// An artifact at a URL. Retrieving it blocks, so do that outside any async runtime.
pub struct Download {
    url: Url,
    user_agent: HeaderValue,
    /// The user's headers and the URL's login: for the first origin only.
    user_headers: HeaderMap,
    settings: Settings,
}

impl Download {
    /// Checks the arguments' form, without any I/O. What policy refuses is reported on retrieval.
    pub fn new(url: &str, headers: Vec<Header>, settings: Settings) -> Result<Self, Error> {
        let url = Url::parse(url).map_err(Refusal::InvalidUrl)?;
        let user_agent = settings.user_agent.parse().map_err(|_| Refusal::InvalidUserAgent)?;
        let mut user_headers: HeaderMap =
            headers.into_iter().map(|header| (header.name, header.value)).collect();
        if let Some(login) = Login::of(&url)
            && user_headers.insert(AUTHORIZATION, login.basic()).is_some()
        {
            return Err(Refusal::ConflictingCredentials.into());
        }
        Ok(Self { url, user_agent, user_headers, settings })
    }

    /// The reply that carries the artifact, with its body still unread.
    async fn follow(&mut self, transport: &mut Transport) -> Result<Response<Incoming>, Refusal> {
        let settings = &self.settings;
        let mut connector = Connector::new(settings);
        let mut target = Target::first(&self.url, settings.allow_http)?;
        let mut visited = Vec::new();
        loop {
            let reply = self.request(&target, &mut connector, transport).await?;
            let status = reply.status();
            let next = match status.as_u16() {
                200 => return Ok(reply),
                301 | 302 | 303 | 307 | 308 => target.redirect(reply.headers())?,
                _ => return Err(Refusal::HttpStatus { url: target.redacted(), status }),
            };
            if !next.same_origin(&target) {
                // For good: if the chain came back, a stranger would choose what they unlock.
                self.user_headers.clear();
            }
            visited.push(std::mem::replace(&mut target, next));
            if visited.contains(&target) {
                return Err(Refusal::RedirectLoop(target.redacted()));
            }
            if visited.len() > settings.max_redirects as usize {
                return Err(Refusal::TooManyRedirects(settings.max_redirects));
            }
        }
    }

    /// Makes one hop, which is recorded first so that its failure is too.
    async fn request(
        &self,
        target: &Target,
        connector: &mut Connector<'_>,
        transport: &mut Transport,
    ) -> Result<Response<Incoming>, Refusal> {
        let proxy = self.settings.proxy.server_for(target)?;
        if let Some(proxy) = &proxy {
            transport.proxy = Some(proxy.to_string().into());
        }
        let hop = transport.hops.push_mut(Hop {
            url: target.redacted(),
            host: target.endpoint.name().into(),
            ..Hop::default()
        });
        tracing::debug!(url = %hop.url, ?proxy, "connecting");

        let opening = connector.open(target, proxy.as_ref(), hop);
        let connection = within(&self.settings, "a connection", opening).await?;
        let asking = exchange::get(connection, target, &self.user_agent, &self.user_headers);
        let reply = within(&self.settings, "the reply's headers", asking).await?;
        hop.status = Some(reply.status().as_u16());
        tracing::debug!(status = hop.status, peer = ?hop.peer, "answered");
        Ok(reply)
    }
}

impl Remote for Download {
    fn redacted_url(&self) -> Untrusted {
        redact(&self.url)
    }

    fn fingerprint(&self) -> arbitraitor_core::Digest {
        arbitraitor_core::Digest::of(
            &self.url[url::Position::BeforeHost..url::Position::AfterQuery],
        )
    }

    fn retrieve(
        mut self: Box<Self>,
        sink: &mut dyn Sink,
        transport: &mut Transport,
    ) -> Result<(), Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.cannot("start the network driver")?;
        let outcome = runtime.block_on(async {
            let reply = self.follow(transport).await?;
            body::receive(reply, &self.settings, sink, transport).await
        });
        // A name lookup cannot be cancelled, and dropping the runtime would wait for it.
        runtime.shutdown_background();
        outcome
    }
}
