//! The person at the terminal. The host shows and reads; the kernel judges the answer.

use super::Gate;
use crate::{
    Digest, Error, Fault,
    approval::{Approver, Method, needs_approver},
    changes::Review,
    files::PrivateDir,
    installs::Recovery,
    plan::{Plan, Proposal, Risk},
    receipt::Receipt,
    signing::{Key, PublicKey},
};

/// Whoever is watching.
pub trait Person {
    /// Some of a download has arrived.
    fn progress(&self, received: u64, total: Option<u64>);

    /// There is a verdict, and a release or a question may follow.
    fn report(&self, receipt: &Receipt);

    /// The receipt's plan is authorised, and its release begins.
    fn releasing(&self, receipt: &Receipt);

    /// Something that they should know.
    fn note(&self, text: &str);

    /// What the journal had to finish, or could not.
    fn recovered(&self, recovery: &Recovery);

    /// Files are about to change, so from now on Ctrl-C must wait for the gate to finish.
    fn defer_interrupts(&self);

    /// Whether they have asked it to stop since then.
    fn is_interrupted(&self) -> bool;

    /// Whether the user lets the gate use a terminal.
    fn is_present(&self) -> bool;

    /// Shows the question on the controlling terminal, and returns the line typed there.
    /// `None` if nobody can be asked.
    fn ask(&self, question: &Question<'_>) -> Option<String>;

    /// The public half of the approver's key in this state folder, if it has one.
    fn locked_key(&self, home: &PrivateDir) -> Option<PublicKey>;

    /// Asks for that key's passphrase.
    fn unlock(&self, home: &PrivateDir) -> Result<Key, Error>;
}

/// A person's consent.
pub(super) struct Answer {
    pub method: Method,
    /// The key that stands for them.
    pub key: Key,
}

/// A request for consent.
pub struct Question<'a> {
    /// All that is known so far.
    pub receipt: &'a Receipt,
    /// What consent would mean.
    pub topic: Topic<'a>,
    /// Identifies exactly that. Its first 12 digits always approve.
    pub digest: Digest,
    /// Whether nothing but those digits will do.
    pub needs_digest: bool,
}

/// What a question is about.
pub enum Topic<'a> {
    /// A release.
    Plan {
        /// The release.
        plan: &'a Plan,
        /// What was asked for, with the values that the plan holds only as a digest.
        proposal: &'a Proposal,
        /// What it asks for.
        risk: &'a Risk,
        /// Whether consent could be used any number of times.
        standing: bool,
        /// For a commit, makes the review that leaves nothing out.
        whole_review: &'a dyn Fn() -> Option<Review>,
    },
    /// Loosening the policy in these ways.
    Override(&'a [String]),
    /// Letting a package manager go on.
    Packages,
    /// Letting this package's scripts run from now on.
    Scripts(&'a crate::packages::Locked),
    /// Lifting the verdict on one artifact.
    Exception {
        /// Which, where, until when and why.
        record: &'a crate::exceptions::Record,
        /// The newest operation on that artifact.
        last_seen: Option<&'a crate::store::Summary>,
    },
}

impl Question<'_> {
    /// Asks, and returns how consent was given. `why` says what needed it.
    pub(super) fn put(&self, gate: &Gate, why: &str) -> Result<Answer, Error> {
        self.put_for(gate, gate.home.approvers(), why)
    }

    /// A terminal proves only attention, so where there are `approvers` it takes a key as well.
    pub(super) fn put_for(
        &self,
        gate: &Gate,
        approvers: &[Approver],
        why: &str,
    ) -> Result<Answer, Error> {
        let Gate { home, person, .. } = *gate;
        let is_named = |key: &PublicKey| approvers.iter().any(|approver| approver.key == *key);
        if approvers.is_empty() || is_named(&home.public_key()) {
            return Ok(Answer { method: self.attention(gate, why)?, key: home.key.clone() });
        }
        if !person.locked_key(&home.dir).is_some_and(|key| is_named(&key)) {
            return Err(Error::NeedsApproval(needs_approver(approvers)));
        }
        let (method, key) = (self.attention(gate, why)?, person.unlock(&home.dir)?);
        match is_named(&key.public()) {
            true => Ok(Answer { method, key }),
            false => Err(Error::Trust(needs_approver(approvers))),
        }
    }

    fn attention(&self, gate: &Gate, why: &str) -> Result<Method, Error> {
        // Whatever an agent's host says, it speaks for no person.
        let Some(answer) = gate.settings.agent.is_none().then(|| gate.person.ask(self)).flatten()
        else {
            let cause = format_args!("this needs approval ({why}), and nobody was asked");
            return Err(Error::NeedsApproval(match self.topic {
                Topic::Override(_) => Fault::new(
                    "needs_confirmation",
                    cause,
                    "Run this at a terminal, or put the policy in your own configuration.",
                ),
                _ => Fault::new("needs_approval", cause, "Run this same command at a terminal."),
            }));
        };
        if let Some(method) = Method::of_answer(&answer, self.digest, self.needs_digest) {
            return Ok(method);
        }
        let cause = match answer.trim().to_ascii_lowercase().as_str() {
            "" | "n" | "no" => "you declined",
            _ if self.needs_digest => "that was not the start of the plan's digest",
            _ => "that was not a yes",
        };
        Err(Error::Declined(Fault::new("declined", cause, "Nothing was released.")))
    }
}
