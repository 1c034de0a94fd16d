//! The one way through.
//!
//! ```text
//! source -> Stored -> Inspected -> Decided -> Authorized -> released -> signed receipt
//! ```
//!
//! Each state has its own module and private fields, so it can only be made by consuming the
//! one before. The store gives up an artifact's bytes only against the `Permit` inside
//! `Authorized`, so a release without a verdict does not compile.

mod authorized;
mod decided;
mod inspected;
mod person;
mod planned;
mod released;
mod request;
mod stored;

use std::{path::PathBuf, time::Duration};

pub(crate) use authorized::Permit;
use authorized::{Authorized, Consent};
use decided::Decided;
use inspected::Inspected;
use jiff::Timestamp;
pub use person::{Person, Question, Topic};
use planned::{Planned, Target};
pub use request::{Expectations, Output, Request, Source, Task};
use stored::Stored;

use crate::{
    Digest, Error, Home,
    approval::{self, Presented},
    execution::Sandbox,
    inspection::Scope,
    plan::{NetworkGrant, Proposal, RunSettings},
    plugins::Plugins,
    policy::{Policy, Purpose},
    receipt::{Outcome, Receipt, Status},
    release::{Destination, Replace},
    signing::{self, Kind},
};

/// The kernel with its drivers.
pub struct Gate<'a> {
    /// The user's state.
    pub home: &'a Home,
    /// The policy in force.
    pub policy: &'a Policy,
    /// The admitted plugins.
    pub plugins: &'a dyn Plugins,
    /// Runs artifacts.
    pub sandbox: &'a dyn Sandbox,
    /// Whoever is watching, if anyone.
    pub person: &'a dyn Person,
    /// Limits and lists from the configuration.
    pub settings: &'a Settings,
}

/// The configuration that the kernel itself enforces.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The largest artifact, from any kind of source.
    pub max_bytes: u64,
    /// How long an unused artifact is kept.
    pub retention: Duration,
    /// The limits and controls of a run.
    pub run: RunSettings,
    /// The ids of approvals that no longer count.
    pub revoked: Vec<String>,
    /// The digest of the project's configuration file, if one applies.
    pub project_config: Option<Digest>,
    /// The digest that the project requires. Unlike the user's pin, it earns no trust.
    pub project_pin: Option<Digest>,
    /// Whether the user has allowed the gate to run as root.
    pub allow_root: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_bytes: 4 << 30,
            retention: Duration::from_secs(90 * 86_400),
            run: RunSettings::default(),
            revoked: Vec::new(),
            project_config: None,
            project_pin: None,
            allow_root: false,
        }
    }
}

/// A finished operation.
pub struct Concluded {
    /// Its record.
    pub receipt: Receipt,
    /// The process's exit code.
    pub exit_code: u8,
    /// What stopped it, and then what kept its receipt from being stored.
    pub errors: Vec<Error>,
    /// Where its approval was written, if it issued one.
    pub approval: Option<PathBuf>,
}

impl Gate<'_> {
    /// Takes a request as far as it may go, and signs a receipt however that ends.
    pub fn handle(&self, request: Request<'_>) -> Result<Concluded, Error> {
        let mut receipt = Receipt::begin(request.operation, self.policy.digest())?;
        receipt.allow_root = self.settings.allow_root;
        receipt.project_config_digest = self.settings.project_config;
        let copy = request.receipt_copy.as_deref().map(|path| {
            Destination::open(path, Replace::Document(Kind::Receipt), &self.home.private_paths())
        });
        let mut job = Job {
            gate: self,
            receipt,
            copy: copy.transpose()?,
            scope: request.scope,
            audit_override: request.audit_override,
            issued: None,
        };
        let result = job.perform(request.task);
        Ok(job.conclude(result))
    }
}

/// One request on its way through.
struct Job<'a> {
    gate: &'a Gate<'a>,
    receipt: Receipt,
    copy: Option<Destination>,
    scope: Scope,
    audit_override: bool,
    issued: Option<PathBuf>,
}

