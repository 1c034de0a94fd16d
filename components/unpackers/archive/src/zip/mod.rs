//! Walks a zip by its directory, and then through whatever the directory left out.

mod directory;
mod entry;
mod record;
mod unlisted;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use arbitraitor_sdk::Artifact;

use crate::error::damage;
use crate::hazard::Hazard;
use crate::output::{Entry, Output};
use crate::source::Source;
use directory::Directory;
use record::{CENTRAL, Record};

pub fn unpack(artifact: Artifact, output: &mut Output) -> io::Result<()> {
    let mut claimed = Claimed::default();
    let listed = match Directory::find(artifact) {
        Some(directory) => unpack_listed(artifact, &directory, &mut claimed, output),
        None => Err(damage("the zip's central directory is missing")),
    };
    let has_directory = listed.is_ok();
    output.survive(listed)?;
    for gap in claimed.gaps(artifact.size()) {
        unlisted::unpack(artifact, gap, has_directory, output)?;
    }
    Ok(())
}

fn unpack_listed(
    artifact: Artifact,
    directory: &Directory,
    claimed: &mut Claimed,
    output: &mut Output,
) -> io::Result<()> {
    if directory.conflicting {
        output.hazard(Hazard::AmbiguousHeader, b"", "Its plain and zip64 end records disagree.");
    }
    let mut records = Source::new(artifact, directory.records.clone());
    let mut count = 0;
    while records.peek(CENTRAL.len()).starts_with(CENTRAL) {
        if count == 0 {
            claimed.claim(directory.records.start..directory.end);
        }
        let record = Record::central(&mut records)?;
        let offset = record.offset.saturating_add(directory.shift);
        let result = unpack_entry(artifact, &record, offset, claimed, output);
        output.survive(result)?;
        count += 1;
    }
    if !records.unread().is_empty() {
        return Err(damage("the zip's central directory is malformed"));
    }
    claimed.claim(directory.records.start..directory.end);
    // Writers without zip64 let the count wrap round, or stick at its highest value.
    if ![count, count & 0xffff, count.min(0xffff)].contains(&directory.count) {
        output.hazard(Hazard::AmbiguousHeader, b"", "Its directory misstates its entry count.");
    }
    Ok(())
}

fn unpack_entry(
    artifact: Artifact,
    record: &Record,
    offset: u64,
    claimed: &mut Claimed,
    output: &mut Output,
) -> io::Result<()> {
    let name = record.best_name();
    let (local, start) = match Record::local(artifact, offset) {
        Ok(found) => found,
        Err(error) => return output.check(Entry::file(name.to_vec())).and(Err(error)),
    };
    if let Some(field) = record.disagreement(&local) {
        if local.best_name() != name {
            output.check_escape(local.best_name());
        }
        let why = format!("Its local header and the directory disagree on its {field}.");
        output.hazard(Hazard::AmbiguousHeader, name, &why);
    }
    let end = start.saturating_add(record.stored_size);
    if !claimed.claim(offset..end) {
        output.hazard(Hazard::Overlap, name, "Its bytes also belong to another part of the zip.");
        return output.check(Entry::file(name.to_vec())).map(drop);
    }
    let mut data = Source::new(artifact, start..end);
    entry::unpack(record, &mut data, output)?;
    // Room after the end of the compressed data could hold another entry.
    claimed.unused.extend(Some(data.unread()).filter(|rest| !rest.is_empty()));
    Ok(())
}

/// The parts of the artifact that are accounted for.
#[derive(Default)]
struct Claimed {
    /// Ends by starts. They never overlap.
    ranges: BTreeMap<u64, u64>,
    /// Parts of those ranges that turned out not to be read.
    unused: Vec<Range<u64>>,
}

impl Claimed {
    /// Refuses a range that overlaps an earlier one.
    fn claim(&mut self, range: Range<u64>) -> bool {
        let nearest = self.ranges.range(..range.end).next_back();
        let is_free = nearest.is_none_or(|(_, &end)| end <= range.start);
        if is_free {
            self.ranges.insert(range.start, range.end);
        }
        is_free
    }

    fn gaps(self, size: u64) -> Vec<Range<u64>> {
        let mut gaps = self.unused;
        let mut at = 0;
        for (start, end) in self.ranges.into_iter().chain([(size, size)]) {
            if at < start {
                gaps.push(at..start);
            }
            at = end;
        }
        gaps
    }
}
