//! One layer of policy, and its own judgement of an artifact.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Action, Case, Gate, Overrides, Pattern, Rule, Stance, Step, When};
use crate::{
    finding::{Finding, Severity},
    text::Untrusted,
};

/// What one file says, or several laid over each other.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Layer {
    pub(super) thresholds: BTreeMap<Severity, Action>,
    pub(super) gates: BTreeMap<Gate, Stance>,
    pub(super) rules: Vec<Rule>,
    #[serde(skip_serializing_if = "Overrides::is_empty")]
    pub(super) overrides: Overrides,
    /// The file and line of each threshold, gate and override.
    #[serde(skip)]
    pub(super) places: BTreeMap<String, String>,
}

impl Layer {
    /// The built-in policy.
    pub fn defaults() -> Self {
        Self {
            thresholds: BTreeMap::from([
                (Severity::Informational, Action::Pass),
                (Severity::Low, Action::Pass),
                (Severity::Medium, Action::Warn),
                (Severity::High, Action::Prompt),
                (Severity::Critical, Action::Block),
            ]),
            gates: BTreeMap::from([
                (Gate::Native, Stance::Ask),
                (Gate::NetworkInMediated, Stance::Ask),
                (Gate::Replace, Stance::Allow),
                (Gate::AddFiles, Stance::Ask),
                (Gate::PrivilegeElevation, Stance::Ask),
                (Gate::Unconfined, Stance::Ask),
                (Gate::Bypass, Stance::Ask),
                (Gate::WarnToStdout, Stance::Ask),
                (Gate::WarnToFile, Stance::Allow),
                (Gate::EquivalentPlans, Stance::Allow),
                (Gate::Exceptions, Stance::Ask),
            ]),
            // Every root file system has such links, and a download unpacks nothing.
            rules: vec![Rule {
                id: "default:links-in-a-download".into(),
                action: Action::Warn,
                when: When {
                    finding: vec![Pattern("archive:escaping-link".into())],
                    shim: Some(true),
                    ..When::default()
                },
                unless: None,
                place: None,
            }],
            ..Self::default()
        }
    }

    /// This layer with `upper` laid over it: its settings win, and its rules come first.
    pub fn under(mut self, upper: Self) -> Self {
        self.thresholds.extend(upper.thresholds);
        self.gates.extend(upper.gates);
        self.rules.splice(..0, upper.rules);
        self.overrides.0.extend(upper.overrides.0);
        self.places.extend(upper.places);
        self
    }

    /// Forbids what a gate is for, as the setting at `place` asks.
    pub fn close(&mut self, gate: Gate, place: String) {
        self.gates.insert(gate, Stance::Never);
        self.places.insert(format!("gates.{gate}"), place);
    }

    /// How many rules it has.
    pub fn rule_count(&self) -> usize {
        self.rules.len()
    }

    /// The first thing in it that only lets something through, or is looser than `base`, with its
    /// file and line.
    pub fn first_looser_than(&self, base: &Self) -> Option<String> {
        let passing = self.rules.iter().find(|rule| rule.action == Action::Pass).map(|rule| {
            format!(
                "{}: the rule `{}` passes things",
                rule.place.as_deref().unwrap_or("?"),
                rule.id
            )
        });
        let base = Self { overrides: Overrides::default(), ..base.clone() };
        let looser = self.looser(&base).next().map(|(key, how)| {
            format!("{}: {how}", self.places.get(&key).map_or("?", String::as_str))
        });
        looser.or(passing)
    }

    /// The thresholds and gates that this sets lower than `base` does, and the overrides it adds.
    pub(super) fn looser<'a>(&'a self, base: &'a Self) -> impl Iterator<Item = (String, String)> {
        let thresholds = self.thresholds.iter().filter_map(|(severity, action)| {
            let before = base.thresholds.get(severity).filter(|before| action < before)?;
            let key = format!("thresholds.{severity}");
            Some((key.clone(), format!("`{key}` goes from {before} to {action}")))
        });
        let gates = self.gates.iter().filter_map(|(gate, stance)| {
            let before = base.gates.get(gate).filter(|before| stance < before)?;
            let key = format!("gates.{gate}");
            Some((key.clone(), format!("`{key}` goes from {before} to {stance}")))
        });
        let overrides = (self.overrides.0.iter())
            .filter(|(signer, new)| base.overrides.0.get(*signer) != Some(new))
            .map(|(signer, _)| {
                let how = format!("it has an override for `{}`", Untrusted::from(&**signer));
                (format!("overrides.{signer}"), how)
            });
        thresholds.chain(gates).chain(overrides)
    }

    /// Judges each finding by its first matching rule, or else by its threshold; and the
    /// artifact itself by the first matching rule that asks nothing about findings. Each matching
    /// rule about provenance adds a judgement of its own.
    pub(super) fn judge(&self, findings: &[Finding], case: &Case) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut unused: Vec<_> = self.rules.iter().filter(|it| it.is_about_provenance()).collect();
        for finding in std::iter::once(None).chain(findings.iter().map(Some)) {
            let mut rules = self.rules.iter().filter(|rule| !rule.is_about_provenance());
            let first = rules.find(|rule| rule.matches(finding, case));
            let threshold = finding.filter(|_| first.is_none());
            let threshold = threshold.and_then(|found| self.threshold(found.severity, case));
            let added = unused.extract_if(.., |rule| rule.matches(finding, case));
            let judged = first.into_iter().chain(added).map(|rule| (rule.action, rule.id.clone()));
            steps.extend(judged.chain(threshold).map(|(action, rule)| Step {
                rule: rule.into(),
                finding: finding.map(|found| found.id.clone()),
                action,
            }));
        }
        steps
    }

    fn threshold(&self, severity: Severity, case: &Case) -> Option<(Action, String)> {
        // A floor that blocks `high` and is silent on `critical` does not mean to admit that.
        let (set, &usual) = self.thresholds.range(..=severity).next_back()?;
        Some(match self.overrides.lowest(severity, case) {
            Some((action, signer)) if action < usual => (action, format!("overrides.{signer}")),
            _ => (usual, format!("thresholds.{set}")),
        })
    }
}
