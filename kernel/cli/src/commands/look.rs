//! `inspect`, `scan`, `graph` and `diff`: a verdict, and no release.

use arbitraitor_core::{
    ContentType, Error,
    changes::needs_the_system,
    finding::EffectKind,
    history::Changes,
    pipeline::{Concluded, Task},
    policy::{Step, Verdict},
    provenance::Authority,
    receipt::{Operation, Receipt},
};
use serde_json::json;

use super::finish::{command, finish, json_report, print_errors};
use crate::{
    args::{Format, Reporting, Retrieving, SourceFlags},
    render::{changes::changes, graph::graph, report, screen},
    session::{Prepared, Session, is_address, usage},
};

pub fn look(
    session: &Session,
    operation: Operation,
    source: &str,
    flags: &SourceFlags,
) -> Result<u8, Error> {
    let prepared = session.prepare(Some(&flags.retrieving), &flags.judging, &flags.reporting)?;
    let concluded = judge(&prepared, operation, source, &flags.retrieving)?;
    let receipt = &concluded.receipt;
    if flags.reporting.format() == Format::Text && receipt.verdict.is_some() {
        let mut page = report::report(receipt, prepared.explanations().as_ref());
        page.blank();
        if operation == Operation::Graph {
            page.append(graph(&receipt.inspection));
        } else if concluded.errors.is_empty() {
            page.line(next(&prepared, receipt, source, &flags.retrieving));
        }
        page.to_stdout()?;
    }
    finish(&prepared, &concluded, None)
}

/// Exits by the new version's verdict, unless the old one could not be inspected in full.
pub fn diff(session: &Session, old: &str, new: &str, flags: &SourceFlags) -> Result<u8, Error> {
    let format = flags.reporting.format();
    if !matches!(format, Format::Text | Format::Json) {
        return Err(usage("bad_format", "`diff` reports as text or JSON only", "Use --json."));
    }
    let old_retrieving = Retrieving {
        sha256: None,
        header: Vec::new(),
        verifying: Default::default(),
        describing: Default::default(),
        ..flags.retrieving.clone()
    };
    let old_reporting = Reporting { receipt: None, export_intoto: None, ..flags.reporting.clone() };
    let prepared = session.prepare(Some(&old_retrieving), &flags.judging, &old_reporting)?;
    let old = judge(&prepared, Operation::Diff, old, &old_retrieving)?;
    if let Some(error) = old.errors.into_iter().next().or(old.receipt.inspection.refusal()) {
        return Err(error);
    }
    let prepared = session.prepare(Some(&flags.retrieving), &flags.judging, &flags.reporting)?;
    let new = judge(&prepared, Operation::Diff, new, &flags.retrieving)?;
    if let Some(error) =
        new.receipt.inspection.refusal().filter(|_| new.receipt.verdict != Some(Verdict::Block))
    {
        return Err(error);
    }
    if new.receipt.verdict.is_some() {
        let found = Changes::between(&old.receipt.inspection, &new.receipt.inspection);
        if format == Format::Json {
            let [old, new] =
                [&old.receipt, &new.receipt].map(|receipt| json_report(&prepared, receipt));
            screen::print_json(
                &json!({ "added": found.added, "removed": found.removed, "old": old, "new": new }),
            )?;
        } else {
            let mut page = report::heading(&old.receipt);
            page.append(match prepared.explanations() {
                Some(explanations) => report::report(&new.receipt, Some(&explanations)),
                None => report::heading(&new.receipt),
            });
            page.blank();
            page.append(changes(&found));
            page.to_stdout()?;
        }
    }
    print_errors(&prepared, &new, None);
    Ok(new.exit_code)
}

fn judge(
    prepared: &Prepared,
    operation: Operation,
    source: &str,
    flags: &Retrieving,
) -> Result<Concluded, Error> {
    let (source, expect) = prepared.source(source, flags)?;
    prepared.handle(operation, Task::Look { source, expect, then: None })
}

/// The step that usually follows, as a command that works when pasted.
fn next(prepared: &Prepared, receipt: &Receipt, source: &str, flags: &Retrieving) -> String {
    use ContentType::*;
    let id = receipt.id.raw();
    // An address's signer is remembered, but then earns no override.
    let needs_its_flags = (!is_address(source)
        || receipt.policy_trace.iter().any(Step::is_override))
        && receipt
            .provenance
            .attestations
            .iter()
            .any(|it| it.required_by == Authority::CommandLine);
    // Standard input is gone, and a credential must not be printed: the stored bytes serve then.
    let repeatable = source != "-"
        && flags.header.is_empty()
        && !needs_its_flags
        && (!is_address(source) || source == receipt.source.raw());
    let effects = &receipt.inspection.effects;
    let installs = effects.iter().any(|effect| {
        matches!(effect.kind, EffectKind::Download | EffectKind::Write | EffectKind::Startup)
    });
    let downloads = effects.iter().any(|effect| effect.kind == EffectKind::Download);
    let needs_the_system = needs_the_system(&receipt.inspection).is_some();
    let source = if source.starts_with('-') { &format!("./{source}") } else { source };
    let mut words = match (receipt.verdict, receipt.content_type) {
        (Some(Verdict::Pass | Verdict::Warn | Verdict::Prompt), Some(kind)) => match kind {
            Shell if repeatable && needs_the_system => vec!["run", source, "--unconfined"],
            Shell if repeatable && installs => vec!["install", source],
            Shell if repeatable => vec!["run", source],
            Shell if downloads => vec!["approve", id, "--network"],
            Shell => vec!["approve", id],
            Zip | Tar | Gzip | Xz | Bzip2 | Zstd if repeatable => {
                vec!["unpack", source, "-o", "unpacked"]
            }
            _ => return format!("Receipt {id}"),
        },
        _ => return format!("Next: arbitraitor explain {id}"),
    };
    // The next retrieval must give the bytes that this report is about.
    let digest = receipt.artifact_digest.map(|digest| digest.hex()).unwrap_or_default();
    if repeatable && (is_address(source) || flags.sha256.is_some()) {
        words.extend(["--sha256", &digest]);
    }
    format!("Next: {}", command(prepared, &words))
}
