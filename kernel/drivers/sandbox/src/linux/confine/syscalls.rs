//! Compiles and installs the seccomp filters.
//!
//! A seccompiler filter has one answer, so there is one for each; the kernel runs them all
//! and takes the strictest. Each kills a process that calls as another architecture.

#![allow(unsafe_code)]

use std::{
    ffi::{c_long, c_ulong},
    io,
    os::fd::{FromRawFd, OwnedFd, RawFd},
    thread,
};

use libc::{BPF_ABS, BPF_JGT, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, sock_filter};

use super::syscall_rules::{self as rules, Calls};
use crate::platform::supervisor::METADATA_CALLS;

/// Confines the calling thread. With `metadata`, returns the listener on which the supervisor
/// is asked to change modes and times.
pub fn restrict(network: bool, unix: bool, metadata: bool) -> io::Result<Option<OwnedFd>> {
    let mut listener = None;
    if metadata {
        listener = Some(listen(&ask_supervisor(rules::always(METADATA_CALLS))?)?);
    }
    let sockets = if unix { rules::all_but_unix_clients() } else { rules::sockets(network) };
    refuse_the_rest(sockets.map_err(io::Error::other)?)?;
    Ok(listener)
}

/// Confines the calling thread within namespaces. A `real_folder` that it may write could hold
/// the machine's sockets, and would keep a setuid file.
pub fn restrict_contained(real_folder: bool) -> io::Result<()> {
    if real_folder {
        refuse(rules::set_id_modes().map_err(io::Error::other)?, libc::EPERM)?;
        // Its mode is in memory, where a filter cannot look.
        refuse(rules::always(&[libc::SYS_openat2]), libc::ENOSYS)?;
    }
    refuse_the_rest(rules::contained_sockets(!real_folder).map_err(io::Error::other)?)
}

/// Takes away even the sockets that namespaces would hold in.
pub fn refuse_sockets() -> io::Result<()> {
    refuse(rules::sockets(false).map_err(io::Error::other)?, libc::EACCES)
}

fn refuse_the_rest(sockets: Calls) -> io::Result<()> {
    install(&refuse_unknown(), 0)?;
    refuse(rules::ownership(), 0)?;
    refuse(rules::extended_attributes(), libc::EOPNOTSUPP)?;
    refuse(rules::absent(), libc::ENOSYS)?;
    refuse(rules::ioctls().map_err(io::Error::other)?, libc::ENOTTY)?;
    refuse(sockets, libc::EACCES)?;
    // Last, because it forbids adding a listener.
    refuse(rules::forbidden().map_err(io::Error::other)?, libc::EPERM)
}

pub fn can_filter() -> bool {
    works_on_a_spare_thread(|| install(&[answer(libc::SECCOMP_RET_ALLOW)], 0).map(drop))
}

/// A process can have one listener only, and some container managers have taken it.
pub fn can_listen() -> bool {
    works_on_a_spare_thread(|| listen(&[answer(libc::SECCOMP_RET_ALLOW)]).map(drop))
}

/// A filter and no_new_privs belong to one thread, and end with it.
fn works_on_a_spare_thread(attempt: fn() -> io::Result<()>) -> bool {
    let spare = thread::Builder::new().spawn(move || {
        rustix::thread::set_no_new_privs(true)?;
        attempt()
    });
    spare.is_ok_and(|spare| matches!(spare.join(), Ok(Ok(()))))
}

/// Makes `calls` do nothing and report `errno`, where 0 is success.
fn refuse(calls: Calls, errno: i32) -> io::Result<()> {
    install(&compile(calls, SeccompAction::Errno(errno.unsigned_abs()))?, 0).map(drop)
}

/// seccompiler cannot say "notify", so another answer is compiled and then exchanged.
fn ask_supervisor(calls: Calls) -> io::Result<BpfProgram> {
    let mut program = compile(calls, SeccompAction::Trace(0))?;
    for instruction in &mut program {
        if *instruction == answer(libc::SECCOMP_RET_TRACE) {
            *instruction = answer(libc::SECCOMP_RET_USER_NOTIF);
        }
    }
    Ok(program)
}

/// Calls newer than the rules look absent. So does all of x32, whose numbers have bit 30 set.
fn refuse_unknown() -> BpfProgram {
    vec![
        // The call's number is the first word of `seccomp_data`.
        sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: 0 },
        sock_filter { code: (BPF_JMP | BPF_JGT | BPF_K) as u16, jt: 0, jf: 1, k: rules::NEWEST },
        answer(libc::SECCOMP_RET_ERRNO | libc::ENOSYS.unsigned_abs()),
        answer(libc::SECCOMP_RET_ALLOW),
    ]
}

fn answer(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}

fn compile(calls: Calls, action: SeccompAction) -> io::Result<BpfProgram> {
    std::env::consts::ARCH
        .try_into()
        .and_then(|arch| SeccompFilter::new(calls, SeccompAction::Allow, action, arch))
        .and_then(BpfProgram::try_from)
        .map_err(io::Error::other)
}

fn listen(program: &[sock_filter]) -> io::Result<OwnedFd> {
    let listener = install(program, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
    // SAFETY: with that flag the result is a new descriptor, which nobody else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as RawFd) })
}

fn install(program: &[sock_filter], flags: c_ulong) -> io::Result<c_long> {
    let program = libc::sock_fprog {
        len: program.len().try_into().map_err(io::Error::other)?,
        filter: program.as_ptr().cast_mut().cast(),
    };
    // SAFETY: seccompiler's `sock_filter` has the kernel's layout, and the kernel only copies
    // `len` of them from a slice that outlives the call.
    let result = unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
