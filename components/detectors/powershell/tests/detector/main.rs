//! Tests the detector through the SDK's trait.

mod fixtures;
mod reports;
mod robustness;

use arbitraitor_detector_powershell::PowerShell;
use arbitraitor_sdk::detector::{Context, Detector, Report};
use arbitraitor_sdk::{Artifact, Severity};

const POWERSHELL: &str = "application/x-powershell";
const PLAIN: &str = "text/plain";

fn inspect(content_type: &str, script: impl AsRef<[u8]>) -> Report {
    PowerShell::inspect(&Artifact::from_bytes(script.as_ref()), &Context::new(content_type))
        .expect("the script is within the size limit")
}

fn ids(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.id.trim_start_matches("powershell:")).collect()
}

fn alarms(report: &Report) -> bool {
    report.findings.iter().any(|f| matches!(f.severity, Severity::High | Severity::Critical))
}
