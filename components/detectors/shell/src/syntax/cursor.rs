//! The parser's place in the text, and its limits.

use std::cell::Cell;
use std::rc::Rc;

use super::redirects::Document;
use super::{Offset, Symbols};

/// How deep commands and expansions may nest. Deeper text counts as unparsed.
const MAX_NESTING: usize = 64;
/// How many times over the text may be read again, where its start allows two readings.
const MAX_REREADS: usize = 8;

/// Where a piece of text lies in the script.
#[derive(Clone, Copy)]
pub enum Origin {
    /// It is the script's own text, starting here.
    From(Offset),
    /// It was computed by the command here.
    At(Offset),
}

/// The text at the parser's place is not shell.
pub struct Invalid;

pub(super) struct Parser<'a> {
    pub source: &'a str,
    pub at: usize,
    pub symbols: &'a mut Symbols,
    /// Whether Zsh's forms are read too.
    pub zsh: bool,
    /// The here-documents that begin after this line.
    pub documents: Vec<Document>,
    /// Whether a `$(` is open, whose `)` may share a line with a here-document's end.
    pub in_substitution: bool,
    /// Whether this is the text of a here-document, whose continued lines Bash joins first.
    pub in_document: bool,
    /// Whether reading has failed in `name=(…)`, after which Bash goes on with the next line.
    pub failed_in_array: bool,
    /// How many `break`, `return` and `exit` commands have been met.
    pub exits: usize,
    pub error: Option<Offset>,
    /// A doubt that stands even if the reading that raised it is given up.
    lasting: Option<Offset>,
    origin: Origin,
    depth: usize,
    /// The bytes that may yet be read again, here and in nested text.
    spare: Rc<Cell<usize>>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, origin: Origin, symbols: &'a mut Symbols) -> Self {
        Self {
            source,
            at: 0,
            symbols,
            zsh: false,
            documents: Vec::new(),
            in_substitution: false,
            in_document: false,
            failed_in_array: false,
            exits: 0,
            error: None,
            lasting: None,
            origin,
            depth: 0,
            spare: Rc::new(Cell::new(1000 + MAX_REREADS * source.len())),
        }
    }

    /// A parser for text within this one's, under the same limits.
    pub fn nested<'b>(&'b mut self, source: &'b str, origin: Origin) -> Parser<'b> {
        let (zsh, depth, spare) = (self.zsh, self.depth, self.spare.clone());
        Parser { zsh, depth, spare, ..Parser::new(source, origin, self.symbols) }
    }

    /// The origin of this text's part that starts at `offset`.
    pub fn origin_of(&self, offset: usize) -> Origin {
        match self.origin {
            Origin::From(start) => Origin::From(start + offset),
            computed => computed,
        }
    }

    pub fn place(&self, offset: usize) -> Offset {
        let (Origin::From(at) | Origin::At(at)) = self.origin_of(offset);
        at
    }

    /// Notes that the text at `offset` may not mean what it is taken to.
    pub fn doubt(&mut self, offset: usize) {
        self.error = self.error.or(Some(self.place(offset)));
    }

    /// Like [`Self::doubt`], where Bash may keep to a reading that fails here.
    pub fn doubt_for_good(&mut self, offset: usize) {
        self.doubt(offset);
        self.lasting = self.error;
    }

    /// Reads the text from `start` to here once more, as another shell would.
    pub fn reread<T>(
        &mut self,
        start: usize,
        read: impl FnOnce(&mut Parser) -> Result<T, Invalid>,
    ) -> Result<Option<T>, Invalid> {
        self.spend(self.at - start)?;
        let mut parser = self.nested(&self.source[start..self.at], self.origin_of(start));
        let (found, error) = (read(&mut parser).ok(), parser.error);
        self.error = self.error.or(error);
        Ok(found)
    }

    pub fn deeper<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Invalid>,
    ) -> Result<T, Invalid> {
        if self.depth == MAX_NESTING {
            return Err(Invalid);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Tries one reading, and goes back if that gives nothing.
    pub fn attempt<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Result<Option<T>, Invalid> {
        let (start, error, documents) = (self.at, self.error, self.documents.len());
        let found = read(self);
        if found.is_none() {
            self.rewind(start)?;
            self.error = error.or(self.lasting);
            self.documents.truncate(documents);
        }
        Ok(found)
    }

    pub fn rewind(&mut self, to: usize) -> Result<(), Invalid> {
        self.spend(self.at - to)?;
        self.at = to;
        Ok(())
    }

    /// Charges for reading this many bytes again.
    pub fn spend(&mut self, bytes: usize) -> Result<(), Invalid> {
        self.spare.get().checked_sub(bytes).map(|left| self.spare.set(left)).ok_or(Invalid)
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> Option<u8> {
        self.source.as_bytes().get(self.at + distance).copied()
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        self.at += if found { text.len() } else { 0 };
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<(), Invalid> {
        self.eat(text).then_some(()).ok_or(Invalid)
    }

    /// `keep` must treat all bytes beyond ASCII alike, so that no character is split.
    #[inline]
    pub fn skip_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest.iter().position(|&byte| !keep(byte)).unwrap_or(rest.len());
        &self.source[start..self.at]
    }

    pub fn next_char(&mut self) -> Option<char> {
        self.source[self.at..].chars().next().inspect(|c| self.at += c.len_utf8())
    }

    /// A shell joins continued lines before it looks at anything.
    pub fn skip_continuations(&mut self) {
        while self.eat("\\\n") {}
    }

    /// Skips to the next token of this line, or to its end.
    pub fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                Some(b' ' | b'\t') => self.at += 1,
                Some(b'\\') if self.ahead(1) == Some(b'\n') => self.at += 2,
                Some(b'#') => return self.at += line_length(self.rest()),
                _ => return,
            }
        }
    }

    /// Skips to the next token on any line.
    pub fn skip_lines(&mut self) -> Result<(), Invalid> {
        self.skip_blanks();
        loop {
            match self.rest() {
                [b'\n', ..] => {
                    self.at += 1;
                    self.read_documents()?;
                }
                [b';', b';' | b'&' | b'|', ..] => return Ok(()),
                // To Zsh a stray semicolon is as good as a new line.
                [b';', ..] if self.zsh => self.at += 1,
                _ => return Ok(()),
            }
            self.skip_blanks();
        }
    }

    /// The next token, if it could be a reserved word.
    pub fn keyword(&self) -> &'a [u8] {
        let rest = self.rest();
        let is_part = |byte: &u8| matches!(byte, b'a'..=b'z' | b'{' | b'}' | b'[' | b']' | b'!');
        let (word, after) = rest.split_at(rest.iter().take_while(|it| is_part(it)).count());
        if is_boundary(after) { word } else { b"" }
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.keyword() == keyword.as_bytes() && self.eat(keyword)
    }

    pub fn expect_keyword(&mut self, keyword: &str) -> Result<(), Invalid> {
        self.eat_keyword(keyword).then_some(()).ok_or(Invalid)
    }
}

pub const fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

/// Whether a word that `after` follows ends there.
pub fn is_boundary(after: &[u8]) -> bool {
    past_continuations(after).first().is_none_or(|&byte| ends_word(byte))
}

pub fn past_continuations(mut text: &[u8]) -> &[u8] {
    while let [b'\\', b'\n', more @ ..] = text {
        text = more;
    }
    text
}

pub fn line_length(text: &[u8]) -> usize {
    memchr::memchr(b'\n', text).unwrap_or(text.len())
}
