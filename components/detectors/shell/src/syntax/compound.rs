//! Compound commands and functions, in Bash's forms and in Zsh's short ones.

use std::rc::Rc;

use super::cursor::{Invalid, Parser, is_boundary, past_continuations};
use super::words::Groups;
use super::{Arm, Block, Node, Statement, Word};

impl Parser<'_> {
    /// Nothing, if a simple command stands here.
    pub(super) fn compound(&mut self) -> Result<Option<Node>, Invalid> {
        let keyword = match self.peek() {
            Some(b'(') => return self.parenthesised().map(Some),
            Some(b'{') if self.zsh => b"{",
            Some(b'c' | b'f' | b'i' | b'r' | b's' | b't' | b'u' | b'w' | b'{' | b'[') => {
                self.keyword()
            }
            _ => return Ok(None),
        };
        let read: fn(&mut Self) -> Result<Node, Invalid> = match keyword {
            b"{" => Self::group,
            b"[[" => Self::condition,
            b"if" => Self::branches,
            b"case" => Self::case,
            b"for" | b"select" => Self::for_loop,
            b"while" => |parser| parser.while_loop(true),
            b"until" => |parser| parser.while_loop(false),
            b"function" => Self::named_function,
            b"time" => Self::timed,
            b"coproc" => Self::coprocess,
            b"foreach" if self.zsh => Self::foreach,
            b"repeat" if self.zsh => Self::repeat,
            _ => return Ok(None),
        };
        self.at += keyword.len();
        self.skip_blanks();
        read(self).map(Some)
    }

    fn parenthesised(&mut self) -> Result<Node, Invalid> {
        if self.zsh && self.eat_empty_parentheses()? {
            return self.function(Vec::new());
        }
        let start = self.at;
        let Some(word) = self.attempt(Self::arithmetic)? else {
            let node = self.subshell()?;
            // Having tried it as arithmetic, Bash runs the lines of a here-document in it.
            let text = &self.source[start..self.at];
            if past_continuations(&text.as_bytes()[1..]).starts_with(b"(")
                && text.contains("<<")
                && text.contains('\n')
            {
                self.doubt(start);
            }
            return Ok(node);
        };
        let text = &self.source[start..self.at];
        let mut readings = vec![self.expanding(vec![word], start)];
        // A POSIX shell has no such command, and runs two subshells.
        if resembles_commands(text) {
            let subshell = self.reread(start, |parser| parser.subshell())?;
            readings.extend(subshell.map(|node| Statement::new(node, self.place(start))));
        }
        Ok(if readings.len() == 1 { readings.remove(0).node } else { Node::Group(readings) })
    }

    fn subshell(&mut self) -> Result<Node, Invalid> {
        self.expect("(")?;
        let block = self.list()?;
        self.expect(")").map(|()| Node::Subshell(block))
    }

    fn group(&mut self) -> Result<Node, Invalid> {
        let mut block = self.until_brace()?;
        if self.zsh && self.eat_keyword("always") {
            self.skip_lines()?;
            self.expect("{")?;
            block.extend(self.until_brace()?);
        }
        Ok(Node::Group(block))
    }

    pub(super) fn until_brace(&mut self) -> Result<Block, Invalid> {
        let block = self.list()?;
        self.expect("}")?;
        // `}#` is a word, and starts no comment.
        if past_continuations(self.rest()).starts_with(b"#") {
            self.doubt(self.at);
        }
        Ok(block)
    }

    pub(super) fn until_keyword(&mut self, keyword: &str) -> Result<Block, Invalid> {
        let block = self.list()?;
        self.expect_keyword(keyword).map(|()| block)
    }

    fn branches(&mut self) -> Result<Node, Invalid> {
        let mut arms = Vec::new();
        loop {
            let test = self.list()?;
            let is_short = !self.eat_keyword("then");
            let body = match is_short {
                false => self.list()?,
                true if !self.zsh => return Err(Invalid),
                true if self.eat("{") => self.until_brace()?,
                true => vec![self.and_or()?],
            };
            arms.push(Arm { test, body });
            if self.eat_keyword("elif") {
                continue;
            }
            if self.eat_keyword("else") {
                self.skip_lines()?;
                let is_braced = is_short && self.eat("{");
                let body = if is_braced { self.until_brace()? } else { self.until_keyword("fi")? };
                arms.push(Arm { test: vec![], body });
            } else if !is_short {
                self.expect_keyword("fi")?;
            }
            return Ok(Node::Branches(arms));
        }
    }

    fn case(&mut self) -> Result<Node, Invalid> {
        let (start, mut words) = (self.at, vec![self.operand()?]);
        self.skip_lines()?;
        let end = if self.zsh && self.eat("{") { "}" } else { "esac" };
        if end == "esac" {
            self.expect_keyword("in")?;
        }
        let mut arms = vec![Arm { test: vec![], body: vec![] }];
        loop {
            self.skip_lines()?;
            if self.eat_keyword(end) {
                break;
            }
            words.extend(self.patterns()?);
            arms.push(Arm { test: vec![], body: self.list()? });
            if ![";;&", ";;", ";&", ";|"].into_iter().any(|it| self.eat(it)) {
                self.expect_keyword(end)?;
                break;
            }
        }
        arms[0].test.push(self.expanding(words, start));
        Ok(Node::Branches(arms))
    }

    fn patterns(&mut self) -> Result<Vec<Word>, Invalid> {
        let alternatives = |parser: &mut Self| {
            let mut words = Vec::new();
            loop {
                parser.skip_blanks();
                words.push(if parser.zsh {
                    parser.word(Groups::Any)?
                } else {
                    parser.operand()?
                });
                parser.skip_blanks();
                if !parser.eat("|") {
                    return parser.expect(")").map(|()| words);
                }
            }
        };
        // To Zsh, a first parenthesis may belong to the pattern.
        if self.zsh
            && let Some(words) = self.attempt(|parser| alternatives(parser).ok())?
        {
            return Ok(words);
        }
        let opened = |parser: &mut Self| {
            parser.eat("(");
            alternatives(parser)
        };
        if !self.zsh || self.peek() != Some(b'(') {
            return opened(self);
        }
        // Between both parentheses, Zsh lets a pattern hold blanks.
        match self.attempt(|parser| opened(parser).ok())? {
            Some(words) => Ok(words),
            None => Ok(vec![self.word(Groups::Any)?]),
        }
    }

    fn named_function(&mut self) -> Result<Node, Invalid> {
        let mut names = Vec::new();
        while (names.is_empty() || self.zsh) && self.keyword() != b"{" && self.at_word(false) {
            names.push(self.word(Groups::Extended)?);
            self.skip_blanks();
        }
        // Only to Zsh is `function a b {` one function of two names.
        if !self.eat_empty_parentheses()? && !self.zsh && self.at_word(false) {
            let opens = [&b"{"[..], b"[[", b"if", b"case", b"for", b"while", b"until"];
            opens.contains(&self.keyword()).then_some(()).ok_or(Invalid)?;
        }
        self.function(names)
    }

    /// What follows a function's names. Zsh calls one that has none, with the words after it.
    pub(super) fn function(&mut self, names: Vec<Word>) -> Result<Node, Invalid> {
        if (names.is_empty() && !self.zsh) || names.iter().any(|name| name.active) {
            return Err(Invalid);
        }
        self.skip_lines()?;
        let (start, body) = (self.at, self.command()?);
        if names.is_empty() {
            let arguments = self.operands()?;
            return Ok(Node::Group(vec![self.expanding(arguments, start), body]));
        }
        Ok(Node::Function {
            names: names.iter().filter_map(Word::fixed).collect(),
            body: Rc::new(body),
        })
    }

    fn timed(&mut self) -> Result<Node, Invalid> {
        for option in ["-p", "--"] {
            if self.rest().strip_prefix(option.as_bytes()).is_some_and(is_boundary) {
                self.at += option.len();
                self.skip_blanks();
            }
        }
        if self.peek() == Some(b'-') {
            self.doubt(self.at);
        }
        let is_bare = matches!(self.peek(), None | Some(b'\n' | b';' | b')'));
        Ok(Node::Group(if is_bare { vec![] } else { vec![self.pipeline()?] }))
    }

    fn coprocess(&mut self) -> Result<Node, Invalid> {
        let name = self.attempt(|parser| {
            let name = Some(parser.name()).filter(|name| !name.is_empty())?;
            parser.skip_blanks();
            let is_compound = parser.peek() == Some(b'(')
                || matches!(
                    parser.keyword(),
                    b"{" | b"while" | b"until" | b"for" | b"if" | b"case"
                );
            is_compound.then_some(name)
        })?;
        let variable = self.symbols.slot(name.as_deref().unwrap_or("COPROC"));
        Ok(Node::Coprocess { variable, body: Box::new(self.command()?) })
    }

    /// A statement for words that are expanded, and never run.
    pub(super) fn expanding(&self, mut words: Vec<Word>, start: usize) -> Statement {
        words.retain(|word| word.active || word.literal().is_some_and(|it| !it.is_ascii()));
        Statement::new(Node::Expand(words), self.place(start))
    }
}

/// Whether text between `((` and `))` has what arithmetic has not: a `;`, or a name with arguments.
fn resembles_commands(text: &str) -> bool {
    let mut pairs = text.split_ascii_whitespace().zip(text.split_ascii_whitespace().skip(1));
    let is_argument = |word: &str| {
        let word = word.trim_start_matches(['-', '/']);
        word.starts_with(|c: char| c.is_ascii_alphabetic() || "~.\"'$\\".contains(c))
    };
    let is_name = |word: &str| word.ends_with(|c: char| c.is_alphanumeric() || "\"'}".contains(c));
    !text.contains("$(") && !text.contains('`') && text.contains(';')
        || pairs.any(|(name, next)| is_name(name) && is_argument(next))
}
