//! The checks of the receipts, their index and the key that signs them.

use std::{collections::HashMap, path::Path};

use arbitraitor_core::{
    Error,
    files::shell_word,
    receipt::Status,
    signing::{Kind, Unverified},
    store::{Audit, Note, Summary},
    text::Untrusted,
};
use serde_json::json;

use super::{Check, Clinic};
use crate::render::count;

const PUBLIC: &str = "keys/signing.pub";

/// Compares each row with its receipt's file.
pub fn index(Clinic { home, .. }: &Clinic) -> Result<Check, Error> {
    // The files come first: one whose release has ended by then is never written again.
    let files = home.store().chain()?.0.into_iter().flat_map(|path| read(&path));
    let ended = files.filter(|it| it.outcome.status != Status::Started);
    let files: HashMap<_, _> = ended.map(|it| (it.id.raw().to_owned(), it)).collect();
    let (rows, notes) = home.store().summaries(&Default::default())?;
    let differs =
        |row: &&Summary| files.get(row.id.raw()).is_some_and(|it| json!(it) != json!(row));
    // The other notes are of unreadable receipts, which are the chain's to report.
    let note = notes.iter().find(|note| matches!(note, Note::Index(_)));
    Ok(match (rows.iter().find(differs), note) {
        (Some(row), _) => Check::warn(
            format_args!("it disagrees with the receipt {}", row.id),
            "If `arbitraitor receipt verify --all` passes, run: arbitraitor doctor --repair",
        ),
        (_, Some(note)) => Check::warn(note, "If that recurs, check the store's folder and disk."),
        _ => Check::pass(format_args!("it agrees with {}", count(rows.len(), "receipt"))),
    })
}

/// By what the files claim, which is quick. `receipt verify --all` checks their signatures too.
pub fn chain(Clinic { home, .. }: &Clinic) -> Result<Check, Error> {
    let ((paths, last), mut audit) = (home.store().chain()?, Audit::after(0));
    let mut all = Vec::new();
    for path in paths {
        match read(&path) {
            Ok(Summary { id, chain, .. }) => all.push((id, chain)),
            Err(error) => {
                let message = format!("{}: {error}", Untrusted::from(&*path));
                return Ok(Check::warn(message, "Restore it, or move it out of that folder."));
            }
        }
    }
    all.sort_by_key(|(_, link)| link.as_ref().map(|it| it.sequence));
    all.iter().for_each(|(id, link)| audit.follow(id, link.as_ref()));
    audit.expect(last.unwrap_or(0));
    Ok(match audit.problems.first() {
        Some(problem) => Check::warn(problem, "See all with: arbitraitor receipt verify --all"),
        None => Check::pass(format_args!("{}, with none missing", count(all.len(), "receipt"))),
    })
}

pub fn signing_key(Clinic { session, home, .. }: &Clinic) -> Result<Check, Error> {
    let from =
        session.config.signing_key.as_ref().map_or("your own key".into(), ToString::to_string);
    let id = home.public_key().id().short();
    home.try_key()?;
    // Any 32 bytes are a key, so only its public half can show that it has changed.
    let public = home.dir().read(PUBLIC)?.and_then(|text| text.parse().ok());
    if session.config.signing_key.is_none() && public != Some(home.public_key()) {
        let path = shell_word(&home.dir().path().join(PUBLIC));
        return Ok(Check::warn(
            format_args!("{path} is not the public half of your key, so one of them has changed"),
            format_args!(
                "If `arbitraitor receipt verify --all` fails, restore the key. If it passes, run: \
                 arbitraitor receipt key > {path}"
            ),
        ));
    }
    Ok(Check::pass(format_args!("{from} signs and verifies, as sha256:{id}…")))
}

fn read(path: &Path) -> Result<Summary, Error> {
    Unverified::read(Kind::Receipt, path)?.claims()
}
