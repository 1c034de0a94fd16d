//! Turns a file, armoured or not, into packets' bytes.

use std::borrow::Cow;

use arbitraitor_sdk::provenance::text;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::packets::{self, Unreadable};

const BEGIN: &str = "-----BEGIN PGP ";
const END: &str = "-----END PGP ";

/// The file if it is binary, or else all its armour blocks, joined.
///
/// Words around the blocks are passed over, and so is the `:` that gpg puts before a revocation
/// certificate. Anything else that might hide a revocation makes the file unreadable.
pub fn remove(file: &[u8]) -> Result<Cow<'_, [u8]>, Unreadable> {
    let has_ascii_armour = file.windows(BEGIN.len()).any(|window| window == BEGIN.as_bytes());
    let is_utf16 = matches!(file, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if is_utf16 && has_ascii_armour {
        return Err(Unreadable::Mixed);
    }
    if packets::starts(file) {
        match packets::split(file) {
            Ok(_) => return Ok(file.into()),
            Err(why) if !has_ascii_armour => return Err(why),
            Err(why @ (Unreadable::Secret | Unreadable::Message)) => return Err(why),
            Err(_) => {}
        }
    }
    let text = text(file).unwrap_or_else(|| String::from_utf8_lossy(file).into_owned());
    let mut bytes = Vec::new();
    for block in text.split(BEGIN).skip(1) {
        let (label, rest) = block.split_once("-----").ok_or(Unreadable::Damaged)?;
        match label {
            "PRIVATE KEY BLOCK" | "SECRET KEY BLOCK" => return Err(Unreadable::Secret),
            "SIGNED MESSAGE" => return Err(Unreadable::Message),
            _ => bytes.extend(decode(rest).ok_or(Unreadable::Damaged)?),
        }
    }
    match text.trim_start().chars().next() {
        None => Err(Unreadable::Empty),
        Some('<') if bytes.is_empty() => Err(Unreadable::WebPage),
        Some(_) if bytes.is_empty() => Err(Unreadable::Foreign),
        // Every binary signature has a zero byte.
        Some(_) if text.contains('\0') => Err(Unreadable::Mixed),
        Some(_) => Ok(bytes.into()),
    }
}

/// Drops the headers and the checksum, which RFC 9580 says must not decide anything.
fn decode(block: &str) -> Option<Vec<u8>> {
    let lines = block.split_once(END)?.0.lines().map(str::trim);
    let is_checksum = |line: &str| line.len() == 5 && line.starts_with('=');
    let base64: String = lines.filter(|line| !line.contains(':') && !is_checksum(line)).collect();
    BASE64_STANDARD.decode(base64).ok()
}
