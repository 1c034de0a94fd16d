//! Parses SPDX tag-value into the tree that the same document has as JSON.

use std::borrow::Cow;

use crate::flaw::{Checked, Flaw};
use crate::tree::{self, Field, Node, Value};
use crate::values::cut;

/// Where a tag belongs: `creationInfo`, the latest entry of one of the document's lists, or the
/// document itself, which is "". Then its key there, which ends in `[]` if the tag may repeat.
/// Other tags are passed over.
const TAGS: [(&str, &str, &str); 34] = [
    ("SPDXVersion", "", "spdxVersion"),
    ("DataLicense", "", "dataLicense"),
    ("DocumentName", "", "name"),
    ("DocumentNamespace", "", "documentNamespace"),
    ("ExternalDocumentRef", "", "externalDocumentRefs[]"),
    ("Relationship", "", "relationships[]"),
    ("Creator", "creationInfo", "creators[]"),
    ("Created", "creationInfo", "created"),
    ("PackageName", "packages", "name"),
    ("PackageVersion", "packages", "versionInfo"),
    ("PackageSupplier", "packages", "supplier"),
    ("PackageOriginator", "packages", "originator"),
    ("PackageDownloadLocation", "packages", "downloadLocation"),
    ("FilesAnalyzed", "packages", "filesAnalyzed"),
    ("PackageChecksum", "packages", "checksums[]"),
    ("PackageLicenseConcluded", "packages", "licenseConcluded"),
    ("PackageLicenseDeclared", "packages", "licenseDeclared"),
    ("PackageCopyrightText", "packages", "copyrightText"),
    ("ExternalRef", "packages", "externalRefs[]"),
    ("PrimaryPackagePurpose", "packages", "primaryPackagePurpose"),
    ("ReleaseDate", "packages", "releaseDate"),
    ("BuiltDate", "packages", "builtDate"),
    ("ValidUntilDate", "packages", "validUntilDate"),
    ("FileName", "files", "fileName"),
    ("FileType", "files", "fileTypes[]"),
    ("FileChecksum", "files", "checksums[]"),
    ("LicenseConcluded", "files", "licenseConcluded"),
    ("FileCopyrightText", "files", "copyrightText"),
    ("SnippetSPDXID", "snippets", "SPDXID"),
    ("SnippetFromFileSPDXID", "snippets", "snippetFromFile"),
    ("Annotator", "annotations", "annotator"),
    ("AnnotationDate", "annotations", "annotationDate"),
    ("AnnotationType", "annotations", "annotationType"),
    ("AnnotationComment", "annotations", "comment"),
];

/// The tags that start an entry.
const OPENERS: [&str; 4] = ["PackageName", "FileName", "SnippetSPDXID", "Annotator"];

pub fn parse(text: &str) -> Checked<Node<'_>> {
    let mut root = record(0, [("creationInfo", record(0, []))]);
    // An `SPDXID` is of the latest package or file, or else of the document.
    let mut element = "";
    let (mut rest, mut line, mut values) = (text, 0, 0);
    while !rest.is_empty() {
        line += 1;
        let place = line;
        let Some((tag, value)) = next(&mut rest, &mut line)? else { continue };
        let (section, key) = match TAGS.iter().find(|(known, ..)| *known == tag) {
            Some(&(_, section, key)) => (section, key),
            None if tag == "SPDXID" => (element, "SPDXID"),
            None => continue,
        };
        let value = split(key, value, place)?;
        values += 2 + value.fields().len() as u32;
        tree::bound(values)?;
        if OPENERS.contains(&tag) {
            push(field(&mut root, section), record(place, []));
            element = if matches!(section, "packages" | "files") { section } else { element };
        }
        let owner = if section.is_empty() { &mut root } else { field(&mut root, section) };
        let owner = match owner {
            Node { value: Value::Null, .. } => None,
            Node { value: Value::List(entries), .. } => entries.last_mut(),
            record => Some(record),
        };
        let owner = owner.ok_or_else(|| flaw(place, "comes before what it belongs to"))?;
        match key.strip_suffix("[]") {
            Some(key) => push(field(owner, key), value),
            None if owner.get(key).exists() => return Err(flaw(place, "is given twice")),
            None => *field(owner, key) = value,
        }
    }
    Ok(root)
}

