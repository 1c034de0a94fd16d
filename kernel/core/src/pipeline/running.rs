//! Release by execution: hands the bytes to the sandbox, and judges how that went.

use std::io;

use super::{
    Authorized, Job, Output,
    decided::refuse_unapprovable,
    traffic::{Recording, Traffic},
};
use crate::{
    Error, Fault,
    execution::{Ending, Launch, Level, Rehearsal},
    plan::{NetworkGrant, PreparedRun, ReleaseMode, RunSettings, assurance},
    receipt::Release,
    units,
};

pub(super) fn launch(
    job: &mut Job,
    authorized: &Authorized,
    prepared: &PreparedRun,
    output: &Output,
    rehearsal: Option<Rehearsal>,
    earlier: Recording,
) -> Result<Traffic, Error> {
    let settings = &job.gate.settings.run;
    if let Some(Fault { cause, remedy, .. }) = &prepared.downgrade {
        job.gate
            .person
            .note(&format!("this run is only mediated, not contained: {cause}. {remedy}"));
    }
    let log = authorized.log().map(|log| log.stage().map(|staged| (log, staged))).transpose()?;
    let (object, permit) = (authorized.inspected().stored().object(), authorized.permit());
    let payload = |out: &mut dyn io::Write| object.copy_to(permit, out, "hand over the artifact");
    let launch = Launch {
        payload: &payload,
        interpreter: prepared.interpreter.as_ref(),
        command: prepared.command.clone(),
        arguments: &authorized.plan().argument_vector,
        environment: prepared.environment.clone(),
        confinement: &prepared.confinement,
        controls: prepared.controls,
        timeout: prepared.timeout,
        output_limit: settings.output_limit,
        output: match &log {
            Some((_, staged)) => Some(staged.file()),
            // The product of an install is its review.
            None => (output.stdout.is_none() || rehearsal.is_some()).then_some(output.stderr),
        },
        interactive: job.gate.person.is_present(),
        hidden_input: settings.hidden_input && rehearsal.is_some(),
        broker: None,
        rehearsal: rehearsal.map(Rehearsal::reborrow),
    };
    let traffic = match authorized.plan().network_grants {
        NetworkGrant::Brokered => job.run_brokered(authorized, launch, earlier)?,
        _ => Traffic::none(job.gate.sandbox.run(launch)?),
    };
    let execution = traffic.recording.execution.clone().expect("it has run");
    let confinement = &prepared.confinement;
    // The label comes from what was in force, not from what was asked for.
    job.receipt.assurance_level =
        assurance(confinement.level, execution.controls, confinement.network);
    job.receipt.release = Some(match authorized.plan().release_mode {
        ReleaseMode::Rehearse => Release::Rehearse(execution),
        _ => Release::Execute(execution),
    });
    if let Some((log, staged)) = log {
        log.commit(staged, None)?;
        job.receipt.output_file = Some(log.path().into());
    }
    Ok(traffic)
}

/// Fails for a download that nobody can approve, whatever the run made of losing it.
pub(super) fn take_in(job: &mut Job, traffic: &Traffic) -> Result<(), Error> {
    job.take_in(&traffic.recording)?;
    traffic.condemned.iter().for_each(|request| job.receipt.absorb(request));
    refuse_unapprovable(&job.receipt)?;
    traffic.refusal.clone().map_or(Ok(()), Err)
}

/// Fails unless the run got all that it downloaded, and succeeded.
pub(super) fn settle(
    job: &mut Job,
    traffic: &Traffic,
    prepared: &PreparedRun,
) -> Result<(), Error> {
    take_in(job, traffic)?;
    if !traffic.unapproved.is_empty() {
        return Err(Error::NeedsApproval(Fault::new(
            "download_withheld",
            "a download was withheld from the run, because its findings need a person's review",
            "`arbitraitor install` can ask you about it, and then run the script again.",
        )));
    }
    let execution = traffic.recording.execution.as_ref().expect("it has run");
    judge(execution.ending, prepared, &job.gate.settings.run)
}

fn judge(ending: Ending, prepared: &PreparedRun, settings: &RunSettings) -> Result<(), Error> {
    let read_output = match prepared.is_for_an_installer {
        true if !prepared.confinement.network => {
            "Read its output. A command has no network and sees only the project and the system's \
             programs, unless you give it --network or --fs-grant."
        }
        true => "Read its output.",
        false => {
            "Read its output. A run has no network and none of your files, unless you give it \
             --network, --fs-grant or --working-dir. For an installer, use `arbitraitor install`."
        }
    };
    // The script meets these as ordinary errors, so the gate cannot tell that it did.
    let read_output = &*match prepared.confinement.level {
        Level::Contained => format!(
            "{read_output} If it ran out of something, raise `[exec] max_disk`, `max_memory` or \
             `max_processes`."
        ),
        _ => read_output.to_owned(),
    };
    let (name, cause, remedy) = match ending {
        Ending::Exited { code: 0 } => return Ok(()),
        Ending::Exited { code } => {
            ("run_failed", format!("it exited with code {code}"), read_output)
        }
        Ending::Signalled { signal } => {
            ("run_signalled", format!("it was ended by signal {signal}"), read_output)
        }
        Ending::TimedOut => (
            "run_timed_out",
            format!("it was stopped at the time limit of {:?}", prepared.timeout),
            match prepared.is_for_an_installer {
                true => "Raise --timeout, or `[install] timeout`.",
                false => "Raise --timeout, or `[exec] timeout`.",
            },
        ),
        Ending::OutputLimit => (
            "run_output_limit",
            format!("it was stopped at the output limit of {}", units::size(settings.output_limit)),
            "Raise `[exec] output_limit`.",
        ),
        Ending::Interrupted => ("run_interrupted", "it was interrupted".into(), "Run it again."),
        Ending::OutputFailed => {
            return Err(Error::Operational(Fault::new(
                "output_failed",
                "the run was stopped because its output could not be written",
                "Check the command or the disk that takes this output.",
            )));
        }
    };
    Err(Error::Execution(Fault::new(
        name,
        format_args!("the run did not succeed: {cause}"),
        remedy,
    )))
}
