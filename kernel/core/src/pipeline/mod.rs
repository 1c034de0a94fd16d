//! The one way through.
//!
//! ```text
//! source -> Stored -> Verified -> Inspected -> Decided -> Authorized -> released -> signed receipt
//! ```
//!
//! Each state has its own module and private fields, so it can only be made by consuming the
//! one before. A release takes a `Permit`, which only `authorized` can make, and only for what is
//! `Decided`, so a release without a verdict does not compile.
//!
//! An install goes round twice. Its first release is a rehearsal, whose downloads each pass
//! through the same states; its second commits the change set that the rehearsal left.

mod absorb;
mod approving;
mod arriving;
mod authorized;
mod brokered;
mod committed;
mod decided;
mod excepting;
mod followed;
mod inspected;
mod packages;
mod pending;
mod person;
mod planned;
mod recording;
mod redirects;
mod rehearsed;
mod released;
mod request;
mod running;
mod screening;
mod settings;
mod stored;
mod traffic;
mod verified;
mod wrapped;

use std::{collections::HashMap, os::fd::OwnedFd, path::PathBuf, rc::Rc};

pub use approving::Issue;
pub(crate) use authorized::Permit;
use authorized::{Authorized, Consent};
use decided::Decided;
use inspected::Inspected;
use jiff::Timestamp;
pub use person::{Person, Question, Topic};
use planned::{Planned, Target};
pub use recording::Keeping;
pub use request::{Expectations, Output, Request, Sequel, Source, Task};
pub use settings::Settings;
use stored::Stored;
use verified::{Grounds, Verified};

use crate::{
    Digest, Error, Home, agent,
    approval::{self, Presented},
    egress::Egress,
    execution::Sandbox,
    inspection::{Clean, Scope},
    intel::Feeds,
    plan::{NetworkGrant, Proposal},
    plugins::Plugins,
    policy::{Policy, Purpose},
    project::{Ports, Probes},
    provenance::Sidecars,
    receipt::Receipt,
    release::{Destination, Replace},
    signing::{Kind, Predicate},
    text::Untrusted,
};

/// The kernel with its drivers.
pub struct Gate<'a> {
    /// The user's state.
    pub home: &'a Home,
    /// The policy in force.
    pub policy: &'a Policy,
    /// The admitted plugins.
    pub plugins: &'a dyn Plugins,
    /// The threat feeds, as they were last retrieved.
    pub feeds: &'a dyn Feeds,
    /// Runs artifacts.
    pub sandbox: &'a dyn Sandbox,
    /// Brokers their downloads.
    pub egress: &'a dyn Egress,
    /// Retrieves signatures, and whatever else goes with an artifact.
    pub sidecars: &'a dyn Sidecars,
    /// Probes the gates of a change to a project.
    pub probes: &'a dyn Probes,
    /// Reserves its ports.
    pub ports: &'a dyn Ports,
    /// Whoever is watching, if anyone.
    pub person: &'a dyn Person,
    /// Limits and lists from the configuration.
    pub settings: &'a Settings,
}

/// A finished operation.
pub struct Concluded {
    /// Its record.
    pub receipt: Receipt,
    /// The process's exit code.
    pub exit_code: u8,
    /// What stopped it, and then what kept its receipt from being stored.
    pub errors: Vec<Error>,
    /// Where its approval was written, if it issued one, and when that ends.
    pub approval: Option<(PathBuf, Timestamp)>,
    /// Whether it left a request in the inbox, whose id is the receipt's.
    pub pending: bool,
}

