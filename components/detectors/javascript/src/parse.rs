//! Parses as much of a program as can be parsed.

use arbitraitor_flow::Builder;
use arbitraitor_flow::tree::Program;
use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

use crate::{lower, nesting};

/// How often the text is cut shorter in search of a part that parses.
const MAX_ATTEMPTS: usize = 4;

/// Lowers a program. After most syntax errors the parser yields nothing, so the statements
/// before the error are parsed again by themselves. With `recover`, its other results are kept.
pub fn parse(text: &str, recover: bool) -> Program {
    let mut builder = Builder::default();
    let outline = nesting::outline(text);
    let start_before = |offset: usize| {
        let earlier = &outline.starts[..outline.starts.partition_point(|&start| start <= offset)];
        earlier.last().map_or(0, |&start| text.floor_char_boundary(start))
    };
    let mut end = text.len();
    if let Some(at) = outline.too_deep {
        builder.obstacle(at as u32, "it is nested too deeply");
        end = start_before(at);
    }
    let options = ParseOptions {
        allow_return_outside_function: true,
        preserve_parens: false,
        ..ParseOptions::default()
    };
    for _ in 0..MAX_ATTEMPTS {
        let allocator = Allocator::default();
        let parser = Parser::new(&allocator, &text[..end], SourceType::unambiguous());
        let parsed = parser.with_options(options).parse();
        let errors = parsed.diagnostics.errors().map(|error| {
            (error.labels.iter().map(|label| label.offset()).max().unwrap_or(0), &error.message)
        });
        let error = errors.min_by_key(|(at, _)| *at);
        if let Some((at, message)) = error {
            builder.syntax_error(at, message);
        }
        if !parsed.panicked && (recover || error.is_none()) {
            return lower::lower(builder, &parsed.program);
        }
        let at = error.map_or(end, |(at, _)| at as usize);
        end = start_before(at.min(end.saturating_sub(1)));
    }
    builder.syntax_error(0, "it is not JavaScript");
    builder.finish(Vec::new())
}
