//! Control flow. Each statement is given its input and yields its output.

use super::{Machine, Mode};
use crate::syntax::{Arm, Assignment, Node, Part, Slot, Statement, Word};
use crate::value::{MAX_VARIANTS, SEPARATOR, Source, is_hole};

/// How many items of a `for` loop are evaluated one by one. The rest go in batches.
const MAX_UNROLLED: usize = 128;
const SKIP_CERTIFICATE: [&str; 2] = ["--insecure", "--no-check-certificate"];

impl Machine {
    pub fn block(&mut self, block: &[Statement], input: &str) -> String {
        let mut output = String::new();
        for statement in block {
            let printed = self.statement(statement, input);
            if self.mode.captured && output.len() <= self.max_value {
                output.push_str(&printed);
            }
        }
        output
    }

    /// Evaluates `work` as something that may not happen, or that happens in another process.
    pub fn branch(&mut self, work: impl FnOnce(&mut Self) -> String) -> String {
        let (folder, arguments) = (self.folder.clone(), self.arguments.clone());
        self.variables.enter_branch();
        let output = work(self);
        self.variables.leave_branch();
        // A `cd` that may or may not have happened leaves the folder unknown.
        if self.folder != folder {
            self.folder.clear();
        }
        self.or_arguments(arguments);
        output
    }

    /// Like [`Self::branch`], for another process, whose `exit` does not end this one.
    pub fn subshell(&mut self, work: impl FnOnce(&mut Self) -> String) -> String {
        let folder = self.folder.clone();
        let (earlier, at) = (self.deferred.len(), self.at);
        let output = self.branch(|machine| {
            let arguments = machine.arguments.clone();
            let output = machine.with_returns(work);
            // The traps that it set end with it, and see its variables.
            while machine.deferred.len() > earlier && machine.run_deferred() {}
            machine.arguments = arguments;
            output
        });
        self.at = at;
        self.folder = folder;
        output
    }

    /// The output of `work`, which may end early by `return` or `exit`.
    pub(super) fn with_returns(&mut self, work: impl FnOnce(&mut Self) -> String) -> String {
        let outer = std::mem::take(&mut self.returned);
        let last = work(self);
        let mut outputs = std::mem::replace(&mut self.returned, outer);
        if outputs.is_empty() {
            return last;
        }
        outputs.push(last);
        self.either(outputs)
    }

    /// Output that is one of `outputs`.
    pub fn either(&mut self, mut outputs: Vec<String>) -> String {
        outputs.retain(|output| !output.is_empty());
        if outputs.len() < 2 || !self.mode.captured {
            return outputs.pop().unwrap_or_default();
        }
        let lines: Vec<&str> = outputs.iter().map(|output| output.trim_end_matches('\n')).collect();
        self.values.choice("", &lines) + "\n"
    }

    pub(super) fn statement(&mut self, statement: &Statement, input: &str) -> String {
        let outer = (self.at, self.written_at);
        let forwards = self.functions.is_calling() && forwards_arguments(statement);
        if !forwards || is_command(statement, "curl") || is_command(statement, "wget") {
            self.written_at = statement.at;
        }
        // A wrapper's `"$@"` says nothing, so what it runs is reported where the wrapper is called.
        if !forwards {
            self.at = statement.at;
        }
        let mode = Mode { detached: self.mode.detached || statement.background, ..self.mode };
        let run = |machine: &mut Self| {
            machine.in_mode(mode, |machine| match statement.redirects[..] {
                [] => machine.node(&statement.node, input),
                _ => machine.redirected(statement, input),
            })
        };
        let output = self.step(|it| if statement.background { it.subshell(run) } else { run(it) });
        (self.at, self.written_at) = outer;
        output
    }

    pub(super) fn node(&mut self, node: &Node, input: &str) -> String {
        match node {
            Node::Simple { assignments, words } => return self.simple(assignments, words, input),
            Node::Pipeline(stages) => return self.pipeline(stages, input),
            Node::AndOr(links) => return self.and_or(links, input),
            Node::Branches(arms) => return self.branches(arms, input),
            Node::For { variable, words, body } => {
                return self.for_loop(*variable, words, body, input);
            }
            Node::While { arm, endless } => return self.while_loop(arm, *endless, input),
            Node::Coprocess { variable, body } => self.coprocess(*variable, body),
            Node::Group(block) => return self.block(block, input),
            Node::Subshell(block) => return self.subshell(|machine| machine.block(block, input)),
            Node::Declare { assignments, computed, .. }
                if assignments.is_empty() && lists_variables(computed) =>
            {
                return self.values.from(Source::Environment);
            }
            Node::Declare { local, assignments, computed } => {
                self.declare(*local, assignments, computed)
            }
            Node::Function { names, body } => self.define(names, body),
            Node::Expand(words) | Node::Leave(words) => {
                self.check_operands(words);
                self.expand_for_effects(words);
            }
        }
        String::new()
    }

