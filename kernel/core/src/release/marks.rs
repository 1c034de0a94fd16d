//! Download marks: the extended attributes that say where a file came from.

use std::{collections::BTreeMap, fs::File};

use rustix::fs::{XattrFlags, fgetxattr, fsetxattr};

use crate::{
    receipt::{Origin, SourceKind},
    text::{MAX_KEPT, Untrusted},
};

const ORIGIN: &str = "user.xdg.origin.url";

/// The freedesktop.org marks, and those of macOS and Windows as their file systems appear here.
const KNOWN: [&str; 5] = [
    ORIGIN,
    "user.xdg.referrer.url",
    "user.com.apple.quarantine",
    "com.apple.quarantine",
    "user.Zone.Identifier",
];

/// The marks on a local file, without the credentials that a browser may have left in them.
pub fn read(file: &File) -> BTreeMap<Untrusted, Untrusted> {
    let mut buffer = [0; MAX_KEPT];
    KNOWN
        .into_iter()
        .filter_map(|name| {
            let length = fgetxattr(file, name, &mut buffer[..]).ok()?;
            let value = String::from_utf8_lossy(&buffer[..length]);
            Some((name.into(), value.split_inclusive('\n').map(redact).collect::<String>().into()))
        })
        .collect()
}

/// Passes the source's marks on to `file`, and adds its origin. False if any would not stick.
pub fn apply(file: &File, source: &Untrusted, origin: &Origin) -> bool {
    let mut marks = origin.marks.clone();
    marks.retain(|name, _| KNOWN.contains(&name.raw()));
    marks.entry(ORIGIN.into()).or_insert_with(|| match origin.kind {
        SourceKind::Url => source.clone(),
        SourceKind::File => format!("file://{}", source.raw()).into(),
        SourceKind::Stdin | SourceKind::Command => "file:///dev/stdin".into(),
    });
    let refused = marks.iter().filter(|(name, value)| {
        fsetxattr(file, name.raw(), value.raw().as_bytes(), XattrFlags::empty()).is_err()
    });
    refused.count() == 0
}

pub(crate) fn redact(line: &str) -> String {
    let text = line.trim_end();
    let Some((scheme, rest)) = text.split_once("://") else { return line.to_owned() };
    let rest = rest.split(['?', '#']).next().unwrap_or(rest);
    let authority = rest.split('/').next().unwrap_or(rest);
    let host = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}{}", &rest[host..], &line[text.len()..])
}
