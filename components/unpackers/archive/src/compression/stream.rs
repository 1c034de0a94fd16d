//! One interface over the decompression libraries.

use std::io::{self, ErrorKind};

use lzma_rust2::{Action, XzStream};

use super::{Codec, MAX_WINDOW, zstd::Frame};
use crate::error::{damage, limit};
use crate::source::Source;

pub trait Stream {
    /// Returns how many bytes were written, even on an error, and whether the stream has ended.
    fn decode(&mut self, source: &mut Source, into: &mut [u8]) -> (usize, io::Result<bool>);
}

pub fn new(codec: Codec) -> Box<dyn Stream> {
    const XZ_STATE_KIB: u32 = 4096;
    match codec {
        Codec::Deflate => Box::new(flate2::Decompress::new(false)),
        Codec::Gzip => Box::new(flate2::Decompress::new_gzip(15)),
        Codec::Xz => Box::new(XzStream::new_mem_limit(false, MAX_WINDOW / 1024 + XZ_STATE_KIB)),
        Codec::Bzip2 => Box::new(bzip2::Decompress::new(false)),
        Codec::Zstd => Box::new(Frame::default()),
    }
}

pub fn window_too_large() -> io::Error {
    limit(&format!("a compression window over {} MiB", MAX_WINDOW >> 20))
}

impl Stream for flate2::Decompress {
    fn decode(&mut self, source: &mut Source, into: &mut [u8]) -> (usize, io::Result<bool>) {
        let (read, written) = (self.total_in(), self.total_out());
        let status = self.decompress(source.peek(1), into, flate2::FlushDecompress::None);
        source.skip(self.total_in() - read);
        let ended = status.map(|status| status == flate2::Status::StreamEnd);
        ((self.total_out() - written) as usize, ended.map_err(damage))
    }
}

impl Stream for bzip2::Decompress {
    fn decode(&mut self, source: &mut Source, into: &mut [u8]) -> (usize, io::Result<bool>) {
        let (read, written) = (self.total_in(), self.total_out());
        let status = self.decompress(source.peek(1), into);
        source.skip(self.total_in() - read);
        let ended = status.map(|status| status == bzip2::Status::StreamEnd);
        ((self.total_out() - written) as usize, ended.map_err(damage))
    }
}

impl Stream for XzStream {
    fn decode(&mut self, source: &mut Source, into: &mut [u8]) -> (usize, io::Result<bool>) {
        let (read, written) = (self.total_in(), self.total_out());
        let input = source.peek(1);
        let action = if input.is_empty() { Action::Finish } else { Action::Run };
        let ended = match self.process(input, into, action) {
            Ok(step) => Ok(step.status == lzma_rust2::Status::StreamEnd),
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(window_too_large()),
            Err(error) => Err(damage(error)),
        };
        source.skip(self.total_in() - read);
        ((self.total_out() - written) as usize, ended)
    }
}
