//! Finding the shell text in an artifact, and choosing how to read it.

use arbitraitor_knowledge::{path, program, text, unicode};
use arbitraitor_sdk::detector::{Context, EffectKind, Report};
use arbitraitor_sdk::{Artifact, Failure, Severity};

use crate::eval::Machine;
use crate::sniff::{self, Likeness, Survey};
use crate::syntax::{self, Offset, Origin};
use crate::{commands, rules, value, verbatim};

const DEFAULT_MAX_SCRIPT_SIZE: usize = 5_000_000;
/// How much is read to tell whether untyped content is binary.
const HEAD: usize = 8 * 1024;
/// Enough past the limit to see whether a binary tail starts just before it.
const SLACK: usize = 1024;
const CHUNK: usize = 64 * 1024;
/// Shorter runs of printable bytes turn up in any binary data.
const SHORTEST_RUN: usize = 8;
/// A run of this length does not.
const BEYOND_CHANCE: usize = 20;
pub const UNPARSED_TEXT: &str = "text that does not parse";

pub fn inspect(artifact: &Artifact, context: &Context) -> Result<Report, Failure> {
    let limit = max_script_size(context)?;
    let typed = context.content_type == program::SHELL;
    if !typed && artifact.size() > HEAD as u64 && is_binary(&artifact.read(0, HEAD)) {
        return Ok(Report::default());
    }
    if !typed && artifact.size() > CHUNK as u64 {
        let (survey, is_all_text) = survey_in_pieces(artifact, limit)?;
        if is_all_text && survey.likeness() == Likeness::Document {
            return Ok(inspect_document(survey.commands));
        }
    }
    let bytes = artifact.read(0, limit.saturating_add(SLACK));
    let whole = bytes.len() as u64 == artifact.size();
    let decoded = if whole && bytes.len() <= limit {
        decode_through_nuls(&bytes)
    } else {
        text::decode(&bytes)
    };
    if decoded.binary_tail.unwrap_or(bytes.len()) > limit {
        drop((bytes, decoded));
        return if typed { Err(too_large(limit)) } else { inspect_bulk(artifact, limit) };
    }
    let mut text = value::admit(decoded.text);
    let end = text.len();
    let tail = match decoded.binary_tail {
        None => Tail::None,
        Some(start) => {
            append_lines_of_tail(&mut text, &bytes[start..]);
            if whole { Tail::Searched } else { Tail::Unread }
        }
    };
    let verbatim = if text::is_utf16(&bytes) {
        append_lines_of_tail(&mut text, &bytes);
        None
    } else {
        verbatim::text(&bytes[..decoded.binary_tail.unwrap_or(bytes.len())], &text[..end])
    };
    let is_pack = !typed && sniff::is_git_pack(&bytes);
    drop(bytes);
    let mut survey = Survey::default();
    if !typed {
        survey.feed(&text);
    }
    let likeness = if typed { Likeness::Script } else { survey.likeness() };
    if is_pack || likeness == Likeness::Document {
        return Ok(inspect_document(survey.commands));
    }
    let mut report = inspect_script(&text, end, tail, likeness == Likeness::Script);
    if let Some(text) = verbatim {
        let second = inspect_script(&text, text.len(), tail, likeness == Likeness::Script);
        verbatim::merge(&mut report, second, &text);
    }
    Ok(report)
}

/// A shell drops NUL bytes, so text that only they interrupt is still the script.
fn decode_through_nuls(bytes: &[u8]) -> text::Decoded {
    let decoded = text::decode(bytes);
    if decoded.binary_tail.is_none() {
        return decoded;
    }
    let without: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
    // What follows an `exit` may be an archive of text files.
    Some(text::decode(&without))
        .filter(|it| it.binary_tail.is_none() && !ends_shell(&decoded.text))
        .unwrap_or(decoded)
}

