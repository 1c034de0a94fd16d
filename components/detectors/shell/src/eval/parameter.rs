//! Parameters, and the operations of `${name...}`.

use std::rc::Rc;

use arbitraitor_knowledge::glob;

use super::Machine;
use crate::syntax::{Operation, Parameter};
use crate::value::{self, SEPARATOR};

/// Matching a wildcard at every place is quadratic, so longer values become unknown instead.
const MAX_MATCHED: usize = 512;

impl Machine {
    pub(super) fn parameter(&mut self, parameter: Parameter) -> Rc<str> {
        match (parameter, &self.arguments) {
            (Parameter::Variable(slot), _) => self.variables.get(slot, &mut self.values),
            (Parameter::Positional(position), Some(arguments)) => {
                // A last argument that is unknown may stand for any number of them.
                let rest = arguments.last().filter(|last| **last == self.values.unknown());
                arguments.get(position - 1).or(rest).map_or("", String::as_str).into()
            }
            (Parameter::Arguments, Some(arguments)) => {
                arguments.join(SEPARATOR.encode_utf8(&mut [0; 4])).into()
            }
            (Parameter::Positional(position), None) => {
                self.values.named(&format!("argument{position}"), vec![]).into()
            }
            (Parameter::Arguments, None) => self.values.unknown().into(),
        }
    }

    /// Lets `$1` to `$9` also be what they were `before` a branch that changed them.
    pub(super) fn or_arguments(&mut self, before: Option<Rc<[String]>>) {
        let (Some(before), Some(now)) = (before, &self.arguments) else { return };
        let before = &before[..before.len().min(9)];
        if std::ptr::eq(before.as_ptr(), now.as_ptr()) || now.starts_with(before) {
            return;
        }
        let mut either = now.to_vec();
        either.resize(either.len().max(before.len()), String::new());
        for (new, old) in either.iter_mut().zip(before) {
            *new = self.values.choice("", &[&*new, old]);
        }
        self.charge(either.iter().map(|it| it.len() + 16).sum());
        self.arguments = Some(either.into());
    }

    pub(super) fn operate(&mut self, parameter: Parameter, operation: &Operation) -> String {
        let value = self.parameter(parameter);
        match operation {
            Operation::Default { word, assign } => {
                let default = self.text(word);
                let value = self.or_default(&value, default);
                if let (true, Parameter::Variable(slot)) = (assign, parameter) {
                    self.assign(slot, value.clone());
                }
                value
            }
            Operation::IfSet(word) => {
                Some(self.text(word)).filter(|_| !value.is_empty()).unwrap_or_default()
            }
            Operation::Trim { pattern, suffix, longest } => {
                let pattern = self.text(pattern);
                self.map(&value, |text| trim(text, &pattern, *suffix, *longest))
            }
            Operation::Replace { pattern, with, all } => {
                let (pattern, with, limit) = (self.text(pattern), self.text(with), self.max_value);
                self.map(&value, |text| {
                    let fits = text.len().saturating_mul(with.len()) <= limit;
                    let plain = fits && !pattern.is_empty() && !glob::has_wildcard(&pattern);
                    plain.then(|| text.replacen(&pattern, &with, if *all { usize::MAX } else { 1 }))
                })
            }
            Operation::Slice { offset, length } => {
                let offset = self.text(offset);
                let length = length.as_ref().map(|length| self.text(length));
                let is_arguments = matches!(parameter, Parameter::Arguments);
                self.map(&value, |text| slice(text, &offset, length.as_deref(), is_arguments))
            }
            Operation::Element(index) => {
                let elements: Vec<&str> = value::elements(&value).collect();
                match self.text(index).parse::<usize>().ok().and_then(|index| elements.get(index)) {
                    Some(element) => (*element).to_owned(),
                    None => self.values.choice("", &elements),
                }
            }
            Operation::Elements => value.to_string(),
            Operation::Joined => {
                let separators = self.variables.get(self.separators, &mut self.values);
                match separators.chars().next() {
                    None => value.replace(SEPARATOR, ""),
                    Some(first) if first.is_ascii_graphic() => {
                        value.replace(SEPARATOR, &separators[..1])
                    }
                    Some(_) => value.to_string(),
                }
            }
            Operation::Indirect if value::is_constant(&value) => {
                let slot = self.symbols().slot(&value);
                self.variables.get(slot, &mut self.values).to_string()
            }
            Operation::Indirect => self.values.derived(&value),
            Operation::Prompt => {
                self.values.variants(&value).iter().for_each(|text| self.expand_again(text));
                value.to_string()
            }
            Operation::Lower => value.to_ascii_lowercase(),
            Operation::Upper => value.to_ascii_uppercase(),
        }
    }

    /// Applies `change` to each thing that `value` may be. Where it gives up, the result is unknown.
    pub fn map(&mut self, value: &str, change: impl Fn(&str) -> Option<String>) -> String {
        let (name, options) = match self.values.as_hole(value) {
            Some(hole) if hole.choices.is_empty() => return value.to_owned(),
            Some(hole) => (hole.name.clone(), hole.choices.clone()),
            None => return change(value).unwrap_or_else(|| self.values.derived(value)),
        };
        self.charge(options.iter().map(|option| option.len()).sum());
        let changed =
            |option: &Rc<str>| change(option).unwrap_or_else(|| self.values.derived(option));
        let changed: Vec<String> = options.iter().map(changed).collect();
        self.values.choice(&name, &changed)
    }

    fn or_default(&mut self, value: &str, default: String) -> String {
        match self.values.as_hole(value) {
            _ if value.is_empty() => default,
            Some(hole) if !default.is_empty() => {
                let name = hole.name.clone();
                let options =
                    if hole.choices.is_empty() { [&default, value] } else { [value, &default] };
                self.values.choice(&name, &options)
            }
            _ => value.to_owned(),
        }
    }
}

fn trim(text: &str, pattern: &str, suffix: bool, longest: bool) -> Option<String> {
    if !glob::has_wildcard(pattern) {
        let trimmed = if suffix { text.strip_suffix(pattern) } else { text.strip_prefix(pattern) };
        return Some(trimmed.unwrap_or(text).to_owned());
    }
    if text.len() > MAX_MATCHED || pattern.len() > 32 {
        return None;
    }
    let mut cuts = (0..=text.len()).filter(|&cut| text.is_char_boundary(cut));
    let matches =
        |&cut: &usize| glob::matches(pattern, if suffix { &text[cut..] } else { &text[..cut] });
    match if suffix == longest { cuts.find(matches) } else { cuts.rfind(matches) } {
        Some(cut) => Some(if suffix { &text[..cut] } else { &text[cut..] }.to_owned()),
        None => value::is_constant(text).then(|| text.to_owned()),
    }
}

fn slice(text: &str, offset: &str, length: Option<&str>, is_arguments: bool) -> Option<String> {
    let offset: isize = offset.trim().parse().ok()?;
    let length = length.map_or(Some(usize::MAX), |length| length.trim().parse().ok())?;
    if is_arguments || value::is_list(text) {
        let skip = usize::try_from(offset).ok()?.saturating_sub(usize::from(is_arguments));
        let elements: Vec<&str> = value::elements(text).skip(skip).take(length).collect();
        return Some(elements.join(SEPARATOR.encode_utf8(&mut [0; 4])));
    }
    let skip =
        usize::try_from(offset).ok().or_else(|| text.chars().count().checked_add_signed(offset))?;
    value::is_constant(text).then(|| text.chars().skip(skip).take(length).collect())
}
