//! A syntax tree with only what evaluation needs, and the parser that builds it in one pass.
//!
//! The parser is this crate's own because a general one's tree, with its spans and comments, took
//! longer to build than all the rest of a scan.

mod compound;
mod conditions;
mod cursor;
mod escape;
mod expansions;
mod lists;
mod loops;
mod parameters;
mod parse;
mod redirects;
mod simple;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

pub use cursor::Origin;
pub use escape::{spells_letters, unescape_c};
pub use parse::{parse, parse_loosely};
use rustc_hash::FxHashMap as HashMap;

/// A byte offset in the script's text.
pub type Offset = usize;
pub type Block = Vec<Statement>;

pub struct Statement {
    pub node: Node,
    pub redirects: Vec<Redirect>,
    pub background: bool,
    pub at: Offset,
}

pub enum Node {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// `export`, `local` and their kin. `computed` holds operands such as `"$name=$value"`.
    Declare {
        local: bool,
        assignments: Vec<Assignment>,
        computed: Vec<Word>,
    },
    Pipeline(Block),
    /// A list joined by `&&` and `||`. The flag is set on commands that follow `||`.
    AndOr(Vec<(bool, Statement)>),
    /// `if` and `case`.
    Branches(Vec<Arm>),
    For {
        variable: Slot,
        words: Vec<Word>,
        body: Block,
    },
    While {
        arm: Arm,
        /// Its test is fixed, and nothing written in it leaves it.
        endless: bool,
    },
    Coprocess {
        variable: Slot,
        body: Box<Statement>,
    },
    Group(Block),
    Subshell(Block),
    Function {
        names: Vec<String>,
        body: Rc<Statement>,
    },
    /// Words that matter only for their substitutions, as in `[[ ]]`.
    Expand(Vec<Word>),
    /// `return` or `exit`.
    Leave(Vec<Word>),
}

pub struct Arm {
    pub test: Block,
    pub body: Block,
}

pub struct Assignment {
    pub variable: Slot,
    pub words: Vec<Word>,
    pub array: bool,
    pub append: bool,
}

pub struct Redirect {
    pub descriptor: Option<i32>,
    pub kind: RedirectKind,
    /// A here-document's is filled in when its line ends.
    target: Rc<OnceCell<Word>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RedirectKind {
    Read,
    Write,
    Append,
    ReadWrite,
    /// A here-document or here-string.
    Text,
    CopyInput,
    CopyOutput,
}

#[derive(Default)]
pub struct Word {
    pub parts: Vec<Part>,
    /// Expanding it runs a command or sets a variable.
    pub active: bool,
    /// It has a backslash in its midst.
    pub escaped: bool,
    /// It writes letters as numbers, as in `$'\x61'`.
    pub encoded: bool,
    /// It holds a `{a,b}` list.
    pub braces: bool,
}

pub enum Part {
    Text(String),
    Expansion { kind: Expansion, quoted: bool },
}

pub enum Expansion {
    Parameter(Parameter, Option<Box<Operation>>),
    Command(Block),
    /// `<(...)`
    ReadFrom(Block),
    /// `>(...)`
    WriteTo(Block),
    Arithmetic(Word),
    /// A value that is not worked out, though it may carry what these words hold.
    Opaque(Word),
}

#[derive(Clone, Copy)]
pub enum Parameter {
    Variable(Slot),
    Positional(usize),
    /// `$@` and `$*`.
    Arguments,
}

pub enum Operation {
    Default {
        word: Word,
        assign: bool,
    },
    IfSet(Word),
    Trim {
        pattern: Word,
        suffix: bool,
        longest: bool,
    },
    Replace {
        pattern: Word,
        with: Word,
        all: bool,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    Element(Word),
    /// `${name[@]}`
    Elements,
    /// `$*` and `${name[*]}`, which `IFS` joins.
    Joined,
    Indirect,
    Lower,
    Upper,
    /// `${name@P}`
    Prompt,
}

/// A variable's name as an index, so that evaluation hashes no names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub usize);

/// The names behind slots.
#[derive(Default)]
pub struct Symbols {
    names: Vec<Rc<str>>,
    slots: HashMap<Rc<str>, Slot>,
}

impl Symbols {
    pub fn slot(&mut self, name: &str) -> Slot {
        if let Some(&slot) = self.slots.get(name) {
            return slot;
        }
        let (name, slot) = (Rc::<str>::from(name), Slot(self.names.len()));
        self.names.push(name.clone());
        self.slots.insert(name, slot);
        slot
    }

