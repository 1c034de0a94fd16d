//! Walks the tree with what is known of each value, taking every branch.

mod call;
mod code;
mod commands;
mod conversions;
mod filters;
mod functions;
mod members;
mod names;
mod operators;
mod strings;
mod variables;

use std::collections::BTreeMap;
use std::rc::Rc;

use arbitraitor_sdk::detector::Report;

use crate::evidence::Evidence;
use crate::rules::{self, Rule};
use crate::syntax::{Block, Kind, Node};
use crate::taint::{ASSEMBLED, UNKNOWN};
use crate::value::{Shape, Value};

pub use call::Call;
pub use code::Setting;
pub use filters::environment;
pub use strings::join;
pub use variables::{expand_environment, special_folder};

/// A step is priced at about 2,000 instructions, so that the steps run out before the host's fuel
/// or time. There is one more for each byte of the script.
const BASE_STEPS: usize = 250_000;
const MAX_STEPS: usize = 1_000_000;
/// A value costs one step for this many of its bytes.
const BYTES_PER_STEP: usize = 16;
const MAX_DEPTH: usize = 250;

pub struct Evaluator<'a> {
    pub evidence: Evidence<'a>,
    /// What the script has written, by lower-case path.
    pub files: BTreeMap<String, Value>,
    pub setting: Setting,
    /// Whether the script has read from or written to a raw socket.
    pub uses_socket: bool,
    /// Whether the script has made an encryptor.
    pub encrypts: bool,
    /// Where the script takes over a shell's input.
    pub drives_shell: Option<usize>,
    /// The folder that the script last changed to.
    pub folder: Value,
    /// The script's own scope first.
    scopes: Vec<variables::Scope>,
    functions: BTreeMap<String, Rc<Block>>,
    aliases: BTreeMap<String, String>,
    calls: functions::Calls,
    /// What was last encoded as base64, for when it comes back as `-EncodedCommand`.
    encoded: Value,
    /// How many conditions the current statement is under.
    pub conditions: usize,
    /// Whether the current statement repeats an unknown number of times.
    looping: bool,
    depth: usize,
    steps: usize,
}

impl<'a> Evaluator<'a> {
    /// `size` is how much text will be evaluated, which sets the budget.
    pub fn new(script: &'a str, size: usize) -> Self {
        Self {
            evidence: Evidence::new(script),
            files: BTreeMap::new(),
            setting: Setting::default(),
            uses_socket: false,
            encrypts: false,
            drives_shell: None,
            folder: Value::default(),
            scopes: vec![variables::Scope::new()],
            functions: BTreeMap::new(),
            aliases: BTreeMap::new(),
            calls: functions::Calls::default(),
            encoded: Value::default(),
            conditions: 0,
            looping: false,
            depth: 0,
            steps: (BASE_STEPS + size).min(MAX_STEPS),
        }
    }

    pub fn run_script(&mut self, script: &Rc<Block>) {
        self.run_block(script, &Call::default());
        self.run_uncalled();
    }

    pub fn finish(mut self) -> Report {
        if self.uses_socket
            && let Some(at) = self.drives_shell
        {
            self.evidence.at = at;
            self.raise(rules::REVERSE_SHELL, "It connects a shell's input to a socket.");
        }
        self.evidence.finish()
    }

    pub fn raise(&mut self, rule: &'static Rule, description: &str) {
        self.evidence.raise(rule, description);
    }

