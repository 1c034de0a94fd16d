//! Each fixture raises what it says that it expects.

use std::fs;
use std::path::{Path, PathBuf};

use arbitraitor_sdk::Severity;

use crate::{PLAIN, POWERSHELL, alarms, ids, inspect};

#[test]
fn one_liners_raise_their_heading() {
    let table = fs::read_to_string(fixture("one-liners.txt")).expect("the table is readable");
    let mut expected = "";
    let mut wrong = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
        if let Some(heading) = line.strip_prefix("## ") {
            expected = heading;
            continue;
        }
        let report = inspect(POWERSHELL, line);
        let found = ids(&report);
        let blocks = report.findings.iter().any(|f| matches!(f.severity, Severity::Critical));
        let right = match expected {
            "quiet" => !alarms(&report),
            "drastic" => alarms(&report) && !blocks,
            "run-download" => found.contains(&expected) && !alarms(&report),
            "unparsed" => found.contains(&expected),
            _ => found.contains(&expected) && !found.contains(&"unparsed"),
        };
        if expected != "unparsed" && alarms(&inspect(PLAIN, line)) != alarms(&report) {
            wrong.push(format!("{expected}: {line}\n    is judged differently as plain text"));
        }
        if !right {
            wrong.push(format!("{expected}: {line}\n    raised {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn scripts_raise_what_they_expect_and_only_harmful_ones_alarm() {
    for (folder, harmful) in [("harmful", true), ("honest", false)] {
        for entry in fs::read_dir(fixture(folder)).expect("the folder is readable") {
            let path = entry.expect("the entry is readable").path();
            let script = fs::read_to_string(&path).expect("the fixture is readable");
            let report = inspect(POWERSHELL, &script);
            let found = ids(&report);
            let expected = script.lines().find_map(|line| line.strip_prefix("# expect: "));
            for id in expected.expect("the fixture names its findings").split(' ') {
                assert!(found.contains(&id), "{path:?} lacks {id}: {found:?}");
            }
            assert_eq!(alarms(&report), harmful, "{path:?}: {found:?}");
        }
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../fixtures/powershell").join(name)
}
