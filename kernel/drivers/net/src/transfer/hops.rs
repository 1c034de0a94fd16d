//! Takes a wrapped request through its redirects and its one challenge, to the last reply.

use std::net::{Ipv4Addr, Ipv6Addr};

use arbitraitor_core::source::Transport;
use hyper::{
    Method, Response,
    body::Incoming,
    header::{
        AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, EXPECT, HOST, HeaderMap, HeaderName,
        HeaderValue, LOCATION, PROXY_AUTHORIZATION, REFERER, SET_COOKIE, TRANSFER_ENCODING,
        WWW_AUTHENTICATE,
    },
};
use url::{Host, Url};

use super::{Facts, Jar, Outcome, Request, Stop, Upload, tap};
use crate::{
    Settings, body,
    clock::within,
    connection::{Connection, Connector},
    exchange::{self, Reading},
    redact::redact_closely,
    refusal::{Refusal, root_cause},
    target::Target,
    tls::Trust,
};

/// The request as it stands for the next hop.
struct Next<'a> {
    request: &'a Request,
    target: Target,
    method: Method,
    headers: HeaderMap,
    body: Option<Upload>,
    /// For good: if the chain came back, a stranger would choose what the credentials unlock.
    left_origin: bool,
    challenged: bool,
}

pub(super) async fn follow(
    request: &Request,
    changes: &[(&str, Option<String>)],
    (settings, trust): (&Settings, &Trust),
    jar: &mut Jar,
    facts: &mut Facts,
    transport: &mut Transport,
) -> Result<Response<Incoming>, Stop> {
    let mut next = Next::first(request, changes, settings)?;
    let mut connector = Connector::new(settings, trust, &[]);
    connector.only_ipv6 = request.only_ipv6;
    loop {
        let reply = next.send(&mut connector, jar, facts, transport).await?;
        if request.cookies {
            let cookies = reply.headers().get_all(SET_COOKIE).iter();
            cookies.filter_map(|it| it.to_str().ok()).for_each(|it| jar.set(&next.target.url, it));
        }
        let status = reply.status().as_u16();
        if status == 401 && next.answers_challenge(reply.headers())? {
            continue;
        }
        let redirects = matches!(status, 300..=303 | 307 | 308);
        let location = reply.headers().get(LOCATION).filter(|it| redirects && !it.is_empty());
        let Some(location) = location else { return Ok(reply) };
        facts.redirect_url =
            next.target.url.join(&String::from_utf8_lossy(location.as_bytes())).ok();
        let Some(limit) = request.redirects else { return Ok(reply) };
        let limit = limit.min(settings.max_redirects);
        if facts.redirects >= limit {
            return Err(Refusal::TooManyRedirects(limit).into());
        }
        facts.redirects += 1;
        if let Some(url) = facts.redirect_url.take() {
            facts.url = Some(url.clone());
            check_scheme(&url, request.redirect_schemes.as_deref())?;
        }
        next.redirect(status, reply.headers())?;
    }
}

impl<'a> Next<'a> {
    fn first(
        request: &'a Request,
        changes: &[(&str, Option<String>)],
        settings: &Settings,
    ) -> Result<Self, Stop> {
        let url = request.url.as_ref();
        let url = url.ok_or_else(|| Outcome::BadUrl.because("the URL is malformed"))?;
        check_scheme(url, request.schemes.as_deref())?;
        let mut target = Target::first(url, settings.allow_http)?;
        // A server says that it listens there, and Linux takes it for loopback.
        match target.endpoint.host {
            Host::Ipv4(Ipv4Addr::UNSPECIFIED) => {
                target.endpoint.host = Host::Ipv4(Ipv4Addr::LOCALHOST)
            }
            Host::Ipv6(Ipv6Addr::UNSPECIFIED) => {
                target.endpoint.host = Host::Ipv6(Ipv6Addr::LOCALHOST)
            }
            _ => {}
        }
        let mut headers = request.headers.clone();
        for (name, value) in changes {
            let name: HeaderName = name.parse().expect("the gate names these");
            match value.as_ref().and_then(|value| value.parse().ok()) {
                Some(value) => headers.insert(name, value),
                None => headers.remove(name),
            };
        }
        let (method, body) = (request.method.clone(), request.body.clone());
        Ok(Self { request, target, method, headers, body, left_origin: false, challenged: false })
    }

