//! Finds out which command is meant, and evaluates the ones that only shape data.

use arbitraitor_knowledge::{glob, unicode};

use super::call::Passed;
use super::{Call, Evaluator, strings};
use crate::rules;
use crate::syntax::{Argument, Node};
use crate::taint::{ASSEMBLED, DECODED, RANDOM, SOCKET};
use crate::value::{HOLE, Shape, Value};
use crate::words::{listed, program_name};

/// Commands that nobody has an honest reason to disguise.
const SENSITIVE: &str = "invoke-expression invoke-webrequest invoke-restmethod invoke-command \
    new-object start-process add-type powershell cmd set-mppreference add-mppreference";
/// Roughly what looking a command up costs, in bytes handled.
const DISPATCH_COST: usize = 64;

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

    fn resolve(&mut self, call: &mut Call) {
        let written = call.path.string();
        if unicode::is_deceptive(&call.name) {
            self.raise(rules::DECEPTIVE_TEXT, &written);
        }
        if !listed(SENSITIVE, unalias(&call.name))
            && let Some(target) = self.aliases.get(&call.name)
        {
            call.name = target.clone();
        }
        call.name = unalias(&call.name).to_owned();
        let taint = &call.path.taint;
        if taint.has(ASSEMBLED) && listed(SENSITIVE, &call.name) && !written.contains(['\\', '/']) {
            self.raise(rules::HIDDEN_COMMAND, &call.name);
        } else if taint.has(DECODED | SOCKET) {
            self.judge_code(&call.path);
        }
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
                // What is left of "everything in a folder" is no longer everything.
                match call.input.string().strip_suffix('*') {
                    Some(folder) => Value::text(format!("{folder}{HOLE}")).tainted(&call.input),
                    None => call.input.clone(),
                }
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

/// What `Get-Command` would find, looking through wildcards.
fn command_named(name: &Value) -> Value {
    let pattern = program_name(&name.string());
    let mut candidates = ["iex", "irm", "iwr"].into_iter().chain(SENSITIVE.split(' '));
    match candidates.find(|known| glob::has_wildcard(&pattern) && glob::matches(&pattern, known)) {
        Some(found) => Value::text(found).marked(ASSEMBLED),
        None => name.clone(),
    }
}

fn unalias(name: &str) -> &str {
    match name {
        "iex" => "invoke-expression",
        "iwr" => "invoke-webrequest",
        "irm" => "invoke-restmethod",
        "icm" => "invoke-command",
        "ii" => "invoke-item",
        "sajb" => "start-job",
        "saps" | "start" => "start-process",
        "%" | "foreach" => "foreach-object",
        "?" | "where" => "where-object",
        "select" => "select-object",
        "sort" => "sort-object",
        "echo" | "write" => "write-output",
        "gc" | "cat" | "type" => "get-content",
        "ac" => "add-content",
        "clc" => "clear-content",
        "tee" => "tee-object",
        "gci" | "ls" | "dir" => "get-childitem",
        "gi" => "get-item",
        "ni" => "new-item",
        "si" => "set-item",
        "cp" | "copy" | "cpi" => "copy-item",
        "mv" | "move" | "mi" => "move-item",
        "rm" | "ri" | "del" | "erase" | "rd" | "rmdir" => "remove-item",
        "sp" => "set-itemproperty",
        "gp" => "get-itemproperty",
        "sls" => "select-string",
        "gcm" | "gal" | "get-alias" => "get-command",
        "sal" => "set-alias",
        "nal" => "new-alias",
        "sv" | "set" => "set-variable",
        "nv" => "new-variable",
        "gv" => "get-variable",
        "gcb" => "get-clipboard",
        "gwmi" | "gcim" | "get-ciminstance" => "get-wmiobject",
        "rwmi" | "rcim" | "remove-ciminstance" => "remove-wmiobject",
        "swmi" | "ncim" | "new-ciminstance" => "set-wmiinstance",
        "iwmi" | "icim" | "invoke-cimmethod" => "invoke-wmimethod",
        "gsv" => "get-service",
        "spsv" => "stop-service",
        "gps" | "ps" => "get-process",
        "spps" | "kill" => "stop-process",
        "ipmo" => "import-module",
        other => other,
    }
}
