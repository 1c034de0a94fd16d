//! Decoding the payloads that scripts embed.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use miniz_oxide::inflate;

/// Decodes standard or URL-safe base64, ignoring white space and missing padding.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    const TOLERANT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let standard = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let digits: Vec<u8> = text.bytes().filter(|b| !b.is_ascii_whitespace()).map(standard).collect();
    TOLERANT.decode(digits).ok()
}

/// Decodes pairs of hex digits, ignoring white space.
pub fn hex(text: &str) -> Option<Vec<u8>> {
    let mut digits = text.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_digit(16));
    let mut bytes = Vec::new();
    while let Some(high) = digits.next() {
        bytes.push((high? * 16 + digits.next()??) as u8);
    }
    Some(bytes)
}

/// Inflates gzip, zlib or raw deflate data. `None` if it is damaged or yields over `limit` bytes.
pub fn inflate(bytes: &[u8], limit: usize) -> Option<Vec<u8>> {
    if bytes.starts_with(b"\x1f\x8b") {
        return inflate::decompress_to_vec_with_limit(gzip_body(bytes)?, limit).ok();
    }
    inflate::decompress_to_vec_zlib_with_limit(bytes, limit)
        .or_else(|_| inflate::decompress_to_vec_with_limit(bytes, limit))
        .ok()
}

/// Whether the bytes start like an ELF, PE or Mach-O program.
pub fn is_native_program(bytes: &[u8]) -> bool {
    let magics: [&[u8]; 4] = [b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    magics.iter().any(|magic| bytes.starts_with(magic))
}

/// Skips the header of RFC 1952, with its optional extra field, name, comment and checksum.
fn gzip_body(bytes: &[u8]) -> Option<&[u8]> {
    let flags = *bytes.get(3)?;
    let mut rest = bytes.get(10..)?;
    if flags & 4 != 0 {
        let (length, extra) = rest.split_first_chunk()?;
        rest = extra.get(usize::from(u16::from_le_bytes(*length))..)?;
    }
    for text_field in [8, 16] {
        if flags & text_field != 0 {
            rest = &rest[rest.iter().position(|&byte| byte == 0)? + 1..];
        }
    }
    rest.get(usize::from(flags & 2)..)
}
