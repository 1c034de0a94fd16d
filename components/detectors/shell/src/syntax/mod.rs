//! A small owned syntax tree with only what evaluation needs, free of the parser's quirks.

mod escape;
mod parse;
mod statements;
mod words;

use std::collections::HashMap;
use std::rc::Rc;

pub use escape::{spells_letters, unescape_c};
pub use parse::{Origin, parse, parse_loosely};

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
    pub word: Word,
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

    pub fn name(&self, slot: Slot) -> Rc<str> {
        self.names[slot.0].clone()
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
}
