//! How two versions differ in what they do.

use arbitraitor_core::{finding::Severity, history::Changes};

use super::{Page, rows};

pub fn changes(changes: &Changes) -> Page {
    let mut page = Page::default();
    for (sign, side) in [("+ ", &changes.added), ("- ", &changes.removed)] {
        for found in &side.findings {
            rows::findings(&mut page, sign, &[found]);
            if found.severity >= Severity::High {
                rows::evidence(&mut page, found);
            }
        }
        for effect in &side.effects {
            rows::effect(&mut page, &format!("{sign}{}", rows::label(effect.kind)), effect);
        }
    }
    if changes.added.is_empty() {
        page.line("The detectors see no new behaviour.");
    }
    page
}
