//! Running an artifact: the kernel's side of the sandbox driver.

mod rehearsal;

use std::{collections::BTreeMap, fs::File, io, path::PathBuf, time::Duration};

pub use rehearsal::{Node, Rehearsal, SYSTEM_FOLDERS, Seed, Written};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Digest, Error, Fault,
    egress::{Broker, Denied},
    text::Untrusted,
};

/// Runs what the kernel has authorised.
pub trait Sandbox: Sync {
    /// Whether this machine can contain a run, found by making real namespaces and mounts.
    fn can_contain(&self) -> Result<(), Fault>;

    /// What this machine would enforce for `confinement`, found by probing. The plan and its
    /// risk tier are built from the answer.
    fn probe(&self, confinement: &Confinement) -> Controls;

    /// Has the system's `shell` parse `text` without running it, and returns its complaint.
    /// `None` if it has none, or if that shell is not installed. An error is no answer.
    fn syntax_error(&self, shell: &str, text: &[u8]) -> io::Result<Option<Untrusted>>;

    /// Runs the artifact, and returns once its every process has ended.
    ///
    /// An error means that none of it ran, unless it arose in capturing a rehearsal. It is an error to be unable to apply a control
    /// that `launch.controls` promises.
    fn run(&self, launch: Launch<'_>) -> Result<Execution, Error>;
}

words! {
    /// How a run is held: not at all, by Landlock and seccomp, or by namespaces and limits too.
    #[derive(Default)]
    Level { Unconfined, #[default] Mediated, Contained }
}

/// What a contained run may use up.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Bytes in all the files that it makes, beyond its seeds.
    pub disk: u64,
    /// Bytes of data in any one process.
    pub memory: u64,
    /// Processes and threads at one time.
    pub processes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { disk: 8 << 30, memory: 16 << 30, processes: 4096 }
    }
}

/// What a run may reach. An unconfined one reaches all that the user does.
#[derive(Debug, Clone, Default)]
pub struct Confinement {
    /// How it is held.
    pub level: Level,
    /// What it may use up, if it is contained.
    pub limits: Limits,
    /// Whether it may use the network (never Unix sockets): if contained, through the broker.
    pub network: bool,
    /// Canonical paths that it may read.
    pub readable: Vec<PathBuf>,
    /// A canonical folder that it may also write, to start in. Otherwise a temporary one.
    pub working_dir: Option<PathBuf>,
    /// Canonical folders whose contents stay out of reach even beneath a readable path: the
    /// gate's own state.
    pub hidden: Vec<PathBuf>,
    /// Whether to apply Landlock where the machine has it.
    pub landlock: bool,
    /// Whether to apply seccomp where the machine has it.
    pub seccomp: bool,
}

/// Writes the artifact's bytes, and fails unless they are the inspected ones.
pub type Payload<'a> = &'a (dyn Fn(&mut dyn io::Write) -> Result<(), Error> + Sync);

/// Everything about one run.
pub struct Launch<'a> {
    /// The artifact. Copy it somewhere that nothing can alter, and run that copy.
    pub payload: Payload<'a>,
    /// The interpreter, opened and hashed: execute this descriptor, never its path.
    /// Absent for a native binary.
    pub interpreter: Option<&'a File>,
    /// The interpreter's name and options, which the script's path follows; or just the native
    /// binary's name.
    pub command: Vec<String>,
    /// The artifact's own arguments.
    pub arguments: &'a [String],
    /// The whole environment, but for `HOME`, `TMPDIR` and `PWD`, which name the temporary
    /// folders unless they are given here, and the variables that lead to the broker.
    pub environment: BTreeMap<String, String>,
    /// What it may reach.
    pub confinement: &'a Confinement,
    /// What [`Sandbox::probe`] answered, and the plan promised.
    pub controls: Controls,
    /// How long it may take.
    pub timeout: Duration,
    /// How many bytes it may print.
    pub output_limit: u64,
    /// Takes all that it prints, in place of standard output and error.
    pub output: Option<&'a File>,
    /// Whether it may ask questions through the person's terminal.
    pub interactive: bool,
    /// Whether those may be for text that is not shown as it is typed, such as a password.
    pub hidden_input: bool,
    /// The way out of a contained run that has the network.
    pub broker: Option<&'a dyn Broker>,
    /// Makes a contained run a rehearsal.
    pub rehearsal: Option<Rehearsal<'a>>,
}

/// How a run went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Execution {
    /// How it ended.
    pub ending: Ending,
    /// The controls that were in force.
    pub controls: Controls,
    /// What was tried from within a contained run, just before the artifact started.
    pub probes: Vec<Probe>,
    /// What it asked for that the sandbox could only refuse, as far as that was noticed.
    pub denied: Vec<Denied>,
    /// How many bytes it printed.
    pub output_bytes: u64,
    /// How long it took.
    pub duration_ms: u64,
}

/// A live test of one control.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Probe {
    /// The name of its field in [`Controls`].
    pub control: Untrusted,
    /// What was tried.
    pub attempt: Untrusted,
    /// Whether the control held.
    pub held: bool,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Ending {
    /// It exited by itself.
    Exited {
        /// Its exit code.
        code: i32,
    },
    /// A signal from elsewhere ended it.
    Signalled {
        /// The signal's number.
        signal: i32,
    },
    /// It was stopped at the time limit.
    TimedOut,
    /// It was stopped at the output limit.
    OutputLimit,
    /// It was stopped because its output could not be delivered.
    OutputFailed,
    /// It was stopped because the gate was interrupted.
    Interrupted,
}

impl Ending {
    /// The one ending that counts as success.
    pub const SUCCESS: Self = Self::Exited { code: 0 };
}

/// Completes "it …".
impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited { code } => write!(f, "exited with code {code}"),
            Self::Signalled { signal } => write!(f, "was ended by signal {signal}"),
            Self::TimedOut => f.write_str("ran out of time"),
            Self::OutputLimit => f.write_str("printed too much"),
            Self::OutputFailed => f.write_str("lost its output"),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}

/// Each control on its own, never one "sandboxed" flag.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Controls {
    /// It reads only system files and grants, and changes only its own folders.
    pub filesystem_isolation: Enforcement,
    /// It can open no network or Unix socket. With a network grant it reaches only the broker,
    /// or if it is mediated any address, which is partial.
    pub network_isolation: Enforcement,
    /// It cannot signal or trace other processes, and none of its own outlives the run.
    pub process_tree_control: Enforcement,
    /// It holds no capability and can gain none.
    pub privilege_suppression: Enforcement,
    /// Dangerous system calls are refused.
    pub syscall_filtering: Enforcement,
    /// It cannot pass its [`Limits`].
    pub resource_limits: Enforcement,
}

/// How far a control holds.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Enforcement {
    /// In full.
    Enforced,
    /// With gaps.
    Partial,
    /// Not at all.
    #[default]
    Unavailable,
}

/// The interpreter that a plan pins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interpreter {
    /// Where it was found.
    pub path: String,
    /// Its contents.
    pub digest: Digest,
    /// The options that precede the script.
    pub options: Vec<String>,
}
