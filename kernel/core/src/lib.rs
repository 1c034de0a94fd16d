//! Arbitraitor's trusted kernel: it decides, and the drivers act.

#![forbid(unsafe_code)]

mod digest;
mod error;
pub mod execution;
pub mod source;
pub mod text;

pub use digest::{Digest, Hasher, InvalidDigest};
pub use error::{Error, Fault, IoContext};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(8785),
        failure_persistence: None,
        ..Default::default()
    }
}
