//! Leaves a plan waiting for a person, with all that carrying it out will need.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Decided, Job, Planned, traffic::Recording};
use crate::{
    Error, Fault,
    inbox::{Brief, Inbox, Request},
    plan::{Proposal, Term},
    project::Steps,
};

/// So that an agent in a loop fills neither the inbox nor the store.
const MAX_OPEN: usize = 100;
/// Nor does it take the machine's ports.
const MAX_PORTS: usize = 16;
/// A larger change set is grouped in a brief, as it is on a question's first screen.
const MAX_WHOLE: u64 = 200;

impl Job<'_> {
    /// An agent's is only proposed, until the agent asks for it to be looked at.
    pub(super) fn file(&mut self, decided: &Decided, proposal: Proposal) -> Result<(), Error> {
        let (inbox, settings) = (Inbox::of(self.gate.home)?, self.gate.settings);
        let is_open = |it: &&Request| it.by_agent && inbox.check_open(it).is_ok();
        let others = inbox.tidy()?;
        let open: Vec<_> = others.iter().filter(is_open).collect();
        let wanted = proposal.steps().map_or(0, |steps| steps.reserved_ports.len());
        let ports = wanted + open.iter().map(|it| it.ports().len()).sum::<usize>();
        if self.receipt.by_agent && (open.len() >= MAX_OPEN || ports > MAX_PORTS) {
            return Err(Error::Limit(Fault::new(
                "too_many_requests",
                format_args!("agents can have {MAX_OPEN} open requests, with {MAX_PORTS} ports"),
                "Wait for some to expire, or have a person reject them.",
            )));
        }
        decided.check_releasable()?;
        let term = Term::lasting(settings.request_lifetime)?;
        self.hold(&proposal, term.expiry)?;
        Planned::new(self, decided, &proposal, term)?;
        self.reserve_ports(proposal.steps())?;
        let (brief, id) = (self.brief(decided, &proposal)?, self.receipt.id.raw());
        let mut request = Request::new(&self.receipt, proposal, &brief);
        request.project_folder.clone_from(&settings.project_folder);
        inbox.file_new(&request, &brief)?;
        if !request.by_agent {
            // It may have been given next to no time, which is no reason to fail.
            let _ = inbox.ask(&request);
        }
        self.pending = true;
        let held = std::mem::take(&mut self.ports);
        if !held.is_empty() && !self.gate.ports.hand_over(id, held) {
            self.gate.person.note(
                "the ports are not held while this waits, until `arbitraitor daemon start` is run",
            );
        }
        Ok(())
    }

    /// What is shown of the plan that the receipt has now.
    pub(super) fn brief(&self, decided: &Decided, proposal: &Proposal) -> Result<Brief, Error> {
        let is_small = self.receipt.review.as_ref().is_some_and(|it| it.change_count <= MAX_WHOLE);
        let review = match proposal.install().zip(decided.change_set()) {
            Some((install, set)) if is_small || self.scope.whole_graph => {
                Some(self.review(install, set, is_small)?)
            }
            _ => self.receipt.review.clone(),
        };
        Ok(Brief::of(&self.receipt, review))
    }

    /// Keeps all that carrying out `proposal` will need.
    pub(super) fn hold(&self, proposal: &Proposal, until: Timestamp) -> Result<(), Error> {
        let store = &self.gate.home.store;
        let recording = proposal.install().and_then(|install| install.recording);
        let replies = Recording::load(store, recording)?.replies;
        let own = [self.receipt.artifact_digest, recording, proposal.change_set()];
        let all = own.into_iter().flatten().chain(replies.iter().map(|reply| reply.digest));
        all.collect::<BTreeSet<_>>().into_iter().try_for_each(|digest| store.hold(digest, until))
    }

    /// Takes the ports that `steps` reserve, unless this job has them.
    pub(super) fn reserve_ports(&mut self, steps: Option<&Steps>) -> Result<(), Error> {
        let wanted = steps.map(|steps| &steps.reserved_ports);
        if let Some(ports) = wanted.filter(|ports| !ports.is_empty() && self.ports.is_empty()) {
            self.ports = self.gate.ports.reserve(ports)?;
        }
        Ok(())
    }
}
