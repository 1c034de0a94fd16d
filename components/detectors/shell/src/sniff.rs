//! Telling, without parsing, whether untyped text is a shell script.

use arbitraitor_knowledge::{path, program};

use crate::commands;

/// How much untyped text resembles shell.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// A shebang or shell's own keywords say so, and a syntax error in it matters.
    Script,
    /// Most of its lines are commands.
    Commands,
    /// Prose, data or another language.
    Document,
}

/// Past this many lines, those of a document are no longer numbered, which bounds memory.
const MAX_NUMBERED_LINES: usize = 1 << 20;

/// A tally of lines, fed a piece at a time.
#[derive(Default)]
pub struct Survey {
    /// The text with every line blanked but the commands that are not set off as examples.
    pub commands: String,
    pub command_bytes: usize,
    lines: usize,
    command_lines: usize,
    keyword_lines: usize,
    other_lines: usize,
    shebang: Option<bool>,
    marked_up: bool,
    in_example: bool,
    continued: bool,
}

impl Survey {
    pub fn feed(&mut self, text: &str) {
        if self.lines == 0 {
            let is_shell = |name| program::interpreter_type(name) == Some(program::SHELL);
            self.shebang = program::shebang(text.trim_start()).map(is_shell);
        }
        for line in text.split_inclusive('\n') {
            let kept = self.line(line.trim_end());
            self.lines += 1;
            if line.ends_with('\n') && (kept || self.lines < MAX_NUMBERED_LINES) {
                self.commands.push('\n');
            }
        }
    }

    pub fn likeness(&self) -> Likeness {
        let mostly_shell = self.command_lines + self.keyword_lines >= self.other_lines;
        match self.shebang {
            Some(true) => Likeness::Script,
            _ if self.marked_up || self.command_lines == 0 => Likeness::Document,
            None if self.keyword_lines > 1 && mostly_shell => Likeness::Script,
            _ if mostly_shell || self.keyword_lines * 8 > self.other_lines => Likeness::Commands,
            _ => Likeness::Document,
        }
    }

    /// Counts one line, and says whether it was kept.
    fn line(&mut self, line: &str) -> bool {
        let trimmed = line.trim_start();
        let continuation = std::mem::replace(&mut self.continued, line.ends_with('\\'));
        if trimmed.starts_with("```") || trimmed.starts_with("~~~") {
            (self.marked_up, self.in_example) = (true, !self.in_example);
        } else if trimmed.starts_with('<') || trimmed.ends_with('>') {
            self.marked_up |= self.command_lines == 0;
            self.in_example =
                (self.in_example || trimmed.contains("<pre")) && !trimmed.contains("</pre");
            self.other_lines += 1;
        } else if continuation || trimmed.is_empty() || trimmed.starts_with('#') {
        } else if is_keyword_line(trimmed) {
            self.keyword_lines += 1;
        } else if is_command_line(trimmed) {
            self.command_lines += 1;
            if !self.in_example && trimmed.len() == line.len() {
                self.commands.push_str(line);
                self.command_bytes += line.len();
                return true;
            }
        } else if !is_assignment(trimmed) && !matches!(trimmed, "}" | "{" | ":" | "true" | "else") {
            self.other_lines += 1;
        }
        false
    }
}

/// Whether `line` starts with a known command and does not read as a sentence.
pub fn is_command_line(line: &str) -> bool {
    let line = line.trim_start_matches(['(', '{', ' ', '\t', '\\']);
    if !line.starts_with(|c: char| {
        c.is_ascii_alphabetic() || matches!(c, '/' | '.' | '$' | ':' | '_' | '"')
    }) {
        return false;
    }
    let first = line.split([' ', '\t', ';', '|']).next().unwrap_or_default();
    if is_assignment(first) {
        return line.contains("$(")
            || line.contains('`')
            || (line.contains(';') && line.contains('$'));
    }
    let starts_like_shell = commands::is_known(path::file_name(first))
        || matches!(first, ":" | ":(){" | "export" | "local" | "exit")
        || first.starts_with("./")
        || (first.trim_start_matches('"').starts_with('$')
            && first.len() > 1
            && !line.contains(" = "));
    let marks = ['-', '/', '|', '$', '>', '"', '\'', '=', '~'];
    starts_like_shell && (line.contains(marks) || line.split(' ').nth(4).is_none())
}

fn is_keyword_line(line: &str) -> bool {
    matches!(line, "fi" | "esac" | "done" | "then" | "do" | ";;")
        || ["; then", "; do", "; fi", "; done"]
            .iter()
            .any(|end| line.ends_with(end) && !line.contains('|'))
}

fn is_assignment(line: &str) -> bool {
    let after_name = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    after_name.len() < line.len() && after_name.starts_with('=')
}
