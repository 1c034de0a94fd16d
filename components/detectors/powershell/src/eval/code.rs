//! Text that is run as code.

use arbitraitor_knowledge::payload;
use arbitraitor_sdk::detector::EffectKind;

use super::{Call, Evaluator, conversions, variables};
use crate::taint::{DECODED, DNS, SOCKET, Secret};
use crate::value::{Shape, Value};
use crate::{MEDIA_TYPE, rules, syntax};

/// Parsing text costs about this many times more than copying it.
const PARSING_COST: usize = 32;

/// The circumstances in which the current code would run.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Setting {
    /// It was registered to start by itself.
    pub lasting: bool,
    /// Its shell has no window.
    pub hidden: bool,
}

impl Evaluator<'_> {
    /// Runs a script block or text as PowerShell, in the current scope.
    pub fn run_code(&mut self, code: &Value, call: &Call) -> Value {
        if let Shape::Code(block) = &code.shape {
            return self.call_function(block, call);
        }
        let text = code.lines().string();
        let is_foreign = self.judge_code(code);
        if code.taint.has(DECODED) && code.is_exact() {
            self.evidence.child("decoded script", Some(MEDIA_TYPE), text.as_bytes());
        }
        if !is_foreign && !code.is_exact() && text.trim_start().starts_with(['$', '…']) {
            self.raise(rules::DYNAMIC_CODE, &text);
        }
        if !self.charge(text.len() * PARSING_COST) {
            return Value::unknown();
        }
        let (tree, error) = syntax::parse(&text, Some(self.evidence.at));
        // Text that was pieced together along guessed branches need not be valid.
        if let Some(error) =
            error.filter(|error| [syntax::TOO_DEEP, syntax::TOO_LARGE].contains(&error.message))
        {
            self.raise(rules::UNPARSED, &format!("In the text that this runs, {}.", error.message));
        }
        // A token that was put into the text is still in the hole that stands for it.
        for (secret, name) in &code.taint.secrets {
            self.bind_variable(name, Value::unknown().secret(*secret, name));
        }
        let output = self.run_block(&tree, call);
        // Sending this back is how a remote operator sees what their commands did.
        let is_wholly_remote = code.taint.origin.is_some() && !text.contains(' ');
        if is_wholly_remote {
            return Value::derived([&output])
                .secret(Secret::Personal, "the output of downloaded code");
        }
        output
    }

    /// Runs `code` as another process would: its variables do not come back.
    pub fn run_apart(&mut self, code: &Value) -> Value {
        self.scopes.push(variables::Scope::new());
        let output = self.run_code(code, &Call::default());
        self.scopes.pop();
        output
    }

    /// Runs the argument of `-EncodedCommand`.
    pub fn run_encoded(&mut self, argument: &Value) -> Value {
        // A script that encodes its own readable text, usually to elevate it, hides nothing.
        let code = if argument.string().contains(conversions::ENCODED) {
            self.encoded.clone()
        } else {
            conversions::decoded(argument, payload::base64)
        };
        self.run_apart(&code)
    }

    /// Reports where `code` came from, and says whether that is from outside the readable script.
    pub fn judge_code(&mut self, code: &Value) -> bool {
        if code.taint.has(SOCKET) {
            // A reply that is only an argument does not choose the command.
            let chooses = code.string().trim_start().starts_with(['$', '…']);
            let rule = if chooses { rules::REVERSE_SHELL } else { rules::RUN_UNTRUSTED_DOWNLOAD };
            self.raise(rule, "It runs what it reads from a socket.");
        } else if code.taint.has(DNS) {
            self.raise(rules::RUN_UNTRUSTED_DOWNLOAD, "It runs the contents of a DNS record.");
        } else if code.taint.has(DECODED) {
            self.raise(rules::DECODED_CODE, &code.string());
            if !code.is_exact() {
                self.evidence.effect(EffectKind::BlindSpot, "encoded code", "could not be decoded");
            }
        }
        self.run_download(code);
        code.taint.has(SOCKET | DNS | DECODED) || code.taint.origin.is_some()
    }

    /// Runs `action` in a changed setting.
    pub fn within<T>(&mut self, setting: Setting, action: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.setting, setting);
        let result = action(self);
        self.setting = outer;
        result
    }

    /// Runs `action` a few levels deeper: a call or a command line takes more stack than a node.
    pub fn deeper(&mut self, action: impl FnOnce(&mut Self) -> Value) -> Value {
        const LEVELS: usize = 4;
        if self.depth + LEVELS >= super::MAX_DEPTH {
            self.raise(rules::TOO_COMPLEX, "Commands are nested too deeply here.");
            return Value::unknown();
        }
        self.depth += LEVELS;
        let result = action(self);
        self.depth -= LEVELS;
        result
    }
}
