//! What is known of a value before the script runs.

use std::rc::Rc;

use arbitraitor_knowledge::text;

use crate::syntax::Block;
use crate::taint::{GUESSED, Secret, Taint, UNKNOWN};

/// A larger value becomes unknown, and keeps only where it came from.
pub const MAX_SIZE: usize = 8 << 20;
/// What an item of a list or object adds to its size.
const ITEM_SIZE: usize = 16;
const MAX_DEPTH: u8 = 16;
/// Stands for a part of a text that is not known.
pub const HOLE: &str = "…";

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub shape: Shape,
    pub taint: Taint,
    size: usize,
    depth: u8,
}

#[derive(Clone, Debug, Default)]
pub enum Shape {
    #[default]
    Null,
    /// Unknown parts are written `${name}` or [`HOLE`].
    Text(Rc<str>),
    Number(i64),
    Bytes(Rc<[u8]>),
    /// Never holds another list.
    List(Rc<[Value]>),
    Code(Rc<Block>),
    Type(Rc<str>),
    /// A table or an instance: its type's last name and its fields, in lower case.
    Object(Rc<str>, Rc<[(String, Value)]>),
}

impl Value {
    pub fn new(shape: Shape) -> Self {
        let mut value = Self::default();
        let mut hold = |item: &Self, name: &str| {
            value.taint.merge(&item.taint);
            value.size = value.size.saturating_add(item.size + name.len() + ITEM_SIZE);
            value.depth = value.depth.max(item.depth + 1);
        };
        match &shape {
            Shape::List(items) => items.iter().for_each(|item| hold(item, "")),
            Shape::Object(_, fields) => fields.iter().for_each(|(name, item)| hold(item, name)),
            Shape::Text(text) | Shape::Type(text) => value.size = text.len(),
            Shape::Bytes(bytes) => value.size = bytes.len(),
            Shape::Code(block) => value.size = block.source().len(),
            Shape::Null | Shape::Number(_) => {}
        }
        if value.size > MAX_SIZE || value.depth > MAX_DEPTH {
            return value.blurred();
        }
        Self { shape, ..value }
    }

    pub fn text(text: impl AsRef<str>) -> Self {
        Self::new(Shape::Text(text.as_ref().into()))
    }

    pub fn number(number: i64) -> Self {
        Self::new(Shape::Number(number))
    }

    pub fn unknown() -> Self {
        Self::text(HOLE).marked(UNKNOWN)
    }

    pub fn named_unknown(name: &str) -> Self {
        Self::text(format!("${{{name}}}")).marked(UNKNOWN)
    }

