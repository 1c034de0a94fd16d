//! Turns findings and context into a verdict, and says which rule decided.

mod describe;
mod layer;
mod lint;
mod overrides;
mod parse;
mod rule;

pub use describe::Said;
pub use layer::Layer;
pub use lint::check_finding;
use overrides::Overrides;
pub use overrides::signer;
use rule::{Case, Pattern, Rule, Signed, When};
pub use rule::{Context, Purpose};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Digest, finding::Finding, provenance::Authority, signing::canonical_digest, text::Untrusted,
};

words! {
    /// The answer about an artifact, best first.
    Verdict { Pass, Warn, Prompt, Incomplete, Block }
}

words! {
    /// What a rule or threshold can ask for. Only a failed check makes a verdict incomplete.
    Action { Pass, Warn, Prompt, Block }
}

words! {
    /// Something that a release may want beyond the usual.
    Gate {
        Native, NetworkInMediated, Replace, AddFiles, PrivilegeElevation, Unconfined,
        Bypass, WarnToStdout, WarnToFile, EquivalentPlans, Exceptions,
    }
}

words! {
    /// How a gate stands, loosest first: written `true`, `false` and `"never"`.
    Stance { Allow, Ask, Never }
}

impl From<Action> for Verdict {
    fn from(action: Action) -> Self {
        match action {
            Action::Pass => Self::Pass,
            Action::Warn => Self::Warn,
            Action::Prompt => Self::Prompt,
            Action::Block => Self::Block,
        }
    }
}

/// The policy in force.
#[derive(Debug, Clone)]
pub struct Policy {
    /// The defaults and the user's own files.
    standing: Layer,
    /// `standing`, under this invocation's `--policy` if there is one.
    active: Layer,
    /// The project's file. It is judged on its own and the worse verdict wins, so whatever it
    /// says it cannot loosen anything.
    project: Layer,
    /// The administrator's, which is judged in the same way.
    floor: Layer,
    /// The organisation's, likewise.
    organisation: Layer,
}

impl Policy {
    /// Combines the user's standing policy, this invocation's, and the project's.
    pub fn new(standing: Layer, invocation: Option<Layer>, project: Layer) -> Self {
        let active = standing.clone().under(invocation.unwrap_or_default());
        Self { standing, active, project, floor: Layer::default(), organisation: Layer::default() }
    }

    /// This policy, held to the system's and the organisation's.
    pub fn above(self, floor: Layer, organisation: Layer) -> Self {
        Self { floor, organisation, ..self }
    }

    /// The layers that are judged apart, each with what its rules' names start with.
    fn apart(&self) -> [(&'static str, Authority, &Layer); 3] {
        [
            ("project:", Authority::Project, &self.project),
            ("organisation:", Authority::Floor, &self.organisation),
            ("floor:", Authority::Floor, &self.floor),
        ]
    }

    /// Identifies what the policy means, however its files are laid out.
    pub fn digest(&self) -> Digest {
        canonical_digest(&(&self.active, &self.project, &self.floor, &self.organisation))
    }

    /// The strictest that any layer says of `gate`.
    pub fn stance(&self, gate: Gate) -> Stance {
        let layers = [&self.active, &self.project, &self.floor, &self.organisation].into_iter();
        layers.filter_map(|layer| layer.gates.get(&gate).copied()).max().unwrap_or(Stance::Never)
    }

    /// Whether the administrator or the organisation judges findings too.
    pub(crate) fn has_floor(&self) -> bool {
        let judges = |layer: &Layer| !layer.thresholds.is_empty() || !layer.rules.is_empty();
        judges(&self.floor) || judges(&self.organisation)
    }

    /// Whether this invocation brings rules of its own.
    pub(crate) fn has_invocation_rules(&self) -> bool {
        self.active.rules != self.standing.rules
    }

    /// What it makes of these findings.
    pub fn decide(&self, findings: &[Finding], context: &Context) -> Decision {
        self.decide_with(&self.active, findings, context)
    }

    /// How this invocation's policy is looser than the standing one. Rules cannot be compared
    /// in the abstract, so they count when they lower the verdict at hand.
    pub(crate) fn loosenings(&self, findings: &[Finding], context: &Context) -> Vec<String> {
        let mut loosenings: Vec<_> = self.active.looser(&self.standing).map(|it| it.1).collect();
        if self.active != self.standing {
            let before = self.decide_with(&self.standing, findings, context).action;
            let after = self.decide(findings, context).action;
            if after < before {
                loosenings.push(format!("the verdict goes from {before} to {after}"));
            }
        }
        loosenings
    }

    fn decide_with(&self, layer: &Layer, findings: &[Finding], context: &Context) -> Decision {
        // Each host of a redirect chain is judged in turn: a trusted one cannot vouch for
        // another, and a forbidden one cannot hide behind another.
        let mut hosts: Vec<_> = context.hosts.iter().map(|host| Some(host.as_str())).collect();
        if hosts.is_empty() {
            hosts.push(None);
        }
        let mut trace = Vec::new();
        for host in hosts {
            trace.extend(layer.judge(findings, &case(Authority::User, context, host)));
            for (prefix, owner, layer) in self.apart() {
                let steps = layer.judge(findings, &case(owner, context, host));
                trace.extend(steps.into_iter().map(|step| Step {
                    rule: format!("{prefix}{}", step.rule.raw()).into(),
                    ..step
                }));
            }
        }
        trace.sort_by(|a, b| (b.action, &a.rule, &a.finding).cmp(&(a.action, &b.rule, &b.finding)));
        trace.dedup();
        Decision { action: trace.first().map_or(Action::Pass, |step| step.action), trace }
    }
}

/// What the layer of `owner` believes. A project's keys count for nobody but the project, and
/// nobody but the administrator can name a signer for another layer.
fn case<'a>(owner: Authority, context: &'a Context, host: Option<&'a str>) -> Case<'a> {
    let believed = context.attestations.iter().flatten().filter(|attestation| {
        attestation.signer.is_some()
            && (attestation.required_by != Authority::Project || owner == Authority::Project)
    });
    let signed = believed.map(|attestation| {
        let may_name = [owner, Authority::Floor].contains(&attestation.required_by);
        let alias = attestation.name.as_ref().filter(|_| may_name).map(Untrusted::raw);
        Signed { attestation, alias }
    });
    Case { context, host, signed: signed.collect() }
}

/// What the policy makes of the findings.
pub struct Decision {
    /// The worst that anything asks for.
    pub action: Action,
    /// Worst first, so the first step decided.
    pub trace: Vec<Step>,
}

/// One judgement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// A rule's id, `thresholds.SEVERITY`, `overrides.SIGNER` or `exception:ID`; with `project:`,
    /// `organisation:` or `floor:` before it if it is theirs.
    pub rule: Untrusted,
    /// The finding that it judged. Absent when it judged the artifact itself.
    pub finding: Option<Untrusted>,
    /// What it asks for.
    pub action: Action,
}

impl Step {
    /// Whether a signer earned a milder action than the threshold's.
    pub fn is_override(&self) -> bool {
        self.rule.raw().starts_with("overrides.")
    }

    /// Whether the system or the organisation asks for it.
    pub fn is_the_floors(&self) -> bool {
        ["floor:", "organisation:"].iter().any(|prefix| self.rule.raw().starts_with(prefix))
    }
}

#[cfg(test)]
mod tests;
