//! Reads `Content-Range`.

use arbitraitor_net::transfer::Facts;

/// What a 206 says of its body.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    From(u64),
    /// Several ranges, or none that can be read.
    Unknown,
}

impl Extent {
    pub fn of(facts: &Facts) -> Option<Self> {
        let stated = || Self::stated(&facts.header("content-range")?);
        (facts.status == 206).then(|| stated().unwrap_or(Self::Unknown))
    }

    fn stated(header: &str) -> Option<Self> {
        let (range, total) = header.trim_start_matches("bytes").trim().split_once('/')?;
        let (start, last) = range.split_once('-')?;
        let (start, end) = (start.parse().ok()?, last.parse::<u64>().ok()?.checked_add(1)?);
        Some(if start == 0 && total.parse() == Ok(end) { Self::Whole } else { Self::From(start) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_the_whole_only_if_it_ends_at_the_stated_length() {
        assert_eq!(Extent::stated("bytes 0-9/10"), Some(Extent::Whole));
        assert_eq!(Extent::stated("bytes 0-9/11"), Some(Extent::From(0)));
        assert_eq!(Extent::stated("bytes 0-9/*"), Some(Extent::From(0)));
        assert_eq!(Extent::stated("bytes 0-18446744073709551615/*"), None);
    }
}
