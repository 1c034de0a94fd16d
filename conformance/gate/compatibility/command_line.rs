//! Every command, flag and choice of a sample's release is still taken.

use std::collections::BTreeSet;

use super::in_every_sample;
use crate::support::*;

/// The spellings that no help lists.
const UNLISTED: [&str; 11] = [
    "env zsh --detect-shell",
    "wrappers init-script",
    "shim uninstall npm",
    "plugin inspect shell",
    "intel status",
    "intel submit a.invalid --tags a,b",
    "rules list --rules-dir rules",
    "fetch --tool curl -- --version",
    "wrap bash a.sh",
    "-vvv list",
    "--version",
];

/// Asks the real parser, and has no command do anything.
pub struct Parser(User);

impl Parser {
    pub fn new() -> Self {
        Self(User::with_config("[broken, so that each command stops once it is parsed"))
    }

    #[track_caller]
    pub fn takes(&self, line: &str) {
        let ran = self.0.run(line);
        let is_refused = ran.code == Some(2) && ran.stderr.contains("--help");
        assert!(!is_refused && ran.code.is_some_and(|code| code <= 2), "{line}\n{}", ran.stderr);
    }
}

#[test]
fn each_frozen_line_still_parses() {
    let (parser, lines) = (Parser::new(), in_every_sample("commands.txt"));
    BTreeSet::from_iter(lines.lines()).into_iter().for_each(|line| parser.takes(line));
}

#[test]
fn a_line_that_does_not_parse_is_noticed() {
    let parser = Parser::new();
    for line in ["polish", "undo", "scan --gone --help", "scan --format xml --help", "run a --yes"]
    {
        let noticed = std::panic::catch_unwind(|| parser.takes(line));
        assert!(noticed.is_err(), "{line}");
    }
}

/// The help's examples, and for each command a line with all its flags, and more for their choices.
///
/// Flags may exclude each other, so those lines end in `--help`, which ends the parsing once all
/// before it has been read.
pub fn todays() -> Vec<String> {
    let mut lines: BTreeSet<String> = UNLISTED.map(Into::into).into();
    for Subcommand { name, help, .. } in User::new().commands() {
        let (options, examples) = help.split_once("\nExamples:\n").unwrap();
        lines.extend(examples.lines().map(|it| it.trim().replacen("arbitraitor ", "", 1)));
        let mut flags = String::new();
        let mut ask = |words: &str| lines.extend([format!("{name} {words} --help").trim().into()]);
        // A long flag's description may start on the next line.
        for entry in options.replace("\n          ", "  ").lines().map(str::trim) {
            let spelling = entry.split("  ").next().unwrap();
            let choices = entry.split_once("[possible values: ").map_or("", |it| it.1);
            let choices: Vec<_> =
                choices.split(']').next().unwrap().split_terminator(", ").collect();
            if spelling.starts_with(['<', '[']) {
                choices.iter().for_each(|choice| ask(choice));
            } else if spelling.starts_with('-') && !["-h", "-V"].contains(&&spelling[..2]) {
                let (names, value) = spelling.split_once(" <").unwrap_or((spelling, ""));
                let (short, long) = names.split_once(", ").unwrap_or(("", names));
                let long = long.trim_end_matches('.');
                let value = choices.first().copied().unwrap_or(value_for(value));
                flags += format!(" {long} {value}").trim_end();
                if !short.is_empty() && short != "-v" {
                    ask(&format!("{short} {value}"));
                }
                choices.iter().skip(1).for_each(|choice| ask(&format!("{long} {choice}")));
            }
        }
        ask(flags.trim());
    }
    lines.into_iter().collect()
}

fn value_for(placeholder: &str) -> &'static str {
    match placeholder.trim_end_matches(['>', '.']) {
        "" => "",
        "DIGEST" => "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "HEADER" => "Name:value",
        "SIZE" => "1MB",
        "TIME" => "1h",
        "N" | "DAYS" => "1",
        "TYPE" => "shell",
        "GATE" => "syntax",
        "SCOPE" => "user",
        "VERDICT" => "pass",
        "TOOL" => "npm",
        _ => "a",
    }
}