impl Gate<'_> {
    /// Takes a request as far as it may go, and signs a receipt however that ends.
    pub fn handle(&self, request: Request<'_>) -> Result<Concluded, Error> {
        self.home.store.check_writable()?;
        let mut receipt = Receipt::begin(request.operation, self.policy.digest())?;
        receipt.organisation_policy.clone_from(&self.settings.organisation);
        receipt.allow_root = self.settings.allow_root;
        receipt.by_agent = self.settings.agent.is_some();
        receipt.project_config_digest = self.settings.project_config;
        let copy = request.receipt_copy.as_deref().map(|path| {
            Destination::open(path, Replace::Document(Kind::Receipt), &self.home.private_paths())
        });
        let mut job = Job {
            gate: self,
            receipt,
            copy: copy.transpose()?,
            statement: None,
            scope: request.scope,
            audit_override: request.audit_override,
            issued: None,
            pending: false,
            ports: Vec::new(),
            is_part: false,
            downloads: HashMap::new(),
            clean: Rc::default(),
        };
        if let Some((path, predicate)) = request.statement {
            job.statement = Some((job.open_output(&path, Replace::Statement)?, predicate));
        }
        let result = job.perform(request.task).map_err(|error| job.screen_failure(error));
        Ok(job.conclude(result))
    }
}

/// One request on its way through.
struct Job<'a> {
    gate: &'a Gate<'a>,
    receipt: Receipt,
    copy: Option<Destination>,
    statement: Option<(Destination, Predicate)>,
    scope: Scope,
    audit_override: bool,
    issued: Option<(PathBuf, Timestamp)>,
    pending: bool,
    /// The ports that it keeps free.
    ports: Vec<OwnedFd>,
    /// Whether it only judges a download or a change set for another job.
    is_part: bool,
    /// How each download was judged, by its digest and address.
    downloads: HashMap<(Digest, Untrusted), Receipt>,
    clean: Rc<Clean>,
}

impl<'a> Job<'a> {
    /// Returns the exit code of a task that ran to its end.
    fn perform(&mut self, task: Task<'_>) -> Result<u8, Error> {
        let Gate { home, settings, .. } = *self.gate;
        if settings.agent.is_some() && !task.is_for_agents() {
            return Err(agent::outside("that operation", "folders"));
        }
        match task {
            Task::Look { source, expect, then } => {
                let verified = self.retrieve(source, expect)?;
                let code = self.decide(verified, Purpose::Inspect, None)?.exit_code();
                return then.map_or(Ok(code), |then| then(&self.receipt, code));
            }
            Task::Release {
                source,
                expect,
                mut proposal,
                approval,
                pass_only,
                dry_run,
                output,
            } => {
                // What is bound to fail should do so before a long download.
                settings.agent.iter().try_for_each(|agent| agent.check_proposal(&proposal))?;
                Target::open(self, &proposal)?;
                // An approved request's ports stay with their holder until the approval is spent.
                self.reserve_ports(proposal.steps().filter(|_| approval.is_none()))?;
                let presented = approval.map(|path| Presented::read(home, &path)).transpose()?;
                let verified = self.retrieve(source, expect)?;
                let decided = self.decide(verified, proposal.purpose(), Some(&proposal))?;
                if let Proposal::Rehearse(install) = &mut proposal {
                    let approved =
                        presented.iter().flat_map(|it| &it.approval().plan.approved_downloads);
                    install.downloads.extend(approved);
                    self.introduce(decided.inspected().stored(), install)?;
                }
                let consent = presented.map_or(Consent::AskIfNeeded { pass_only }, Consent::from);
                return self.carry_out(decided, proposal, consent, dry_run, &output);
            }
            Task::Approve { receipt, proposal, issue } => {
                self.approve(&receipt, proposal, issue)?
            }
            Task::ApproveRemote(export, issue) => self.approve_remote(*export, issue)?,
            Task::Propose { receipt, proposal } => {
                let decided = self.reopen(home.read_receipt(&receipt)?, &proposal)?;
                self.file(&decided, proposal)?;
            }
            Task::Execute { approval, needs_network, output } => {
                let presented = Presented::read(home, &approval)?;
                self.receipt.source = presented.approval().source.clone();
                presented.check_live(home, &settings.revoked)?;
                if needs_network && presented.approval().plan.network_grants == NetworkGrant::None {
                    return Err(approval::refuse("plan_mismatch", "it does not grant the network"));
                }
                let proposal = presented.approval().proposal.clone();
                let stored = Stored::from_approval(self, &presented)?;
                let grounds = presented.approval().provenance.clone().into();
                let verified = Verified::new(self, stored, grounds)?;
                let decided = self.decide(verified, proposal.purpose(), Some(&proposal))?;
                return self.carry_out(decided, proposal, presented.into(), false, &output);
            }
            Task::Wrap { call, step } => wrapped::perform(self, *call, step)?,
            Task::Packages(manager) => return packages::perform(self, manager),
            Task::ApproveScripts { package } => packages::approve(self, &package)?,
            Task::Record(record) => self.make_record(*record)?,
            Task::Revoke { name, exceptions } => self.revoke_records(&name, exceptions)?,
            Task::Keep(digest, keeping) => self.keep(digest, keeping)?,
            Task::Undo { name, dry_run } => committed::undo(self, &name, dry_run)?,
        }
        Ok(0)
    }

