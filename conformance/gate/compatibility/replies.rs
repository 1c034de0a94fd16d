//! A sample's session gives the same exit codes today, and JSON with all that it had.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::{Value, json};

use super::{in_every_sample, machine::Machine, samples};
use crate::support::*;

/// The fields whose words programs branch on, so that those must stay too.
const WORDS: [&str; 6] =
    [".verdict", ".operation", ".state", ".error.name", ".outcome.status", ".risk"];

/// Each field's path, and the same with its type. A list has the fields of all its items.
fn fields(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => None,
        Value::Bool(_) => Some("a boolean"),
        Value::Number(_) => Some("a number"),
        Value::String(word) if WORDS.iter().any(|it| path.ends_with(it)) => Some(word.as_str()),
        Value::String(_) => Some("a string"),
        Value::Array(items) => {
            items.iter().for_each(|item| fields(item, &format!("{path}[]"), found));
            Some("a list")
        }
        Value::Object(members) => {
            members.iter().for_each(|(name, item)| fields(item, &format!("{path}.{name}"), found));
            Some("an object")
        }
    };
    found.insert(path.to_owned());
    found.extend(kind.map(|kind| format!("{path} as {kind}")));
}

fn lost(then: &Value, now: &Value) -> Vec<String> {
    let [mut had, mut has] = [BTreeSet::new(), BTreeSet::new()];
    fields(then, "", &mut had);
    fields(now, "", &mut has);
    had.difference(&has).cloned().collect()
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap())
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

#[test]
fn each_session_runs_and_no_reply_has_lost_a_field() {
    for sample in samples() {
        let Some(machine) = Machine::with(&sample) else { return };
        machine.does(&fs::read_to_string(sample.join("session.bash")).unwrap());
        let mut losses = Vec::new();
        for reply in fs::read_dir(sample.join("replies")).unwrap().map(Result::unwrap) {
            let now = read(&machine.left("replies").join(reply.file_name()));
            let named = |field| format!("{}: {field}", reply.file_name().display());
            losses.extend(lost(&read(&reply.path()), &now).into_iter().map(named));
        }
        assert!(losses.is_empty(), "since {}: {losses:#?}", sample.display());
    }
}

#[test]
fn a_field_may_be_added_and_not_taken_or_changed() {
    let then = json!({ "verdict": "warn", "size": 1, "plan": null, "rows": [{ "path": "a" }] });
    let mut now = json!({ "verdict": "warn", "size": 2, "plan": {}, "rows": [{ "path": "b" }] });
    now["more"] = true.into();
    assert_eq!(lost(&then, &now), [""; 0]);
    let now = json!({ "verdict": "WARN", "size": "2", "rows": [{ "path": null }] });
    let expected = [".plan", ".rows[].path as a string", ".size as a number", ".verdict as warn"];
    assert_eq!(lost(&then, &now), expected);
}

#[test]
fn each_command_with_json_and_each_tool_and_exit_code_has_a_sample() {
    // These take the flag from their group, and print a unit file and a schema.
    const OTHERWISE: [&str; 2] = ["daemon unit", "policy schema"];
    let (user, sessions) = (User::new(), in_every_sample("session.bash"));
    let replies: Vec<_> = sessions.lines().filter(|line| line.contains("reply ")).collect();
    let has =
        |words: &str| replies.iter().any(|it| format!("{it} ").contains(&format!(" {words} ")));
    for Subcommand { name, help, is_leaf } in user.commands() {
        let prints_json = is_leaf && help.contains("  --json") && !OTHERWISE.contains(&&*name);
        let callers = ["gate", "asked", "arbitraitor"];
        assert!(!prints_json || callers.iter().any(|it| has(&format!("{it} {name}"))), "{name}");
    }
    for name in crate::automation::tool_names(&user) {
        assert!(has(&format!("tool {name}")), "{name}");
    }
    let page = fs::read_to_string(checkout("docs/commands.md")).unwrap();
    let cells = page.split_once("## Exit codes").unwrap().1.split('|').map(str::trim);
    let codes: Vec<u8> = cells.filter_map(|cell| cell.parse().ok()).collect();
    assert!(codes.len() >= 16, "{codes:?}");
    for code in codes {
        let is_met = has(&format!("{code} gate")) || sessions.contains(&format!("exits {code} "));
        assert!(is_met, "exit {code}");
    }
}
