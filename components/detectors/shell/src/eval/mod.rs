//! Evaluates a script without running it: every branch, with unknown values left as holes.

mod again;
mod code;
mod command;
mod expand;
mod files;
mod functions;
mod grammar;
mod leaving;
mod parameter;
mod redirect;
mod risk;
mod spelling;
mod statement;
mod tokens;
mod variables;

use std::rc::Rc;

use arbitraitor_sdk::detector::EffectKind;
use arbitraitor_sdk::{Confidence, Severity};
use rustc_hash::FxHashMap as HashMap;

use crate::evidence::Evidence;
use crate::rules::{self, Rule};
use crate::syntax::{Offset, Slot, Symbols};
use crate::value::{Source, Values};

pub use files::Change;

/// The name of the hole that stands for the script's own path.
const OWN_PATH: &str = "0";
/// The name of the hole that stands for the script's own text.
const OWN_TEXT: &str = "this script";
/// How deep statements, calls and evaluated text may nest, which bounds the stack.
const MAX_DEPTH: usize = 160;
/// Steps allowed to any script, on top of one for each of its bytes.
const BASE_STEPS: usize = 50_000;
/// Copying this many bytes counts as a step.
const BYTES_PER_STEP: usize = 128;

/// Working out what one path or address means costs about as much as copying this many bytes.
pub const LOOKUP_COST: usize = 4 * BYTES_PER_STEP;

/// The state of the imagined shell.
pub struct Machine {
    pub values: Values,
    pub variables: variables::Variables,
    pub evidence: Evidence,
    pub aliases: HashMap<String, String>,
    /// The positional parameters, where they are known.
    pub arguments: Option<Rc<[String]>>,
    /// The working folder, or empty while it is the one that the script started in.
    pub folder: String,
    pub mode: Mode,
    functions: functions::Functions,
    files: files::Files,
    hooks: leaving::Hooks,
    /// What `exec 3<file` has opened.
    descriptors: HashMap<i32, String>,
    /// Text that was decoded, to be recognised if it is run.
    decoded: Vec<String>,
    /// The latest letters that were decoded one at a time.
    spelled: String,
    /// The risks in each value that has been searched for them.
    weighed: HashMap<String, Vec<u64>>,
    /// Names of commands that were put together in a variable.
    assembled: Vec<&'static str>,
    /// For each address whose content has been run: how it is shown, and whether it is suspect.
    origins: HashMap<Rc<str>, (Rc<str>, bool)>,
    /// The last command with a path that starts at `/` only because a variable was empty.
    rooted_by_chance: Option<Offset>,
    /// The program that was last started in the background, until the script waits.
    pub started: Option<String>,
    /// Traps, to be evaluated at the end.
    deferred: Vec<(String, Offset)>,
    /// The texts of aliases, to be evaluated after those.
    offered: Vec<(String, Offset)>,
    /// Whether a command's name was not known, so that it may have been any function.
    ran_unknown: bool,
    /// Whether all that the script runs has been evaluated, and only its definitions are left.
    only_defined: bool,
    /// What the current function has printed on paths that have returned.
    returned: Vec<String>,
    /// What is piped into the current `tee`.
    piped: String,
    /// The variable `IFS`.
    separators: Slot,
    token_uses: Vec<tokens::TokenUse>,
    /// How many commands have had a name that was not written out.
    computed_names: usize,
    /// The command being evaluated.
    at: Offset,
    /// The same, but a download tool inside a wrapper stays where it is written.
    written_at: Offset,
    depth: usize,
    steps: usize,
    /// Past this many steps, some calls are not repeated. At three times as many, all work stops.
    allowance: usize,
    /// The longest value that is kept.
    max_value: usize,
}

/// The circumstances of the command being evaluated.
#[derive(Clone, Copy, Default, Hash)]
pub struct Mode {
    /// Its output goes somewhere that matters, so is worth working out.
    pub captured: bool,
    /// It is left running in the background.
    pub detached: bool,
    /// It is in a startup or scheduled file, and runs later.
    pub planted: bool,
    /// It is in text that the script computed.
    pub computed: bool,
    /// It is in a new shell, which may not know the functions of this one.
    pub separate: bool,
    /// It is in a loop that never ends, or that is left running in the background.
    pub polling: bool,
    /// It is made to outlive the script, as by `nohup`.
    pub orphaned: bool,
    /// It is in a script that is written out, and that nothing is seen to run.
    pub dormant: bool,
}

