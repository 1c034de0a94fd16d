//! Loops.

use super::cursor::{Invalid, Parser};
use super::{Arm, Block, Node, Statement, Word};

impl Parser<'_> {
    pub(super) fn for_loop(&mut self) -> Result<Node, Invalid> {
        if self.peek() == Some(b'(') {
            return self.counting_loop();
        }
        let name = self.operand()?.fixed().ok_or(Invalid)?;
        self.skip_blanks();
        while self.zsh && !matches!(self.keyword(), b"in" | b"do" | b"{") && !self.name().is_empty()
        {
            self.skip_blanks();
        }
        self.skip_lines()?;
        let words = match self.eat_keyword("in") {
            true => self.operands()?,
            false if self.zsh && self.peek() == Some(b'(') => self.listed()?,
            false => vec![Word::arguments()],
        };
        Ok(Node::For { variable: self.symbols.slot(&name), words, body: self.loop_body()? })
    }

    pub(super) fn foreach(&mut self) -> Result<Node, Invalid> {
        let name = self.name();
        self.skip_blanks();
        let (variable, words) = (self.symbols.slot(&name), self.listed()?);
        Ok(Node::For { variable, words, body: self.until_keyword("end")? })
    }

    pub(super) fn repeat(&mut self) -> Result<Node, Invalid> {
        let words = vec![self.operand()?];
        Ok(Node::For { variable: self.symbols.slot("_"), words, body: self.loop_body()? })
    }

    /// A loop that goes on while its test has this `outcome`.
    pub(super) fn while_loop(&mut self, outcome: bool) -> Result<Node, Invalid> {
        let test = self.list()?;
        let fixed = always_gives(&test, outcome);
        self.repeating(test, fixed)
    }

    fn counting_loop(&mut self) -> Result<Node, Invalid> {
        let start = self.at;
        let header = self.arithmetic().ok_or(Invalid)?;
        let test = self.source[start..self.at].split(';').nth(1).ok_or(Invalid)?;
        self.repeating(vec![self.expanding(vec![header], start)], test.trim().is_empty())
    }

    fn repeating(&mut self, test: Block, fixed: bool) -> Result<Node, Invalid> {
        let exits = self.exits;
        let arm = Arm { test, body: self.loop_body()? };
        Ok(Node::While { arm, endless: fixed && self.exits == exits })
    }

    /// Zsh's `(a b c)`.
    fn listed(&mut self) -> Result<Vec<Word>, Invalid> {
        self.expect("(")?;
        self.array()
    }

    fn loop_body(&mut self) -> Result<Block, Invalid> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.eat_keyword("do") {
            self.until_keyword("done")
        } else if self.eat_keyword("{") {
            self.until_brace()
        } else if self.zsh {
            Ok(vec![self.and_or()?])
        } else {
            Err(Invalid)
        }
    }
}

/// Whether `test` has the same `outcome` every time.
fn always_gives(test: &[Statement], outcome: bool) -> bool {
    let Some(Node::Simple { words, .. }) = test.last().map(|it| &it.node) else { return false };
    match words.first().and_then(Word::literal) {
        Some("true" | ":" | "sleep") => outcome,
        Some("[") => outcome && words.len() == 3 && words[1].literal().is_some(),
        name => !outcome && name == Some("false"),
    }
}
