//! What each tool does. Every operation goes through the kernel, which holds it to the scope.

use std::{
    fs::File,
    os::unix::fs::FileExt as _,
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock, RwLockWriteGuard, atomic::AtomicBool},
    time::Duration,
};

use arbitraitor_core::{
    Error, Home, IoContext,
    agent::{Reach, outside},
    inbox::{Inbox, Request},
    pipeline::{Concluded, Expectations, Output, Source, Task},
    plan::{Install, Proposal, RunOptions},
    project::Steps,
    receipt::{Operation, Receipt},
    text::Untrusted,
};
use serde_json::{Value, json};

use super::{
    results,
    tools::{self, Call},
};
use crate::{
    absent::Absent,
    args::{Judging, Reporting, Retrieving, automation::gates},
    commands::{apply, approvals::approval_of, finish::command, install},
    config::PROJECT_FILES,
    render::explanation,
    session::{Prepared, Session, is_address, usage},
};

/// The end of a run's output is where it says what went wrong.
const OUTPUT_TAIL: u64 = 2000;

pub struct Agent {
    session: Session,
    launch: PathBuf,
    is_stopping: Arc<AtomicBool>,
    /// Read while an approval is executed.
    executing: RwLock<()>,
}

impl Agent {
    pub fn new(session: Session, is_stopping: Arc<AtomicBool>) -> Result<Self, Error> {
        let launch = std::env::current_dir().cannot("find the current folder")?;
        let agent = Self { session, launch, is_stopping, executing: RwLock::default() };
        agent.scoped().map(|_| agent)
    }

    /// Waits for the executions that are under way. No other starts while the result is kept.
    pub fn finish_executions(&self) -> RwLockWriteGuard<'_, ()> {
        self.executing.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn call(&self, call: Call) -> Value {
        let result = self.scoped().and_then(|session| match call {
            Call::Inspect(it) if !is_address(&it.url) => {
                Err(usage("bad_arguments", "that is no address", "For a file, use `scan`."))
            }
            Call::Inspect(it) => self.look(&session, Operation::Inspect, &it.url, it.sha256),
            Call::Scan(it) => {
                self.look(&session, Operation::Scan, &self.path(&it.path)?, it.sha256)
            }
            Call::Explain(it) => explain(&session, it),
            Call::QueryReceipt(it) => {
                Ok(results::receipt(&own_receipt(&session, &session.home()?, &it.receipt_id)?.1))
            }
            Call::RehearseInstall(it) => self.rehearse_install(&session, it),
            Call::ProposeChange(it) => self.propose_change(session, it),
            Call::RequestApproval(it) => self.request_approval(&session, it),
            Call::ApprovalStatus(it) => with_prepared(&session, |prepared| {
                status(prepared, &own_request(&Inbox::of(&prepared.home)?, &it.request_id)?)
            }),
            Call::ExecuteApproved(it) => self.execute(session, &it.request_id),
        });
        result.unwrap_or_else(|error| results::refusal(&error))
    }

    /// The configuration as it is now, so that a narrower scope holds from the next call on.
    fn scoped(&self) -> Result<Session, Error> {
        let mut session = self.session.reloaded()?;
        session.config.confine_to_agent(&self.launch, &install::home()?)?;
        Ok(session)
    }

    /// With its leading slash, no path is taken for an address or for standard input.
    fn path(&self, text: &str) -> Result<String, Error> {
        match is_address(text) {
            true => Err(usage("scan_is_local", "`scan` never uses the network", "Use `inspect`.")),
            false => arbitraitor_core::plan::path_text(&self.launch.join(text)),
        }
    }

    fn look(
        &self,
        session: &Session,
        operation: Operation,
        source: &str,
        digest: Option<String>,
    ) -> Result<Value, Error> {
        with_prepared(session, |prepared| {
            let (source, expect) = prepared.source(source, &pinned(digest)?)?;
            self.handle(prepared, operation, |_| Task::Look { source, expect, then: None })
                .map(|(_, result)| result)
        })
    }

