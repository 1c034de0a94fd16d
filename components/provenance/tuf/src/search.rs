//! Finds the role that speaks for a path: depth first, in the order of the delegations.

use std::collections::BTreeSet;

use arbitraitor_sdk::provenance::Reason;
use sigstore_tuf::{DelegatedRole, Delegations, TargetFile};

use crate::refusal::{cause, refuse};
use crate::{Step, memory::TOP_LEVEL, repository::file_name, update::Client};

/// Delegated roles that one search may visit.
const MOST_ROLES: usize = 32;
/// Leaves room for a version within the 255 bytes of a file's name.
const LONGEST_FILE_NAME: usize = 230;

/// A role's entry for a target.
pub struct Listing {
    pub role: String,
    pub file: TargetFile,
}

pub fn find(client: &mut Client, path: &str) -> Step<Option<Listing>> {
    let mut role = "targets".to_owned();
    let mut visited = BTreeSet::new();
    // Each role that is still to be tried, with its delegator. The next one is last.
    let mut pending: Vec<(String, String)> = Vec::new();
    loop {
        let targets = client.targets(&role);
        if let Some(file) = targets.and_then(|targets| targets.target(path)) {
            return Ok(Some(Listing { file: file.clone(), role }));
        }
        if let Some(delegations) = targets.and_then(|targets| targets.delegations.as_ref()) {
            let delegates = delegates(delegations, path).map_err(|why| {
                refuse(Reason::Malformed, format!("the {role} role cannot delegate: {why}"))
            })?;
            if delegates.last().is_some_and(|last| last.terminating) {
                pending.clear();
            }
            pending.extend(delegates.iter().rev().map(|to| (to.name.clone(), role.clone())));
        }
        let mut rest = std::iter::from_fn(|| pending.pop());
        let Some((next, delegator)) = rest.find(|(next, _)| visited.insert(next.clone())) else {
            return Ok(None);
        };
        if visited.len() > MOST_ROLES {
            let detail = format!("the search for `{path}` passes more than {MOST_ROLES} roles");
            return Err(refuse(Reason::Other, detail));
        }
        // A role that fails ends the search: to skip it would let a later one speak in its place.
        client.update_targets(&next, Some(&delegator))?;
        role = next;
    }
}

/// The roles that are trusted for `path`, up to the first that is terminating.
fn delegates<'a>(from: &'a Delegations, path: &str) -> Result<Vec<&'a DelegatedRole>, String> {
    if from.extra.contains_key("succinct_roles") {
        return Err("succinct hash bins are not supported".into());
    }
    // The library finds a role's keys by its name, so a second entry would borrow the first's.
    let mut names = BTreeSet::new();
    if let Some(twice) = from.roles.iter().find(|role| !names.insert(&role.name)) {
        return Err(format!("it names `{}` twice", twice.name));
    }
    let mut found = Vec::new();
    for role in &from.roles {
        let name = role.name.as_str();
        if role.paths.is_some() == role.path_hash_prefixes.is_some() {
            return Err(format!("`{name}` must have either paths or hash prefixes"));
        }
        if !role.matches_path(path).map_err(|error| cause(&error))? {
            continue;
        }
        let too_long = file_name(name, None).len() > LONGEST_FILE_NAME;
        if name.is_empty() || too_long || TOP_LEVEL.contains(&name) {
            return Err(format!("no delegated role can be named `{name}`"));
        }
        found.push(role);
        if role.terminating {
            break;
        }
    }
    Ok(found)
}
