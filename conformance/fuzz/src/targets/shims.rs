//! Startup files, and what a script prints to the terminal.

use arbitraitor_core::text::is_printable;
use arbitraitor_lines::{DiffLine, Edit, Shell, View, mask, unified};

use super::target;
use crate::{
    Target,
    borrowed::filter::Filter,
    commands::shims::block::Marked,
    input::{Parts, text},
    seeds::files,
};

pub const TARGETS: &[Target] = &[
    target("startup-files", startup, &["kernel/lines/src"])
        .seeded(|| files("kernel/lines/tests/lines/samples")),
    target("diff", diff, &["kernel/lines/src/mask.rs"]),
    target("shim-block", block, &["kernel/cli/src/commands/shims/block.rs"]),
    target("terminal", terminal, &[]),
];

/// A file, what a script puts before and after its view or in its place, and the file later on.
/// The edit survives storing, fits its file, and comes out again without a trace.
fn startup(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let real = parts.head;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        let view = View::of(real, shell, &[]);
        assert!(view.edit(view.text()).is_empty());
        let kept = Some(parts.get("instead")).filter(|it| !it.is_empty()).unwrap_or(view.text());
        let edit = view.edit(&[parts.get("before"), kept, parts.get("after")].concat());
        let stored = serde_json::to_vec(&edit).expect("an edit serialises");
        assert_eq!(serde_json::from_slice::<Edit>(&stored).expect("and loads"), edit);
        let edited = edit.apply(real).expect("an edit fits its own file");
        let reverted = edit.revert(&edited);
        assert_eq!((text(&reverted.text), reverted.not_found), (text(real), vec![]));
        _ = (edit.diff(), edit.revert(&[parts.get("later"), &edited].concat()));
    }
    !parts.named.is_empty()
}

/// Masking hides no operator, and a diff accounts for every line.
fn diff(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let (old, new) = (text(parts.head), text(parts.get("new")));
    let operators = |text: &str| text.replace(|c| !"\"'$()`;|&<> \\".contains(c), "");
    for line in old.lines() {
        assert_eq!(operators(&mask(line)), operators(line));
    }
    let lines = unified(&old, &new);
    let added = lines.iter().filter(|line| matches!(line, DiffLine::Added(_))).count();
    let removed = lines.iter().filter(|line| matches!(line, DiffLine::Removed(_))).count();
    assert_eq!(old.lines().count() + added, new.lines().count() + removed);
    !lines.is_empty()
}

/// A file gets exactly one block, and is as it was once that is removed.
fn block(input: &[u8]) -> bool {
    let Ok(marked) = Marked::parse(Some(input)) else { return false };
    let written = marked.with("snippet\n");
    let again = Marked::parse(Some(&written)).expect("what was written");
    assert_eq!(again.bodies().collect::<Vec<_>>(), [b"snippet\n"]);
    if marked.bodies().next().is_none() {
        assert_eq!(again.without().as_deref(), Some(input));
    }
    marked.without().is_some()
}

/// Only glyphs and colours come out, and every row starts with the mark.
fn terminal(input: &[u8]) -> bool {
    let Some((&columns, bytes)) = input.split_first() else { return false };
    let mut filter = Filter::default();
    let shown: String = bytes.chunks(7).map(|piece| filter.feed(piece, columns.into())).collect();
    let mut pieces = shown.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        plain += rest.strip_prefix('m').expect("a colour");
    }
    for row in plain.split(['\r', '\n']).filter(|row| !row.is_empty()) {
        assert!(row.starts_with("│ ") && row.chars().all(|c| is_printable(c) || c == '\x08'));
    }
    !plain.is_empty()
}
