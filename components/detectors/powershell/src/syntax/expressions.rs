//! Operators, casts, member accesses and literals.

use super::lexer::{Parser, is_name};
use super::{Kind, Node, Step};

const COMPARISONS: &str = "eq ne gt ge lt le like notlike match notmatch contains notcontains in \
    notin replace split join is isnot as shl shr";
const PREFIXES: [&str; 4] = ["not", "bnot", "join", "split"];

impl Parser<'_> {
    /// `commas` is false where a comma separates arguments instead of building an array.
    pub fn expression(&mut self, commas: bool) -> Node {
        self.skip_lines();
        let at = self.position;
        let value = self.binary(0, commas);
        if !self.sees("? ") && !self.sees("?\n") {
            return value;
        }
        self.bump();
        let yes = self.nested(|parser| parser.expression(false).kind);
        self.expect(":", "a `?` has no `:`");
        let no = self.nested(|parser| parser.expression(false).kind);
        let arms = vec![(value, yes), (self.empty(), no)];
        self.node(at, Kind::Choice(arms))
    }

    /// A literal or bracketed value, and the members and indexes that follow it.
    pub fn accesses(&mut self) -> Node {
        let base = self.nested(Self::primary);
        self.steps(base)
    }

    fn binary(&mut self, weakest: u8, commas: bool) -> Node {
        let at = self.position;
        let first = self.array(commas);
        let mut rest = Vec::new();
        while let Some((operator, strength)) = self.operator(weakest) {
            self.skip_lines();
            rest.push((operator, self.nested(|parser| parser.binary(strength + 1, commas).kind)));
        }
        if rest.is_empty() { first } else { self.node(at, Kind::Chain(Box::new(first), rest)) }
    }

    /// Takes a binary operator that binds at least as tightly as `weakest`.
    fn operator(&mut self, weakest: u8) -> Option<(String, u8)> {
        let word =
            if self.peek() == '-' { self.peek_word(1, char::is_alphabetic) } else { "".into() };
        let compares =
            |word: &&str| !word.is_empty() && COMPARISONS.split(' ').any(|known| known == *word);
        let comparison = Some(word.as_str()).filter(compares);
        let comparison = comparison.or(word.strip_prefix(['c', 'i']).filter(compares));
        let (name, strength) = match (word.as_str(), self.peek(), self.peek_at(1)) {
            ("and" | "or" | "xor", ..) => (word.as_str(), 1),
            ("band" | "bor" | "bxor", ..) => (word.as_str(), 2),
            ("f", ..) => ("f", 6),
            ("", _, '=') | ("", '*', '>') => return None,
            ("", '?', '?') if self.peek_at(2) != '=' => ("??", 3),
            ("", '+', _) => ("+", 4),
            ("", '-', _) => ("-", 4),
            ("", '*', _) => ("*", 5),
            ("", '/', _) => ("/", 5),
            ("", '%', _) => ("%", 5),
            ("", '.', '.') => ("..", 7),
            _ => (comparison?, 3),
        };
        if strength < weakest {
            return None;
        }
        for _ in 0..if word.is_empty() { name.len() } else { word.len() + 1 } {
            self.bump();
        }
        Some((name.to_owned(), strength))
    }

    fn array(&mut self, commas: bool) -> Node {
        let at = self.position;
        let mut items = vec![self.unary()];
        self.skip_space();
        while commas && self.eat(",") {
            items.push(self.unary());
            self.skip_space();
        }
        if items.len() == 1 { items.remove(0) } else { self.node(at, Kind::Array(items)) }
    }

    fn unary(&mut self) -> Node {
        self.skip_lines();
        match self.peek() {
            '!' | ',' | '+' | '-' => self.nested(|parser| {
                let mut operator = parser.peek().to_string();
                if parser.at_word_prefix() {
                    parser.bump();
                    operator = parser.take_while(char::is_alphabetic).to_lowercase();
                } else {
                    parser.bump();
                }
                Kind::Unary(operator, Box::new(parser.unary()))
            }),
            '[' => self.nested(Self::cast_or_type),
            _ => self.accesses(),
        }
    }

    fn at_word_prefix(&self) -> bool {
        self.peek() == '-' && PREFIXES.contains(&self.peek_word(1, char::is_alphabetic).as_str())
    }

    fn cast_or_type(&mut self) -> Kind {
        let at = self.position;
        let name = self.type_name();
        let end = self.position;
        self.skip_space();
        let negative = self.peek() == '-' && self.peek_at(1).is_ascii_digit();
        if negative || self.at_word_prefix() || "$(@'\"[{!0123456789".contains(self.peek()) {
            return Kind::Cast(name, Box::new(self.unary()));
        }
        self.position = end;
        let base = self.node(at, Kind::Type(name));
        self.steps(base).kind
    }

    fn primary(&mut self) -> Kind {
        if self.eat("(") {
            Kind::Group(self.statements(Some(')')))
        } else if self.eat("$(") {
            Kind::Sequence(self.statements(Some(')')))
        } else if self.eat("@(") {
            Kind::Array(self.statements(Some(')')))
        } else if self.eat("@{") {
            self.table()
        } else if self.eat("{") {
            Kind::Block(self.block_until(Some('}'), Vec::new()))
        } else if self.sees("@'") || self.sees("@\"") {
            self.here_string()
        } else if matches!(self.peek(), '\'' | '"') {
            self.quoted()
        } else if self.at_variable() {
            Kind::Variable(self.variable())
        } else if let Some((number, length)) = self.peek_number() {
            self.position += length;
            Kind::Number(number)
        } else {
            self.fail("a value is missing");
            Kind::Empty
        }
    }

    fn table(&mut self) -> Kind {
        let mut entries = Vec::new();
        loop {
            self.skip_separators();
            if self.eat("}") {
                break;
            }
            let key = if is_name(self.peek()) { self.name(true) } else { self.unary() };
            if !self.expect("=", "a table's key has no value") {
                break;
            }
            self.skip_lines();
            entries.push((key, self.statement()));
        }
        Kind::Table(entries)
    }

    fn name(&mut self, is_key: bool) -> Node {
        let at = self.position;
        let name = self.take_while(|c| is_name(c) || (is_key && matches!(c, '-' | '.')));
        self.node(at, Kind::Text(name.to_owned()))
    }

    fn steps(&mut self, base: Node) -> Node {
        let mut steps = Vec::new();
        loop {
            let next = self.peek_at(1);
            let is_member = self.peek() == '.' && (is_name(next) || "$('\"\n".contains(next));
            if self.eat("[") || self.eat("?[") {
                steps.push(Step::Index(self.nested(|parser| parser.expression(true).kind)));
                self.expect("]", "an index is not closed");
            } else if (is_member && self.eat(".")) || self.eat("::") || self.eat("?.") {
                steps.push(self.member());
            } else if !self.eat("++") && !self.eat("--") {
                break;
            }
        }
        if steps.is_empty() {
            base
        } else {
            self.node(base.at, Kind::Access(Box::new(base), steps))
        }
    }

    fn member(&mut self) -> Step {
        self.skip_lines();
        let name = if is_name(self.peek()) { self.name(false) } else { self.nested(Self::primary) };
        if self.peek() == '{' {
            return Step::Call(name, vec![self.nested(Self::primary)]);
        }
        if !self.eat("(") {
            return Step::Member(name);
        }
        let mut arguments = Vec::new();
        self.skip_lines();
        while self.peek() != ')' {
            arguments.push(self.nested(|parser| parser.expression(false).kind));
            self.skip_lines();
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")", "a call is not closed");
        Step::Call(name, arguments)
    }
}
