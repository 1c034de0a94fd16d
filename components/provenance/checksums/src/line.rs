//! Reads one line of a list, in GNU's form or BSD's.

use std::borrow::Cow;

use crate::digests::Algorithm;

pub struct Entry<'a> {
    /// Without a leading `./`. Empty if the line names no file, or standard input.
    pub name: Cow<'a, str>,
    pub algorithm: Algorithm,
    /// Hexadecimal, in either case.
    pub digest: &'a str,
}

/// The longest claim that the kernel takes, and the longest path on Linux.
const NAME_LIMIT: usize = 4096;

impl<'a> Entry<'a> {
    /// `line` has no space at either end.
    pub fn read(line: &'a str) -> Option<Self> {
        let escaped = line.strip_prefix('\\');
        let line = escaped.unwrap_or(line);
        let (name, algorithm, digest) = gnu(line).or_else(|| bsd(line))?;
        let name = if name == "-" { "" } else { name.trim_start_matches("./") };
        let name: Cow<str> = if escaped.is_some() { unescape(name)?.into() } else { name.into() };
        (name.len() <= NAME_LIMIT).then_some(Self { name, algorithm, digest })
    }
}

/// `DIGEST  NAME`, `DIGEST *NAME`, `DIGEST NAME` or `DIGEST`.
fn gnu(line: &str) -> Option<(&str, Algorithm, &str)> {
    let (digest, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let name = rest.strip_prefix('*').unwrap_or_else(|| rest.trim_start());
    Some((name, by_length(digest)?, digest))
}

/// `SHA256 (NAME) = DIGEST`, or OpenSSL's `SHA2-256(NAME)= DIGEST`.
fn bsd(line: &str) -> Option<(&str, Algorithm, &str)> {
    let (label, rest) = line.split_once('(')?;
    let (name, digest) = rest.rsplit_once('=')?;
    let (label, name, digest) = (label.trim(), name.trim_end().strip_suffix(')')?, digest.trim());
    let algorithm = Algorithm::by_label(label);
    let fits = by_length(digest)? == algorithm || algorithm == Algorithm::Other;
    // That is how OpenSSL names standard input.
    fits.then_some((if name == "stdin" { "" } else { name }, algorithm, digest))
}

fn by_length(digest: &str) -> Option<Algorithm> {
    Algorithm::by_length(digest.len()).filter(|_| digest.bytes().all(|b| b.is_ascii_hexdigit()))
}

fn unescape(name: &str) -> Option<String> {
    let mut plain = String::new();
    let mut characters = name.chars();
    while let Some(character) = characters.next() {
        plain.push(match character {
            '\\' => match characters.next()? {
                '\\' => '\\',
                'n' => '\n',
                'r' => '\r',
                _ => return None,
            },
            _ => character,
        });
    }
    Some(plain)
}
