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
    } else if let Some(name) = names
        .iter()
        .filter(|name| unicode::is_deceptive(name))
        .max_by_key(|name| passes_for_ascii(name))
    {
        recorder.at = position(name);
        let description = format!("The name {name} mixes look-alike letters.");
        let severity = if passes_for_ascii(name) { Severity::High } else { Severity::Medium };
        recorder.finding(Rule::DeceptiveText, severity, &description);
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

/// Whether nothing in a name gives its other alphabet away. Formulas put a Greek letter at an
/// end of a name, as in `dρ`.
fn passes_for_ascii(name: &str) -> bool {
    let core = name.trim_matches(['α', 'ι', 'κ', 'ν', 'ρ', 'υ']);
    !core.is_ascii()
        && core.chars().all(|c| c.is_ascii() || unicode::is_confusable(c) || !c.is_alphabetic())
}

/// Translations and character tables use these controls too, but beside other scripts' letters.
fn reorders_code(line: &str) -> bool {
    let is_control = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    line.contains(['\u{202b}', '\u{202e}', '\u{2067}'])
        && line.contains(|c: char| c.is_ascii_alphabetic())
        && line.chars().all(|c| c.is_ascii() || is_control(c))
}
