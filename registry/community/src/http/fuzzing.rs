//! Lets the targets in conformance/fuzz reach the service's routes. It opens no socket.

use std::{net::Ipv4Addr, time::Duration};

use http_body_util::{BodyExt as _, Full};
use hyper::Request;
use tokio::runtime::{Builder, Runtime};

use super::{request::Call, routes};
use crate::{Error, Options, service::Service};

/// A service that is asked from memory, as if through a proxy.
pub struct Local(Service, Runtime);

impl Local {
    /// Opens or makes its store.
    pub fn open(options: Options) -> Result<Self, Error> {
        Ok(Self(Service::open(options)?, Builder::new_current_thread().enable_time().build()?))
    }

    /// A new token for the account `admin`.
    pub fn admin_token(&mut self) -> Result<String, Error> {
        self.0.reset_admin()
    }

    /// The reply's status and body. `None` if HTTP could not carry such a request.
    pub fn ask<'a>(
        &mut self,
        (method, target): (&str, &str),
        headers: impl Iterator<Item = (&'a str, &'a str)>,
        body: &[u8],
    ) -> Option<(u16, Vec<u8>)> {
        let head = Request::builder().method(method).uri(target);
        let head = headers.fold(head, |head, (name, value)| head.header(name, value));
        let request = head.body(Full::new(body)).ok()?;
        let read = Call::read(request, Ipv4Addr::LOCALHOST.into(), true, Duration::from_secs(60));
        let reply = routes::answer(&mut self.0, &self.1.block_on(read));
        let status = reply.status().as_u16();
        let Ok(body) = self.1.block_on(reply.into_body().collect());
        Some((status, body.to_bytes().into()))
    }
}
