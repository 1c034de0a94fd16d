//! Reads a whole list.

use arbitraitor_sdk::provenance::{Reason, Rejection, text};

use crate::line::Entry;

pub struct List<'a> {
    /// At least one.
    pub entries: Vec<Entry<'a>>,
    body: &'a str,
}

const CLEARSIGNED: &str = "-----BEGIN PGP SIGNED MESSAGE-----";
const SIGNATURE: &str = "\n-----BEGIN PGP SIGNATURE-----";

/// One name that is not UTF-8 should not spoil the other lines.
pub fn decode(bytes: &[u8]) -> String {
    text(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned())
}

impl<'a> List<'a> {
    /// Lines that are not entries are passed over, as `sha256sum --check` does.
    pub fn read(text: &'a str) -> Result<Self, Rejection> {
        let malformed = |detail| Rejection::new(Reason::Malformed, detail);
        match text.trim_start().chars().next() {
            None => return Err(malformed("the checksum list is empty")),
            Some('<') => return Err(malformed("the checksum list is a web page")),
            Some(_) => {}
        }
        let body = body(text).ok_or_else(|| malformed("the clearsigned list is cut short"))?;
        let entries: Vec<_> = lines(body).filter_map(Entry::read).collect();
        if entries.is_empty() {
            return Err(malformed(
                "the checksum list has no line like `DIGEST  NAME` or `SHA256 (NAME) = DIGEST`",
            ));
        }
        Ok(Self { entries, body })
    }

    /// Whether a line that was passed over mentions `name`.
    pub fn has_unread_line_for(&self, name: &str) -> bool {
        lines(self.body).any(|line| line.contains(name) && Entry::read(line).is_none())
    }
}

/// Of a clearsigned list, only what its signature covers: anyone can add lines around that, and
/// someone who has checked it with gpg would believe them.
fn body(text: &str) -> Option<&str> {
    let Some((_, mut rest)) = text.split_once(CLEARSIGNED) else { return Some(text) };
    rest = rest.split_once('\n')?.1;
    loop {
        let (header, after) = rest.split_once('\n')?;
        rest = after;
        if header.trim().is_empty() {
            return Some(rest.split_once(SIGNATURE)?.0);
        }
    }
}

/// Clearsigning may put `- ` before any line.
fn lines(body: &str) -> impl Iterator<Item = &str> {
    body.lines()
        .map(|line| line.strip_prefix("- ").unwrap_or(line))
        // Lists that were joined with `cat` keep each one's byte order mark.
        .map(|line| line.trim_start_matches('\u{feff}').trim())
        .filter(|line| !line.starts_with('#'))
}
