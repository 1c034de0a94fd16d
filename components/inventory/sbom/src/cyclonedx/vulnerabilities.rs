//! Turns CycloneDX `vulnerabilities` into statements.

use std::collections::BTreeMap;

use arbitraitor_sdk::inventory::Status;

use crate::flaw::Checked;
use crate::ids::Ids;
use crate::record::{Claim, Kind, Record};
use crate::tree::Node;
use crate::{gaps, package_url, values};

pub fn read(root: &Node, ids: &Ids, record: &mut Record) -> Checked {
    let all = root.list("vulnerabilities");
    let mut labels = BTreeMap::new();
    for vulnerability in all {
        let claim = claim(vulnerability);
        if vulnerability.list("affects").is_empty() {
            record.state(claim, None)?;
        }
        for affected in vulnerability.list("affects") {
            let id = affected.get("ref").str();
            if !labels.contains_key(id) {
                labels.insert(id, label(id, ids, record)?);
            }
            let product = labels[id].as_str();
            if affected.list("versions").is_empty() {
                record.state(claim, Some(product))?;
            }
            for version in affected.list("versions") {
                let product = values::words(&[Some(product), version.first(&["version", "range"])]);
                record.state(of_version(claim, version), Some(&product))?;
            }
        }
    }
    // The format only recommends these.
    let mut gap = |element, lacks: fn(&Node) -> bool| {
        let lacking = all.iter().filter(|it| lacks(it)).count();
        gaps::note(record, element, lacking, all.len(), "statement");
    };
    gap("vulnerability id", |it| it.text("id").is_none());
    gap("product", |it| it.list("affects").is_empty());
    gap("status", |it| it.text("analysis.state").is_none());
    gap("justification", |it| {
        matches!(claim(it), Claim { status: Status::NotAffected, justification: None, .. })
    });
    Ok(())
}

fn claim<'a>(vulnerability: &'a Node) -> Claim<'a> {
    let status = match vulnerability.text("analysis.state") {
        Some("resolved" | "resolved_with_pedigree") => Status::Fixed,
        Some("not_affected" | "false_positive") => Status::NotAffected,
        // With no analysis, all that it says is what the vulnerability `affects`.
        Some("exploitable") | None => Status::Affected,
        Some(_) => Status::UnderInvestigation,
    };
    let why = vulnerability.first(&["analysis.justification", "analysis.detail"]);
    Claim {
        vulnerability: vulnerability.first(&["id", "bom-ref"]).unwrap_or("unnamed"),
        status,
        justification: why.filter(|_| status == Status::NotAffected),
    }
}

/// A version's `affected` says that it holds the flaw, which the analysis may go on to excuse.
fn of_version<'a>(claim: Claim<'a>, version: &Node) -> Claim<'a> {
    match (version.get("status").str(), claim.status) {
        ("unaffected", Status::Affected | Status::UnderInvestigation) => {
            Claim { status: Status::NotAffected, ..claim }
        }
        ("affected", Status::Fixed) => Claim { status: Status::Affected, ..claim },
        ("unknown", _) => {
            Claim { status: Status::UnderInvestigation, justification: None, ..claim }
        }
        _ => claim,
    }
}

fn label(id: &str, ids: &Ids, record: &mut Record) -> Checked<String> {
    let Some(component) = ids.get(id) else { return Ok(values::cut(id, 1024)) };
    if record.kind == Kind::Vex {
        record.subject(super::digests(component));
    }
    let version = component.text("version");
    let label = match package_url::read(component.get("purl"), version)? {
        Some(purl) => purl.url,
        None => values::words(&[Some(&super::name(component)), version]),
    };
    Ok(values::cut(&label, 1024))
}
