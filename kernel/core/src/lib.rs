//! Arbitraitor's trusted kernel: it decides, and the drivers act.
//!
//! Start at [`pipeline`], the one way from a source to a release. The drivers implement
//! [`source::Remote`], [`plugins::Plugins`], [`execution::Sandbox`], [`egress::Egress`],
//! [`intel::Feeds`] and [`project::Probes`]; the host implements [`pipeline::Person`] and
//! [`project::Ports`].

#![forbid(unsafe_code)]

/// An ordered enum of plain words, spelt in `snake_case` in JSON, TOML and messages alike.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$mark:meta])* $word:ident),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, strum::Display, strum::EnumString)]
        #[derive(strum::IntoStaticStr, strum::VariantArray, strum::VariantNames)]
        #[derive(schemars::JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        #[allow(missing_docs, reason = "each word is its own description")]
        pub enum $name { $($(#[$mark])* $word),+ }
    };
}

pub mod agent;
pub mod approval;
pub mod changes;
pub mod checked;
mod content_type;
pub mod egress;
mod error;
pub mod exceptions;
pub mod execution;
pub mod files;
pub mod finding;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod history;
mod home;
pub mod inbox;
pub mod inspection;
pub mod installs;
pub mod intel;
pub mod inventory;
pub mod packages;
pub mod pipeline;
pub mod plan;
pub mod plugins;
pub mod policy;
pub mod project;
pub mod provenance;
pub mod receipt;
mod release;
mod schema;
pub mod settings;
pub mod signing;
pub mod source;
pub mod store;
pub mod text;
pub mod units;
pub mod wrapping;

pub use arbitraitor_digest::{Digest, Hasher, InvalidDigest};
pub use content_type::ContentType;
pub use error::{Error, Fault, IoContext};
pub use home::Home;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(8785),
        failure_persistence: None,
        ..Default::default()
    }
}
