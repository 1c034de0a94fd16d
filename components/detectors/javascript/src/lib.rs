//! Describes what a JavaScript program does: a script, a module or CommonJS.

mod library;
mod lower;
mod nesting;
mod parse;

use arbitraitor_flow::{Language, starts_like_expression, starts_like_used_literal};
use arbitraitor_sdk::detector::{Context, Detector, Report};
use arbitraitor_sdk::{Artifact, Failure};

/// The JavaScript detector.
pub struct JavaScript;

impl Detector for JavaScript {
    fn inspect(artifact: &Artifact, context: &Context) -> Result<Report, Failure> {
        arbitraitor_flow::inspect(&LANGUAGE, artifact, context)
    }
}

arbitraitor_heap::install!();
arbitraitor_sdk::export_detector!(JavaScript);

const LANGUAGE: Language = Language {
    name: "javascript",
    media_type: "text/javascript",
    lower: parse::parse,
    library: library::library,
    method: library::method,
    transparent: &["default", "promises"],
    constructor: "constructor",
    launchers: &["child_process", "vm", "net"],
    extension: ".js",
    line_comment: "//",
    may_start,
    marks: &[
        "require",
        "import",
        "eval",
        "Function",
        "fetch",
        "process.",
        "Deno.",
        "Bun.",
        "_0x",
        "atob(",
        "constructor",
        "global",
        "this[",
        "window[",
        "WebSocket",
        "XMLHttpRequest",
        "sendBeacon",
        "process[",
    ],
};

fn may_start(code: &str) -> bool {
    const WORDS: [&str; 13] = [
        "const", "let", "var", "function", "async", "await", "import", "export", "class", "try",
        "new", "void", "use",
    ];
    let word = code.trim_start_matches(['"', '\'']).split([' ', '{', '[']).next();
    word.is_some_and(|word| WORDS.contains(&word))
        || ["(", "!function", "!async", "!(", ";", "/*", "for await"]
            .iter()
            .any(|start| code.starts_with(start))
        || starts_like_expression(code)
        || starts_like_used_literal(code)
}
