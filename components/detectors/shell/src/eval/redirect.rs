//! Redirections: where a statement's input comes from and its output goes.

use super::statement::is_command;
use super::{Change, Machine, Mode};
use crate::syntax::{Expansion, Node, Part, RedirectKind, Slot, Statement};
use crate::value::{SEPARATOR, Source};

/// Above the descriptors that scripts choose for themselves.
const FIRST_COPROCESS: i32 = 1000;

impl Machine {
    pub(super) fn redirected(&mut self, statement: &Statement, input: &str) -> String {
        let mut input = input.to_owned();
        let mut files = Vec::new();
        let mut readers = Vec::new();
        let mut diverted = false;
        for redirect in &statement.redirects {
            if let [Part::Expansion { kind: Expansion::WriteTo(block), .. }] =
                &redirect.word().parts[..]
            {
                readers.push(block);
                continue;
            }
            let mut target = self.text(redirect.word());
            let reads = matches!(
                redirect.kind,
                RedirectKind::Read
                    | RedirectKind::ReadWrite
                    | RedirectKind::Text
                    | RedirectKind::CopyInput
            );
            let descriptor = redirect.descriptor.unwrap_or(if reads { 0 } else { 1 });
            if matches!(redirect.kind, RedirectKind::CopyInput | RedirectKind::CopyOutput)
                && let Ok(copied) = target.parse::<i32>()
            {
                // `0>&1` after output to a socket makes the socket the input too.
                let output =
                    files.last().filter(|_| copied == 1 && descriptor == 0).map(|(path, _)| path);
                target = output.or(self.descriptors.get(&copied)).cloned().unwrap_or_default();
            }
            if descriptor > 2 && redirect.kind != RedirectKind::Text {
                self.descriptors.insert(descriptor, target.clone());
            }
            diverted |= descriptor == 1;
            match redirect.kind {
                RedirectKind::Text => input = target,
                _ if matches!(target.as_str(), "" | "-" | "/dev/null") => {}
                _ if reads || descriptor == 0 => input = self.read(&target),
                RedirectKind::Write if descriptor == 1 => files.push((target, Change::Replace)),
                _ if descriptor == 1 => files.push((target, Change::Append)),
                _ => self.write(&target, "", Change::Append),
            }
        }
        let wanted = !files.is_empty() || !readers.is_empty();
        let captured = wanted || (self.mode.captured && !diverted);
        let output =
            self.in_mode(Mode { captured, ..self.mode }, |it| it.node(&statement.node, &input));
        // `$(<file)` is short for `$(cat file)`.
        let bare = matches!(&statement.node, Node::Simple { words, .. } if words.is_empty());
        let output = if bare && !wanted { input.clone() } else { output };
        let alone = matches!(&statement.node, Node::Simple { words, .. } if words.len() == 1);
        if alone && is_command(statement, "exec") && redirects_standard_input(statement) {
            self.descriptors.insert(0, input);
        }
        for (path, change) in files {
            self.write(&path, &output, change);
        }
        for block in readers {
            self.subshell(|machine| machine.block(block, &output));
        }
        if diverted { String::new() } else { output }
    }

    /// Starts `body`, and puts a descriptor for its output in both elements of `variable`.
    pub(super) fn coprocess(&mut self, variable: Slot, body: &Statement) {
        let output = self.capture(|it| it.subshell(|it| it.statement(body, "")));
        let descriptor = FIRST_COPROCESS + self.descriptors.len() as i32;
        let path = self.anonymous_file(output);
        self.descriptors.insert(descriptor, path);
        self.assign(variable, format!("{descriptor}{SEPARATOR}{descriptor}"));
    }

    /// The content of what `exec` has opened as `descriptor`.
    pub fn read_descriptor(&mut self, descriptor: &str) -> String {
        let name = descriptor.parse().ok().and_then(|number: i32| self.descriptors.get(&number));
        name.cloned().map(|name| self.read(&name)).unwrap_or_default()
    }

    /// Whether `exec` has made a connection the input of all that follows.
    pub fn input_is_socket(&self) -> bool {
        self.descriptors
            .get(&0)
            .is_some_and(|input| self.values.sources(input).contains(&Source::Socket))
    }
}

fn redirects_standard_input(statement: &Statement) -> bool {
    statement.redirects.iter().any(|redirect| match redirect.descriptor {
        Some(descriptor) => descriptor == 0,
        None => matches!(
            redirect.kind,
            RedirectKind::Read | RedirectKind::CopyInput | RedirectKind::ReadWrite
        ),
    })
}