fn ends_shell(script: &str) -> bool {
    let (script, mut machine) = (value::admit(script.to_owned()), Machine::new(script.len()));
    let parsed = syntax::parse(&script, Origin::From(0), machine.symbols());
    !parsed.exits.is_empty() && machine.block_with_exits(&parsed.block, &parsed.exits)
}

/// What follows the script's text.
#[derive(Clone, Copy, PartialEq)]
enum Tail {
    None,
    Searched,
    Unread,
}

/// `text[..end]` is the script, and the rest is what was found in its tail.
fn inspect_script(text: &str, end: Offset, tail: Tail, certainly_shell: bool) -> Report {
    let mut machine = Machine::new(text.len());
    let parsed = syntax::parse(&text[..end], Origin::From(0), machine.symbols());
    // An archive or notes may follow an `exit`. Where nothing does, it need not be judged.
    let is_followed = parsed.error.is_some() || tail == Tail::Unread;
    let exits = if is_followed { &parsed.exits[..] } else { &[] };
    let goes_on = !machine.block_with_exits(&parsed.block, exits);
    evaluate_lines(&mut machine, text, end);
    let mut evidence = machine.finish();
    if let Some(at) = parsed.error.filter(|_| certainly_shell && goes_on) {
        evidence.find(&rules::UNPARSED, at, || "From here it was read line by line.".to_owned());
        evidence.effect(EffectKind::BlindSpot, UNPARSED_TEXT.to_owned(), "", at);
    }
    if tail != Tail::None {
        let reached = tail == Tail::Unread && goes_on;
        let rule = if reached { &rules::UNREAD_TAIL } else { &rules::BINARY_TAIL };
        evidence.find(rule, end, || "The data starts here.".to_owned());
        evidence.effect(EffectKind::BlindSpot, "binary data after the script".to_owned(), "", end);
    }
    if let Some(at) = unicode::find_bidi(text) {
        evidence.find(&rules::DECEPTIVE_TEXT, at, || {
            "A control reorders this line on screen.".to_owned()
        });
    }
    if let Some(at) = find_overprinting(&text[..end]) {
        evidence.find(&rules::DECEPTIVE_TEXT, at, || {
            "A terminal would show something else in place of this line.".to_owned()
        });
    }
    // The instance is thrown away whole, so freeing the tree piece by piece would be wasted.
    if cfg!(target_arch = "wasm32") {
        std::mem::forget(parsed);
    }
    evidence.into_report(text)
}

/// The offset of a control, after a command, that makes a terminal erase or overwrite it.
fn find_overprinting(text: &str) -> Option<Offset> {
    let erases = |at: usize| {
        let before = &text[text.floor_char_boundary(at.saturating_sub(3))..at];
        let after = &text[at + 1..];
        let in_comment = before.trim_end().ends_with('#');
        match text.as_bytes()[at] {
            b'\r' => in_comment || after.starts_with('#'),
            _ => {
                in_comment
                    && ["[2K", "[1K", "[1A", "[A", "[8m", "[2J"]
                        .iter()
                        .any(|it| after.starts_with(it))
            }
        }
    };
    memchr::memchr2_iter(b'\r', 0x1b, text.as_bytes()).find(|&at| erases(at))
}

/// A document's commands are most likely examples, so only the worst are worth a word.
fn inspect_document(mut commands: String) -> Report {
    commands.truncate(commands.trim_end().len());
    let commands = value::admit(commands);
    let mut machine = Machine::new(commands.len());
    evaluate_lines(&mut machine, &commands, 0);
    let mut findings = machine.finish().into_report(&commands).findings;
    findings.retain(|finding| finding.severity == Severity::Critical);
    Report { findings, ..Report::default() }
}

/// Untyped text past the limit is too large only if it is a script.
fn inspect_bulk(artifact: &Artifact, limit: usize) -> Result<Report, Failure> {
    let (survey, _) = survey_in_pieces(artifact, limit)?;
    match survey.likeness() {
        Likeness::Document => Ok(inspect_document(survey.commands)),
        _ => Err(too_large(limit)),
    }
}

