//! Collecting what was found, without repeats and within bounds, and making the report of it.

use arbitraitor_knowledge::text::excerpt;
use arbitraitor_sdk::detector::{Child, Effect, EffectKind, Indicator, IndicatorKind, Report};
use arbitraitor_sdk::{Confidence, Finding, Location};

use crate::rules::{self, Rule};
use crate::syntax::Offset;

/// Capping each rule apart means that a flood of mild findings cannot push out a grave one.
const MAX_PER_RULE: usize = 4;
const MAX_PER_EFFECT_KIND: usize = 32;
const MAX_INDICATORS: usize = 800;
const MAX_CHILDREN: usize = 16;
const MAX_CHILD_BYTES: usize = 8 * 1024 * 1024;
/// The longest description, evidence or target, in characters.
const MAX_TEXT: usize = 200;
/// The detail of the effect that stands for those past the cap.
const MORE: &str = "and more";

#[derive(Default)]
pub struct Evidence {
    findings: Vec<(&'static Rule, Confidence, String, Offset)>,
    effects: Vec<(Effect, Offset)>,
    indicators: Vec<Indicator>,
    children: Vec<(Child, Offset)>,
}

impl Evidence {
    pub fn find(&mut self, rule: &'static Rule, at: Offset, describe: impl FnOnce() -> String) {
        self.find_with(rule, Confidence::High, at, describe);
    }

    /// A finding is never left out for the sake of one that is less sure.
    pub fn find_with(
        &mut self,
        rule: &'static Rule,
        confidence: Confidence,
        at: Offset,
        describe: impl FnOnce() -> String,
    ) {
        let same_rule = || {
            self.findings.iter().filter(|(other, sureness, ..)| {
                std::ptr::eq(*other, rule) && *sureness as u8 >= confidence as u8
            })
        };
        if same_rule().count() >= MAX_PER_RULE || same_rule().any(|(.., other)| *other == at) {
            return;
        }
        let description = excerpt(&describe(), MAX_TEXT);
        if same_rule().all(|(.., other, _)| *other != description) {
            self.findings.push((rule, confidence, description, at));
        }
    }

    pub fn effect(&mut self, kind: EffectKind, target: String, detail: &str, at: Offset) {
        let target = excerpt(&target, MAX_TEXT);
        let same_kind = || self.effects.iter().filter(|(effect, _)| effect.kind == kind);
        // One command may be read as each of several package managers, or make many folders.
        let repeats = |(effect, other): &(Effect, Offset)| {
            let within = effect.target.ends_with('/') && target.starts_with(&effect.target);
            effect.target == target || (*other == at && (kind == EffectKind::Packages || within))
        };
        if same_kind().any(repeats) {
            return;
        }
        let (target, detail) = match same_kind().count() {
            ..MAX_PER_EFFECT_KIND => (target, detail.to_owned()),
            MAX_PER_EFFECT_KIND => ("…".to_owned(), MORE.to_owned()),
            _ => return,
        };
        self.effects.push((Effect { kind, target, detail, location: None }, at));
    }

    pub fn indicator(&mut self, kind: IndicatorKind, value: &str) {
        let known = self.indicators.iter().any(|indicator| indicator.value == value);
        if known || value.len() > 4 * MAX_TEXT {
            return;
        }
        if self.indicators.len() == MAX_INDICATORS {
            let describe =
                || format!("Addresses past the first {MAX_INDICATORS} were not looked up.");
            return self.find(&rules::PARTLY_EVALUATED, 0, describe);
        }
        self.indicators.push(Indicator { kind, value: value.to_owned() });
    }

    pub fn child(&mut self, name: &str, content_type: Option<&str>, bytes: Vec<u8>, at: Offset) {
        if self.children.iter().any(|(child, _)| child.bytes == bytes) {
            return;
        }
        let held: usize = self.children.iter().map(|(child, _)| child.bytes.len()).sum();
        if self.children.len() == MAX_CHILDREN || held + bytes.len() > MAX_CHILD_BYTES {
            let describe =
                || "Embedded programs from here on were not passed on for inspection.".to_owned();
            return self.find(&rules::PARTLY_EVALUATED, at, describe);
        }
        let (name, content_type) = (excerpt(name, MAX_TEXT), content_type.map(str::to_owned));
        self.children.push((Child { name, content_type, location: None, bytes }, at));
    }

