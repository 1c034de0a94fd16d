//! Threat feeds: retrieves them, keeps their snapshots, and looks indicators up in those.
//!
//! A plugin reads each feed's format, and decides which entries apply. This driver gives every
//! indicator one spelling, and keeps the entries where a lookup costs a few small reads.

#![forbid(unsafe_code)]

pub mod community;
mod feed;
mod keys;
mod normal;
mod secret;
mod snapshots;
mod state;
mod table;
mod update;

pub use feed::{Feed, KEY_PLACEHOLDER, Source};
pub use normal::recognise;
pub use secret::Secret;
pub use snapshots::Snapshots;
pub use update::{Change, Updated, Updater};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(3986),
        failure_persistence: None,
        ..Default::default()
    }
}
