//! The syntax tree, and a parser that carries on past errors.
//!
//! PowerShell's tokens depend on where they stand (`-f` is an operator in an expression and a
//! parameter in a command), so the parser asks the lexer for the kind of token that it expects.
//! Operators and member accesses are kept as flat lists: only brackets make the tree deeper.

mod commands;
mod declarations;
mod expressions;
mod lexer;
mod statements;
mod strings;

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use lexer::Parser;

/// The two errors after which text is skipped unread.
pub const TOO_DEEP: &str = "it is nested too deeply";
pub const TOO_LARGE: &str = "it has more than 600,000 elements";

/// Parses `text`, and returns its first error too, unless a later one skips text.
///
/// Code that another script builds has no lines of its own: `origin` places all of it there.
pub fn parse(text: &str, origin: Option<usize>) -> (Rc<Block>, Option<SyntaxError>) {
    let mut parser = Parser::new(text, origin);
    let script = parser.block_until(None, Vec::new());
    (script, parser.error)
}

#[derive(Clone, Copy, Debug)]
pub struct SyntaxError {
    pub at: usize,
    pub message: &'static str,
}

/// A script, a function's body or a script block.
#[derive(Debug)]
pub struct Block {
    pub parameters: Vec<Parameter>,
    pub body: Vec<Node>,
    /// How often it has been evaluated, so that code which nothing calls can be found.
    pub runs: Cell<usize>,
    text: Rc<str>,
    span: Range<usize>,
}

impl Block {
    /// The text between the braces.
    pub fn source(&self) -> &str {
        &self.text[self.span.clone()]
    }
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub is_switch: bool,
    pub default: Option<Node>,
}

#[derive(Debug)]
pub struct Node {
    /// A byte offset in the script.
    pub at: usize,
    pub kind: Kind,
}

/// Names of types, operators and functions are in lower case.
#[derive(Debug)]
pub enum Kind {
    Empty,
    Text(String),
    /// A bare word with needless escapes or quotes inside it.
    Disguised(String),
    Number(i64),
    Interpolated(Vec<Node>),
    Variable(String),
    Type(String),
    Cast(String, Box<Node>),
    Array(Vec<Node>),
    Table(Vec<(Node, Node)>),
    Block(Rc<Block>),
    /// Statements, whose outputs make its value.
    Sequence(Vec<Node>),
    /// Parentheses, inside which an assignment has a value too.
    Group(Vec<Node>),
    Unary(String, Box<Node>),
    /// Binary operators, applied from left to right.
    Chain(Box<Node>, Vec<(String, Node)>),
    Access(Box<Node>, Vec<Step>),
    /// The target, the operator of a compound assignment, and the value.
    Assign(Box<Node>, Option<char>, Box<Node>),
    Command(Box<Node>, Vec<Argument>),
    Pipeline(Vec<Node>),
    /// A source, and the file that takes its output.
    Redirect(Box<Node>, Box<Node>),
    /// A method's name starts with `::`.
    Function(String, Rc<Block>),
    Parameters(Vec<Parameter>),
    /// Conditions, each with what it guards: `if`, `switch`, `catch` and `? :`.
    Choice(Vec<(Node, Node)>),
    Loop(Vec<Node>),
    /// A variable, the items that it takes, and the body.
    Each(String, Box<Node>, Rc<Block>),
}

#[derive(Debug)]
pub enum Step {
    Member(Node),
    Call(Node, Vec<Node>),
    Index(Node),
}

#[derive(Debug)]
pub enum Argument {
    /// `-Name`, or `-Name:value`.
    Named(String, Option<Node>),
    Splat(String),
    Plain(Node),
}
