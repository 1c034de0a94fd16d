//! Takes a script of the gate's own through the whole pipeline, in a state folder of its own.

use std::{fs, path::Path};

use arbitraitor_core::{
    Error, IoContext,
    execution::{Ending, Sandbox as _},
    pipeline::{Concluded, Output, Source, Task},
    plan::{Proposal, RunOptions, path_text},
    receipt::{Assurance, Operation, Release},
};
use arbitraitor_sandbox::System;
use serde_json::json;

use super::{Check, Clinic};
use crate::{
    absent::Absent,
    args::{Judging, Reporting},
    config::Config,
    session::Session,
};

/// It is given the path of a file that it must not be able to see.
const SCRIPT: &str = "#!/bin/sh\nif true <\"$1\"; then exit 7; fi\n";
const SAW_IT: Ending = Ending::Exited { code: 7 };

pub fn sandbox(Clinic { session, home, .. }: &Clinic) -> Result<Check, Error> {
    let folder = home.dir().child("trial")?;
    let _turn = folder.lock("lock").cannot("lock the trial's folder")?;
    let (state, canary) = (folder.path().join("state"), folder.path().join("lock"));
    let concluded = run(session, &state, &canary);
    let _ = fs::remove_dir_all(state);
    let Concluded { receipt, errors, .. } = concluded?;

    let (contains, level) = (System::new().can_contain(), receipt.assurance_level);
    let execution = match (&receipt.release, errors.first()) {
        (Some(Release::Execute(execution)), None) => execution,
        (_, Some(Error::NeedsApproval(_))) => {
            let remedy = "Use Linux 6.2 or later with Landlock and seccomp, and leave `[exec.sandbox]` at auto.";
            return Ok(Check::fail(30, "a run's files and network are not isolated", remedy));
        }
        (Some(Release::Execute(execution)), _) if execution.ending == SAW_IT => {
            let remedy = "Run nothing through the gate here, and report this with `uname -a`.";
            return Ok(Check::fail(60, "a run could read a file in your state folder", remedy));
        }
        // The usual remedy speaks of flags and output, which this run does not have.
        (Some(Release::Execute(_)), Some(error)) => {
            let remedy = "The script does next to nothing, so check the limits under `[exec]`.";
            return Ok(Check::fail(error.exit_code(), error, remedy));
        }
        (_, error) => return Err(error.cloned().expect("a run that did not happen has a cause")),
    };
    let held = execution.probes.iter().filter(|probe| probe.held).count();
    let check = match contains {
        Err(fault) => Check::warn(
            format_args!("a run is only {level}, and nothing can be installed: {fault}"),
            &fault.remedy,
        ),
        Ok(()) if level == Assurance::Contained => {
            Check::pass(format_args!("a script ran contained, and {held} probes held"))
        }
        Ok(()) => Check::pass(format_args!(
            "a script ran {level}, as configured, and could not read a file of yours"
        )),
    };
    let details = json!({ "assurance_level": level, "controls": execution.controls, "probes": execution.probes });
    Ok(check.with(details, Vec::new()))
}

/// With the user's limits and controls, and none of their policy, which could forbid any run.
fn run(own: &Session, state: &Path, canary: &Path) -> Result<Concluded, Error> {
    let mut config = Config::defaults(state.to_owned()).settled()?;
    (config.gate.run, config.load_project_config) = (own.config.gate.run.clone(), false);
    config.plugins.cache.clone_from(&own.config.plugins.cache);
    let session = Session::new(own.global.clone(), config, own.config.gate.allow_root);
    let (judging, reporting) = (Judging::default(), Reporting::default());
    let prepared = session.prepare(None, &judging, &reporting)?;
    let store = prepared.home.store();
    let (script, printed) = (store.scratch_with(SCRIPT)?, store.scratch_with("")?);
    let task = Task::Release {
        source: Source::Stdin(script),
        expect: Default::default(),
        proposal: Proposal::Execute(RunOptions {
            arguments: vec![path_text(canary)?],
            ..Default::default()
        }),
        approval: None,
        pass_only: false,
        dry_run: false,
        output: Output { stdout: None, stderr: &printed, log: None },
    };
    prepared.handle_with(&prepared.host(), &Absent::default(), Operation::Run, task)
}
