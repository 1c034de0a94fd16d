//! The command line.

mod absent;
pub mod automation;
pub mod evidence;
pub mod examples;
pub mod intel;
pub mod looking;
pub mod operating;
pub mod packages;
pub mod plugins;
pub mod rules;
mod shared;
pub mod shims;
mod spellings;
mod verifying;

use std::{ffi::OsString, path::PathBuf, time::Duration};

use arbitraitor_core::{signing::Predicate, units::parse_duration};
use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use plugins::WithJson;
pub use shared::{
    Format, Giving, Installing, Judging, Reporting, Retrieving, Running, SourceFlags,
};
pub use spellings::given;
pub use verifying::{Describing, TLOG_POLICIES, Verifying, inline_key};

/// Retrieve once, inspect, approve, release exactly those bytes, and sign a receipt.
#[derive(Parser)]
#[command(name = "arbitraitor", version, arg_required_else_help = true)]
pub struct Arguments {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Read this file in place of ~/.arbitraitor/config.toml
    #[arg(long, global = true, value_name = "FILE", env = unless_empty("ARBITRAITOR_CONFIG"))]
    pub config: Option<PathBuf>,
    /// Log more to standard error (repeat for more still)
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// Never use the terminal; what needs approval exits 21
    #[arg(long, global = true)]
    pub non_interactive: bool,
    /// Run even as root (or set ARBITRAITOR_ALLOW_ROOT=1)
    #[arg(long, global = true)]
    pub allow_root: bool,
}

