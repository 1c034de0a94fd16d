//! Estimates how deeply the parser would recurse, because it sets itself no limit.
//!
//! Only a parser can always tell a regular expression from a division, so text that is built for
//! it can mislead this scan. The component then traps, which makes the verdict incomplete.

/// The most levels allowed. An operator or statement that nests to the right counts one.
const MAX_DEPTH: u32 = 1200;
/// A bracket takes the parser through its whole grammar of expressions.
const BRACKET: u32 = 6;

/// What a scan found.
pub struct Outline {
    /// The offset at which nesting passes the limit.
    pub too_deep: Option<usize>,
    /// Offsets before that at which a top-level statement probably starts, in order.
    pub starts: Vec<usize>,
}

/// Scans a program.
pub fn outline(text: &str) -> Outline {
    let mut scan = Scan { bytes: text.as_bytes(), ..Scan::default() };
    while scan.at < text.len() {
        scan.token();
        if scan.level.depth() > MAX_DEPTH {
            return Outline { too_deep: Some(scan.at), starts: scan.starts };
        }
    }
    Outline { too_deep: None, starts: scan.starts }
}

#[derive(Default)]
struct Scan<'t> {
    bytes: &'t [u8],
    at: usize,
    level: Level,
    outer: Vec<Level>,
    previous: Previous,
    after_newline: bool,
    starts: Vec<usize>,
}

/// The inside of one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    base: u32,
    statements: u32,
    operators: u32,
    /// Signs and negations, which end at the next binary operator.
    prefixes: u32,
    opener: Opener,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Opener {
    #[default]
    Plain,
    /// The parenthesis after `if`, `for`, `while` or `with`.
    Header,
    Template,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Previous {
    #[default]
    Operator,
    Operand,
    Dot,
    HeaderWord,
    Semicolon,
    Brace,
}

impl Level {
    fn depth(self) -> u32 {
        self.base + self.statements + self.operators + self.prefixes
    }
}

impl Scan<'_> {
    fn token(&mut self) {
        let start = self.at;
        let byte = self.bytes[start];
        self.at += 1;
        let next = self.bytes.get(self.at).copied();
        match (byte, next) {
            (b'\n' | b'\r', _) => return self.after_newline = true,
            (..=b' ', _) => return,
            (b'/', Some(b'/')) => return self.skip_while(|byte| !matches!(byte, b'\n' | b'\r')),
            (b'#', Some(b'!')) => return self.skip_while(|byte| byte != b'\n'),
            (b'/', Some(b'*')) => return self.block_comment(),
            _ if is_word(byte) => self.skip_while(is_word),
            _ => {}
        }
        let token = &self.bytes[start..self.at];
        if self.starts_statement(token) {
            self.level = Level { statements: 0, operators: 0, prefixes: 0, ..self.level };
            if self.outer.is_empty() {
                self.starts.push(start);
            }
        }
        self.after_newline = false;
        self.previous = if is_word(byte) { self.word(token) } else { self.punctuation(byte, next) };
    }

    fn starts_statement(&self, token: &[u8]) -> bool {
        let continues = matches!(token, b"else" | b"catch" | b"finally" | b"in" | b"instanceof");
        match self.previous {
            Previous::Semicolon => !continues,
            Previous::Brace => !continues && is_word(token[0]),
            Previous::Operand => !continues && is_word(token[0]) && self.after_newline,
            _ => false,
        }
    }

    fn word(&mut self, word: &[u8]) -> Previous {
        match word {
            _ if self.previous == Previous::Dot => Previous::Operand,
            b"if" | b"for" | b"while" | b"with" => {
                self.level.statements += 1;
                Previous::HeaderWord
            }
            b"do" | b"extends" => {
                self.level.statements += 1;
                Previous::Operator
            }
            b"new" | b"typeof" | b"void" | b"delete" | b"await" | b"yield" => {
                self.level.operators += 1;
                Previous::Operator
            }
            b"else" | b"case" | b"default" => {
                (self.level.operators, self.level.prefixes) = (0, 0);
                Previous::Operator
            }
            b"return" | b"throw" | b"in" | b"instanceof" => Previous::Operator,
            _ => Previous::Operand,
        }
    }

    fn punctuation(&mut self, byte: u8, next: Option<u8>) -> Previous {
        let after_operand = self.previous == Previous::Operand;
        match byte {
            b'"' | b'\'' => return self.string(byte),
            b'`' => return self.template(),
            b'/' if !after_operand => return self.regular_expression(),
            b'(' if self.previous == Previous::HeaderWord => self.open(Opener::Header),
            b'(' | b'[' | b'{' => self.open(Opener::Plain),
            b')' | b']' | b'}' => return self.close(byte),
            b';' => return Previous::Semicolon,
            b'.' => return Previous::Dot,
            b',' => (self.level.operators, self.level.prefixes) = (0, 0),
            b'+' | b'-' if after_operand && next == Some(byte) => {
                self.at += 1;
                return Previous::Operand;
            }
            // Comparisons and logical operators do not nest, though they look like those that do.
            b'=' | b'!' if next == Some(b'=') => self.skip_while(|byte| byte == b'='),
            b'<' | b'>' if after_operand && next == Some(b'=') => self.at += 1,
            b'=' | b'?' | b':' | b'@' => self.level.operators += 1,
            b'*' if !after_operand => self.level.operators += 1,
            b'!' | b'~' | b'+' | b'-' if !after_operand => self.level.prefixes += 1,
            b'&' | b'|' | b'+' | b'-' => self.level.prefixes = 0,
            _ => {}
        }
        Previous::Operator
    }

    fn open(&mut self, opener: Opener) {
        self.outer.push(self.level);
        self.level = Level { base: self.level.depth() + BRACKET, opener, ..Level::default() };
    }

    fn close(&mut self, byte: u8) -> Previous {
        let opener = self.level.opener;
        self.level = self.outer.pop().unwrap_or_default();
        match opener {
            Opener::Template => self.template(),
            Opener::Header => Previous::Operator,
            Opener::Plain if byte == b'}' => Previous::Brace,
            Opener::Plain => Previous::Operand,
        }
    }

    fn string(&mut self, quote: u8) -> Previous {
        while self.unescaped().is_some_and(|byte| byte != quote && byte != b'\n') {}
        Previous::Operand
    }

    fn template(&mut self) -> Previous {
        while let Some(byte) = self.unescaped().filter(|&byte| byte != b'`') {
            if byte == b'$' && self.bytes.get(self.at) == Some(&b'{') {
                self.at += 1;
                self.open(Opener::Template);
                return Previous::Operator;
            }
        }
        Previous::Operand
    }

    fn regular_expression(&mut self) -> Previous {
        let mut in_class = false;
        while let Some(byte) = self.unescaped() {
            match byte {
                b'[' | b']' => in_class = byte == b'[',
                b'/' if !in_class => break,
                b'\n' => break,
                _ => {}
            }
        }
        Previous::Operand
    }

    fn block_comment(&mut self) {
        let rest = &self.bytes[self.at + 1..];
        self.at +=
            rest.windows(2).position(|pair| pair == b"*/").map_or(rest.len() + 1, |end| end + 3);
    }

    /// The next byte of a literal. An escape reads as one backslash.
    fn unescaped(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.at)?;
        self.at += if byte == b'\\' { 2 } else { 1 };
        Some(byte)
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        self.at += self.bytes[self.at..].iter().take_while(|&&byte| test(byte)).count();
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}
