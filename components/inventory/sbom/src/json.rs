//! Parses JSON into a tree. A repeated key is refused, since readers disagree on which one counts.

use std::{borrow::Cow, collections::BTreeSet, fmt};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::flaw::{Checked, Flaw};
use crate::tree::{self, Node, Value};
use crate::values::cut;

pub fn parse(text: &str) -> Checked<Node<'_>> {
    let mut parser = Parser { count: 0, repeated: None };
    let mut input = serde_json::Deserializer::from_str(text);
    let parsed = parser.deserialize(&mut input).and_then(|root| input.end().map(|()| root));
    tree::bound(parser.count)?;
    let root = parsed.map_err(|error| Flaw::Whole(format!("its JSON is malformed: {error}")))?;
    match parser.repeated {
        Some(flaw) => Err(locate(flaw, &root)),
        None => Ok(root),
    }
}

/// Puts a flaw's place in words: `components[3].name`.
pub fn locate(flaw: Flaw, root: &Node) -> Flaw {
    let Flaw::At { place, field, why } = flaw else { return flaw };
    let mut path = String::new();
    let mut node = root;
    while let Some((index, child)) =
        node.children().enumerate().take_while(|(_, child)| child.place <= place).last()
    {
        path += &match node.fields().get(index) {
            Some((key, _)) => format!(".{}", cut(key, 40)),
            None => format!("[{index}]"),
        };
        node = child;
    }
    path.extend(field.map(|field| format!(".{field}")));
    Flaw::Whole(match path.strip_prefix('.') {
        Some(path) => format!("`{path}` {why}"),
        None => format!("it {why}"),
    })
}

struct Parser {
    count: u32,
    repeated: Option<Flaw>,
}

impl<'a> DeserializeSeed<'a> for &mut Parser {
    type Value = Node<'a>;

    fn deserialize<D: Deserializer<'a>>(self, input: D) -> Result<Node<'a>, D::Error> {
        let place = self.count;
        self.count += 1;
        tree::bound(self.count).map_err(|_| Error::custom("too many values"))?;
        Ok(Node { place, value: input.deserialize_any(self)? })
    }
}

impl<'a> Visitor<'a> for &mut Parser {
    type Value = Value<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value<'a>, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value<'a>, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value<'a>, E> {
        Ok(Value::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value<'a>, E> {
        Ok(Value::Number(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value<'a>, E> {
        Ok(serde_json::Number::from_f64(value).map_or(Value::Null, Value::Number))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Value<'a>, E> {
        Ok(Value::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value<'a>, E> {
        Ok(Value::Text(Cow::Owned(text.into())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut input: A) -> Result<Value<'a>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(&mut *self)? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut input: A) -> Result<Value<'a>, A::Error> {
        let place = self.count - 1;
        let mut fields = Vec::new();
        while let Some(Node { value: Value::Text(key), .. }) = input.next_key_seed(&mut *self)? {
            // A key is not a value.
            self.count -= 1;
            fields.push((key, input.next_value_seed(&mut *self)?));
        }
        fields.shrink_to_fit();
        let mut keys = BTreeSet::<&str>::new();
        if let Some((key, _)) = fields.iter().find(|(key, _)| !keys.insert(key)) {
            let why = format!("has the key `{}` twice", cut(key, 40));
            self.repeated.get_or_insert(Flaw::At { place, field: None, why });
        }
        Ok(Value::Record(fields))
    }
}
