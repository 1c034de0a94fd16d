//! Whether an `exit` certainly ends the shell, so that what follows it is only data.

use std::ops::Range;

use super::Machine;
use crate::syntax::{Expansion, Node, Parameter, Part, Statement, Word};
use crate::value::{MAX_VARIANTS, is_hole};

/// What self-extracting scripts run on the line of their `exit`. Many other commands can fail in a
/// way that makes Bash drop the rest of the line and go on with the next.
const HARMLESS: [&str; 9] = [":", "true", "echo", "read", "rm", "sh", "bash", "tar", "unzip"];
/// Variables through which Bash and Zsh define aliases and functions.
const TABLES: [&str; 4] = ["BASH_ALIASES", "aliases", "galiases", "functions"];

/// How far the script has changed the way in which the shell runs commands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hooks {
    None,
    /// A command that fails may take the rest of its line with it.
    OnFailure,
    /// Any command may be passed over.
    Always,
}

impl Machine {
    /// Evaluates `block`, and says whether one of its `exits` certainly ends the shell. Each is the
    /// range of statements that come before an `exit` on its line.
    pub fn block_with_exits(&mut self, block: &[Statement], exits: &[Range<usize>]) -> bool {
        let (mut done, mut ends) = (0, false);
        for line in exits {
            self.block(&block[done..line.start], "");
            let mut is_reached = true;
            for statement in &block[line.clone()] {
                is_reached &= self.hooks == Hooks::None && self.spares_line(statement);
                self.statement(statement, "");
            }
            done = line.end;
            ends |= is_reached && self.obeys(&block[done]);
        }
        self.block(&block[done..], "");
        ends
    }

    pub(super) fn note_hooks(&mut self, name: &str, arguments: &[String]) {
        let may_have = |word: &str| {
            arguments.iter().skip(1).any(|it| !it.is_ascii() || it.eq_ignore_ascii_case(word))
        };
        let hooks = match name {
            "enable" | "disable" => Hooks::Always,
            "trap" if may_have("DEBUG") => Hooks::Always,
            "trap" if may_have("ERR") => Hooks::OnFailure,
            "shopt" if may_have("failglob") => Hooks::OnFailure,
            _ => return,
        };
        if !self.mode.planted {
            self.hooks = self.hooks.max(hooks);
        }
    }

    /// Any alias counts, since one may open a block that `exit` then stands in.
    fn obeys(&mut self, exit: &Statement) -> bool {
        let is_replaced = self.hooks == Hooks::Always
            || !self.aliases.is_empty()
            || ["exit", "TRAPDEBUG"].iter().any(|name| self.functions.is_defined(name))
            || TABLES.iter().any(|name| self.symbols().has(name));
        let Node::Leave(words) = &exit.node else { return false };
        !is_replaced
            && !exit.background
            && exit.redirects.is_empty()
            && match &words[..] {
                [] => true,
                [word] => self.is_status(word),
                _ => false,
            }
    }

    /// Bash refuses two arguments, and `--help`.
    fn is_status(&mut self, word: &Word) -> bool {
        let separators = self.variables.get(self.separators, &mut self.values);
        let keeps_numbers = word.literal().is_some()
            || self.always(&separators, |it| it.is_ascii() && !it.contains(char::is_numeric));
        word.parts.len() == 1 && is_plain(word) && keeps_numbers && {
            let status = self.text(word);
            self.always(&status, |it| {
                it.is_empty()
                    || it.parse::<i32>().is_ok()
                    || self.values.as_hole(it).is_some_and(|hole| &*hole.name == "?")
            })
        }
    }

    fn spares_line(&mut self, statement: &Statement) -> bool {
        if !statement.redirects.iter().all(|redirect| is_plain(redirect.word())) {
            return false;
        }
        match &statement.node {
            Node::Subshell(_) => true,
            // The last stage may run in this shell.
            Node::Pipeline(stages) => stages.last().is_some_and(|last| self.spares_line(last)),
            Node::Simple { assignments, words } if assignments.is_empty() => match &words[..] {
                // As Makeself's archives end.
                [name, word] if name.literal() == Some("eval") && is_plain(word) => {
                    let code = self.text(word);
                    !self.functions.is_defined("eval")
                        && self.always(&code, |it| it.split(';').all(|it| self.is_harmless(it)))
                }
                [name, ..] => {
                    name.literal().is_some_and(|name| name != "read" && self.is_harmless(name))
                        && words.iter().all(is_plain)
                }
                [] => false,
            },
            _ => false,
        }
    }

    fn is_harmless(&self, command: &str) -> bool {
        let name = command.split_whitespace().next().unwrap_or(":");
        // What is not known of evaluated text is a blind spot wherever it stands.
        command.chars().all(|c| c.is_ascii_alphanumeric() || " .:-/".contains(c) || is_hole(c))
            && HARMLESS.contains(&name)
            && !self.functions.is_defined(name)
    }

    fn always(&self, value: &str, holds: impl Fn(&str) -> bool) -> bool {
        let variants = self.values.all_variants(value);
        variants.len() < MAX_VARIANTS && variants.iter().all(|it| holds(it))
    }
}

/// Whether `word` is sure to expand, and to no more words than its variables hold.
fn is_plain(word: &Word) -> bool {
    !word.braces
        && word.parts.iter().all(|part| match part {
            Part::Text(_) => true,
            Part::Expansion { kind, .. } => {
                matches!(kind, Expansion::Parameter(Parameter::Variable(_), None))
            }
        })
}
