//! The parser's place in the text, and the small tokens: space, comments, names and numbers.

use std::rc::Rc;

use super::{Kind, Node, SyntaxError, TOO_DEEP, TOO_LARGE};

/// A bracket costs about three levels.
const MAX_DEPTH: usize = 150;
const MAX_NODES: usize = 600_000;
/// Longer than any keyword, operator or number, which keeps looking ahead cheap.
const MAX_LOOKAHEAD: usize = 40;

pub struct Parser<'a> {
    pub text: &'a str,
    pub shared: Rc<str>,
    pub position: usize,
    pub error: Option<SyntaxError>,
    origin: Option<usize>,
    depth: usize,
    nodes: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, origin: Option<usize>) -> Self {
        Self { text, shared: text.into(), position: 0, error: None, origin, depth: 0, nodes: 0 }
    }

    pub fn node(&mut self, at: usize, kind: Kind) -> Node {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            self.error = None;
            self.fail(TOO_LARGE);
            self.position = self.text.len();
        }
        Node { at: self.origin.unwrap_or(at), kind }
    }

    pub fn empty(&mut self) -> Node {
        self.node(self.position, Kind::Empty)
    }

    pub fn fail(&mut self, message: &'static str) {
        let at = self.origin.unwrap_or(self.position);
        self.error.get_or_insert(SyntaxError { at, message });
    }

    /// Runs `parse` one level deeper. Every cycle in the grammar passes through here.
    pub fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Kind) -> Node {
        let at = self.position;
        if self.depth == MAX_DEPTH {
            self.error = None;
            self.fail(TOO_DEEP);

            self.rest_of_line();
            return self.empty();
        }
        self.depth += 1;
        let kind = parse(self);
        self.depth -= 1;
        self.node(at, kind)
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// The next character as PowerShell reads it, or NUL at the end.
    pub fn peek(&self) -> char {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> char {
        self.rest().chars().nth(ahead).map_or('\0', plain)
    }

    pub fn at_end(&self) -> bool {
        self.position == self.text.len()
    }

    /// Takes the next character as it is written.
    pub fn bump(&mut self) -> char {
        let next = self.rest().chars().next();
        self.position += next.map_or(0, char::len_utf8);
        next.unwrap_or('\0')
    }

    pub fn sees(&self, token: &str) -> bool {
        // Most guesses fail at a first character that stands only for itself.
        let next = self.text.as_bytes().get(self.position);
        if next.is_some_and(u8::is_ascii_graphic) && next != token.as_bytes().first() {
            return false;
        }
        let mut ahead = self.rest().chars().map(plain);
        token.chars().all(|wanted| ahead.next() == Some(wanted))
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let seen = self.sees(token);
        if seen {
            for _ in token.chars() {
                self.bump();
            }
        }
        seen
    }

    pub fn expect(&mut self, token: &str, message: &'static str) -> bool {
        self.skip_lines();
        let found = self.eat(token);
        if !found {
            self.fail(message);
        }
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(plain(c))).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    pub fn rest_of_line(&mut self) -> &'a str {
        self.take_while(|c| c != '\n')
    }

    /// Skips blanks, comments and escaped line ends.
    pub fn skip_space(&mut self) {
        loop {
            self.take_while(|c| c == ' ');
            if self.eat("<#") {
                match self.rest().find("#>") {
                    Some(length) => self.position += length + 2,
                    None => {
                        self.fail("a comment is not closed");
                        self.position = self.text.len();
                    }
                }
            } else if self.peek() == '#' {
                self.rest_of_line();
            } else if !self.eat("`\n") && !self.eat("` ") {
                return;
            }
        }
    }

    pub fn skip_lines(&mut self) {
        self.skip_space();
        while self.eat("\n") {
            self.skip_space();
        }
    }

    /// Skips what separates statements.
    pub fn skip_separators(&mut self) {
        self.skip_lines();
        while self.eat(";") {
            self.skip_lines();
        }
    }

    /// The word that starts `skip` characters ahead, in lower case, if `part` accepts all of it.
    pub fn peek_word(&self, skip: usize, part: impl Fn(char) -> bool) -> String {
        let ahead = self.rest().chars().skip(skip).take(MAX_LOOKAHEAD).map(plain);
        ahead.take_while(|&c| part(c)).map(|c| c.to_ascii_lowercase()).collect()
    }

    /// The next word, read far enough to tell `for` from `Format-List`.
    pub fn peek_keyword(&self) -> String {
        self.peek_word(0, |c| is_name(c) || matches!(c, '-' | '.' | '\\' | '/' | '`'))
    }

    /// Takes `keyword` if it comes next, even on a later line.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let start = self.position;
        self.skip_lines();
        let found = self.peek_keyword() == keyword;
        if found {
            self.take_while(is_name);
        } else {
            self.position = start;
        }
        found
    }

    /// The number that comes next and its length, unless it only starts a word such as `7z`.
    pub fn peek_number(&self) -> Option<(i64, usize)> {
        let whole = self.peek_word(0, is_name);
        let has_fraction =
            self.peek_at(whole.len()) == '.' && self.peek_at(whole.len() + 1).is_ascii_digit();
        let fraction =
            if has_fraction { self.peek_word(whole.len() + 1, is_name) } else { "".into() };
        let length = whole.len() + usize::from(has_fraction) + fraction.len();
        let suffix = whole.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &whole[..whole.len() - suffix.len()];
        let value = match suffix {
            _ if !whole.is_ascii() || !fraction.is_ascii() => return None,
            _ if whole.starts_with("0x") => {
                u64::from_str_radix(whole[2..].trim_end_matches(['l', 'u']), 16).ok()? as i64
            }
            _ if is_number_suffix(suffix) => digits.parse().unwrap_or(0),
            "e" if matches!(self.peek_at(length), '+' | '-') => 0,
            _ if suffix.starts_with(['e', 'b']) && suffix[1..].parse::<u64>().is_ok() => 0,
            _ => return None,
        };
        (has_fraction || !digits.is_empty()).then_some((value, length))
    }
}

pub fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A type, a multiplier, both or neither.
fn is_number_suffix(suffix: &str) -> bool {
    let kind = ["kb", "mb", "gb", "tb", "pb"].iter().find_map(|unit| suffix.strip_suffix(unit));
    matches!(kind.unwrap_or(suffix), "" | "l" | "d" | "u" | "ul" | "n" | "s" | "us" | "y" | "uy")
}

/// PowerShell takes typographic quotes, dashes and spaces for the plain ones.
fn plain(c: char) -> char {
    match c {
        '!'..='~' => c,
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201e}' => '"',
        '\u{2013}'..='\u{2015}' => '-',
        '\n' | '\r' => '\n',
        '\u{feff}' | '\0' => ' ',
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}
