//! Names that are written so as not to be recognised.

use arbitraitor_knowledge::{glob, path, unicode};

use super::Machine;
use crate::syntax::{Assignment, Expansion, Node, Operation, Parameter, Part, Statement, Word};
use crate::{commands, rules, value};

/// Commands that a script has no honest reason to spell in pieces.
const WORTH_HIDING: [&str; 38] = [
    "curl",
    "wget",
    "nc",
    "ncat",
    "socat",
    "sh",
    "bash",
    "zsh",
    "eval",
    "exec",
    "sudo",
    "rm",
    "dd",
    "cat",
    "base64",
    "chmod",
    "crontab",
    "python",
    "mkfifo",
    "perl",
    "whoami",
    "ssh",
    "netcat",
    "telnet",
    "scp",
    "openssl",
    "shred",
    "chattr",
    "history",
    "nohup",
    "useradd",
    "passwd",
    "systemctl",
    "iptables",
    "setenforce",
    "source",
    "uname",
    "tee",
];

impl Machine {
    /// Reports a command `name` that `word` does not spell out.
    pub(super) fn check_spelling(&mut self, word: &Word, name: &str) {
        if word.literal().is_some() && !word.escaped && !word.encoded && !word.braces {
            return;
        }
        if self.was_decoded(name)
            || self.decoded.iter().any(|text| text.split(' ').next() == Some(name))
        {
            self.find(
                &rules::DECODED_CODE,
                &format!("The command {name} comes from encoded text."),
            );
        }
        let separators = self.separators;
        let is_separator = |part: &Part| match part {
            Part::Expansion {
                kind: Expansion::Parameter(Parameter::Variable(slot), _), ..
            } => *slot == separators,
            _ => false,
        };
        let is_quoted_apart =
            word.parts.len() > 2 && word.parts.iter().all(|it| matches!(it, Part::Text(_)));
        let is_mangled = word.escaped || word.encoded || word.braces || is_quoted_apart;
        let hidden = word.parts.iter().any(is_separator)
            || (is_mangled && commands::is_known(name))
            || self.assembled.contains(&name)
            || self.is_joined_from_choices(name)
            || (WORTH_HIDING.contains(&name) && !self.spells(word, name));
        if hidden {
            self.find(
                &rules::HIDDEN_COMMAND,
                &format!("The command is {name}, spelled in pieces."),
            );
        }
    }

    /// Reports a command that is spelled in pieces for `eval`, `sudo` or the like to run.
    pub(super) fn check_wrapped(&mut self, word: &Word, text: &str) {
        let is_plain = |part: &Part| {
            matches!(
                part,
                Part::Text(_) | Part::Expansion { kind: Expansion::Parameter(_, None), .. }
            )
        };
        let name = text.split(' ').next().unwrap_or_default();
        if WORTH_HIDING.contains(&name)
            && word.parts.iter().all(is_plain)
            && !self.spells(word, name)
        {
            self.find(
                &rules::HIDDEN_COMMAND,
                &format!("The command is {name}, spelled in pieces."),
            );
        }
    }

    /// Notes a command's name that an assignment puts together, in case it is run.
    pub(super) fn note_assembly(&mut self, assignment: &Assignment, value: &str) {
        let ([word], Some(name)) =
            (&assignment.words[..], WORTH_HIDING.iter().find(|it| **it == value))
        else {
            return;
        };
        if !self.assembled.contains(name) && (word.escaped || !self.spells(word, name)) {
            self.assembled.push(name);
        }
    }

    /// Reports a name with letters that imitate others, or that cannot be seen.
    pub fn check_letters(&mut self, name: &str) {
        if unicode::is_deceptive(name) {
            self.find(
                &rules::DECEPTIVE_TEXT,
                &format!("The name {name} only looks like plain letters."),
            );
        }
    }

    /// Follows the subscripts in a test's operands, and reports one that an invisible character
    /// keeps from ever matching. Tests do compare with other alphabets, so look-alikes are let be.
    pub(super) fn check_operands(&mut self, words: &[Word]) {
        for text in words.iter().filter_map(Word::literal) {
            self.expand_subscripts(text);
            if !text.is_ascii()
                && text.chars().all(|c| c.is_ascii() || unicode::is_invisible(c))
                && text.contains(|c: char| c.is_ascii_alphanumeric())
            {
                self.find(
                    &rules::DECEPTIVE_TEXT,
                    &format!("The operand {text} holds an invisible character."),
                );
            }
        }
    }

    /// The program's name, seeing through a wildcard such as `/???/c?rl`, or through a variable
    /// that nothing sets, as in `cu${x}rl`.
    pub(super) fn unmask<'a>(&mut self, name: &'a str) -> &'a str {
        let program = path::file_name(name);
        let masked =
            name.contains('/') && glob::has_wildcard(program) && program.contains(|c| c != '*');
        let padded = !value::is_constant(program.trim_matches(value::is_hole));
        if !masked && !padded {
            return program;
        }
        let letters = program.replace(value::is_hole, "");
        let Some(known) = WORTH_HIDING.iter().find(|known| glob::matches(&letters, known)) else {
            return program;
        };
        self.find(&rules::HIDDEN_COMMAND, &format!("{name} stands for {known}."));
        known
    }

    /// Whether `name` is several values, such as defaults, that only together spell a command.
    fn is_joined_from_choices(&self, name: &str) -> bool {
        if value::is_constant(name) || self.values.as_hole(name).is_some() || name.len() > 32 {
            return false;
        }
        let pieces = || {
            name.split(value::is_hole)
                .map(str::to_owned)
                .chain(name.matches(value::is_hole).flat_map(|it| self.values.variants(it)))
        };
        self.values.variants(name).iter().any(|whole| {
            WORTH_HIDING.contains(&whole.as_str()) && !pieces().any(|it| it.contains(whole))
        })
    }

    /// Whether one part of `word` holds all of `name`.
    fn spells(&mut self, word: &Word, name: &str) -> bool {
        let alone = word.parts.len() == 1;
        word.parts.iter().any(|part| match part {
            Part::Text(text) => text.contains(name),
            Part::Expansion { kind: Expansion::Parameter(parameter, operation), .. } => {
                let value = self.parameter(*parameter);
                match operation.as_deref() {
                    Some(Operation::Slice { .. } | Operation::Replace { .. }) => {
                        value.split(['/', ' ', value::SEPARATOR]).any(|it| it == name)
                    }
                    None | Some(Operation::Lower | Operation::Joined) => value.contains(name),
                    Some(_) => alone,
                }
            }
            Part::Expansion { kind: Expansion::Command(block), .. } => {
                alone && !block.first().is_some_and(|it| prints_pieces(it, name))
            }
            Part::Expansion { .. } => alone,
        })
    }
}

/// Whether `statement` prints fixed words, none of which holds `name`.
fn prints_pieces(statement: &Statement, name: &str) -> bool {
    match &statement.node {
        Node::Pipeline(stages) => stages.first().is_some_and(|it| prints_pieces(it, name)),
        Node::Simple { words, .. } => {
            matches!(words.first().and_then(Word::literal), Some("echo" | "printf"))
                && words.iter().all(|word| word.literal().is_some_and(|it| !it.contains(name)))
        }
        _ => false,
    }
}