// Flags are built only for the command that is given, since a scan lasts a few milliseconds.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Rehearse an installer in a sandbox, review what it changed, and commit that
    Install {
        /// An address, a path, or - for standard input
        #[arg(value_name = "SRC")]
        source: String,
        /// What to call it [default: made from SRC]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        installing: Installing,
        #[command(flatten)]
        giving: Giving,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Rehearse a command on a project's folder, review the diff, commit it, and verify it
    Apply(Box<automation::Apply>),
    /// List what is installed, or every path of one install
    List {
        /// The install
        name: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Retrieve an install's script again, and install it as before
    Upgrade {
        /// The install
        name: String,
        /// Where the script is now [default: where it was]
        #[arg(value_name = "SRC")]
        source: Option<String>,
        #[command(flatten)]
        installing: Installing,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Put back what was there before an install or an `apply`
    Undo {
        /// The install
        name: String,
        /// Only say what that would do
        #[arg(long)]
        dry_run: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Also write the signed receipt here
        #[arg(long, value_name = "PATH")]
        receipt: Option<PathBuf>,
    },
    #[command(flatten)]
    Looking(looking::Looking),
    /// Explain a receipt, or a finding's id
    Explain {
        /// A receipt's file or id, or a finding's id such as gate:web-page
        subject: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Inspect an artifact, then write it to standard output or a file
    Fetch {
        /// An address, a path, or - for standard input
        #[arg(value_name = "SRC")]
        source: String,
        /// Write this file: private, not executable, and marked with its origin
        #[arg(short, long, value_name = "PATH")]
        output: Option<PathBuf>,
        /// Replace that file if it exists
        #[arg(long, requires = "output")]
        replace: bool,
        /// Release only on pass, not on warn, and ask nobody
        #[arg(long, conflicts_with = "approval")]
        emit_on_pass: bool,
        /// Present this approval or standing grant in place of asking
        #[arg(long, value_name = "FILE")]
        approval: Option<PathBuf>,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Inspect an archive, then write its members to a folder
    Unpack {
        /// An address, a path, or - for standard input
        #[arg(value_name = "SRC")]
        source: String,
        /// The folder. Nothing in it is ever replaced
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// Present this approval or standing grant in place of asking
        #[arg(long, value_name = "FILE")]
        approval: Option<PathBuf>,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Inspect a script or binary, then run it confined
    Run {
        /// An address, a path, or - for standard input
        #[arg(value_name = "SRC")]
        source: String,
        /// Present this approval or standing grant in place of asking
        #[arg(long, value_name = "FILE")]
        approval: Option<PathBuf>,
        /// Ask at the terminal even after --non-interactive
        #[arg(long)]
        interactive: bool,
        #[command(flatten)]
        log: Log,
        #[command(flatten)]
        running: Running,
        #[command(flatten)]
        giving: Giving,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Review a request or an inspected artifact, and sign an approval for one exact plan
    Approve(Approve),
    /// Do what an approval says, from the stored bytes
    Execute(Execute),
    /// Record an address's digest or signer in the project's .arbitraitor.toml
    Pin {
        /// The address [default with --update: every pinned one]
        #[arg(required_unless_present = "update")]
        url: Option<String>,
        /// Show what behaves differently from the pinned bytes, then ask, and move the pin
        #[arg(long)]
        update: bool,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Let one artifact pass for a time, after you confirm it; or list and revoke such exceptions
    Allow(intel::Allow),
    /// Record that a finding is wrong; or list and revoke such reports
    #[command(subcommand)]
    Report(intel::Report),
    /// Update threat feeds, look indicators up in them, and submit new ones
    Intel(WithJson<intel::Intel>),
    /// List, show and reject the requests that wait for a person; revoke approvals
    Approvals(WithJson<automation::Approvals>),
    /// Serve an AI agent over the Model Context Protocol, on standard input and output
    Mcp,
    /// Start, stop and use the optional background process
    Daemon(WithJson<automation::Daemon>),
    /// List, show, verify and export receipts
    #[command(subcommand)]
    Receipt(evidence::Receipt),
    /// List, examine, hold and collect stored artifacts
    Store(evidence::Store),
    /// Check a policy file, test it against cases, or update your organisation's
    Policy(operating::Policy),
    /// Show the configuration in force, or check a file of it
    #[command(subcommand)]
    Config(operating::Config),
    /// Try everything that the gate relies on, and say how to mend what fails
    Doctor(operating::Doctor),
    /// Report on the store, the detectors, the feeds, the configuration and the daemon
    Status(operating::Status),
    /// Print a shell's completion script
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print a man page, or write them all
    Man {
        /// The command whose page is wanted [default: the gate's own]
        #[arg(value_name = "COMMAND")]
        words: Vec<String>,
        /// Write every page into this folder
        #[arg(short, long, value_name = "DIR", conflicts_with = "words")]
        output: Option<PathBuf>,
    },
    /// Run a command of curl, wget or a package manager through the gate, as its shim does
    Wrap {
        /// Have the real tool run this one call, uninspected and on record
        #[arg(long)]
        bypass: bool,
        /// The tool, and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "TOOL")]
        command: Vec<OsString>,
    },
    #[command(flatten)]
    Shims(shims::Shims),
    #[command(flatten)]
    Packages(packages::Packages),
    /// Find, install, trust and switch plugins
    Plugin(WithJson<plugins::Plugin>),
    /// Add, list and remove the signed sets that plugins are installed from
    Registry(WithJson<plugins::Registry>),
    /// List and validate YARA rules
    Rules(rules::Rules),
    /// Verify signed manifests
    Update(WithJson<plugins::Update>),
    /// Print the version
    Version {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub struct Execute {
    /// The approval or standing grant
    #[arg(long, value_name = "FILE", required_unless_present = "file")]
    pub approval: Option<PathBuf>,
    /// The same as --approval, or the id of a request that is approved
    #[arg(conflicts_with = "approval")]
    pub file: Option<PathBuf>,
    /// Refuse unless the approval grants the network
    #[arg(long)]
    pub network: bool,
    #[command(flatten)]
    pub log: Log,
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub reporting: Reporting,
}

#[derive(Args)]
pub struct Log {
    /// Write what the run prints to this new file
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Approve {
    /// A request's id or exported file, or the file or id of a receipt for the artifact
    #[arg(id = "subject", value_name = "RECEIPT_OR_ID")]
    pub receipt: String,
    /// Where to write the approval [default: beside the receipt's file, or in the state folder]
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Issue a grant that works any number of times until it expires
    #[arg(long, requires = "expires")]
    pub standing: bool,
    /// How long the grant lasts, such as 30d
    #[arg(long, value_name = "TIME", requires = "standing", value_parser = seconds)]
    pub expires: Option<Duration>,
    /// Approve writing it to this file (- for standard output), not running it
    #[arg(long, value_name = "PATH", conflicts_with_all = ["Running", "Giving", "unpack_to"])]
    pub fetch_to: Option<PathBuf>,
    /// With --fetch-to, approve replacing what that file holds now
    #[arg(long, requires = "fetch_to")]
    pub replace: bool,
    /// Approve unpacking it into this folder, not running it
    #[arg(long, value_name = "DIR", conflicts_with_all = ["Running", "Giving"])]
    pub unpack_to: Option<PathBuf>,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub giving: Giving,
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub reporting: Reporting,
}

fn predicate() -> impl TypedValueParser<Value = Predicate> {
    let names = <Predicate as strum::VariantNames>::VARIANTS;
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Predicate>())
}

/// An empty variable counts as unset, where clap would take it for a flag without its value.
fn unless_empty(variable: &'static str) -> Option<&'static str> {
    std::env::var_os(variable).is_none_or(|value| !value.is_empty()).then_some(variable)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text, Duration::from_secs(1))
}

#[test]
fn the_command_line_is_consistent() {
    <Arguments as clap::CommandFactory>::command().debug_assert();
}
