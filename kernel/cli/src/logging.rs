//! Sends tracing's events to standard error, through the renderer.

use std::io;

use arbitraitor_core::{Error, Fault};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt as _};

use crate::render::Page;

/// `-v` raises whatever level the environment or the configuration sets.
pub fn start(verbose: u8, configured: LevelFilter) -> Result<(), Error> {
    let level = match std::env::var("ARBITRAITOR_LOG_LEVEL").ok().filter(|text| !text.is_empty()) {
        None => configured,
        Some(text) => text.parse().map_err(|_| {
            Error::Usage(Fault::new(
                "bad_log_level",
                "ARBITRAITOR_LOG_LEVEL is not a level",
                "Use one of: off, error, warn, info, debug, trace.",
            ))
        })?,
    };
    let asked = [LevelFilter::OFF, LevelFilter::INFO, LevelFilter::DEBUG, LevelFilter::TRACE];
    let level = level.max(asked[usize::from(verbose).min(3)]);
    let lines =
        tracing_subscriber::fmt().with_max_level(level).with_target(false).with_writer(|| Lines);
    // Other crates' events could hold a request's headers.
    let ours = Targets::new().with_target("arbitraitor", level);
    tracing::subscriber::set_global_default(lines.finish().with(ours))
        .expect("logging starts once");
    Ok(())
}

/// The formatter writes each event in one call, so a line break within one is escaped.
struct Lines;

impl io::Write for Lines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let mut page = Page::default();
        page.line(String::from_utf8_lossy(event).trim_end());
        page.to_stderr();
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
