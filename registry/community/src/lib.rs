//! The community service: takes indicators, has them reviewed, and publishes a log and a feed.

#![forbid(unsafe_code)]

mod error;
mod flags;
mod http;
mod limiter;
mod options;
mod server;
mod service;
mod state;
mod store;

pub use error::{Error, report};
#[cfg(feature = "fuzzing")]
pub use http::fuzzing;
pub use options::{Limits, Options};
pub use server::{Server, admin_token};
