//! Decides which entries are about the artifact, and whether they hold.

use arbitraitor_sdk::provenance::{Reason, Rejection};

use crate::digests::Digests;
use crate::line::Entry;
use crate::list::List;

/// The entry that vouches for the artifact called `name`.
pub fn find<'a>(list: &'a List, name: &str, digests: &Digests) -> Result<&'a Entry<'a>, Rejection> {
    let name = name.trim_start_matches("./");
    let holds = |entry: &Entry| {
        digests.get(entry.algorithm).is_some_and(|own| own.eq_ignore_ascii_case(entry.digest))
    };
    let anywhere = || list.entries.iter().find(|entry| holds(entry));
    let mismatch = |detail: String| {
        let hint = anywhere().filter(|other| !other.name.is_empty() && other.name != name);
        let hint = hint.map(|other| {
            let other = &other.name;
            format!("; these bytes are listed as {other}, which --artifact-name can select")
        });
        Rejection::new(Reason::Mismatch, detail + &hint.unwrap_or_default())
    };

    if name.is_empty() {
        counted(list.entries.iter().collect(), "its files")?;
        return anywhere()
            .ok_or_else(|| mismatch("the list has no entry for these bytes".to_owned()));
    }
    let named = named(list, name);
    if named.is_empty() {
        return Err(if list.has_unread_line_for(name) && anywhere().is_none() {
            let detail = format!("the checksum list's line for {name} cannot be read");
            Rejection::new(Reason::Malformed, detail)
        } else {
            mismatch(format!("the checksum list has no entry for {name}"))
        });
    }
    let entries = counted(named, name)?;
    agree(&entries, name)?;
    match entries.iter().find(|entry| !holds(entry)) {
        None => Ok(entries[0]),
        Some(entry) => Err(mismatch(format!(
            "the list gives {name} the {} {}, but these bytes have {}",
            entry.algorithm.name(),
            entry.digest.to_ascii_lowercase(),
            digests.get(entry.algorithm).unwrap_or_default(),
        ))),
    }
}

/// The entries with exactly this name or, failing that, with this name in some folder.
fn named<'a>(list: &'a List, name: &str) -> Vec<&'a Entry<'a>> {
    if list.entries.iter().all(|entry| entry.name.is_empty()) {
        return list.entries.iter().collect();
    }
    let exact: Vec<_> = list.entries.iter().filter(|entry| entry.name == name).collect();
    if !exact.is_empty() {
        return exact;
    }
    let ends_with = |path: &str, end: &str| {
        !end.is_empty() && path.strip_suffix(end).is_some_and(|rest| rest.ends_with(['/', '\\']))
    };
    let similar = |entry: &&Entry| ends_with(&entry.name, name) || ends_with(name, &entry.name);
    list.entries.iter().filter(similar).collect()
}

/// Those of some entries whose algorithm counts, and at least one.
fn counted<'a>(entries: Vec<&'a Entry<'a>>, what: &str) -> Result<Vec<&'a Entry<'a>>, Rejection> {
    let (counted, others): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.algorithm.counts());
    if !counted.is_empty() {
        return Ok(counted);
    }
    let mut names = Vec::new();
    for name in others.iter().map(|entry| entry.algorithm.name()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let names = names.join(" and ");
    let detail = format!("the list has only {names} for {what}, and SHA-256 or SHA-512 is needed");
    Err(Rejection::new(Reason::Other, detail))
}

/// Picking whichever entry fits would let one platform's file pass for another's.
fn agree(entries: &[&Entry], name: &str) -> Result<(), Rejection> {
    let mut firsts: Vec<&Entry> = Vec::new();
    for entry in entries {
        match firsts.iter().find(|first| first.algorithm == entry.algorithm) {
            None => firsts.push(entry),
            Some(first) if first.digest.eq_ignore_ascii_case(entry.digest) => {}
            Some(first) if first.name == entry.name => {
                let algorithm = entry.algorithm.name();
                let detail =
                    format!("the list has two {algorithm} entries for {name} that disagree");
                return Err(Rejection::new(Reason::Malformed, detail));
            }
            Some(first) => {
                let detail = format!(
                    "{name} could be {} or {} in the list, and --artifact-name can say which",
                    first.name, entry.name
                );
                return Err(Rejection::new(Reason::Other, detail));
            }
        }
    }
    Ok(())
}
