//! The signal state of the gate and the supervisor, and the clean one that the artifact starts with.
//!
//! These are raw system calls because the C library will not touch the signals that it
//! reserves, and leaves them ignored in the processes that it spawns.

#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_long},
    io,
    os::fd::{FromRawFd, OwnedFd, RawFd},
    ptr,
};

/// The kernel's signal set: one bit for each signal.
type Set = u64;
const SET_SIZE: usize = size_of::<Set>();

/// Blocks every signal and gives it its default action, since an ignored one stays ignored
/// across exec. Returns a descriptor that is readable while one of `watched` is pending.
pub fn reset_and_watch(watched: &[c_int]) -> io::Result<OwnedFd> {
    set_mask(Set::MAX)?;
    let mut changeable = (1..=64).filter(|signal| ![libc::SIGKILL, libc::SIGSTOP].contains(signal));
    changeable.try_for_each(reset)?;
    let set: Set = watched.iter().map(|signal| 1 << (signal - 1)).sum();
    let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
    // SAFETY: the kernel reads SET_SIZE bytes of `set`, and returns a descriptor nobody owns.
    unsafe {
        let new = checked(libc::syscall(libc::SYS_signalfd4, -1, &raw const set, SET_SIZE, flags))?;
        Ok(OwnedFd::from_raw_fd(new as RawFd))
    }
}

/// Gives `signal` its default action.
pub fn reset(signal: c_int) -> io::Result<()> {
    let (default_action, old) = ([0u64; 4], ptr::null_mut::<u64>());
    // SAFETY: the kernel reads a `sigaction` of four words; all zeros is SIG_DFL.
    checked(unsafe {
        libc::syscall(libc::SYS_rt_sigaction, signal, &raw const default_action, old, SET_SIZE)
    })
    .map(drop)
}

/// Takes one pending signal from the descriptor of [`reset_and_watch`].
pub fn take(watcher: &OwnedFd) -> Option<c_int> {
    let mut info = [0; size_of::<libc::signalfd_siginfo>()];
    rustix::io::read(watcher, &mut info).ok()?;
    info.first_chunk().copied().map(c_int::from_ne_bytes)
}

pub fn unblock_all() -> io::Result<()> {
    set_mask(0)
}

fn set_mask(set: Set) -> io::Result<()> {
    let old = ptr::null_mut::<Set>();
    // SAFETY: the kernel reads SET_SIZE bytes of `set`, and writes nothing.
    checked(unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const set, old, SET_SIZE)
    })
    .map(drop)
}

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
