//! Tests of the detector through its one entry point.

mod bad_input;
mod cases;
mod exits;
mod libraries;
mod properties;
mod real_shells;
mod report;

use arbitraitor_detector_shell::Shell;
use arbitraitor_sdk::detector::{Context, Detector, Report};
use arbitraitor_sdk::{Artifact, Failure, Severity};

const SHELL: &str = "application/x-shellscript";

fn try_inspect(bytes: &[u8], context: &Context) -> Result<Report, Failure> {
    // Unoptimised frames are several times the size of the component's.
    let thread = std::thread::Builder::new().stack_size(32 << 20);
    std::thread::scope(|scope| {
        let work = || Shell::inspect(&Artifact::from_bytes(bytes), context);
        thread.spawn_scoped(scope, work).expect("a thread").join().expect("no panic")
    })
}

fn inspect_as(content_type: &str, bytes: impl AsRef<[u8]>) -> Report {
    try_inspect(bytes.as_ref(), &Context::new(content_type)).expect("a report")
}

fn inspect(script: impl AsRef<[u8]>) -> Report {
    inspect_as(SHELL, script)
}

fn ids(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.id.trim_start_matches("shell:")).collect()
}

/// What the default policy makes of a report.
fn verdict(report: &Report) -> &'static str {
    match report.findings.iter().map(|finding| finding.severity).max_by_key(|it| *it as u8) {
        Some(Severity::Critical) => "block",
        Some(Severity::High) => "prompt",
        Some(Severity::Medium) => "warn",
        _ => "pass",
    }
}

/// The rows of a table in `cases/`: a finding's name and a script.
fn rows(table: &'static str) -> Vec<(&'static str, String)> {
    let rows =
        table.lines().filter(|line| !line.starts_with('#')).filter_map(|it| it.split_once(' '));
    rows.map(|(id, script)| (id, script.replace('⏎', "\n") + "\n")).collect()
}

fn harmful() -> Vec<(&'static str, String)> {
    rows(include_str!("../cases/harmful.txt"))
}

fn honest() -> Vec<(&'static str, String)> {
    rows(include_str!("../cases/honest.txt"))
}
