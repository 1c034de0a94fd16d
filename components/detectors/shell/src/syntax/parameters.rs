//! `${...}`.

use super::cursor::{Invalid, Parser};
use super::{Expansion, Operation, Word};

/// What stands in brackets after a name.
enum Index {
    None,
    All,
    Joined,
    One(Word),
}

impl Parser<'_> {
    pub(super) fn braced(&mut self, quoted: bool) -> Result<Expansion, Invalid> {
        self.at += 1;
        self.skip_continuations();
        // Bash 5.3 and ksh run these commands.
        if self.eat("|") || matches!(self.peek(), Some(b' ' | b'\t' | b'\n')) {
            return self.until_brace().map(Expansion::Command);
        }
        let is_flagged = self.skip_flags()?;
        let prefix =
            self.peek().filter(|it| matches!(it, b'#' | b'!') && self.ahead(1) != Some(b'}'));
        self.at += usize::from(prefix.is_some());
        let name = match (self.peek(), self.ahead(1)) {
            (Some(b'$'), Some(b'{' | b'(' | b'\'' | b'"')) => "".into(),
            (Some(b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!'), _) => {
                self.at += 1;
                self.source[self.at - 1..self.at].into()
            }
            _ => self.name(),
        };
        let index = match self.peek() {
            Some(b'[') if self.eat("[@]") => Index::All,
            Some(b'[') if self.eat("[*]") => Index::Joined,
            Some(b'[') => {
                let read = |it: &mut Self| it.expect("[").and_then(|()| it.subscript(true)).ok();
                self.attempt(read)?.map_or(Index::None, Index::One)
            }
            _ => Index::None,
        };
        let is_plain = !is_flagged && prefix.is_none() && !name.is_empty();
        let operation = if is_plain { self.operation(quoted)? } else { None };
        let rest = self.until_closed(quoted)?;
        self.at += 1;

        let lists_names = matches!(index, Index::All | Index::Joined)
            || matches!(rest.literal(), Some("@" | "*"));
        let (operation, is_followed) = match (prefix, index) {
            (Some(b'#'), Index::One(index)) => return Ok(opaque([index, rest])),
            (Some(b'#'), _) => return Ok(opaque([rest])),
            (Some(_), _) if lists_names => return Ok(opaque([rest])),
            (Some(_), index) => {
                (self.access(&name, index, Some(Operation::Indirect)), !rest.active)
            }
            (None, _) if name.is_empty() => return Ok(opaque([rest])),
            (None, index) => {
                (self.access(&name, index, operation), is_plain && rest.parts.is_empty())
            }
        };
        Ok(if is_followed { operation } else { opaque([Word::of(operation), rest]) })
    }

    /// Skips Zsh's flags, as in `${(j:,:)=name}`.
    fn skip_flags(&mut self) -> Result<bool, Invalid> {
        let start = self.at;
        if self.peek() == Some(b'(') {
            self.attempt(|parser| {
                parser.skip_while(|byte| !b")'\"`$\\{}".contains(&byte));
                parser.expect(")").ok()
            })?;
        }
        self.skip_while(|byte| matches!(byte, b'^' | b'=' | b'~' | b'+'));
        Ok(self.at > start)
    }

    /// Reads the operation, if it is one that is followed. Any other is left where it is.
    fn operation(&mut self, quoted: bool) -> Result<Option<Operation>, Invalid> {
        if let [b':', b'-' | b'=' | b'+' | b'?', ..] = self.rest() {
            self.at += 1;
        }
        let Some(sign) = self.peek().filter(|sign| b"-=+?#%/:^,@".contains(sign)) else {
            return Ok(None);
        };
        self.at += 1;
        let twice = b"#%/^,".contains(&sign) && self.peek() == Some(sign);
        self.at += usize::from(twice);
        let opener = self.zsh.then_some(b'{');
        Ok(Some(match sign {
            b'#' | b'%' => {
                let pattern = self.until_closed(false)?;
                Operation::Trim { pattern, suffix: sign == b'%', longest: twice }
            }
            b'/' => {
                let pattern = self.enclosed(false, opener, b"}/")?;
                self.eat("/");
                Operation::Replace { pattern, with: self.until_closed(false)?, all: twice }
            }
            b':' => {
                let offset = self.enclosed(true, opener, b"}:")?;
                let length = if self.eat(":") { Some(self.until_closed(true)?) } else { None };
                Operation::Slice { offset, length }
            }
            b'^' => Operation::Upper,
            b',' => Operation::Lower,
            b'@' if self.eat("P") => Operation::Prompt,
            b'@' => {
                // Its quoting and the like leave the value much as it is.
                self.skip_while(|byte| byte.is_ascii_alphabetic());
                return Ok(None);
            }
            _ => match (sign, self.until_closed(quoted)?) {
                (b'+', word) => Operation::IfSet(word),
                (b'?', message) if !message.active => return Ok(None),
                (_, word) => Operation::Default { word, assign: sign == b'=' },
            },
        }))
    }

    fn until_closed(&mut self, quoted: bool) -> Result<Word, Invalid> {
        if self.peek() == Some(b'}') {
            return Ok(Word::default());
        }
        self.enclosed(quoted, self.zsh.then_some(b'{'), b"}")
    }

    fn access(&mut self, name: &str, index: Index, operation: Option<Operation>) -> Expansion {
        let parameter = self.parameter(name);
        let with = |operation| Expansion::Parameter(parameter, Some(Box::new(operation)));
        match (index, operation) {
            (Index::One(index), Some(operation)) if index.active => {
                opaque([index, Word::of(with(operation))])
            }
            (_, Some(operation)) => with(operation),
            (Index::None, None) => self.variable(name),
            (Index::All, None) => with(Operation::Elements),
            (Index::Joined, None) => with(Operation::Joined),
            (Index::One(index), None) => with(Operation::Element(index)),
        }
    }
}

fn opaque<const N: usize>(words: [Word; N]) -> Expansion {
    let mut joined = Word::default();
    for word in words {
        joined.active |= word.active;
        joined.parts.extend(word.parts);
    }
    Expansion::Opaque(joined)
}
