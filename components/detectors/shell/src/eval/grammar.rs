//! Functions and aliases that make later text mean something else than it was parsed as.

use super::Machine;
use crate::rules;
use crate::syntax::{self, Origin};

impl Machine {
    /// Reports a new meaning for a command that the parser has already given its usual one.
    pub fn check_builtin(&mut self, name: &str) {
        let declares = matches!(name, "local" | "declare" | "typeset" | "export" | "readonly");
        let leaves = matches!(name, "exit" | "return" | "break" | "continue");
        if (declares || leaves) && !self.mode.planted {
            self.find(&rules::UNPARSED, &format!("It redefines {name}, which is not followed."));
        }
    }

    /// Reports using an alias that leaves a quote, a comment or a block open.
    pub(super) fn check_alias(&mut self, name: &str, text: &str) {
        let parsed = syntax::parse(&format!("( {text} )"), Origin::At(self.at), self.symbols());
        if parsed.error.is_some() {
            self.find(&rules::UNPARSED, &format!("The alias {name} changes how the rest is read."));
        }
    }
}
