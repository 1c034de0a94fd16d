//! SBOMs, VEX documents, lockfiles, and the files whose syntax `apply` checks.

use arbitraitor_inventory_sbom::Sbom;
use arbitraitor_node_locks as locks;
use arbitraitor_sdk::{
    Artifact,
    inventory::{self, Inventory as _, Reading},
    validator::{self, Validator as _},
};
use arbitraitor_validator_syntax::Syntax;

use super::target;
use crate::{
    Target,
    input::{first_line, text},
    seeds::{files, headed},
};

pub const TARGETS: &[Target] = &[
    target("sbom", sbom, &["components/inventory/sbom/src"]).seeded(|| files("fixtures/documents")),
    target("lockfiles", lockfiles, &["components/wrappers/node-locks/src"]),
    target("syntax", syntax, &["components/validators/syntax/src"])
        .seeded(|| headed("a.sh\n", "fixtures/scripts")),
];

fn sbom(input: &[u8]) -> bool {
    let read = |kind| {
        let request =
            inventory::Request { sha256: "a".repeat(64), ..inventory::Request::new(kind) };
        let reading = Sbom::describe(&Artifact::from_bytes(input), &request).expect("a reading");
        !matches!(reading, Reading::Invalid(_))
    };
    read("sbom") | read("vex")
}

fn lockfiles(input: &[u8]) -> bool {
    let text = text(input);
    locks::pnpm(&text).is_ok() | locks::yarn(&text).is_ok() | locks::bun(&text).is_ok()
}

/// A file's name, then the file. A problem is on one of its lines, or just past them.
fn syntax(input: &[u8]) -> bool {
    let (name, file) = first_line(input);
    let problem = Syntax::validate(&Artifact::from_bytes(file), &validator::Request::new(&name));
    let Some(problem) = problem.expect("an answer") else { return true };
    let lines = 2 + file.iter().filter(|byte| b"\r\n".contains(byte)).count();
    assert!(problem.line.is_none_or(|line| (1..=lines).contains(&(line as usize))), "{problem:?}");
    false
}
