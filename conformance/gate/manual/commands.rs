//! Each command of the manual parses, and runs wherever loopback can stand in for the world.

use std::{fs, path::Path, process::Command};

use super::pages::{self, Block, blocks};
use crate::{
    compatibility::{command_line::Parser, machine::Machine, samples},
    support::*,
};

/// The blocks that are not run here, by their page and some of their words.
const NOT_HERE: [(&str, &str); 6] = [
    // These have tests of their own, beside this module and in the SDK's tool.
    ("README.md", "hello.sh"),
    ("docs/apply.md", "docker compose"),
    ("docs/authors.md", ""),
    ("docs/curators.md", ""),
    // This would compile the engine anew, and that needs a certificate of the public Sigstore.
    ("docs/yara.md", "cargo arbitraitor"),
    ("docs/sigstore.md", "--identity"),
];

/// What stands in for the manual's names. `stage.bash` provides them.
const STAND_INS: [(&str, &str); 9] = [
    ("https://example.com", "$site"),
    ("https://plugins.example.com/set", "$site/acme"),
    ("no-telemetry", "kept"),
    ("esbuild", "./dependency"),
    ("DIGEST", "$DIGEST"),
    (" ID", " $ID"),
    ("1200", "1"),
    ("1260", "2"),
    ("systemctl", "# systemctl"),
];

/// What is typed of each block that calls the gate or the SDK's tool.
fn scripts() -> Vec<Block> {
    let mut blocks = pages::every(&["sh", "bash", "console"]);
    for block in blocks.iter_mut().filter(|block| block.language == "console") {
        let typed = block.text.lines().filter_map(|line| line.strip_prefix("$ "));
        block.text = typed.map(|line| format!("{line}\n")).collect();
    }
    blocks.retain(|block| !calls(&block.text).is_empty());
    blocks
}

/// The words of each command in `script` that is the gate's or the tool's.
fn calls(script: &str) -> Vec<Vec<String>> {
    let script = script.replace("\\\n", " ").replace("DIGEST", &"0".repeat(64));
    let lines = script.lines().filter(|line| line.contains("arbitraitor "));
    let commands = lines.flat_map(|line| {
        let words = shlex::split(line).unwrap_or_else(|| panic!("{line}"));
        let ends = |word: &String| ["|", "&&", "||", ">", ">>"].contains(&word.as_str());
        words.split(ends).map(<[String]>::to_vec).collect::<Vec<_>>()
    });
    let is_ours = |words: &Vec<String>| {
        let line = words.join(" ");
        line.starts_with("arbitraitor ") || line.starts_with("cargo arbitraitor ")
    };
    commands.filter(is_ours).collect()
}

#[test]
fn every_command_parses() {
    let tool = Path::new(env!("CARGO_BIN_EXE_arbitraitor")).with_file_name("cargo-arbitraitor");
    if !available(tool.exists(), "`cargo test --workspace`") {
        return;
    }
    let mut all: Vec<_> = scripts().iter().flat_map(|block| calls(&block.text)).collect();
    assert!(all.len() > 80, "{all:?}");
    // One that is named in a sentence may leave its arguments out.
    for prose in pages::all().iter().map(|page| pages::prose(page)) {
        let spans = prose.split("`arbitraitor ").skip(1).map(|it| it.split('`').next().unwrap());
        let lines = spans.map(|span| span.split(['\\', '|']).next().unwrap().replace('\n', " "));
        all.extend(lines.flat_map(|line| calls(&format!("arbitraitor {line} --help"))));
    }
    let parser = Parser::new();
    for words in all {
        match &*words[0] {
            "cargo" => drop(Ran::of(Command::new(&tool).args(&words[1..]).arg("--help")).exits(0)),
            _ => parser.takes(&shlex::try_join(words[1..].iter().map(String::as_str)).unwrap()),
        }
    }
}

#[test]
fn every_example_runs() {
    let Some(machine) = Machine::with(samples().last().unwrap()) else { return };
    let stage = fs::read_to_string(checkout("conformance/gate/manual/stage.bash")).unwrap();
    let rules = blocks("docs/yara.md", "yara").concat();
    let mut script = format!("rules=$(cat <<'END'\n{rules}END\n)\n{stage}");
    let mut count = 0;
    for Block { page, text, .. } in scripts() {
        if !NOT_HERE.iter().any(|(its, words)| page == *its && text.contains(words)) {
            let text =
                STAND_INS.iter().fold(text, |text, (theirs, ours)| text.replace(theirs, ours));
            script += &format!("(\nstage {page}\n{text})\n");
            count += 1;
        }
    }
    machine.does(&format!("{script}echo all ran")).says("all ran");
    assert!(count > 25, "{count}");
}
