//! Reads OpenVEX 0.2.0.

use arbitraitor_sdk::inventory::Status;

use crate::flaw::{Checked, Flaw};
use crate::record::{Claim, Record};
use crate::shape::Shape::{self, Count, Filled, List, OneOf, Ruled, Text};
use crate::shape::{Checker, DATE, TEXTS, URI, any_of};
use crate::tree::Node;
use crate::{gaps, package_url, values};

/// CSAF's flags have the same labels.
pub const JUSTIFICATION: Shape = OneOf(
    "component_not_present vulnerable_code_not_present vulnerable_code_not_in_execute_path \
     vulnerable_code_cannot_be_controlled_by_adversary inline_mitigations_already_exist",
);

static DOCUMENT: Shape = Shape::Record(&[
    ("@id!", URI),
    ("author!", Text),
    ("role", Text),
    ("timestamp!", DATE),
    ("last_updated", DATE),
    ("version!", Count),
    ("tooling", Text),
    ("statements!", Filled(&Ruled(&STATEMENT, check_statement))),
]);

static STATEMENT: Shape = Shape::Record(&[
    ("vulnerability!", Shape::Record(&[("name!", Text), ("aliases", TEXTS)])),
    ("status!", OneOf("not_affected affected fixed under_investigation")),
    ("timestamp", DATE),
    ("last_updated", DATE),
    ("products", List(&Ruled(&PRODUCT, check_product))),
    ("justification", JUSTIFICATION),
    ("impact_statement", Text),
    ("action_statement", Text),
    ("action_statement_timestamp", DATE),
]);

static PRODUCT: Shape = Shape::Record(&[
    ("@id", Text),
    ("identifiers", Shape::Record(&[("purl", Text), ("cpe22", Text), ("cpe23", Text)])),
    ("hashes", Shape::Record(&[])),
    ("subcomponents", List(&Ruled(&PRODUCT, check_product))),
]);

pub fn read(root: &Node, record: &mut Record) -> Checked {
    let context = root.get("@context").str();
    if context != "https://openvex.dev/ns/v0.2.0" {
        let version = context.split_once("/ns/v").map_or("0.0.1", |(_, version)| version);
        return Err(Flaw::unread(&format!("OpenVEX {version} by its `@context`"), record.kind));
    }
    Checker::default().check(root, &DOCUMENT)?;
    record.format = "OpenVEX 0.2.0".into();
    for (fact, key) in [
        ("id", "@id"),
        ("author", "author"),
        ("tool", "tooling"),
        ("created", "timestamp"),
        ("updated", "last_updated"),
    ] {
        record.facts.add(fact, root.text(key));
    }
    let statements = root.list("statements");

    for statement in statements {
        let claim = claim(statement);
        if statement.list("products").is_empty() {
            record.state(claim, None)?;
        }
        for product in statement.list("products") {
            record.subject(product.text("hashes.sha-256"));
            let name = list(product, record)?;
            if product.list("subcomponents").is_empty() {
                record.state(claim, Some(&name))?;
            }
            for part in product.list("subcomponents") {
                let part = list(part, record)?;
                record.state(claim, Some(&format!("{part} in {name}")))?;
            }
        }
    }
    let bare = statements.iter().filter(|statement| statement.list("products").is_empty());
    gaps::note(record, "product", bare.count(), statements.len(), "statement");
    Ok(())
}

fn claim<'a>(statement: &'a Node) -> Claim<'a> {
    Claim {
        vulnerability: statement.at("vulnerability.name").str(),
        status: match statement.get("status").str() {
            "not_affected" => Status::NotAffected,
            "affected" => Status::Affected,
            "fixed" => Status::Fixed,
            _ => Status::UnderInvestigation,
        },
        justification: statement.first(&["justification", "impact_statement"]),
    }
}

/// Lists `product`, and returns what to call it.
fn list(product: &Node, record: &mut Record) -> Checked<String> {
    let (id, given) = (product.get("@id"), product.at("identifiers.purl"));
    let is_purl = !given.exists() && id.str().starts_with("pkg:");
    let purl = package_url::read(if is_purl { id } else { given }, None)?;
    let sha256 = product.text("hashes.sha-256");
    let other = product.first(&["@id", "identifiers.cpe23", "identifiers.cpe22"]).or(sha256);
    let label = purl.as_ref().map_or(other.unwrap_or("unnamed"), |purl| &purl.url);
    record.product(label, purl.as_ref(), sha256)?;
    Ok(values::cut(label, 1024))
}

fn check_statement(statement: &Node) -> Checked {
    match claim(statement) {
        Claim { status: Status::NotAffected, justification: None, .. } => Err(Flaw::at(
            statement,
            "is not_affected with no `justification` or `impact_statement`",
        )),
        Claim { status: Status::Affected, .. } if statement.text("action_statement").is_none() => {
            Err(Flaw::at(statement, "is affected with no `action_statement`"))
        }
        _ => Ok(()),
    }
}

fn check_product(product: &Node) -> Checked {
    any_of(product, &["@id", "identifiers"])?;
    let mut hashes = product.get("hashes").fields().iter();
    hashes.try_for_each(|(algorithm, hash)| values::check_hash(algorithm, hash))
}
