//! A parsed document, whose values know where they came from.

use std::borrow::Cow;

use crate::flaw::{Checked, Flaw};

/// This bounds memory. An SBOM of 16 MiB from a real tool holds well under half as many.
const MAX_VALUES: u32 = 2_000_000;

pub struct Node<'a> {
    /// In JSON, how many values start before it; in tag-value, its line.
    pub place: u32,
    pub value: Value<'a>,
}

pub enum Value<'a> {
    /// Also stands for what is absent.
    Null,
    Bool(bool),
    Number(serde_json::Number),
    Text(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Record(Vec<Field<'a>>),
}

pub type Field<'a> = (Cow<'a, str>, Node<'a>);

static ABSENT: Node = Node { place: 0, value: Value::Null };

/// What is absent, or of another type, reads as empty: the shape has been checked by then.
impl<'a> Node<'a> {
    pub fn exists(&self) -> bool {
        !matches!(self.value, Value::Null)
    }

    pub fn get(&self, key: &str) -> &Self {
        self.fields().iter().find(|(name, _)| name == key).map_or(&ABSENT, |(_, node)| node)
    }

    /// Follows keys that are joined by dots.
    pub fn at(&self, path: &str) -> &Self {
        path.split('.').fold(self, Self::get)
    }

    pub fn fields(&self) -> &[Field<'a>] {
        if let Value::Record(fields) = &self.value { fields } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn list(&self, path: &str) -> &[Self] {
        self.at(path).items()
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.items().iter().chain(self.fields().iter().map(|(_, node)| node))
    }

    pub fn str(&self) -> &str {
        if let Value::Text(text) = &self.value { text } else { "" }
    }

    /// The text at `path`, unless it is blank.
    pub fn text(&self, path: &str) -> Option<&str> {
        Some(self.at(path).str().trim()).filter(|text| !text.is_empty())
    }

    /// The first of `paths` that has text.
    pub fn first(&self, paths: &[&str]) -> Option<&str> {
        paths.iter().find_map(|path| self.text(path))
    }
}

/// Refuses a document with more than `count` values, if that is too many.
pub fn bound(count: u32) -> Checked {
    if count > MAX_VALUES {
        return Err(Flaw::TooMuch("holds more than 2,000,000 values"));
    }
    Ok(())
}