    fn retrieve(&mut self, source: Source, expect: Expectations) -> Result<Verified, Error> {
        let stored = Stored::retrieve(self, source, &expect)?;
        let Expectations { requirements, documents, .. } = expect;
        Verified::new(self, stored, Grounds { requirements, documents, ..Grounds::default() })
    }

    fn decide(
        &mut self,
        verified: Verified,
        purpose: Purpose,
        proposal: Option<&Proposal>,
    ) -> Result<Decided, Error> {
        let inspected = Inspected::new(self, verified, proposal)?;
        Decided::new(self, inspected, purpose)
    }

    /// Authorises and releases `proposal`, and then whatever a rehearsal leads to.
    fn carry_out(
        &mut self,
        mut decided: Decided,
        mut proposal: Proposal,
        mut consent: Consent,
        dry_run: bool,
        output: &Output,
    ) -> Result<u8, Error> {
        loop {
            decided = decided.with_rehearsal(self, &proposal)?;
            if dry_run && proposal.change_set().is_some() {
                self.file(&decided, proposal)?;
                return Ok(decided.exit_code());
            }
            let given = consent.take_for(&proposal, &self.receipt);
            let authorized = match Authorized::new(self, decided, &proposal, given, output)? {
                Ok(authorized) => authorized,
                Err(waiting) => {
                    return self.file(&waiting.decided, proposal).and(Err(waiting.error));
                }
            };
            let Some(next) = released::release(self, &authorized, output)? else { return Ok(0) };
            // What allowed the rehearsal allows nothing further.
            let receipt = &mut self.receipt;
            receipt.rehearsal_authorization = receipt.authorization.take();
            (decided, proposal) = (authorized.into_decided(), next);
        }
    }

    /// A job that judges something for this one. It asks nobody, and its receipt is never stored.
    fn for_part(&self, source: Untrusted) -> Job<'a> {
        let Receipt { operation, policy_snapshot_digest, audit_override, id, .. } = &self.receipt;
        let receipt = Receipt::new(id.clone(), *operation, *policy_snapshot_digest);
        Job {
            gate: self.gate,
            receipt: Receipt { source, audit_override: audit_override.clone(), ..receipt },
            copy: None,
            statement: None,
            scope: Scope { deadline: None, whole_graph: false, ..self.scope.clone() },
            audit_override: false,
            issued: None,
            pending: false,
            ports: Vec::new(),
            is_part: true,
            downloads: HashMap::new(),
            clean: Rc::clone(&self.clean),
        }
    }

    fn open_output(&self, path: &std::path::Path, replace: Replace) -> Result<Destination, Error> {
        let destination = Destination::open(path, replace, &self.gate.home.private_paths())?;
        self.refuse_receipt_path(&destination)?;
        // Found out later, an unwritable folder would cost a download or an approval.
        destination.stage()?;
        Ok(destination)
    }

    fn refuse_receipt_path(&self, destination: &Destination) -> Result<(), Error> {
        let mut records = self.copy.iter().chain(self.statement.iter().map(|(file, _)| file));
        if records.any(|record| record.path() == destination.path()) {
            let cause = "two of --output, --receipt and --export-intoto name the same file";
            return Err(Error::Usage(crate::Fault::new("same_file", cause, "Name two files.")));
        }
        Ok(())
    }
}
