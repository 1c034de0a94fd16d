//! Checks a log, page by page, against its own hashes and against what a client knows of it.

use crate::{Entry, FEED_VERSION, Feed, LOG_VERSION, Listing, Page, Position};

/// Follows a log. Ask for the page at [`Self::position`]'s size and [`Self::accept`] it, until
/// that says [`Progress::Complete`].
///
/// Anyone can compute a consistent chain. Only a [pin](Self::pin) ties it to a signed checkpoint
/// or to an earlier visit, so trust no entry before the end.
#[derive(Debug)]
pub struct Verifier {
    position: Position,
    pins: Vec<Position>,
    audit: Option<(Feed, Listing)>,
}

/// What is left after a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    /// More pages.
    More,
    /// Nothing: the log has ended, and every pin and the feed have been checked.
    Complete,
}

/// Why a log cannot be trusted. The verifier is of no use afterwards.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum LogError {
    #[error("the log or the feed has a version that this program does not know; upgrade it")]
    Version,
    #[error("entry {found} stands where entry {expected} belongs; {REMEDY}")]
    OutOfOrder { expected: u64, found: u64 },
    #[error("entry {index} does not match its hash; {REMEDY}")]
    Altered { index: u64 },
    #[error("the log's first {size} entries are not those seen or signed before; {REMEDY}")]
    Rewritten { size: u64 },
    #[error("the log has {size} entries, but had {known} before; {REMEDY}")]
    Shortened { size: u64, known: u64 },
    #[error("the service withholds entry {index}, though it says that there is one; {REMEDY}")]
    Withheld { index: u64 },
    #[error("the feed is not what the log's first {size} entries imply; {REMEDY}")]
    FeedDiffers { size: u64 },
    #[error(
        "a checkpoint of {size} entries is older than the {known} seen before; \
         fetch it again, or verify the log from its start"
    )]
    OldPin { size: u64, known: u64 },
}

const REMEDY: &str = "do not rely on this service until its operator has explained that";

impl Default for Verifier {
    /// Starts at the first entry.
    fn default() -> Self {
        Self { position: Position::start(), pins: Vec::new(), audit: None }
    }
}

impl Verifier {
    /// Starts at the first entry, and checks that `feed` is exactly what the log implied at the
    /// position that the feed names. The log may have grown since.
    pub fn auditing(feed: Feed) -> Result<Self, LogError> {
        if feed.feed_version != FEED_VERSION {
            return Err(LogError::Version);
        }
        let log = feed.log;
        Self { audit: Some((feed, Listing::default())), ..Self::default() }.pin(log)
    }

    /// Requires the log to pass through `position`: one remembered, or a signed checkpoint's.
    pub fn pin(mut self, position: Position) -> Result<Self, LogError> {
        if position.size < self.position.size {
            return Err(LogError::OldPin { size: position.size, known: self.position.size });
        }
        self.pins.push(position);
        self.check_position()?;
        Ok(self)
    }

    /// How far it has come. The size is the next page's `start`.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Checks the next page.
    pub fn accept(&mut self, page: &Page) -> Result<Progress, LogError> {
        if page.log_version != LOG_VERSION {
            return Err(LogError::Version);
        }
        page.entries.iter().try_for_each(|entry| self.follow(entry))?;
        let Position { size, head } = self.position;
        let known = self.pins.iter().map(|pin| pin.size).fold(size, u64::max);
        if page.size < known {
            Err(LogError::Shortened { size: page.size, known })
        } else if page.size > size && page.entries.is_empty() {
            Err(LogError::Withheld { index: size })
        } else if page.size > size {
            Ok(Progress::More)
        } else if page.head != head {
            Err(LogError::Rewritten { size })
        } else {
            Ok(Progress::Complete)
        }
    }

    /// Checks the next entry alone.
    pub fn follow(&mut self, entry: &Entry) -> Result<(), LogError> {
        let Position { size, head } = self.position;
        if entry.index != size {
            return Err(LogError::OutOfOrder { expected: size, found: entry.index });
        }
        if entry.hash != entry.computed_hash() {
            return Err(LogError::Altered { index: size });
        }
        if entry.previous_hash != head {
            return Err(LogError::Rewritten { size });
        }
        self.position = entry.position();
        if let Some((_, listing)) = &mut self.audit {
            listing.apply(entry);
        }
        self.check_position()
    }

    fn check_position(&mut self) -> Result<(), LogError> {
        let Position { size, head } = self.position;
        if self.pins.iter().any(|pin| pin.size == size && pin.head != head) {
            return Err(LogError::Rewritten { size });
        }
        match self.audit.take_if(|(feed, _)| feed.log.size == size) {
            Some((feed, listing)) if !listing.indicators().eq(&feed.indicators) => {
                Err(LogError::FeedDiffers { size })
            }
            _ => Ok(()),
        }
    }
}
