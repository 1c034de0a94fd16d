//! A wrapped tool's request: sent as its plan says, through the same guard as any download.

mod cookies;
mod facts;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod hops;
mod options;
mod outcome;
mod tap;
mod upload;
mod watch;

use std::time::Instant;

use arbitraitor_core::{
    Error,
    source::{Sink, Transport},
};
pub use cookies::Jar;
pub use facts::Facts;
pub(crate) use facts::parse_date;
use hyper::{Response, body::Incoming};
pub use options::{Request, seconds};
pub use outcome::{Outcome, Stop};
use tokio::runtime::Runtime;
pub use upload::Upload;

use crate::{Settings, clock, tls::Trust};

/// One attempt at a request. It blocks, so make it outside any async runtime.
pub struct Attempt<'a> {
    request: &'a Request,
    settings: Settings,
    reply: Option<Response<Incoming>>,
    runtime: Option<Runtime>,
    /// What has been seen so far.
    pub facts: Facts,
}

impl<'a> Attempt<'a> {
    /// Of `settings`, the address rules, the redirect limit and the extra authorities apply.
    pub fn new(request: &'a Request, settings: &Settings) -> Result<Self, Error> {
        let settings = Settings {
            proxy: request.proxy.clone(),
            idle_timeout: request.idle_timeout,
            deadline: request.max_time.and_then(|time| Instant::now().checked_add(time)),
            ..settings.clone()
        };
        let (runtime, facts) = (Some(clock::runtime()?), Facts::new(request));
        Ok(Self { request, settings, reply: None, runtime, facts })
    }

    /// Follows the request to its last reply. Each of `changes` sets or removes a header.
    pub fn send(
        &mut self,
        changes: &[(&str, Option<String>)],
        jar: &mut Jar,
        transport: &mut Transport,
    ) -> Result<(), Stop> {
        let trust = Trust::with(self.settings.ca_bundle.clone(), self.request.tls.clone());
        let route = (&self.settings, &trust);
        let hops = hops::follow(self.request, changes, route, jar, &mut self.facts, transport);
        let reply = self.runtime.as_ref().expect("it lasts until the drop").block_on(hops);
        self.facts.stop_clock();
        self.reply = Some(reply?);
        Ok(())
    }

    /// Streams that reply's body into `sink`, without decoding it.
    pub fn receive(&mut self, sink: &mut dyn Sink, transport: &mut Transport) -> Result<(), Stop> {
        let Some(reply) = self.reply.take() else { return Ok(()) };
        let count = &self.facts.size_download;
        let body = watch::receive(reply, self.request, &self.settings, (sink, count), transport);
        let received = self.runtime.as_ref().expect("it lasts until the drop").block_on(body);
        self.facts.stop_clock();
        received
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        // A name lookup cannot be cancelled, and dropping the runtime would wait for it.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
