//! Puts a checksum into stored JSON, in which one changed bit would otherwise often still parse.
//!
//! It is the first member of an object or array, and covers the text that is left without it.
//! It is against damage, and not against whoever can write the file.

use std::io;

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
pub fn remove(mut stored: Vec<u8>) -> io::Result<Vec<u8>> {
    let Some(start) = [IN_OBJECT, IN_ARRAY].into_iter().find(|start| stored.starts_with(start))
    else {
        return Ok(stored);
    };
    let end = stored.len().min(start.len() + 64 + END.len());
    let taken: Vec<u8> = stored.drain(1..end).collect();
    if taken == [&start[1..], Digest::of(&stored).hex().as_bytes(), END].concat() {
        return Ok(stored);
    }
    Err(io::Error::new(io::ErrorKind::InvalidData, "its checksum is wrong"))
}
