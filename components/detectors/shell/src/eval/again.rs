//! Text that Bash expands a second time, so that quoting does not keep its commands from running.

use arbitraitor_knowledge::text::holds;

use super::{Machine, Mode};
use crate::value::is_constant;

impl Machine {
    /// Evaluates the commands in each `name[…]`, as arithmetic and whatever takes a name would.
    pub fn expand_subscripts(&mut self, mut text: &str) {
        while let Some(open) = memchr::memchr(b'[', text.as_bytes()) {
            let is_named = text[..open].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
            text = &text[open + 1..];
            if is_named {
                let (subscript, rest) = text.split_at(subscript_length(text));
                if !rest.is_empty() {
                    self.expand_again(subscript);
                }
                text = rest;
            }
        }
    }

    /// The same for a value, whose `name[` may be one of several choices.
    pub(super) fn expand_assigned(&mut self, value: &str) {
        if is_constant(value) || !has_substitution(value) {
            return self.expand_subscripts(value);
        }
        self.values.variants(value).iter().for_each(|text| self.expand_subscripts(text));
    }

    /// Evaluates the elements of `value` if `declare` may take it for an array.
    pub(super) fn expand_elements(&mut self, value: &str) {
        if value.starts_with('(') && value.ends_with(')') {
            self.expand_again(value);
        }
    }

    /// Evaluates the command substitutions in `text`.
    pub fn expand_again(&mut self, text: &str) {
        if has_substitution(text) {
            // With every line indented, none of them can end the document.
            let code = format!(": <<E\n {}\nE", text.replace('\n', "\n "));
            let mode = Mode { captured: false, ..self.mode };
            self.in_mode(mode, |it| it.subshell(|it| it.shell_code(&code, "").0));
        }
    }
}

fn has_substitution(text: &str) -> bool {
    holds(text, "$(") || holds(text, "`")
}

/// The offset of the `]` that closes a subscript, or else the length of `text`.
fn subscript_length(text: &str) -> usize {
    let mut depth = 0_usize;
    let closes = |byte| {
        match byte {
            b'(' | b'[' => depth += 1,
            b']' if depth == 0 => return true,
            b')' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        false
    };
    text.bytes().position(closes).unwrap_or(text.len())
}
