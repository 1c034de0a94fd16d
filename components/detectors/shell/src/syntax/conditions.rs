//! What stands between `[[` and `]]`.
//!
//! Only its substitutions matter. Its grammar is checked all the same, since to a POSIX shell
//! `[[ a || rm -r b ]]` is two commands.

use super::cursor::{Invalid, Parser};
use super::words::Groups;
use super::{Node, Word};

impl Parser<'_> {
    pub(super) fn condition(&mut self) -> Result<Node, Invalid> {
        let (mut words, mut open) = (Vec::new(), 0_usize);
        loop {
            self.skip_lines()?;
            if self.eat("(") {
                open += 1;
                continue;
            } else if self.eat_keyword("!") {
                continue;
            }
            self.test(&mut words)?;
            self.skip_lines()?;
            while open > 0 && self.eat(")") {
                open -= 1;
                self.skip_lines()?;
            }
            if open == 0 && self.eat_keyword("]]") {
                return Ok(Node::Expand(words));
            } else if !self.eat("&&") {
                self.expect("||")?;
            }
        }
    }

    fn test(&mut self, words: &mut Vec<Word>) -> Result<(), Invalid> {
        let first = self.operand()?;
        let is_unary = first.literal().is_some_and(|it| it.starts_with('-'));
        words.push(first);
        self.skip_blanks();
        if self.keyword() == b"]]" || matches!(self.peek(), Some(b'\n' | b'&' | b'|' | b')')) {
            return Ok(());
        }
        let groups = if self.eat("<") || self.eat(">") {
            Groups::Extended
        } else {
            let second = self.operand()?;
            match second.literal() {
                Some("=~") => Groups::Regex,
                Some(
                    "=" | "==" | "!=" | "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" | "-nt"
                    | "-ot" | "-ef" | "-pcre-match" | "-regex-match",
                ) => Groups::Extended,
                _ if is_unary => {
                    words.push(second);
                    self.skip_blanks();
                    // Zsh's completion tests take two operands.
                    if self.zsh && self.keyword() != b"]]" && self.at_word(true) {
                        words.push(self.operand()?);
                    }
                    return Ok(());
                }
                _ => return Err(Invalid),
            }
        };
        // Zsh lets the line break here.
        if self.zsh {
            self.skip_lines()?
        } else {
            self.skip_blanks()
        }
        words.push(self.word(groups)?);
        Ok(())
    }
}
