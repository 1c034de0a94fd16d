//! A request in the kernel's hands: sent as a download is, and answered only by the kernel.

use std::{net::IpAddr, sync::Arc};

use arbitraitor_core::{
    Digest, Error, Fault,
    egress::{Body, Exchange, Head},
    source::{Sink, Transport},
    text::Untrusted,
};
use hyper::{Response, body::Incoming, header::CONTENT_ENCODING};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::{Run, denial::grant_for, headers, reply::Reply};
use crate::{
    Grant, body, clock,
    connection::Connector,
    exchange::{self, Message},
    refusal::Refusal,
    target::Target,
};

/// Labels that clients make up anew each time, and that do not choose the reply.
const UNSTABLE_HEADERS: [&str; 4] = ["npm-session", "traceparent", "tracestate", "x-request-id"];

pub(super) struct Pending {
    run: Arc<Run>,
    target: Target,
    message: Message,
    waiter: oneshot::Sender<Reply>,
    sent: bool,
    /// Its share of the run's limits, which it keeps if the client hangs up.
    _places: Vec<Arc<OwnedSemaphorePermit>>,
}

impl Pending {
    pub fn new(
        run: Arc<Run>,
        target: Target,
        message: Message,
        waiter: oneshot::Sender<Reply>,
        places: Vec<Arc<OwnedSemaphorePermit>>,
    ) -> Self {
        Self { run, target, message, waiter, sent: false, _places: places }
    }

    async fn send(&self, sink: &mut dyn Sink, transport: &mut Transport) -> Result<Head, Error> {
        let grants = self.run.rules.grants_for(&self.target);
        let only: Vec<IpAddr> = grants.iter().filter_map(|grant| grant.address).collect();
        let (host, port) = (self.target.endpoint.name(), self.target.endpoint.port);
        let mut settings = self.run.settings.clone();
        settings.grants.extend(only.iter().map(|&address| Grant {
            host: host.clone(),
            port,
            address,
        }));

        let mut connector = Connector::new(&settings, &self.run.trust, &only);
        let reply = exchange::hop(&mut connector, &self.target, &self.message, transport).await;
        let reply = reply.map_err(|refusal| self.explain(refusal))?;
        let head = head_of(&reply)?;
        body::receive(reply, &settings, sink, transport).await?;
        Ok(head)
    }

    /// Offers the grant that is for runs alone, in place of the one for every download.
    fn explain(&self, refusal: Refusal) -> Error {
        let Refusal::PrivateAddress(place) = &refusal else { return refusal.into() };
        let (grant, address) = (grant_for(&self.target), place.address);
        let remedy = format!("If you trust it, add {grant}, and `address = \"{address}\"`.");
        Error::Transport(Fault::new((&refusal).into(), &refusal, remedy))
    }
}

impl Exchange for Pending {
    fn method(&self) -> &str {
        self.message.method.as_str()
    }

    fn redacted_url(&self) -> Untrusted {
        self.target.redacted()
    }

    fn place(&self) -> String {
        self.target.url.to_string()
    }

    fn fingerprint(&self) -> Digest {
        let Message { method, headers, body } = &self.message;
        let mut fields: Vec<_> =
            headers.iter().map(|(name, value)| (name.as_str(), value)).collect();
        fields.retain(|(name, _)| !UNSTABLE_HEADERS.contains(name));
        fields.sort_by_key(|&(name, _)| name);
        // No part can hold a line break, so no two requests give the same text.
        let mut text = format!("{method} {}\n", self.target.absolute_form()).into_bytes();
        for (name, value) in fields {
            text.extend([name.as_bytes(), b":", value.as_bytes(), b"\n"].concat());
        }
        Digest::of([&text[..], b"\n", body].concat())
    }

    fn retrieve(&mut self, sink: &mut dyn Sink, transport: &mut Transport) -> Result<Head, Error> {
        if std::mem::replace(&mut self.sent, true) {
            let cause = "a request of the run was about to be sent twice";
            return Err(Error::Invariant(Fault::new("sent_twice", cause, "Report this as a bug.")));
        }
        clock::block_on(async {
            let outcome = clock::until(self.run.queue.closed(), self.send(sink, transport)).await;
            outcome.unwrap_or_else(|| Err(Refusal::RunEnded.into()))
        })
    }

    fn is_awaited(&self) -> bool {
        !self.waiter.is_closed()
    }

    fn answer(self: Box<Self>, head: Head, length: u64, body: Body) {
        // It fails if the client has gone, and then there is nobody to tell.
        let _ = self.waiter.send(Reply { head, length, body });
    }
}

fn head_of(reply: &Response<Incoming>) -> Result<Head, Refusal> {
    if reply.status().is_informational() {
        return Err(Refusal::BadReply("it switches to another protocol".into()));
    }
    // A client may decode what it is given, so only a coding that is inspected inside will do.
    if let Some(coding) = body::joined(reply.headers(), CONTENT_ENCODING)
        && !["", "identity", "gzip"].iter().any(|known| coding.raw().eq_ignore_ascii_case(known))
    {
        return Err(Refusal::OpaqueEncoding(coding));
    }
    let headers = headers::inbound(reply.headers());
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().to_vec()));
    Ok(Head { status: reply.status().as_u16(), headers: headers.collect() })
}
