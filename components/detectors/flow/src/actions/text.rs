//! String methods.

use std::rc::Rc;

use crate::machine::{Arguments, Machine};
use crate::taint::{DECODED, EMBEDDED, SPLICED, Taint};
use crate::tree::Operator;
use crate::value::{HOLE, Kind, Shape, Value, is_word};

impl Machine<'_> {
    /// The value's text, which may have holes, if it is a text and within the budget.
    pub(super) fn readable(&mut self, value: &Value) -> Option<Rc<str>> {
        match &value.kind {
            Kind::Text(text) if self.budget.afford(text.len()) => Some(text.clone()),
            _ => None,
        }
    }

    pub(super) fn exact(&mut self, value: &Value) -> Option<Rc<str>> {
        self.readable(value).filter(|text| !text.contains(HOLE))
    }

    pub fn character(&mut self, text: &Value, index: usize) -> Option<char> {
        self.exact(text)?.chars().nth(index)
    }

    pub(super) fn map_text(
        &mut self,
        value: &Value,
        map: impl Fn(&str) -> String,
    ) -> Option<Value> {
        Some(Value::text(&map(&self.readable(value)?), value.taint))
    }

    pub(super) fn code_at(&mut self, text: &Value, index: &Value) -> Option<Value> {
        let index =
            if index.is_nothing() { 0 } else { usize::try_from(index.as_number()?).ok()? };
        Some(Value::number(i64::from(u32::from(self.character(text, index)?)), text.taint))
    }

    pub(super) fn integer(&mut self, value: &Value, base: &Value) -> Option<Value> {
        let base =
            u32::try_from(base.as_number().unwrap_or(10)).ok().filter(|b| (2..=36).contains(b))?;
        let number =
            value.as_number().or_else(|| i64::from_str_radix(&self.exact(value)?, base).ok())?;
        Some(Value::number(number, value.taint))
    }

    pub(super) fn join_items(&mut self, first: &Value, second: &Value) -> Option<Value> {
        let list_is_first = self.shaped(first, &Shape::List).is_some();
        let (list, separator) = if list_is_first { (first, second) } else { (second, first) };
        let separator = if separator.is_nothing() { ",".into() } else { self.readable(separator)? };
        let items = self.items(list)?;
        Some(self.join(&items, &separator))
    }

    pub(super) fn split(&mut self, value: &Value, separator: &Value) -> Option<Value> {
        let text = self.readable(value).filter(|text| &**text != HOLE)?;
        let piece = |piece: &str| Value::text(piece, value.taint);
        let pieces: Vec<&str> = match separator.kind {
            Kind::Nothing => text.split_whitespace().collect(),
            _ => match &*self.exact(separator)? {
                "" => text.split_inclusive(|_| true).collect(),
                separator => text.split(separator).collect(),
            },
        };
        let affordable = self.budget.afford_items(pieces.len());
        affordable.then(|| self.list(pieces.into_iter().map(piece).collect()))
    }

    pub(super) fn replace(&mut self, arguments: &Arguments) -> Option<Value> {
        let text = self.readable(&arguments.get(0))?;
        let old = self.exact(&arguments.get(1)).filter(|old| !old.is_empty())?;
        let new = arguments.get(2);
        if matches!(new.kind, Kind::Closure(_)) {
            return None;
        }
        let new = self.text_of(&new);
        let growth = text.matches(&*old).count().saturating_mul(new.len());
        let is_spliced = text.len() <= 64
            && text.contains(&*old)
            && !old.contains([':', '/', '.'])
            && is_word(&new);
        let taint = self.taint_of_all(arguments) | Taint::of(if is_spliced { SPLICED } else { 0 });
        self.budget.afford(growth).then(|| Value::text(&text.replace(&*old, &new), taint))
    }

    pub(super) fn substitute(&mut self, text: &Value) -> Option<Value> {
        self.exact(text)?;
        Some(Value::unknown(text.taint | Taint::of(DECODED | EMBEDDED)))
    }

    pub(super) fn lower_case(&mut self, value: &Value) -> Option<Value> {
        let lower = self.map_text(value, str::to_lowercase)?;
        let is_respelt = lower.as_text().is_some_and(is_word) && lower.as_text() != value.as_text();
        Some(lower.tainted(Taint::of(if is_respelt { SPLICED } else { 0 })))
    }

    /// A constant that is made of digits, or is rewritten letter by letter, is a cipher text.
    pub(super) fn scan(&mut self, arguments: &Arguments) -> Option<Value> {
        let is_codes = |text: &str| {
            text.len() >= 6 && text.bytes().take(256).all(|byte| byte.is_ascii_hexdigit())
        };
        let has_codes = arguments.positional.iter().filter_map(Value::as_text).any(is_codes);
        let rewrites = matches!(arguments.get(2).kind, Kind::Closure(_))
            && self.exact(&arguments.get(0)).is_some();
        if !has_codes && !rewrites {
            return None;
        }
        let result = self.call_unknown(arguments);
        let is_cipher = has_codes || result.taint.any(SPLICED);
        Some(result.tainted(Taint::of(if is_cipher { EMBEDDED } else { 0 })))
    }

    /// `"{} {name}".format(...)`.
    pub(super) fn format_braces(&mut self, arguments: &Arguments) -> Option<Value> {
        let template = self.readable(&arguments.get(0))?;
        let literal = |text| Value::text(text, Taint::default());
        let (mut rest, mut parts, mut next) = (&*template, Vec::new(), 0);
        while let Some((before, after)) = rest.split_once('{') {
            parts.push(literal(before));
            if let Some(after) = after.strip_prefix('{') {
                parts.push(literal("{"));
                rest = after;
                continue;
            }
            let (field, after) = after.split_once('}')?;
            let name = field.split([':', '!']).next()?;
            next += usize::from(name.is_empty());
            parts.push(match name.parse::<usize>() {
                _ if name.is_empty() => arguments.get(next),
                Ok(index) => arguments.get(index.saturating_add(1)),
                Err(_) => self.option(arguments, &[name]).unwrap_or_default(),
            });
            rest = after;
        }
        parts.push(literal(rest));
        let taint = self.taint_of_all(arguments);
        self.budget.afford_items(parts.len()).then(|| self.join(&parts, "").tainted(taint))
    }

    /// `"%s %(name)s" % values`.
    pub fn format_percent(&mut self, template: &Value, values: &Value) -> Value {
        let Some(template) = self.readable(template) else { return Value::default() };
        let literal = |text| Value::text(text, Taint::default());
        let is_list = self.shaped(values, &Shape::List).is_some();
        let mut items =
            if is_list { self.items_or_any(values) } else { vec![values.clone()] }.into_iter();
        let (mut rest, mut parts) = (&*template, Vec::new());
        while let Some((before, mut field)) = rest.split_once('%') {
            parts.push(literal(before));
            if let Some(named) = field.strip_prefix('(') {
                let Some((name, after)) = named.split_once(')') else { break };
                parts.push(self.member(values, &literal(name)));
                field = after;
            } else if field.starts_with('%') {
                parts.push(literal("%"));
            } else {
                let item = items.next().unwrap_or_default();
                parts.push(if field.starts_with('c') { self.characters(&[item]) } else { item });
            }
            let mut conversion = field.trim_start_matches(|c| "0123456789.-+#".contains(c)).chars();
            conversion.next();
            rest = conversion.as_str();
        }
        parts.push(literal(rest));
        if self.budget.afford_items(parts.len()) { self.join(&parts, "") } else { Value::default() }
    }

    pub(super) fn concatenate(&mut self, arguments: &Arguments) -> Option<Value> {
        let values = arguments.positional.iter().cloned();
        values.reduce(|left, right| self.operate(left, Operator::Add, right))
    }

    pub(super) fn reverse(&mut self, value: &Value) -> Option<Value> {
        let items = self.items(value)?.into_iter().rev().collect();
        Some(self.reordered(value, items))
    }

    pub(super) fn slice(&mut self, arguments: &Arguments) -> Option<Value> {
        let value = arguments.get(0);
        let bound = |index, default| match arguments.get(index).kind {
            Kind::Nothing => Some(default),
            Kind::Number(number) => Some(number),
            _ => None,
        };
        let (start, end, step) = (bound(1, 0)?, bound(2, i64::MAX)?, bound(3, 1)?);
        let stride = usize::try_from(step.unsigned_abs()).ok().filter(|&stride| stride > 0)?;
        let items = self.items(&value)?;
        if step < 0 {
            let picked = items.into_iter().rev().step_by(stride).collect();
            return ((start, end) == (0, i64::MAX)).then(|| self.reordered(&value, picked));
        }
        let length = items.len() as i64;
        let index = |at: i64| if at < 0 { at + length } else { at }.clamp(0, length) as usize;
        let range = items.into_iter().take(index(end)).skip(index(start));
        let picked: Vec<Value> = range.step_by(stride).collect();
        Some(if value.as_text().is_some() { self.join(&picked, "") } else { self.list(picked) })
    }

    pub(super) fn substring(&mut self, arguments: &Arguments) -> Option<Value> {
        let mut positional = arguments.positional.clone();
        if let [_, start, length] = &mut positional[..] {
            *length = self.operate(start.clone(), Operator::Add, length.clone());
        }
        self.slice(&Arguments { positional, keywords: None })
    }

    pub(super) fn length(&mut self, value: &Value) -> Value {
        let length = match self.shaped(value, &Shape::List) {
            Some(list) => Some(self.heap[list].items.len()),
            None => self.exact(value).map(|text| text.chars().count()),
        };
        length.map(|length| Kind::Number(length as i64).into()).unwrap_or_default()
    }

    /// Text that is written backwards is encoded as much as any other.
    fn reordered(&mut self, original: &Value, items: Vec<Value>) -> Value {
        let is_character = |item: &Value| item.as_text().is_some_and(|text| text.len() == 1);
        let is_text = items.len() > 3 && items.iter().all(is_character);
        let taint = Taint::of(if is_text { DECODED | EMBEDDED } else { 0 });
        let result =
            if original.as_text().is_some() { self.join(&items, "") } else { self.list(items) };
        result.tainted(taint)
    }
}
