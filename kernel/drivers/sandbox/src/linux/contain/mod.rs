//! A contained run's supervisor: the first process of new namespaces, which builds what the
//! run sees, starts it, and afterwards reads out what it wrote.
//!
//! The kernel ends every process of the run when this one ends, and its files with them.

mod accounts;
mod capture;
mod etc;
mod layout;
mod lend;
mod mount_table;
mod mounts;
mod namespaces;
mod network;
pub mod probes;
mod public;
mod seeds;
mod stand_ins;
mod tree;
pub mod trial;
mod view;

use std::{
    fs::File,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::Path,
    process,
};

use arbitraitor_core::execution::Ending;
use rustix::thread::CapabilitySet;
pub use tree::names;
pub use view::{View, within_own};

use self::{capture::Start, layout::Layout, namespaces::User, probes::Host, stand_ins::Refusals};
use super::{
    channel::{self, Container, Descriptors, Ended, Job, Ready, Report},
    confine::{Site, privileges},
    failure::{During, Failure, Step},
    supervisor,
};

/// Where a service finds its input.
pub const INPUT: &str = "/artifact";

pub fn supervise(
    gate: &UnixStream,
    mut job: Job,
    container: &Container,
    mut given: Descriptors,
    signals: &OwnedFd,
) -> Result<(), Failure> {
    let user = User::of_run();
    if user.replaces_root {
        lend::streams(&given.stdio).during(Step::Streams, "hand over the standard streams")?;
        lend::grants(&job);
    }
    let host = Host::observe(&job, container).during(Step::Supervisor, "read /proc")?;
    if let Some(inner) = namespaces::enter(user).during(Step::Contain, "create namespaces")? {
        drop(given);
        namespaces::wait(inner);
        process::exit(0);
    }

    // Paths are opened as the gate's user, since the run's may be unable to reach them.
    let layout = Layout::open(&job, container, &given)?;
    user.assume().during(Step::Contain, "become the run's user")?;
    let listeners = network::set_up(container.broker.as_ref())
        .during(Step::Contain, "set up the run's network")?;
    let mut view = View::build(layout, &job, container, user, host)?;

    let mut rehearsal = None;
    if container.rehearsal.is_some() {
        let refusals = Refusals::open().during(Step::Contain, "set up the stand-ins")?;
        stand_ins::put_first_on_path(&mut job.environment);
        seeds::receive(gate, &view.captured)?;
        let start = Start::record(&view).during(Step::Contain, "record the rehearsal's start")?;
        rehearsal = Some((start, refusals));
    }
    if let Some(input) = given.input.take() {
        (view.tree.file(Path::new(INPUT), 0o400, File::from(input)))
            .during(Step::Contain, "copy the artifact")?;
    }
    view.seal().during(Step::Contain, "limit the run's files")?;
    if container.broker.is_some() {
        job.environment.extend(network::variables());
    }
    // All that is left to do here is to read files whose modes the run chose.
    privileges::renounce_all_but(CapabilitySet::DAC_READ_SEARCH)
        .during(Step::Control, "drop privileges")?;

    let sockets: Vec<_> = listeners.iter().map(AsFd::as_fd).collect();
    channel::send(gate, &Ready::Ok(()), &sockets).during(Step::Supervisor, "reach the gate")?;
    drop(listeners);
    let go = channel::receive::<()>(gate).during(Step::Supervisor, "reach the gate")?;
    go.ok_or_else(|| Step::Supervisor.failed("the gate has gone"))?;

    let run = supervisor::start(&job, given, Site::View(&view))?;
    let ending = run.watch(gate, signals, None, job.timeout);
    namespaces::end_the_others();

    let denied = rehearsal.as_ref().map(|(_, refusals)| refusals.read()).unwrap_or_default();
    let ended = Ended { ending, leftover: None, probes: run.probes, denied };
    channel::send(gate, &Report::Ok(ended), &[]).during(Step::Supervisor, "reach the gate")?;
    if let (Some((start, _)), Ending::Exited { code: 0 }) = (rehearsal, ending) {
        // This fails only if the gate has stopped listening.
        let _ = capture::send(&start, &view, gate);
    }
    Ok(())
}
