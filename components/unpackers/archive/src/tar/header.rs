//! The fields of a tar header block.

use std::io;

use crate::error::damage;

pub const BLOCK: usize = 512;

pub struct Header(pub [u8; BLOCK]);

/// Whether `block` is a whole header with the right checksum.
pub fn is_header(block: &[u8]) -> bool {
    if block.len() != BLOCK {
        return false;
    }
    let field = &block[148..156];
    let sum = |value: fn(u8) -> i32| {
        let total = |bytes: &[u8]| bytes.iter().map(|&byte| value(byte)).sum::<i32>();
        u64::try_from(total(block) - total(field) + total(b"        "))
    };
    // Some old writers summed signed bytes.
    number(field).is_ok_and(|stated| {
        sum(i32::from) == Ok(stated) || sum(|byte| byte.cast_signed().into()) == Ok(stated)
    })
}

impl Header {
    pub fn path(&self) -> Vec<u8> {
        let (name, prefix) = (text(&self.0[..100]), text(&self.0[345..500]));
        if self.is_ustar() && !prefix.is_empty() {
            [prefix, name].join(&b'/')
        } else {
            name.to_vec()
        }
    }

    pub fn mode(&self) -> io::Result<u32> {
        Ok((number(&self.0[100..108])? & 0o7777) as u32)
    }

    pub fn size(&self) -> io::Result<u64> {
        number(&self.0[124..136])
    }

    pub fn type_flag(&self) -> u8 {
        self.0[156]
    }

    pub fn target(&self) -> &[u8] {
        text(&self.0[157..257])
    }

    /// Whether the name, link or owner fields hold a line break, even behind their text.
    pub fn holds_lines(&self) -> bool {
        self.0[..100].contains(&b'\n') || self.0[157..329].contains(&b'\n')
    }

    fn is_ustar(&self) -> bool {
        &self.0[257..263] == b"ustar\0"
    }
}

/// A field up to its first NUL.
pub fn text(field: &[u8]) -> &[u8] {
    &field[..memchr::memchr(0, field).unwrap_or(field.len())]
}

/// An octal field, or a big-endian one marked by its top bit.
pub fn number(field: &[u8]) -> io::Result<u64> {
    let value = match field {
        [0x80, bytes @ ..] => bytes
            .iter()
            .try_fold(0u64, |value, &byte| Some(value.checked_mul(256)? | u64::from(byte))),
        // Tools disagree on digits that follow a leading NUL.
        [0, rest @ ..] => rest.iter().all(|byte| matches!(byte, 0 | b' ')).then_some(0),
        _ => digits(text(field).trim_ascii(), 8),
    };
    value.ok_or_else(|| damage("a tar header has a bad number"))
}

/// A number in an extended header or a sparse map.
pub fn decimal(text: &[u8]) -> io::Result<u64> {
    digits(text, 10).ok_or_else(|| damage("an extended tar header has a bad number"))
}

fn digits(text: &[u8], radix: u32) -> Option<u64> {
    text.iter().try_fold(0u64, |value, &byte| {
        value.checked_mul(radix.into())?.checked_add(char::from(byte).to_digit(radix)?.into())
    })
}
