//! The bookkeeping of lowering: names, functions, size and depth.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::tree::{Function, Node, Problem, Program, Symbol};

/// The deepest tree that is built, and so the deepest recursion over one.
const MAX_DEPTH: usize = 250;

/// Collects a [`Program`].
#[derive(Default)]
pub struct Builder {
    program: Program,
    symbols: FxHashMap<Rc<str>, Symbol>,
    depth: usize,
}

impl Builder {
    /// The symbol for a variable's name.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        if let Some(&symbol) = self.symbols.get(name) {
            return symbol;
        }
        let symbol = self.program.names.len() as Symbol;
        let name: Rc<str> = name.into();
        self.program.names.push(name.clone());
        self.symbols.insert(name, symbol);
        symbol
    }

    /// The name of a member. One with other letters than ASCII is checked like a variable's.
    pub fn member_name(&mut self, name: &str) -> Node {
        if !name.is_ascii() {
            self.symbol(name);
        }
        Node::text(name)
    }

    /// A variable.
    pub fn name(&mut self, name: &str) -> Node {
        Node::Name(self.symbol(name))
    }

    /// Adds a function, whose locals may be in any order.
    pub fn function(&mut self, mut function: Function) -> Node {
        function.locals.sort_unstable();
        function.locals.dedup();
        self.program.functions.push(function);
        Node::Function(self.program.functions.len() - 1)
    }

    /// A block with variables of its own, in any order.
    pub fn scope(mut locals: Vec<Symbol>, body: Vec<Node>) -> Node {
        if locals.is_empty() {
            return Node::Block(body);
        }
        locals.sort_unstable();
        locals.dedup();
        Node::Scope(Box::new((locals, body)))
    }

    /// Goes one level down, to be matched by [`leave`](Self::leave). If that is too deep, it
    /// records the problem and returns `false`.
    pub fn enter(&mut self, at: u32) -> bool {
        if self.depth == MAX_DEPTH {
            self.obstacle(at, &format!("it is nested more than {MAX_DEPTH} levels deep"));
            return false;
        }
        self.program.size += 1;
        self.depth += 1;
        true
    }

    /// Goes one level up.
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Records a syntax error. Of all problems, the earliest is kept.
    pub fn syntax_error(&mut self, at: u32, reason: &str) {
        self.problem(Problem { at, reason: reason.to_owned(), may_run: false });
    }

    /// Records code that may be valid, but could not be read.
    pub fn obstacle(&mut self, at: u32, reason: &str) {
        self.problem(Problem { at, reason: reason.to_owned(), may_run: true });
    }

    /// The program with this top level.
    pub fn finish(self, body: Vec<Node>) -> Program {
        Program { body, ..self.program }
    }

    fn problem(&mut self, problem: Problem) {
        if self.program.problem.as_ref().is_none_or(|known| problem.at < known.at) {
            self.program.problem = Some(problem);
        }
    }
}
