//! Recovers entries from the parts of a zip that its directory does not account for. A tool that
//! reads from the front would unpack them.

use std::io::{self, BufRead};
use std::ops::Range;

use arbitraitor_sdk::Artifact;

use super::directory::END;
use super::entry;
use super::record::{LOCAL, Record, STORED};
use crate::hazard::Hazard;
use crate::output::Output;
use crate::source::Source;

const DESCRIPTOR: &[u8] = b"PK\x07\x08";

/// `has_directory` is false if the directory is lost, and so hides nothing.
pub fn unpack(
    artifact: Artifact,
    gap: Range<u64>,
    has_directory: bool,
    output: &mut Output,
) -> io::Result<()> {
    let mut source = Source::new(artifact, gap.clone());
    while source.find(b"PK") {
        let at = source.unread().start;
        let next = source.peek(LOCAL.len());
        if next.starts_with(END) && has_directory {
            output.hazard(Hazard::AmbiguousHeader, b"", "It has a second central directory.");
        } else if next.starts_with(LOCAL)
            && let Ok((record, start)) = Record::local(artifact, at)
        {
            if has_directory {
                output.hazard(Hazard::HiddenEntry, &record.name, "The directory omits it.");
            }
            let mut data =
                Source::new(artifact, start..data_end(artifact, &record, start..gap.end));
            entry::unpack(&record, &mut data, output)?;
            source.skip(data.unread().start.max(start) - at);
            continue;
        }
        source.consume(2);
    }
    Ok(())
}

fn data_end(artifact: Artifact, record: &Record, room: Range<u64>) -> u64 {
    if !record.streamed || record.stored_size > 0 {
        room.start.saturating_add(record.stored_size).min(room.end)
    } else if record.method == STORED && !record.encrypted {
        let mut source = Source::new(artifact, room);
        source.find(DESCRIPTOR);
        source.unread().start
    } else {
        // Compressed data marks its own end.
        room.end
    }
}
