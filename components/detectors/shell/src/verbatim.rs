//! A second reading of a script whose BOM or carriage returns were dropped.
//!
//! A shell keeps them. To it, a backslash before CRLF continues no line, `EOF` before CRLF ends no
//! here-document, and `#` after a BOM starts no comment.

use arbitraitor_sdk::Location;
use arbitraitor_sdk::detector::Report;

use crate::intake::UNPARSED_TEXT;
use crate::{rules, value};

/// `bytes` as a shell sees them, if that is not `tidied`.
pub fn text(bytes: &[u8], tidied: &str) -> Option<String> {
    if !bytes.starts_with("\u{feff}".as_bytes()) && memchr::memchr(b'\r', bytes).is_none() {
        return None;
    }
    Some(value::admit(String::from_utf8_lossy(bytes).replace('\0', ""))).filter(|it| it != tidied)
}

/// Adds to `report` what only `second`, the report on `text`, has found.
pub fn merge(report: &mut Report, mut second: Report, text: &str) {
    // With CRLF throughout, hardly any script parses, and the cause is no secret.
    let is_all_crlf = text.contains('\r')
        && text.trim_end().split('\n').rev().skip(1).all(|line| line.ends_with('\r'));
    let is_excused =
        |id: &str| id == rules::DECEPTIVE_TEXT.id || (is_all_crlf && id == rules::UNPARSED.id);
    let line = |location: Option<Location>| location.map(|it| it.line);
    second.findings.retain(|new| {
        let mut same = report.findings.iter().filter(|old| old.id == new.id);
        !is_excused(&new.id) && same.all(|old| (old.confidence as u8) < new.confidence as u8)
    });
    second.effects.retain(|new| {
        let mut same = report.effects.iter().filter(|old| old.kind == new.kind);
        !(is_all_crlf && new.target == UNPARSED_TEXT)
            && same.all(|old| line(old.location) != line(new.location))
    });
    second
        .children
        .retain(|new| report.children.iter().all(|old| line(old.location) != line(new.location)));
    second.indicators.retain(|new| report.indicators.iter().all(|old| old.value != new.value));
    report.findings.extend(second.findings);
    report.findings.sort_by_key(|it| std::cmp::Reverse(it.severity as u8));
    report.effects.extend(second.effects);
    report.effects.sort_by_key(|it| line(it.location));
    report.children.extend(second.children);
    report.indicators.extend(second.indicators);
}
