//! The root helper: the same commit, run as root on what the gate sends it.

pub(crate) mod client;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod protocol;
pub(crate) mod rules;

pub use client::INSTALL;
use std::{
    fs::{self, DirBuilder, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};

use self::protocol::{Reply, Request, receive, send};
use crate::{
    Contents, Error, ErrorKind, Journal, Operation, Recovery, State,
    error::At,
    record::{Half, Record, is_pending},
};

pub(crate) const JOURNAL: &str = "/var/lib/arbitraitor";

const USAGE: &str = "\
Applies changes that Arbitraitor has approved to /etc, /opt and /usr/local.

Usage: sudo arbitraitor-helper COMMAND

Commands:
  recover    Finish a commit that was interrupted
  commit     Take a commit on standard input (Arbitraitor runs this itself)
  --help     Print this text
  --version  Print the version";

/// The whole of the `arbitraitor-helper` program.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let command = if let [command] = &arguments[..] { command.to_str() } else { None };
    let version = env!("CARGO_PKG_VERSION");
    let result = match command {
        Some("--help" | "-h") => Ok(USAGE.into()),
        Some("--version" | "-V") => {
            Ok(format!("arbitraitor-helper {version} (protocol {})", protocol::VERSION))
        }
        Some("recover") => start().map(|(journal, _)| describe(&journal.recovered())),
        Some("commit") => {
            let result = commit();
            // The gate may be gone, and the outcome stands whether or not it hears.
            let _ = send(&mut io::stdout(), &Reply::from(result.clone()));
            return if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        }
        _ => {
            let _ = writeln!(io::stderr(), "{USAGE}");
            return ExitCode::from(2);
        }
    };
    match result.and_then(|text| writeln!(io::stdout(), "{text}").at("stdout".as_ref())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "arbitraitor-helper: {error}");
            ExitCode::FAILURE
        }
    }
}

/// The shell command that makes the helper at `path` finish its half.
pub(crate) fn recovery_command(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        return format!("sudo {path} recover");
    }
    format!("sudo '{}' recover", path.replace('\'', r"'\''"))
}

/// Checks the helper's own standing and recovers. Returns the journal and the helper's path.
fn start() -> Result<(Journal, PathBuf), Error> {
    if !rustix::process::geteuid().is_root() {
        return Err(Error::new(ErrorKind::Denied, "the helper must run as root; use sudo"));
    }
    let link = Path::new("/proc/self/exe");
    let executable = rules::trusted(link)?;
    // The gate takes these too; its end closes our input, and that rolls back.
    for signal in [SIGINT, SIGHUP, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::default()).at(link)?;
    }
    let folder = Path::new(JOURNAL);
    DirBuilder::new().recursive(true).mode(0o711).create(folder).at(folder)?;
    let folder = rules::trusted(folder)?;
    // The gate must see whether a commit is pending, whatever the umask was.
    fs::set_permissions(&folder, Permissions::from_mode(0o711)).at(&folder)?;
    Ok((Journal::open(&folder)?, executable))
}

/// Serves one commit, and returns a sentence for each thing that had to be left.
fn commit() -> Result<Vec<String>, Error> {
    let (mut journal, executable) = start()?;
    if journal.recovered() != Recovery::Nothing {
        let _ = writeln!(io::stderr(), "arbitraitor-helper: {}", describe(&journal.recovered()));
    }
    send(&mut io::stdout(), &Reply::Ready { version: protocol::VERSION })?;
    let request: Request<'_> = receive(&mut io::stdin().lock())?;
    rules::check_request(&request, &executable)?;

    let half = Half::Root(request.gate.clone());
    let record = Record::new(&request.label, request.operations.into_owned(), half)?;
    let applied = journal.apply_record(record, None, &Input)?;
    let told = send(&mut io::stdout(), &Reply::Applied)
        .and_then(|()| receive::<protocol::Decision>(&mut io::stdin().lock()));
    let ended =
        if told.is_ok() || request.gate.reached() { applied.keep() } else { applied.roll_back() };
    match journal.recovered() {
        _ if is_pending(JOURNAL.as_ref()) => {
            Err(ended.err().unwrap_or(Error::new(ErrorKind::RollbackFailed, "not tidied up")))
        }
        Recovery::Left { notes, .. } => Ok(notes),
        _ => Ok(Vec::new()),
    }
}

/// The bytes that follow a request: each new file's, in order.
struct Input;

impl Contents for Input {
    fn open(&self, operation: &Operation) -> io::Result<Box<dyn Read + '_>> {
        let size = if let State::File { size, .. } = operation.after { size } else { 0 };
        Ok(Box::new(io::stdin().take(size)))
    }
}

fn describe(recovery: &Recovery) -> String {
    match recovery {
        Recovery::Nothing => "Nothing to recover.".into(),
        Recovery::RolledBack { label } => format!("Rolled back {label:?}."),
        Recovery::Completed { label } => format!("Completed {label:?}."),
        Recovery::NeedsRoot { label, command } => format!("To finish {label:?}, run: {command}"),
        Recovery::Left { label, committed, notes } => {
            let end = if *committed { "Completed" } else { "Rolled back" };
            format!("{end} {label:?}, but:\n  {}", notes.join("\n  "))
        }
    }
}
