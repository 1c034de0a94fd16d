//! `allow` and `report`.

use std::path::Path;

use arbitraitor_core::{
    Error, IoContext as _,
    exceptions::{self, Record, State, Subject},
    pipeline::Task,
    plan::path_text,
    receipt::Operation,
    text::Untrusted,
};
use serde_json::{Value, json};

use super::{done, done_json, finish::print_errors};
use crate::{
    args::{
        Judging, Reporting,
        intel::{Allow, Output, Records, Report, Scope},
    },
    config::PROJECT_FILES,
    render::{self, Page},
    session::{Session, usage},
};

pub fn allow(session: &Session, flags: Allow) -> Result<u8, Error> {
    let Allow { digest, scope, expires, reason, output, command } = flags;
    if let Some(command) = command {
        return records(session, Operation::Allow, command);
    }
    let (Some(artifact), Some(scope), Some(term), Some(reason)) = (digest, scope, expires, reason)
    else {
        unreachable!("clap requires them")
    };
    let record = Record::new(Subject::Allow { artifact }, project(scope)?, term, &reason)?;
    carry_out(session, Operation::Allow, Task::Record(record.into()), output)
}

pub fn report(session: &Session, command: Report) -> Result<u8, Error> {
    match command {
        Report::Records(command) => records(session, Operation::Report, command),
        Report::FalsePositive { finding, sha256, scope, expires, reason, output } => {
            let finding = finding.trim();
            if !(1..=200).contains(&finding.len())
                || !finding.bytes().all(|it| it.is_ascii_graphic())
            {
                return Err(usage(
                    "bad_finding",
                    "that is no finding's id",
                    "Copy it from a report, such as shell:elevation.",
                ));
            }
            // Its plugin may be on another machine, and a rule's id is declared by nobody.
            let known = session.explanations(&session.home()?)?;
            if !known.contains_key(finding) && !finding.starts_with("yara:") {
                let id = Untrusted::from(finding);
                Page::of_note(format_args!("no plugin here reports `{id}`; check its spelling"))
                    .to_stderr();
            }
            let subject = Subject::FalsePositive { finding: finding.into(), artifact: sha256 };
            let record = Record::new(subject, project(scope)?, expires, &reason)?;
            carry_out(session, Operation::Report, Task::Record(record.into()), output)
        }
    }
}

fn records(session: &Session, operation: Operation, command: Records) -> Result<u8, Error> {
    let exceptions = operation == Operation::Allow;
    let (all, json) = match command {
        Records::List { all, json } => (all, json),
        Records::Revoke { id, output } => {
            return carry_out(session, operation, Task::Revoke { name: id, exceptions }, output);
        }
    };
    let mut records = exceptions::list(&session.home()?);
    records.retain(|it| it.is_exception() == exceptions && (all || it.state() == State::Active));
    if records.is_empty() && !json {
        let (which, what) =
            (if all { "" } else { "active " }, if exceptions { "exceptions" } else { "reports" });
        return done(Page::of_lines(&format!("There are no {which}{what}.")));
    }
    show(&records, json)
}

fn carry_out(
    session: &Session,
    operation: Operation,
    task: Task,
    output: Output,
) -> Result<u8, Error> {
    let (judging, reporting) =
        (Judging::default(), Reporting { receipt: output.receipt, ..Reporting::default() });
    let prepared = session.prepare(None, &judging, &reporting)?;
    let concluded = prepared.handle(operation, task)?;
    print_errors(&prepared, &concluded, None);
    if concluded.exit_code != 0 {
        return Ok(concluded.exit_code);
    }
    show(&concluded.receipt.exceptions, output.json)
}

fn show(records: &[Record], json: bool) -> Result<u8, Error> {
    if json {
        let with_state = |record: &Record| {
            let mut value = json!(record);
            value["state"] = json!(record.state());
            value
        };
        return done_json(&records.iter().map(with_state).collect::<Vec<Value>>());
    }
    let mut page = Page::default();
    for record in records {
        page.blank();
        page.append(render::exceptions::record(record));
    }
    done(page)
}

/// The nearest folder with a project's file or a repository, or else the current one.
fn project(scope: Scope) -> Result<Option<String>, Error> {
    if scope == Scope::User {
        return Ok(None);
    }
    let here = std::env::current_dir().cannot("find the current folder")?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    // A repository of dotfiles would make a project of the whole home.
    let is_narrow = |folder: &&Path| {
        folder.parent().is_some() && home.as_ref().is_none_or(|it| !it.starts_with(folder))
    };
    let is_root =
        |folder: &&Path| PROJECT_FILES.iter().chain(&[".git"]).any(|it| folder.join(it).exists());
    path_text(here.ancestors().take_while(is_narrow).find(is_root).unwrap_or(&here)).map(Some)
}
