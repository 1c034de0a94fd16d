//! What `$` and backticks begin, but for the inside of `${...}`.

use std::borrow::Cow;
use std::mem::{replace, take};

use super::cursor::{Invalid, Origin, Parser, ends_word};
use super::escape::{spells_letters, unescape, unescape_ansi};
use super::simple::is_in_name;
use super::words::Quoted;
use super::{Arm, Block, Expansion, Node, Operation, Parameter, Part, Statement, Word};

/// No honest index is longer.
const MAX_BRACKETED: usize = 512;

impl<'a> Parser<'a> {
    /// What follows a `$`.
    pub(super) fn dollar(
        &mut self,
        quoted: bool,
        text: &mut String,
        word: &mut Word,
    ) -> Result<(), Invalid> {
        self.skip_continuations();
        let expansion = match self.peek() {
            Some(b'{') => self.deeper(|parser| parser.braced(quoted))?,
            Some(b'(') => match self.attempt(Self::arithmetic)? {
                Some(word) => Expansion::Arithmetic(word),
                None => {
                    self.at += 1;
                    Expansion::Command(self.substitution()?)
                }
            },
            Some(b'[') if self.is_plainly_bracketed(self.at) => {
                self.at += 1;
                Expansion::Arithmetic(self.subscript(false)?)
            }
            Some(b'\'') if !quoted => return self.ansi_string(word.flush(text)),
            Some(b'"') if !quoted => {
                self.at += 1;
                return self.quoted(Quoted::String, word.flush(text));
            }
            Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!') => {
                self.at += 1;
                self.variable(&self.source[self.at - 1..self.at])
            }
            Some(byte) if is_in_name(byte) => {
                let name = self.name();
                self.variable(&name)
            }
            other => {
                if other == Some(b'[') {
                    self.doubt(self.at);
                }
                text.push('$');
                return Ok(());
            }
        };
        word.flush(text).expand(expansion, quoted);
        Ok(())
    }

    /// A variable's name, or nothing.
    pub(super) fn name(&mut self) -> Cow<'a, str> {
        let mut name = Cow::Borrowed(self.skip_while(is_in_name));
        while self.eat("\\\n") {
            name += self.skip_while(is_in_name);
        }
        name
    }

    pub(super) fn variable(&mut self, name: &str) -> Expansion {
        let joined = (name == "*").then(|| Box::new(Operation::Joined));
        Expansion::Parameter(self.parameter(name), joined)
    }

    pub(super) fn parameter(&mut self, name: &str) -> Parameter {
        match name.as_bytes() {
            b"@" | b"*" => Parameter::Arguments,
            [b'0'..=b'9', ..] if let Ok(position @ 1..) = name.parse() => {
                Parameter::Positional(position)
            }
            _ => Parameter::Variable(self.symbols.slot(name)),
        }
    }

    /// The commands up to a `)`.
    pub(super) fn substitution(&mut self) -> Result<Block, Invalid> {
        let outer = (take(&mut self.documents), replace(&mut self.in_substitution, true));
        let (start, block) = (self.at, self.list());
        if self.in_document && joining_matters(&self.source[start..self.at]) {
            self.doubt(start);
        }
        // Shells disagree on whether the lines after it then are a document or commands.
        let is_whole = self.documents.is_empty();
        (self.documents, self.in_substitution) = outer;
        block.and_then(|block| (is_whole && self.eat(")")).then_some(block).ok_or(Invalid))
    }

    /// A shell finds the closing backtick first, and only then reads what lies between.
    pub(super) fn backticks(&mut self, quoted: bool) -> Result<Block, Invalid> {
        let start = self.at;
        loop {
            self.skip_while(|byte| !matches!(byte, b'`' | b'\\'));
            match self.next_char().ok_or(Invalid)? {
                '`' => break,
                _ => self.next_char(),
            };
        }
        let written = &self.source[start..self.at - 1];
        let text = unescape(written, |c| matches!(c, '$' | '`' | '\\') || (quoted && c == '"'));
        let is_same = text.len() == written.len();
        let origin =
            if is_same { self.origin_of(start) } else { Origin::At(self.place(start - 1)) };
        self.spend(text.len())?;
        let parsed = self.deeper(|parser| Ok(parser.nested(&text, origin).script()))?;
        self.error = self.error.or(parsed.error);
        Ok(parsed.block)
    }

    /// Backticks in quoted text that is no string, where shells differ on whether `\"` is a quote.
    pub(super) fn unsure_backticks(&mut self, word: &mut Word) -> Result<(), Invalid> {
        let read = |parser: &mut Parser, quoted| {
            parser.at += 1;
            parser.backticks(quoted)
        };
        let (start, mut block) = (self.at, read(self, true)?);
        if self.source[start..self.at].contains("\\\"") {
            let error = self.error;
            let other = self.reread(start, |parser| read(parser, false))?.ok_or(Invalid)?;
            // What is sound with the quotes may well not be without them.
            self.error = error;
            let arms = [block, other].map(|body| Arm { test: vec![], body });
            block = vec![Statement::new(Node::Branches(arms.into()), self.place(start))];
        }
        word.expand(Expansion::Command(block), true);
        Ok(())
    }

    fn ansi_string(&mut self, word: &mut Word) -> Result<(), Invalid> {
        self.at += 1;
        let start = self.at;
        loop {
            self.skip_while(|byte| !matches!(byte, b'\'' | b'\\'));
            match self.next_char().ok_or(Invalid)? {
                '\'' => break,
                _ => self.next_char(),
            };
        }
        let written = &self.source[start..self.at - 1];
        word.encoded |= spells_letters(written);
        word.text(unescape_ansi(written));
        Ok(())
    }

    /// `((...))`, unless those are two subshells.
    pub(super) fn arithmetic(&mut self) -> Option<Word> {
        self.expect("((").ok()?;
        let word = self.deeper(|parser| parser.enclosed(true, Some(b'('), b")")).ok()?;
        self.eat("))").then_some(word)
    }

    /// Whether the `[` at `at` closes before anything that could start a command or a comment. Bash
    /// reads on to the `]` whatever comes, and a POSIX shell does not.
    pub(super) fn is_plainly_bracketed(&self, at: usize) -> bool {
        let (mut open, mut previous) = (0_usize, 0);
        let mut quotes = [false; 2];
        for &byte in self.source.as_bytes()[at..].iter().take(MAX_BRACKETED) {
            match byte {
                b'[' => open += 1,
                b']' if open > 1 => open -= 1,
                b']' => return quotes == [false; 2],
                b'\'' | b'"' => quotes[usize::from(byte == b'"')] ^= true,
                _ if quotes != [false; 2] => {}
                b'\n' | b';' | b'&' | b'|' => return false,
                b'#' if matches!(previous, b' ' | b'\t') => return false,
                _ => {}
            }
            previous = byte;
        }
        false
    }

    /// What follows a `[`, and its `]`.
    pub(super) fn subscript(&mut self, in_braces: bool) -> Result<Word, Invalid> {
        let ends: &[u8] = if in_braces { b"]}" } else { b"]\n;" };
        let word = self.deeper(|parser| parser.enclosed(true, Some(b'['), ends))?;
        self.expect("]").map(|()| word)
    }

    /// Text in which blanks and operators mean nothing, up to one of `ends`. The first of those
    /// pairs with `opener`.
    ///
    /// Where it is `quoted`, apostrophes hide no substitution, yet Bash pairs them to find the
    /// end and other shells do not. So nothing that could matter may lie between two.
    pub(super) fn enclosed(
        &mut self,
        quoted: bool,
        opener: Option<u8>,
        ends: &[u8],
    ) -> Result<Word, Invalid> {
        let (mut word, mut text) = (Word::default(), String::new());
        let (mut open, mut in_apostrophes) = (0_usize, false);
        loop {
            text.push_str(self.skip_while(|byte| is_in_name(byte) || !byte.is_ascii()));
            let (start, byte) = (self.at, self.peek().ok_or(Invalid)?);
            let (opens, closes) = (Some(byte) == opener, ends.contains(&byte));
            if in_apostrophes && (opens || closes) {
                self.doubt_for_good(start);
            }
            match byte {
                _ if opens => open += 1,
                _ if open > 0 && byte == ends[0] => open -= 1,
                _ if open > 0 && closes && opener == Some(b'{') => {}
                _ if closes => break,
                b'\'' if quoted => in_apostrophes = !in_apostrophes,
                b'\\' | b'\'' | b'"' | b'$' | b'`' => {
                    let read = self.enclosed_piece(quoted, in_apostrophes, &mut text, &mut word);
                    if in_apostrophes
                        && (read.is_err() || self.source[start..self.at].contains('\''))
                    {
                        self.doubt_for_good(start);
                    }
                    read?;
                    continue;
                }
                b'<' | b'>' if !quoted && self.ahead(1) == Some(b'(') && !self.zsh => {
                    self.at += 2;
                    let kind = if byte == b'<' { Expansion::ReadFrom } else { Expansion::WriteTo };
                    word.flush(&mut text).expand(kind(self.substitution()?), false);
                    continue;
                }
                _ => {}
            }
            text.push(char::from(byte));
            self.at += 1;
        }
        word.flush(&mut text);
        Ok(word)
    }

    fn enclosed_piece(
        &mut self,
        quoted: bool,
        in_apostrophes: bool,
        text: &mut String,
        word: &mut Word,
    ) -> Result<(), Invalid> {
        let start = self.at;
        match self.rest() {
            [b'\\', ..] => self.backslash(text, |c| !quoted || "$`\"\\}".contains(c)),
            [b'`', ..] if quoted => self.unsure_backticks(word.flush(text))?,
            // Even between double quotes Bash reads `$'…'` here, and then expands what that gives.
            [b'$', b'\'', ..] if quoted && !in_apostrophes => {
                self.piece(false, text, word)?;
                if matches!(word.parts.last(), Some(Part::Text(it)) if it.contains(['$', '`'])) {
                    self.doubt(start);
                }
            }
            _ => self.piece(quoted, text, word)?,
        }
        Ok(())
    }
}

/// Whether commands may read differently if their continued lines are joined before all else: a
/// comment or a here-document then ends elsewhere.
fn joining_matters(commands: &str) -> bool {
    let has_comment = |line: &str| {
        line.starts_with('#')
            || line.as_bytes().windows(2).any(|pair| pair[1] == b'#' && ends_word(pair[0]))
    };
    let mut continued = commands.split('\n').filter(|line| line.ends_with('\\'));
    continued.any(has_comment) || (commands.contains("<<") && commands.contains("\\\n"))
}
