//! The two headers that describe each zip entry: one before its data, one in the directory.

use std::io::{self, Read};

use arbitraitor_sdk::Artifact;

use crate::error::{damage, truncated};
use crate::source::Source;

pub const LOCAL: &[u8] = b"PK\x03\x04";
pub const CENTRAL: &[u8] = b"PK\x01\x02";
pub const STORED: u64 = 0;
/// Stands for a value that is in a zip64 field.
const IN_ZIP64: u64 = 0xffff_ffff;

#[derive(Default)]
pub struct Record {
    pub name: Vec<u8>,
    /// A second name, which tools that know its extra field prefer.
    pub unicode_name: Option<Vec<u8>>,
    pub method: u64,
    pub encrypted: bool,
    /// Whether the checksum and sizes follow the data, and are missing from the local header.
    pub streamed: bool,
    pub crc: u32,
    pub stored_size: u64,
    pub size: u64,
    /// Only the directory has these two.
    pub mode: u32,
    pub offset: u64,
}

impl Record {
    /// Reads the local header at `offset`, and returns it with the offset of its data.
    pub fn local(artifact: Artifact, offset: u64) -> io::Result<(Self, u64)> {
        let fixed = artifact.read(offset, 30);
        if fixed.len() < 30 || !fixed.starts_with(LOCAL) {
            return Err(damage("a zip entry has no local header"));
        }
        let name_length = little_endian(&fixed[26..28]) as usize;
        let length = name_length + little_endian(&fixed[28..30]) as usize;
        let rest = artifact.read(offset + 30, length);
        if rest.len() < length {
            return Err(truncated());
        }
        let (name, extra) = rest.split_at(name_length);
        let record = Self::from_shared_fields(&fixed[6..26], name).with_extra(extra);
        Ok((record, offset + 30 + length as u64))
    }

    pub fn central(directory: &mut Source) -> io::Result<Self> {
        let mut take = |length: u64| {
            let mut bytes = vec![0; length as usize];
            directory.read_exact(&mut bytes).map(|()| bytes).map_err(|_| truncated())
        };
        let fixed = take(46)?;
        let name = take(little_endian(&fixed[28..30]))?;
        let extra = take(little_endian(&fixed[30..32]))?;
        take(little_endian(&fixed[32..34]))?;

        // Writers on DOS and Windows leave either a real Unix mode there, or rubbish.
        let mode = little_endian(&fixed[40..42]) as u32;
        let from_windows = matches!(fixed[5], 0 | 10 | 11 | 14);
        let plausible = !from_windows || matches!(mode >> 12, 0o04 | 0o10 | 0o12);
        let record = Self {
            mode: if plausible { mode } else { 0 },
            offset: little_endian(&fixed[42..46]),
            ..Self::from_shared_fields(&fixed[8..28], &name)
        };
        Ok(record.with_extra(&extra))
    }

    /// What the `local` header contradicts this directory record on.
    pub fn disagreement(&self, local: &Self) -> Option<&'static str> {
        let differs = |ours: u64, theirs: u64| ours != theirs && !(local.streamed && theirs == 0);
        let renamed = local.unicode_name.as_ref().is_some_and(|name| name != self.best_name());
        if crate::name::with_slashes(&self.name) != crate::name::with_slashes(&local.name)
            || renamed
        {
            Some("name")
        } else if self.method != local.method || self.encrypted != local.encrypted {
            Some("method")
        } else if differs(self.stored_size, local.stored_size) || differs(self.size, local.size) {
            Some("size")
        } else {
            None
        }
    }

    pub fn best_name(&self) -> &[u8] {
        self.unicode_name.as_deref().unwrap_or(&self.name)
    }

    fn from_shared_fields(fields: &[u8], name: &[u8]) -> Self {
        Self {
            name: name.to_vec(),
            encrypted: fields[0] & 1 != 0,
            streamed: fields[0] & 8 != 0,
            method: little_endian(&fields[2..4]),
            crc: little_endian(&fields[8..12]) as u32,
            stored_size: little_endian(&fields[12..16]),
            size: little_endian(&fields[16..20]),
            ..Self::default()
        }
    }

    /// Aligning tools pad the extra fields with anything, so a ragged end is not damage.
    fn with_extra(mut self, mut extra: &[u8]) -> Self {
        while let Some((head, rest)) = extra.split_at_checked(4)
            && let Some((data, rest)) = rest.split_at_checked(little_endian(&head[2..]) as usize)
        {
            match (little_endian(&head[..2]), data) {
                (0x0001, _) => {
                    let fields = [&mut self.size, &mut self.stored_size, &mut self.offset];
                    let missing = fields.into_iter().filter(|field| **field == IN_ZIP64);
                    for (field, value) in missing.zip(data.chunks_exact(8)) {
                        *field = little_endian(value);
                    }
                }
                (0x7075, [1, _, _, _, _, name @ ..]) if !name.is_empty() => {
                    self.unicode_name = Some(name.to_vec());
                }
                _ => {}
            }
            extra = rest;
        }
        self
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
