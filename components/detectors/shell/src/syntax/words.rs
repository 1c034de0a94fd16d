//! Words and their quoting.

use std::mem::take;

use super::cursor::{Invalid, Parser, ends_word};
use super::{Expansion, Word};

/// Which parentheses belong to a word, with all that they hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Groups {
    /// Those of extended patterns, such as `@(a|b)`.
    Extended,
    /// Those after `=` too.
    Arrays,
    Any,
    /// Any, and `|` outside them.
    Regex,
}

/// Text in which only `$`, backticks and some backslashes count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoted {
    String,
    Document { strips_tabs: bool },
}

/// The bytes that an unquoted word takes as they are.
const PLAIN: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0);
    while byte < 128 {
        table[byte as usize] = !ends_word(byte)
            && !matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`' | b'{' | b',' | b'}');
        byte += 1;
    }
    table
};

impl Parser<'_> {
    /// Whether a word starts here. Zsh's arguments may start with a group.
    pub(super) fn at_word(&self, is_argument: bool) -> bool {
        match self.peek() {
            Some(b'<' | b'>') => self.ahead(1) == Some(b'(') || self.number_range().is_some(),
            Some(b'(') => self.zsh && is_argument && self.ahead(1) != Some(b')'),
            Some(b'}') => !self.closes_group(),
            byte => byte.is_some_and(|byte| !ends_word(byte)),
        }
    }

    /// A word that must be there.
    pub(super) fn operand(&mut self) -> Result<Word, Invalid> {
        if self.at_word(true) { self.word(Groups::Extended) } else { Err(Invalid) }
    }

    /// The words up to the next operator.
    pub(super) fn operands(&mut self) -> Result<Vec<Word>, Invalid> {
        let mut words = Vec::new();
        self.skip_blanks();
        while self.at_word(true) {
            words.push(self.word(Groups::Extended)?);
            self.skip_blanks();
        }
        Ok(words)
    }

    /// A word, which may be empty.
    pub(super) fn word(&mut self, groups: Groups) -> Result<Word, Invalid> {
        let (start, mut word, mut text) = (self.at, Word::default(), String::new());
        let (mut parentheses, mut braces, mut has_comma) = (0_usize, 0_usize, false);
        loop {
            text.push_str(self.skip_while(|byte| PLAIN[usize::from(byte)]));
            let Some(byte) = self.peek() else { break };
            match byte {
                b'\\' => {
                    // One leading backslash is the usual way to avoid an alias.
                    word.escaped |= !text.is_empty() && self.ahead(1) != Some(b'\n');
                    self.backslash(&mut text, |_| true);
                    continue;
                }
                b'\'' | b'"' | b'$' | b'`' => {
                    self.piece(false, &mut text, &mut word)?;
                    continue;
                }
                b'<' | b'>' if self.ahead(1) == Some(b'(') && groups != Groups::Regex => {
                    self.at += 2;
                    let kind = if byte == b'<' { Expansion::ReadFrom } else { Expansion::WriteTo };
                    word.flush(&mut text).expand(kind(self.substitution()?), false);
                    continue;
                }
                b'<' if let Some(length) = self.number_range() => {
                    text.push_str(&self.source[self.at..][..length]);
                    self.at += length;
                    continue;
                }
                b'(' if self.zsh && &self.source[start..self.at] == "=" => {
                    self.at += 1;
                    text.clear();
                    word.expand(Expansion::ReadFrom(self.substitution()?), false);
                    continue;
                }
                b'(' if parentheses > 0 || self.opens_group(groups, &text) => parentheses += 1,
                b')' if parentheses > 0 => parentheses -= 1,
                b'{' => braces += 1,
                b',' => has_comma |= braces > 0,
                b'}' if braces == 0 && parentheses == 0 && self.closes_group() => break,
                b'}' => {
                    word.braces |= has_comma;
                    braces = braces.saturating_sub(1);
                }
                b'|' if groups == Groups::Regex => {}
                // Without `extglob` no shell would read past these.
                b';' | b'&' | b'\n' if self.zsh && groups != Groups::Regex => break,
                _ if parentheses > 0 => {}
                _ => break,
            }
            text.push(char::from(byte));
            self.at += 1;
        }
        word.flush(&mut text);
        if parentheses == 0 { Ok(word) } else { Err(Invalid) }
    }

    fn opens_group(&self, groups: Groups, before: &str) -> bool {
        let mut inside = &self.rest()[1..];
        while let [b' ' | b'\t', more @ ..] | [b'\\', b'\n', more @ ..] = inside {
            inside = more;
        }
        let is_empty = inside.starts_with(b")");
        match groups {
            Groups::Any | Groups::Regex => true,
            Groups::Arrays if before.ends_with('=') => true,
            _ => !is_empty && (self.zsh || before.ends_with(['?', '*', '+', '@', '!'])),
        }
    }

    /// Zsh needs no `;` before the `}` that ends a group.
    pub(super) fn closes_group(&self) -> bool {
        self.zsh && self.ahead(1).is_none_or(|byte| ends_word(byte) || byte == b'}')
    }

    /// The length of Zsh's pattern for a number, such as `<1-9>`.
    pub(super) fn number_range(&self) -> Option<usize> {
        let rest = self.rest().strip_prefix(b"<").filter(|_| self.zsh)?;
        let length = rest.iter().take_while(|it| it.is_ascii_digit() || **it == b'-').count();
        (rest.get(length) == Some(&b'>') && rest[..length].contains(&b'-')).then_some(length + 2)
    }

    /// Takes a backslash, which goes if what follows it is `special`.
    pub(super) fn backslash(&mut self, text: &mut String, special: impl Fn(char) -> bool) {
        self.at += 1;
        match self.next_char() {
            Some('\n') => {}
            Some(c) if special(c) => text.push(c),
            other => text.extend(['\\'].into_iter().chain(other)),
        }
    }

    /// Adds the quoted string or the expansion that starts here. `text` is what came before it.
    pub(super) fn piece(
        &mut self,
        quoted: bool,
        text: &mut String,
        word: &mut Word,
    ) -> Result<(), Invalid> {
        let opener = self.peek();
        self.at += 1;
        match opener {
            Some(b'\'') => {
                word.flush(text).text(self.skip_while(|byte| byte != b'\'').to_owned());
                self.expect("'")
            }
            Some(b'"') => self.quoted(Quoted::String, word.flush(text)),
            Some(b'`') => {
                word.flush(text).expand(Expansion::Command(self.backticks(quoted)?), quoted);
                Ok(())
            }
            _ => self.dollar(quoted, text, word),
        }
    }

    pub(super) fn quoted(&mut self, how: Quoted, word: &mut Word) -> Result<(), Invalid> {
        let (before, mut text) = (word.parts.len(), String::new());
        let strips_tabs = how == Quoted::Document { strips_tabs: true };
        let stop = if how == Quoted::String {
            b'"'
        } else if strips_tabs {
            b'\n'
        } else {
            b'$'
        };
        loop {
            if strips_tabs && (self.at == 0 || text.ends_with('\n')) {
                self.skip_while(|byte| byte == b'\t');
            }
            text.push_str(self.skip_while(|it| it != stop && !matches!(it, b'\\' | b'$' | b'`')));
            match self.peek() {
                None if how == Quoted::String => return Err(Invalid),
                None => break,
                Some(b'"') => break self.at += 1,
                Some(b'\n') => text.extend(self.next_char()),
                Some(b'\\') => self.backslash(&mut text, |c| {
                    matches!(c, '$' | '`' | '\\') || (c == '"' && how == Quoted::String)
                }),
                Some(b'`') if how != Quoted::String => {
                    self.unsure_backticks(word.flush(&mut text))?
                }
                Some(_) => self.piece(true, &mut text, word)?,
            }
        }
        if !text.is_empty() || word.parts.len() == before {
            word.text(take(&mut text));
        }
        Ok(())
    }
}
