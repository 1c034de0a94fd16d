//! Every target.

mod configuration;
mod detectors;
mod documents;
mod feeds;
mod heap;
mod kernel;
mod network;
mod records;
mod requests;
mod shims;
mod signatures;
mod unpackers;
mod wrappers;

use std::{fs, path::Path};

use tempfile::TempDir;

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
    configuration::TARGETS,
    requests::TARGETS,
    records::TARGETS,
    heap::TARGETS,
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

/// An empty folder. It is in memory if it can be, where a sync costs nothing.
fn scratch() -> TempDir {
    TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).expect("a scratch folder")
}

/// Flips the bit of `file` that `input` happens to choose.
fn damage(file: &Path, input: &[u8]) {
    let mut bytes = fs::read(file).expect("a file to damage");
    let bit = crc32fast::hash(input) as usize % (8 * bytes.len());
    bytes[bit / 8] ^= 1 << (bit % 8);
    fs::write(file, bytes).expect("room");
}
