//! Reads SPDX 2.2 and 2.3.

mod shape;
pub mod tags;

use crate::flaw::{Checked, Flaw};
use crate::gaps::{Elements, Tally};
use crate::ids::{self, Ids};
use crate::record::Record;
use crate::shape::Checker;
use crate::tree::Node;
use crate::{package_url, values};

const DOCUMENT: &str = "SPDXRef-DOCUMENT";

pub fn read(root: &Node, record: &mut Record) -> Checked {
    let version = root.get("spdxVersion").str();
    let mut checker = Checker::default();
    record.format = version.replacen('-', " ", 1);
    match version {
        "SPDX-2.2" | "SPDX-2.2.1" | "SPDX-2.2.2" => checker.check(root, &shape::BEFORE_2_3)?,
        "SPDX-2.3" | "SPDX-2.3.1" => {}
        _ if version.starts_with("SPDX-") => return Err(Flaw::unread(&record.format, record.kind)),
        _ => return Err(Flaw::at(root.get("spdxVersion"), "is not a version like SPDX-2.3")),
    }
    checker.check(root, &shape::DOCUMENT)?;
    let ids = resolve(root, &checker.references)?;
    facts(root, record);
    subjects(root, &ids, record);
    packages(root, record)
}

fn resolve<'a>(root: &'a Node<'a>, references: &[(&str, &Node)]) -> Checked<Ids<'a>> {
    let (mut ids, mut documents) = (Ids::default(), Ids::default());
    ids.define(root, "SPDXID")?;
    for package in root.list("packages") {
        ids.define_again(package, "SPDXID", &["name", "versionInfo"])?;
    }
    for element in root.list("files").iter().chain(root.list("snippets")) {
        ids.define_again(element, "SPDXID", &["fileName"])?;
    }
    for document in root.list("externalDocumentRefs") {
        documents.define(document, "externalDocumentId")?;
    }
    for (kind, reference) in references {
        let other = reference.str().split_once(':').and_then(|(name, _)| documents.get(name));
        if other.is_none() && is_stated(reference.str()) {
            ids.resolve(reference, kind)?;
        }
    }
    Ok(ids)
}

fn facts(root: &Node, record: &mut Record) {
    record.facts.add("id", root.text("documentNamespace"));
    record.facts.add("name", root.text("name"));
    record.facts.add("created", root.text("creationInfo.created"));
    let creators = root.list("creationInfo.creators").iter();
    for (role, name) in creators.filter_map(|creator| creator.str().split_once(':')) {
        record.facts.add(if role == "Tool" { "tool" } else { "author" }, Some(name.trim()));
    }
}

fn subjects(root: &Node, ids: &Ids, record: &mut Record) {
    let mut described = ids::set(root.list("documentDescribes").iter().map(Node::str));
    described.extend(relationships(root).filter_map(|relationship| match relationship {
        [DOCUMENT, "DESCRIBES", id] | [id, "DESCRIBED_BY", DOCUMENT] => Some(id),
        _ => None,
    }));
    // A document need not say what it describes if that is its only package.
    if let ([only], true) = (root.list("packages"), described.is_empty()) {
        described.insert(only.get("SPDXID").str());
    }
    // A snippet, or an element of another document, has no digest here.
    for id in described {
        record.subject(ids.get(id).into_iter().flat_map(digests));
    }
}

fn packages(root: &Node, record: &mut Record) -> Checked {
    let between = relationships(root).filter(|[from, _, to]| ![*from, *to].contains(&DOCUMENT));
    let related = ids::set(between.flat_map(|[from, _, to]| [from, to]));
    let mut tally = Tally::default();
    for package in root.list("packages") {
        let stated = |key| package.text(key).filter(|text| is_stated(text));
        let (name, version) = (package.get("name").str(), stated("versionInfo"));
        let sha256 = digests(package).next();
        let references = package.list("externalRefs");
        // Any type is valid, so one in capitals would hide its package from the feeds.
        let is_purl =
            |it: &&Node| it.get("referenceType").str().trim().eq_ignore_ascii_case("purl");
        let mut purls = references.iter().filter(is_purl);
        let purl = |it: &Node| package_url::read(it.get("referenceLocator"), version);
        let first = purls.next().map(purl).transpose()?.flatten();
        record.package(name, version, first.as_ref(), sha256)?;
        // A package has one URL in the receipt, and the feeds must hear of every one.
        for other in purls {
            record.package(name, version, purl(other)?.as_ref(), None)?;
        }
        let is_identifier = |it: &Node| match it.get("referenceCategory").str() {
            "SECURITY" => it.get("referenceType").str().starts_with("cpe"),
            category => category != "OTHER",
        };
        tally.count(Elements {
            producer: stated("supplier").or(stated("originator")).is_some(),
            version: version.is_some(),
            identifier: first.is_some() || references.iter().any(is_identifier),
            hash: !package.list("checksums").is_empty(),
            licence: stated("licenseDeclared").or(stated("licenseConcluded")).is_some(),
            dependencies: related.contains(package.get("SPDXID").str()),
        });
    }
    tally.report(record);
    Ok(())
}

fn relationships<'a>(root: &'a Node) -> impl Iterator<Item = [&'a str; 3]> {
    const KEYS: [&str; 3] = ["spdxElementId", "relationshipType", "relatedSpdxElement"];
    root.list("relationships").iter().map(|it| KEYS.map(|key| it.get(key).str()))
}

fn digests<'a>(element: &'a Node) -> impl Iterator<Item = &'a str> {
    values::sha256s(element.list("checksums"), ["algorithm", "checksumValue"])
}

fn is_stated(text: &str) -> bool {
    !matches!(text, "NOASSERTION" | "NONE")
}
