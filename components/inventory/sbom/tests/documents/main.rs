//! Reads the documents in fixtures/documents, as they are and altered.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod invalid;
mod properties;
mod valid;

use std::{fs, path::Path};

use arbitraitor_inventory_sbom::Sbom;
use arbitraitor_sdk::inventory::{Document, Inventory, Reading, Request};
use arbitraitor_sdk::{Artifact, Failure};

/// Of tool.sh, which they all describe.
const DIGEST: &str = "c1d91b93d3d478722d55624fef83e05f298c1629b423f3a24d3fcde9820d4eef";
const FIXTURES: [&str; 6] =
    ["cyclonedx.json", "spdx.json", "tags.spdx", "cyclonedx-vex.json", "openvex.json", "csaf.json"];

fn fixture(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../fixtures/documents");
    fs::read_to_string(folder.join(name)).unwrap()
}

fn kind(name: &str) -> &'static str {
    if FIXTURES[..3].contains(&name) { "sbom" } else { "vex" }
}

fn read(kind: &str, bytes: impl AsRef<[u8]>) -> Result<Reading, Failure> {
    let request = Request { sha256: DIGEST.into(), ..Request::new(kind) };
    Sbom::describe(&Artifact::from_bytes(bytes.as_ref()), &request)
}

/// A fixture, with the first of each text replaced.
#[track_caller]
fn altered(name: &str, changes: &[(&str, &str)]) -> Reading {
    let mut text = fixture(name);
    for (from, to) in changes {
        assert!(text.contains(from), "{name} has no {from}");
        text = text.replacen(from, to, 1);
    }
    read(kind(name), text).unwrap()
}

#[track_caller]
fn valid(name: &str, changes: &[(&str, &str)]) -> Document {
    match altered(name, changes) {
        Reading::Valid(document) => document,
        Reading::Invalid(why) => panic!("{name}: {why}"),
    }
}
