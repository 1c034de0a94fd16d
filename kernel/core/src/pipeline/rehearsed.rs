//! An install goes round twice: the script is rehearsed, and what it wrote is judged in turn.

use super::{
    Authorized, Decided, Inspected, Job, Output, Stored, Verified, running,
    traffic::{Recording, Traffic},
};
use crate::{
    Digest, Error, Fault,
    changes::{Capture, Concern, Review, Surroundings},
    egress::DeniedKind,
    execution::{Ending, Level, Rehearsal},
    history::{Changes, History, Previous},
    inspection::{Inspection, own},
    installs::{Earlier, Installs, Record, View, check_unchanged, name_for_change, origin_of},
    plan::{Install, PreparedRun, Proposal, assurance},
    policy::{Purpose, Verdict},
    provenance::{Attestation, Provenance},
    receipt::{Release, SourceKind},
    store::Object,
};

/// What a change set is called in the payload graph.
pub(super) const CHANGE_SET: &str = "the change set";
/// Each repeat has one more slow download in hand, and installers have few.
const MAX_REPEATS: usize = 3;

/// Rehearses, and returns what to ask for next: the commit, or a repeat with more downloads.
pub(super) fn rehearse(
    job: &mut Job,
    authorized: &Authorized,
    (prepared, install): (&PreparedRun, &Install),
    output: &Output,
) -> Result<Proposal, Error> {
    let store = &job.gate.home.store;
    let mut earlier = Recording::load(store, install.recording)?;
    let mut repeats = 0..MAX_REPEATS;
    let (traffic, change_set) = loop {
        let (traffic, change_set) = once(job, authorized, (prepared, install), output, earlier)?;
        let ending = traffic.recording.execution.as_ref().map(|execution| execution.ending);
        // The client's patience ran out, through no fault of the script. The bytes are here now.
        let gave_up = traffic.abandoned && matches!(ending, Some(Ending::Exited { code: 1.. }));
        if !gave_up || !traffic.is_whole() || repeats.next().is_none() {
            break (traffic, change_set);
        }
        job.gate.person.note("a download timed out while it was inspected; rehearsing again");
        earlier = traffic.recording;
    };
    job.restate(authorized.decided());
    let mut install = install.clone();
    if traffic.unapproved.is_empty() {
        running::settle(job, &traffic, prepared).map_err(|error| with_advice(error, &traffic))?;
    } else {
        running::take_in(job, &traffic)?;
        install.downloads.extend(&traffic.unapproved);
    }
    install.recording = Some(traffic.recording.save(store)?);
    Ok(match change_set {
        Some(change_set) => Proposal::Commit { install, change_set: change_set.digest() },
        None => Proposal::Rehearse(install),
    })
}

/// The change set is stored only if the script succeeded, and got all that it downloaded.
fn once(
    job: &mut Job,
    authorized: &Authorized,
    (prepared, install): (&PreparedRun, &Install),
    output: &Output,
    earlier: Recording,
) -> Result<(Traffic, Option<Object>), Error> {
    let home = job.gate.home;
    let installs = Installs::of(home)?;
    let before = installs.earlier(install.name())?;
    let view = View::new(&installs, install, before.as_ref(), &prepared.confinement.readable)?;
    let intake = home.store.intake(u64::MAX)?;
    let mut capture = Capture::new(&view, &installs, intake, job.scope.max_members);
    let rehearsal = Rehearsal {
        home: install.home.as_ref(),
        working_dir: install.working_dir.as_ref(),
        seeds: &view.seeds,
        capture: &mut |written| capture.take(written),
    };
    let traffic = running::launch(job, authorized, prepared, output, Some(rehearsal), earlier)?;

    let ending = traffic.recording.execution.as_ref().map(|execution| execution.ending);
    let is_whole = traffic.is_whole() && ending == Some(Ending::SUCCESS);
    let script = authorized.plan().artifact_digest;
    Ok((traffic, is_whole.then(|| capture.finish(script)).transpose()?))
}

/// A script that failed after something was denied most likely failed for that reason.
fn with_advice(error: Error, traffic: &Traffic) -> Error {
    let Error::Execution(fault) = error else { return error };
    let denied = &traffic.recording.denied;
    let system =
        denied.iter().find(|it| matches!(it.kind, DeniedKind::Packages | DeniedKind::Service));
    let remedy = match system.or(denied.last()).filter(|_| fault.name == "run_failed") {
        Some(denied) => format!("Nothing was changed. {}", denied.remedy),
        None => format!("Nothing was changed. {}", fault.remedy),
    };
    Error::Execution(Fault { remedy, ..fault })
}