    /// Whether any text that was parsed names this variable.
    pub fn has(&self, name: &str) -> bool {
        self.slots.contains_key(name)
    }

    pub fn name(&self, slot: Slot) -> Rc<str> {
        self.names[slot.0].clone()
    }
}

impl Statement {
    fn new(node: Node, at: Offset) -> Self {
        Self { node, redirects: Vec::new(), background: false, at }
    }
}

impl Redirect {
    pub fn word(&self) -> &Word {
        self.target.get_or_init(Word::default)
    }
}

impl Expansion {
    /// Whether it is `$@` or a whole array, which may be any number of words.
    pub fn is_list(&self) -> bool {
        match self {
            Self::Parameter(Parameter::Arguments, _) => true,
            Self::Parameter(_, operation) => {
                matches!(operation.as_deref(), Some(Operation::Elements | Operation::Joined))
            }
            _ => false,
        }
    }
}

impl Word {
    /// Its text, if it is one plain piece.
    pub fn literal(&self) -> Option<&str> {
        match &self.parts[..] {
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Its text, if nothing in it expands.
    fn fixed(&self) -> Option<String> {
        let text =
            |part: &'_ Part| if let Part::Text(text) = part { Some(text.clone()) } else { None };
        self.parts.iter().map(text).collect()
    }

    /// `"$@"`
    fn arguments() -> Self {
        Self::of(Expansion::Parameter(Parameter::Arguments, None))
    }

    fn of(expansion: Expansion) -> Self {
        let mut word = Self::default();
        word.expand(expansion, true);
        word
    }

    /// Ends the piece of plain text that is being gathered, if there is any.
    fn flush(&mut self, text: &mut String) -> &mut Self {
        if !text.is_empty() {
            self.text(std::mem::take(text));
        }
        self
    }

    fn text(&mut self, text: String) {
        self.push(Part::Text(text));
    }

    fn expand(&mut self, kind: Expansion, quoted: bool) {
        self.active |= is_active(&kind);
        self.push(Part::Expansion { kind, quoted });
    }

    fn push(&mut self, part: Part) {
        // Most words have one part, and untouched memory costs no page fault.
        if self.parts.is_empty() {
            self.parts.reserve_exact(1);
        }
        self.parts.push(part);
    }
}

fn is_active(expansion: &Expansion) -> bool {
    match expansion {
        Expansion::Command(_) | Expansion::ReadFrom(_) | Expansion::WriteTo(_) => true,
        Expansion::Arithmetic(word) | Expansion::Opaque(word) => word.active,
        Expansion::Parameter(_, operation) => operation.as_deref().is_some_and(has_active_operand),
    }
}

fn has_active_operand(operation: &Operation) -> bool {
    match operation {
        Operation::Default { word, assign } => *assign || word.active,
        Operation::IfSet(word) | Operation::Element(word) => word.active,
        Operation::Trim { pattern, .. } => pattern.active,
        Operation::Replace { pattern, with, .. } => pattern.active || with.active,
        Operation::Slice { offset, length } => offset.active || length.iter().any(|it| it.active),
        Operation::Elements
        | Operation::Joined
        | Operation::Indirect
        | Operation::Lower
        | Operation::Upper => false,
        Operation::Prompt => true,
    }
}