    fn rehearse_install(
        &self,
        session: &Session,
        call: tools::RehearseInstall,
    ) -> Result<Value, Error> {
        let source = if is_address(&call.source) { call.source } else { self.path(&call.source)? };
        let (reach, retrieving) = (reach(session), pinned(call.sha256)?);
        let folder = if reach.locate(&self.launch).is_ok() { &self.launch } else { &reach.home };
        let run = RunOptions { arguments: call.arguments, ..RunOptions::default() };
        let install =
            install::describe(None, install::repeatable(&source, &retrieving)?, run, folder)?;
        with_prepared(session, |prepared| {
            self.rehearse(
                prepared,
                Operation::Install,
                prepared.source(&source, &retrieving)?,
                install,
            )
        })
    }

    fn propose_change(
        &self,
        mut session: Session,
        call: tools::ProposeChange,
    ) -> Result<Value, Error> {
        let (top, folder) =
            reach(&session).locate(&self.launch.join(call.dir.unwrap_or_default()))?;
        let folder = apply::real_folder(&folder)?;
        // The agent chooses the folder, and must not shed the project's file by going deeper.
        let has_file = |it: &&Path| PROJECT_FILES.iter().any(|name| it.join(name).exists());
        let outermost = folder.ancestors().filter(|it| it.starts_with(top)).filter(has_file).last();
        session.config.project_folder = outermost.unwrap_or(&folder).to_owned();
        let timeout =
            call.verify_timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let steps = Steps {
            then: call.then,
            compensate: call.compensate,
            verify: gates(&call.verify)?,
            verify_timeout_ms: apply::milliseconds(timeout),
            reserved_ports: call.reserve_ports,
            volatile: call.volatile,
        };
        let run = RunOptions { network: call.network, ..RunOptions::default() };
        let (source, install) = apply::propose(&folder, &call.command, run, steps)?;
        with_prepared(&session, |prepared| {
            self.rehearse(prepared, Operation::Apply, (source, Expectations::default()), install)
        })
    }

    fn rehearse(
        &self,
        prepared: &Prepared,
        operation: Operation,
        (source, expect): (Source<'static>, Expectations),
        install: Install,
    ) -> Result<Value, Error> {
        let (proposal, approval) = (Proposal::Rehearse(install), None);
        let (pass_only, dry_run) = (false, true);
        self.handle(prepared, operation, |output| Task::Release {
            source,
            expect,
            proposal,
            approval,
            pass_only,
            dry_run,
            output,
        })
        .map(|(_, result)| result)
    }

    fn request_approval(
        &self,
        session: &Session,
        call: tools::RequestApproval,
    ) -> Result<Value, Error> {
        with_prepared(session, |prepared| {
            let inbox = Inbox::of(&prepared.home)?;
            let (receipt, earlier) = own_receipt(session, &prepared.home, &call.receipt_id)?;
            let tools::RequestApproval { arguments, network, .. } = call;
            let run = RunOptions { arguments, network, ..RunOptions::default() };
            let request = match inbox.find(earlier.id.raw())? {
                Some(_) if run != RunOptions::default() => {
                    let cause = "that plan has its arguments already, and they cannot change";
                    return Err(usage(
                        "terms_are_fixed",
                        cause,
                        "Leave them out, or propose again.",
                    ));
                }
                Some(request) => request,
                None if matches!(earlier.operation, Operation::Inspect | Operation::Scan) => {
                    let proposal = Proposal::Execute(run);
                    match self.handle(prepared, Operation::Request, |_| Task::Propose {
                        receipt,
                        proposal,
                    })? {
                        (Concluded { pending: true, receipt, .. }, _) => {
                            inbox.named(receipt.id.raw())?
                        }
                        (_, refusal) => return Ok(refusal),
                    }
                }
                None => {
                    let cause = "that call left no plan that a person could approve";
                    return Err(usage(
                        "nothing_to_approve",
                        cause,
                        "See why with `query_receipt`.",
                    ));
                }
            };
            inbox.ask(&request)?;
            status(prepared, &request)
        })
    }

    fn execute(&self, mut session: Session, id: &str) -> Result<Value, Error> {
        let _running = self.executing.read().unwrap_or_else(PoisonError::into_inner);
        let home = session.home()?;
        let inbox = Inbox::of(&home)?;
        let request = own_request(&inbox, id)?;
        let approval = approval_of(&inbox, &request)?;
        session.follow(&request);
        with_prepared(&session, |prepared| {
            self.handle(prepared, Operation::Execute, |output| Task::Execute {
                approval,
                needs_network: false,
                output,
            })
            .map(|(_, result)| result)
        })
    }

    /// What a run prints goes to a file without a name, and only its end to the agent.
    fn handle(
        &self,
        prepared: &Prepared,
        operation: Operation,
        task: impl for<'o> FnOnce(Output<'o>) -> Task<'o>,
    ) -> Result<(Concluded, Value), Error> {
        let printed = prepared.home.store().scratch().cannot("keep a run's output")?;
        let person = Absent::stopping_on(self.is_stopping.clone());
        let task = task(Output { stdout: None, stderr: &printed, log: None });
        let concluded = prepared.handle_with(&prepared.host(), &person, operation, task)?;
        let result = results::concluded(&concluded, person.into_notes(), &tail(&printed));
        Ok((concluded, result))
    }
}

