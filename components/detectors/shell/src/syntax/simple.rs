//! Simple commands, declarations and assignments.

use super::cursor::{Invalid, Parser, is_boundary};
use super::words::Groups;
use super::{Assignment, Node, Offset, Statement, Word};

impl Parser<'_> {
    /// A simple command, or the definition of a function, which begins like one.
    pub(super) fn simple(&mut self, at: Offset) -> Result<Statement, Invalid> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        let (start, mut groups) = (self.at, Groups::Extended);
        // For a declaration: whether it makes its variables local.
        let mut declares = None;
        // To a POSIX shell, the `&` of `&>` ends the command, and the words after it are another.
        let mut other = None;
        loop {
            let before = self.at;
            if let Some(redirect) = self.redirect()? {
                if self.source.as_bytes()[before] == b'&' && other.is_none() {
                    other = Some((before + 1, words.len() + assignments.len()));
                }
                redirects.push(redirect);
            } else if self.peek() == Some(b'(')
                && !words.is_empty()
                && self.eat_empty_parentheses()?
            {
                if (words.len() > 1 && !self.zsh) || !assignments.is_empty() {
                    return Err(Invalid);
                }
                return Ok(Statement { redirects, ..Statement::new(self.function(words)?, at) });
            } else if !self.at_word(!words.is_empty()) {
                break;
            } else if (words.is_empty() || declares.is_some())
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
            } else {
                let word = self.word(groups)?;
                match (word.literal(), words.is_empty()) {
                    (Some("declare" | "typeset" | "local"), true) => declares = Some(true),
                    (Some("export" | "readonly"), true) => declares = Some(false),
                    // Bash lets these be given `name=(…)`.
                    (Some("eval" | "let" | "alias"), true) => groups = Groups::Arrays,
                    // These are keywords even when a continued line splits them.
                    (Some("time" | "coproc"), true)
                        if self.source[before..self.at].contains('\n') =>
                    {
                        self.doubt(before);
                    }
                    _ => {}
                }
                match word.literal() {
                    Some(name) if declares == Some(true) && !words.is_empty() && is_name(name) => {
                        let (variable, words) = (self.symbols.slot(name), Vec::new());
                        assignments.push(Assignment {
                            variable,
                            words,
                            array: false,
                            append: false,
                        });
                    }
                    _ => words.push(word),
                }
            }
            self.skip_blanks();
        }
        if self.at == start {
            return Err(Invalid);
        }
        let other = other.filter(|&(_, count)| words.len() + assignments.len() > count);
        let node = match words.first().and_then(Word::literal) {
            _ if let Some(local) = declares => {
                words.remove(0);
                let global = words.iter().filter_map(Word::literal).any(|it| it.starts_with("-g"));
                Node::Declare { local: local && !global, assignments, computed: words }
            }
            Some(name @ ("break" | "continue" | "return" | "exit")) => {
                self.exits += usize::from(name != "continue");
                let node =
                    if matches!(name, "return" | "exit") { Node::Leave } else { Node::Expand };
                let assigned = assignments.into_iter().flat_map(|assignment| assignment.words);
                node(words.into_iter().skip(1).chain(assigned).collect())
            }
            _ => Node::Simple { assignments, words },
        };
        let statement = Statement { node, redirects, background: false, at };
        let Some((start, _)) = other else { return Ok(statement) };
        let other = self.reread(start, |parser| parser.command())?.ok_or(Invalid)?;
        Ok(Statement::new(Node::Group(vec![statement, other]), at))
    }

    pub(super) fn eat_empty_parentheses(&mut self) -> Result<bool, Invalid> {
        let read = |parser: &mut Self| {
            parser.expect("(").ok()?;
            parser.skip_blanks();
            parser.expect(")").ok()
        };
        Ok(self.attempt(read)?.is_some())
    }

    fn assignment(&mut self) -> Result<Option<Assignment>, Invalid> {
        let rest = self.rest();
        let length = rest.iter().take_while(|&&byte| is_in_name(byte)).count();
        if length == 0
            || (rest[0].is_ascii_digit() && !self.zsh)
            || !matches!(rest.get(length), Some(b'=' | b'+' | b'[' | b'\\'))
        {
            return Ok(None);
        }
        let (start, mut bracket) = (self.at, None);
        let target = self.attempt(|parser| {
            let name = parser.name();
            bracket = (parser.peek() == Some(b'[')).then_some(parser.at);
            Some((name, parser.subscript_and_sign()?))
        })?;
        if bracket.is_some_and(|at| !self.is_plainly_bracketed(at)) {
            self.doubt(start);
        }
        let Some((name, (subscript, append))) = target else { return Ok(None) };
        let (variable, array) = (self.symbols.slot(&name), self.eat("("));
        let mut words = if array { self.array()? } else { vec![self.word(Groups::Extended)?] };
        // With more to the word, Bash would take all of it as a plain value.
        if array && !is_boundary(self.rest()) && !(self.peek() == Some(b'}') && self.closes_group())
        {
            return Err(Invalid);
        }
        // Setting one element is taken as adding one.
        let element = subscript.is_some();
        words.extend(subscript.filter(|word| word.active));
        Ok(Some(Assignment { variable, words, array: array || element, append: append || element }))
    }

    /// An optional `[index]`, then `=` or `+=`. The flag is set for the second.
    fn subscript_and_sign(&mut self) -> Option<(Option<Word>, bool)> {
        let subscript = if self.eat("[") { Some(self.subscript(false).ok()?) } else { None };
        self.skip_continuations();
        let append = self.eat("+");
        self.skip_continuations();
        self.eat("=").then_some((subscript, append))
    }

    pub(super) fn array(&mut self) -> Result<Vec<Word>, Invalid> {
        self.elements().inspect_err(|_| self.failed_in_array = true)
    }

    fn elements(&mut self) -> Result<Vec<Word>, Invalid> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat(")") {
                return Ok(words);
            } else if !self.at_word(true) {
                return Err(Invalid);
            }
            let key = if self.peek() == Some(b'[') {
                self.attempt(Self::subscript_and_sign)?
            } else {
                None
            };
            words.push(self.word(Groups::Extended)?);
            words.extend(key.and_then(|(key, _)| key).filter(|key| key.active));
        }
    }
}

pub fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_name(text: &str) -> bool {
    text.bytes().all(is_in_name) && text.bytes().next().is_some_and(|it| !it.is_ascii_digit())
}
