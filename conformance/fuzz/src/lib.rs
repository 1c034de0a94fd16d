//! The fuzz targets, as plain functions of bytes. docs/testing.md says how to run them.
//!
//! A target opens no socket and runs no program. It panics if a property does not hold.

// The borrowed files' unit tests belong to their own crates.
#![cfg(not(test))]

// The borrowed files find their own crates' modules under these names.
extern crate self as arbitraitor_feeds;
extern crate self as arbitraitor_plugins;

mod borrowed;
mod input;
mod seeds;
mod targets;

use borrowed::{
    cli::*,
    feed::{Feed, KEY_PLACEHOLDER, Source},
    intelligence, keys, normal,
    secret::Secret,
    stand_ins::*,
};
pub use targets::TARGETS;

/// One parser or family of parsers.
pub struct Target {
    /// Also the name of its file in `seeds/`, and of its folder in `kept/`.
    pub name: &'static str,
    /// Says whether the input was understood, so that a test notices seeds that no longer are.
    pub run: fn(&[u8]) -> bool,
    /// The files and folders of its code. Their string literals are its dictionary.
    code: &'static [&'static str],
    /// Its seeds from elsewhere than `seeds/`.
    more: fn() -> Vec<Vec<u8>>,
}
