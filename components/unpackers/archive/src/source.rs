//! Buffered reading of a range of the artifact.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use arbitraitor_sdk::Artifact;

/// How much is read or decoded at once: few calls to the host, yet within a processor's cache.
pub const CHUNK: usize = 256 << 10;
const FIRST_CHUNK: usize = 4096;

pub struct Source<'a> {
    artifact: Artifact<'a>,
    unread: Range<u64>,
    buffer: Vec<u8>,
    used: usize,
}

impl<'a> Source<'a> {
    /// The part of `range` that lies past the artifact's end is dropped.
    pub fn new(artifact: Artifact<'a>, range: Range<u64>) -> Self {
        let end = range.end.min(artifact.size());
        Self { artifact, unread: range.start.min(end)..end, buffer: Vec::new(), used: 0 }
    }

    /// The offsets of the bytes that have not been consumed.
    pub fn unread(&self) -> Range<u64> {
        self.unread.clone()
    }

    /// At least `length` bytes, unless the range ends first.
    pub fn peek(&mut self, length: usize) -> &[u8] {
        let left = self.unread.end - self.unread.start;
        if ((self.buffer.len() - self.used) as u64) < left.min(length as u64) {
            // Reads start small, because many sources are dropped after a few bytes.
            let chunk = (self.buffer.len() * 4).clamp(FIRST_CHUNK, CHUNK);
            let wanted = left.min(chunk.max(length) as u64) as usize;
            self.buffer = self.artifact.read(self.unread.start, wanted);
            self.used = 0;
        }
        &self.buffer[self.used..]
    }

    pub fn skip(&mut self, length: u64) {
        let length = length.min(self.unread.end - self.unread.start);
        self.unread.start += length;
        self.used += length.min((self.buffer.len() - self.used) as u64) as usize;
    }

    /// Moves to the next `marker`, or to the end if there is none.
    pub fn find(&mut self, marker: &[u8]) -> bool {
        loop {
            let bytes = self.peek(marker.len());
            let (found, length) = (memchr::memmem::find(bytes, marker), bytes.len());
            match found {
                Some(at) => self.consume(at),
                None if length < marker.len() => self.consume(length),
                None => {
                    self.consume(length - (marker.len() - 1));
                    continue;
                }
            }
            return found.is_some();
        }
    }

    pub fn skip_zeros(&mut self) {
        while self.peek(1).first() == Some(&0) {
            let zeros = self.peek(1).iter().take_while(|&&byte| byte == 0).count();
            self.consume(zeros);
        }
    }
}

impl BufRead for Source<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.peek(1))
    }

    fn consume(&mut self, amount: usize) {
        self.skip(amount as u64);
    }
}

impl Read for Source<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.peek(1).read(into)?;
        self.consume(length);
        Ok(length)
    }
}
