//! Arithmetic, concatenation and formatting.

use super::Machine;
use crate::taint::{DECODED, SPLICED, Taint};
use crate::tree::{Node, Operator};
use crate::value::{HOLE, Kind, Shape, Value, is_word};

impl<'p> Machine<'p> {
    pub(super) fn chain(&mut self, first: &'p Node, rest: &'p [(Operator, Node)]) -> Value {
        let is_literal = |node: &Node| matches!(node, Node::Text(_));
        let is_split = is_literal(first)
            && rest.iter().all(|(operator, node)| *operator == Operator::Add && is_literal(node));
        let first = self.evaluate(first);
        let value = rest.iter().fold(first, |left, (operator, right)| {
            let right = self.evaluate(right);
            self.operate(left, *operator, right)
        });
        let is_spliced = is_split
            && value.as_text().is_some_and(|text| text.len() <= 64 && text.split('.').all(is_word));
        value.tainted(Taint::of(if is_spliced { SPLICED } else { 0 }))
    }

    pub(super) fn template(&mut self, parts: &'p [Node]) -> Value {
        let parts = self.evaluate_all(parts);
        let width = parts.iter().map(Value::width).max().unwrap_or(1);
        let join = |index| {
            let parts: Vec<Value> = parts.iter().map(|part| part.choice(index)).collect();
            self.join(&parts, "")
        };
        (0..width).map(join).fold(Value::NOTHING, Value::or)
    }

    pub fn operate(&mut self, left: Value, operator: Operator, right: Value) -> Value {
        match operator {
            Operator::Either => left.or(right),
            Operator::Compare => Value::default(),
            _ => (0..left.width().max(right.width()))
                .map(|index| self.compute(left.choice(index), operator, right.choice(index)))
                .fold(Value::NOTHING, Value::or),
        }
    }

    /// The parts as one text.
    pub fn join(&mut self, parts: &[Value], separator: &str) -> Value {
        let mut taint = parts.iter().fold(Taint::default(), |all, part| all | self.taint_of(part));
        if !self.budget.afford(separator.len().saturating_mul(parts.len())) {
            return Value::unknown(taint);
        }
        let mut text = String::new();
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                text.push_str(separator);
            }
            let part = self.text_of(part);
            if !(&*part == HOLE && text.ends_with(HOLE)) {
                text.push_str(&part);
            }
        }
        if is_word(&text) && splits_word(parts) {
            taint |= Taint::of(SPLICED);
        }
        if text == HOLE { Value::unknown(taint) } else { Value::text(&text, taint) }
    }

    fn compute(&mut self, left: Value, operator: Operator, right: Value) -> Value {
        use Kind::{Number, Text};
        let mut taint = self.taint_of(&left) | self.taint_of(&right);
        if operator == Operator::Xor {
            taint |= Taint::of(DECODED);
        }
        // Going through binary data yields its bytes as numbers.
        let left = match (left.as_text(), operator, &right.kind) {
            (Some(byte), Operator::Xor | Operator::Subtract, Number(_)) if byte.len() <= 2 => byte
                .parse::<char>()
                .map_or(left.clone(), |c| Value::number(u32::from(c).into(), taint)),
            _ => left,
        };
        let is_list = |value| self.shaped(value, &Shape::List).is_some();
        match (&left.kind, operator, &right.kind) {
            (Number(left), _, Number(right)) => match arithmetic(*left, operator, *right) {
                Some(number) => Value::number(number, taint),
                None => Value::unknown(taint),
            },
            // The known bits of a file's mode.
            (Number(bits), Operator::Or, _) | (_, Operator::Or, Number(bits)) if *bits > 0 => {
                Value::number(*bits, taint)
            }
            (Text(_), Operator::Add, _) | (_, Operator::Add, Text(_)) => {
                self.join(&[left, right], "")
            }
            (_, Operator::Add, _) if is_list(&left) || is_list(&right) => {
                let items = [self.items_or_any(&left), self.items_or_any(&right)].concat();
                self.list(items)
            }
            (Text(_), Operator::Divide, _) | (_, Operator::Divide, Text(_)) => {
                self.join_path(&[left, right])
            }
            (Text(_), Operator::Remainder, _) => self.format_percent(&left, &right).tainted(taint),
            _ => Value::unknown(taint),
        }
    }
}

/// Libraries do derive `readFileSync` from `readFile`.
fn splits_word(parts: &[Value]) -> bool {
    let pieces = parts.iter().filter_map(Value::as_text);
    pieces.filter(|piece| !matches!(*piece, "" | "Sync")).count() > 1
}

fn arithmetic(left: i64, operator: Operator, right: i64) -> Option<i64> {
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::Remainder => left.checked_rem_euclid(right),
        Operator::And => Some(left & right),
        Operator::Or => Some(left | right),
        Operator::Xor => Some(left ^ right),
        _ => None,
    }
}
