//! The manual is true: its commands run, its files load, and its links lead somewhere.

mod commands;
mod files;
mod links;
mod pages;

use std::{collections::BTreeSet, fs};

pub use files::configurations;
pub use pages::blocks;

use crate::support::*;

#[test]
fn the_readme_shows_real_output() {
    if !can_contain() {
        return;
    }
    let user = User::with_home("touch .bashrc; mkdir -p ../work/fixtures/installers");
    for name in ["fixtures/installers/hello.sh", "fixtures/installers/greet.sh"] {
        user.write(name, fs::read(checkout(name)).unwrap());
    }
    for block in blocks("README.md", "console") {
        let (command, output) = block.split_once('\n').unwrap();
        let screen = user.answers("y", command.strip_prefix("$ arbitraitor ").unwrap()).stdout;
        // An ellipsis stands for the script's report, a digest or an id.
        let rest = output.split('…').fold(&*screen, |rest, part| {
            rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in:\n{screen}")).1
        });
        assert_eq!(rest, "");
    }
    let first = blocks("README.md", "sh").remove(0);
    let line = first.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    user.run(line).exits(0);
}

#[test]
fn every_command_and_flag_is_in_the_manual() {
    let (user, manual) = (User::new(), fs::read_to_string(checkout("docs/commands.md")).unwrap());
    for Subcommand { name, help, .. } in user.commands() {
        assert!(manual.contains(&format!("`{name}")), "`{name}` is not in the manual");
        let flags = help
            .split([' ', '\n', ',', ')', ';'])
            .filter(|word| word.starts_with("--") && *word != "--help");
        for flag in flags.map(|flag| flag.trim_end_matches(['.', ':'])) {
            assert!(manual.contains(flag), "`{name} {flag}` is not in the manual");
        }
    }
}

#[test]
fn the_example_of_apply_is_shown_as_the_manual_says() {
    if !can_contain() {
        return;
    }
    let user = User::with_home("mkdir app; echo '      - \"3000:80\"' > app/compose.yaml");
    // The port may be in use on this machine.
    let ours = |text: String| text.replace("3001", "19001");
    let command = ours(blocks("docs/apply.md", "sh").remove(0)).replace("apply", "apply --dry-run");
    let shown = user.does(&format!("cd app; {command}"));
    ours(blocks("docs/apply.md", "text").remove(0)).split("\n\n").fold(shown, Ran::says);
}

#[test]
fn every_finding_that_is_named_exists() {
    let user = User::new();
    let plugins = user.run("plugin list --json").exits(0).json();
    let owners = plugins.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    // A signer starts with its verifier's name too.
    let owners: Vec<_> = owners
        .chain(["gate"])
        .filter(|it| !["minisign", "sigstore", "openpgp", "tuf"].contains(it))
        .collect();
    let mut texts = pages::all().iter().map(|page| pages::text(page)).collect::<Vec<_>>();
    texts.extend(user.commands().into_iter().map(|command| command.help));
    let is_part = |c: char| c.is_ascii_alphanumeric() || ":-_".contains(c);
    let is_finding = |word: &&str| {
        word.split_once(':').is_some_and(|(owner, name)| {
            owners.contains(&owner) && name.starts_with(char::is_lowercase)
        })
    };
    let ids = texts.iter().flat_map(|text| text.split(|c| !is_part(c))).filter(is_finding);
    let rule = |id| format!("[[rules]]\nid = 'for-{id}'\naction = 'warn'\nwhen.finding = '{id}'\n");
    let ids = BTreeSet::from_iter(ids.map(|id| id.trim_end_matches(':')));
    assert!(ids.len() > 80, "{ids:?}");
    user.write(
        "all.toml",
        format!("version = 1\n{}", String::from_iter(ids.into_iter().map(rule))),
    );
    user.run("policy all.toml").exits(0);
}
