//! The last step: the authorised bytes leave, in the one form that the plan names.

use std::ops::ControlFlow;

use super::{
    Authorized, Job, Output, Target, committed, inspected::file_name, rehearsed, running,
    traffic::Recording,
};
use crate::{
    Error,
    plan::Proposal,
    plugins::{Archive, Call, Unpacked},
    receipt::Release,
    release::{TreeDestination, marks},
};

/// Returns what is to be asked for next, if this was a rehearsal.
pub(super) fn release(
    job: &mut Job,
    authorized: &Authorized,
    output: &Output,
) -> Result<Option<Proposal>, Error> {
    let (stored, permit) = (authorized.inspected().stored(), authorized.permit());
    match authorized.target() {
        Target::Stdout => {
            let mut stdout = output.stdout.expect("authorisation checked the output");
            stored.object().copy_to(permit, &mut stdout, "write to standard output")?;
            job.receipt.release = Some(Release::Stdout);
        }
        Target::File(destination) => {
            let staged = destination.stage()?;
            stored.object().copy_to(permit, &mut staged.file(), &destination.action())?;
            let origin_marked = marks::apply(staged.file(), &job.receipt.source, stored.origin());
            destination.commit(staged, Some(stored.object().digest()))?;
            job.receipt.release =
                Some(Release::File { path: destination.path().into(), origin_marked });
        }
        Target::Folder(destination) => unpack(job, authorized, destination)?,
        Target::Run(prepared) => {
            let traffic =
                running::launch(job, authorized, prepared, output, None, Recording::default())?;
            running::settle(job, &traffic, prepared)?;
        }
        Target::Rehearse(prepared, install) => {
            return rehearsed::rehearse(job, authorized, (prepared, install), output).map(Some);
        }
        Target::Commit(install, shell) => {
            committed::commit(job, authorized, (install, shell.as_deref()), output)?;
        }
    }
    Ok(None)
}

/// Members are not kept from the inspection, so the archive is unpacked again, and compared.
fn unpack(
    job: &mut Job,
    authorized: &Authorized,
    destination: &TreeDestination,
) -> Result<(), Error> {
    let (stored, inspection) =
        (authorized.inspected().stored(), authorized.inspected().inspection());
    let content = stored.object().verified_content(authorized.permit())?;
    let source = &job.receipt.source;
    let mut tree = destination.stage()?;
    let mut origin_marked = true;
    for (plugin, content_type) in &inspection.unpacked_by {
        let call = Call { content: content.clone(), content_type: *content_type, deadline: None };
        let archive = Archive { name: file_name(source.raw()), max_output: job.scope.max_expanded };
        let mut written = Ok(());
        let unpacked = job.gate.plugins.unpack(plugin, call, archive, &mut |event| {
            written = match event {
                Unpacked::Member(member) => tree.begin(member).map(|file| {
                    origin_marked &=
                        file.is_none_or(|file| marks::apply(file, source, stored.origin()));
                }),
                Unpacked::Bytes(bytes) => tree.write(&bytes),
                Unpacked::Hazard(_) => Ok(()),
            };
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        written?;
        unpacked?;
    }
    tree.commit(inspection.members_digest)?;
    job.receipt.release = Some(Release::Folder { path: destination.path().into(), origin_marked });
    Ok(())
}
