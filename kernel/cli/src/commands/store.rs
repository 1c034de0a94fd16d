//! `store`: listing, examining and collecting artifacts.

use std::time::Duration;

use arbitraitor_core::{Error, units};
use serde_json::json;

use super::{done, done_json, evidence::summaries};
use crate::{
    args,
    render::{Page, count, screen},
    session::Session,
};

pub fn store(session: &Session, command: args::Store) -> Result<u8, Error> {
    let home = session.home()?;
    let store = home.store();
    match command {
        args::Store::List { json: true } => done_json(&store.entries()?),
        args::Store::List { json: false } => {
            let mut page = Page::default();
            for entry in store.entries()? {
                let state = match entry.held_until {
                    _ if entry.locked => "in use".to_owned(),
                    Some(until) => format!("held until {until}"),
                    None => "free".to_owned(),
                };
                let size = units::size(entry.size_bytes);
                page.line(format_args!(
                    "sha256:{}  {size:>7}  {:.0}  {state}",
                    entry.digest.short(),
                    entry.last_used
                ));
            }
            done(page)
        }
        args::Store::Inspect { sha256 } => {
            let digest = store.find_object(&sha256)?;
            let mut receipts = summaries(&home)?;
            receipts.retain(|receipt| receipt.artifact_digest == Some(digest));
            let mut entry = json!(store.entry(digest)?);
            let checked = store.check(digest);
            entry["intact"] = json!(checked.is_ok());
            entry["source"] = json!(receipts.first().map(|receipt| &receipt.source));
            entry["content_type"] =
                json!(receipts.first().and_then(|receipt| receipt.content_type));
            entry["receipts"] = receipts.iter().map(|receipt| json!(receipt.id)).collect();
            screen::print_json(&entry)?;
            checked.map(|()| 0)
        }
        args::Store::Gc { max_age_days, json } => {
            let collected = store.collect(Duration::from_secs(u64::from(max_age_days) * 86_400))?;
            if json {
                return done_json(&collected);
            }
            let (removed, freed) =
                (count(collected.removed, "artifact"), units::size(collected.freed_bytes));
            done(Page::of_lines(&format!(
                "Removed {removed} ({freed}), and kept {}.",
                collected.kept
            )))
        }
    }
}
