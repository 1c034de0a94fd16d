//! Blocks and control flow.

use std::cell::Cell;
use std::rc::Rc;

use super::lexer::{Parser, is_name};
use super::{Block, Kind, Node, Parameter};

impl Parser<'_> {
    /// The rest of a block whose opening has been taken.
    pub fn block_until(
        &mut self,
        close: Option<char>,
        mut parameters: Vec<Parameter>,
    ) -> Rc<Block> {
        let start = self.position;
        let mut body = self.statements(close);
        for statement in &mut body {
            if let Kind::Parameters(declared) = &mut statement.kind {
                parameters.append(declared);
            }
        }
        self.block_from(start, parameters, body)
    }

    pub fn block(&mut self, parameters: Vec<Parameter>) -> Rc<Block> {
        if self.expect("{", "a block is missing") {
            self.block_until(Some('}'), parameters)
        } else {
            self.block_from(self.position, parameters, Vec::new())
        }
    }

    /// Statements up to and including `close`. After an error, reading goes on from there.
    pub fn statements(&mut self, close: Option<char>) -> Vec<Node> {
        let mut found = Vec::new();
        loop {
            self.skip_separators();
            if self.at_end() {
                if close.is_some() {
                    self.fail("a bracket is not closed");
                }
                return found;
            }
            if Some(self.peek()) == close {
                self.bump();
                return found;
            }
            let start = self.position;
            found.push(self.statement());
            if self.position == start {
                self.fail("a character is out of place");
                self.bump();
            }
        }
    }

    pub fn statement(&mut self) -> Node {
        self.nested(|parser| {
            if parser.peek() == ':' && is_name(parser.peek_at(1)) {
                parser.bump();
                parser.take_while(is_name);
                parser.skip_lines();
            }
            if parser.at_attribute() {
                return Kind::Sequence(parser.attribute());
            }
            parser.keyword_statement().unwrap_or_else(|| parser.pipelines())
        })
    }

    /// Statements in parentheses.
    pub fn parenthesized(&mut self) -> Node {
        self.enclosed("(", ')')
    }

    fn braced(&mut self) -> Node {
        self.enclosed("{", '}')
    }

    fn enclosed(&mut self, open: &str, close: char) -> Node {
        if !self.expect(open, "a condition or block is missing") {
            return self.empty();
        }
        self.nested(|parser| Kind::Sequence(parser.statements(Some(close))))
    }

    fn block_from(&self, start: usize, parameters: Vec<Parameter>, body: Vec<Node>) -> Rc<Block> {
        let source = &self.text[start..self.position];
        let length =
            if start > 0 { source.strip_suffix('}').unwrap_or(source) } else { source }.len();
        let (text, span) = (self.shared.clone(), start..start + length);
        Rc::new(Block { parameters, body, runs: Cell::new(0), text, span })
    }

    /// `None`, with nothing taken, if the next word is a command's name after all.
    fn keyword_statement(&mut self) -> Option<Kind> {
        let start = self.position;
        let keyword = self.peek_keyword();
        self.take_while(is_name);
        if matches!(keyword.as_str(), "return" | "throw" | "exit" | "break" | "continue") {
            self.skip_space();
            let value = if self.at_command_end() { self.empty() } else { self.statement() };
            return Some(if keyword == "return" {
                value.kind
            } else {
                Kind::Cast("void".into(), value.into())
            });
        }
        if !keyword.is_empty() {
            self.skip_lines();
        }
        Some(match (keyword.as_str(), self.peek()) {
            ("if", _) => self.conditional(),
            ("while" | "for", _) => Kind::Loop(vec![self.parenthesized(), self.braced()]),
            ("do", _) => self.do_loop(),
            ("foreach", '(') => self.each(),
            ("switch", _) => self.switch(),
            ("try", _) => self.attempt(),
            ("trap", '[' | '{') => self.handler().kind,
            ("begin" | "process" | "end" | "clean" | "dynamicparam", '{') => self.braced().kind,
            ("param", '(') => Kind::Parameters(self.parameters()),
            ("function" | "filter" | "workflow", _) => self.function(),
            ("class", _) => self.class(),
            ("enum", _) => {
                self.take_while(|c| c != '{');
                self.braced().kind
            }
            _ => {
                self.position = start;
                return None;
            }
        })
    }

    fn conditional(&mut self) -> Kind {
        let mut arms = vec![(self.parenthesized(), self.braced())];
        while self.eat_keyword("elseif") {
            arms.push((self.parenthesized(), self.braced()));
        }
        if self.eat_keyword("else") {
            arms.push((self.empty(), self.braced()));
        }
        Kind::Choice(arms)
    }

    fn do_loop(&mut self) -> Kind {
        let body = self.braced();
        if !self.eat_keyword("while") && !self.eat_keyword("until") {
            self.fail("a loop has no condition");
        }
        Kind::Loop(vec![body, self.parenthesized()])
    }

    fn each(&mut self) -> Kind {
        self.bump();
        self.skip_lines();
        if self.peek() == '[' {
            self.type_name();
            self.skip_lines();
        }
        let variable = self.variable();
        if !self.eat_keyword("in") {
            self.fail("a loop has no `in`");
        }
        let items = self.nested(|parser| Kind::Sequence(parser.statements(Some(')'))));
        Kind::Each(variable, Box::new(items), self.block(Vec::new()))
    }

    /// A `switch` is a loop over its subject, with a choice inside.
    fn switch(&mut self) -> Kind {
        while self.eat("-") {
            self.take_while(is_name);
            self.skip_lines();
        }
        let subject = self.argument();
        self.expect("{", "a block is missing");
        let start = self.position;
        let mut arms = Vec::new();
        loop {
            self.skip_separators();
            let before = self.position;
            if self.eat("}") {
                break;
            }
            arms.push((self.argument(), self.braced()));
            if self.position == before {
                break;
            }
        }
        let body = vec![self.node(start, Kind::Choice(arms))];
        Kind::Each("_".to_owned(), Box::new(subject), self.block_from(start, Vec::new(), body))
    }

    fn attempt(&mut self) -> Kind {
        let mut arms = vec![(self.empty(), self.braced())];
        while self.eat_keyword("catch") || self.eat_keyword("finally") {
            let handler = self.handler();
            let handler = self.node(handler.at, Kind::Unary("catch".into(), handler.into()));
            arms.push((self.empty(), handler));
        }
        Kind::Choice(arms)
    }

    /// A block, after the exception types that it handles.
    fn handler(&mut self) -> Node {
        self.skip_lines();
        while self.peek() == '[' {
            self.type_name();
            self.skip_lines();
            self.eat(",");
            self.skip_lines();
        }
        self.braced()
    }
}
