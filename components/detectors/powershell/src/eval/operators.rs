//! Unary and binary operators, and indexing.

use super::{Evaluator, strings};
use crate::syntax::Node;
use crate::taint::{ASSEMBLED, DECODED, PICKED, RANDOM};
use crate::value::{MAX_SIZE, Shape, Value};

/// A longer range is unknown.
const MAX_RANGE: u64 = 8192;
/// Picking this many letters out of a text, as reversing it does, counts as decoding.
const SHORTEST_CIPHER: usize = 6;

impl Evaluator<'_> {
    pub(super) fn chain(&mut self, first: &Node, rest: &[(String, Node)]) -> Value {
        let mut left = self.evaluate(first);
        let mut rest = rest.iter().peekable();
        while let Some((operator, node)) = rest.next() {
            let mut right = self.evaluate(node);
            if operator == "+" && matches!(left.shape, Shape::Text(_)) {
                // Joining a run of `+` at once keeps a long concatenation linear.
                let mut parts = vec![right];
                while let Some((_, node)) = rest.next_if(|(operator, _)| operator == "+") {
                    parts.push(self.evaluate(node));
                }
                right = strings::join(&parts, "");
            } else if matches!(operator.as_str(), "like" | "match" | "eq") {
                self.compared(&left, &right);
                if operator == "match" {
                    self.bind_variable("Matches", left.blurred());
                }
            }
            left = binary(operator, left, right);
            if !self.charge(left.size()) {
                break;
            }
        }
        left
    }
}

pub fn unary(operator: &str, operand: Value) -> Value {
    match (operator, operand.as_number()) {
        ("-", Some(number)) => Value::number(number.wrapping_neg()),
        ("+", Some(number)) => Value::number(number),
        (",", _) => operand.as_bytes().map_or(operand.clone(), |bytes| {
            Value::new(Shape::Bytes(bytes.into())).tainted(&operand)
        }),
        // What an error handler puts out is mostly a message, and a poor guess at a result.
        ("catch", _) => {
            if operand.is_null() {
                operand
            } else {
                operand.blurred()
            }
        }
        ("join", _) => strings::join(&operand.items(), ""),
        ("split", _) => strings::split(&operand, &[' ', '\n']),
        _ => Value::unknown(),
    }
}

pub fn binary(operator: &str, left: Value, right: Value) -> Value {
    match (operator, &left.shape) {
        ("+", Shape::Null) => right,
        ("??", _) => left.or(right),
        ("+", Shape::List(_)) => Value::array([left, right]),
        ("+", Shape::Text(_)) => strings::join(&[left, right], ""),
        ("+", Shape::Object(kind, fields)) => {
            let fields = [fields, right.fields()].concat();
            Value::new(Shape::Object(kind.clone(), fields.into())).tainted(&right)
        }
        ("*", Shape::Text(text)) => match right.as_number().and_then(|n| usize::try_from(n).ok()) {
            Some(count) if count.saturating_mul(text.len()) < MAX_SIZE / 64 => {
                Value::text(text.repeat(count)).tainted(&left)
            }
            _ => left.blurred(),
        },
        ("f", _) => strings::format(&left, &right.items()),
        ("join", _) => strings::join(&left.items(), &right.string()),
        ("replace", _) => strings::replace_pattern(&left, &right.items()),
        ("split", _) => strings::split_pattern(&left, &right),
        ("as", _) => super::conversions::cast(&right.string(), left),
        ("+" | "-" | "*" | "/" | "%" | ".." | "band" | "bor" | "bxor" | "shl" | "shr", _) => {
            let numbers = left.as_number().zip(right.as_number());
            let result = numbers.and_then(|(left, right)| arithmetic(operator, left, right));
            let result = result.unwrap_or_else(Value::unknown).tainted(&left).tainted(&right);
            if operator == "bxor" { result.marked(DECODED) } else { result }
        }
        // Compared with a list, an operator filters it.
        (_, Shape::List(_)) => left,
        _ => Value::unknown(),
    }
}

pub fn index(target: &Value, indexes: &Value) -> Value {
    let (items, marks) = match &target.shape {
        Shape::Object(..) => {
            let unknown = || Value::derived([target]);
            return target.field(&indexes.lower()).unwrap_or_else(unknown);
        }
        Shape::Text(_) if target.is_exact() => (strings::characters(target).items(), ASSEMBLED),
        Shape::List(_) => (target.items(), 0),
        // The first of an unknown number of paths or replies is much like any of them.
        _ if indexes.as_number().is_some() => return target.clone(),
        _ if is_scattered(indexes) => return target.blurred().marked(PICKED),
        _ => return target.blurred(),
    };
    let pick = |index: Value| {
        let index = index.as_number()?;
        let from_start = if index < 0 { index + items.len() as i64 } else { index };
        Some(items.get(usize::try_from(from_start).ok()?).cloned().unwrap_or_default())
    };
    match indexes.items().into_iter().map(pick).collect::<Option<Vec<_>>>() {
        Some(picked) if marks != 0 && picked.len() >= SHORTEST_CIPHER => {
            Value::list(picked).marked(marks | DECODED)
        }
        Some(picked) => Value::list(picked).marked(marks),
        None if indexes.taint.has(RANDOM) && marks != 0 => indexes.blurred(),
        // Unknown letters picked from known text spell something that cannot be read.
        None if marks != 0 => target.blurred().marked(DECODED),
        None => items.into_iter().fold(Value::default(), Value::or),
    }
}

/// Whether these are several positions that do not make a slice.
fn is_scattered(indexes: &Value) -> bool {
    let positions: Vec<i64> = indexes.items().iter().filter_map(Value::as_number).collect();
    positions.windows(2).any(|pair| pair[0].abs_diff(pair[1]) != 1)
}

fn arithmetic(operator: &str, left: i64, right: i64) -> Option<Value> {
    Some(Value::number(match operator {
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "band" => left & right,
        "bor" => left | right,
        "bxor" => left ^ right,
        "shl" => left.checked_shl(right.try_into().ok()?)?,
        "shr" => left.checked_shr(right.try_into().ok()?)?,
        _ if left.abs_diff(right) > MAX_RANGE => return None,
        _ if left <= right => return Some(Value::array((left..=right).map(Value::number))),
        _ => return Some(Value::array((right..=left).rev().map(Value::number))),
    }))
}
