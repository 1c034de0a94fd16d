//! The egress broker: a contained run's only way out.
//!
//! One thread serves the run's sockets, and connects to nothing. A request that passes the rules
//! is queued for the kernel, on whose thread it is sent.

mod authority;
mod denial;
mod dns;
mod forward;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod git;
mod headers;
mod queue;
mod reply;
mod request;
mod rules;
mod session;

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread::{self, JoinHandle},
};

use arbitraitor_core::{
    Error, IoContext,
    egress::{self, Egress, Event, Listeners, PROXY_PORT},
};
pub use rules::{EgressGrant, HostPattern, InvalidHostPattern, InvalidProtocol, Protocol, Rules};
use tokio::{
    net::{TcpListener, UdpSocket},
    sync::Semaphore,
};

use self::{authority::Authority, queue::Queue};
use crate::{Settings, clock, tls::Trust};

/// A request that outlives its connection keeps its place, so this bounds the queue too.
const MAX_CONNECTIONS: usize = 256;
/// Request bodies are held in memory.
const MAX_BODIES: usize = 16;

/// Makes a broker for each run.
#[derive(Debug, Clone)]
pub struct Brokers {
    settings: Settings,
    rules: Rules,
}

impl Brokers {
    /// Brokers that retrieve as a download does, but with no deadline, what `rules` allow.
    pub fn new(settings: Settings, rules: Rules) -> Self {
        Self { settings: Settings { deadline: None, ..settings }, rules }
    }
}

impl Egress for Brokers {
    fn open(&self) -> Result<Box<dyn egress::Broker>, Error> {
        self.rules.validate()?;
        let authority = Authority::new().map_err(io::Error::other);
        let run = Run {
            settings: self.settings.clone(),
            rules: self.rules.clone(),
            trust: Trust::new(self.settings.ca_bundle.clone()),
            authority: authority.cannot("make the run's certificate authority")?,
            queue: Queue::default(),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            bodies: Arc::new(Semaphore::new(MAX_BODIES)),
        };
        Ok(Box::new(Broker { run: Arc::new(run), servers: Mutex::default() }))
    }
}

/// What the connections and requests of one run share.
struct Run {
    settings: Settings,
    rules: Rules,
    trust: Trust,
    authority: Authority,
    queue: Queue,
    connections: Arc<Semaphore>,
    bodies: Arc<Semaphore>,
}

struct Broker {
    run: Arc<Run>,
    servers: Mutex<Vec<JoinHandle<()>>>,
}

impl egress::Broker for Broker {
    fn authority(&self) -> &str {
        &self.run.authority.pem
    }

    fn ports(&self) -> Vec<u16> {
        let mut ports = vec![80, 443, PROXY_PORT];
        ports.extend(self.run.rules.grants.iter().map(|grant| grant.port));
        ports.extend(self.run.settings.grants.iter().map(|grant| grant.port));
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    fn serve(&self, listeners: Listeners) -> Result<(), Error> {
        let runtime = clock::runtime()?;
        let inside = runtime.enter();
        spawn_listeners(&self.run, listeners).cannot("serve the run's sockets")?;
        drop(inside);

        // Dropping the runtime drops every connection, then waits for the threads that feed them.
        let run = self.run.clone();
        let server = thread::Builder::new().name("broker".into());
        let server = server.spawn(move || runtime.block_on(run.queue.closed()));
        lock(&self.servers).push(server.cannot("start the broker")?);
        Ok(())
    }

    fn next(&self) -> Option<Event> {
        self.run.queue.next()
    }

    fn close(&self) {
        self.run.queue.close();
        let mut servers = lock(&self.servers);
        for server in servers.drain(..) {
            if server.join().is_err() {
                tracing::error!("the broker's thread panicked");
            }
        }
        self.run.queue.end();
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        egress::Broker::close(self);
    }
}

fn spawn_listeners(run: &Arc<Run>, listeners: Listeners) -> io::Result<()> {
    listeners.dns.set_nonblocking(true)?;
    tokio::spawn(dns::serve(UdpSocket::from_std(listeners.dns)?));
    for listener in listeners.tcp {
        listener.set_nonblocking(true)?;
        tokio::spawn(session::accept(run.clone(), TcpListener::from_std(listener)?));
    }
    Ok(())
}

/// No value behind these locks is ever left half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
