//! How one input stands for several things.

use std::borrow::Cow;

const MARK: &[u8] = b"\n== ";

/// A head, and then parts that each follow a line `== NAME`.
pub struct Parts<'a> {
    pub head: &'a [u8],
    pub named: Vec<(Cow<'a, str>, &'a [u8])>,
}

impl<'a> Parts<'a> {
    pub fn of(input: &'a [u8]) -> Self {
        let mut pieces = split(input, MARK);
        let head = pieces.next().unwrap_or_default();
        Self { head, named: pieces.map(first_line).collect() }
    }

    /// The part with this name, or nothing.
    pub fn get(&self, name: &str) -> &'a [u8] {
        self.named.iter().find(|(it, _)| it == name).map_or(&[], |(_, bytes)| bytes)
    }

    /// Every part as a named value.
    pub fn values(&self) -> Vec<(String, String)> {
        self.named.iter().map(|(name, bytes)| (name.to_string(), text(bytes).into())).collect()
    }
}

/// The first line, and the rest.
pub fn first_line(input: &[u8]) -> (Cow<'_, str>, &[u8]) {
    let end = memchr::memchr(b'\n', input).unwrap_or(input.len());
    (text(&input[..end]), input.get(end + 1..).unwrap_or_default())
}

pub fn split<'a>(input: &'a [u8], mark: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, mark).chain([input.len()]);
    ends.map(move |end| &input[std::mem::replace(&mut start, end + mark.len())..end])
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
