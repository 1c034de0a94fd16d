//! Working out what a simple command names: an alias, a function, a file or a program.

use arbitraitor_knowledge::path;

use super::Machine;
use crate::commands;
use crate::syntax::{Assignment, Word};
use crate::value::{self, Source};

impl Machine {
    pub(super) fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        input: &str,
    ) -> String {
        let scope = self.variables.scope();
        for assignment in assignments {
            self.assignment(assignment, !words.is_empty());
        }
        let Some(first) = words.first() else { return String::new() };
        let output = if self.is_idle(words) {
            if matches!(first.literal(), Some("[" | "test")) {
                self.check_operands(words);
            }
            self.expand_for_effects(words);
            String::new()
        } else {
            match first.literal() {
                Some("tee") => input.clone_into(&mut self.piped),
                Some(_) => {}
                None => self.computed_names += 1,
            }
            let mut fields = self.fields(words);
            // In a variable, -1 stands for no process yet, and is tested for.
            if let ([.., word], [name, _, process]) = (words, &mut fields[..])
                && name == "kill"
                && process == "-1"
                && word.literal().is_none()
            {
                *process = self.values.unknown();
            }
            if let Some(name) = fields.first() {
                self.check_spelling(first, path::file_name(name));
            }
            if let ([_, word, ..], [wrapper, text, ..]) = (words, &fields[..])
                && first.literal().is_some()
                && matches!(
                    wrapper.as_str(),
                    "eval" | "sudo" | "exec" | "command" | "nohup" | "env"
                )
                && word.parts.len() > 1
            {
                self.check_wrapped(word, text);
            }
            self.command(&fields, input)
        };
        if !assignments.is_empty() {
            self.variables.leave_scope(scope);
        }
        output
    }

    /// Evaluates a command line whose words are already expanded.
    pub fn command(&mut self, fields: &[String], input: &str) -> String {
        let Some((name, arguments)) = fields.split_first() else { return String::new() };
        if let Some((alias, text)) = self.aliases.remove_entry(name) {
            self.check_alias(name, &text);
            self.shell_code_with(&text, arguments, input);
            self.aliases.insert(alias, text);
        }
        if !self.functions.is_defined(name) {
            return self.program(fields, input);
        }
        let (mut outputs, certain) = self.call(name, arguments, input);
        if !certain || (self.mode.separate && commands::is_known(name)) {
            outputs.push(self.program(fields, input));
        }
        self.either(outputs)
    }

    /// Like [`Self::command`], passing over aliases and functions.
    pub fn program(&mut self, fields: &[String], input: &str) -> String {
        let Some((name, arguments)) = fields.split_first() else { return String::new() };
        self.step(|machine| {
            if name.is_empty() {
                return machine.command(arguments, input);
            }
            machine.ran_unknown |= !value::is_constant(name) && !name.contains('/');
            if !value::is_constant(name)
                && let Some(output) = machine.uncertain_command(name, arguments, input)
            {
                return output;
            }
            machine.check_letters(name);
            if !matches!(name.as_str(), "echo" | "printf") {
                let names =
                    arguments.iter().filter(|it| !it.is_ascii() && !it.contains([' ', '\n']));
                names.for_each(|it| machine.check_letters(it));
            }
            if name.contains('/') || !value::is_constant(name) {
                machine.run_file(name, arguments, input);
            }
            machine.note_hooks(name, arguments);
            let program = machine.unmask(name);
            commands::evaluate(machine, program, arguments, input)
        })
    }

    /// A command with a choice in its name, or with no known name at all.
    fn uncertain_command(
        &mut self,
        name: &str,
        arguments: &[String],
        input: &str,
    ) -> Option<String> {
        let readings = match self.values.as_hole(name) {
            Some(hole) if hole.choices.is_empty() => {
                // When a script is piped in, `$0` is the shell.
                if *hole.name == *super::OWN_PATH && !input.is_empty() {
                    return Some(commands::evaluate(self, "sh", arguments, input));
                }
                if !self.run_file(name, arguments, input) {
                    self.unknown_code(name, true);
                }
                return Some(self.without_prefix(arguments, input));
            }
            Some(hole) => hole.choices.iter().map(|choice| choice.to_string()).collect(),
            None if name.contains('/') => return None,
            None if self.values.sources(name).contains(&Source::Obscured) => {
                self.unknown_code(name, true);
                return None;
            }
            None => Some(self.values.all_variants(name))
                .filter(|all| all.iter().all(|it| it != name))?,
        };
        let mut outputs = Vec::new();
        let mut tried_without = false;
        for reading in &readings {
            let is_blank = self
                .values
                .as_hole(reading)
                .map_or(reading.is_empty(), |hole| hole.sources.is_empty());
            if !is_blank {
                outputs.push(self.one_reading(reading, arguments, input));
            } else if !self.run_file(reading, arguments, input)
                && !std::mem::replace(&mut tried_without, true)
            {
                outputs.push(self.without_prefix(arguments, input));
            }
        }
        outputs.retain(|output| *output != self.values.unknown());
        Some(if outputs.is_empty() { self.values.unknown() } else { self.either(outputs) })
    }

    /// An unknown first word may well be nothing, or `sudo`, if a command follows it.
    fn without_prefix(&mut self, arguments: &[String], input: &str) -> String {
        let names_command = |name: &String| {
            commands::is_known(path::file_name(name))
                || self.functions.is_defined(name)
                || self.values.as_hole(name).is_some_and(|hole| !hole.choices.is_empty())
        };
        if arguments.first().is_some_and(names_command) {
            return self.command(arguments, input);
        }
        commands::evaluate(self, "", arguments, input)
    }

    fn one_reading(&mut self, reading: &str, arguments: &[String], input: &str) -> String {
        if self.mode.computed && reading.contains(['|', ';', '&', '>', '$', '\n']) {
            return self.shell_code_with(reading, arguments, input);
        }
        let is_list = value::is_list(reading);
        let words = reading
            .split(|c: char| if is_list { c == value::SEPARATOR } else { c == ' ' || c == '\t' });
        // Leading options were meant for the wrapper that was given this list.
        let words = words.filter(|word| !word.is_empty()).skip_while(|word| word.starts_with('-'));
        let fields: Vec<String> =
            words.map(str::to_owned).chain(arguments.iter().cloned()).collect();
        self.charge(fields.iter().map(|field| field.len() + 16).sum());
        self.step(|machine| machine.command(&fields, input))
    }

    /// Tests, and messages that nothing reads, are most of a script and need no expanding.
    fn is_idle(&self, words: &[Word]) -> bool {
        let Some(name) = words[0].literal() else { return false };
        let idle = match name {
            "[" | "test" | ":" | "true" | "false" => true,
            "echo" => !self.mode.captured,
            "printf" => !self.mode.captured && words.get(1).and_then(Word::literal) != Some("-v"),
            _ => false,
        };
        idle && !self.functions.is_defined(name) && !self.aliases.contains_key(name)
    }
}
