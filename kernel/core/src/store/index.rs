//! Lists receipts quickly, from a redb index that is only ever a cache of the receipt files.
//!
//! Operations never touch it, so it costs them nothing and cannot authorise anything. A listing
//! brings it up to date first, and rebuilds it if it is damaged.

use std::{collections::BTreeSet, panic};

use jiff::Timestamp;
use redb::{Database, ReadableTable as _, TableDefinition};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::{
    ContentType, Digest, Error,
    policy::Verdict,
    receipt::{Operation, Outcome, Status},
    signing::{Kind, Unverified},
    text::Untrusted,
};

const FILE: &str = "metadata.redb";
/// The table's name carries the format version; under another, the index starts empty.
const SUMMARIES: TableDefinition<&str, &[u8]> = TableDefinition::new("receipts-v1");

/// What a listing shows of a receipt. Its signature has not been checked.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs, reason = "these are the receipt's own fields")]
pub struct Summary {
    pub id: Untrusted,
    pub operation: Operation,
    pub started_at: Timestamp,
    pub source: Untrusted,
    pub artifact_digest: Option<Digest>,
    pub content_type: Option<ContentType>,
    pub verdict: Option<Verdict>,
    pub outcome: Outcome,
}

impl Store {
    /// Every readable receipt, newest first, and what went wrong on the way.
    pub fn summaries(&self) -> Result<(Vec<Summary>, Vec<String>), Error> {
        let names: BTreeSet<_> = self.receipts.names()?.into_iter().collect();
        let mut notes = Vec::new();
        // Whoever holds this may also delete the index, so it outlasts both attempts.
        let turn = self.root.lock("metadata.lock");
        let attempt = |notes: &mut Vec<String>| {
            turn.as_ref().ok()?;
            // redb can panic on a file that was damaged behind its back.
            let caught =
                panic::catch_unwind(panic::AssertUnwindSafe(|| self.refresh(&names, notes)));
            caught.ok()?.inspect_err(|error| tracing::debug!("index: {error}")).ok()
        };
        let mut summaries = attempt(&mut notes).or_else(|| {
            notes = vec!["the index was damaged, and was rebuilt from the receipts".to_owned()];
            self.root.dir().remove_file(FILE).ok()?;
            attempt(&mut notes)
        });
        if summaries.is_none() {
            notes = vec!["the index cannot be written, so every receipt was read".to_owned()];
            summaries = Some(names.iter().filter_map(|n| self.summarise(n, &mut notes)).collect());
        }
        let mut summaries = summaries.unwrap_or_default();
        summaries.reverse();
        Ok((summaries, notes))
    }

    fn refresh(
        &self,
        names: &BTreeSet<String>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Summary>, Box<dyn std::error::Error>> {
        let database = Database::builder()
            .set_check_integrity_on_open(true)
            .create(self.root.path().join(FILE))?;
        let transaction = database.begin_write()?;
        let mut summaries = Vec::with_capacity(names.len());
        {
            let mut table = transaction.open_table(SUMMARIES)?;
            table.retain(|name, _| names.contains(name))?;
            for name in names {
                let known =
                    table.get(name.as_str())?.map(|row| serde_json::from_slice(row.value()));
                if let Some(summary) = known {
                    summaries.push(summary?);
                } else if let Some(summary) = self.summarise(name, notes) {
                    // The receipt of a release that is under way will be written again.
                    if summary.outcome.status != Status::Started {
                        table.insert(name.as_str(), serde_json::to_vec(&summary)?.as_slice())?;
                    }
                    summaries.push(summary);
                }
            }
        }
        transaction.commit()?;
        Ok(summaries)
    }

    fn summarise(&self, name: &str, notes: &mut Vec<String>) -> Option<Summary> {
        Unverified::read(Kind::Receipt, &self.receipts.path().join(name))
            .and_then(|receipt| receipt.claims())
            .inspect_err(|error| notes.push(format!("left out {}: {error}", Untrusted::from(name))))
            .ok()
    }
}