    /// Takes the cost of handling `bytes` from the budget. False once it has run out.
    pub fn charge(&mut self, bytes: usize) -> bool {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    /// Takes `steps` from the budget. False once it has run out.
    pub fn spend(&mut self, steps: usize) -> bool {
        if self.steps == 0 {
            return false;
        }
        self.steps = self.steps.saturating_sub(steps);
        if self.steps == 0 {
            self.raise(rules::TOO_COMPLEX, "Evaluation ran out of steps here.");
        }
        self.steps > 0
    }

    fn evaluate(&mut self, node: &Node) -> Value {
        self.evaluate_with(node, Value::default())
    }

    /// `input` is what the pipeline brings.
    fn evaluate_with(&mut self, node: &Node, input: Value) -> Value {
        if self.steps == 0 {
            return Value::unknown();
        }
        self.evidence.at = node.at;
        if self.depth >= MAX_DEPTH {
            self.raise(rules::TOO_COMPLEX, "Calls are nested too deeply here.");
            return Value::unknown();
        }
        self.depth += 1;
        let value = self.compute(node, input);
        self.depth -= 1;
        self.charge(value.size());
        value
    }

    fn compute(&mut self, node: &Node, input: Value) -> Value {
        match &node.kind {
            Kind::Empty | Kind::Parameters(_) => Value::default(),
            Kind::Text(text) => Value::text(text),
            Kind::Disguised(text) => Value::text(text).marked(ASSEMBLED),
            Kind::Number(number) => Value::number(*number),
            Kind::Interpolated(parts) => strings::join(&self.evaluate_all(parts), ""),
            Kind::Variable(name) => self.variable(name),
            Kind::Type(name) => Value::new(Shape::Type(name.as_str().into())),
            Kind::Cast(name, operand) => conversions::cast(name, self.evaluate(operand)),
            Kind::Array(items) => Value::array(self.evaluate_all(items)),
            Kind::Table(entries) => self.table(entries),
            Kind::Block(block) => self.define(None, block),
            Kind::Function(name, block) => self.define(Some(name), block),
            Kind::Sequence(statements) => Value::list(self.evaluate_all(statements)),
            Kind::Group(inner) => Value::list(inner.iter().map(|node| self.assigned_value(node))),
            Kind::Unary(operator, operand) => operators::unary(operator, self.evaluate(operand)),
            Kind::Chain(first, rest) => self.chain(first, rest),
            Kind::Access(base, steps) => self.access(base, steps),
            Kind::Assign(target, operator, value) => self.assignment(target, *operator, value),
            Kind::Command(name, arguments) => self.command(name, arguments, input),
            Kind::Pipeline(stages) => {
                stages.iter().fold(input, |input, stage| self.evaluate_with(stage, input))
            }
            Kind::Redirect(source, files) => self.redirect(source, files, input),
            Kind::Choice(arms) => self.choice(arms),
            Kind::Loop(parts) => self.repeat(parts),
            Kind::Each(variable, items, body) => {
                let items = self.evaluate(items);
                self.each(variable, &items, body)
            }
        }
    }

    fn evaluate_all(&mut self, nodes: &[Node]) -> Vec<Value> {
        nodes.iter().map(|node| self.evaluate(node)).collect()
    }

    fn table(&mut self, entries: &[(Node, Node)]) -> Value {
        let field =
            |(key, value): &(Node, Node)| (self.evaluate(key).lower(), self.evaluate(value));
        Value::new(Shape::Object("hashtable".into(), entries.iter().map(field).collect()))
    }

    fn redirect(&mut self, source: &Node, files: &Node, input: Value) -> Value {
        let output = self.evaluate_with(source, input);
        for file in self.evaluate(files).items() {
            self.write_file(&file, &output);
        }
        output
    }

    fn choice(&mut self, arms: &[(Node, Node)]) -> Value {
        let mut result = Value::default();
        for (condition, body) in arms {
            self.evaluate(condition);
            self.conditions += 1;
            result = result.or(self.evaluate(body));
            self.conditions -= 1;
        }
        result
    }

    /// A second pass lets data from the end of the body reach its start.
    fn repeat(&mut self, parts: &[Node]) -> Value {
        let outer = std::mem::replace(&mut self.looping, true);
        self.conditions += 1;
        if !outer {
            self.evaluate_all(parts);
        }
        let result = Value::list(self.evaluate_all(parts));
        self.conditions -= 1;
        self.looping = outer;
        if result.is_null() { result } else { result.marked(UNKNOWN) }
    }
}
