//! Black-box tests: each drives the real binary, as an unprivileged user.

#![allow(unsafe_code, clippy::unwrap_used, reason = "tests start sessions, and fail by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod approvals;
mod archives;
mod configuration;
mod detection;
mod faults;
mod fetching;
mod invariants;
mod manual;
mod plugins;
mod receipts;
mod reports;
mod running;
mod store;
