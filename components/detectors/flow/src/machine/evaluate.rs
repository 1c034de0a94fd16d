//! Gives each kind of node its value.

use super::Machine;
use crate::taint::{DECODED, EMBEDDED, Taint};
use crate::tree::{Each, Node};
use crate::value::{Kind, Shape, Value};

/// A literal this long with no space in it is data that a reader cannot make out.
const BLOB_LENGTH: usize = 100;
/// So is a list of this many numbers.
const BLOB_ITEMS: usize = 48;
/// How many libraries may have all their members made visible.
const MAX_OPENED: usize = 32;

impl<'p> Machine<'p> {
    pub(super) fn evaluate(&mut self, node: &'p Node) -> Value {
        self.budget.steps += 1;
        self.depth += 1;
        let value = match node {
            Node::Unknown => Value::default(),
            Node::Nothing => Value::NOTHING,
            Node::Bool(truth) => Kind::Bool(*truth).into(),
            Node::Number(number) => Kind::Number(*number).into(),
            Node::Text(text) => {
                Value { kind: Kind::Text(text.clone()), taint: literal_taint(text) }
            }
            Node::Disguised(text) => Value::text(text, Taint::of(DECODED | EMBEDDED)),
            Node::Name(name) => self.variable(*name),
            Node::Import(path) => {
                self.run_module(path);
                self.import(path)
            }
            Node::ImportAll(path) => {
                if self.opened.len() < MAX_OPENED {
                    self.opened.push(path.clone());
                }
                Value::NOTHING
            }
            Node::Member(parts) => {
                let (owner, key) = (self.evaluate(&parts.0), self.evaluate(&parts.1));
                self.member(&owner, &key)
            }
            Node::Call(call) => self.call_node(call),
            Node::Chain(first, rest) => self.chain(first, rest),
            Node::Template(parts) => self.template(parts),
            Node::List(nodes) => {
                let items = self.evaluate_all(nodes);
                let is_blob = nodes.len() >= BLOB_ITEMS
                    && nodes.iter().all(|node| matches!(node, Node::Number(_)));
                self.list(items).tainted(Taint::of(if is_blob { EMBEDDED } else { 0 }))
            }
            Node::Record(entries) => Kind::Object(self.record(Shape::Record, entries)).into(),
            Node::Spread(inner) => self.evaluate(inner),
            Node::Function(function) => self.define(*function),
            Node::Class(class) => self.define_class(&class.bases, &class.members),
            Node::Assign(parts) => {
                let value = self.evaluate(&parts.1);
                self.assign(&parts.0, value.clone());
                value
            }
            Node::At(at, inner) => {
                let outer = std::mem::replace(&mut self.recorder.at, *at);
                let value = self.evaluate(inner);
                self.recorder.at = outer;
                value
            }
            Node::Block(nodes) => self.block(nodes),
            Node::Scope(scope) => {
                let outer = self.variables.open(self.variables.current, &scope.0);
                let value = self.block(&scope.1);
                self.variables.close(outer);
                value
            }
            Node::Branch(arms) => arms.iter().fold(Value::NOTHING, |value, arm| {
                value.or(self.maybe(|machine| machine.evaluate(arm)))
            }),
            Node::Each(each) => self.each(each),
            Node::Forever(body) => {
                let outer = std::mem::replace(&mut self.endless, true);
                self.evaluate(body);
                self.endless = outer;
                Value::NOTHING
            }
            Node::Return(result) => {
                let result = self.evaluate(result);
                self.returned = std::mem::take(&mut self.returned).or(result);
                Value::default()
            }
        };
        self.depth -= 1;
        value
    }

    pub(super) fn block(&mut self, nodes: &'p [Node]) -> Value {
        let waiting = self.deferred.len();
        let mut value = Value::NOTHING;
        for node in nodes {
            value = self.evaluate(node);
            for (arguments, data) in self.deferred.split_off(waiting) {
                self.call_back(&arguments, &data);
            }
        }
        value
    }

    /// The values of a list's items or a call's arguments.
    pub(super) fn evaluate_all(&mut self, nodes: &'p [Node]) -> Vec<Value> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            let value = self.evaluate(node);
            match node {
                Node::Spread(_) => values.extend(self.items_or_any(&value)),
                _ => values.push(value),
            }
        }
        values
    }

    pub(super) fn record(&mut self, shape: Shape, entries: &'p [(Node, Node)]) -> usize {
        let record = self.allocate(shape);
        for (key, node) in entries {
            let (key, value) = (self.evaluate(key), self.evaluate(node));
            match node {
                Node::Spread(_) => self.absorb(record, &value),
                _ => self.store(record, &key, value),
            }
        }
        record
    }

    /// Runs code that may or may not run.
    pub fn maybe(&mut self, run: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = self.variables.begin_arm();
        let endless = std::mem::take(&mut self.endless);
        let trusts_anyone = self.trusts_anyone;
        let value = run(self);
        self.trusts_anyone = trusts_anyone;
        self.endless = endless;
        self.variables.end_arm(outer);
        value
    }

    /// The list of what `body` gives for each item of `source` and its index. Known items are
    /// taken one by one while the budget lasts; one more pass stands for all that are not.
    pub fn iterate(
        &mut self,
        source: &Value,
        mut body: impl FnMut(&mut Self, Value, Value) -> Value,
    ) -> Value {
        let items = self.items(source).unwrap_or_default();
        let (count, acts) = (items.len(), self.acts);
        let mut results = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            if !self.budget.may_repeat(self.acts > acts) {
                break;
            }
            results.push(body(self, item, Kind::Number(index as i64).into()));
        }
        if results.is_empty() || results.len() < count {
            let any = Value::unknown(self.taint_of(source));
            results.push(self.maybe(|machine| body(machine, any, Value::default())));
        }
        self.list(results)
    }

    fn each(&mut self, each: &'p Each) -> Value {
        let source = self.evaluate(&each.source);
        self.iterate(&source, |machine, item, _| {
            machine.assign(&each.target, item);
            machine.evaluate(&each.body)
        })
    }
}

fn literal_taint(text: &str) -> Taint {
    let is_blob = (text.as_bytes().get(..BLOB_LENGTH))
        .is_some_and(|start| !start.iter().any(|byte| b" :(".contains(byte)));
    Taint::of(if is_blob { EMBEDDED } else { 0 })
}
