//! The parser beside real shells: a command that one of them runs is never taken for text.

use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::{ids, inspect, rows};

const MARK: &str = "curl ran.invalid";
/// No program can be found, and nothing here loops, so a script can only make files in its folder.
const DRIVER: &str = r#"PATH=/nonexistent
curl() { [ "$*" = ran.invalid ] && echo "$number" >&9; }
number=0
for script; do (set --; eval "$script") 9>&1 >/dev/null; number=$((number + 1)); done"#;

/// Places for commands, each marked `§`. In some of them no shell runs any.
const PLACES: &[&str] = &[
    "§",
    ": ; § ; :",
    "(§)",
    "{ §; }",
    "((§))",
    "((§) )",
    "! §",
    "!(§)",
    ": | §",
    "a=1 §",
    ">f §",
    "2>&1 §",
    ": $(§)",
    ": \"$(§)\"",
    ": `§`",
    ": \"`§`\"",
    ": $((§) )",
    ": $(($(§)))",
    ": $[$(§)]",
    ": <(§)",
    ": ${a:-$(§)}",
    ": \"${a:-$(§)}\"",
    ": \"${a:-'$(§)'}\"",
    ": ${a:-'$(§)'}",
    ": \"${PATH#$(§)}\"",
    ": ${PATH/x/$(§)}",
    ": ${PATH:$(§)}",
    ": ${PATH[$(§)]}",
    ": ${#PATH[$(§)]}",
    "a[$(§)]=1",
    "a['$(§)']=1",
    "a=(x [1]=$(§))",
    "local a=$(§)",
    "[[ a == $(§) ]]",
    "[[ a =~ (a|$(§)) ]]",
    "[[ a || § ]]",
    "if §; then :; fi",
    "for a in $(§); do :; done",
    "for a in 1; { §; }",
    "case a in a) §;; esac",
    "case a in (b|$(§)) ;; esac",
    "ƒ() { §; }; ƒ",
    "ƒ() (§); ƒ",
    "function ƒ { §; }; ƒ",
    "time §",
    ": <<E\n$(§)\nE\n",
    ": <<'E'\nE\n§\nE\n",
    ": <<-E\n\tE\n§\nE\n",
    ": <<E <<F\nE\n$(§)\nF\n",
    ": <<E; §\nE\n",
    ": $(: <<E\nE\n§)",
    ": <<<$(§)",
    ": '\n§\n'",
    ": \"\n§\n\"",
    ": # §",
    ": a#; §",
    ": \"${a:-'}\"; §; : \"'}\"",
    ": $'\\''; §; : ''",
    ": \\\n§",
    ": $[; §; ]",
    ": ${a[}; §; ]}",
    ": &>f §",
    ">&-§",
    "a=(x)y §",
    "a=(x (y))\n§",
    "time -p §",
    ": `: \\\"; §; : \\\"`",
    "case a in a) : ;& b) §;; esac",
    ": <<\\E\n\\\nE\n§",
];
const NOISE: &[&str] = &[
    "\\\n", "\\\n", "\\", "'", "\"", "`", "#", " #", "\n", " ", ";", "&&", "$", "$(", "${a:-",
    "$'", "(", ")", "{", "}", "[", "]", "''", "\"\"", "<<E", "\nE\n", "!", "=", "\t", "\r", "\r\n",
    "\\\r\n", "-", "&", "|", "<", "@",
];

fn script() -> impl Strategy<Value = String> {
    let places = prop::collection::vec(select(PLACES), 1..4);
    let noise = prop::collection::vec((any::<Index>(), select(NOISE)), 0..4);
    (places, noise).prop_map(|(places, noise)| {
        // With one name for all, noise that spoils an inner function would make the outer one recur.
        let nest = |inner: String, (place, name): (&&str, &str)| {
            place.replace('ƒ', name).replace('§', &inner)
        };
        let mut script = places.iter().zip(["p", "q", "r"]).fold("§".to_owned(), nest);
        for (at, noise) in noise {
            script.insert_str(script.floor_char_boundary(at.index(script.len() + 1)), noise);
        }
        script.replace('§', MARK) + "\n"
    })
}

#[test]
fn what_a_shell_runs_is_seen_or_said_to_be_unclear() {
    let count =
        std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().expect("a number"));
    let mut runner = TestRunner::deterministic();
    let scripts: Vec<_> =
        (0..count).map(|_| script().new_tree(&mut runner).expect("a script").current()).collect();
    let folder = tempfile::tempdir().expect("a folder");
    let (mut runs, mut missed) = (0, Vec::new());
    for (shell, batch) in scripts.chunks(500).flat_map(|batch| [("bash", batch), ("sh", batch)]) {
        let mut command = Command::new(shell);
        command.args(["-c", DRIVER, shell]).args(batch).current_dir(&folder).stdin(Stdio::null());
        let output = command.stderr(Stdio::null()).output().expect("bash and sh are installed");
        for number in String::from_utf8_lossy(&output.stdout).lines() {
            let script = &batch[number.parse::<usize>().expect("a number")];
            let report = inspect(script);
            // As the manual says, `$'…'` is read as Bash reads it.
            let is_seen = (shell == "sh" && script.replace("\\\n", "").contains("$'"))
                || report.effects.iter().any(|it| it.target.contains("ran.invalid"));
            if !is_seen && !ids(&report).iter().any(|id| ["unparsed", "unknown-code"].contains(id))
            {
                missed.push(format!("{shell}: {script:?}"));
            }
            runs += 1;
        }
    }
    missed.sort_by_key(String::len);
    assert!(missed.is_empty(), "{} missed:\n{}", missed.len(), missed.join("\n"));
    assert!(runs > count / 4, "only {runs} of the scripts ran the command");
}

#[test]
fn what_only_looks_like_data_is_not_taken_for_it() {
    let folder = tempfile::tempdir().expect("a folder");
    let prelude = "PATH=/nonexistent; exec 9>&1 >/dev/null; curl() { echo \"$1\" >&9; }\n";
    let mut wrong = Vec::new();
    for (outcome, script) in rows(include_str!("../cases/misread.txt")) {
        let signs = [('§', MARK), ('␍', "\r"), ('␉', "\t"), ('␂', "\u{feff}")];
        let script = signs.iter().fold(script, |script, (sign, text)| script.replace(*sign, text));
        std::fs::write(folder.path().join("case"), [prelude, &script].concat()).unwrap();
        let runs = ["bash", "sh"].into_iter().any(|shell| {
            let mut command = Command::new(shell);
            let output = command.arg("case").current_dir(&folder).stdin(Stdio::null()).output();
            output.expect("bash and sh are installed").stdout.starts_with(b"ran.invalid")
        });
        let report = inspect(&script);
        let is_right = match outcome {
            "seen" => report.effects.iter().any(|it| it.target.contains("ran.invalid")),
            id => ids(&report).contains(&id),
        };
        // Where `sh` is not dash, no shell may run some of them.
        if !is_right || (!runs && is_dash()) {
            wrong.push(format!("wanted {outcome}, got {:?}, ran {runs}: {script}", ids(&report)));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.concat());
}

fn is_dash() -> bool {
    std::fs::canonicalize("/bin/sh").is_ok_and(|path| path.ends_with("dash"))
}
