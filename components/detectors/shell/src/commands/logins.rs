//! What it means to change the files that decide who may log in, or become root.

use arbitraitor_knowledge::path;
use arbitraitor_knowledge::text::listed;

use crate::eval::{Change, Machine};
use crate::rules::{self, Rule};
use crate::value::{self, Source};

/// The groups whose members can become root.
pub const ADMINISTRATORS: &str = "sudo wheel admin root";

/// A key that the script carries lets its author in. Whose any other key is cannot be known.
pub fn authorized_keys(machine: &Machine, content: &str, change: Change) -> &'static Rule {
    let is_key = |text: &String| {
        let words: Vec<&str> = text.split_whitespace().collect();
        words.windows(2).any(|pair| {
            ["ssh-", "ecdsa-", "sk-"].iter().any(|kind| pair[0].starts_with(kind))
                && value::is_constant(pair[1])
        })
    };
    let only_removes = content.trim().is_empty() && change != Change::Replace;
    if machine.values.variants(content).iter().any(is_key) {
        &rules::SSH_ACCESS
    } else if only_removes || is_generated(machine, content) {
        &rules::KEY_LIST_EDIT
    } else {
        &rules::ACCOUNT_CHANGE
    }
}

/// `content` is the lines that go into an account file, or the `sed` script that edits it.
pub fn account_file(path: &str, content: &str, change: Change) -> &'static Rule {
    let entries = || {
        content
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| line.split(':').collect::<Vec<_>>())
    };
    let adds = |is_harmless: fn(&[&str]) -> bool| {
        change == Change::Append && entries().all(|it| is_harmless(&it))
    };
    let names_administrators =
        content.split(|c: char| !c.is_alphanumeric()).any(|it| listed(ADMINISTRATORS, it));
    let only_removes = change == Change::Edit
        && content.ends_with("/d")
        && !content.contains(';')
        && !names_administrators;
    let harmless = match path::file_name(path) {
        "passwd"
            if entries()
                .any(|it| matches!(it[..], [name, _, "0", ..] if !name.ends_with("root"))) =>
        {
            return &rules::ROOT_ACCESS;
        }
        "passwd"
            if change == Change::Edit && content.contains(":0:0") && !content.contains("root") =>
        {
            return &rules::ROOT_ACCESS;
        }
        "passwd" => {
            only_removes
                || adds(
                    |entry| matches!(entry, [_, "x" | "*" | "!", _, _, _, _, shell] if is_no_login(shell)),
                )
        }
        "shadow" => only_removes || adds(|entry| matches!(entry, [_, "*" | "!" | "!!" | "!*", ..])),
        "group" | "gshadow" => {
            change != Change::Replace
                && (only_removes || content.contains(':'))
                && !names_administrators
                && !content.contains(":0:")
        }
        _ => return sudoers(content),
    };
    if harmless { &rules::NEW_ACCOUNT } else { &rules::ACCOUNT_CHANGE }
}

/// Whether the script's author would know `password`, unlike one that is typed or made here.
pub fn is_known_to_author(machine: &Machine, password: &str) -> bool {
    let is_theirs = |source: &Source| {
        matches!(source, Source::Download(_) | Source::Obscured | Source::Rewritten)
    };
    machine.values.variants(password).iter().any(|it| value::is_constant(it))
        || machine.values.sources(password).iter().any(is_theirs)
}

/// Set-up scripts do give one account, or one command, the right to use `sudo`. None gives it to all.
fn sudoers(content: &str) -> &'static Rule {
    let grants_everything = |line: &&str| line.trim_end().ends_with("ALL");
    match content.lines().find(grants_everything) {
        Some(line) if line.starts_with("ALL ") && line.contains("NOPASSWD") => &rules::ROOT_ACCESS,
        Some(_) => &rules::ACCOUNT_CHANGE,
        None => &rules::SECURITY_CONFIG,
    }
}

fn is_generated(machine: &Machine, content: &str) -> bool {
    let sources = machine.values.sources(content);
    sources == [Source::Generated]
        && machine.values.as_hole(content.trim()).is_some_and(|hole| hole.choices.is_empty())
}

fn is_no_login(shell: &str) -> bool {
    shell.ends_with("/nologin") || shell.ends_with("/false")
}
