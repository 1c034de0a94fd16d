//! Commands in sequence: lines, `&&` and `||`, and pipelines.

use std::rc::Rc;

use super::cursor::{Invalid, Parser};
use super::{Block, Node, Statement};

impl Parser<'_> {
    /// What a shell reads whole before it runs any of it.
    pub(super) fn line(&mut self, block: &mut Block) -> Result<(), Invalid> {
        loop {
            let is_ended = self.terminated(block)?;
            self.skip_blanks();
            if self.eat("\n") || self.peek().is_none() {
                return self.read_documents();
            } else if !is_ended {
                return Err(Invalid);
            }
        }
    }

    /// Statements up to whatever ends them, which is left for the caller to check.
    pub(super) fn list(&mut self) -> Result<Block, Invalid> {
        let mut block = Block::new();
        loop {
            self.skip_lines()?;
            if self.at_end_of_list()
                || !(self.terminated(&mut block)? || self.peek() == Some(b'\n'))
            {
                return Ok(block);
            }
        }
    }

    fn at_end_of_list(&self) -> bool {
        match self.peek() {
            None | Some(b')' | b';' | b'}') => true,
            Some(b'd' | b'e' | b'f' | b't') => match self.keyword() {
                b"then" | b"elif" | b"else" | b"fi" | b"do" | b"done" | b"esac" => true,
                word => self.zsh && word == b"end",
            },
            _ => false,
        }
    }

    /// Adds one statement, and says whether `;` or `&` ended it.
    fn terminated(&mut self, block: &mut Block) -> Result<bool, Invalid> {
        let mut statement = self.and_or()?;
        let length = match self.rest() {
            [b';', b';' | b'&' | b'|', ..] => 0,
            [b'&', b'!' | b'|', ..] if self.zsh => 2,
            [b';' | b'&', ..] => 1,
            _ => 0,
        };
        statement.background = self.peek() == Some(b'&');
        self.at += length;
        block.push(statement);
        Ok(length > 0)
    }

    pub(super) fn and_or(&mut self) -> Result<Statement, Invalid> {
        let first = self.pipeline()?;
        if !matches!(self.rest(), [b'&', b'&', ..] | [b'|', b'|', ..]) {
            return Ok(first);
        }
        let (at, mut links) = (first.at, vec![(false, first)]);
        loop {
            let after_or = self.eat("||");
            if !after_or && !self.eat("&&") {
                return Ok(Statement::new(Node::AndOr(links), at));
            }
            self.skip_lines()?;
            links.push((after_or, self.pipeline()?));
        }
    }

    pub(super) fn pipeline(&mut self) -> Result<Statement, Invalid> {
        self.skip_blanks();
        let at = self.place(self.at);
        while self.peek() == Some(b'!') && self.eat_keyword("!") {
            self.skip_blanks();
        }
        let first = self.command()?;
        if !self.eat_pipe() {
            return Ok(first);
        }
        let mut stages = vec![first];
        loop {
            self.skip_lines()?;
            stages.push(self.command()?);
            if !self.eat_pipe() {
                return Ok(Statement::new(Node::Pipeline(stages), at));
            }
        }
    }

    fn eat_pipe(&mut self) -> bool {
        self.peek() == Some(b'|')
            && self.ahead(1) != Some(b'|')
            && (self.eat("|&") || self.eat("|"))
    }

    /// One command with its redirections, and the blanks after it.
    pub(super) fn command(&mut self) -> Result<Statement, Invalid> {
        self.deeper(|parser| {
            let at = parser.place(parser.at);
            if parser.at_end_of_list() {
                return Err(Invalid);
            }
            let Some(node) = parser.compound()? else { return parser.simple(at) };
            let mut statement = Statement::new(node, at);
            parser.skip_blanks();
            while let Some(mut redirect) = parser.redirect()? {
                let is_forced = parser.zsh && parser.source[..parser.at].ends_with(">!");
                parser.skip_blanks();
                // Zsh's `>! file`. After a simple command, Bash would have another reading.
                if is_forced {
                    redirect.target = Rc::new(parser.operand()?.into());
                    parser.skip_blanks();
                }
                statement.redirects.push(redirect);
            }
            Ok(statement)
        })
    }
}
