//! Calling functions and script blocks.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::{BASE_STEPS, Call, Evaluator, variables};
use crate::syntax::Block;
use crate::taint::UNKNOWN;
use crate::value::{Shape, Value};

/// After this many calls of one function, a call with the same arguments is not repeated.
const FRESH_CALLS: usize = 8;
/// What a call or one pass of a loop costs, in steps.
const BLOCK_STEPS: usize = 4;
/// How many times a function may be active at once.
const MAX_RECURSION: usize = 2;
/// A loop over a known list is unrolled while items times body bytes stay under this.
const MAX_UNROLLED: usize = 150_000;

#[derive(Default)]
pub struct Calls {
    /// Functions and script blocks that may never be called. Holding them also keeps their
    /// addresses, which `results` is keyed by, from being used again.
    defined: Vec<Rc<Block>>,
    /// How many of `defined` have been checked for that.
    checked: usize,
    active: Vec<Rc<Block>>,
    results: BTreeMap<(*const Block, u64), Value>,
}

impl Evaluator<'_> {
    pub(super) fn define(&mut self, name: Option<&String>, block: &Rc<Block>) -> Value {
        if block.runs.get() == 0 {
            self.calls.defined.push(block.clone());
        }
        let Some(name) = name else { return Value::new(Shape::Code(block.clone())) };
        self.functions.insert(name.clone(), block.clone());
        Value::default()
    }

    /// Judges what nothing called, with unknown arguments.
    pub(super) fn run_uncalled(&mut self) {
        while let Some(block) = self.calls.defined.get(self.calls.checked).cloned() {
            self.calls.checked += 1;
            if block.runs.get() == 0 {
                self.call_function(&block, &Call::default());
            }
        }
    }

    /// Runs `block` in a scope of its own.
    pub(super) fn call_function(&mut self, block: &Rc<Block>, call: &Call) -> Value {
        let key = (Rc::as_ptr(block), self.fingerprint(call));
        if block.runs.get() >= FRESH_CALLS
            && let Some(result) = self.calls.results.get(&key)
        {
            return result.clone();
        }
        if self.calls.active.iter().filter(|other| Rc::ptr_eq(other, block)).count()
            >= MAX_RECURSION
        {
            return call.derived();
        }
        self.calls.active.push(block.clone());
        self.scopes.push(variables::Scope::new());
        let result = self.run_block(block, call);
        self.scopes.pop();
        self.calls.active.pop();
        self.calls.results.insert(key, result.clone());
        result
    }

    /// Runs `block` in the current scope. Of its outputs, a later one is preferred.
    pub(super) fn run_block(&mut self, block: &Rc<Block>, call: &Call) -> Value {
        let at = self.evidence.at;
        block.runs.set(block.runs.get() + 1);
        if !self.spend(BLOCK_STEPS) {
            return Value::unknown();
        }
        self.bind_parameters(block, call);
        let output = self.deeper(|this| {
            this.evaluate_all(&block.body).into_iter().rev().fold(Value::default(), Value::or)
        });
        self.evidence.at = at;
        output
    }

    /// Runs `body` for each item, or once for all of them if that would cost too much.
    pub(super) fn each(&mut self, variable: &str, items: &Value, body: &Rc<Block>) -> Value {
        let mut list = items.items();
        let affordable = list.len().saturating_mul(body.source().len()) <= MAX_UNROLLED
            && (self.steps > BASE_STEPS / 2 || list.len() <= FRESH_CALLS);
        if list.is_empty() || !affordable {
            list = vec![items.blurred()];
        }
        let outer = self.looping;
        self.looping |= !items.is_exact() || !affordable;
        let mut outputs = Vec::new();
        for item in list {
            self.bind_variable(variable, item);
            outputs.push(self.run_block(body, &Call::default()));
        }
        self.looping = outer;
        let result = Value::list(outputs);
        if affordable || result.is_null() { result } else { result.marked(UNKNOWN) }
    }

    fn bind_parameters(&mut self, block: &Block, call: &Call) {
        let lower = |is_switch| -> Vec<String> {
            let chosen =
                block.parameters.iter().filter(|parameter| parameter.is_switch == is_switch);
            chosen.map(|parameter| parameter.name.to_ascii_lowercase()).collect()
        };
        if !self.charge(block.parameters.len().saturating_mul(call.arguments.len() + 16)) {
            return;
        }
        let names = lower(false);
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let (bound, rest) = call.bind_all(&names, &lower(true).join(" "));
        let mut bound = bound.into_iter();
        let mut given = Vec::new();
        for parameter in &block.parameters {
            let passed = if parameter.is_switch { None } else { bound.next().flatten() };
            given.extend(passed.clone().map(|value| (parameter.name.to_ascii_lowercase(), value)));
            let default = parameter.default.as_ref().map(|default| self.evaluate(default));
            // An empty default means "the caller will say".
            let default = default.filter(|value| value.size() > 0 || value.as_number().is_some());
            self.bind_variable(&parameter.name, passed.or(default).unwrap_or(call.input.clone()));
        }
        if !call.arguments.is_empty() {
            let rest = if block.parameters.is_empty() { call.words() } else { rest };
            self.bind_variable("args", Value::array(rest));
            let given = Value::new(Shape::Object("hashtable".into(), given.into()));
            self.bind_variable("PSBoundParameters", given);
        }
        if !call.input.is_null() {
            self.bind_variable("_", call.input.clone());
            self.bind_variable("input", call.input.clone());
        }
    }

    fn fingerprint(&self, call: &Call) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.setting.hash(&mut hasher);
        for word in call.words().iter().chain([&call.input]) {
            (word.string(), &word.taint).hash(&mut hasher);
            word.fields().iter().for_each(|(_, field)| field.string().hash(&mut hasher));
        }
        hasher.finish()
    }
}