    /// Findings come worst first, and effects in the script's order.
    pub fn into_report(mut self, text: &str) -> Report {
        self.tidy_effects();
        self.findings.sort_by_key(|(rule, .., at)| (std::cmp::Reverse(rule.severity as u8), *at));
        let last = self
            .findings
            .iter()
            .map(|it| it.3)
            .chain(self.effects.iter().map(|it| it.1))
            .chain(self.children.iter().map(|it| it.1))
            .max();
        let lines = Lines::new(text, last.unwrap_or(0));
        let finding = |(rule, confidence, description, at): (&Rule, _, String, Offset)| {
            Finding {
                confidence,
                ..Finding::new(rule.id, rule.category, rule.severity, rule.title)
            }
            .described(description)
            .at(lines.location(at), lines.evidence(at))
        };
        let effect = |(effect, at)| Effect { location: Some(lines.location(at)), ..effect };
        let child = |(child, at)| Child { location: Some(lines.location(at)), ..child };
        Report {
            findings: self.findings.into_iter().map(finding).collect(),
            effects: self.effects.into_iter().map(effect).collect(),
            indicators: self.indicators,
            children: self.children.into_iter().map(child).collect(),
        }
    }

    fn tidy_effects(&mut self) {
        let checked = self.effects.iter().any(|(effect, _)| effect.kind == EffectKind::Check);
        let writes = self.effects.iter().filter(|(effect, _)| effect.kind == EffectKind::Write);
        // A folder of the tool's own stands for what is in it; a shared one does not.
        let is_own_folder = |target: &String| {
            target.ends_with('/')
                && (target.starts_with("~/.") || target.matches('/').count() > 3)
                && !["~/.config/", "~/.local/", "~/.local/bin/", "/usr/local/bin/", "~/.ssh/"]
                    .contains(&target.as_str())
        };
        let folders: Vec<String> =
            writes.map(|(it, _)| it.target.clone()).filter(is_own_folder).collect();
        self.effects.retain(|(effect, _)| {
            let within = |folder: &String| {
                effect.target != *folder && format!("{}/", effect.target).starts_with(folder)
            };
            !(matches!(effect.kind, EffectKind::Write | EffectKind::Delete)
                && folders.iter().any(within))
        });
        let is_download = |effect: &Effect| effect.kind == EffectKind::Download;
        if self.effects.iter().any(|(effect, _)| is_download(effect) && effect.target != "…") {
            let nameless = |effect: &Effect| effect.target == "…" && effect.detail != MORE;
            self.effects.retain(|(effect, _)| !(is_download(effect) && nameless(effect)));
        }
        for (effect, _) in &mut self.effects {
            if checked && effect.detail == crate::commands::NO_CHECKSUM {
                effect.detail.clear();
            }
        }
        self.effects.sort_by_key(|(_, at)| *at);
    }
}

/// Finds offsets in the text.
struct Lines<'a> {
    text: &'a str,
    starts: Vec<u32>,
}

impl<'a> Lines<'a> {
    /// Lines that start after the one holding `last` are not counted.
    fn new(text: &'a str, last: Offset) -> Self {
        let mut starts = vec![0];
        for at in memchr::memchr_iter(b'\n', text.as_bytes()) {
            starts.push(at as u32 + 1);
            if at >= last {
                break;
            }
        }
        Self { text, starts }
    }

    /// The line's number, and its text before and from `at`.
    fn split(&self, at: Offset) -> (usize, &'a str, &'a str) {
        let at = self.text.floor_char_boundary(at);
        let line = self.starts.partition_point(|&start| start as usize <= at);
        let end = self.starts.get(line).map_or(self.text.len(), |&next| next as usize);
        (line, &self.text[self.starts[line - 1] as usize..at], &self.text[at..end])
    }

    fn location(&self, at: Offset) -> Location {
        let (line, before, _) = self.split(at);
        Location { line: line as u32, column: before.chars().count() as u32 + 1 }
    }

    /// The line, or on a long one the part that starts at the command.
    fn evidence(&self, at: Offset) -> String {
        let (_, before, from) = self.split(at);
        let before =
            if before.trim_start().len() > MAX_TEXT / 2 { "…" } else { before.trim_start() };
        excerpt(&[before, &from[..from.floor_char_boundary(4 * MAX_TEXT)]].concat(), MAX_TEXT)
    }
}
