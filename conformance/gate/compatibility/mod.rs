//! What earlier releases stored still opens, and programs that were written for them still work.
//!
//! `docs/compatibility.md` says what a sample holds, and how to add one.

pub mod command_line;
pub mod machine;
mod making;
mod replies;
mod stored;

use std::{fs, path::PathBuf};

use crate::support::checkout;

/// The samples' folders, oldest first.
pub fn samples() -> Vec<PathBuf> {
    let samples: Vec<_> = (1..).map(sample).take_while(|folder| folder.exists()).collect();
    assert!(!samples.is_empty());
    samples
}

fn sample(number: usize) -> PathBuf {
    checkout(&format!("fixtures/compatibility/{number}"))
}

/// The file of this name in every sample, as one text.
fn in_every_sample(name: &str) -> String {
    samples().iter().map(|sample| fs::read_to_string(sample.join(name)).unwrap()).collect()
}
