//! The supervisor's child: confines itself, step by step, then becomes the artifact.

#![allow(unsafe_code)]

pub mod files;
pub mod privileges;
pub mod signals;
pub mod syscall_rules;
pub mod syscalls;
pub mod system_paths;

use std::{
    collections::BTreeMap,
    convert::Infallible,
    ffi::{CString, OsStr, c_char},
    fs, io,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd, RawFd},
        unix::{ffi::OsStrExt, net::UnixStream},
    },
    path::Path,
    ptr,
};

use arbitraitor_core::execution::Probe;
use rustix::{
    io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd},
    process::{self, Resource, Rlimit, Signal},
    stdio, termios,
};

use super::{
    channel::{self, Descriptors, Job},
    contain::{View, probes, within_own},
    failure::{During, Failure, Step},
    supervisor::Folders,
    support,
};

/// Clear of the descriptors that scripts pick by habit, and of those that shells pick for them.
pub const SCRIPT_DESCRIPTOR: RawFd = 137;

/// What the child tells the supervisor: `Ok` once confined, with the seccomp listener if there
/// is one, and `Err` if a step fails. A successful exec closes the channel.
pub type Progress = Result<Vec<Probe>, Failure>;

/// Where the artifact runs.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    /// Among the machine's own files: it is mediated.
    Machine(&'a Folders),
    /// It is contained.
    View(&'a View),
}

/// Returns only if the artifact did not start.
pub fn become_artifact(
    job: &Job,
    given: &Descriptors,
    site: Site<'_>,
    supervisor: &UnixStream,
) -> Result<Infallible, Failure> {
    let folders @ [_, work, _] = match site {
        Site::Machine(folders) => folders.writable(),
        Site::View(view) => [&view.home, &view.work, &view.temp].map(|path| path.as_path()),
    };
    // A session of its own has no way to the person's terminal, not even /dev/tty.
    process::setsid().during(Step::Streams, "start a session")?;
    attach(&given.stdio).during(Step::Streams, "attach the standard streams")?;
    process::chdir(work).during(Step::Grant, "enter the working folder")?;

    // Whatever the gate inherited or opened would be a way around Landlock.
    close_others_on_exec().during(Step::Supervisor, "close inherited descriptors")?;

    // A script gets a path: on standard input, `read` would eat its lines.
    let script = given.interpreter.as_ref().map(|_| keep_across_exec(&given.payload));
    let script = script.transpose().during(Step::Supervisor, "hand over the script")?;
    let arguments = arguments(job, script.as_ref()).during(Step::Exec, "pass the arguments")?;
    let environment = environment(job, folders).during(Step::Exec, "pass the environment")?;

    // A core dump is written by the kernel or a system service, outside the sandbox.
    process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })
        .during(Step::Control, "forbid core dumps")?;
    // If the supervisor itself is killed, at least this process goes with it.
    process::set_parent_process_death_signal(Some(Signal::KILL))
        .during(Step::Control, "tie the run to its supervisor")?;

    let (listener, probes) = match site {
        Site::Machine(folders) => (mediate(job, given, folders)?, Vec::new()),
        Site::View(view) => (None, contain(job, given, view)?),
    };
    let listener: Vec<_> = listener.iter().map(AsFd::as_fd).collect();
    channel::send(supervisor, &Progress::Ok(probes), &listener)
        .during(Step::Supervisor, "reach the supervisor")?;

    signals::unblock_all().during(Step::Supervisor, "unblock signals")?;
    // By descriptor, so that what runs is what was hashed, whatever its path names by now.
    let program = given.interpreter.as_ref().unwrap_or(&given.payload);
    Err(execute(program, &arguments, &environment)).during(Step::Exec, "start the program")
}

/// Landlock and seccomp rely on no_new_privs, which the supervisor has set.
fn mediate(job: &Job, given: &Descriptors, folders: &Folders) -> Result<Option<OwnedFd>, Failure> {
    if job.support.landlock > 0 {
        files::restrict(job, given, folders)?;
    }
    if let Some(memory) = job.service_memory {
        let (resource, limit) = within_own(Resource::Data, memory);
        process::setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })
            .during(Step::Control, "limit memory")?;
    }
    if !job.support.seccomp {
        return Ok(None);
    }
    syscalls::restrict(job.network, job.unix_sockets, job.support.metadata)
        .during(Step::Control, "apply the seccomp filter")
}

fn contain(job: &Job, given: &Descriptors, view: &View) -> Result<Vec<Probe>, Failure> {
    privileges::renounce().during(Step::Control, "drop privileges")?;
    if job.support.landlock > 0 {
        files::restrict_to_view(job, given, &view.writable)?;
    }
    if job.support.seccomp {
        syscalls::restrict_contained(job.working_dir.is_some())
            .during(Step::Control, "apply the seccomp filter")?;
    }
    if job.service_memory.is_some() {
        syscalls::refuse_sockets().during(Step::Control, "apply the seccomp filter")?;
    }
    for (resource, limit) in view.limits {
        process::setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })
            .during(Step::Control, "limit memory and processes")?;
    }
    let probes = probes::try_all(view);
    support::check_probes(job.controls, &probes).map(|()| probes)
}

fn attach([input, output, error]: &[OwnedFd; 3]) -> rustix::io::Result<()> {
    if termios::isatty(input) {
        process::ioctl_tiocsctty(input)?;
    }
    stdio::dup2_stdin(input)?;
    stdio::dup2_stdout(output)?;
    stdio::dup2_stderr(error)
}

fn close_others_on_exec() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        let number = entry?.file_name().to_string_lossy().parse().map_err(io::Error::other)?;
        // SAFETY: this only sets a flag on a descriptor, and takes no pointer.
        if number > 2 && unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

fn keep_across_exec(payload: &OwnedFd) -> io::Result<OwnedFd> {
    let copy = fcntl_dupfd_cloexec(payload, SCRIPT_DESCRIPTOR)?;
    fcntl_setfd(&copy, FdFlags::empty())?;
    Ok(copy)
}

fn arguments(job: &Job, script: Option<&OwnedFd>) -> io::Result<Vec<CString>> {
    if job.command.is_empty() {
        return Err(io::Error::other("the program has no name"));
    }
    let path = script.map(|script| format!("/proc/self/fd/{}", script.as_raw_fd()));
    let words = job.command.iter().chain(&path).chain(&job.arguments);
    words.map(|word| Ok(CString::new(word.as_str())?)).collect()
}

fn environment(job: &Job, [home, work, temp]: [&Path; 3]) -> io::Result<Vec<CString>> {
    let mut variables = BTreeMap::from([
        ("HOME", home.as_os_str()),
        ("PWD", work.as_os_str()),
        ("TMPDIR", temp.as_os_str()),
    ]);
    variables.extend(job.environment.iter().map(|(name, value)| (&**name, OsStr::new(value))));
    variables
        .into_iter()
        .map(|(name, value)| {
            if name.is_empty() || name.contains('=') {
                return Err(io::Error::other("a variable's name is empty or holds `=`"));
            }
            Ok(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?)
        })
        .collect()
}

fn execute(program: &OwnedFd, arguments: &[CString], environment: &[CString]) -> io::Error {
    let pointers = |strings: &[CString]| -> Vec<*const c_char> {
        strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
    };
    let (arguments, environment) = (pointers(arguments), pointers(environment));
    // SAFETY: both arrays end in a null pointer, and point to C strings that outlive the call.
    unsafe { libc::fexecve(program.as_raw_fd(), arguments.as_ptr(), environment.as_ptr()) };
    io::Error::last_os_error()
}
