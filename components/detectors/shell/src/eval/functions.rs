//! Defining and calling functions.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap as HashMap;

use super::risk::digest;
use super::variables::Branch;
use super::{Machine, Mode};
use crate::rules;
use crate::syntax::{Node, Slot, Statement};

/// A call that takes no more steps than this is cheaper to repeat than to remember.
const CHEAP_CALL: usize = 12;
/// How many definitions of one name, made in different branches, are followed.
const MAX_DEFINITIONS: usize = 6;

#[derive(Default)]
pub struct Functions {
    all: Vec<Function>,
    by_name: HashMap<String, Vec<usize>>,
    /// Functions by the address of their body, so that a definition met again is not a new one.
    by_body: HashMap<*const Statement, usize>,
    /// The functions from this index on may not have been called.
    checked: usize,
    calling: usize,
}

struct Function {
    body: Rc<Statement>,
    branch: Branch,
    called: bool,
    /// How many calls of it are under way.
    active: usize,
    /// Whether the latest of them was already in the background when it began.
    detached: bool,
    last: Option<Memo>,
    /// The risks that it has been given since the allowance ran out.
    seen: HashSet<u64>,
}

/// A costly call, which need not be repeated while all that it touched stays the same.
struct Memo {
    touched: Vec<Slot>,
    /// Set once a call has left the state as it found it.
    settled: bool,
    state: u64,
    output: String,
}

impl Functions {
    pub fn is_calling(&self) -> bool {
        self.calling > 0
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }
}

impl Machine {
    pub(super) fn define(&mut self, names: &[String], body: &Rc<Statement>) {
        let branch = self.variables.branch();
        let Functions { all, by_name, by_body, .. } = &mut self.functions;
        let index = *by_body.entry(Rc::as_ptr(body)).or_insert(all.len());
        if index == all.len() {
            all.push(Function {
                body: body.clone(),
                branch,
                called: false,
                active: 0,
                detached: false,
                last: None,
                seen: HashSet::new(),
            });
        }
        all[index].branch = branch;
        for name in names {
            let definitions = by_name.entry(name.clone()).or_default();
            definitions.retain(|&other| all[other].branch < branch);
            definitions.truncate(MAX_DEFINITIONS - 1);
            definitions.push(index);
        }
        for name in names {
            self.check_letters(name);
            self.check_builtin(name);
            crate::commands::check_function_name(self, name);
        }
    }

    pub fn undefine(&mut self, name: &str) {
        // It becomes a definition that may or may not be there.
        for &index in self.functions.by_name.get(name).into_iter().flatten() {
            self.functions.all[index].branch = Branch::MAX;
        }
    }

    /// Calls each function that `name` may be. The flag says that it is certainly one of them.
    pub(super) fn call(
        &mut self,
        name: &str,
        arguments: &[String],
        input: &str,
    ) -> (Vec<String>, bool) {
        let definitions = self.functions.by_name.get(name).cloned().unwrap_or_default();
        let mut outputs = Vec::new();
        for &index in definitions.iter().rev() {
            let function = &self.functions.all[index];
            let certain = self.variables.is_open(function.branch);
            if function.active > 0
                && self.mode.detached
                && !function.detached
                && arguments.is_empty()
                && is_unconditional(&function.body)
            {
                self.find(
                    &rules::DESTRUCTION,
                    &format!("The function {name} forks itself without end."),
                );
                return (outputs, true);
            }
            // One level of recursion is followed, for wrappers that are given themselves.
            if function.active < 2 {
                outputs.push(self.call_or_recall(index, arguments, input));
            }
            if certain {
                return (outputs, true);
            }
        }
        (outputs, false)
    }

    /// Evaluates one function that nothing has called, if any is left.
    pub(super) fn call_unused_function(&mut self) -> bool {
        let Some(function) = self.functions.all.get(self.functions.checked) else { return false };
        let (index, called) = (self.functions.checked, function.called);
        self.functions.checked += 1;
        if !called {
            self.at = function.body.at;
            self.in_mode(Mode::default(), |it| it.branch(|it| it.enter(index, None, "")));
        }
        true
    }

    fn call_or_recall(&mut self, index: usize, arguments: &[String], input: &str) -> String {
        let mut before = None;
        if let Some(memo) = self.functions.all[index].last.take() {
            let state = self.state(&memo.touched, arguments, input);
            if (memo.settled && state == memo.state)
                || self.may_skip(index, &memo.touched, arguments, input)
            {
                return self.functions.all[index].last.insert(memo).output.clone();
            }
            before = Some(state);
        }
        let (steps, log) = (self.steps, self.variables.touched.len());
        let output = self.enter(index, Some(arguments.into()), input);
        if self.steps - steps > CHEAP_CALL {
            let mut touched = self.variables.touched.split_off(log);
            touched.sort_unstable();
            touched.dedup();
            let state = self.state(&touched, arguments, input);
            let memo =
                Memo { touched, settled: before == Some(state), state, output: output.clone() };
            self.functions.all[index].last = Some(memo);
        }
        output
    }

    /// Past the allowance, a call is left out unless it brings something risky that is new to the
    /// function. Such calls go on up to the hard limit, which is reported as high.
    fn may_skip(
        &mut self,
        index: usize,
        touched: &[Slot],
        arguments: &[String],
        input: &str,
    ) -> bool {
        if self.steps <= self.allowance {
            return false;
        }
        let mut risks = self.risks(input);
        risks.extend(self.risks(&self.folder.clone()));
        for &slot in touched {
            let value = self.variables.get(slot, &mut self.values);
            risks.extend(self.risks(&value).iter().map(|risk| digest((slot.0, risk))));
        }
        if arguments.iter().any(|argument| !self.risks(argument).is_empty()) {
            risks.push(digest(arguments));
        }
        let seen = &mut self.functions.all[index].seen;
        let known = seen.len();
        seen.extend(risks);
        let is_routine = seen.len() == known;
        if is_routine {
            self.find(&rules::PARTLY_EVALUATED, "Repeated calls were left out from here.");
        }
        is_routine
    }

    fn enter(&mut self, index: usize, arguments: Option<Rc<[String]>>, input: &str) -> String {
        let function = &mut self.functions.all[index];
        function.called = true;
        function.active += 1;
        function.detached = self.mode.detached;
        let body = function.body.clone();
        let (outer, scope) =
            (std::mem::replace(&mut self.arguments, arguments), self.variables.scope());
        self.functions.calling += 1;
        let output = self.with_returns(|machine| machine.statement(&body, input));
        self.functions.calling -= 1;
        self.variables.leave_scope(scope);
        self.arguments = outer;
        self.functions.all[index].active -= 1;
        output
    }

    /// A digest of all that a call depends on.
    fn state(&mut self, touched: &[Slot], arguments: &[String], input: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        (arguments, input, &self.folder, self.mode, self.files.version()).hash(&mut hasher);
        (self.functions.all.len(), self.aliases.len()).hash(&mut hasher);
        for &slot in touched {
            let value = self.variables.get(slot, &mut self.values);
            self.charge(value.len());
            value.hash(&mut hasher);
        }
        self.charge(16 * touched.len());
        hasher.finish()
    }
}

/// A function that tests anything, as one that puts itself in the background does, may well stop.
fn is_unconditional(statement: &Statement) -> bool {
    match &statement.node {
        Node::Group(block) | Node::Subshell(block) | Node::Pipeline(block) => {
            block.len() <= 2 && block.iter().all(is_unconditional)
        }
        node => matches!(node, Node::Simple { .. }),
    }
}
