//! Lets the targets in conformance/fuzz reach parsers that are private to this crate.

use std::path::Path;

use crate::{
    changes::{ChangeSet, Mentions},
    content_type::Shebang,
    installs::{check_name, origin_of, suggested_by},
    plugins::Content,
    receipt::SourceKind,
    release::marks,
};

/// Reads a change set and each of its parts, and says whether it is one.
pub fn change_set(bytes: Vec<u8>) -> bool {
    let content = Content::memory(bytes);
    let Ok(set) = ChangeSet::read(&content) else { return false };
    for part in set.parts(&content) {
        _ = part.content.read(0, 64);
    }
    for edit in set.changes.iter().flat_map(|change| &change.edit) {
        _ = (edit.apply(b"a\nb\n"), edit.revert(b"a\nb\nc\n"), edit.diff());
    }
    true
}

/// Reads `text` as an install's source, as a download's mark and as a startup file's line.
pub fn names(text: &str) {
    assert!(suggested_by(text).is_none_or(|name| check_name(&name).is_ok()));
    _ = (origin_of(SourceKind::Url, text), marks::redact(text));
    let mut mentions = Mentions::new(Path::new("/home"));
    mentions.read(text);
    mentions.has(Path::new(text));
}

/// Reads the line that names a script's interpreter.
pub fn shebang(head: &[u8]) -> bool {
    Shebang::of(head).is_some()
}
