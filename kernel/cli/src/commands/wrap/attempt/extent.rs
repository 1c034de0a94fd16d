//! Reads `Content-Range`.

use arbitraitor_net::transfer::Facts;

/// What a 206 says of its body.
#[derive(Clone, Copy)]
pub enum Extent {
    Whole,
    From(u64),
    /// Several ranges, or none that can be read.
    Unknown,
}

impl Extent {
    pub fn of(facts: &Facts) -> Option<Self> {
        let stated = || {
            let header = facts.header("content-range")?;
            let (range, total) = header.trim_start_matches("bytes").trim().split_once('/')?;
            let (start, last) = range.split_once('-')?;
            let (start, end) = (start.parse().ok()?, last.parse::<u64>().ok()?.checked_add(1));
            Some(if start == 0 && end == total.parse().ok() {
                Self::Whole
            } else {
                Self::From(start)
            })
        };
        (facts.status == 206).then(|| stated().unwrap_or(Self::Unknown))
    }
}
