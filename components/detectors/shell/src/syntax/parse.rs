//! Parsing text, and salvaging commands from what does not parse.

use shuck_parser::ShellDialect;
use shuck_parser::ShellProfile;
use shuck_parser::parser::{ParseResult, Parser};

use super::{Block, Offset, Symbols};

/// How deep compound commands may nest. Deeper text counts as unparsed.
const MAX_NESTING: usize = 64;
/// Braces in strings count too, so this is generous.
const MAX_OPEN_BRACES: usize = 512;
/// How deep substitutions that the parser mishandles are parsed again.
const MAX_REPARSE: usize = 6;

pub struct Parsed {
    pub block: Block,
    /// The first place that is not valid shell.
    pub error: Option<Offset>,
}

/// Where a piece of text lies in the script.
#[derive(Clone, Copy)]
pub enum Origin {
    /// It is the script's own text, starting here.
    From(Offset),
    /// It was computed by the command here.
    At(Offset),
}

/// Parses `text` as Bash, or failing that as Zsh.
pub fn parse(text: &str, origin: Origin, symbols: &mut Symbols) -> Parsed {
    Lowering { source: text, origin, symbols, error: None, braces: 0, exits: 0, reparses: 0 }
        .script()
}

/// The commands in one line that may not be shell at all.
pub fn parse_loosely(line: &str, origin: Origin, symbols: &mut Symbols) -> Block {
    Lowering { source: line, origin, symbols, error: None, braces: 0, exits: 0, reparses: 0 }
        .line(line, 0)
}

/// Turns the parser's tree for one piece of text into ours.
pub(super) struct Lowering<'a> {
    pub source: &'a str,
    pub symbols: &'a mut Symbols,
    /// How many `${...}` are open.
    pub braces: usize,
    /// How many `break`, `return` and `exit` commands have been met.
    pub exits: usize,
    origin: Origin,
    error: Option<Offset>,
    reparses: usize,
}

impl Lowering<'_> {
    pub fn place(&self, offset: usize) -> Offset {
        match self.origin {
            Origin::From(start) => start + offset,
            Origin::At(at) => at,
        }
    }

    /// Notes that the text at `offset` was not understood.
    pub fn fail(&mut self, offset: usize) {
        self.error = self.error.or(Some(self.place(offset)));
    }

    /// Parses the text of a substitution found at `offset`.
    pub fn reparse(&mut self, text: &str, offset: usize) -> Block {
        let at = self.place(offset);
        if self.reparses == MAX_REPARSE {
            self.fail(offset);
            return Block::new();
        }
        let parsed = self.nested(text, Origin::At(at)).script();
        self.error = self.error.or(parsed.error);
        parsed.block
    }

    fn nested<'b>(&'b mut self, source: &'b str, origin: Origin) -> Lowering<'b> {
        Lowering {
            source,
            origin,
            symbols: self.symbols,
            error: None,
            braces: 0,
            exits: 0,
            reparses: self.reparses + 1,
        }
    }

    fn script(mut self) -> Parsed {
        if !is_tractable(self.source) {
            let mut block = Block::new();
            self.fail(0);
            self.lines(0..self.source.len(), &mut block);
            return Parsed { block, error: self.error };
        }
        let mut result = run_parser(self.source, ShellDialect::Bash);
        // The parser takes the brace after `find`'s `\{` as the end of a group.
        if result.is_err() && self.source.contains(" \\{}") {
            let (text, origin) = (self.source.replace(" \\{}", "  {}"), self.origin);
            return self.nested(&text, origin).script();
        }
        if result.is_err() {
            let zsh = run_parser(self.source, ShellDialect::Zsh);
            if zsh.is_ok() {
                result = zsh;
            }
        }
        let block =
            if result.is_ok() { self.block(&result.file.body) } else { self.salvage(&result) };
        Parsed { block, error: self.error }
    }

    /// Keeps the statements that parsed, and reads the gaps that hold errors line by line: the
    /// shell may well accept what this parser does not.
    fn salvage(&mut self, result: &ParseResult) -> Block {
        let mut errors = result.diagnostics.iter().map(|d| d.span.start.offset()).peekable();
        self.error = Some(self.place(errors.peek().copied().unwrap_or(0)));
        let mut block = Block::new();
        let mut covered = 0;
        for statement in &result.file.body.stmts {
            let start = statement.span.start.offset();
            if std::iter::from_fn(|| errors.next_if(|&error| error <= start)).count() > 0 {
                self.lines(covered..start, &mut block);
            }
            block.push(self.statement(statement));
            covered = covered.max(statement.span.end.offset());
        }
        self.lines(covered..self.source.len(), &mut block);
        block
    }

    fn lines(&mut self, range: std::ops::Range<usize>, block: &mut Block) {
        let (mut start, mut end) = (range.start, range.start);
        for line in self.source.get(range).unwrap_or_default().split_inclusive('\n') {
            end += line.len();
            if !line.ends_with("\\\n") {
                block.extend(self.line(&self.source[start..end], start));
                start = end;
            }
        }
    }

    fn line(&mut self, line: &str, offset: usize) -> Block {
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            return Block::new();
        }
        let origin = Origin::At(self.place(offset + line.len() - line.trim_start().len()));
        let mut attempt = |text: &str| {
            let result = is_tractable(text).then(|| run_parser(text, ShellDialect::Bash))?;
            result.is_ok().then(|| self.nested(text, origin).block(&result.file.body))
        };
        attempt(line).unwrap_or_else(|| {
            line.split(';').filter_map(|piece| attempt(without_keywords(piece))).flatten().collect()
        })
    }
}

fn run_parser(text: &str, dialect: ShellDialect) -> ParseResult {
    let fuel = 1000 + 8 * text.len();
    Parser::with_limits_and_profile(text, MAX_NESTING, fuel, ShellProfile::native(dialect)).parse()
}

/// Whether the parser can be given `text`. Its own limits miss two cases: it is quadratic in
/// unclosed braces, and recurses without bound on prefixes such as `time time ...` and `f() f() ...`.
fn is_tractable(text: &str) -> bool {
    !nests_braces(text) && !chains_prefixes(text)
}

fn nests_braces(text: &str) -> bool {
    let mut open = 0_usize;
    text.match_indices('{').nth(MAX_OPEN_BRACES).is_some()
        && text.bytes().any(|byte| {
            open = (open + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
            open > MAX_OPEN_BRACES
        })
}

fn chains_prefixes(text: &str) -> bool {
    // Counting is much quicker than splitting, and few scripts have enough of them in all.
    let definitions =
        text.match_indices('(').filter(|(at, _)| text[at + 1..].starts_with(')')).count();
    if definitions + text.matches("time").count() + text.matches("coproc").count() <= MAX_NESTING {
        return false;
    }
    let mut prefixes = 0;
    text.split_ascii_whitespace().any(|word| {
        match word.as_bytes() {
            b"time" | b"coproc" | [.., b'(', b')'] => prefixes += 1,
            b"!" | b"-p" => {}
            _ => prefixes = 0,
        }
        prefixes > MAX_NESTING
    })
}

fn without_keywords(mut piece: &str) -> &str {
    while let Some((first, rest)) = piece.trim_start().split_once(' ')
        && (matches!(first, "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "{" | "(")
            || first.ends_with(')'))
    {
        piece = rest;
    }
    piece
}
