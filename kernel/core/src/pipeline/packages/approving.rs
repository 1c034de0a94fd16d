//! Asks a person about one package's scripts, as the latest call inspected them.

use crate::{
    Error, Fault,
    approval::Authorization,
    packages::{Locked, Packages, approvals},
    pipeline::{Job, Question, Topic},
    policy::Verdict,
    receipt::{Operation, Receipt},
    signing::Kind,
    text::Untrusted,
};

/// How many calls back a package is looked for.
const MAX_RECEIPTS: usize = 200;

pub(in crate::pipeline) fn approve(job: &mut Job, name: &str) -> Result<(), Error> {
    job.receipt.source = name.into();
    let (earlier, packages) = last_seen(job, name)?;
    if let Some(other) = packages.iter().find(|it| it.version != packages[0].version) {
        return Err(Error::Usage(Fault::new(
            "several_versions",
            format_args!("there are {} and {}", packages[0].label(), other.label()),
            "Name one, with its version.",
        )));
    }
    for package in packages {
        let scripts = package.scripts.as_ref().expect("only packages with scripts were kept");
        let (label, digest, verdict) = (package.label(), scripts.digest, scripts.verdict);
        if verdict > Verdict::Prompt {
            return Err(Error::Blocked(Fault::new(
                "blocked",
                format_args!("the verdict on {label} is {verdict}, which no approval can lift"),
                format_args!("See the evidence with `arbitraitor explain {}`.", earlier.id),
            )));
        }
        let mut findings = earlier.inspection.findings.clone();
        findings.retain(|found| {
            let subject = found.within.first().unwrap_or(&found.description).raw();
            subject.strip_prefix(label.raw()).is_some_and(|rest| rest.starts_with([' ', ':']))
        });
        let mut trace = earlier.policy_trace.clone();
        trace.retain(|step| findings.iter().any(|found| step.finding.as_ref() == Some(&found.id)));
        let receipt = &mut job.receipt;
        (receipt.source, receipt.verdict) = (label, Some(verdict));
        receipt.deciding_rule = trace.first().map(|step| step.rule.clone());
        (receipt.inspection.findings, receipt.policy_trace) = (findings, trace);
        receipt.packages.get_or_insert_default().locked.push(package.clone());
        // Scripts run with all of the user's authority, which always takes the digest.
        let topic = Topic::Scripts(&package);
        let question = Question { receipt, topic, digest, needs_digest: true };
        let crate::pipeline::person::Answer { method, key } =
            question.put(job.gate, "it lets a package's scripts run")?;
        receipt.authorization = Some(Authorization {
            method,
            approval_id: Some(digest.hex().into()),
            approver_key: Some(key.public().id()),
        });
        // As with any consent, it counts only once it is on record.
        job.record()?;
        approvals::issue(job.gate.home, package, digest, (method, &key))?;
    }
    Ok(())
}

/// The newest receipt that lists scripts under this name, and the packages that have them.
fn last_seen(job: &Job, name: &str) -> Result<(Receipt, Vec<Locked>), Error> {
    let home = job.gate.home;
    let (all, _) = home.store.summaries(&Default::default())?;
    let calls = all.into_iter().filter(|it| it.operation == Operation::Pm);
    for call in calls.take(MAX_RECEIPTS) {
        let path = home.store.receipt_path(call.id.raw());
        let mut receipt: Receipt = home.read_signed(Kind::Receipt, &path)?.payload()?;
        let Packages { mut locked, .. } = receipt.packages.take().unwrap_or_default();
        let digest = |package: &Locked| package.scripts.as_ref().map(|scripts| scripts.digest);
        locked.retain(|package| package.scripts.is_some() && package.is_called(name));
        locked.sort_by_key(|package| digest(package).map(|digest| digest.hex()));
        locked.dedup_by_key(|package| digest(package));
        if !locked.is_empty() {
            return Ok((receipt, locked));
        }
    }
    Err(Error::Usage(Fault::new(
        "nothing_to_approve",
        format_args!("no recent call inspected scripts of `{}`", Untrusted::from(name)),
        "Install it through `arbitraitor pm run` first. Its scripts stay off until you approve.",
    )))
}
