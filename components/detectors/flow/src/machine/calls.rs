//! Calling the script's own functions, and those that nothing is known about.

use super::Machine;
use super::heap::field_name;
use crate::taint::{COUNTED, DECODED, EMBEDDED, Taint, UNSURE};
use crate::tree::{Call, Function, Node, Parameter};
use crate::value::{Closure, Kind, Shape, Value};
use crate::{Action, Known};

/// No call is followed from deeper than this; the function is then judged by itself.
const MAX_DEPTH: usize = 120;
/// How often a function that only computes is evaluated for arguments that say nothing.
const BLIND_RUNS: u32 = 2;
/// How many parameters of a callback are given data.
const CALLBACK_ARGUMENTS: usize = 3;

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    /// The record of named arguments.
    pub keywords: Option<usize>,
}

/// What has been learnt about a function.
#[derive(Clone, Default)]
pub(super) struct Usage {
    latest: Option<Closure>,
    runs: u32,
    running: bool,
    /// Whether it has reached outside the process.
    acts: bool,
    /// What it first returned.
    result: Value,
}

impl Arguments {
    pub fn get(&self, index: usize) -> Value {
        self.positional.get(index).cloned().unwrap_or(Value::NOTHING)
    }

    /// The positional arguments from `index` on.
    pub fn after(&self, index: usize) -> &[Value] {
        self.positional.get(index..).unwrap_or_default()
    }
}

impl<'p> Machine<'p> {
    pub(super) fn call_node(&mut self, call: &'p Call) -> Value {
        let outer = std::mem::replace(&mut self.recorder.at, call.at);
        let (callee, key) = match &call.callee {
            Node::Member(parts) => (self.evaluate(&parts.0), Some(self.evaluate(&parts.1))),
            other => (self.evaluate(other), None),
        };
        let positional = self.evaluate_all(&call.arguments);
        let keywords =
            (!call.keywords.is_empty()).then(|| self.record(Shape::Record, &call.keywords));
        let arguments = Arguments { positional, keywords };
        let mut result = Value::NOTHING;
        for index in 0..callee.width() {
            result = result.or(match &key {
                Some(key) => self.call_method(callee.choice(index), key, &arguments),
                None => self.call(&callee.choice(index), &arguments),
            });
        }
        self.recorder.at = outer;
        result
    }

    pub fn call_with(&mut self, callee: &Value, positional: Vec<Value>) -> Value {
        self.call(callee, &Arguments { positional, keywords: None })
    }

    pub fn call(&mut self, callee: &Value, arguments: &Arguments) -> Value {
        if self.depth > 4 * MAX_DEPTH {
            return Value::unknown(self.taint_of_all(arguments));
        }
        self.depth += 1;
        let result = match &callee.kind {
            Kind::Closure(closure) => self.call_closure(*closure, arguments),
            Kind::Library(path) => self.call_library(path, arguments),
            Kind::Object(id) if self.heap[*id].shape == Shape::Class => {
                self.construct(*id, arguments)
            }
            Kind::Object(id) if self.heap[*id].shape == Shape::Getter => {
                let key = self.heap[*id].items.first().cloned().unwrap_or_default();
                self.member(&arguments.get(0), &key)
            }
            Kind::Resolver(id) => {
                self.push(*id, arguments.get(0));
                Value::NOTHING
            }
            Kind::Choice(_) if self.budget.may_repeat(false) => (0..callee.width())
                .map(|index| self.call(&callee.choice(index), arguments))
                .fold(Value::NOTHING, Value::or),
            _ => self.call_unknown(arguments).tainted(self.taint_of(callee)),
        };
        self.depth -= 1;
        result
    }

    /// The result is made of the arguments, and callbacks are called with the same.
    pub fn call_unknown(&mut self, arguments: &Arguments) -> Value {
        let result = Value::unknown(self.taint_of_all(arguments).without(UNSURE));
        let returned = self.call_back(arguments, &result);
        result.tainted(returned)
    }

    /// Calls each function among the arguments with `data`, and gives the taint of the results.
    pub fn call_back(&mut self, arguments: &Arguments, data: &Value) -> Taint {
        let is_closure = |value: &&Value| matches!(value.kind, Kind::Closure(_));
        let named = arguments.keywords.iter().flat_map(|&id| self.heap[id].fields.values());
        let callbacks: Vec<Value> =
            arguments.positional.iter().chain(named).filter(is_closure).cloned().collect();
        // A stream's listeners are called on the stream.
        let stream = self.stream_of(data).and(self.object_of(data));
        callbacks.into_iter().fold(Taint::default(), |taint, mut callback| {
            if let Kind::Closure(Closure { receiver: receiver @ None, .. }) = &mut callback.kind {
                *receiver = stream.map(|id| id as u32);
            }
            let data = vec![data.clone(); CALLBACK_ARGUMENTS];
            let result = self.maybe(|machine| machine.call_with(&callback, data));
            taint | self.taint_of(&result)
        })
    }