impl Machine {
    pub fn new(script_size: usize) -> Self {
        let mut variables = variables::Variables::default();
        Self {
            values: Values::new(),
            separators: variables.symbols.slot("IFS"),
            variables,
            evidence: Evidence::default(),
            aliases: HashMap::default(),
            arguments: None,
            folder: String::new(),
            mode: Mode::default(),
            functions: Default::default(),
            files: Default::default(),
            hooks: leaving::Hooks::None,
            descriptors: HashMap::default(),
            decoded: Vec::new(),
            spelled: String::new(),
            weighed: HashMap::default(),
            assembled: Vec::new(),
            origins: HashMap::default(),
            rooted_by_chance: None,
            started: None,
            deferred: Vec::new(),
            offered: Vec::new(),
            ran_unknown: false,
            only_defined: false,
            returned: Vec::new(),
            piped: String::new(),
            token_uses: Vec::new(),
            written_at: 0,
            computed_names: 0,
            at: 0,
            depth: 0,
            steps: 0,
            allowance: BASE_STEPS + script_size,
            max_value: 256 * 1024 + script_size,
        }
    }

    pub fn symbols(&mut self) -> &mut Symbols {
        &mut self.variables.symbols
    }

    /// Evaluates what the script defined and never used, and hands over all that was found.
    pub fn finish(mut self) -> Evidence {
        while self.run_deferred() {}
        self.only_defined = !self.ran_unknown;
        self.deferred = std::mem::take(&mut self.offered);
        while self.run_deferred() || self.call_unused_function() {
            self.deferred.append(&mut self.offered);
        }
        self.judge_tokens();
        if self.values.overflowed {
            self.find(&rules::TOO_COMPLEX, "It has too many distinct values to follow.");
        }
        self.evidence
    }

    /// Reports a finding at the current command. Of planted code only harm is reported, since
    /// the rest is not something that this script does.
    pub fn find(&mut self, rule: &'static Rule, particulars: &str) {
        let is_on_offer = self.only_defined && rule.may_be_a_service();
        let confidence = if is_on_offer { Confidence::Low } else { Confidence::High };
        self.find_with(rule, confidence, particulars);
    }

    /// Like [`Self::find`], for a finding that may have an honest reason.
    pub fn find_with(&mut self, rule: &'static Rule, confidence: Confidence, particulars: &str) {
        self.charge(BYTES_PER_STEP + particulars.len());
        let reported = match rule.severity {
            Severity::Critical => true,
            // Once the budget is spent nothing more is seen, wherever that happened.
            Severity::High => !self.mode.dormant || self.steps > 3 * self.allowance,
            _ => !self.mode.planted,
        };
        if reported {
            self.evidence.find_with(rule, confidence, self.at, || self.values.show(particulars));
        }
    }

    /// Reports an effect of the current command.
    pub fn effect(&mut self, kind: EffectKind, target: &str, detail: &'static str) {
        if !self.mode.planted {
            self.charge(2 * BYTES_PER_STEP);
            self.evidence.effect(kind, self.values.show(target), detail, self.at);
        }
    }

    /// Hands content to the host to be inspected in turn.
    pub fn child(&mut self, name: &str, content_type: Option<&str>, bytes: Vec<u8>) {
        self.evidence.child(name, content_type, bytes, self.at);
    }

    /// Evaluates `work` in a changed mode.
    pub fn in_mode<T>(&mut self, mode: Mode, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.mode, mode);
        let result = work(self);
        self.mode = outer;
        result
    }

    /// Evaluates `work` for its output.
    pub fn capture(&mut self, work: impl FnOnce(&mut Self) -> String) -> String {
        self.in_mode(Mode { captured: true, ..self.mode }, work)
    }

    /// Evaluates `work` one level deeper, unless the budget or the stack is spent.
    pub fn step(&mut self, work: impl FnOnce(&mut Self) -> String) -> String {
        self.charge(BYTES_PER_STEP + self.values.take_work());
        if self.is_spent() {
            return String::new();
        }
        self.depth += 1;
        let output = work(self);
        self.depth -= 1;
        self.bounded(output)
    }

    /// Whether the budget or the stack is spent. If so, reports it.
    fn is_spent(&mut self) -> bool {
        let spent = self.depth == MAX_DEPTH || self.steps > 3 * self.allowance;
        if spent {
            self.find(&rules::TOO_COMPLEX, "Evaluation stopped here.");
        }
        spent
    }

    /// Charges for `value`, and replaces one that is too long with a hole that is unsafe to run.
    pub fn bounded(&mut self, value: String) -> String {
        self.charge(value.len());
        if value.len() <= self.max_value && self.steps <= 3 * self.allowance {
            return value;
        }
        let mut sources = self.values.sources(&value);
        sources.insert(0, Source::Obscured);
        self.values.named("", sources)
    }

    /// Charges for handling this many bytes.
    pub fn charge(&mut self, bytes: usize) {
        self.steps = self.steps.saturating_add(bytes / BYTES_PER_STEP);
    }

    /// Whether a path in the current command starts at `/` only because a variable was empty.
    pub fn is_rooted_by_chance(&self) -> bool {
        self.rooted_by_chance == Some(self.at)
    }

    /// The longest value that is kept.
    pub fn max_value(&self) -> usize {
        self.max_value
    }
}