impl Job<'_> {
    /// Returns the exit code of a task that ran to its end.
    fn perform(&mut self, task: Task<'_>) -> Result<u8, Error> {
        let Gate { home, settings, .. } = *self.gate;
        match task {
            Task::Look { source, expect } => {
                let stored = Stored::retrieve(self, source, expect)?;
                return Ok(self.decide(stored, Purpose::Inspect, None)?.exit_code());
            }
            Task::Release { source, expect, proposal, approval, pass_only, output } => {
                // What is bound to fail should do so before a long download.
                Target::open(self, &proposal)?;
                let presented = approval.map(|path| Presented::read(home, &path)).transpose()?;
                let stored = Stored::retrieve(self, source, expect)?;
                let decided = self.decide(stored, proposal.purpose(), Some(&proposal))?;
                let consent = presented.map_or(Consent::AskIfNeeded { pass_only }, Consent::from);
                let authorized = Authorized::new(self, decided, &proposal, consent, &output)?;
                released::release(self, authorized, output)?;
            }
            Task::Approve { receipt, proposal, standing, path } => {
                let earlier = home.read_signed(Kind::Receipt, &receipt)?.payload()?;
                let stored = Stored::from_receipt(self, earlier)?;
                let decided = self.decide(stored, proposal.purpose(), Some(&proposal))?;
                self.issued = Some(authorized::issue(self, decided, proposal, standing, path)?);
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
                let decided = self.decide(stored, proposal.purpose(), Some(&proposal))?;
                let authorized =
                    Authorized::new(self, decided, &proposal, presented.into(), &output)?;
                released::release(self, authorized, output)?;
            }
        }
        Ok(0)
    }

    fn decide(
        &mut self,
        stored: Stored,
        purpose: Purpose,
        proposal: Option<&Proposal>,
    ) -> Result<Decided, Error> {
        let inspected = Inspected::new(self, stored, proposal)?;
        Decided::new(self, inspected, purpose)
    }

    fn open_output(&self, path: &std::path::Path, replace: Replace) -> Result<Destination, Error> {
        let destination = Destination::open(path, replace, &self.gate.home.private_paths())?;
        self.refuse_receipt_path(&destination)?;
        // Found out later, an unwritable folder would cost a download or an approval.
        destination.stage()?;
        Ok(destination)
    }

    fn refuse_receipt_path(&self, destination: &Destination) -> Result<(), Error> {
        if self.copy.as_ref().is_some_and(|copy| copy.path() == destination.path()) {
            let cause = "--output and --receipt name the same file";
            return Err(Error::Usage(crate::Fault::new("same_file", cause, "Name two files.")));
        }
        Ok(())
    }

    /// Signs and stores the receipt as it stands. Only an authorisation is worth a sync.
    fn record(&mut self) -> Result<(), Error> {
        let Home { store, key, .. } = self.gate.home;
        self.receipt.signed_at = Timestamp::now();
        let signed = signing::seal(Kind::Receipt, &self.receipt, key);
        store.put_receipt(self.receipt.id.raw(), &signed, self.receipt.authorization.is_some())?;
        self.copy.as_mut().map_or(Ok(()), |copy| copy.write(&signed))
    }

    fn conclude(mut self, result: Result<u8, Error>) -> Concluded {
        let fault = result.as_ref().err().map(Error::fault);
        let mut exit_code = result.as_ref().map_or_else(Error::exit_code, |code| *code);
        self.receipt.outcome = Outcome {
            status: if fault.is_some() { Status::Stopped } else { Status::Completed },
            exit_code: Some(exit_code),
            error: fault.map(|fault| fault.name.into()),
            cause: fault.map(|fault| fault.cause.as_str().into()),
        };
        let mut errors = Vec::from_iter(result.err());
        if let Err(error) = self.record() {
            exit_code = errors.first().unwrap_or(&error).exit_code();
            errors.push(error);
        }
        if let Err(error) = self.gate.home.store.expire(self.gate.settings.retention) {
            tracing::debug!("old artifacts were not collected: {error}");
        }
        Concluded { receipt: self.receipt, exit_code, errors, approval: self.issued }
    }
}
