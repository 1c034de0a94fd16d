//! Chooses the types under which content is offered to plugins.
//!
//! What content is depends on who opens it: a shell runs the lines behind a gzip magic number, and
//! Python runs a file that starts with `{}`. So each hint adds a type, and none takes one away.

use std::io;

use crate::{
    ContentType::{self, *},
    content_type::{HEAD, Shebang},
    plugins::Content,
};

/// The record that ends a zip file without a comment.
const ZIP_END: (&[u8], u64) = (b"PK\x05\x06", 22);

/// Most specific first. A plugin is called once, under the first that it wants.
pub(super) fn types(
    content: &Content,
    name: &str,
    also_as: Option<ContentType>,
) -> io::Result<Vec<ContentType>> {
    let head = content.read(0, HEAD)?;
    let sniffed = ContentType::sniff(&head);
    // A zip file is read from its end, so anything may precede it.
    let ends_as_zip = sniffed == Binary
        && content.read(content.size().saturating_sub(ZIP_END.1), ZIP_END.0.len())? == ZIP_END.0;
    let general = match sniffed {
        // Asking every other language's detector would double the time of the commonest scan.
        Shell if Shebang::of(&head).is_some() => None,
        // Its members lie in it as they are, and are inspected one by one.
        Tar => None,
        _ if sniffed.is_text() => Some(Text),
        _ => Some(Binary),
    };
    // A page in place of a script is reported as that, not as a script that does not parse.
    let named = ContentType::suggested_by(name).filter(|_| sniffed != Html);
    Ok([Some(sniffed), also_as, named, ends_as_zip.then_some(Zip), general]
        .into_iter()
        .flatten()
        .collect())
}
