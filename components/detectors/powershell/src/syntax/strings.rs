//! Quoted strings, here-strings, bare words, and the variables inside them.

use super::lexer::{Parser, is_name};
use super::{Kind, Node};

/// Text and expansions, as they are read.
#[derive(Default)]
struct Pieces {
    done: Vec<Node>,
    text: String,
}

impl Parser<'_> {
    pub fn quoted(&mut self) -> Kind {
        let mut pieces = Pieces::default();
        self.quoted_into(&mut pieces);
        self.finish(pieces)
    }

    pub fn here_string(&mut self) -> Kind {
        self.bump();
        let expands = self.peek() == '"';
        let end = if expands { "\"@" } else { "'@" };
        self.bump();
        self.take_while(|c| c == ' ');
        if !self.eat("\n") {
            self.fail("text follows a here-string's opening");
        }
        let mut pieces = Pieces::default();
        let mut line_start = true;
        while !(line_start && self.eat(end)) {
            if self.at_end() {
                self.fail("a here-string is not closed");
                break;
            }
            line_start = self.peek() == '\n';
            self.character(&mut pieces, expands);
        }
        pieces.text.pop();
        self.finish(pieces)
    }

    /// An unquoted argument or command name, which continues `start` if that is given.
    pub fn bare_word(&mut self, start: Option<Node>) -> Kind {
        let mut pieces = Pieces { done: Vec::from_iter(start), text: String::new() };
        let mut disguised = false;
        while !self.at_word_end() {
            let follows_letter = pieces.text.ends_with(char::is_alphabetic);
            if matches!(self.peek(), '\'' | '"') {
                disguised |= follows_letter;
                self.quoted_into(&mut pieces);
            } else if self.peek() == '`' && self.peek_at(1).is_alphabetic() {
                disguised = true;
                self.bump();
            } else {
                self.character(&mut pieces, true);
            }
        }
        match self.finish(pieces) {
            Kind::Text(text) if disguised => Kind::Disguised(text),
            kind => kind,
        }
    }

    pub fn at_word_end(&self) -> bool {
        matches!(self.peek(), '\0' | ' ' | '\n' | ';' | '|' | '&' | ',' | '(' | ')' | '{' | '}')
            || self.sees("`\n")
    }

    pub fn at_variable(&self) -> bool {
        let next = self.peek_at(1);
        self.peek() == '$' && (is_name(next) || matches!(next, '{' | '?' | '$' | '^'))
    }

    /// Takes `$name`, `$scope:name` or `${any name}`.
    pub fn variable(&mut self) -> String {
        self.bump();
        if self.eat("{") {
            let name = self.take_while(|c| c != '}').replace('`', "");
            self.expect("}", "a variable's name is not closed");
            return name;
        }
        let start = self.position;
        if self.take_while(is_name).is_empty() {
            self.bump();
        }
        if self.peek() == ':' && is_name(self.peek_at(1)) {
            self.bump();
            self.take_while(is_name);
        }
        self.text[start..self.position].to_owned()
    }

    fn quoted_into(&mut self, pieces: &mut Pieces) {
        let quote = self.peek();
        self.bump();
        while !self.at_end() {
            if self.peek() == quote {
                self.bump();
                if self.peek() != quote {
                    return;
                }
            }
            self.character(pieces, quote == '"');
        }
        self.fail("a string is not closed");
    }

    /// Takes one character, or the escape or expansion that it starts.
    fn character(&mut self, pieces: &mut Pieces, expands: bool) {
        let at = self.position;
        if expands && self.eat("`") {
            pieces.text.push(match self.bump() {
                'n' | 'r' => '\n',
                't' => '\t',
                other => other,
            });
        } else if expands && self.eat("$(") {
            let inner = self.nested(|parser| Kind::Sequence(parser.statements(Some(')'))));
            self.push(pieces, inner);
        } else if expands && self.at_variable() {
            let name = self.variable();
            let variable = self.node(at, Kind::Variable(name));
            self.push(pieces, variable);
        } else {
            pieces.text.push(self.bump());
        }
    }

    fn push(&mut self, pieces: &mut Pieces, expansion: Node) {
        self.flush(pieces);
        pieces.done.push(expansion);
    }

    fn flush(&mut self, pieces: &mut Pieces) {
        if !pieces.text.is_empty() {
            let text = Kind::Text(std::mem::take(&mut pieces.text));
            pieces.done.push(self.node(self.position, text));
        }
    }

    fn finish(&mut self, mut pieces: Pieces) -> Kind {
        if pieces.done.is_empty() {
            return Kind::Text(pieces.text);
        }
        self.flush(&mut pieces);
        Kind::Interpolated(pieces.done)
    }
}
