//! One zstd frame, which may be a skippable one.

use std::io::{self, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::MAX_WINDOW;
use super::stream::{Stream, window_too_large};
use crate::error::{damage, truncated};
use crate::source::Source;

/// An empty last block, and room for a checksum.
const FRAME_END: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

#[derive(Default)]
pub struct Frame {
    decoder: FrameDecoder,
    started: bool,
    damage: Option<io::Error>,
}

pub fn starts_frame(bytes: &[u8]) -> bool {
    matches!(bytes, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

impl Stream for Frame {
    fn decode(&mut self, source: &mut Source, into: &mut [u8]) -> (usize, io::Result<bool>) {
        if !self.started {
            return (0, self.start(source));
        }
        if self.decoder.can_collect() == 0 && !self.decoder.is_finished() {
            self.decode_block(source);
        }
        match self.decoder.read(into) {
            Ok(0) if self.decoder.is_finished() => (0, self.verify().map(|()| true)),
            Ok(written) => (written, Ok(false)),
            Err(error) => (0, Err(error)),
        }
    }
}

impl Frame {
    /// Returns whether the frame is already over.
    fn start(&mut self, source: &mut Source) -> io::Result<bool> {
        self.started = true;
        self.decoder.set_max_window_size(MAX_WINDOW.into());
        match self.decoder.init(&mut *source) {
            Ok(()) => Ok(false),
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                let end = source.unread().start + u64::from(length);
                source.skip(length.into());
                if source.unread().start == end { Ok(true) } else { Err(truncated()) }
            }
            Err(FrameDecoderError::WindowSizeTooBig { .. }) => Err(window_too_large()),
            Err(error) => Err(damage(error)),
        }
    }

    fn decode_block(&mut self, source: &mut Source) {
        let one_block = || BlockDecodingStrategy::UptoBlocks(1);
        if let Err(error) = self.decoder.decode_blocks(source, one_block()) {
            // The decoder holds back a whole window until its frame ends, so end it.
            let ended = self.decoder.decode_blocks(&FRAME_END[..], one_block());
            self.damage = Some(damage(ended.err().unwrap_or(error)));
        }
    }

    fn verify(&mut self) -> io::Result<()> {
        if let Some(error) = self.damage.take() {
            return Err(error);
        }
        match self.decoder.get_checksum_from_data() {
            stated @ Some(_) if stated != self.decoder.get_calculated_checksum() => {
                Err(damage("the zstd checksum is wrong"))
            }
            _ => Ok(()),
        }
    }
}
