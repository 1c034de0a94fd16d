//! Runs a tree on partly known values.

mod budget;
mod calls;
mod evaluate;
mod heap;
mod members;
mod operators;
mod variables;

use std::rc::Rc;

use arbitraitor_knowledge::text::excerpt;
use rustc_hash::FxHashMap;

use crate::Language;
use crate::recorder::Recorder;
use crate::taint::{Marks, Taint};
use crate::tree::Program;
use crate::value::{Object, Value};

pub use budget::Budget;
pub use calls::Arguments;

pub struct Machine<'p> {
    pub language: &'p Language,
    pub recorder: Recorder,
    pub budget: Budget,
    pub heap: Vec<Object>,
    /// What the script has written, by path.
    pub files: FxHashMap<String, Value>,
    /// Whether the top level leads here. Otherwise this is a function that a library offers.
    pub on_main_path: bool,
    /// Whether this is within a loop that has no way out.
    pub endless: bool,
    /// Whether certificate checks were turned off on every way that leads here.
    pub trusts_anyone: bool,
    /// Whether the script has set its user id to root.
    pub is_root: bool,
    /// The program that was last started to outlive the script.
    pub detached: Option<String>,
    /// The headers that were last set on a session.
    pub session_headers: Option<Value>,
    /// How many calls have reached outside the process so far.
    pub acts: usize,
    /// Callbacks that wait for the end of the statement, with their data. They often name the
    /// variable to which the statement assigns.
    pub deferred: Vec<(Arguments, Value)>,
    program: &'p Program,
    variables: variables::Variables<'p>,
    functions: Vec<calls::Usage>,
    /// Functions that were defined and may never be called.
    defined: Vec<usize>,
    /// Libraries whose members are all visible.
    opened: Vec<Rc<str>>,
    origins: Vec<String>,
    returned: Value,
    depth: usize,
}

impl<'p> Machine<'p> {
    pub fn new(language: &'p Language, program: &'p Program) -> Self {
        Self {
            language,
            recorder: Recorder::default(),
            budget: Budget::new(program.size),
            heap: Vec::new(),
            files: FxHashMap::default(),
            on_main_path: true,
            endless: false,
            trusts_anyone: false,
            is_root: false,
            detached: None,
            session_headers: None,
            acts: 0,
            deferred: Vec::new(),
            program,
            variables: variables::Variables::new(program.names.len()),
            functions: vec![calls::Usage::default(); program.functions.len()],
            defined: Vec::new(),
            opened: Vec::new(),
            origins: vec!["data".to_owned()],
            returned: Value::NOTHING,
            depth: 0,
        }
    }

    /// Runs the top level, then every function that it did not call.
    pub fn run(mut self) -> Recorder {
        self.block(&self.program.body);
        self.on_main_path = false;
        self.run_uncalled();
        self.budget.report(&mut self.recorder, self.acts > 0);
        self.recorder
    }

    /// The taint of data that comes from `origin`.
    pub fn source(&mut self, marks: Marks, origin: &str) -> Taint {
        self.origins.push(excerpt(origin, 100));
        Taint { marks, origin: self.origins.len() as u32 - 1 }
    }

    pub fn origin(&self, taint: Taint) -> String {
        self.origins[taint.origin as usize].clone()
    }
}
