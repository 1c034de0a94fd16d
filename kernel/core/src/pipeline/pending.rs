//! An install that waits for a person. It grants nothing: `approve` judges it afresh, and asks.

use std::{path::Path, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Job, brokered::Recording};
use crate::{
    Error, Fault, Home,
    plan::{Proposal, Term},
    receipt::{Operation, Receipt},
    signing::{FORMAT_VERSION, Kind},
};

/// A proposal can hold variables' values, so it is kept apart from its receipt.
const FOLDER: &str = "pending";
const LIFETIME: Duration = Duration::from_secs(86_400);

#[derive(Serialize, Deserialize)]
struct Pending {
    format_version: u32,
    expiry: Timestamp,
    proposal: Proposal,
}

/// What the install with this receipt waits for. `None` if the receipt is not an install's.
pub fn pending(home: &Home, receipt: &Path) -> Result<Option<Proposal>, Error> {
    let receipt: Receipt = home.read_signed(Kind::Receipt, receipt)?.payload()?;
    match read(home, &format!("{}.json", receipt.id.raw())) {
        // One that ended before a verdict is refused as any such receipt is.
        None if matches!(receipt.operation, Operation::Install | Operation::Upgrade)
            && receipt.verdict.is_some() =>
        {
            super::decided::refuse_unapprovable(&receipt)?;
            Err(Error::Trust(Fault::new(
                "nothing_to_approve",
                "that install is not waiting for approval: it ended, or is over a day old",
                "Run `arbitraitor install` again.",
            )))
        }
        proposal => Ok(proposal),
    }
}

impl Job<'_> {
    pub(super) fn leave_pending(&mut self, proposal: Proposal) -> Result<(), Error> {
        let (home, expiry) = (self.gate.home, Term::lasting(LIFETIME)?.expiry);
        let folder = home.dir.child(FOLDER)?;
        for name in folder.names()?.iter().filter(|name| read(home, name).is_none()) {
            // One that is left over only wastes space.
            let _ = folder.dir().remove_file(name);
        }
        self.hold(&proposal, expiry)?;
        let pending = Pending { format_version: FORMAT_VERSION, expiry, proposal };
        let name = format!("{}.json", self.receipt.id.raw());
        folder.write(&name, crate::text::json(&pending).as_bytes())?;
        self.pending = true;
        Ok(())
    }

    /// Keeps all that carrying out `proposal` will need.
    pub(super) fn hold(&self, proposal: &Proposal, until: Timestamp) -> Result<(), Error> {
        let store = &self.gate.home.store;
        let recording = proposal.install().and_then(|install| install.recording);
        let replies = Recording::load(store, recording)?.replies;
        let own = [self.receipt.artifact_digest, recording, proposal.change_set()];
        let all = own.into_iter().flatten().chain(replies.iter().map(|reply| reply.digest));
        (all.collect::<std::collections::BTreeSet<_>>().into_iter())
            .try_for_each(|digest| store.hold(digest, until))
    }
}

fn read(home: &Home, name: &str) -> Option<Proposal> {
    let text = home.dir.read(&format!("{FOLDER}/{name}")).ok()??;
    let pending = serde_json::from_str::<Pending>(&text).ok()?;
    (Timestamp::now() < pending.expiry).then_some(pending.proposal)
}
