//! Finds the text around a few anchors, in flat memory.
//!
//! Searching for anchors is many times faster than extracting every string.

use arbitraitor_sdk::Artifact;
use memchr::memmem::Finder;

const CHUNK: usize = 256 << 10;
/// How many characters are taken on each side of an anchor.
const REACH: usize = 300;
/// Room for an anchor and its reach, in UTF-16.
const MARGIN: usize = 1024;
/// The hits that are examined: this many, and one more for every `BYTES_PER_HIT` of the file.
const HITS: u64 = 4096;
const BYTES_PER_HIT: u64 = 256;

/// Printable ASCII around an anchor. Go and Rust put nothing between their strings, so it may
/// span several.
#[derive(Clone, Copy)]
pub struct Hit<'a> {
    pub anchor: &'a str,
    pub text: &'a str,
    /// Where the anchor starts in `text`.
    pub at: usize,
}

impl<'a> Hit<'a> {
    pub fn before(self) -> &'a str {
        &self.text[..self.at]
    }

    pub fn after(self) -> &'a str {
        &self.text[self.at + self.anchor.len()..]
    }
}

/// Returns whether every hit was visited.
pub fn search(artifact: &Artifact, anchors: &[&str], mut visit: impl FnMut(Hit)) -> bool {
    // Only Windows programs keep their strings in UTF-16.
    let widths: &[usize] = if artifact.read(0, 2) == b"MZ" { &[1, 2] } else { &[1] };
    let mut finders = Vec::new();
    for &width in widths {
        for &anchor in anchors {
            let units = anchor.bytes().flat_map(|byte| [byte, 0].into_iter().take(width));
            finders.push((anchor, width, Finder::new(&units.collect::<Vec<_>>()).into_owned()));
        }
    }

    let mut allowed = HITS + artifact.size() / BYTES_PER_HIT;
    for start in (0..artifact.size()).step_by(CHUNK) {
        let lead = start.min(MARGIN as u64) as usize;
        let bytes = artifact.read(start - lead as u64, lead + CHUNK + MARGIN);
        for (anchor, width, finder) in &finders {
            for offset in finder.find_iter(&bytes[lead..]).take_while(|&offset| offset < CHUNK) {
                let Some(left) = allowed.checked_sub(1) else { return false };
                allowed = left;
                let before = &bytes[..lead + offset];
                let at = printable(before.rchunks_exact(*width)).take(REACH).count();
                let units = bytes[before.len() - at * width..].chunks_exact(*width);
                let text: String = printable(units).take(at + anchor.len() + REACH).collect();
                visit(Hit { anchor, text: &text, at });
            }
        }
    }
    true
}

fn printable<'a>(units: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = char> {
    units.map_while(|unit| match unit {
        [byte] | [byte, 0] if matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r') => {
            Some(char::from(*byte))
        }
        _ => None,
    })
}
