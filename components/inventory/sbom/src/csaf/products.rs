//! The products and groups that a CSAF product tree defines.

use std::collections::{BTreeMap, BTreeSet};

use crate::flaw::{Checked, Flaw};
use crate::ids::Ids;
use crate::record::Record;
use crate::tree::Node;
use crate::{package_url, values};

#[derive(Default)]
pub struct Products<'a> {
    pub ids: Ids<'a>,
    pub groups: Ids<'a>,
    /// A package URL where there is one, else a name.
    labels: BTreeMap<&'a str, String>,
}

impl<'a> Products<'a> {
    pub fn read(tree: &'a Node<'a>, record: &mut Record) -> Checked<Self> {
        let mut products = Self::default();
        products.branches(tree, record)?;
        for product in tree.list("full_product_names") {
            products.add(product, record)?;
        }
        let combined = || tree.list("relationships").iter().chain(tree.list("product_paths"));
        for combination in combined() {
            products.add(combination.get("full_product_name"), record)?;
        }
        check_circles(combined())?;
        for group in tree.list("product_groups") {
            products.groups.define(group, "group_id")?;
        }
        Ok(products)
    }

    pub fn label(&self, id: &str) -> Option<&str> {
        self.labels.get(id).map(String::as_str)
    }

    fn branches(&mut self, parent: &'a Node<'a>, record: &mut Record) -> Checked {
        for branch in parent.list("branches") {
            if branch.get("product").exists() {
                self.add(branch.get("product"), record)?;
            }
            self.branches(branch, record)?;
        }
        Ok(())
    }

    fn add(&mut self, product: &'a Node<'a>, record: &mut Record) -> Checked {
        self.ids.define(product, "product_id")?;
        let (name, helper) =
            (product.get("name").str(), product.get("product_identification_helper"));
        let files = helper.list("hashes").iter();
        let digests: Vec<_> = files
            .flat_map(|file| values::sha256s(file.list("file_hashes"), ["algorithm", "value"]))
            .collect();
        record.subject(digests.iter().copied());
        let mut purls = Vec::new();
        for purl in helper.list("purls").iter().chain([helper.get("purl")]) {
            purls.extend(package_url::read(purl, None)?);
        }
        for index in 0..purls.len().max(digests.len()) {
            record.product(name, purls.get(index), digests.get(index).copied())?;
        }
        let label = purls.first().map_or(name, |purl| &purl.url);
        self.labels.insert(product.get("product_id").str(), label.into());
        Ok(())
    }
}

/// Refuses a combination of products that is one of its own parts, however indirectly.
fn check_circles<'a>(combinations: impl Iterator<Item = &'a Node<'a>>) -> Checked {
    const PARTS: [&str; 3] =
        ["product_reference", "relates_to_product_reference", "beginning_product_reference"];
    let parts = |it: &'a Node<'a>| {
        let later = it.list("subpaths").iter().map(|step| step.get("next_product_reference"));
        PARTS.into_iter().map(|key| it.get(key)).chain(later)
    };
    let id = |it: &'a Node<'a>| it.at("full_product_name.product_id").str();
    let mut by_id = BTreeMap::new();
    by_id.extend(combinations.map(|it| (id(it), it)));
    let (mut entered, mut left) = (BTreeSet::new(), BTreeSet::new());
    for (&start, &combination) in &by_id {
        if !entered.insert(start) {
            continue;
        }
        // A chain can be as long as the document, so this does not recurse.
        let mut stack = vec![(start, parts(combination))];
        while let Some((whole, rest)) = stack.last_mut() {
            let Some(part) = rest.next() else {
                left.insert(*whole);
                stack.pop();
                continue;
            };
            let Some(&next) = by_id.get(part.str()) else { continue };
            if entered.insert(part.str()) {
                stack.push((part.str(), parts(next)));
            } else if !left.contains(part.str()) {
                return Err(Flaw::quoting(part, "which makes a product a part of itself"));
            }
        }
    }
    Ok(())
}
