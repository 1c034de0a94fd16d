//! What an intelligence plugin is given, and what it returns.

pub(crate) mod call;
mod convert;
mod types;

pub use types::{Context, Entry, Hit, Kind, Query, Reading, Versions};