/// Puts a flaw's place in words: the line, and the tag that is on it.
pub fn locate(flaw: Flaw, text: &str) -> Flaw {
    let Flaw::At { place, field, why } = flaw else { return flaw };
    let line = place.checked_sub(1).and_then(|index| text.lines().nth(index as usize));
    let tag = cut(line.and_then(|line| line.split(':').next()).unwrap_or_default().trim(), 40);
    let section = TAGS.iter().find(|(known, ..)| *known == tag).map(|(_, section, _)| *section);
    let missing = field.map(|field| {
        let mut near = TAGS.iter().filter(|(_, of, _)| section.is_none_or(|it| it == *of));
        near.find(|(.., key)| key.trim_end_matches("[]") == field).map_or(field, |(tag, ..)| tag)
    });
    Flaw::Whole(match missing {
        Some(missing) if place == 0 => format!("`{missing}` is missing"),
        Some(missing) => format!("the `{tag}` on line {place} has no `{missing}`"),
        None => format!("`{tag}` on line {place} {why}"),
    })
}

/// Takes one line from `rest`, or as many as a `<text>` spans. `None` for a blank or a comment.
fn next<'a>(rest: &mut &'a str, line: &mut u32) -> Checked<Option<(&'a str, &'a str)>> {
    let whole = *rest;
    let first;
    (first, *rest) = whole.split_once('\n').unwrap_or((whole, ""));
    if first.trim().is_empty() || first.trim_start().starts_with('#') {
        return Ok(None);
    }
    let (tag, value) = first.split_once(':').ok_or_else(|| flaw(*line, "is not `Tag: value`"))?;
    if !value.trim_start().starts_with("<text>") {
        return Ok(Some((tag.trim(), value.trim())));
    }
    let text = whole[tag.len() + 1..].trim_start();
    let closed = text["<text>".len()..].split_once("</text>");
    let (text, after) = closed.ok_or_else(|| flaw(*line, "has a `<text>` that never ends"))?;
    *line += text.matches('\n').count() as u32;
    *rest = after.split_once('\n').map_or("", |(_, rest)| rest);
    Ok(Some((tag.trim(), text)))
}

/// Takes apart the values that JSON has as objects.
fn split<'a>(key: &str, value: &'a str, place: u32) -> Checked<Node<'a>> {
    let text = |text: &'a str| Node { place, value: Value::Text(text.trim().into()) };
    let checksum = |value: &'a str| {
        let (algorithm, digits) = value.split_once(':')?;
        Some(record(place, [("algorithm", text(algorithm)), ("checksumValue", text(digits))]))
    };
    let three = |[a, b, c]: [&'static str; 3], last: &dyn Fn(&'a str) -> Option<Node<'a>>| {
        let (first, rest) = value.split_once([' ', '\t'])?;
        let (second, rest) = rest.trim_start().split_once([' ', '\t'])?;
        Some(record(place, [(a, text(first)), (b, text(second)), (c, last(rest)?)]))
    };
    let word = |word| Some(text(word));
    let node = match key {
        "checksums[]" => checksum(value),
        "externalDocumentRefs[]" => {
            three(["externalDocumentId", "spdxDocument", "checksum"], &checksum)
        }
        "externalRefs[]" => {
            three(["referenceCategory", "referenceType", "referenceLocator"], &word)
        }
        "relationships[]" => {
            three(["spdxElementId", "relationshipType", "relatedSpdxElement"], &word)
        }
        "filesAnalyzed" => match value.to_ascii_lowercase().parse() {
            Ok(flag) => Some(Node { place, value: Value::Bool(flag) }),
            Err(_) => word(value),
        },
        _ => word(value),
    };
    node.ok_or_else(|| flaw(place, "lacks a part of its value"))
}

fn record<'a, const N: usize>(place: u32, fields: [(&'static str, Node<'a>); N]) -> Node<'a> {
    let fields: [Field; N] = fields.map(|(key, node)| (Cow::Borrowed(key), node));
    Node { place, value: Value::Record(fields.into()) }
}

/// The field `key` of a record, which is added as null if it is not there.
fn field<'n, 'a>(owner: &'n mut Node<'a>, key: &'static str) -> &'n mut Node<'a> {
    let Value::Record(fields) = &mut owner.value else { unreachable!("sections are records") };
    let index = fields.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
        fields.push((key.into(), Node { place: 0, value: Value::Null }));
        fields.len() - 1
    });
    &mut fields[index].1
}

fn push<'a>(list: &mut Node<'a>, item: Node<'a>) {
    match &mut list.value {
        Value::List(items) => items.push(item),
        other => *other = Value::List(vec![item]),
    }
}

fn flaw(place: u32, why: &str) -> Flaw {
    Flaw::At { place, field: None, why: why.into() }
}
