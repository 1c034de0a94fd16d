//! Lists, records and streams, and how any value reads as text or as items.

use std::rc::Rc;

use super::Machine;
use crate::taint::Taint;
use crate::value::{HOLE, Kind, Object, Shape, Stream, Value};

/// How many values within an object are looked at for changes made after they were put in.
const TAINT_VISITS: usize = 24;

impl Machine<'_> {
    pub fn allocate(&mut self, shape: Shape) -> usize {
        self.heap.push(Object { shape, ..Object::default() });
        self.heap.len() - 1
    }

    pub fn list(&mut self, items: Vec<Value>) -> Value {
        let taint = items.iter().fold(Taint::default(), |all, item| all | self.shallow(item));

        self.heap.push(Object { shape: Shape::List, items, taint, ..Object::default() });
        Kind::Object(self.heap.len() - 1).into()
    }

    /// A stream to or from `target`. Reading it gives data with `taint`.
    pub fn stream(&mut self, stream: Stream, target: &str, taint: Taint) -> Value {
        let id = self.allocate(Shape::Stream(stream, target.into()));
        self.mix(id, taint);
        Kind::Object(id).into()
    }

    pub fn object_of(&self, value: &Value) -> Option<usize> {
        match &value.kind {
            Kind::Object(id) => Some(*id),
            Kind::Choice(choices) => choices.iter().rev().find_map(|one| self.object_of(one)),
            _ => None,
        }
    }

    /// The object, if it has this shape.
    pub fn shaped(&self, value: &Value, shape: &Shape) -> Option<usize> {
        self.object_of(value).filter(|&id| self.heap[id].shape == *shape)
    }

    pub fn stream_of(&self, value: &Value) -> Option<(Stream, Rc<str>)> {
        match &self.heap[self.object_of(value)?].shape {
            Shape::Stream(stream, target) => Some((*stream, target.clone())),
            _ => None,
        }
    }

    /// Notes that data was put into an object under no known key.
    pub fn mix(&mut self, id: usize, taint: Taint) {
        self.heap[id].taint |= taint;
        self.heap[id].loose |= taint;
    }

    pub fn push(&mut self, id: usize, item: Value) {
        let taint = self.shallow(&item);
        self.heap[id].taint |= taint;
        self.heap[id].items.push(item);
    }

    pub fn store(&mut self, id: usize, key: &Value, value: Value) {
        let taint = self.shallow(&value);
        let object = &mut self.heap[id];
        object.taint |= taint;
        let index = key.as_number().and_then(|index| usize::try_from(index).ok());
        if let Some(item) = index.and_then(|index| object.items.get_mut(index)) {
            *item = value;
        } else if let Some(name) = field_name(key).filter(|_| object.shape != Shape::List) {
            let field = object.fields.entry(name).or_insert(Value::NOTHING);
            *field = if self.variables.in_arm() { std::mem::take(field).or(value) } else { value };
        } else if index == Some(object.items.len()) {
            object.items.push(value);
        } else {
            self.mix(id, taint | key.taint);
        }
    }

    /// Copies into an object what `other` holds.
    pub fn absorb(&mut self, id: usize, other: &Value) {
        if self.heap[id].shape == Shape::List {
            return self.items_or_any(other).into_iter().for_each(|item| self.push(id, item));
        }
        match self.shaped(other, &Shape::Record) {
            Some(from) if self.budget.afford_items(self.heap[from].fields.len()) => {
                for (name, value) in self.heap[from].fields.clone() {
                    self.store(id, &Kind::Text(name).into(), value);
                }
                self.mix(id, self.heap[from].loose);
            }
            _ => self.mix(id, self.taint_of(other)),
        }
    }

    /// A list's items, a record's keys or a text's characters.
    pub fn items(&mut self, value: &Value) -> Option<Vec<Value>> {
        if let Kind::Text(text) = &value.kind {
            let character = |c: char| Value::text(c.encode_utf8(&mut [0; 4]), value.taint);
            let known = self.budget.afford_items(text.len()) && !text.contains(HOLE);
            return known.then(|| text.chars().map(character).collect());
        }
        let object = &self.heap[self.object_of(value)?];
        if !self.budget.afford_items(object.items.len() + object.fields.len()) {
            return None;
        }
        let taint = value.taint | object.loose;
        let key = |name: &Rc<str>| Value { kind: Kind::Text(name.clone()), taint };
        match object.shape {
            Shape::List => Some(object.items.iter().map(|i| i.clone().tainted(taint)).collect()),
            Shape::Record => Some(object.fields.keys().map(key).collect()),
            _ => None,
        }
    }

    /// The items, or else one unknown item that stands for them.
    pub fn items_or_any(&mut self, value: &Value) -> Vec<Value> {
        self.items(value).unwrap_or_else(|| vec![Value::unknown(self.taint_of(value))])
    }

    /// The value as part of a string, with a hole for what is unknown.
    pub fn text_of(&mut self, value: &Value) -> Rc<str> {
        let text = match &value.kind {
            Kind::Text(text) => text.clone(),
            Kind::Number(number) => number.to_string().into(),
            Kind::Choice(_) => return self.text_of(&value.choice(usize::MAX)),
            _ => match self.stream_of(value) {
                Some((Stream::Address, address)) => address,
                _ => HOLE.into(),
            },
        };
        if self.budget.afford(text.len()) { text } else { HOLE.into() }
    }

    /// The taint of a value and of all that it holds.
    pub fn taint_of(&self, value: &Value) -> Taint {
        self.gather(value, &mut { TAINT_VISITS })
    }

    fn gather(&self, value: &Value, visits: &mut usize) -> Taint {
        let mut taint = self.shallow(value);
        if let Some(object) = self.object_of(value).map(|id| &self.heap[id])
            && matches!(object.shape, Shape::List | Shape::Record)
        {
            for inner in object.items.iter().chain(object.fields.values()) {
                let Some(left) = visits.checked_sub(1) else { break };
                *visits = left;
                taint |= self.gather(inner, visits);
            }
        }
        taint
    }

    /// An instance is passed around for its methods, so its fields do not count.
    fn shallow(&self, value: &Value) -> Taint {
        match self.object_of(value).map(|id| &self.heap[id]) {
            Some(object) if !matches!(object.shape, Shape::Class | Shape::Instance) => {
                value.taint | object.taint
            }
            _ => value.taint,
        }
    }
}

/// The name of the field that a key selects, if it is known.
pub fn field_name(key: &Value) -> Option<Rc<str>> {
    match &key.kind {
        Kind::Text(name) if name.len() <= 256 && !name.contains(HOLE) => Some(name.clone()),
        Kind::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}
