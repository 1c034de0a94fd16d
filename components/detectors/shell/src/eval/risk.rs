//! Picking out the values that are still worth following when the budget runs low.

use std::hash::{DefaultHasher, Hash, Hasher};

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::program;
use arbitraitor_knowledge::url::Url;

use super::Machine;
use crate::commands;
use crate::value::{SEPARATOR, Source};

impl Machine {
    /// A digest of each thing in `value` that could make a harmless function do harm: private or
    /// hidden data, a command, a sensitive path, a defence or a suspect address.
    pub(super) fn risks(&mut self, value: &str) -> Vec<u64> {
        let risks = self.weighed.get(value).cloned().unwrap_or_else(|| {
            let risks = self.weigh(value);
            self.weighed.insert(value.to_owned(), risks.clone());
            risks
        });
        self.charge(8 * risks.len());
        risks
    }

    fn weigh(&mut self, value: &str) -> Vec<u64> {
        let is_routine = |source: &Source| {
            matches!(
                source,
                Source::Download(_) | Source::Packaged | Source::Generated | Source::Identity
            )
        };
        let sources = self.values.sources(value);
        let mut risks: Vec<u64> = sources.iter().filter(|it| !is_routine(it)).map(digest).collect();
        // Opening the choices within choices would cost more than the calls that are saved.
        let choices =
            self.values.as_hole(value).map(|hole| hole.choices.clone()).unwrap_or_default();
        for text in choices.iter().map(|choice| &**choice).chain([value]) {
            self.charge(text.len());
            let parts = text.split([';', '|', '&', '`', '(', '\n', SEPARATOR]).map(str::trim);
            risks.extend(parts.filter(|part| is_risky(part)).map(digest));
        }
        risks
    }
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn is_risky(text: &str) -> bool {
    let first = text.split(' ').next().unwrap_or_default();
    if first.contains("://") {
        return Url::parse(first).is_some_and(|url| url.is_plain() || url.kind().is_suspect());
    }
    commands::is_known(path::file_name(first))
        || (first == text && program::is_defence(first))
        || (first.starts_with(['/', '~']) && is_sensitive(&path::normalize(first)))
}

fn is_sensitive(path: &str) -> bool {
    let is_ordinary = matches!(
        path::role(path),
        Role::Temporary | Role::Stream | Role::Home | Role::System | Role::Other
    );
    !is_ordinary || path::is_vital(path) || path::private(path).is_some()
}
