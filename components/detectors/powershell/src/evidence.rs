//! Collects findings, effects, indicators and children, without repeats and within limits.

use std::collections::BTreeMap;

use arbitraitor_knowledge::text::excerpt;
use arbitraitor_sdk::detector::{Child, Effect, EffectKind, Indicator, IndicatorKind, Report};
use arbitraitor_sdk::{Finding, Location};

use crate::rules::{self, Rule};

/// Counted for each rule and each kind of effect, so that a flood of one cannot hide another.
const MAX_OF_A_KIND: usize = 12;
const MAX_INDICATORS: usize = 200;
const MAX_CHILDREN: usize = 64;
const MAX_CHILD_BYTES: usize = 12 << 20;
const MAX_TEXT: usize = 200;

pub struct Evidence<'a> {
    script: &'a str,
    /// The offset in the script that is being evaluated.
    pub at: usize,
    report: Report,
    /// For each rule, the descriptions already given.
    raised: BTreeMap<&'static str, Vec<String>>,
    line_starts: Vec<usize>,
}

impl<'a> Evidence<'a> {
    pub fn new(script: &'a str) -> Self {
        let after_breaks = script.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(after_breaks).collect();
        Self { script, at: 0, report: Report::default(), raised: BTreeMap::new(), line_starts }
    }

    pub fn raise(&mut self, rule: &'static Rule, description: &str) {
        let description = excerpt(description, MAX_TEXT);
        let given = self.raised.entry(rule.id).or_default();
        if given.len() == MAX_OF_A_KIND || given.contains(&description) {
            return;
        }
        given.push(description.clone());
        let (location, line) = self.place();
        let finding = Finding::new(rule.id, rule.category, rule.severity, rule.title);
        self.report
            .findings
            .push(finding.described(description).at(location, excerpt(line, MAX_TEXT)));
    }

    pub fn effect(&mut self, kind: EffectKind, target: &str, detail: &str) {
        let target = excerpt(target, MAX_TEXT);
        let alike = || self.report.effects.iter().filter(|effect| effect.kind == kind);
        if alike().count() < MAX_OF_A_KIND && alike().all(|effect| effect.target != target) {
            let location = Some(self.place().0);
            self.report.effects.push(Effect { kind, target, detail: detail.to_owned(), location });
        }
    }

    pub fn indicator(&mut self, kind: IndicatorKind, value: &str) {
        let known = &mut self.report.indicators;
        if known.len() < MAX_INDICATORS && known.iter().all(|other| other.value != value) {
            known.push(Indicator { kind, value: value.to_owned() });
        }
    }

    pub fn child(&mut self, name: &str, content_type: Option<&str>, bytes: &[u8]) {
        // A payload that turns out to be run needs only its type added.
        let untyped = |child: &&mut Child| child.content_type.is_none() && child.bytes == bytes;
        if let Some(child) = self.report.children.iter_mut().find(untyped) {
            child.content_type = content_type.map(str::to_owned);
            return;
        }
        let known = &self.report.children;
        let content_type = content_type.map(str::to_owned);
        let repeats = |child: &Child| {
            child.bytes == bytes && (content_type.is_none() || child.content_type == content_type)
        };
        if bytes.is_empty() || known.iter().any(repeats) {
            return;
        }
        let total: usize = known.iter().map(|child| child.bytes.len()).sum();
        if known.len() == MAX_CHILDREN || total + bytes.len() > MAX_CHILD_BYTES {
            return self
                .raise(rules::TOO_COMPLEX, "It has more than 64 payloads, or 12 MiB of them.");
        }
        let (name, location) = (name.to_owned(), Some(self.place().0));
        self.report.children.push(Child { name, content_type, location, bytes: bytes.to_vec() });
    }

    /// The report, worst finding first.
    pub fn finish(mut self) -> Report {
        self.report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity as u8));
        self.report
    }

    /// The current location and its line. A long line is shown from that location on.
    fn place(&self) -> (Location, &'a str) {
        let line = self.line_starts.partition_point(|&start| start <= self.at);
        let start = self.line_starts[line - 1];
        let column = self.script.get(start..self.at).map_or(0, |before| before.chars().count());
        let from = if column > MAX_TEXT / 2 { self.at } else { start };
        let text = self.script[from..].lines().next().unwrap_or_default();
        (Location { line: line as u32, column: column as u32 + 1 }, text)
    }
}
