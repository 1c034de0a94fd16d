//! The findings in ShellCheck's `json1` form, which editors already read.

use arbitraitor_core::{
    Digest,
    finding::{Location, Severity},
    receipt::Receipt,
};
use serde_json::{Value, json};

use super::{Explanations, sarif};

const START: Location = Location { line: 1, column: 1 };

pub fn shellcheck(receipt: &Receipt, explanations: Option<&Explanations>) -> Value {
    let comment = |id: &str, level: &str, at: Location, message: String| {
        json!({
            "file": sarif::local_path(receipt),
            "line": at.line, "endLine": at.line, "column": at.column, "endColumn": at.column,
            "level": level,
            "code": code(id),
            "message": format!("{message} [{id}]"),
            "fix": null,
        })
    };
    let findings = receipt.inspection.findings.iter().map(|found| {
        let level = match found.severity {
            Severity::Critical | Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low => "info",
            Severity::Informational => "style",
        };
        let at = found.location.filter(|_| found.within.is_empty()).unwrap_or(START);
        comment(found.id.raw(), level, at, sarif::message(found, explanations))
    });
    // An unfinished check must not read as a clean file.
    let problems = (receipt.inspection.incomplete.iter().map(|gap| &gap.cause))
        .chain(receipt.outcome.cause.iter().filter(|_| receipt.verdict.is_none()))
        .map(|cause| comment("incomplete", "error", START, cause.to_string()));
    json!({ "comments": problems.chain(findings).collect::<Vec<_>>() })
}

/// Codes must be integers. This one follows from the id, and has six digits to ShellCheck's four.
fn code(id: &str) -> u64 {
    100_000 + u64::from_str_radix(&Digest::of(id).short(), 16).expect("it is hexadecimal") % 900_000
}