    pub fn array(values: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Shape::List(values.into_iter().flat_map(|value| value.items()).collect()))
    }

    /// No values give null, and one gives itself, as in a pipeline.
    pub fn list(values: impl IntoIterator<Item = Self>) -> Self {
        let mut values: Vec<Self> = values.into_iter().filter(|value| !value.is_null()).collect();
        if values.len() > 1 { Self::array(values) } else { values.pop().unwrap_or_default() }
    }

    pub fn object(kind: &str) -> Self {
        Self::new(Shape::Object(kind.into(), Rc::new([])))
    }

    /// Something unknown that was computed from `values`.
    pub fn derived<'a>(values: impl IntoIterator<Item = &'a Self>) -> Self {
        values.into_iter().fold(Self::unknown(), Self::tainted)
    }

    pub fn blurred(&self) -> Self {
        Self::unknown().tainted(self)
    }

    pub fn tainted(mut self, by: &Self) -> Self {
        self.taint.merge(&by.taint);
        self
    }

    pub fn marked(mut self, marks: u16) -> Self {
        self.taint.marks |= marks;
        self
    }

    pub fn secret(mut self, secret: Secret, name: &str) -> Self {
        self.taint.add_secret(secret, text::excerpt(name, 120).into());
        self
    }

    /// One value to stand for two possible ones: the more telling, with the taint of both.
    pub fn or(self, other: Self) -> Self {
        match (self.is_null(), other.is_null()) {
            (true, _) => other,
            (_, true) => self,
            _ if self.is_platform() && other.is_platform() && self.lower() != other.lower() => {
                Self::named_unknown("platform").tainted(&self).tainted(&other)
            }
            _ if other.rank() > self.rank() => other.tainted(&self).marked(GUESSED),
            _ => self.tainted(&other).marked(GUESSED),
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_null(&self) -> bool {
        matches!(self.shape, Shape::Null)
    }

    pub fn is_exact(&self) -> bool {
        !self.taint.has(UNKNOWN)
    }

    pub fn is_hole(&self) -> bool {
        matches!(&self.shape, Shape::Text(text) if &**text == HOLE)
    }

    /// The type of an instance, or the last name of a type; otherwise empty.
    pub fn kind(&self) -> &str {
        match &self.shape {
            Shape::Object(kind, _) | Shape::Type(kind) => kind.rsplit('.').next().unwrap_or(kind),
            _ => "",
        }
    }

    pub fn fields(&self) -> &[(String, Self)] {
        match &self.shape {
            Shape::Object(_, fields) => fields,
            _ => &[],
        }
    }

    pub fn field(&self, name: &str) -> Option<Self> {
        self.fields().iter().find(|(key, _)| key == name).map(|(_, value)| value.clone())
    }

    pub fn with_field(&self, name: &str, value: Self) -> Self {
        let others = self.fields().iter().filter(|(key, _)| key != name).cloned();
        let fields = others.chain([(name.to_owned(), value)]).collect();
        Self::new(Shape::Object(self.kind().into(), fields)).tainted(self)
    }

    /// The items of a list, or the value itself. Each also gets what was added to the whole.
    pub fn items(&self) -> Vec<Self> {
        match &self.shape {
            Shape::Null => Vec::new(),
            Shape::List(items) => {
                let own = items.iter().fold(0, |marks, item| marks | item.taint.marks);
                let plain =
                    items.iter().all(|i| i.taint.origin.is_none() && i.taint.secrets.is_empty());
                let mut added = if plain { self.taint.clone() } else { Taint::default() };
                added.marks = self.taint.marks & !own;
                let added = Self { taint: added, ..Self::default() };
                items.iter().map(|item| item.clone().tainted(&added)).collect()
            }
            _ => vec![self.clone()],
        }
    }

    pub fn as_number(&self) -> Option<i64> {
        match &self.shape {
            Shape::Number(number) if self.is_exact() => Some(*number),
            Shape::Text(text) => match text.trim().strip_prefix("0x") {
                Some(hex) => i64::from_str_radix(hex, 16).ok(),
                None => text.trim().parse().ok(),
            },
            _ => None,
        }
    }

    pub fn as_bytes(&self) -> Option<Vec<u8>> {
        match &self.shape {
            Shape::Bytes(bytes) => Some(bytes.to_vec()),
            Shape::List(items) => items.iter().map(|i| i.as_number()?.try_into().ok()).collect(),
            _ => None,
        }
    }

    /// The value as it would appear in a string.
    pub fn string(&self) -> String {
        match &self.shape {
            Shape::Null => String::new(),
            Shape::Text(text) | Shape::Type(text) => text.to_string(),
            Shape::Number(number) => number.to_string(),
            Shape::Bytes(bytes) => text::decode(bytes).text,
            Shape::List(items) => items.iter().map(Self::string).collect::<Vec<_>>().join(" "),
            Shape::Code(block) => block.source().to_owned(),
            Shape::Object(..) => self.field("path").map_or(HOLE.to_owned(), |path| path.string()),
        }
    }

    pub fn lower(&self) -> String {
        self.string().to_ascii_lowercase()
    }

    /// The value as it would appear in a file.
    pub fn lines(&self) -> Self {
        match &self.shape {
            Shape::List(items) if self.as_bytes().is_none() => {
                Self::text(items.iter().map(Self::string).collect::<Vec<_>>().join("\n"))
                    .tainted(self)
            }
            _ => self.clone(),
        }
    }

    /// Installers choose among these by machine, so showing any one of them would mislead.
    fn is_platform(&self) -> bool {
        const NAMES: &str = "${platform} x86 x64 x86_64 amd64 i386 i686 386 arm arm64 aarch64 win windows \
            linux darwin macos osx";
        self.size <= 16 && crate::words::listed(NAMES, &self.lower())
    }

    fn rank(&self) -> u8 {
        match &self.shape {
            Shape::Null | Shape::Number(_) => 0,
            Shape::Text(text) if text.is_empty() => 0,
            Shape::Text(text)
                if self.is_hole() || (text.starts_with("${") && text.ends_with('}')) =>
            {
                1
            }
            _ => 2,
        }
    }
}