    pub fn taint_of_all(&self, arguments: &Arguments) -> Taint {
        let named = arguments.keywords.map(|id| self.heap[id].taint).unwrap_or_default();
        arguments.positional.iter().fold(named, |all, value| all | self.taint_of(value))
    }

    pub(super) fn define(&mut self, function: usize) -> Value {
        let scope = self.variables.capture();
        let closure = Closure { function: function as u32, scope, receiver: None };
        if self.functions[function].latest.replace(closure).is_none() {
            self.defined.push(function);
        }
        Kind::Closure(closure).into()
    }

    pub(super) fn define_class(&mut self, bases: &'p [Node], members: &'p [(Node, Node)]) -> Value {
        let bases = self.evaluate_all(bases);
        let class = self.record(Shape::Class, members);
        self.heap[class].parent = bases.iter().find_map(|base| self.shaped(base, &Shape::Class));
        // Methods that are never called share one instance, so that data can pass between them.
        let sample = self.instance(class) as u32;
        for member in self.heap[class].fields.values() {
            if let Kind::Closure(method) = member.kind {
                let bound = Closure { receiver: Some(sample), ..method };
                self.functions[method.function as usize].latest = Some(bound);
            }
        }
        Kind::Object(class).into()
    }

    pub(super) fn run_uncalled(&mut self) {
        let mut next = 0;
        while let Some(&function) = self.defined.get(next) {
            next += 1;
            if let Usage { runs: 0, latest: Some(closure), .. } = self.functions[function] {
                let count = self.program.functions[function].parameters.len();
                let arguments =
                    Arguments { positional: vec![Value::default(); count], keywords: None };
                self.maybe(|machine| machine.inline(closure, &arguments));
            }
        }
    }

    fn call_method(&mut self, receiver: Value, key: &Value, arguments: &Arguments) -> Value {
        let Some(name) = field_name(key) else {
            let callee = self.member(&receiver, key);
            return self.call(&callee, arguments);
        };
        let action = (self.language.method)(&name);
        let own = match receiver.kind {
            Kind::Object(id)
                if &*name == "constructor"
                    && self.heap[id].shape == Shape::Foreign
                    && is_code(arguments) =>
            {
                Some(self.library("Function"))
            }
            Kind::Object(id) => self.field(id, &name),
            // Any function's constructor makes a function out of text.
            Kind::Closure(_) | Kind::Unknown if &*name == "constructor" && is_code(arguments) => {
                Some(self.library("Function"))
            }
            Kind::Library(_) => Some(self.member(&receiver, key)).filter(|member| {
                let Kind::Library(path) = &member.kind else { return true };
                action.is_none() || (self.language.library)(path).is_some()
            }),
            _ => None,
        };
        if let Some(callee) = own {
            if let (Kind::Library(path), "constructor") = (&callee.kind, &*name) {
                self.check_hidden_name(path, key.taint);
            }
            return self.call(&callee, arguments);
        }
        let mut all = arguments.clone();
        all.positional.insert(0, receiver);
        match action {
            Some(action) => self.perform(action, &all),
            None => self.call_unknown_method(&all),
        }
    }

    /// An unknown method may also keep its arguments in its receiver, the first of them.
    pub fn call_unknown_method(&mut self, arguments: &Arguments) -> Value {
        let receiver = arguments.get(0);
        let rest = Arguments { positional: arguments.after(1).to_vec(), ..*arguments };
        let mut given = self.taint_of_all(&rest).without(UNSURE);
        if let Some(id) = self.shaped(&receiver, &Shape::Foreign) {
            // A constant that is fed to a decoder.
            if self.heap[id].taint.any(DECODED)
                && rest.get(0).as_text().is_some_and(|t| t.len() > 16)
            {
                given |= Taint::of(EMBEDDED);
            }
            self.mix(id, given);
        }
        let result = Value::unknown(self.taint_of(&receiver).without(UNSURE) | given);
        let is_stream = self.stream_of(&receiver).is_some();
        let returned = self.call_back(&rest, if is_stream { &receiver } else { &result });
        // A stream's methods are mostly chained.
        if is_stream { receiver } else { result.tainted(returned) }
    }

