//! Arbitraitor's guarded retrieval, and the egress broker that lends it to a contained run.
//!
//! This stands on hyper and rustls rather than on a whole HTTP client, because the guarantees
//! are about the socket: it is opened here, to an address that the guard admitted, and its peer
//! and TLS session are read from it. Nor is there a pool, retry, decoder or cookie jar to turn off.

#![forbid(unsafe_code)]

mod body;
mod broker;
mod client;
mod clock;
mod connection;
mod dial;
mod download;
mod exchange;
pub mod guard;
mod header;
mod interim;
mod probe;
mod proxy;
mod redact;
mod refusal;
mod settings;
mod target;
mod tls;
pub mod transfer;
mod tunnel;

pub use broker::{
    Brokers, EgressGrant, HostPattern, InvalidHostPattern, InvalidProtocol, Protocol, Rules,
};
pub use client::{Client, Method, Reply, Request};
pub use download::Download;
pub use guard::Grant;
pub use header::{Header, InvalidHeader};
pub use probe::{ProbeGrant, Prober, reserve};
pub use proxy::{InvalidProxy, Proxy};
pub use settings::Settings;

/// Lets the targets in conformance/fuzz reach parsers that are private to this crate.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    pub use crate::{broker::fuzzing::*, transfer::fuzzing::*};
}

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(9110),
        failure_persistence: None,
        ..Default::default()
    }
}
