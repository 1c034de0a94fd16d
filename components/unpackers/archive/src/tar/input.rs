//! Reads a tar's blocks, and bounds the bytes that the host never sees and so cannot count.

use std::io::{self, BufRead, Read};

use super::header::BLOCK;
use crate::error::{limit, truncated};
use crate::output::Output;

const MAX_METADATA: u64 = 1 << 20;
/// What may be read without being written: this much, and `ALLOWANCE_PER_ENTRY` for each entry.
const ALLOWANCE: u64 = 32 << 20;
const ALLOWANCE_PER_ENTRY: u64 = 4096;

pub struct Input<R> {
    pub reader: R,
    allowance: u64,
}

impl<R: BufRead> Input<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, allowance: ALLOWANCE }
    }

    /// Fills `block` as far as the input goes, and returns how far that was.
    pub fn block(&mut self, block: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < block.len() {
            match self.reader.read(&mut block[filled..])? {
                0 => break,
                length => filled += length,
            }
        }
        Ok(filled)
    }

    /// The data of a header that describes other entries.
    pub fn metadata(&mut self, size: u64) -> io::Result<Vec<u8>> {
        if size > MAX_METADATA {
            return Err(limit(&format!("an extended header over {} MiB", MAX_METADATA >> 20)));
        }
        let padded = size.next_multiple_of(BLOCK as u64);
        self.discard(BLOCK as u64 + padded)?;
        let mut data = vec![0; padded as usize];
        if self.block(&mut data)? < data.len() {
            return Err(truncated());
        }
        data.truncate(size as usize);
        Ok(data)
    }

    pub fn copy(&mut self, size: u64, output: &mut Output) -> io::Result<()> {
        let copied = output.copy(&mut self.reader.by_ref().take(size))?;
        if copied < size { Err(truncated()) } else { Ok(()) }
    }

    /// Moves to the next block, after `size` bytes of data.
    pub fn skip_padding(&mut self, size: u64) -> io::Result<()> {
        let padding = (size.wrapping_neg() % BLOCK as u64) as usize;
        let skipped = self.block(&mut [0; BLOCK][..padding])?;
        if skipped < padding { Err(truncated()) } else { Ok(()) }
    }

    pub fn count_entry(&mut self) {
        self.allowance += ALLOWANCE_PER_ENTRY;
    }

    /// Accounts for bytes that were read and will not be written.
    pub fn discard(&mut self, length: u64) -> io::Result<()> {
        let exceeded =
            || limit(&format!("over {} MiB of tar headers and padding", ALLOWANCE >> 20));
        self.allowance = self.allowance.checked_sub(length).ok_or_else(exceeded)?;
        Ok(())
    }
}
