//! Who vouches for an artifact, and what its documents say.

use std::collections::BTreeSet;

use arbitraitor_core::{
    inventory::{Kind, Recorded, Status, Subject},
    provenance::{Attestation, Authority, Provenance},
    receipt::Receipt,
    text::Untrusted,
};

use super::{Page, count};

/// What a person most wants to know of a signature. `--explain` shows every claim.
const CHIEF_CLAIMS: [&str; 5] =
    ["subject", "user-id", "trusted-comment", "builder", "source-repository"];

/// A word or two for a heading.
pub fn standing(provenance: &Provenance, has_digest: bool) -> &'static str {
    let Provenance { attestations, pinned_by_project, .. } = provenance;
    match (attestations.iter().any(|it| it.signer.is_some()), has_digest || *pinned_by_project) {
        (true, true) => "signed and pinned",
        (true, false) => "signed",
        (false, true) => "pinned",
        (false, false) if attestations.is_empty() => "not pinned",
        (false, false) => "listed, unsigned",
    }
}

pub fn rows(receipt: &Receipt, whole: bool) -> Page {
    let mut page = Page::default();
    for attestation in &receipt.provenance.attestations {
        signature(&mut page, attestation, whole);
    }
    overrides(receipt).iter().for_each(|rule| page.row("Lowered by", rule));
    receipt.documents.iter().for_each(|recorded| document(&mut page, recorded, whole));
    page
}

/// The rules by which a signer earned a milder verdict.
pub fn overrides(receipt: &Receipt) -> BTreeSet<&Untrusted> {
    receipt.policy_trace.iter().filter(|it| it.is_override()).map(|it| &it.rule).collect()
}

fn signature(page: &mut Page, attestation: &Attestation, whole: bool) {
    let Attestation { signer, name, claims, checksums, required_by, .. } = attestation;
    if let Some(signer) = signer {
        let note = match (name, required_by) {
            (_, Authority::Project) => " (the project's choice)".into(),
            (_, Authority::Remembered) => " (as before)".into(),
            (Some(name), _) => format!(" ({name})"),
            (None, _) => String::new(),
        };
        page.row("Signed by", format_args!("{signer}{note}"));
    }
    for (name, value) in claims.iter().filter(|it| whole || CHIEF_CLAIMS.contains(&it.0.raw())) {
        page.row("", format_args!("{name:.40}: {value:.200}"));
    }
    if let Some(list) = checksums {
        let note =
            if signer.is_some() { "which is what was signed" } else { "which nobody signed" };
        page.row("Listed in", format_args!("{}, {note}", list.source));
    }
}

fn document(page: &mut Page, recorded: &Recorded, whole: bool) {
    let Recorded { kind, document, package_count, statement_count, .. } = recorded;
    let affected = document.statements.iter().filter(|it| it.status == Status::Affected);
    let (label, mut facts) = match kind {
        Kind::Sbom => ("SBOM", vec![count(*package_count, "package")]),
        Kind::Vex => ("VEX", vec![count(*statement_count, "statement")]),
    };
    let names: Vec<_> = affected.map(|it| format!("{:.40}", it.vulnerability)).collect();
    if let [first, rest @ ..] = names.as_slice() {
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        facts.push(format!("affected by {first}{more}"));
    }
    if document.subject == Subject::Unstated {
        facts.push("does not name this digest".into());
    }
    if !document.gaps.is_empty() && !whole {
        facts.push(format!("{} (--explain)", count(document.gaps.len(), "gap")));
    }
    page.row(label, format_args!("{:.40}, {}", document.format, facts.join(", ")));
    if whole {
        for (name, value) in document.facts.iter().chain(&document.ai) {
            page.row("", format_args!("{name:.60}: {value:.200}"));
        }
        document.gaps.iter().for_each(|gap| page.row("", format_args!("gap: {gap:.200}")));
    }
}
