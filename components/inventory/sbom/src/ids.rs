//! The ids that a document defines, and what each one names.

use std::collections::{BTreeMap, BTreeSet};

use crate::flaw::{Checked, Flaw};
use crate::tree::Node;

#[derive(Default)]
pub struct Ids<'a>(BTreeMap<&'a str, &'a Node<'a>>);

impl<'a> Ids<'a> {
    /// Notes the id that `owner` has under `key`, if it has one.
    pub fn define(&mut self, owner: &'a Node<'a>, key: &str) -> Checked {
        self.define_again(owner, key, &[])
    }

    /// The same, but an entry may be repeated if it agrees on `fields`, the first of which it must
    /// have. Some tools list a package once for each folder that it is installed in.
    pub fn define_again(&mut self, owner: &'a Node<'a>, key: &str, fields: &[&str]) -> Checked {
        let id = owner.get(key);
        if !id.exists() {
            return Ok(());
        }
        if id.str().is_empty() {
            return Err(Flaw::at(id, "is not an id"));
        }
        let Some(earlier) = self.0.insert(id.str(), owner) else { return Ok(()) };
        let is_named = fields.first().is_some_and(|name| owner.get(name).exists());
        if is_named && fields.iter().all(|field| earlier.text(field) == owner.text(field)) {
            return Ok(());
        }
        Err(Flaw::quoting(id, "which is also the id of something else"))
    }

    /// Notes `owner`'s id, unless something has it already.
    pub fn admit(&mut self, owner: &'a Node<'a>, key: &str) {
        if let Some(id) = owner.text(key) {
            self.0.entry(id).or_insert(owner);
        }
    }

    pub fn get(&self, id: &str) -> Option<&'a Node<'a>> {
        self.0.get(id).copied()
    }

    /// What `reference` names, which is a `kind`.
    pub fn resolve(&self, reference: &Node, kind: &str) -> Checked<&'a Node<'a>> {
        self.get(reference.str())
            .ok_or_else(|| Flaw::quoting(reference, &format!("but no {kind} has that id")))
    }
}

/// As `collect`, which would bring in a sorting routine of its own.
pub fn set<'a>(ids: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut set = BTreeSet::new();
    set.extend(ids);
    set
}
