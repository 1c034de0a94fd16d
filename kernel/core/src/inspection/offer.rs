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

pub(super) struct Offer {
    /// Most specific first. A plugin is called once, under the first that it wants.
    pub types: Vec<ContentType>,
    /// A language that nothing but the look of the text suggests. Shell is not counted, since
    /// that is where text gets piped.
    pub guess: Option<ContentType>,
}

pub(super) fn offer(
    content: &Content,
    name: &str,
    also_as: Option<ContentType>,
) -> io::Result<Offer> {
    let head = content.read(0, HEAD)?;
    let sniffed = ContentType::sniff(&head);
    // A zip file is read from its end, so anything may precede it.
    let ends_as_zip = sniffed == Binary
        && content.read(content.size().saturating_sub(ZIP_END.1), ZIP_END.0.len())? == ZIP_END.0;
    let has_shebang = Shebang::of(&head).is_some();
    let general = match sniffed {
        // Asking every other language's detector would double the time of the commonest scan.
        Shell if has_shebang => None,
        // Its members lie in it as they are, and are inspected one by one.
        Tar => None,
        _ if sniffed.is_text() => Some(Text),
        _ => Some(Binary),
    };
    // A page in place of a script is reported as that, not as a script that does not parse.
    let named = ContentType::suggested_by(name).filter(|_| sniffed != Html);
    let types = [Some(sniffed), also_as, named, ends_as_zip.then_some(Zip), general];
    let is_guess = matches!(sniffed, PowerShell | Python | JavaScript)
        && !has_shebang
        && ![also_as, named].contains(&Some(sniffed));
    Ok(Offer { types: types.into_iter().flatten().collect(), guess: is_guess.then_some(sniffed) })
}

/// For a payload whose parent says how it is run, only its own magic number or `#!` line adds a type.
pub(super) fn offer_as(content: &Content, run_as: ContentType) -> io::Result<Offer> {
    let head = content.read(0, HEAD)?;
    let sniffed = Some(ContentType::sniff(&head))
        .filter(|kind| !kind.is_text() || Shebang::of(&head).is_some());
    Ok(Offer { types: sniffed.into_iter().chain([run_as]).collect(), guess: None })
}
