//! Parsing text, and salvaging commands from what does not parse.

use super::cursor::{Invalid, Origin, Parser};
use super::{Block, Node, Offset, Symbols};

pub struct Parsed {
    pub block: Block,
    /// The first place that is not valid shell, or that shells read differently.
    pub error: Option<Offset>,
    /// Whether a plain `exit` comes before that place, so that a shell never gets there.
    pub leaves_first: bool,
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
        let (mut block, mut leaves_first) = (Block::new(), false);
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
                let leaves = block[kept..].iter().any(|it| matches!(it.node, Node::Leave(_)));
                leaves_first |= leaves && self.error.is_none();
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
        Parsed { block, error: self.error, leaves_first }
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
