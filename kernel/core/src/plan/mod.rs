//! The plan: everything that gives a release its meaning, and so everything an approval binds.

pub mod environment;
mod risk;
mod run;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;
pub(crate) use risk::{Facts, assurance};
pub use risk::{Reason, Risk, Tier};
pub(crate) use run::PreparedRun;
pub use run::{RunSettings, Use};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Digest, Error, Fault, IoContext,
    execution::{Controls, Interpreter, Level},
    files::random,
    policy::Purpose,
    project::{Steps, Terms},
    signing::canonical_digest,
    text::{Untrusted, is_noncharacter},
};

/// Far more than a person can review, and little enough for any receipt.
const MAX_PLAN: usize = 128 << 10;

/// What the user asks to have done with an artifact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "mode")]
pub enum Proposal {
    /// Write it to standard output.
    Stdout,
    /// Write it to a file.
    File {
        /// The file's absolute path.
        path: String,
        /// Whether a file that is there may be replaced.
        replace: bool,
    },
    /// Unpack it.
    Folder {
        /// The folder's absolute path.
        path: String,
    },
    /// Run it.
    Execute(RunOptions),
    /// Rehearse it, to see what it would change.
    Rehearse(Install),
    /// Make the changes that a rehearsal of it made.
    Commit {
        /// The rehearsal.
        install: Install,
        /// Its changes.
        change_set: Digest,
    },
}

/// How the user asks to have a script installed, and how far that has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Install {
    /// What to call it. If this is absent, the kernel makes a name from the source.
    pub name: Option<String>,
    /// Where an upgrade finds the script, if that takes no credential.
    pub source: Option<String>,
    /// The user's home, with no link in its path.
    pub home: String,
    /// That of the folder to start in.
    pub working_dir: String,
    /// How to run the script.
    pub run: RunOptions,
    /// The downloads that need a person's approval.
    pub downloads: BTreeSet<Digest>,
    /// The stored traffic of the last rehearsal.
    pub recording: Option<Digest>,
    /// Present if it is a command, which sees the folder that it starts in and changes only that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Steps>,
}

impl Install {
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().expect("an install is named once its script is inspected")
    }
}

/// How the user asks to have an artifact run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunOptions {
    /// Its arguments.
    pub arguments: Vec<String>,
    /// More variables. One without a value is inherited from the gate.
    pub environment: BTreeMap<String, Option<String>>,
    /// Absolute paths that it may read.
    pub readable: Vec<String>,
    /// An absolute folder to start in, which it may change.
    pub working_dir: Option<String>,
    /// Whether it may use the network.
    pub network: bool,
    /// Whether the user knows that it is a native binary.
    pub native: bool,
    /// Whether it is to have the user's own authority.
    pub unconfined: bool,
    /// For a run that is to know the user: HOME, USER, LOGNAME and SHELL.
    pub identity: BTreeMap<String, String>,
}

impl Proposal {
    pub(crate) fn purpose(&self) -> Purpose {
        match self {
            Self::Stdout | Self::File { .. } => Purpose::Fetch,
            Self::Folder { .. } => Purpose::Unpack,
            Self::Execute(_) => Purpose::Run,
            Self::Rehearse(_) | Self::Commit { .. } => Purpose::Install,
        }
    }

    /// The install that it is a step of.
    pub fn install(&self) -> Option<&Install> {
        match self {
            Self::Rehearse(install) | Self::Commit { install, .. } => Some(install),
            _ => None,
        }
    }

    /// What is to follow its commit, if it is a change to a project.
    pub fn steps(&self) -> Option<&Steps> {
        self.install()?.project.as_ref()
    }

    /// How it would run the artifact, if it would.
    pub fn run(&self) -> Option<&RunOptions> {
        match self {
            Self::Execute(run) | Self::Rehearse(Install { run, .. }) => Some(run),
            _ => None,
        }
    }

    pub(crate) fn change_set(&self) -> Option<Digest> {
        match self {
            Self::Commit { change_set, .. } => Some(*change_set),
            _ => None,
        }
    }
}

words! {
    /// The form of a release.
    ReleaseMode { Stdout, File, Folder, Execute, Rehearse, Commit }
}

words! {
    /// What a run may do on the network. Unbrokered traffic is neither limited nor inspected.
    NetworkGrant { None, Brokered, Unbrokered }
}