    pub(super) fn assignment(&mut self, assignment: &Assignment, local: bool) {
        let mut value = match &assignment.words[..] {
            [word] if !assignment.array => self.text(word),
            words => self.fields(words).join(SEPARATOR.encode_utf8(&mut [0; 4])),
        };
        if assignment.append && assignment.array {
            // Other elements count as added in any branch, but this one is the user's choice.
            if self.variables.branch() != 0 && SKIP_CERTIFICATE.contains(&value.as_str()) {
                return self.find(&crate::rules::TLS_OFF, &format!("It may pass {value}."));
            }
            let length = self.variables.push(assignment.variable, &value);
            return self.charge(length);
        }
        if assignment.append {
            let old = self.variables.get(assignment.variable, &mut self.values);
            value = self.bounded([&*old, &value].concat());
        }
        self.note_assembly(assignment, &value);
        if local {
            self.variables.make_local(assignment.variable);
        }
        self.assign(assignment.variable, value);
    }

    pub fn assign(&mut self, variable: Slot, value: String) {
        let name = self.variables.symbols.name(variable);
        crate::commands::check_variable(self, &name, &value);
        self.expand_assigned(&value);
        let value = self.values.stored_as(&name, value);
        self.variables.set(variable, &value);
    }

    pub fn assign_named(&mut self, name: &str, value: String) {
        self.expand_subscripts(name);
        let variable = self.symbols().slot(name);
        self.assign(variable, value);
    }

    /// Whether the script has set the prompt, as only the settings of an interactive shell do.
    pub fn sets_prompt(&mut self) -> bool {
        let prompt = self.symbols().slot("PS1");
        crate::value::is_constant(&self.variables.get(prompt, &mut self.values))
    }

    fn declare(&mut self, local: bool, assignments: &[Assignment], computed: &[Word]) {
        for assignment in assignments {
            self.assignment(assignment, local && self.functions.is_calling());
            if !computed.is_empty() {
                let value = self.variables.get(assignment.variable, &mut self.values);
                self.expand_elements(&value);
            }
        }
        for operand in self.fields(computed) {
            if let Some((name, value)) = operand.split_once('=') {
                self.expand_elements(value);
                self.assign_named(name, value.to_owned());
            }
        }
    }

    fn pipeline(&mut self, stages: &[Statement], input: &str) -> String {
        let mut flowing = input.to_owned();
        for (index, stage) in stages.iter().enumerate() {
            let captured = self.mode.captured || index + 1 < stages.len();
            flowing = self.in_mode(Mode { captured, ..self.mode }, |machine| {
                machine.subshell(|machine| machine.statement(stage, &flowing))
            });
        }
        flowing
    }

    fn and_or(&mut self, links: &[(bool, Statement)], input: &str) -> String {
        let mut outputs: Vec<String> = Vec::new();
        // Each run of `&&` is one branch, so that `cd dir && rm -r *` is read in that folder.
        for (index, run) in links.chunk_by(|_, (after_or, _)| !after_or).enumerate() {
            let mut statements = run.iter().map(|(_, statement)| statement);
            let first = if index == 0 { statements.next() } else { None };
            let mut output = first.map(|it| self.statement(it, input)).unwrap_or_default();
            let leaves = statements.clone().next_back().is_some_and(leaves);
            output +=
                &self.branch(|machine| statements.map(|it| machine.statement(it, input)).collect());
            self.keep(output, leaves, &mut outputs);
        }
        self.either(outputs)
    }

    fn branches(&mut self, arms: &[Arm], input: &str) -> String {
        let mut tested = String::new();
        let mut outputs = Vec::new();
        for arm in arms {
            tested += &self.block(&arm.test, input);
            // An arm's `shift` must not reach its siblings.
            let shifts = arm.body.iter().any(|statement| is_command(statement, "shift"));
            let output = self.branch(|machine| {
                let arguments = machine.arguments.clone();
                let output = machine.block(&arm.body, input);
                if shifts {
                    machine.arguments = arguments;
                }
                output
            });
            self.keep(output, arm.body.last().is_some_and(leaves), &mut outputs);
        }
        tested + &self.either(outputs)
    }

