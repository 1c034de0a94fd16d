//! Expanding words into values.

use std::rc::Rc;

use super::{Machine, Mode};
use crate::syntax::{Expansion, Part, Word};
use crate::value::{self, SEPARATOR};

const MAX_BRACE_WORDS: usize = 64;
/// Most values fit in this, and growing one costs more than all else that is done with it.
const USUAL_LENGTH: usize = 64;

impl Machine {
    /// The value of a word that is not split, as in an assignment.
    pub(super) fn text(&mut self, word: &Word) -> String {
        let mut text = String::with_capacity(USUAL_LENGTH);
        for part in &word.parts {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Expansion { kind, .. } => text.push_str(&self.expansion(kind)),
            }
            if text.len() > self.max_value {
                text = self.bounded(text);
            }
        }
        if word.encoded {
            self.remember_decoded(&text);
        }
        if value::is_list(&text) {
            text = text.replace(SEPARATOR, " ");
        }
        self.bounded(text)
    }

    /// The arguments that `words` become.
    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut fields = Vec::with_capacity(words.len());
        for word in words {
            let first = fields.len();
            match word.literal() {
                Some(text) => fields.push(text.to_owned()),
                None => self.split(word, &mut fields),
            }
            if word.encoded {
                self.remember_decoded(&fields[first..].join(" "));
            }
            if word.braces {
                let unexpanded = fields.split_off(first);
                fields.extend(unexpanded.into_iter().flat_map(expand_braces));
            }
            self.charge(fields[first..].iter().map(|field| field.len() + 16).sum());
        }
        fields
    }

    pub(super) fn expand_for_effects(&mut self, words: &[Word]) {
        for part in words.iter().filter(|word| word.active).flat_map(|word| &word.parts) {
            match part {
                Part::Text(_) => {}
                Part::Expansion { kind: Expansion::Command(block), .. } => {
                    let mode = Mode { captured: false, ..self.mode };
                    self.in_mode(mode, |it| it.subshell(|it| it.block(block, "")));
                }
                Part::Expansion { kind, .. } => drop(self.expansion(kind)),
            }
        }
    }

    fn split(&mut self, word: &Word, fields: &mut Vec<String>) {
        let (mut current, empty) = (None::<String>, || String::with_capacity(USUAL_LENGTH));
        for part in &word.parts {
            let (kind, quoted) = match part {
                Part::Text(literal) => {
                    current.get_or_insert_with(empty).push_str(literal);
                    continue;
                }
                Part::Expansion { kind, quoted } => (kind, *quoted),
            };
            let value = self.expansion(kind);
            if value.is_empty() && current.is_none() && word.parts.len() > 1 {
                self.rooted_by_chance = Some(self.at);
            }
            if quoted {
                if value.is_empty() && kind.is_list() {
                    continue;
                }
                let mut elements = value::elements(&value);
                current.get_or_insert_with(empty).push_str(elements.next().unwrap_or_default());
                fields.extend(elements.filter_map(|next| current.replace(next.to_owned())));
                continue;
            }
            let separators = self.variables.get(self.separators, &mut self.values);
            let ends_field = |c: char| {
                c == SEPARATOR
                    || c.is_ascii_whitespace()
                    || (c.is_ascii() && separators.len() < 8 && separators.contains(c))
            };
            for (index, piece) in value.split(ends_field).enumerate() {
                if index > 0 {
                    fields.extend(current.take());
                }
                if !piece.is_empty() {
                    current.get_or_insert_with(empty).push_str(piece);
                }
            }
        }
        fields.extend(current);
    }

    fn expansion(&mut self, expansion: &Expansion) -> Rc<str> {
        let value: Rc<str> = match expansion {
            Expansion::Parameter(parameter, None) => self.parameter(*parameter),
            Expansion::Parameter(parameter, Some(operation)) => {
                self.operate(*parameter, operation).into()
            }
            Expansion::Command(block) => {
                let output = self.capture(|it| it.subshell(|it| it.block(block, "")));
                match output.trim_end_matches('\n') {
                    // Output that was not foreseen must not turn `$(a)/bin` into `/bin`.
                    "" if !block.is_empty() => {
                        self.values.choice("", &["", &self.values.unknown()]).into()
                    }
                    text => text.into(),
                }
            }
            Expansion::ReadFrom(block) => {
                let output = self.capture(|it| it.subshell(|it| it.block(block, "")));
                self.anonymous_file(output).into()
            }
            Expansion::WriteTo(block) => self.anonymous_pipe(block).into(),
            Expansion::Arithmetic(word) => match self.text(word).trim() {
                number if number.parse::<i64>().is_ok() => number.into(),
                _ => self.values.unknown().into(),
            },
            Expansion::Opaque(word) => {
                let text = self.text(word);
                self.values.derived(&text).into()
            }
        };
        self.charge(value.len());
        if self.steps > 3 * self.allowance {
            self.values.from(value::Source::Obscured).into()
        } else {
            value
        }
    }
}

/// Expands `{a,b}` lists, innermost first.
fn expand_braces(field: String) -> Vec<String> {
    let mut done = Vec::new();
    let mut pending = vec![field];
    let mut expansions = 0..MAX_BRACE_WORDS;
    while let Some(field) = pending.pop() {
        let list =
            field.split_once('}').and_then(|(head, after)| Some((head.rsplit_once('{')?, after)));
        match list.filter(|((_, items), _)| items.contains(',') && field.len() < 4096) {
            Some(((before, items), after)) if expansions.next().is_some() => {
                pending.extend(items.rsplit(',').map(|item| [before, item, after].concat()));
            }
            _ => done.push(field),
        }
    }
    done
}
