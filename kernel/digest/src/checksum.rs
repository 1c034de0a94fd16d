//! Puts a checksum into stored JSON, in which one changed bit would otherwise often still parse.
//!
//! It is the first member of an object or array, and covers the text that is left without it.
//! It is against damage, and not against whoever can write the file.

use std::{borrow::Cow, io};

use crate::Digest;

const IN_OBJECT: &[u8] = b"{\"checksum\":\"sha256:";
const IN_ARRAY: &[u8] = b"[\"sha256:";
const END: &[u8] = b"\",";

/// Adds it to an object, or to an array of objects. An empty one stays as it is.
pub fn add(json: &[u8]) -> Vec<u8> {
    let (start, rest) = match json {
        [b'{', rest @ ..] if rest != b"}" => (IN_OBJECT, rest),
        [b'[', rest @ ..] if rest != b"]" => (IN_ARRAY, rest),
        _ => return json.to_vec(),
    };
    [start, Digest::of(json).hex().as_bytes(), END, rest].concat()
}

/// Checks it, and takes it out. Text that has none is returned as it is.
pub fn remove(stored: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    let Some(rest) = stored.strip_prefix(IN_OBJECT).or_else(|| stored.strip_prefix(IN_ARRAY))
    else {
        return Ok(stored.into());
    };
    let checked = rest.split_at_checked(64).and_then(|(stated, rest)| {
        let json = [&stored[..1], rest.strip_prefix(END)?].concat();
        (Digest::of(&json).hex().as_bytes() == stated).then_some(json.into())
    });
    checked.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "its checksum is wrong"))
}
