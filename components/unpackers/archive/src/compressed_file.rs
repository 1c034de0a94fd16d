//! A compressed file: the members of the tar in it, or else one member.

use std::io::{self, BufRead, Read};

use crate::compression::{Codec, Decoder};
use crate::hazard::Hazard;
use crate::output::{Entry, Output};
use crate::source::Source;
use crate::tar;

/// Each compression ending, and what stands in its place.
const ENDINGS: [(&str, &str); 11] = [
    (".gz", ""),
    (".gzip", ""),
    (".xz", ""),
    (".bz2", ""),
    (".zst", ""),
    (".zstd", ""),
    (".tgz", ".tar"),
    (".txz", ".tar"),
    (".tbz", ".tar"),
    (".tbz2", ".tar"),
    (".tzst", ".tar"),
];

pub fn unpack(
    codec: Codec,
    source: &mut Source,
    name: &str,
    output: &mut Output,
) -> io::Result<()> {
    let mut decoder = Decoder::new(codec, source, u64::MAX);
    let mut head = Vec::new();
    let started = decoder.by_ref().take(tar::BLOCK as u64).read_to_end(&mut head);
    let mut content = head.as_slice().chain(decoder);
    if tar::is_header(&head) {
        tar::unpack(&mut content, output)?;
    } else {
        output.begin(Entry::file(member_name(name).into_bytes()))?;
        output.copy(&mut content)?;
    }
    started?;

    if !source.fill_buf()?.is_empty() {
        output.hazard(Hazard::TrailingData, name.as_bytes(), "It follows the compressed data.");
        output.begin_unlisted();
        output.copy(source)?;
    }
    Ok(())
}

/// The name in a gzip header is ignored, as `gunzip` ignores it.
fn member_name(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let lower = name.to_ascii_lowercase();
    let (ending, replacement) =
        ENDINGS.into_iter().find(|(ending, _)| lower.ends_with(ending)).unwrap_or_default();
    match &name[..name.len() - ending.len()] {
        "" | "." | ".." => format!("content{replacement}"),
        stem => format!("{stem}{replacement}"),
    }
}
