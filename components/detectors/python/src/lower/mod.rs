//! Parses Python and lowers it into the shared tree.

mod expressions;
mod statements;

use arbitraitor_flow::Builder;
use arbitraitor_flow::tree::{Node, Program, Symbol};
use ruff_python_ast::PySourceType;
use ruff_python_parser::ParseErrorType;
use ruff_text_size::Ranged;

/// Lowers a module. With `recover`, what the parser makes of the code after an error is kept.
pub fn lower(text: &str, recover: bool) -> Program {
    let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
    let mut lowering = Lowering { source: text, ..Lowering::default() };
    let mut statements = &parsed.suite()[..];
    if let Some(error) = parsed.errors().iter().min_by_key(|error| error.location.start()) {
        let at = error.location.start();
        match &error.error {
            ParseErrorType::RecursionLimitExceeded => {
                lowering.builder.obstacle(at.into(), "it is nested too deeply")
            }
            other => lowering.builder.syntax_error(at.into(), &other.to_string()),
        }
        if !recover {
            let line =
                text[..text.floor_char_boundary(at.into())].rfind('\n').map_or(0, |end| end + 1);
            statements =
                &statements[..statements.partition_point(|s| usize::from(s.start()) < line)];
        }
    }
    if let Some(encoding) = disguising_encoding(text) {
        lowering.builder.obstacle(0, &format!("it declares the encoding {encoding}"));
    }
    let body = lowering.statements(statements);
    // Dropping the syntax tree recurses once for each term of a long sum, which the parser's own
    // limit does not count. The instance ends with this call, and takes the memory with it. A
    // native process, such as the fuzzer, goes on, and its stack can hold a short program's tree.
    if cfg!(target_family = "wasm") || text.len() > 16 << 10 {
        std::mem::forget(parsed);
    }
    lowering.builder.finish(body)
}

#[derive(Default)]
struct Lowering<'s> {
    source: &'s str,
    builder: Builder,
    /// The names that the current function binds.
    locals: Vec<Symbol>,
    /// The names that it declares `global` or `nonlocal`.
    outer: Vec<Symbol>,
}

impl<'s> Lowering<'s> {
    /// How a node is written in the script.
    fn spelling(&self, node: &impl Ranged) -> &'s str {
        self.source.get(node.start().into()..node.end().into()).unwrap_or_default()
    }

    /// A variable that is being bound.
    fn bind(&mut self, name: &str) -> Node {
        let symbol = self.builder.symbol(name);
        self.locals.push(symbol);
        Node::Name(symbol)
    }

    /// Lowers one level down, unless that is too deep.
    fn nested(&mut self, node: &impl Ranged, lower: impl FnOnce(&mut Self) -> Node) -> Node {
        if !self.builder.enter(node.start().into()) {
            return Node::Unknown;
        }
        let lowered = lower(self);
        self.builder.leave();
        lowered
    }
}

/// A declared source encoding in which what looks like a comment can be code.
fn disguising_encoding(text: &str) -> Option<&str> {
    let comments = text.lines().take(2).filter(|line| line.trim_start().starts_with('#'));
    let declared =
        comments.filter_map(|line| line.split_once("coding")?.1.strip_prefix([':', '=']));
    declared.filter_map(|rest| rest.split_whitespace().next()).find(|name| {
        let name = name.to_ascii_lowercase().replace(['-', '_'], "");
        ["utf7", "u7", "escape", "rot13", "punycode", "idna"].iter().any(|mark| name.contains(mark))
    })
}
