//! Dispatches commands, and evaluates the ones that only shape data.

use arbitraitor_knowledge::glob;

use super::call::Passed;
use super::names::command_named;
use super::{Call, Evaluator, filters, strings};
use crate::rules;
use crate::syntax::{Argument, Node};
use crate::taint::RANDOM;
use crate::value::{Shape, Value};

/// Roughly what looking a command up costs, in bytes handled.
const DISPATCH_COST: usize = 96;

impl Evaluator<'_> {
    pub(super) fn command(&mut self, name: &Node, arguments: &[Argument], input: Value) -> Value {
        let mut call = Call::plain(self.evaluate(name), []);
        call.input = input;
        for argument in arguments {
            match argument {
                Argument::Plain(node) => call.arguments.push(Passed::Plain(self.evaluate(node))),
                Argument::Named(name, node) => {
                    let value = node.as_ref().map(|node| self.evaluate(node));
                    call.arguments.push(Passed::Named(name.clone(), value));
                }
                Argument::Splat(name) => {
                    let value = self.variable(name);
                    self.charge(value.size());
                    call.arguments.extend(splat(&value));
                }
            }
        }
        self.evidence.at = name.at;
        if matches!(call.path.shape, Shape::Code(_)) || call.path.kind() == "scriptblock" {
            return self.invoke(&call.path, &call);
        }
        self.dispatch(call)
    }

    /// Evaluates a command by its name.
    pub fn dispatch(&mut self, mut call: Call) -> Value {
        if !self.charge(DISPATCH_COST) {
            return Value::unknown();
        }
        self.resolve(&mut call);
        // A function of the same name may be defined on a branch that is never taken.
        let function = self.functions.get(&call.name).cloned();
        let output = function.map(|function| self.call_function(&function, &call));
        let built_in = self.data_command(&call).or_else(|| self.acting_command(&call));
        match (output, built_in) {
            (Some(output), built_in) => output.or(built_in.unwrap_or_default()),
            (None, Some(output)) => output,
            (None, None) => self.unknown_command(&call),
        }
    }

    /// Runs a script block, whether written as one or made from text.
    pub(super) fn invoke(&mut self, code: &Value, call: &Call) -> Value {
        self.run_code(&code.field("text").unwrap_or(code.clone()), call)
    }

    fn data_command(&mut self, call: &Call) -> Option<Value> {
        Some(match call.name.as_str() {
            "write-host" | "write-verbose" | "write-debug" | "write-warning" | "write-error"
            | "write-information" | "write-progress" | "out-null" | "out-host" | "start-sleep" => {
                Value::default()
            }
            "test-path" | "measure-object" => Value::unknown(),
            "get-random" => Value::unknown().marked(RANDOM),
            "set-clipboard" if self.looping => {
                self.raise(rules::SURVEILLANCE, "It keeps replacing what is on the clipboard.");
                Value::default()
            }
            "write-output" => call.or_input(Value::list(call.words())),
            "out-string" => call.input.lines(),
            "select-object" if call.has("first") || call.has("last") => {
                filters::narrowed(&call.input, &call.line())
            }
            "sort-object" | "select-object" | "resolve-path" | "convert-path" => {
                call.input.clone().or(call.bind(["path literalpath"])[0].clone())
            }
            "invoke-expression" => {
                let [code] = call.bind(["command"]);
                self.run_code(&call.or_input(code), &Call::default())
            }
            "invoke-command" | "start-job" | "start-threadjob" => {
                let [code, arguments] = call.bind(["scriptblock", "argumentlist args"]);
                self.invoke(&code, &Call::plain(Value::default(), arguments.items()))
            }
            "foreach-object" => self.for_each(&call.input, &call.words()),
            "where-object" => {
                self.for_each(&call.input, &call.words());
                filters::narrowed(&call.input, &call.line())
            }
            "set-location" | "pop-location" => {
                self.folder = call.words().pop().unwrap_or_default();
                Value::default()
            }
            "join-path" => {
                let (_, mut parts) =
                    call.bind_all(&[], "path childpath additionalchildpath resolve");
                parts.splice(..0, call.input.items());
                let named = call.bind(["path", "childpath"]);
                strings::join(
                    if parts.len() > 2 || named[1].is_null() { &parts } else { &named },
                    "\\",
                )
            }
            "split-path" => {
                let [path] = call.bind(["path literalpath"]);
                strings::split_path(&call.or_input(path), call.has("leaf"))
            }
            "new-object" => {
                let [kind, arguments] = call.bind(["typename comobject", "argumentlist args"]);
                self.construct(&kind, &arguments.items())
            }
            "get-command" => command_named(&call.bind(["name"])[0]),
            "set-alias" | "new-alias" => {
                let [name, target] = call.bind(["name", "value"]);
                let mut target = Call::plain(target, []);
                self.resolve(&mut target);
                self.aliases.insert(name.lower(), target.name);
                Value::default()
            }
            "set-item" | "new-item" => {
                let [path, value] = call.bind(["path", "value"]);
                let name = path.lower().strip_prefix("function:")?.replace('\\', "");
                let Shape::Code(block) = &value.shape else { return None };
                self.define(Some(&name), block)
            }
            "set-variable" | "new-variable" => {
                let [name, value] = call.bind(["name", "value"]);
                self.set_variable(&name.string(), call.or_input(value));
                Value::default()
            }
            "get-variable" => match call.bind(["name"])[0].lower() {
                // Scripts pick letters out of this variable's name to spell a command.
                name if name.contains('*') && glob::matches(&name, "maximumdrivecount") => {
                    Value::text("MaximumDriveCount")
                }
                name => self.variable(&name),
            },
            _ => return None,
        })
    }

    pub(super) fn for_each(&mut self, items: &Value, actions: &[Value]) -> Value {
        let mut outputs = Vec::new();
        for action in actions {
            if let Shape::Code(block) = &action.shape {
                outputs.push(self.each("_", items, block));
            }
        }
        match actions.split_first() {
            Some((member, arguments)) if outputs.is_empty() => {
                self.method(items, member, arguments)
            }
            _ => Value::list(outputs),
        }
    }

    /// Nothing is known of it, except that it may run the script blocks that it is given.
    fn unknown_command(&mut self, call: &Call) -> Value {
        let mut output = call.derived();
        for word in call.words() {
            if let Shape::Code(block) = &word.shape {
                output = output.tainted(&self.call_function(block, &Call::default()));
            }
        }
        output
    }
}

fn splat(value: &Value) -> Vec<Passed> {
    if value.fields().is_empty() {
        return value.items().into_iter().map(Passed::Plain).collect();
    }
    let named = |(name, value): &(String, Value)| Passed::Named(name.clone(), Some(value.clone()));
    value.fields().iter().map(named).collect()
}
