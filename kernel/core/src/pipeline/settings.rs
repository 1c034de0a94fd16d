//! What the configuration tells the kernel.

use std::{path::PathBuf, time::Duration};

use crate::{
    Digest, agent::Reach, plan::RunSettings, provenance::Trust, receipt::Omitted, text::Untrusted,
};

/// The configuration that the kernel itself enforces.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The largest artifact, from any kind of source.
    pub max_bytes: u64,
    /// How long an unused artifact is kept.
    pub retention: Duration,
    /// The limits and controls of a run.
    pub run: RunSettings,
    /// The root helper, if it is not in a usual place.
    pub helper: Option<PathBuf>,
    /// The ids of approvals that no longer count.
    pub revoked: Vec<String>,
    /// The digest of the project's configuration file, if one applies.
    pub project_config: Option<Digest>,
    /// The digest that the project requires. Unlike the user's pin, it earns no trust.
    pub project_pin: Option<Digest>,
    /// The signers and digests that addresses must have.
    pub trust: Trust,
    /// Whether the user has allowed the gate to run as root.
    pub allow_root: bool,
    /// How long a request waits for a person.
    pub request_lifetime: Duration,
    /// Whether no exception lifts a check that did not finish: a floor or the project requires
    /// one, or the project has lowered a limit.
    pub gaps_stand: bool,
    /// The set whose policy applies, if an organisation's does.
    pub organisation: Option<Untrusted>,
    /// What receipts leave out.
    pub omitted: Vec<Omitted>,
    /// The folder whose project file applies.
    pub project_folder: String,
    /// If the caller is an agent, its scope.
    pub agent: Option<Reach>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_bytes: 4 << 30,
            retention: Duration::from_secs(90 * 86_400),
            run: RunSettings::default(),
            helper: None,
            revoked: Vec::new(),
            project_config: None,
            project_pin: None,
            trust: Trust::default(),
            allow_root: false,
            request_lifetime: Duration::from_secs(86_400),
            gaps_stand: false,
            organisation: None,
            omitted: Vec::new(),
            project_folder: String::new(),
            agent: None,
        }
    }
}
