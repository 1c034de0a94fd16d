//! Parsing text, and salvaging commands from what does not parse.

use std::ops::Range;

use super::cursor::{Invalid, Origin, Parser, ends_word};
use super::{Block, Node, Offset, Statement, Symbols};

pub struct Parsed {
    pub block: Block,
    /// The first place that is not valid shell, or that shells read differently.
    pub error: Option<Offset>,
    /// For each `exit` at the top level before that place, the statements before it on its line.
    pub exits: Vec<Range<usize>>,
}

/// Parses `text` as Bash, and as Zsh from the line at which Bash would give up.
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
        while self.skip_lines().is_ok() && self.peek().is_some() {
            let (start, kept) = (self.at, block.len());
            let mut read = self.line(&mut block);
            let stopped = self.at;
            if read.is_err() && !self.zsh && self.rewind(start).is_ok() {
                block.truncate(kept);
                self.documents.clear();
                self.zsh = true;
                read = self.line(&mut block);
                self.zsh = read.is_ok();
            }
            if read.is_ok() {
                let exit = block[kept..].iter().position(|it| self.is_exit(it));
                exits.extend(exit.filter(|_| self.error.is_none()).map(|at| kept..kept + at));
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