    fn call_library(&mut self, path: &str, arguments: &Arguments) -> Value {
        if let Some(Known::Does(action)) = (self.language.library)(path) {
            if action != Action::Program {
                return self.perform(action, arguments);
            }
            let mut words = arguments.clone();
            let name = path.rsplit('.').next().unwrap_or(path);
            words.positional.insert(0, Value::text(name, Taint::default()));
            return self.perform(action, &words);
        }
        self.check_tls_options(arguments);
        // A wrapper, such as `promisify`.
        if let [wrapped @ Value { kind: Kind::Library(_), .. }] = &arguments.positional[..] {
            return wrapped.clone();
        }
        let taint = self.call_unknown(arguments).taint;
        let made = self.allocate(Shape::Foreign);
        self.mix(made, taint);
        Kind::Object(made).into()
    }

    fn instance(&mut self, class: usize) -> usize {
        let instance = self.allocate(Shape::Instance);
        self.heap[instance].parent = Some(class);
        instance
    }

    fn construct(&mut self, class: usize, arguments: &Arguments) -> Value {
        let instance = self.instance(class);
        if let Some(constructor) = self.field(instance, self.language.constructor) {
            self.call(&constructor, arguments);
        }
        Kind::Object(instance).into()
    }

    fn call_closure(&mut self, closure: Closure, arguments: &Arguments) -> Value {
        let usage = &self.functions[closure.function as usize];
        let says_something = |value: &Value| {
            value.taint.any(!(UNSURE | COUNTED))
                || !matches!(value.kind, Kind::Unknown | Kind::Nothing)
        };
        let is_worthwhile = usage.acts
            || usage.runs < BLIND_RUNS
            || arguments.keywords.is_some()
            || arguments.positional.iter().any(says_something);
        // A function that is handed a library or a stream may act through it.
        let is_tool = |value: &Value| {
            matches!(&value.kind, Kind::Library(path) if (self.language.library)(path).is_some())
                || self.stream_of(value).is_some()
        };
        let acts = usage.acts || arguments.positional.iter().any(is_tool);
        let can_enter = !usage.running && self.depth < MAX_DEPTH;
        if can_enter && (usage.runs == 0 || (is_worthwhile && self.budget.may_repeat(acts))) {
            let result = self.inline(closure, arguments);
            // A bundler's helper that copies a library's members into an object.
            return match (arguments.get(0), self.object_of(&result)) {
                (library @ Value { kind: Kind::Library(_), .. }, Some(_)) => result.or(library),
                _ => result,
            };
        }
        if self.depth >= MAX_DEPTH && !arguments.positional.is_empty() {
            self.budget.refuse(acts || usage.runs == 0);
        }
        if arguments.positional.is_empty() {
            return usage.result.clone();
        }
        Value::unknown(self.taint_of_all(arguments).without(UNSURE))
    }

    fn inline(&mut self, closure: Closure, arguments: &Arguments) -> Value {
        let index = closure.function as usize;
        let function = &self.program.functions[index];
        self.functions[index].running = true;
        self.functions[index].runs += 1;
        self.budget.steps += function.locals.len();
        let acts = self.acts;
        let outer_result = std::mem::replace(&mut self.returned, Value::NOTHING);
        let outer = self.variables.open(closure.scope, &function.locals);
        self.bind(function, closure, arguments);
        self.block(&function.body);
        self.variables.close(outer);
        let result = std::mem::replace(&mut self.returned, outer_result);

        let usage = &mut self.functions[index];
        usage.running = false;
        usage.acts |= self.acts > acts;
        if usage.runs == 1 {
            usage.result = result.clone();
        }
        result
    }

    fn bind(&mut self, function: &'p Function, closure: Closure, arguments: &Arguments) {
        if let Some(name) = function.receiver {
            let receiver = closure.receiver.map(|id| Kind::Object(id as usize).into());
            self.variables.set(name, receiver.unwrap_or_default());
        }
        let mut positional = arguments.positional.iter().cloned();
        for parameter in &function.parameters {
            let (target, value) = match parameter {
                Parameter::One(target, default) => {
                    let named = match (target, arguments.keywords) {
                        (Node::Name(name), Some(id)) => {
                            self.field(id, &self.program.names[*name as usize])
                        }
                        _ => None,
                    };
                    let default = self.evaluate(default);
                    let value = match named.or_else(|| positional.next()) {
                        Some(given) if matches!(given.kind, Kind::Unknown) => default.or(given),
                        given => given.unwrap_or(default),
                    };
                    (target, value)
                }
                Parameter::Rest(target) => (target, self.list(positional.by_ref().collect())),
                Parameter::Keywords(target) => (
                    target,
                    arguments.keywords.map(|id| Kind::Object(id).into()).unwrap_or_default(),
                ),
            };
            self.assign(target, value);
        }
    }
}

fn is_code(arguments: &Arguments) -> bool {
    arguments.get(0).as_text().is_some_and(|text| text.bytes().take(256).any(|byte| byte == b'('))
}
