//! From an artifact to a report.

use arbitraitor_knowledge::text;
use arbitraitor_sdk::detector::{Context, EffectKind, Report};
use arbitraitor_sdk::{Artifact, Failure, Severity};

use crate::machine::Machine;
use crate::recorder::Recorder;
use crate::tree::Problem;
use crate::{Language, Rule, disguise, sniff};

const DEFAULT_MAX_SIZE: usize = 5_000_000;
/// How much of an oversized, untyped text is parsed to see whether it is the language at all.
const SAMPLE: usize = 256 << 10;

/// Describes a program in `language`.
///
/// Under any other media type than the language's own, the artifact is only parsed if it looks
/// like such a program, and only what precedes its first syntax error is judged.
pub fn inspect(
    language: &Language,
    artifact: &Artifact,
    context: &Context,
) -> Result<Report, Failure> {
    let max_size = match context.setting("max_script_size") {
        None => DEFAULT_MAX_SIZE,
        Some(size) => size.parse().map_err(|_| {
            Failure::Broken(format!("max_script_size must be a number of bytes, not {size:?}"))
        })?,
    };
    let declared = context.content_type == language.media_type;
    if !declared && !sniff::might_be(language, artifact) {
        return Ok(Report::default());
    }
    let (text, has_binary_tail) = match read(artifact, max_size) {
        // A large file in another language is no script that is too large.
        Err(limit) if !declared => (start_of_other_text(language, artifact).ok_or(limit)?, false),
        other => other?,
    };
    let mut program = (language.lower)(&text, declared);
    if has_binary_tail && program.problem.is_none() {
        let reason = "binary data follows".to_owned();
        program.problem = Some(Problem { at: text.len() as u32, reason, may_run: false });
    }

    let mut recorder = Machine::new(language, &program).run();
    let code = match &program.problem {
        Some(_) if !declared && program.body.is_empty() => "",
        Some(problem) if !declared => &text[..text.floor_char_boundary(problem.at as usize)],
        _ => &text,
    };
    disguise::check(code, &program.names, &mut recorder);
    if let Some(problem) = program.problem.as_ref().filter(|problem| declared || problem.may_run) {
        report_problem(problem, &mut recorder);
    }
    Ok(recorder.finish(language.name, &text))
}

/// The script's text, and whether binary data follows it.
fn read(artifact: &Artifact, max_size: usize) -> Result<(String, bool), Failure> {
    // UTF-16 takes two bytes for each byte of text.
    let bytes = artifact.read(0, max_size.saturating_mul(2).saturating_add(4096));
    let is_whole = bytes.len() as u64 == artifact.size();
    let mut decoded = text::decode(&bytes);
    // Control characters are legal in strings and comments, so a tail that is text may be code.
    if let Some(tail) = decoded.binary_tail.filter(|_| is_whole && bytes.len() <= max_size)
        && let Ok(tail) = str::from_utf8(&bytes[tail..])
    {
        decoded.text.push_str(tail);
        decoded.binary_tail = None;
    }
    if decoded.text.len() > max_size || (!is_whole && decoded.binary_tail.is_none()) {
        return Err(Failure::Limit(format!(
            "the script has more than {max_size} bytes of text; \
             raise `[detectors] max_shell_script_size` to inspect it"
        )));
    }
    // A form feed is white space in code and harmless in a string. Dropping a stray byte instead
    // could let a backslash before it escape a quote after it.
    if decoded.text.contains('\u{fffd}') {
        decoded.text = decoded.text.replace('\u{fffd}', "\x0c");
    }
    Ok((decoded.text, decoded.binary_tail.is_some()))
}

/// The start of the text, if it soon stops being `language` for a reason other than being cut.
fn start_of_other_text(language: &Language, artifact: &Artifact) -> Option<String> {
    let text = text::decode(&artifact.read(0, SAMPLE)).text;
    let problem = (language.lower)(&text, false).problem.filter(|problem| !problem.may_run)?;
    let rest = text.get(problem.at as usize..)?.trim_start_matches(char::is_alphabetic);
    let may_be_cut =
        rest.len() < SAMPLE / 2 || rest.starts_with(['"', '\'', '`']) || rest.starts_with("/*");
    (!may_be_cut).then_some(text)
}

fn report_problem(problem: &Problem, recorder: &mut Recorder) {
    recorder.at = problem.at;
    let description = format!("What it does from here on is unknown: {}.", problem.reason);
    recorder.finding(Rule::Unparsed, Severity::High, &description);
    recorder.effect(EffectKind::BlindSpot, "code that does not parse", "");
}
