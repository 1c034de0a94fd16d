//! The lines that a change adds and removes. A script must not be able to choose what is seen.

use arbitraitor_core::{
    changes::{Concern, DiffLine, Row},
    text::Untrusted,
};

use super::{
    Page, count,
    page::{ADDED, DIM, REMOVED},
    review::MORE,
};

const MAX_LINES: usize = 16;
/// Characters in one piece of a line: few enough for any to be kept whole as untrusted text.
const PIECE: usize = 1000;
const MAX_BLANKS: usize = 40;

/// What a plain `y` would approve is never cut short, but for its remarks.
pub fn diff(row: &Row, whole: bool) -> Page {
    let (mut page, lines) = (Page::default(), &row.diff);
    let is_uncut = whole || row.lines.is_some() && row.concern < Concern::Loads;
    // Lines that are not simply appended act on those around them.
    let hunks = lines.iter().filter(|line| matches!(line, DiffLine::Hunk { .. })).count();
    let shows_places = whole
        || hunks > 1
        || matches!(lines.last(), Some(DiffLine::Added(last)) if last.ends_with('\\'));
    // Without context, the file was empty or is new.
    let is_all_new =
        lines.iter().all(|it| matches!(it, DiffLine::Hunk { .. } | DiffLine::Added(_)));
    let mut skips_remarks = !whole && lines.len() > MAX_LINES;
    let (mut shown, mut hidden) = (0, 0);
    for line in lines {
        let (style, sign, text) = match line {
            DiffLine::Hunk { .. } if !shows_places || is_all_new => continue,
            DiffLine::Hunk { old, .. } => (DIM, '@', &format!("at line {old} of your file")),
            DiffLine::Context(text) => (DIM, ' ', text),
            DiffLine::Added(text) => (ADDED, '+', text),
            DiffLine::Removed(text) => (REMOVED, '-', text),
        };
        let is_remark = text.trim_start().chars().next().is_none_or(|first| first == '#');
        if sign == '+' && is_remark && skips_remarks || !is_uncut && shown >= MAX_LINES {
            hidden += usize::from(sign != '@');
            continue;
        }
        skips_remarks &= is_remark || !may_stay_open(text);
        shown += 1;
        page.styled(style, format_args!("    {sign}"));
        let letters: Vec<_> = squeezed(text).chars().collect();
        for (index, piece) in letters.chunks(PIECE).enumerate() {
            if index > 0 && !is_uncut {
                page.styled(DIM, "…");
                break;
            }
            let piece = Untrusted::from(String::from_iter(piece));
            page.styled(
                style,
                format_args!("{}{piece:.PIECE$}", if index == 0 { " " } else { "" }),
            );
        }
        page.end();
    }
    if hidden > 0 {
        page.styled(DIM, format_args!("      and {} ({MORE})", count(hidden, "more line"))).end();
    }
    page
}

/// Whether the next line could lie within a quotation, where a `#` starts no remark.
fn may_stay_open(line: &str) -> bool {
    let counts = ['"', '\'', '`'].map(|mark| line.matches(mark).count());
    counts.iter().any(|count| count % 2 == 1)
        || counts.iter().filter(|count| **count > 0).count() > 1
        || ["\\", "<<", "$(", "${"].iter().any(|start| line.contains(start))
}

/// Without the runs of blanks that would push the rest of a line out of sight.
pub(super) fn squeezed(line: &str) -> String {
    let letters: Vec<_> =
        line.trim_end_matches([' ', '\t']).replace('\t', "    ").chars().collect();
    let runs = letters.chunk_by(|one, other| one.is_whitespace() && other.is_whitespace());
    runs.map(|run| match run.len() {
        length if length > MAX_BLANKS => format!(" [{length} blanks] "),
        _ => String::from_iter(run),
    })
    .collect()
}