/// One exact release. Unknown fields are refused: a term that this version cannot compare is a
/// term that it would not enforce.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The bytes.
    pub artifact_digest: Digest,
    /// What they are for.
    pub operation: Purpose,
    /// How they leave.
    pub release_mode: ReleaseMode,
    /// What runs them. Absent for a native binary, and when nothing runs.
    pub interpreter: Option<Interpreter>,
    /// Their arguments.
    pub argument_vector: Vec<String>,
    /// The names of the variables that the user added, and whether each is inherited.
    pub environment_additions: BTreeMap<String, bool>,
    /// The whole environment, values included.
    pub environment_profile_digest: Option<Digest>,
    /// Where a run starts.
    pub working_directory_policy: Option<WorkingDirectory>,
    /// What a run may read beyond the system's own files.
    pub filesystem_grants: Vec<String>,
    /// What a run may do on the network.
    pub network_grants: NetworkGrant,
    /// The downloads that it gets although their verdict is prompt.
    pub approved_downloads: BTreeSet<Digest>,
    /// How a run is held.
    pub sandbox_level: Option<Level>,
    /// What must be enforced.
    pub sandbox_capabilities: Option<Controls>,
    /// The file or folder that they become.
    pub release_destination: Option<DestinationSpec>,
    /// The install that they are rehearsed or committed as.
    pub install_name: Option<String>,
    /// What a commit changes.
    pub change_set_digest: Option<Digest>,
    /// The project that it changes, and what follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Terms>,
    /// The policy that judged them.
    pub policy_digest: Digest,
    /// The detectors that saw them.
    pub detector_snapshot_digest: Digest,
    /// The threat feeds that they were matched against.
    pub intelligence_snapshot_digest: Digest,
    /// When consent to this plan ends.
    #[schemars(with = "String")]
    pub expiry: Timestamp,
    /// Makes it unique; also the id of its approval.
    pub nonce: String,
}

/// Where a run starts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkingDirectory {
    /// An empty folder that is removed afterwards.
    Temporary,
    /// This folder, which the run may read and change.
    Granted(String),
    /// An empty stand-in for this folder, whose changes are captured.
    Captured(String),
    /// This folder as it is, whose changes are captured.
    Shown(String),
}

/// The file or folder that a release makes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DestinationSpec {
    /// Its path, with the folder's links resolved.
    pub path: String,
    /// The contents that it replaces.
    pub replaces: Option<Digest>,
}

/// What makes one plan distinct from an otherwise equal one.
#[derive(Debug, Clone)]
pub(crate) struct Term {
    pub nonce: String,
    pub expiry: Timestamp,
}

impl Term {
    pub fn lasting(lifetime: Duration) -> Result<Self, Error> {
        let seconds = Timestamp::now().as_second().saturating_add_unsigned(lifetime.as_secs());
        Ok(Self {
            nonce: hex::encode(random::<16>().cannot("make a nonce")?),
            expiry: Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX),
        })
    }
}

impl Plan {
    /// A release to standard output, which the other forms start from.
    pub(crate) fn new([artifact, policy, detectors, feeds]: [Digest; 4], term: Term) -> Self {
        Self {
            artifact_digest: artifact,
            operation: Purpose::Fetch,
            release_mode: ReleaseMode::Stdout,
            interpreter: None,
            argument_vector: Vec::new(),
            environment_additions: BTreeMap::new(),
            environment_profile_digest: None,
            working_directory_policy: None,
            filesystem_grants: Vec::new(),
            network_grants: NetworkGrant::None,
            approved_downloads: BTreeSet::new(),
            sandbox_level: None,
            sandbox_capabilities: None,
            release_destination: None,
            install_name: None,
            change_set_digest: None,
            project: None,
            policy_digest: policy,
            detector_snapshot_digest: detectors,
            intelligence_snapshot_digest: feeds,
            expiry: term.expiry,
            nonce: term.nonce,
        }
    }

    /// The SHA-256 of its RFC 8785 form.
    pub fn digest(&self) -> Digest {
        canonical_digest(self)
    }

    /// The names of the fields in which two plans differ. It goes by the serialised form, so a
    /// field that is added later cannot be forgotten here.
    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        let [ours, theirs] = [self, other].map(|plan| serde_json::json!(plan));
        let (Some(ours), Some(theirs)) = (ours.as_object(), theirs.as_object()) else {
            unreachable!("a struct is serialised as an object")
        };
        let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
        names
            .into_iter()
            .filter(|name| ours.get(*name) != theirs.get(*name))
            // Feeds change hourly. What they say now counts through the verdict instead.
            .filter(|name| *name != "intelligence_snapshot_digest")
            .cloned()
            .collect()
    }
}

/// A plan's text is bound exactly, so what a signed document could not carry is refused.
pub(crate) fn check_signable(value: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::json!(value).to_string();
    if json.len() <= MAX_PLAN && !json.contains(is_noncharacter) {
        return Ok(());
    }
    Err(Error::Usage(Fault::new(
        "unsignable_plan",
        "the plan passes 128 KiB, in which each argument, variable and path counts twice, or holds \
         a Unicode noncharacter",
        "Put bulky input in a file, and give it with --fs-grant.",
    )))
}

/// A path as a plan holds it.
pub fn path_text(path: &std::path::Path) -> Result<String, Error> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Error::Usage(Fault::new(
            "path_not_utf8",
            format_args!(
                "{} is not UTF-8, so a plan cannot name it exactly",
                Untrusted::from(path)
            ),
            "Use a path with a UTF-8 name.",
        ))
    })
}
