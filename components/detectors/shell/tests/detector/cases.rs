//! The tables of one-line cases, and the fixtures.

use crate::{harmful, honest, ids, inspect, inspect_as, rows, verdict};

#[test]
fn harmful_lines_raise_their_finding() {
    let mut wrong = Vec::new();
    for (id, script) in harmful() {
        let report = inspect(&script);
        if !ids(&report).contains(&id) || !matches!(verdict(&report), "prompt" | "block") {
            wrong.push(format!("wanted {id}, got {:?}: {script}", ids(&report)));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.concat());
}

#[test]
fn harmful_lines_keep_their_verdict_as_untyped_text() {
    let mut wrong = Vec::new();
    // Without a shebang or keywords, text that does not parse is most likely not shell.
    for (_, script) in harmful().into_iter().filter(|(id, _)| *id != "unparsed") {
        if verdict(&inspect_as("text/plain", &script)) != verdict(&inspect(&script)) {
            wrong.push(script);
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.concat());
}

#[test]
fn doubtful_lines_prompt_and_do_not_block() {
    for (id, script) in rows(include_str!("../cases/doubtful.txt")) {
        let report = inspect(&script);
        assert!(ids(&report).contains(&id), "wanted {id}, got {:?}: {script}", ids(&report));
        assert_eq!(verdict(&report), "prompt", "{script}");
    }
}

#[test]
fn honest_lines_at_most_warn() {
    let mut wrong = Vec::new();
    for (id, script) in honest() {
        let report = inspect(&script);
        let right = match id {
            "-" => verdict(&report) == "pass",
            _ => verdict(&report) == "warn" && ids(&report).contains(&id),
        };
        if !right {
            wrong.push(format!("wanted {id}, got {:?}: {script}", ids(&report)));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.concat());
}

/// Each fixture has a line `# expect: VERDICT FINDING...` that names all its findings.
#[test]
fn fixtures_get_what_they_expect() {
    for (folder, verdicts) in [("harmful", ["prompt", "block"]), ("honest", ["pass", "warn"])] {
        let folder = format!("{}/../../../fixtures/shell/{folder}", env!("CARGO_MANIFEST_DIR"));
        let files: Vec<_> =
            std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
        assert!(!files.is_empty());
        for file in files {
            let script = std::fs::read_to_string(&file).unwrap();
            let line = script.lines().find_map(|line| line.strip_prefix("# expect: ")).unwrap();
            let report = inspect(&script);
            let mut found = ids(&report);
            found.sort_unstable();
            found.dedup();
            found.insert(0, verdict(&report));
            assert_eq!(found.join(" "), line, "{}", file.display());
            assert!(verdicts.contains(&verdict(&report)), "{}", file.display());
        }
    }
}
