//! Parsing text, and salvaging commands from what does not parse.

use std::ops::Range;
use std::rc::Rc;

use super::cursor::{Invalid, Origin, Parser, ends_word, line_length};
use super::{Block, Node, Offset, Statement, Symbols};

pub struct Parsed {
    pub block: Block,
    /// The first place that is not valid shell, or that shells read differently.
    pub error: Option<Offset>,
    /// For each `exit` at the top level before that place, the statements before it on its line.
    pub exits: Vec<Range<usize>>,
}

/// Parses `text` as Bash, and as Zsh where Bash would give up.
pub fn parse(text: &str, origin: Origin, symbols: &mut Symbols) -> Parsed {
    Parser::new(text, origin, symbols).script()
}

/// The commands in one line that may not be shell at all.
pub fn parse_loosely(line: &str, origin: Origin, symbols: &mut Symbols) -> Block {
    Parser::new(line, origin, symbols).salvage_line(line, 0)
}

impl Parser<'_> {
    pub(super) fn script(mut self) -> Parsed {
        let (mut block, mut exits) = (Block::new(), Vec::new());
        let mut shells_agree = true;
        while self.skip_lines().is_ok() && self.peek().is_some() {
            let (start, kept) = (self.at, block.len());
            self.failed_in_array = false;
            let mut read = self.line(&mut block);
            let (stopped, bash_goes_on) = (self.at, self.failed_in_array);
            if read.is_err() && !self.zsh && self.rewind(start).is_ok() {
                block.truncate(kept);
                self.documents.clear();
                self.zsh = true;
                read = self.line(&mut block);
                // Another shell may get past this line, so the next is Bash's again. But if Bash
                // was left waiting for more, trying that for each line would take too long.
                self.zsh = read.is_ok() && stopped > self.at && !bash_goes_on;
                let next = stopped + line_length(&self.source.as_bytes()[stopped..]) + 1;
                if read.is_ok()
                    && bash_goes_on
                    && self.error.is_none()
                    && next.min(self.source.len()) != self.at
                {
                    shells_agree = false;
                    block.insert(kept, self.resumed(next.min(self.source.len())));
                }
            }
            if read.is_ok() {
                let exit = block[kept..].iter().position(|it| self.is_exit(it));
                let is_sure = shells_agree && self.error.is_none();
                exits.extend(exit.filter(|_| is_sure).map(|at| kept..kept + at));
                continue;
            }
            block.truncate(kept);
            self.documents.clear();
            // What is left open fails at the end, which is no help in finding it.
            self.at = self.at.max(stopped);
            self.doubt(if self.peek().is_none() { start } else { self.at });
            self.skip_while(|byte| byte != b'\n');
            self.salvage(start, &mut block);
        }
        Parsed { block, error: self.error, exits }
    }

    /// What Bash runs from `start`, which to Zsh is within a command, until it fails for good or the
    /// two agree again. It stands as a function that nothing calls, so that it changes no value.
    fn resumed(&mut self, start: usize) -> Statement {
        let (mut block, agreed) = (Block::new(), self.at);
        let mut bash = self.nested(self.source, self.origin_of(0));
        (bash.at, bash.zsh) = (start, false);
        while bash.at != agreed && bash.skip_lines().is_ok() && bash.peek().is_some() {
            let kept = block.len();
            if bash.line(&mut block).is_err() {
                block.truncate(kept);
                if !std::mem::take(&mut bash.failed_in_array) {
                    break;
                }
                bash.skip_while(|byte| byte != b'\n');
                bash.eat("\n");
            }
        }
        let (error, length) = (bash.error, bash.at - start);
        self.error = self.error.or(error);
        if self.spend(length).is_err() {
            self.doubt(start);
        }
        let body = Rc::new(Statement::new(Node::Group(block), self.place(start)));
        Statement::new(Node::Function { names: Vec::new(), body }, self.place(start))
    }

    /// Whether it starts with the word `exit`, and so has no assignment that could fail.
    fn is_exit(&self, statement: &Statement) -> bool {
        matches!(statement.node, Node::Leave(_))
            && (self.source.as_bytes()[statement.at - self.place(0)..].strip_prefix(b"exit"))
                .is_some_and(|rest| rest.first().is_none_or(|&byte| ends_word(byte)))
    }

    /// Reads all since `start` line by line: a shell may well accept what this parser does not.
    fn salvage(&mut self, mut start: usize, block: &mut Block) {
        let (source, mut end) = (self.source, start);
        for line in source[start..self.at].split_inclusive('\n') {
            end += line.len();
            if !line.ends_with("\\\n") || end == self.at {
                block.extend(self.salvage_line(&source[start..end], start));
                start = end;
            }
        }
    }

    fn salvage_line(&mut self, line: &str, offset: usize) -> Block {
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            return Block::new();
        }
        let origin = Origin::At(self.place(offset + line.len() - line.trim_start().len()));
        let mut attempt = |text: &str| self.nested(text, origin).whole().ok();
        attempt(line).unwrap_or_else(|| {
            line.split(';').filter_map(|piece| attempt(without_keywords(piece))).flatten().collect()
        })
    }

    fn whole(mut self) -> Result<Block, Invalid> {
        self.zsh = false;
        let block = self.list()?;
        if self.peek().is_some() { Err(Invalid) } else { self.read_documents().map(|()| block) }
    }
}

fn without_keywords(mut piece: &str) -> &str {
    while let Some((first, rest)) = piece.trim_start().split_once(' ')
        && (matches!(first, "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "{" | "(")
            || first.ends_with(')'))
    {
        piece = rest;
    }
    piece
}
