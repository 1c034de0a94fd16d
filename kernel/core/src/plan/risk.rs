//! How much a plan asks for, and so how much approval it needs.

use serde::{Deserialize, Serialize};

use super::{NetworkGrant, Plan, ReleaseMode, WorkingDirectory};
use crate::{
    Error, Fault,
    execution::{Controls, Enforcement},
    policy::{Gate, Policy, Stance, Verdict},
    text::Untrusted,
};

words! {
    /// Least first. Read-only needs nothing, low and medium need `y`, high needs the digest.
    Tier { ReadOnly, Low, Medium, High }
}

/// A plan's tier, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Risk {
    /// The highest tier among the reasons.
    pub tier: Tier,
    /// Highest first.
    pub reasons: Vec<Reason>,
}

/// One thing that a plan asks for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    /// The tier that it alone would give.
    pub tier: Tier,
    /// What it is.
    pub text: Untrusted,
    /// Whether policy lets it through unasked. Only a low one can be waived.
    pub waived: bool,
}

/// What bears on a plan's risk without being one of its terms.
pub(crate) struct Facts {
    pub verdict: Verdict,
    /// Whether the user said that they know it is a native binary.
    pub native_flag: bool,
    /// Whether it unpacks dot files into a folder that is in use, where programs may load them.
    pub adds_hidden: bool,
}

impl Risk {
    /// Assesses `plan`, refusing one that wants what a gate forbids.
    pub(crate) fn of(plan: &Plan, policy: &Policy, facts: Facts) -> Result<Self, Error> {
        let Facts { verdict, native_flag, adds_hidden } = facts;
        let network = plan.network_grants != NetworkGrant::None;
        let native = plan.release_mode == ReleaseMode::Execute && plan.interpreter.is_none();
        let replaces =
            plan.release_destination.as_ref().is_some_and(|file| file.replaces.is_some());
        let replaces_hidden = replaces
            && (plan.release_destination.iter())
                .any(|file| file.path.rsplit('/').next().is_some_and(|name| name.starts_with('.')));
        let changes = matches!(plan.working_directory_policy, Some(WorkingDirectory::Granted(_)));
        let reads = !plan.filesystem_grants.is_empty();
        let inherits = plan.environment_additions.values().any(|&inherited| inherited);
        let exposed =
            plan.sandbox_capabilities.is_some_and(|controls| !isolates(controls, network));

        let allows = |gate: Gate, wanted: bool| match policy.stance(gate) {
            Stance::Never if wanted => Err(Error::Blocked(Fault::new(
                "gate_closed",
                format_args!("policy forbids this: `[policy.gates] {gate}` is \"never\""),
                "Go without it, or change the policy.",
            ))),
            stance => Ok(stance == Stance::Allow),
        };
        let native_allowed = allows(Gate::Native, native)? || native_flag;
        let network_waived = allows(Gate::NetworkInMediated, network)?;
        let replace_waived = allows(Gate::Replace, replaces)?;

        let reasons: Vec<_> = [
            (verdict == Verdict::Prompt, Tier::High, "the findings need a person's review", false),
            (exposed, Tier::High, "its file or network isolation is not enforced", false),
            (network && (reads || changes), Tier::High, "it can send granted files out", false),
            (adds_hidden, Tier::High, "it adds dot files, which may load by themselves", false),
            (replaces_hidden, Tier::Medium, "it replaces a startup or settings file", false),
            (changes, Tier::Medium, "it can change the granted folder", false),
            (reads, Tier::Medium, "it can read the granted paths", false),
            (inherits, Tier::Medium, "it gets variables from your environment", false),
            (native && !native_allowed, Tier::Medium, "it is a native binary (--native)", false),
            (network, Tier::Low, "its network use is not inspected", network_waived),
            (replaces, Tier::Low, "it replaces a file", replace_waived),
        ]
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, tier, text, waived)| Reason { tier, text: text.into(), waived })
        .collect();
        let tier = reasons.iter().map(|reason| reason.tier).max().unwrap_or(Tier::ReadOnly);
        Ok(Self { tier, reasons })
    }

    /// The first reason for which a person must be asked.
    pub(crate) fn unwaived(&self) -> Option<&Reason> {
        self.reasons.iter().find(|reason| !reason.waived)
    }
}

/// Whether `controls` amount to mediation. A network grant leaves only Unix sockets to close.
pub(crate) fn isolates(controls: Controls, network: bool) -> bool {
    let sockets_closed = match controls.network_isolation {
        Enforcement::Enforced => true,
        Enforcement::Partial => network && controls.syscall_filtering == Enforcement::Enforced,
        Enforcement::Unavailable => false,
    };
    sockets_closed && controls.filesystem_isolation == Enforcement::Enforced
}