    async fn send(
        &self,
        connector: &mut Connector<'_>,
        jar: &Jar,
        facts: &mut Facts,
        transport: &mut Transport,
    ) -> Result<Response<Incoming>, Stop> {
        let (settings, target) = (connector.settings, &self.target);
        facts.begin(&target.url, &self.method);
        let proxy = settings.proxy.server_for(target)?;
        let hop = exchange::begin_hop(target, proxy.as_ref(), transport);
        hop.url = redact_closely(&target.url);
        let idle_timeout = self.request.connect_timeout.unwrap_or(settings.idle_timeout);
        let connecting = Settings { idle_timeout, ..settings.clone() };
        let opening = connector.open(target, proxy.as_ref(), hop);
        let Connection { stream, forwarder } = within(&connecting, "a connection", opening).await?;
        facts.connected(hop, connector.dialled, self.body.as_ref().map_or(0, Upload::size));

        let uri = if forwarder.is_some() { target.absolute_form() } else { target.origin_form() };
        let message = hyper::Request::builder().method(&self.method).uri(uri);
        let mut message =
            message.body(self.body.clone().unwrap_or_default()).map_err(Refusal::UnsendableUrl)?;
        *message.headers_mut() = self.headers(jar);
        if let Some(login) = forwarder.and_then(|proxy| proxy.login.as_ref()) {
            message.headers_mut().insert(PROXY_AUTHORIZATION, login.basic());
        } else if forwarder.is_none() {
            // They are for the proxy, and this connection leads past it.
            message.headers_mut().remove(PROXY_AUTHORIZATION);
            message.headers_mut().remove("proxy-connection");
        }
        let (stream, recording) = tap::Recording::of(stream);
        let asking = async { Ok(exchange::send_as(stream, message, Reading::Lenient).await) };
        let reply = within(settings, "the reply's headers", asking).await?;
        let recorded = recording.take();
        let reply = reply.map_err(|error| match error.is_incomplete_message() {
            true if recorded.is_empty() => Outcome::EmptyReply.because("the server sent nothing"),
            _ if !error.is_parse() => Outcome::ConnectionLost.because(root_cause(&error)),
            _ => exchange::bad_reply(&error).into(),
        })?;
        hop.status = Some(reply.status().as_u16());
        facts.answered(&reply, tap::heads(&recorded));
        match hop.status {
            Some(101) => Err(Stop::ungateable("the server changes to another protocol")),
            _ => Ok(reply),
        }
    }

    fn headers(&self, jar: &Jar) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.extend(HeaderValue::from_str(self.target.authority()).map(|host| (HOST, host)));
        if !self.request.login_waits || self.challenged {
            headers.extend(self.login().map(|login| (AUTHORIZATION, login)));
        }
        headers.extend(self.headers.clone());
        if self.request.cookies {
            let given = self.headers.get_all(COOKIE).iter();
            let given = given.map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
            let cookies: Vec<_> = jar.sent_to(&self.target.url).chain(given).collect();
            let value = HeaderValue::from_bytes(cookies.join("; ").as_bytes())
                .ok()
                .filter(|it| !it.is_empty());
            headers.extend(value.map(|value| (COOKIE, value)));
        }
        // A length that is not the body's would let the rest of it pass for another request.
        let size = self.body.as_ref().map(Upload::size);
        if size.is_some_and(|size| size > 0) && headers.contains_key(TRANSFER_ENCODING) {
            headers.remove(CONTENT_LENGTH);
        } else if size.is_some() || headers.contains_key(CONTENT_LENGTH) {
            headers.insert(CONTENT_LENGTH, size.unwrap_or(0).into());
        }
        headers
    }

    fn login(&self) -> Option<HeaderValue> {
        let fits = |place: &str| match place {
            "origin" => !self.left_origin,
            _ => place == "*" || place == self.target.endpoint.name(),
        };
        self.request.logins.iter().find(|(place, _)| fits(place)).map(|(_, login)| login.basic())
    }

    /// Whether a 401 is to be answered with a second request.
    fn answers_challenge(&mut self, headers: &HeaderMap) -> Result<bool, Stop> {
        let challenge = body::joined(headers, WWW_AUTHENTICATE);
        let challenge = challenge.map(|it| it.raw().to_ascii_lowercase()).unwrap_or_default();
        let offers = |scheme| challenge.split([' ', ',']).any(|word| word == scheme);
        if !self.request.login_waits || self.challenged || self.login().is_none() {
            return Ok(false);
        }
        if !offers("basic") && (offers("digest") || offers("ntlm")) {
            return Err(Stop::ungateable("the server asks for a login that is not Basic"));
        }
        self.challenged = offers("basic");
        Ok(self.challenged)
    }

    fn redirect(&mut self, status: u16, headers: &HeaderMap) -> Result<(), Stop> {
        let (request, next) = (self.request, self.target.redirect(headers)?);
        let mut dropped = Vec::new();
        if !next.same_origin(&self.target) {
            self.challenged = false;
            if next.url.host() != self.target.url.host() {
                dropped.push(HOST);
            }
            if !request.trust_redirects {
                self.left_origin = true;
                dropped.extend([AUTHORIZATION, COOKIE]);
            }
        }
        if request.drop_body.contains(&status) {
            if self.body.take().is_some() {
                dropped.extend([CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING, EXPECT]);
            }
            if !request.keep_method && self.method != Method::HEAD {
                self.method = Method::GET;
            }
        }
        dropped.into_iter().for_each(|name| drop(self.headers.remove(name)));
        if request.send_referer {
            let from = HeaderValue::from_str(self.target.absolute_form());
            self.headers.extend(from.map(|from| (REFERER, from)));
        }
        self.target = next;
        Ok(())
    }
}

fn check_scheme(url: &Url, allowed: Option<&str>) -> Result<(), Stop> {
    if allowed.is_some_and(|list| !list.split_whitespace().any(|it| it == url.scheme())) {
        return Err(Outcome::SchemeRefused.because("the command does not allow that scheme"));
    }
    Ok(())
}
