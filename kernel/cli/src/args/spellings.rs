//! Other spellings of commands, which are rewritten before they are parsed.

use std::{ffi::OsString, path::Path};

use crate::tool::SHIMMED;

/// The process's arguments, rewritten.
pub fn given() -> Vec<OsString> {
    rewritten(std::env::args_os().collect())
}

/// A link that has a tool's name and `fetch --tool` become `wrap`, and `wrap bash FILE` becomes
/// `scan FILE`.
pub fn rewritten(mut words: Vec<OsString>) -> Vec<OsString> {
    let name = words.first().and_then(|first| Path::new(first).file_name());
    if let Some(tool) = SHIMMED.into_iter().find(|tool| name == Some(tool.as_ref())) {
        words.splice(..1, ["arbitraitor", "wrap", tool, "--"].map(Into::into));
        return words;
    }
    let at = past_global_flags(&words, 1);
    if words.get(at).is_some_and(|command| command == "fetch") {
        let flag = past_global_flags(&words, at + 1);
        let text = words.get(flag).and_then(|it| it.to_str()).unwrap_or_default();
        if text == "--tool" || text.starts_with("--tool=") {
            let tool = text.strip_prefix("--tool=").map(OsString::from);
            words.splice(flag..=flag, tool);
            words[at] = "wrap".into();
        }
    }
    if let Some(script) = words.get(at..).and_then(script_for_bash) {
        words.splice(at.., ["scan".into(), script]);
    }
    words
}

/// The place of the first word from `at` on that is no flag of `Global`.
fn past_global_flags(words: &[OsString], mut at: usize) -> usize {
    loop {
        at += match words.get(at).and_then(|it| it.to_str()).unwrap_or_default() {
            "--config" => 2,
            "--verbose" | "--non-interactive" | "--allow-root" => 1,
            flag if flag.starts_with("--config=") => 1,
            flag if flag != "-" && flag.trim_end_matches('v') == "-" => 1,
            _ => return at,
        };
    }
}

/// A scan would ignore bash's options and the script's arguments, so those stay `wrap`'s to refuse.
fn script_for_bash(words: &[OsString]) -> Option<OsString> {
    let rest = words.strip_prefix(&["wrap".into(), "bash".into()])?;
    match rest.strip_prefix(&["--".into()]).unwrap_or(rest) {
        [script] if !script.as_encoded_bytes().starts_with(b"-") => Some(script.clone()),
        _ => None,
    }
}
