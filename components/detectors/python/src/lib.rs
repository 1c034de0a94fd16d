//! Describes what a Python program does.

mod library;
mod lower;

use arbitraitor_flow::{Language, starts_like_expression, starts_like_used_literal};
use arbitraitor_sdk::detector::{Context, Detector, Report};
use arbitraitor_sdk::{Artifact, Failure};

/// The Python detector.
pub struct Python;

impl Detector for Python {
    fn inspect(artifact: &Artifact, context: &Context) -> Result<Report, Failure> {
        arbitraitor_flow::inspect(&LANGUAGE, artifact, context)
    }
}

arbitraitor_heap::install!();
arbitraitor_sdk::export_detector!(Python);

const LANGUAGE: Language = Language {
    name: "python",
    media_type: "text/x-python",
    lower: lower::lower,
    library: library::library,
    method: library::method,
    transparent: &["__dict__", "moves"],
    constructor: "__init__",
    launchers: &["os", "subprocess", "pty", "socket", "ctypes"],
    extension: ".py",
    line_comment: "#",
    may_start,
    marks: &["import", "exec", "eval", "open(", "__builtins__", "getattr("],
};

fn may_start(code: &str) -> bool {
    let line = code.lines().next().unwrap_or_default();
    match line.split([' ', ':']).next().unwrap_or_default() {
        "import" | "pass" | "assert" | "global" | "del" => true,
        _ if line.starts_with('@') || (line.contains(" = ") && line.contains([',', ':'])) => true,
        "from" => line.contains(" import"),
        "def" | "class" | "try" | "if" | "for" | "while" | "with" | "async" => {
            line.contains([':', '('])
        }
        _ => {
            ["\"\"\"", "'''", "r\"\"\"", "("].iter().any(|start| code.starts_with(start))
                || starts_like_expression(code)
                || starts_like_used_literal(code)
        }
    }
}
