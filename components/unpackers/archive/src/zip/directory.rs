//! Finds a zip's central directory from the records at its end.

use std::ops::Range;

use arbitraitor_sdk::Artifact;

use super::record::little_endian;

pub const END: &[u8] = b"PK\x05\x06";
const END_LENGTH: usize = 22;
const MAX_COMMENT: usize = 0xffff;
const ZIP64_END_LENGTH: usize = 56;
const ZIP64_LOCATOR_LENGTH: usize = 20;

pub struct Directory {
    pub records: Range<u64>,
    pub count: u64,
    /// How many bytes were put in front of the archive after its offsets were written.
    pub shift: u64,
    /// Where the end record stops, and its comment starts.
    pub end: u64,
    /// Whether the plain and zip64 end records describe different directories.
    pub conflicting: bool,
}

impl Directory {
    pub fn find(artifact: Artifact) -> Option<Self> {
        let tail_start = artifact.size().saturating_sub((END_LENGTH + MAX_COMMENT) as u64);
        let tail = artifact.read(tail_start, END_LENGTH + MAX_COMMENT);
        let last_start = tail.len().checked_sub(END_LENGTH)?;
        let at = memchr::memmem::rfind(&tail[..last_start + END.len()], END)?;
        let position = tail_start + at as u64;

        let plain = [10..12, 12..16, 16..20].map(|field| little_endian(&tail[at..][field]));
        let (records_end, fields) = zip64_end(artifact, position).unwrap_or((position, plain));
        let [count, size, offset] = fields;
        let masks = [0xffff, 0xffff_ffff, 0xffff_ffff];
        let agrees = |i: usize| plain[i] == masks[i] || plain[i] == fields[i] & masks[i];
        let start = records_end.checked_sub(size)?;
        Some(Self {
            records: start..records_end,
            count,
            shift: start.checked_sub(offset)?,
            end: position + END_LENGTH as u64,
            conflicting: !(0..3).all(agrees),
        })
    }
}

/// The position of the zip64 end record, and its count, size and offset of the directory.
fn zip64_end(artifact: Artifact, plain_end: u64) -> Option<(u64, [u64; 3])> {
    let locator_start = plain_end.checked_sub(ZIP64_LOCATOR_LENGTH as u64)?;
    let locator = artifact.read(locator_start, ZIP64_LOCATOR_LENGTH);
    let stated = little_endian(&locator.strip_prefix(b"PK\x06\x07")?[4..12]);
    let adjacent = locator_start.checked_sub(ZIP64_END_LENGTH as u64)?;
    [stated.min(adjacent), adjacent].into_iter().find_map(|start| {
        let record = artifact.read(start, ZIP64_END_LENGTH);
        let fields = [32..40, 40..48, 48..56].map(|field| little_endian(&record[field]));
        record.starts_with(b"PK\x06\x06").then_some((start, fields))
    })
}