fn with_prepared<T>(
    session: &Session,
    work: impl FnOnce(&Prepared) -> Result<T, Error>,
) -> Result<T, Error> {
    work(&session.prepare(None, &Judging::of_environment(), &Reporting::default())?)
}

fn reach(session: &Session) -> &Reach {
    session.config.gate.agent.as_ref().expect("every call is scoped")
}

fn pinned(digest: Option<String>) -> Result<Retrieving, Error> {
    let sha256 = digest.map(|digest| digest.parse()).transpose();
    let sha256 = sha256.map_err(|why| usage("bad_arguments", why, "Correct `sha256`."))?;
    Ok(Retrieving { sha256, ..Retrieving::default() })
}

/// The user's own receipts quote files and addresses that the agent was never given.
fn own_receipt(session: &Session, home: &Home, id: &str) -> Result<(PathBuf, Receipt), Error> {
    let path = home.store().find_receipt(id)?;
    let receipt = home.read_receipt(&path)?;
    let is_within = |origin| reach(session).check_source(&receipt.source, origin).is_ok();
    match receipt.by_agent && receipt.origin.iter().all(is_within) {
        true => Ok((path, receipt)),
        false => Err(outside("that receipt", "folders")),
    }
}

fn own_request(inbox: &Inbox, id: &str) -> Result<Request, Error> {
    Some(inbox.named(id)?)
        .filter(|it| it.by_agent)
        .ok_or_else(|| outside("that request", "folders"))
}

fn status(prepared: &Prepared, request: &Request) -> Result<Value, Error> {
    let standing = Inbox::of(&prepared.home)?.standing(request)?;
    Ok(results::request(request, &standing, command(prepared, &["approve", &request.id])))
}

fn explain(session: &Session, call: tools::Explain) -> Result<Value, Error> {
    let home = session.home()?;
    let all = session.explanations(&home)?;
    let (mut result, ids) = match (call.finding_id, call.receipt_id) {
        (Some(id), None) if explanation(&all, &id).is_some() => (json!({}), vec![id]),
        (Some(id), None) => {
            let cause = format_args!("no finding has the id `{:.80}`", Untrusted::from(id));
            return Err(usage("unknown_finding", cause, "Use an id from a result's findings."));
        }
        (None, Some(id)) => {
            let (_, receipt) = own_receipt(session, &home, &id)?;
            let ids = results::worst(&receipt).map(|found| found.id.raw().to_owned()).collect();
            (results::receipt(&receipt), ids)
        }
        _ => return Err(usage("bad_arguments", "give finding_id or receipt_id", "Give one.")),
    };
    let explained =
        |id: String| Some((id.clone(), json!(format!("{:.1000}", explanation(&all, &id)?))));
    result["explanations"] = ids.into_iter().filter_map(explained).collect();
    Ok(result)
}

fn tail(file: &File) -> String {
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = vec![0; length.min(OUTPUT_TAIL) as usize];
    let read = file.read_exact_at(&mut bytes, length.saturating_sub(OUTPUT_TAIL));
    read.map(|()| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default()
}
