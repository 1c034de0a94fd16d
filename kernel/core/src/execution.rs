//! Running an artifact: the kernel's side of the sandbox driver.

use std::{collections::BTreeMap, fs::File, io, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Digest, Error};

/// Runs what the kernel has authorised.
pub trait Sandbox {
    /// What this machine would enforce for `confinement`, found by probing. The plan and its
    /// risk tier are built from the answer.
    fn probe(&self, confinement: &Confinement) -> Controls;

    /// Runs the artifact, and returns once its every process has ended.
    ///
    /// An error means that none of it ran. It is an error to be unable to apply a control
    /// that `launch.controls` promises.
    fn run(&self, launch: Launch<'_>) -> Result<Execution, Error>;
}

/// What a run may reach.
#[derive(Debug, Clone, Default)]
pub struct Confinement {
    /// Whether it may use the network (never Unix sockets).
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
pub type Payload<'a> = &'a dyn Fn(&mut dyn io::Write) -> Result<(), Error>;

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
    /// folders unless they are given here.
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
}

/// How a run went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    /// How it ended.
    pub ending: Ending,
    /// The controls that were in force.
    pub controls: Controls,
    /// How many bytes it printed.
    pub output_bytes: u64,
    /// How long it took.
    pub duration_ms: u64,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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

/// Each control on its own, never one "sandboxed" flag.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    /// It reads only system files and grants, and changes only its own folders.
    pub filesystem_isolation: Enforcement,
    /// It can open no network or Unix socket. With a network grant: no Unix socket, so partial.
    pub network_isolation: Enforcement,
    /// It cannot signal or trace other processes, and none of its own outlives the run.
    pub process_tree_control: Enforcement,
    /// It holds no capability and can gain none.
    pub privilege_suppression: Enforcement,
    /// Dangerous system calls are refused.
    pub syscall_filtering: Enforcement,
}

/// How far a control holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interpreter {
    /// Where it was found.
    pub path: String,
    /// Its contents.
    pub digest: Digest,
    /// The options that precede the script.
    pub options: Vec<String>,
}
