//! What is known about a value.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::taint::{DOWNLOADED, EMBEDDED, SOCKET, Taint, UNSURE};

/// Stands for an unknown part of a text.
pub const HOLE: &str = "…";
/// Stands for the socket of the SSH agent.
pub const AGENT: &str = "${SSH_AUTH_SOCK}";
/// The most alternatives that a value keeps. Later ones replace earlier ones.
const MAX_CHOICES: usize = 6;

#[derive(Clone, Default)]
pub struct Value {
    pub kind: Kind,
    pub taint: Taint,
}

#[derive(Clone, Default)]
pub enum Kind {
    #[default]
    Unknown,
    Nothing,
    Bool(bool),
    Number(i64),
    Text(Rc<str>),
    /// Something outside the script, by dotted path.
    Library(Rc<str>),
    Environment,
    /// An index into the heap.
    Object(usize),
    Closure(Closure),
    /// A function that stores its argument in an object: a promise's `resolve`.
    Resolver(usize),
    /// One of several, none of which is a choice itself.
    Choice(Rc<[Value]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Closure {
    pub function: u32,
    pub scope: u32,
    /// The object that it was taken from.
    pub receiver: Option<u32>,
}

/// A value that can change in place.
#[derive(Default)]
pub struct Object {
    pub shape: Shape,
    pub items: Vec<Value>,
    pub fields: BTreeMap<Rc<str>, Value>,
    /// The class, or the base class.
    pub parent: Option<usize>,
    /// Of all that was ever put in.
    pub taint: Taint,
    /// Of what was put in under no known key.
    pub loose: Taint,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Record,
    List,
    Class,
    Instance,
    /// A function that looks up its one item in its argument.
    Getter,
    /// Made by a library that the tables do not know.
    Foreign,
    /// With its path, address or command line.
    Stream(Stream, Rc<str>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    File,
    Archive,
    /// A URL object, to which query parameters are written.
    Address,
    Request,
    Socket,
    Process,
    Digest,
    Registry,
}

impl Value {
    pub const NOTHING: Self = Self { kind: Kind::Nothing, taint: Taint { marks: 0, origin: 0 } };

    pub fn unknown(taint: Taint) -> Self {
        Self { kind: Kind::Unknown, taint }
    }

    pub fn text(text: &str, taint: Taint) -> Self {
        Self { kind: Kind::Text(text.into()), taint }
    }

    pub fn number(number: i64, taint: Taint) -> Self {
        Self { kind: Kind::Number(number), taint }
    }

    pub fn tainted(mut self, taint: Taint) -> Self {
        self.taint |= taint;
        self
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            Kind::Choice(choices) => choices.iter().rev().find_map(Self::as_text),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<i64> {
        match self.kind {
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self.kind, Kind::Nothing)
    }

    /// How many alternatives it has.
    pub fn width(&self) -> usize {
        self.choices().len()
    }

    /// An alternative; past the end, the last.
    pub fn choice(&self, index: usize) -> Self {
        let choices = self.choices();
        choices[index.min(choices.len() - 1)].clone().tainted(self.taint)
    }

    /// Either of two values.
    pub fn or(self, other: Self) -> Self {
        let mut taint = self.taint | other.taint;
        if matches!(self.kind, Kind::Unknown) || matches!(other.kind, Kind::Unknown) {
            taint |= Taint::of(UNSURE);
        }
        let kind = match (&self.kind, &other.kind) {
            (_, Kind::Nothing) => self.kind,
            (Kind::Nothing, _) => other.kind,
            (left, right) if left.is(right) => self.kind,
            (Kind::Number(_), Kind::Number(_)) | (Kind::Bool(_), Kind::Bool(_)) => Kind::Unknown,
            (Kind::Unknown, Kind::Number(_) | Kind::Bool(_))
            | (Kind::Number(_) | Kind::Bool(_), Kind::Unknown) => Kind::Unknown,
            (Kind::Unknown, _) if !self.may_be_code_beside(&other) => other.kind,
            (_, Kind::Unknown) if !other.may_be_code_beside(&self) => self.kind,
            _ => {
                let is_new = |new: &&Self| !self.choices().iter().any(|old| old.kind.is(&new.kind));
                let all: Vec<Self> = (self.choices().iter())
                    .chain(other.choices().iter().filter(is_new))
                    .cloned()
                    .collect();
                Kind::Choice(all[all.len().saturating_sub(MAX_CHOICES)..].into())
            }
        };
        Self { kind, taint }
    }

    /// An unknown alternative is dropped, unless a harmless text could then be mistaken for it.
    fn may_be_code_beside(&self, other: &Self) -> bool {
        self.taint.any(DOWNLOADED | SOCKET | EMBEDDED) && other.as_text().is_some()
    }

    fn choices(&self) -> &[Self] {
        match &self.kind {
            Kind::Choice(choices) => choices,
            _ => std::slice::from_ref(self),
        }
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self { kind, taint: Taint::default() }
    }
}

impl Kind {
    /// Whether both are certainly the same. It takes constant time, so long texts may be missed.
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) | (Self::Environment, Self::Environment) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Number(left), Self::Number(right)) => left == right,
            (Self::Text(left), Self::Text(right)) | (Self::Library(left), Self::Library(right)) => {
                Rc::ptr_eq(left, right) || (left.len() < 256 && left == right)
            }
            (Self::Object(left), Self::Object(right)) => left == right,
            (Self::Closure(left), Self::Closure(right)) => left == right,
            (Self::Choice(left), Self::Choice(right)) => Rc::ptr_eq(left, right),
            _ => false,
        }
    }
}

/// The bytes that a text stands for: one for each character if it can be binary data.
pub fn to_bytes(text: &str) -> Vec<u8> {
    let narrow: Option<Vec<u8>> = text.chars().map(|c| u8::try_from(c).ok()).collect();
    narrow.unwrap_or_else(|| text.as_bytes().to_vec())
}

/// Whether a text could be the name of a function or a library.
pub fn is_word(text: &str) -> bool {
    text.len() <= 32 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Binary data as a text.
pub fn from_bytes(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| char::from(byte)).collect()
}
