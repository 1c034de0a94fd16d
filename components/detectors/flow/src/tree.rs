//! The language-neutral tree. It keeps how data moves and what is called, and little else.

use std::rc::Rc;

/// A variable's name, as an index into [`Program::names`].
pub type Symbol = u32;

/// A lowered script.
#[derive(Default)]
pub struct Program {
    /// The top level.
    pub body: Vec<Node>,
    /// Every function, however deeply nested.
    pub functions: Vec<Function>,
    /// The text of each [`Symbol`].
    pub names: Vec<Rc<str>>,
    /// How many nodes were lowered, which scales the evaluation's budget.
    pub size: usize,
    /// The first place that could not be read.
    pub problem: Option<Problem>,
}

/// Why part of a script is missing from its tree.
pub struct Problem {
    /// A byte offset into the script.
    pub at: u32,
    /// What is wrong there.
    pub reason: String,
    /// Whether the language's own interpreter might run it all the same.
    pub may_run: bool,
}

/// A statement or an expression. Each has a value.
pub enum Node {
    /// A value that is not modelled.
    Unknown,
    /// `None`, `null`, or something left out.
    Nothing,
    /// `true` or `false`.
    Bool(bool),
    /// An integer.
    Number(i64),
    /// A string. Binary data has one character for each byte.
    Text(Rc<str>),
    /// A string whose plain letters are spelt so that a reader cannot make them out.
    Disguised(Rc<str>),
    /// A variable.
    Name(Symbol),
    /// A library or one of its members, by dotted path.
    Import(Rc<str>),
    /// Makes a library's members visible under their own names.
    ImportAll(Rc<str>),
    /// An attribute or an element: the owner, then the key.
    Member(Box<(Node, Node)>),
    /// A call.
    Call(Box<Call>),
    /// Operators applied from left to right. It is flat so that a long sum is not a deep tree.
    Chain(Box<Node>, Vec<(Operator, Node)>),
    /// The parts as text, joined.
    Template(Vec<Node>),
    /// A list or tuple; as a target, one to unpack.
    List(Vec<Node>),
    /// Keys with values; as a target, keys with targets.
    Record(Vec<(Node, Node)>),
    /// All the items of a value, within a list, the arguments of a call or a record's values.
    Spread(Box<Node>),
    /// An index into [`Program::functions`].
    Function(usize),
    /// A class.
    Class(Box<Class>),
    /// A target, then the value that it is given.
    Assign(Box<(Node, Node)>),
    /// A node whose findings belong at a byte offset. Calls carry their own.
    At(u32, Box<Node>),
    /// Each in turn. The value is the last one's.
    Block(Vec<Node>),
    /// A block with variables of its own, which are sorted.
    Scope(Box<(Vec<Symbol>, Vec<Node>)>),
    /// Any one of these, or none. Conditions are not decided, so dead code is judged too.
    Branch(Vec<Node>),
    /// A loop over a value. Its own value is the list of its body's.
    Each(Box<Each>),
    /// The body of a loop that has no way out.
    Forever(Box<Node>),
    /// One of a function's results.
    Return(Box<Node>),
}

/// A call, or a construction.
pub struct Call {
    /// A byte offset into the script.
    pub at: u32,
    /// What is called.
    pub callee: Node,
    /// The positional arguments.
    pub arguments: Vec<Node>,
    /// The named arguments, as in a record.
    pub keywords: Vec<(Node, Node)>,
}

/// A class.
pub struct Class {
    /// What it extends.
    pub bases: Vec<Node>,
    /// Its methods and fields, as in a record.
    pub members: Vec<(Node, Node)>,
}

/// A loop over a value.
pub struct Each {
    /// What each item is assigned to.
    pub target: Node,
    /// The value.
    pub source: Node,
    /// What runs for each item.
    pub body: Node,
}

/// A function, method or lambda.
pub struct Function {
    /// In order.
    pub parameters: Vec<Parameter>,
    /// The variable that holds the object on which it is called.
    pub receiver: Option<Symbol>,
    /// Its own variables, sorted, parameters and receiver included.
    pub locals: Vec<Symbol>,
    /// Its statements.
    pub body: Vec<Node>,
}

/// What a function does with an argument.
pub enum Parameter {
    /// Assigns one argument, or else the default, to a target.
    One(Node, Node),
    /// Assigns the remaining positional arguments.
    Rest(Node),
    /// Assigns the named arguments.
    Keywords(Node),
}

/// The binary operators that are computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    /// Adds or concatenates.
    Add,
    /// Subtracts.
    Subtract,
    /// Multiplies.
    Multiply,
    /// Joins paths.
    Divide,
    /// Takes a remainder, or formats.
    Remainder,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Yields either operand, as `or` and `&&` do.
    Either,
    /// Yields nothing of either operand.
    Compare,
    /// Yields something unknown that is made from both.
    Other,
}

impl Node {
    /// A string.
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    /// A string that is spelt as `source` in the script.
    pub fn literal(text: &str, source: &str) -> Self {
        let is_printable = || text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n'));
        // A raw string keeps its backslashes, and so is what it seems.
        if source.split('\\').skip(1).any(escapes_letter) && is_printable() && !text.contains('\\')
        {
            return Self::Disguised(text.into());
        }
        Self::text(text)
    }

    /// `owner[key]`.
    pub fn member(owner: Self, key: Self) -> Self {
        Self::Member(Box::new((owner, key)))
    }

    /// `target = value`.
    pub fn assign(target: Self, value: Self) -> Self {
        Self::Assign(Box::new((target, value)))
    }

    /// `left operator right`.
    pub fn binary(left: Self, operator: Operator, right: Self) -> Self {
        Self::Chain(Box::new(left), vec![(operator, right)])
    }

    /// A call without named arguments.
    pub fn call(at: u32, callee: Self, arguments: Vec<Self>) -> Self {
        Self::Call(Box::new(Call { at, callee, arguments, keywords: Vec::new() }))
    }

    /// A loop over `source`.
    pub fn each(target: Self, source: Self, body: Self) -> Self {
        Self::Each(Box::new(Each { target, source, body }))
    }

    /// Evaluates `parts` for what they do, and yields nothing of them.
    pub fn discard(mut parts: Vec<Self>) -> Self {
        parts.push(Self::Unknown);
        Self::Block(parts)
    }

    /// A loop that runs `body` while `test` holds.
    pub fn repeat(test: Self, body: Vec<Self>) -> Self {
        let endless = matches!(test, Self::Bool(true) | Self::Number(1..))
            && body.iter().all(|statement| matches!(statement, Self::Call(_)));
        let body = Self::Block(body);
        if endless {
            return Self::Forever(Box::new(body));
        }
        Self::Block(vec![test, Self::Branch(vec![body])])
    }
}

/// Whether what follows a backslash is the code of a letter, which needs no escape.
fn escapes_letter(escape: &str) -> bool {
    let (digits, base) = match escape.split_at_checked(1) {
        Some(("x", rest)) => (rest.get(..2), 16),
        Some(("u", rest)) if rest.starts_with('{') => (rest[1..].split('}').next(), 16),
        Some(("u", rest)) => (rest.get(..4), 16),
        _ => (escape.get(..3), 8),
    };
    let code = digits.and_then(|digits| u8::from_str_radix(digits, base).ok());
    code.is_some_and(|code| code.is_ascii_alphabetic())
}
