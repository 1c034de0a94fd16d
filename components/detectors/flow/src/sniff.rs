//! Decides cheaply whether untyped text might be a program.

use arbitraitor_knowledge::{program, text, unicode};
use arbitraitor_sdk::Artifact;

use crate::Language;

const CHUNK: usize = 64 << 10;
/// Up to this size, trying to parse costs about as much as searching for marks.
const SNIPPET: u64 = 1024;
/// How much of the first code is shown to the language, and how far chunks overlap.
const GLANCE: usize = 256;

/// Whether the text starts, after any comments, as a program does, and is short, has one of its
/// marks or has a character that disguises code.
/// Most text is refused within its first chunk, and no more than a chunk is ever held.
pub fn might_be(language: &Language, artifact: &Artifact) -> bool {
    let mut offsets = (0..artifact.size()).step_by(CHUNK);
    let chunk = |offset, length| text::decode(&artifact.read(offset, length)).text;
    let mut in_comment = false;
    let start = offsets.find_map(|offset| {
        let text = chunk(offset, CHUNK);
        if let Some(interpreter) = program::shebang(&text).filter(|_| offset == 0) {
            let is_own = program::interpreter_type(interpreter) == Some(language.media_type);
            return Some(is_own.then_some(offset));
        }
        let code = first_code(&text, language.line_comment, &mut in_comment)?;
        // Too little is left to tell by when the code starts at the very end of a chunk.
        let is_cut = code.len() < GLANCE && offset + (CHUNK as u64) < artifact.size();
        let glance = &code[..code.floor_char_boundary(GLANCE)];
        // A literal on a line of its own does nothing, but makes a program start as data does.
        let is_literal = glance.starts_with(|c: char| "{[\"'".contains(c) || c.is_ascii_digit());
        let mut lines = glance.lines().skip(1).filter(|_| is_literal);
        let starts = (language.may_start)(glance) || lines.any(language.may_start);
        Some((is_cut || starts).then_some(offset))
    });
    let Some(Some(start)) = start else { return false };
    artifact.size() <= SNIPPET
        || std::iter::once(start).chain(offsets).any(|offset| {
            let text = chunk(offset, CHUNK + GLANCE);
            language.marks.iter().any(|mark| text.contains(mark))
                || (offset == start
                    && (unicode::find_bidi(&text).is_some() || unicode::is_deceptive(&text)))
        })
}

/// Whether `code` starts with a dotted name that is then called, indexed or assigned to.
pub fn starts_like_expression(code: &str) -> bool {
    let rest = code.trim_start_matches(|c: char| c.is_alphanumeric() || "_$.\\".contains(c));
    rest.len() < code.len()
        && !code.starts_with(|c: char| c.is_ascii_digit())
        && rest.trim_start_matches(' ').starts_with(['(', '[', '=', ';'])
}

/// Whether `code` starts with a list or a string that is then put to use, as data never is.
pub fn starts_like_used_literal(code: &str) -> bool {
    let uses: &[&str] = match code.bytes().next() {
        Some(b'[') => &["].", "][", "] = ", ") for "],
        Some(b'"' | b'\'') => &["\".", "'."],
        _ => &[],
    };
    code.contains('(') && uses.iter().any(|mark| code.contains(mark))
}

fn first_code<'t>(mut text: &'t str, comment: &str, in_comment: &mut bool) -> Option<&'t str> {
    loop {
        if *in_comment {
            text = text.split_once('\n')?.1;
        }
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{fffd}');
        *in_comment = text.starts_with(comment);
        if !*in_comment {
            return Some(text).filter(|text| !text.is_empty());
        }
    }
}
