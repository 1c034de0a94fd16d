//! The supervisor: starts the artifact, keeps its time limit and leaves nothing of it behind.
//!
//! It is a process of its own so that it has one thread, never waits for a reader of the
//! output, and is still there when the gate is killed.

#![allow(unsafe_code)]

mod folders;
mod metadata;
mod notification;
mod tree;

use std::{
    env,
    fs::File,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{fs::OpenOptionsExt, net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::{self, Child, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use arbitraitor_core::execution::{Ending, Probe};
pub use folders::Folders;
pub use metadata::METADATA_CALLS;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process::{DumpableBehavior, Pid},
};

use super::{
    channel::{self, Descriptors, Ended, Job, Report},
    confine::{self, Progress, Site, privileges, signals},
    contain,
    failure::{During, Failure, Step},
};

/// The `argv[0]` that makes the gate's binary a supervisor. It confers nothing: a supervisor
/// has less authority than whoever started it.
const NAME: &str = "arbitraitor-supervisor";

/// Whether this binary, started again, would become a supervisor rather than do something else.
static HAS_ENTRY: AtomicBool = AtomicBool::new(false);

pub fn enter_if_supervisor() {
    if env::args_os().next().is_none_or(|name| name != NAME) {
        HAS_ENTRY.store(true, Ordering::Relaxed);
        // Left ignored by a parent, it would have the kernel discard how each child ended. This
        // fails only for a signal that does not exist.
        let _ = signals::reset(libc::SIGCHLD);
        return;
    }
    let reported = io::stdin().as_fd().try_clone_to_owned().and_then(|gate| {
        let gate = UnixStream::from(gate);
        supervise(&gate).or_else(|failure| channel::send(&gate, &Report::Err(failure), &[]))
    });
    process::exit(i32::from(reported.is_err()));
}

/// Starts a supervisor, which waits for a [`Job`] on the returned channel.
pub fn spawn() -> io::Result<(Child, UnixStream)> {
    if !HAS_ENTRY.load(Ordering::Relaxed) {
        return Err(io::Error::other("this program never called `enter_if_supervisor`"));
    }
    let (ours, theirs) = UnixStream::pair()?;
    let child = Command::new("/proc/self/exe")
        .arg0(NAME)
        .env_clear()
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    Ok((child, ours))
}

fn supervise(gate: &UnixStream) -> Result<(), Failure> {
    let (mut given, mut job) = channel::receive::<Job>(gate)
        .during(Step::Supervisor, "receive the run")?
        .and_then(|(job, list)| Some((Descriptors::from_list(list, &job)?, job)))
        .ok_or_else(|| Step::Supervisor.failed("the run arrived incomplete"))?;

    let signals =
        signals::reset_and_watch(&[libc::SIGCHLD, libc::SIGINT, libc::SIGTERM, libc::SIGHUP])
            .during(Step::Supervisor, "take over signals")?;
    // Out of the gate's process group, so that killing the group leaves someone to clean up.
    rustix::process::setsid().during(Step::Supervisor, "leave the gate's session")?;
    if let Some(container) = job.container.take() {
        return contain::supervise(gate, job, &container, given, &signals);
    }

    // Orphans become its children, so neither setsid nor a double fork leaves the tree.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
        .during(Step::Control, "adopt the run's orphans")?;
    // It acts for the artifact, so it keeps no more authority than the artifact will have.
    privileges::renounce().during(Step::Control, "drop privileges")?;
    // Even without Landlock, the artifact cannot then read its memory or descriptors.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)
        .during(Step::Control, "protect the supervisor")?;

    let folders = Folders::create(&job)?;
    let ending = (given.input.take())
        .map_or(Ok(()), |input| offer(input, &folders.input, gate))
        .and_then(|()| start(&job, given, Site::Machine(&folders)))
        .map(|run| run.watch(gate, &signals, Some(&folders), job.timeout));
    tree::kill_all();
    let leftover = folders.remove().err().map(|error| error.to_string());
    let ended = Ended { ending: ending?, leftover, probes: Vec::new(), denied: Vec::new() };
    channel::send(gate, &Report::Ok(ended), &[]).during(Step::Supervisor, "reach the gate")
}

/// Copies a service's input to `path`, and tells the gate where that is.
fn offer(input: OwnedFd, path: &Path, gate: &UnixStream) -> Result<(), Failure> {
    (File::options().write(true).create_new(true).mode(0o400).open(path))
        .and_then(|mut copy| io::copy(&mut File::from(input), &mut copy))
        .during(Step::Folders, "copy the artifact")?;
    channel::send(gate, &Ok::<_, Failure>(path.as_os_str()), &[])
        .during(Step::Supervisor, "reach the gate")
}

/// An artifact that has started.
pub struct Run {
    first: Pid,
    listener: Option<OwnedFd>,
    pub probes: Vec<Probe>,
}

pub fn start(job: &Job, given: Descriptors, site: Site<'_>) -> Result<Run, Failure> {
    let (ours, theirs) = UnixStream::pair().during(Step::Supervisor, "create a channel")?;
    // SAFETY: this process has one thread, so its child inherits no held lock and may allocate.
    let forked = unsafe { libc::fork() };
    if forked < 0 {
        return Err(io::Error::last_os_error()).during(Step::Supervisor, "create a process");
    }
    let Some(first) = Pid::from_raw(forked) else {
        let Err(failure) = confine::become_artifact(job, &given, site, &theirs);
        let reported = channel::send(&theirs, &Progress::Err(failure), &[]);
        process::exit(if reported.is_ok() { 1 } else { 2 });
    };
    drop((theirs, given));

    let mut run = None;
    while let Some((progress, mut listener)) =
        channel::receive::<Progress>(&ours).during(Step::Supervisor, "follow the launch")?
    {
        run = Some(Run { first, listener: listener.pop(), probes: progress? });
    }
    run.ok_or_else(|| Step::Control.failed("the process died while it was being confined"))
}

impl Run {
    /// Serves the run until there is a reason to end it. A mediated one may have modes and times
    /// changed in its `folders`.
    pub fn watch(
        &self,
        gate: &UnixStream,
        signals: &OwnedFd,
        folders: Option<&Folders>,
        timeout: Duration,
    ) -> Ending {
        let started = Instant::now();
        loop {
            if let Some(ending) = tree::reap(self.first) {
                return ending;
            }
            let Some(left) = timeout.checked_sub(started.elapsed()) else {
                return Ending::TimedOut;
            };

            let mut waits =
                vec![PollFd::new(gate, PollFlags::IN), PollFd::new(signals, PollFlags::IN)];
            waits.extend(self.listener.iter().map(|listener| PollFd::new(listener, PollFlags::IN)));
            let polled = poll(&mut waits, Timespec::try_from(left).ok().as_ref());

            // The gate sends nothing more, so any event means that it has closed or died.
            if !waits[0].revents().is_empty()
                || polled.is_err_and(|error| error != Errno::INTR)
                || signals::take(signals).is_some_and(|signal| signal != libc::SIGCHLD)
            {
                return Ending::Interrupted;
            }
            if let (Some(listener), Some(folders)) = (&self.listener, folders)
                && waits[2].revents().contains(PollFlags::IN)
            {
                notification::answer_next(listener, |call| metadata::change(call, folders));
            }
        }
    }
}
