//! Reads SBOM and VEX documents.
//!
//! Each is parsed into a [`Node`] tree, held against its format's [`shape`], and only then read.

mod csaf;
mod cyclonedx;
mod flaw;
mod gaps;
mod ids;
mod json;
mod openvex;
mod package_url;
mod record;
mod shape;
mod spdx;
mod tree;
mod values;

use arbitraitor_sdk::inventory::{Inventory, Reading, Request};
use arbitraitor_sdk::{Artifact, Failure, provenance};

use crate::flaw::{Checked, Flaw};
use crate::record::{Kind, Record};
use crate::tree::Node;

/// The `sbom` inventory plugin.
pub struct Sbom;

const MAX_SIZE: u64 = 16 << 20;

impl Inventory for Sbom {
    fn describe(document: &Artifact, request: &Request) -> Result<Reading, Failure> {
        let kind = match request.kind.as_str() {
            "sbom" => Kind::Sbom,
            "vex" => Kind::Vex,
            other => return Err(Failure::Broken(format!("cannot read a `{other}` document"))),
        };
        if document.size() > MAX_SIZE {
            return Err(Failure::Limit("the document is larger than 16 MiB".into()));
        }
        let mut record = Record::new(kind, &request.sha256);
        let read = match provenance::text(&document.read(0, usize::MAX)) {
            Some(text) => read(&text, &mut record),
            None => Err(Flaw::unread("not UTF-8 or UTF-16 text", kind)),
        };
        match read {
            Ok(()) => Ok(Reading::Valid(record.finish())),
            Err(Flaw::TooMuch(what)) => Err(Failure::Limit(format!("the document {what}"))),
            Err(Flaw::Whole(why) | Flaw::At { why, .. }) => Ok(Reading::Invalid(why)),
        }
    }
}

fn read(text: &str, record: &mut Record) -> Checked {
    let kind = record.kind;
    match text.trim_start().bytes().next() {
        Some(b'{') => {
            let root = json::parse(text)?;
            read_json(&root, record).map_err(|flaw| json::locate(flaw, &root))
        }
        None => Err(Flaw::unread("empty", kind)),
        Some(b'<') => Err(Flaw::unread("XML or HTML", kind)),
        _ if text.lines().any(|line| line.trim_start().starts_with("SPDXVersion:")) => {
            record.expect(Kind::Sbom, "an SPDX SBOM")?;
            let read = spdx::tags::parse(text).and_then(|root| spdx::read(&root, record));
            read.map_err(|flaw| spdx::tags::locate(flaw, text))
        }
        _ if text.contains("spdxVersion:") => Err(Flaw::unread("YAML", kind)),
        _ => Err(Flaw::unread("in no known format", kind)),
    }
}

fn read_json(root: &Node, record: &mut Record) -> Checked {
    let has = |key| root.get(key).exists();
    let context = root.get("@context");
    let is_in = |site| context.items().iter().chain([context]).any(|it| it.str().contains(site));
    if has("bomFormat") || has("specFormat") {
        cyclonedx::read(root, record)
    } else if has("spdxVersion") {
        record.expect(Kind::Sbom, "an SPDX SBOM")?;
        spdx::read(root, record)
    } else if is_in("openvex.dev/ns") {
        record.expect(Kind::Vex, "an OpenVEX document")?;
        openvex::read(root, record)
    } else if root.at("document.csaf_version").exists() {
        record.expect(Kind::Vex, "a CSAF document")?;
        csaf::read(root, record)
    } else if is_in("spdx.org/rdf/3") {
        Err(Flaw::unread("SPDX 3", record.kind))
    } else if has("predicateType") || has("payloadType") || has("dsseEnvelope") {
        Err(Flaw::unread("an attestation, not a bare document", record.kind))
    } else {
        Err(Flaw::unread("JSON of no known format", record.kind))
    }
}

arbitraitor_sdk::export_inventory!(Sbom);
