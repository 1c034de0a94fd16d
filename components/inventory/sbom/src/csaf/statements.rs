//! Turns the product statuses of CSAF vulnerabilities into statements.

use std::collections::{BTreeMap, BTreeSet};

use arbitraitor_sdk::inventory::Status;

use super::products::Products;
use crate::flaw::{Checked, Flaw};
use crate::record::{Claim, Record};
use crate::tree::Node;

const LISTS: [(&str, Status); 8] = [
    ("first_affected", Status::Affected),
    ("known_affected", Status::Affected),
    ("last_affected", Status::Affected),
    ("known_not_affected", Status::NotAffected),
    ("first_fixed", Status::Fixed),
    ("fixed", Status::Fixed),
    ("under_investigation", Status::UnderInvestigation),
    ("unknown", Status::UnderInvestigation),
];

/// A short document can name a large group many times.
const MAX_MEMBERS: usize = 1_000_000;

/// `is_vex` says that the VEX profile's rules hold too.
pub fn read(all: &[Node], products: &Products, is_vex: bool, record: &mut Record) -> Checked {
    let (mut cves, mut members) = (BTreeSet::new(), 0);
    for entry in all {
        if entry.text("cve").is_some_and(|cve| !cves.insert(cve)) {
            return Err(Flaw::quoting(entry.get("cve"), "which an earlier entry has too"));
        }
        let id = entry.list("ids").first().and_then(|id| id.text("text"));
        let vulnerability = entry.text("cve").or(id).or(entry.text("title")).unwrap_or("unnamed");
        let impacts =
            entry.list("threats").iter().filter(|it| it.get("category").str() == "impact");
        let reasons =
            by_product(entry.list("flags").iter().chain(impacts), products, &mut members)?;
        let remedies = by_product(entry.list("remediations").iter(), products, &mut members)?;
        let mut given = BTreeMap::new();
        for (list, status) in LISTS {
            for product in entry.get("product_status").list(list) {
                let id = product.str();
                let reason = reasons.get(id).copied().filter(|_| status == Status::NotAffected);
                let why = match given.insert(id, status) {
                    Some(earlier) if earlier == status => continue,
                    Some(_) => "which is given another status too",
                    None if is_vex && list == "known_not_affected" && reason.is_none() => {
                        "but no flag or impact statement says why it is not affected"
                    }
                    None if is_vex && list == "known_affected" && !remedies.contains_key(id) => {
                        "but no remediation says what to do about it"
                    }
                    None => {
                        let claim = Claim { vulnerability, status, justification: reason };
                        record.state(claim, products.label(id))?;
                        continue;
                    }
                };
                return Err(Flaw::quoting(product, why));
            }
        }
    }
    Ok(())
}

/// What the first of `notes` that names a product, itself or by a group, says of it.
fn by_product<'a>(
    notes: impl Iterator<Item = &'a Node<'a>>,
    products: &Products<'a>,
    members: &mut usize,
) -> Checked<BTreeMap<&'a str, &'a str>> {
    let mut found = BTreeMap::new();
    for note in notes {
        let text = note.first(&["label", "details"]).unwrap_or_default();
        let groups = note.list("group_ids").iter().filter_map(|id| products.groups.get(id.str()));
        for ids in groups.chain([note]).map(|holder| holder.list("product_ids")) {
            *members += ids.len();
            if *members > MAX_MEMBERS {
                return Err(Flaw::TooMuch(
                    "gives reasons and remedies for over 1,000,000 products",
                ));
            }
            for id in ids {
                found.entry(id.str()).or_insert(text);
            }
        }
    }
    Ok(found)
}
