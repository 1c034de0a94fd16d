//! What a format requires of a document's values, as a table, and the check against it.

use crate::flaw::{Checked, Flaw};
use crate::tree::{Node, Value};
use crate::values;

pub enum Shape {
    Text,
    Bool,
    /// A whole number from 1.
    Count,
    /// One of these words, which spaces separate.
    OneOf(&'static str),
    /// Text that passes the test, and what to call such text.
    Like(fn(&str) -> bool, &'static str),
    /// The id of something of this kind.
    Ref(&'static str),
    List(&'static Shape),
    /// A list that is not empty.
    Filled(&'static Shape),
    /// A name that ends in `!` is required. Other fields than these are allowed.
    Record(&'static [(&'static str, Shape)]),
    /// The first for a list, else the second.
    ListOr(&'static Shape, &'static Shape),
    /// A shape that is defined elsewhere.
    Same(&'static Shape),
    /// A shape, and a rule that a table cannot state.
    Ruled(&'static Shape, fn(&Node) -> Checked),
}

pub const DATE: Shape = Shape::Like(values::is_date, "a date and time like 2026-01-31T12:00:00Z");
pub const TEXTS: Shape = Shape::List(&Shape::Text);
pub const URI: Shape = Shape::Like(values::is_uri, "a URI");

#[derive(Default)]
pub struct Checker<'a> {
    /// The format's version is later than the table's, so its enumerations may have grown.
    pub is_later: bool,
    /// Each [`Shape::Ref`] that was met, with its kind, for the format to resolve.
    pub references: Vec<(&'static str, &'a Node<'a>)>,
}

impl<'a> Checker<'a> {
    pub fn check(&mut self, node: &'a Node<'a>, shape: &Shape) -> Checked {
        let is_not = |what| Err(Flaw::at(node, format!("is not {what}")));
        match (shape, &node.value) {
            (Shape::Text, Value::Text(_)) | (Shape::Bool, Value::Bool(_)) => Ok(()),
            (Shape::Count, Value::Number(n)) if n.as_u64() >= Some(1) => Ok(()),
            (Shape::OneOf(words), Value::Text(text)) => {
                if self.is_later || words.split(' ').any(|word| word == text) {
                    return Ok(());
                }
                let words = values::cut(&words.replace(' ', ", "), 240);
                Err(Flaw::quoting(node, &format!("which is none of {words}")))
            }
            (Shape::Like(test, _), Value::Text(text)) if test(text) => Ok(()),
            (Shape::Like(_, what), Value::Text(_)) => {
                Err(Flaw::quoting(node, &format!("which is not {what}")))
            }
            (Shape::Ref(kind), Value::Text(_)) => {
                self.references.push((kind, node));
                Ok(())
            }
            (Shape::Filled(_), Value::List(items)) if items.is_empty() => {
                Err(Flaw::at(node, "is empty"))
            }
            (Shape::List(shape) | Shape::Filled(shape), Value::List(items)) => {
                items.iter().try_for_each(|item| self.check(item, shape))
            }
            (Shape::Record(fields), Value::Record(_)) => self.check_fields(node, fields),
            (Shape::ListOr(shape, _), Value::List(_))
            | (Shape::ListOr(_, shape) | Shape::Same(shape), _) => self.check(node, shape),
            (Shape::Ruled(shape, rule), _) => self.check(node, shape).and_then(|()| rule(node)),
            (Shape::Text | Shape::OneOf(_) | Shape::Like(..) | Shape::Ref(_), _) => is_not("text"),
            (Shape::Bool, _) => is_not("true or false"),
            (Shape::Count, _) => is_not("a whole number from 1"),
            (Shape::List(_) | Shape::Filled(_), _) => is_not("a list"),
            (Shape::Record(_), _) => is_not("an object"),
        }
    }

    fn check_fields(&mut self, node: &'a Node<'a>, fields: &[(&'static str, Shape)]) -> Checked {
        fields.iter().try_for_each(|(name, shape)| {
            let required = name.strip_suffix('!');
            match (node.get(required.unwrap_or(name)), required) {
                (field, _) if field.exists() => self.check(field, shape),
                (_, Some(name)) => Err(Flaw::missing(node, name)),
                (_, None) => Ok(()),
            }
        })
    }
}

/// A rule: `record` has at least one of `fields`.
pub fn any_of(record: &Node, fields: &[&str]) -> Checked {
    if fields.iter().any(|field| record.get(field).exists()) {
        return Ok(());
    }
    Err(Flaw::at(record, format!("needs `{}`", fields.join("` or `"))))
}

/// A rule: `record` does not have both fields.
pub fn not_both(record: &Node, [one, other]: [&str; 2]) -> Checked {
    if record.get(one).exists() && record.get(other).exists() {
        return Err(Flaw::at(record, format!("has both `{one}` and `{other}`")));
    }
    Ok(())
}
