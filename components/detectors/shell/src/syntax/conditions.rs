//! What stands between `[[` and `]]`.
//!
//! Only its substitutions matter. Its grammar is checked all the same, since to a POSIX shell
//! `[[ a || rm -r b ]]` is two commands. A later test that starts with a plain word is read as a
//! command too.

use super::cursor::{Invalid, Parser};
use super::words::Groups;
use super::{Node, Statement, Word};

impl Parser<'_> {
    pub(super) fn condition(&mut self) -> Result<Node, Invalid> {
        let (mut words, mut open) = (Vec::new(), 0_usize);
        let (start, mut command) = (self.at, None);
        loop {
            self.skip_lines()?;
            if self.eat("(") {
                open += 1;
                continue;
            } else if self.eat_keyword("!") {
                continue;
            }
            if open == 0 && self.peek().is_some_and(|it| !b"-$\"".contains(&it)) {
                command = command.or(Some(self.at).filter(|_| !words.is_empty()));
            }
            self.test(&mut words)?;
            self.skip_lines()?;
            while open > 0 && self.eat(")") {
                open -= 1;
                self.skip_lines()?;
            }
            if open == 0 && self.eat_keyword("]]") {
                let Some(command) = command else { return Ok(Node::Expand(words)) };
                let mut readings = vec![Statement::new(Node::Expand(words), self.place(start))];
                readings
                    .extend(self.reread(command, |parser| parser.list())?.into_iter().flatten());
                return Ok(Node::Group(readings));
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
