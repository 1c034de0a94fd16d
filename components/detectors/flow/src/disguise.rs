//! Finds source text that is made to be misread.

use std::rc::Rc;

use arbitraitor_knowledge::unicode;
use arbitraitor_sdk::Severity;

use crate::Rule;
use crate::recorder::Recorder;

/// How many generated names show that an obfuscator was used.
const OBFUSCATED_NAMES: usize = 6;

/// Checks the script's `text` and the `names` of its variables.
pub fn check(text: &str, names: &[Rc<str>], recorder: &mut Recorder) {
    let position = |name: &str| text.find(name).unwrap_or(0) as u32;
    if let Some(name) = names.iter().filter(|name| is_generated(name)).nth(OBFUSCATED_NAMES - 1) {
        recorder.at = position(name);
        recorder.finding(Rule::Obfuscated, Severity::High, &format!("It has names like {name}."));
    }
    if text.is_ascii() {
        return;
    }
    let is_blank = |name: &str| name.contains(['\u{3164}', '\u{ffa0}', '\u{115f}', '\u{1160}']);
    if let Some(name) = names.iter().find(|name| is_blank(name)) {
        recorder.at = position(name);
        recorder.finding(Rule::DeceptiveText, Severity::High, "A name has an invisible letter.");
    } else if let Some(name) = names.iter().find(|name| unicode::is_deceptive(name)) {
        recorder.at = position(name);
        let description = format!("The name {name} mixes look-alike letters.");
        recorder.finding(Rule::DeceptiveText, Severity::Medium, &description);
    }
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if let Some(at) = unicode::find_bidi(line) {
            recorder.at = (offset + at) as u32;
            let severity = if reorders_code(line) { Severity::High } else { Severity::Low };
            recorder.finding(Rule::DeceptiveText, severity, "A control reorders the line.");
        }
        offset += line.len();
    }
}

/// `_0x3fa2`.
fn is_generated(name: &str) -> bool {
    name.split_once("_0x").is_some_and(|(prefix, digits)| {
        prefix.len() <= 2 && digits.len() >= 4 && digits.bytes().all(|b| b.is_ascii_hexdigit())
    })
}

/// Translations and character tables use these controls too, but beside other scripts' letters.
fn reorders_code(line: &str) -> bool {
    let is_control = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let reversed = line.split_once(['\u{202e}', '\u{2067}']).map_or("", |(_, rest)| rest);
    reversed.contains(|c: char| c.is_ascii_alphabetic())
        && line.chars().all(|c| c.is_ascii() || is_control(c))
}