    /// Adds a branch's output to those of its siblings, or to its function's if it `leaves`.
    fn keep(&mut self, output: String, leaves: bool, siblings: &mut Vec<String>) {
        if !output.is_empty() {
            if leaves { &mut self.returned } else { siblings }.push(output);
        }
    }

    fn while_loop(&mut self, arm: &Arm, endless: bool, input: &str) -> String {
        // One that never pauses is more likely a menu, which a function leaves.
        let pauses = || arm.test.iter().chain(&arm.body).any(|it| is_command(it, "sleep"));
        let polling = self.mode.polling || self.mode.detached || (endless && pauses());
        let mode = Mode { polling, ..self.mode };
        let round = |machine: &mut Self| machine.branches(std::slice::from_ref(arm), input);
        let before = self.computed_names;
        let output = self.in_mode(mode, round);
        // One round may set the command that the next one runs.
        if self.computed_names > before {
            self.in_mode(mode, round);
        }
        output
    }

    /// A choice among lists contributes the items of them all.
    fn loop_items(&mut self, words: &[Word]) -> Vec<String> {
        let is_gap = |c: char| c == SEPARATOR || c.is_ascii_whitespace();
        let mut items = Vec::new();
        for field in self.fields(words) {
            let lists = self.values.as_hole(&field).map(|hole| &hole.choices);
            match lists.filter(|lists| lists.iter().any(|list| list.contains(is_gap))) {
                Some(lists) => {
                    let all: Vec<String> = lists
                        .iter()
                        .flat_map(|list| list.split(is_gap))
                        .map(str::to_owned)
                        .collect();
                    self.charge(all.iter().map(|item| item.len() + 16).sum());
                    items.push(self.values.choice("", &all));
                }
                None => items.push(field),
            }
        }
        items
    }

    fn for_loop(
        &mut self,
        variable: Slot,
        words: &[Word],
        body: &[Statement],
        input: &str,
    ) -> String {
        let mut items = self.loop_items(words);
        if items.is_empty() {
            items.push(self.values.unknown());
        }
        // An unknown list may be empty.
        if !items.iter().all(|item| item.chars().all(is_hole)) {
            return self.rounds(variable, &items, body, input);
        }
        self.branch(|machine| machine.rounds(variable, &items, body, input))
    }

    fn rounds(
        &mut self,
        variable: Slot,
        items: &[String],
        body: &[Statement],
        input: &str,
    ) -> String {
        let mut output = String::new();
        let (first, rest) = items.split_at(items.len().min(MAX_UNROLLED));
        for batch in first.chunks(1).chain(rest.chunks(MAX_VARIANTS)) {
            let value = match batch {
                [item] => item.clone(),
                _ => self.values.choice("", batch),
            };
            self.assign(variable, value);
            output += &self.block(body, input);
            output = self.bounded(output);
            if self.is_spent() {
                break;
            }
        }
        // The loop may have been left at any item.
        let any = self.values.choice("", items);
        self.assign(variable, any);
        output
    }
}

fn lists_variables(operands: &[Word]) -> bool {
    operands.iter().all(|word| matches!(word.literal(), Some("-p" | "-x" | "-px" | "-xp")))
}

fn leaves(statement: &Statement) -> bool {
    match &statement.node {
        Node::Group(block) => block.last().is_some_and(leaves),
        node => matches!(node, Node::Leave(_)),
    }
}

pub(super) fn is_command(statement: &Statement, name: &str) -> bool {
    matches!(&statement.node, Node::Simple { words, .. } if words.first().and_then(Word::literal) == Some(name))
}

fn forwards_arguments(statement: &Statement) -> bool {
    let is_arguments = |part: &Part| matches!(part, Part::Expansion { kind, .. } if kind.is_list());
    match &statement.node {
        Node::Simple { words, .. } => words.iter().any(|word| word.parts.iter().any(is_arguments)),
        // These only lead to commands, which have places of their own.
        Node::Branches(_) | Node::Group(_) | Node::AndOr(_) => statement.redirects.is_empty(),
        _ => false,
    }
}
