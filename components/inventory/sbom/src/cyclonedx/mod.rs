//! Reads CycloneDX JSON, which can be an SBOM, VEX, or both.

mod ai;
mod shape;
mod vulnerabilities;

use crate::flaw::{Checked, Flaw};
use crate::gaps::{Elements, Tally};
use crate::ids::{self, Ids};
use crate::record::{Kind, Record};
use crate::shape::{Checker, not_both};
use crate::tree::{Node, Value};
use crate::{package_url, values};

pub fn read(root: &Node, record: &mut Record) -> Checked {
    let version = root.text("specVersion").ok_or_else(|| Flaw::missing(root, "specVersion"))?;
    let Some(minor @ 4u8..) = version.strip_prefix("1.").and_then(|it| it.parse().ok()) else {
        return Err(Flaw::unread(&format!("CycloneDX {version}"), record.kind));
    };
    record.format = format!("CycloneDX 1.{minor}");
    let mut checker = Checker { is_later: minor > 7, ..Checker::default() };
    checker.check(root, &shape::BOM)?;
    if minor >= 6 {
        checker.check(root, &shape::SINCE_1_6)?;
    }
    let subject = root.at("metadata.component");
    let mut components = Vec::new();
    flatten(std::iter::once(subject).filter(|it| it.exists()), &mut components);
    flatten(root.list("components").iter(), &mut components);
    let mut ids = Ids::default();
    for element in components.iter().copied().chain(root.list("services")) {
        ids.define_again(element, "bom-ref", &["name", "version", "purl"])?;
    }
    admit_others(root, &mut ids);
    for (kind, reference) in checker.references {
        // A BOM-Link leads into another document.
        if !reference.str().starts_with("urn:cdx:") {
            ids.resolve(reference, kind)?;
        }
    }
    if !root.get("vulnerabilities").exists() {
        record.expect(Kind::Sbom, "a CycloneDX SBOM with no `vulnerabilities`")?;
    } else if !root.list("vulnerabilities").is_empty() && !root.get("components").exists() {
        record.expect(Kind::Vex, "CycloneDX VEX with no `components`")?;
    }

    facts(root, record);
    record.subject(digests(subject));
    packages(root, &components, record)?;
    ai::read(&components, record);
    vulnerabilities::read(root, &ids, record)
}

/// Nearly any object can have a `bom-ref`, and the specification's own examples repeat some.
fn admit_others<'a>(node: &'a Node<'a>, ids: &mut Ids<'a>) {
    ids.admit(node, "bom-ref");
    node.children().for_each(|child| admit_others(child, ids));
}

fn flatten<'a>(level: impl Iterator<Item = &'a Node<'a>>, all: &mut Vec<&'a Node<'a>>) {
    for component in level {
        all.push(component);
        flatten(component.list("components").iter(), all);
    }
}

fn facts(root: &Node, record: &mut Record) {
    let (metadata, facts) = (root.get("metadata"), &mut record.facts);
    facts.add("id", root.text("serialNumber"));
    facts.add("name", metadata.text("component.name"));
    facts.add("created", metadata.text("timestamp"));
    facts.add("producer", metadata.first(&["supplier.name", "manufacture.name"]));
    for author in metadata.list("authors").iter().chain([metadata.get("manufacturer")]) {
        facts.add("author", author.first(&["name", "email"]));
    }
    for path in ["tools", "tools.components", "tools.services"] {
        for tool in metadata.list(path) {
            let parts = [tool.first(&["vendor", "group"]), tool.text("name"), tool.text("version")];
            facts.add("tool", Some(&values::words(&parts)));
        }
    }
    for lifecycle in metadata.list("lifecycles") {
        facts.add("lifecycle", lifecycle.first(&["phase", "name"]));
    }
    let stated = root.list("compositions").iter().filter_map(|it| it.text("aggregate"));
    for coverage in ids::set(stated.filter(|it| *it != "not_specified")) {
        facts.add("coverage", Some(coverage));
    }
}

fn packages(root: &Node, components: &[&Node], record: &mut Record) -> Checked {
    let entries = root.list("dependencies").iter();
    let related = entries.flat_map(|it| it.list("dependsOn").iter().chain([it.get("ref")]));
    let related = ids::set(related.map(Node::str));
    let mut tally = Tally::default();
    let mut assets = Vec::new();
    for &component in components {
        check_range(component)?;
        let version = component.text("version");
        let purl = package_url::read(component.get("purl"), version)?;
        let sha256 = digests(component).next();
        let is_known = purl.is_some() || sha256.is_some();
        let is_asset = component.get("type").str() == "cryptographic-asset";
        if is_asset {
            assets.push(component);
        }
        if !is_known && (is_asset || record.kind == Kind::Vex) {
            continue;
        }
        record.package(&name(component), version, purl.as_ref(), sha256)?;
        let has = |key| component.text(key).is_some() || component.at(key).children().count() > 0;
        tally.count(Elements {
            producer: ["supplier", "manufacturer", "authors", "author", "publisher"]
                .into_iter()
                .any(has),
            version: has("version") || has("versionRange"),
            identifier: ["purl", "cpe", "swid", "swhid", "omniborId"].into_iter().any(has),
            hash: has("hashes") || sha256.is_some(),
            licence: has("licenses"),
            dependencies: related.contains(component.get("bom-ref").str()),
        });
    }
    if record.kind == Kind::Sbom {
        tally.report(record);
    }
    for asset in assets {
        let kind = asset.text("cryptoProperties.assetType");
        record.facts.add("cryptographic-asset", Some(&values::words(&[kind, asset.text("name")])));
    }
    Ok(())
}

fn check_range(component: &Node) -> Checked {
    not_both(component, ["version", "versionRange"])?;
    let range = component.get("versionRange");
    if range.exists() && !matches!(component.get("isExternal").value, Value::Bool(true)) {
        return Err(Flaw::at(range, "is only for a component that `isExternal`"));
    }
    Ok(())
}

fn name(component: &Node) -> String {
    let name = component.get("name").str();
    component.text("group").map_or_else(|| name.into(), |group| format!("{group}/{name}"))
}

/// Syft gives the digest of a file that it scanned as that file's version.
fn digests<'a>(component: &'a Node) -> impl Iterator<Item = &'a str> {
    let is_file = component.get("type").str() == "file";
    let version = component.get("version").str().strip_prefix("sha256:");
    let version = version.filter(|digest| is_file && values::fits(digest, &"#".repeat(64)));
    values::sha256s(component.list("hashes"), ["alg", "content"]).chain(version)
}
