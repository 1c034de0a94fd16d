//! Reads CSAF 2.0 and 2.1: the VEX profile, or any advisory that gives products a status.

mod products;
mod shape;
mod statements;

use crate::flaw::{Checked, Flaw};
use crate::record::Record;
use crate::shape::Checker;
use crate::tree::Node;
use crate::values;
use products::Products;

pub fn read(root: &Node, record: &mut Record) -> Checked {
    let document = root.get("document");
    let version = document.text("csaf_version").unwrap_or("of no version");
    record.format = format!("CSAF {version}");
    let mut checker = Checker::default();
    match version {
        "2.0" => {}
        "2.1" => checker.check(root, &shape::SINCE_2_1)?,
        _ => return Err(Flaw::unread(&record.format, record.kind)),
    }
    checker.check(root, &shape::ADVISORY)?;
    let is_vex = document.get("category").str() == "csaf_vex";
    if is_vex {
        checker.check(root, &shape::VEX)?;
    }
    let products = Products::read(root.get("product_tree"), record)?;
    for (kind, reference) in checker.references {
        let ids = if kind == shape::PRODUCT { &products.ids } else { &products.groups };
        ids.resolve(reference, kind)?;
    }

    for (fact, path) in [
        ("id", "tracking.id"),
        ("name", "title"),
        ("category", "category"),
        ("status", "tracking.status"),
        ("author", "publisher.name"),
        ("created", "tracking.initial_release_date"),
        ("updated", "tracking.current_release_date"),
    ] {
        record.facts.add(fact, document.text(path));
    }
    let tool = document.at("tracking.generator.engine");
    record.facts.add("tool", Some(&values::words(&[tool.text("name"), tool.text("version")])));
    statements::read(root.list("vulnerabilities"), &products, is_vex, record)
}