/// Surveys text without holding it whole, and stops at a shebang or at binary data. The flag says
/// that every byte was read as a shell would read it.
fn survey_in_pieces(artifact: &Artifact, limit: usize) -> Result<(Survey, bool), Failure> {
    let mut survey = Survey::default();
    let mut is_all_text = true;
    let mut offset = 0;
    while offset < artifact.size() {
        let chunk = artifact.read(offset, CHUNK);
        let whole = whole_lines(&chunk);
        let decoded = text::decode(&chunk[..whole]);
        is_all_text &= !text::is_utf16(&chunk);
        survey.feed(&decoded.text);
        if survey.command_bytes > limit {
            return Err(too_large(limit));
        }
        if decoded.binary_tail.is_some() || survey.has_shebang() {
            return Ok((survey, false));
        }
        offset += whole as u64;
    }
    Ok((survey, is_all_text))
}

/// Where to cut a chunk so that no line, and no unit of UTF-16, is split.
fn whole_lines(chunk: &[u8]) -> usize {
    match chunk.iter().rposition(|&byte| byte == b'\n') {
        Some(at) if chunk.len() == CHUNK && at > CHUNK / 2 && text::is_utf16(chunk) => (at | 1) + 1,
        Some(at) if chunk.len() == CHUNK => at + 1,
        _ => chunk.len(),
    }
}

fn evaluate_lines(machine: &mut Machine, text: &str, mut at: Offset) {
    // Most lines of a document have been blanked.
    while let Some(blank) = text[at..].bytes().position(|byte| byte != b'\n') {
        at += blank;
        let line = text[at..].split_inclusive('\n').next().unwrap_or_default();
        let block = syntax::parse_loosely(line, Origin::From(at), machine.symbols());
        machine.block(&block, "");
        at += line.len();
    }
}

/// A shell carries on through binary data, so whatever in it reads as a command is kept.
fn append_lines_of_tail(text: &mut String, tail: &[u8]) {
    for line in tail.split(|&byte| byte == b'\n') {
        // A line with nothing but text in it may set a variable, however short it is.
        let is_text = line.contains(&b'=') && line.iter().all(|byte| matches!(byte, b' '..=b'~'));
        for run in text::printable_runs(line, if is_text { 1 } else { SHORTEST_RUN }) {
            let run = run.trim_start_matches([';', '&', '|', ' ']);
            if is_text || sniff::is_command_line(run) {
                text.extend([run, ";"]);
            }
        }
        text.push('\n');
    }
}

fn is_binary(head: &[u8]) -> bool {
    let decoded = text::decode(head);
    let mut lines = decoded.text.lines().chain(text::printable_runs(head, SHORTEST_RUN));
    // One compressed file in fifty has a short run that starts with `$`.
    let is_meant = |line: &str| {
        let program = line.split(' ').next().unwrap_or(line);
        sniff::is_command_line(line)
            && ((line.len() >= BEYOND_CHANCE && line.is_ascii())
                || commands::is_known(path::file_name(program)))
    };
    decoded.binary_tail.is_some() && !head.starts_with(b"#") && !lines.any(is_meant)
}

fn max_script_size(context: &Context) -> Result<usize, Failure> {
    let Some(setting) = context.setting("max_script_size") else {
        return Ok(DEFAULT_MAX_SCRIPT_SIZE);
    };
    match setting.parse::<u64>() {
        Ok(size) => Ok(usize::try_from(size).unwrap_or(usize::MAX)),
        Err(_) => Err(Failure::Broken(format!(
            "`[detectors] max_shell_script_size` must be a number of bytes, not {setting:?}"
        ))),
    }
}

fn too_large(limit: usize) -> Failure {
    Failure::Limit(format!(
        "the script's text is over {limit} bytes; raise `[detectors] max_shell_script_size` to inspect it"
    ))
}
