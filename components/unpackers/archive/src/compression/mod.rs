//! Decompresses one stream after another, and yields all that precedes any damage.

mod stream;
mod zstd;

use std::io::{self, BufRead, Read};

use crate::error::truncated;
use crate::source::{CHUNK, Source};
use stream::Stream;

/// The largest dictionary or window. Every preset of `xz` and `zstd` fits.
const MAX_WINDOW: u32 = 128 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Deflate,
    Gzip,
    Xz,
    Bzip2,
    Zstd,
}

/// Leaves its source just after the last stream.
pub struct Decoder<'s, 'a> {
    codec: Codec,
    source: &'s mut Source<'a>,
    state: State,
    buffer: Vec<u8>,
    filled: usize,
    used: usize,
}

enum State {
    Decoding(Box<dyn Stream>),
    /// The error waits until the bytes before it have been consumed.
    Failed(io::Error),
    Finished,
}

impl Codec {
    pub fn for_media_type(media_type: &str) -> Option<Self> {
        match media_type {
            "application/gzip" => Some(Self::Gzip),
            "application/x-xz" => Some(Self::Xz),
            "application/x-bzip2" => Some(Self::Bzip2),
            "application/zstd" => Some(Self::Zstd),
            _ => None,
        }
    }
}

impl<'s, 'a> Decoder<'s, 'a> {
    /// `expected` only sizes the buffer, which matters when there are many small members.
    pub fn new(codec: Codec, source: &'s mut Source<'a>, expected: u64) -> Self {
        let buffer = vec![0; expected.clamp(4096, CHUNK as u64) as usize];
        Self {
            codec,
            source,
            state: State::Decoding(stream::new(codec)),
            buffer,
            filled: 0,
            used: 0,
        }
    }

    fn decode(&mut self, mut stream: Box<dyn Stream>) -> State {
        let before = self.source.unread().start;
        let (written, ended) = stream.decode(self.source, &mut self.buffer);
        (self.filled, self.used) = (written, 0);
        match ended {
            Err(error) => State::Failed(error),
            Ok(true) if self.another_stream_follows() => State::Decoding(stream::new(self.codec)),
            Ok(true) => State::Finished,
            Ok(false) if written == 0 && self.source.unread().start == before => {
                State::Failed(truncated())
            }
            Ok(false) => State::Decoding(stream),
        }
    }

    fn another_stream_follows(&mut self) -> bool {
        if self.codec == Codec::Deflate {
            return false;
        }
        self.source.skip_zeros();
        let next = self.source.peek(6);
        match self.codec {
            Codec::Deflate => false,
            Codec::Gzip => next.starts_with(b"\x1f\x8b"),
            Codec::Xz => next.starts_with(b"\xfd7zXZ\0"),
            Codec::Bzip2 => next.starts_with(b"BZh"),
            Codec::Zstd => zstd::starts_frame(next),
        }
    }
}

impl BufRead for Decoder<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.used == self.filled {
            match std::mem::replace(&mut self.state, State::Finished) {
                State::Decoding(stream) => self.state = self.decode(stream),
                State::Failed(error) => return Err(error),
                State::Finished => break,
            }
        }
        Ok(&self.buffer[self.used..self.filled])
    }

    fn consume(&mut self, amount: usize) {
        self.used += amount;
    }
}

impl Read for Decoder<'_, '_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(into)?;
        self.consume(length);
        Ok(length)
    }
}
