//! `fetch`, `unpack`, `run`, `approve` and `execute`: a plan, consent to it, and its release.

use std::path::{Path, PathBuf};

use arbitraitor_core::{
    Error, IoContext,
    pipeline::{Output, Task},
    plan::{Proposal, RunOptions, path_text},
    receipt::Operation,
    text::Untrusted,
};

use super::finish::{command, finish};
use crate::{
    args::{Approve, Format, Log, Running, SourceFlags},
    render::{Page, outcome, screen},
    session::{Prepared, Session, locate_receipt, usage},
};

/// A release straight from a source.
pub struct Release {
    pub operation: Operation,
    pub proposal: Proposal,
    pub approval: Option<PathBuf>,
    pub pass_only: bool,
    pub log: Option<Log>,
}

impl Release {
    pub fn new(operation: Operation, proposal: Proposal) -> Self {
        Self { operation, proposal, approval: None, pass_only: false, log: None }
    }

    pub fn run(self, session: &Session, source: &str, flags: &SourceFlags) -> Result<u8, Error> {
        let Self { operation, proposal, approval, pass_only, log } = self;
        let prepared =
            session.prepare(Some(&flags.retrieving), &flags.judging, &flags.reporting)?;
        let (source, expect) = prepared.source(source, &flags.retrieving)?;
        let streams = screen::outputs()?;
        let output = output(&prepared, &streams, log);
        let task = Task::Release {
            source,
            expect,
            proposal: proposal.clone(),
            approval,
            pass_only,
            output,
        };
        let concluded = prepared.handle(operation, task)?;
        outcome::released(&concluded.receipt).to_stderr();
        finish(&prepared, &concluded, Some(&proposal))
    }
}

pub fn approve(session: &Session, arguments: Approve) -> Result<u8, Error> {
    let prepared = session.prepare(None, &arguments.judging, &arguments.reporting)?;
    let proposal = match (&arguments.fetch_to, &arguments.unpack_to) {
        (Some(file), _) => to_file(Some(file), arguments.replace)?,
        (_, Some(folder)) => to_folder(folder)?,
        _ => to_run(session, arguments.running)?,
    };
    let receipt = locate_receipt(&prepared.home, &arguments.receipt)?;
    let in_store = std::path::absolute(&receipt)
        .is_ok_and(|path| path.starts_with(prepared.home.store().path()));
    let path =
        arguments.output.or_else(|| (!in_store).then(|| receipt.with_extension("approval.json")));
    let task = Task::Approve { receipt, proposal, standing: arguments.expires, path };
    let concluded = prepared.handle(Operation::Approve, task)?;
    if let (Some(path), Some(plan), Format::Text) =
        (&concluded.approval, &concluded.receipt.plan, prepared.reporting.format())
    {
        let mut page = Page::default();
        page.line(format_args!("Approved until {}, with id {}.", plan.expiry, plan.nonce));
        page.line(format_args!(
            "Next: {}",
            command(&prepared, &["execute", "--approval", &path.to_string_lossy()])
        ));
        page.to_stdout()?;
    }
    finish(&prepared, &concluded, None)
}

pub fn execute(
    prepared: &Prepared,
    approval: PathBuf,
    needs_network: bool,
    log: Log,
) -> Result<u8, Error> {
    let streams = screen::outputs()?;
    let output = output(prepared, &streams, Some(log));
    let concluded =
        prepared.handle(Operation::Execute, Task::Execute { approval, needs_network, output })?;
    outcome::released(&concluded.receipt).to_stderr();
    finish(prepared, &concluded, None)
}

pub fn to_file(path: Option<&Path>, replace: bool) -> Result<Proposal, Error> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => Ok(Proposal::File { path: absolute(path)?, replace }),
        None if replace => {
            Err(usage("nothing_to_replace", "--replace needs a file", "Leave it out."))
        }
        None => Ok(Proposal::Stdout),
    }
}

pub fn to_folder(path: &Path) -> Result<Proposal, Error> {
    Ok(Proposal::Folder { path: absolute(path)? })
}

pub fn to_run(session: &Session, running: Running) -> Result<Proposal, Error> {
    let config = &session.config;
    let working_dir = running.working_dir.or(config.run_in_current_dir.then(|| ".".into()));
    let variable = |text: &String| match text.split_once('=') {
        Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
        None => (text.clone(), None),
    };
    Ok(Proposal::Execute(RunOptions {
        arguments: running.arguments,
        environment: running.env.iter().map(variable).collect(),
        readable: running.fs_grant.iter().map(|path| absolute(path)).collect::<Result<_, _>>()?,
        working_dir: working_dir.as_deref().map(absolute).transpose()?,
        network: running.network || config.run_with_network,
        native: running.native,
    }))
}

fn output<'a>(
    prepared: &Prepared,
    (stdout, stderr): &'a (std::fs::File, std::fs::File),
    log: Option<Log>,
) -> Output<'a> {
    Output {
        stdout: (prepared.reporting.format() == Format::Text).then_some(stdout),
        stderr,
        log: log.and_then(|log| log.output),
    }
}

/// An approval may be executed from another folder.
fn absolute(path: &Path) -> Result<String, Error> {
    path_text(&std::path::absolute(path).cannot(format_args!("locate {}", Untrusted::from(path)))?)
}
