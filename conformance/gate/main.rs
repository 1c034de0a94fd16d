//! Black-box tests: each drives the real binary, as an unprivileged user.

#![allow(unsafe_code, clippy::unwrap_used, reason = "tests start sessions, and fail by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod antivirus;
mod approvals;
mod architecture;
mod archives;
mod automation;
mod brokering;
mod calls;
mod command_line;
mod committing;
mod compatibility;
mod compiling;
mod configuration;
mod containment;
mod detection;
mod faults;
mod fetching;
mod floors;
mod health;
mod installing;
mod intel;
mod interruptions;
mod invariants;
mod logging;
mod manual;
mod misleading;
mod package_tools;
mod packages;
mod plugins;
mod policies;
mod powers;
mod provenance;
mod random_changes;
mod receipt_log;
mod receipts;
mod registries;
mod reports;
mod retention;
mod reviewing;
mod root_helper;
mod rules;
mod running;
mod shims;
mod shipping;
mod store;
mod sturdiness;
mod subprocess;
mod trusting;
mod undoing;
mod updating;
mod wrapping;
