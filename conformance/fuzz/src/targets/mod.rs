//! Every target.

mod detectors;
mod documents;
mod feeds;
mod kernel;
mod network;
mod shims;
mod signatures;
mod unpackers;
mod wrappers;

use crate::Target;

/// Every target, by group.
pub const TARGETS: &[&[Target]] = &[
    detectors::TARGETS,
    unpackers::TARGETS,
    feeds::TARGETS,
    documents::TARGETS,
    signatures::TARGETS,
    wrappers::TARGETS,
    shims::TARGETS,
    kernel::TARGETS,
    network::TARGETS,
];

const fn target(name: &'static str, run: fn(&[u8]) -> bool, code: &'static [&str]) -> Target {
    Target { name, run, code, more: Vec::new }
}

impl Target {
    const fn seeded(self, more: fn() -> Vec<Vec<u8>>) -> Self {
        Self { more, ..self }
    }
}

/// Checks that what `text` parses to is shown in a form that parses to the same.
fn round_trips<T: std::str::FromStr + std::fmt::Display>(text: &str) -> bool {
    let Ok(shown) = text.parse::<T>().map(|value| value.to_string()) else { return false };
    let again = shown.parse::<T>().ok().map(|value| value.to_string());
    assert_eq!(again.as_ref(), Some(&shown), "{}", std::any::type_name::<T>());
    true
}