impl Job<'_> {
    /// Gives an install its name, and says how its script differs from the one run last time.
    pub(super) fn introduce(
        &mut self,
        stored: &Stored,
        install: &mut Install,
    ) -> Result<(), Error> {
        let (is_chosen, installs) = (install.name.is_some(), Installs::of(self.gate.home)?);
        if install.project.is_some() && !is_chosen {
            let start = name_for_change(&install.working_dir, stored.object().digest());
            let mut names =
                [start.clone()].into_iter().chain((2..).map(|n| format!("{start}-{n}")));
            install.name = names.find(|name| matches!(installs.earlier(name), Ok(None)));
        }
        let name = install.name.get_or_insert_with(|| crate::installs::name_for(&self.receipt));
        let Some(Earlier { record, .. }) = installs.earlier(name)? else {
            return Ok(());
        };
        // A rehearsal is shown the earlier install's files, which may hold what a person gave it.
        if self.receipt.by_agent && !record.by_agent {
            let cause =
                format_args!("`{name}` was installed by a person, and only they upgrade it");
            let remedy = format_args!("They can run: arbitraitor upgrade {name}");
            return Err(Error::Blocked(Fault::new("out_of_scope", cause, remedy)));
        }
        let (kind, source) = (stored.origin().kind, &self.receipt.source);
        record.check_origin(&origin_of(kind, source.raw()), install.project.is_some())?;
        // A script can steer the name that it is given, and a pipe says nothing of who wrote it.
        let is_vouched_for = is_chosen
            || kind == SourceKind::Url
            || kind == SourceKind::File && record.source == *source
            || record.artifact_digest == stored.object().digest();
        if !is_vouched_for {
            return Err(Error::Usage(Fault::new(
                "name_taken",
                format_args!(
                    "this would be called `{name}`, and another script is installed as that"
                ),
                format_args!(
                    "If it is a new version of that one, pass --name {name}; or else another name."
                ),
            )));
        }
        let Record { artifact_digest: digest, installed_at: first_seen, behaviour, .. } = record;
        if digest != stored.object().digest() {
            let (findings, effects) = (behaviour.findings, behaviour.effects);
            let old = Inspection { findings, effects, ..Inspection::default() };
            let changes = Some(Changes::between(&old, &self.receipt.inspection).for_receipt());
            self.receipt.history = Some(History {
                first_seen: self.receipt.started_at,
                previous: Some(Previous { digest, first_seen, changes }),
            });
        }
        Ok(())
    }

    /// Lets an earlier rehearsal's downloads count, and its change set if there is one.
    pub(super) fn judge_rehearsal(
        &mut self,
        install: &Install,
        change_set: Option<Digest>,
    ) -> Result<Option<Decided>, Error> {
        let home = self.gate.home;
        let recording = Recording::load(&home.store, install.recording)?;
        self.take_in(&recording)?;
        install.project.iter().try_for_each(|steps| self.judge_commands(steps))?;
        if let Some(execution) = recording.execution {
            self.receipt.assurance_level = assurance(Level::Contained, execution.controls, true);
            self.receipt.release = Some(Release::Rehearse(execution));
        }
        let Some(digest) = change_set else { return Ok(None) };

        let origin = self.receipt.origin.clone().expect("the script has been stored");
        let mut job = self.for_part(CHANGE_SET.into());
        let stored = Stored::change_set(&mut job, digest, origin)?;
        if install.project.is_some() {
            stored.changes().map(check_unchanged).transpose()?;
        }
        let review = self.review(install, &stored, self.scope.whole_graph)?;
        // The script's signer speaks for what it wrote only if they signed all that went into it.
        let provenance = Provenance { lapse: None, ..self.receipt.provenance.clone() };
        let signed_all = |signed: &Attestation| {
            self.receipt.downloads.iter().filter(|it| it.size_bytes > 0).all(|download| {
                let mut own = download.provenance.attestations.iter();
                own.any(|it| it.can_excuse() && it.signer == signed.signer)
            })
        };
        let is_vouched_for =
            provenance.attestations.iter().filter(|it| it.can_excuse()).all(signed_all);
        let verified = Verified::derived(
            stored,
            install.project.is_none().then_some(provenance),
            is_vouched_for,
        );
        let inspected = Inspected::new(&mut job, verified, None)?;
        let decided = Decided::new(&mut job, inspected, Purpose::Install)?;
        self.receipt.absorb(&job.receipt);
        // No rule is asked about these, so none can lift them.
        if let Some(row) = review.rows.iter().find(|row| row.concern == Concern::Refused) {
            self.receipt.inspection.findings.insert(0, own::refused_change(row.path.raw()));
            if !self.receipt.is_malicious() {
                self.receipt.verdict = Some(Verdict::Block);
                self.receipt.deciding_rule = Some(own::REFUSED_CHANGE.id.into());
                self.receipt.deciding_digest = None;
            }
        }
        self.receipt.review = Some(review);
        Ok(Some(decided))
    }

    /// With `whole`, the review has every path and every diff.
    pub(super) fn review(
        &self,
        install: &Install,
        stored: &Stored,
        whole: bool,
    ) -> Result<Review, Error> {
        let home = self.gate.home;
        let earlier = Installs::of(home)?.earlier(install.name())?;
        let surroundings = Surroundings {
            home: install.home.as_ref(),
            private: home.private_paths(),
            earlier: earlier.as_ref(),
            is_project: install.project.is_some(),
        };
        let set = stored.changes().expect("it was stored as a change set");
        Ok(set.review(stored.object(), &surroundings, &self.receipt, whole))
    }
}
