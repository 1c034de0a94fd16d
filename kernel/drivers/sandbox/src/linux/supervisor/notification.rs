//! Receives a system call that seccomp has paused, and answers it.

#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_long},
    fs::File,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::FileExt,
    },
};

use rustix::{
    fs::{Mode, OFlags, open, openat},
    io::{Errno, Result},
};

/// A paused call, and a view of the thread that made it.
pub struct Call {
    pub number: c_long,
    pub arguments: [u64; 6],
    /// The thread's folder in /proc.
    thread: OwnedFd,
}

/// The call itself never proceeds, since its arguments could change after any check of them:
/// `act` does the work on copies, and its result is the call's.
pub fn answer_next(listener: &OwnedFd, act: impl FnOnce(&Call) -> Result<()>) {
    let listener = listener.as_raw_fd();
    // SAFETY: the structure is only integers, and the kernel wants it zeroed.
    let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: this request writes one `seccomp_notif`.
    if unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request) } < 0 {
        // The caller was killed or interrupted meanwhile.
        return;
    }

    let thread = open(format!("/proc/{}", request.pid), OFlags::PATH, Mode::empty());
    // Still waiting, so the id had not passed to another process when its folder was opened.
    // SAFETY: this request reads one `u64`.
    if unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &raw const request.id) }
        < 0
    {
        return;
    }

    let (number, arguments) = (request.data.nr.into(), request.data.args);
    let outcome = thread.and_then(|thread| act(&Call { number, arguments, thread }));
    let error = outcome.err().map_or(0, |errno| -errno.raw_os_error());
    let response = libc::seccomp_notif_resp { id: request.id, val: 0, error, flags: 0 };
    // SAFETY: this request reads one `seccomp_notif_resp`. It fails only if the caller is gone.
    unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response) };
}

impl Call {
    /// What one of the caller's descriptors, or `AT_FDCWD`, refers to.
    pub fn descriptor(&self, number: c_int) -> Result<OwnedFd> {
        let link = if number == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{number}") };
        openat(&self.thread, link, OFlags::PATH, Mode::empty())
            .map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })
    }

    /// Copies a C string of at most `PATH_MAX` bytes from the caller.
    pub fn path(&self, address: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        // The read is short where the caller's mapping ends.
        let read = self.memory()?.read_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        bytes.truncate(bytes[..read].iter().position(|&b| b == 0).ok_or(Errno::NAMETOOLONG)?);
        Ok(bytes)
    }

    /// Copies `N` 64-bit integers from the caller.
    pub fn integers<const N: usize>(&self, address: u64) -> Result<[i64; N]> {
        let mut words = [[0; 8]; N];
        self.memory()?
            .read_exact_at(words.as_flattened_mut(), address)
            .map_err(|_| Errno::FAULT)?;
        Ok(words.map(i64::from_ne_bytes))
    }

    fn memory(&self) -> Result<File> {
        openat(&self.thread, "mem", OFlags::RDONLY, Mode::empty()).map(File::from)
    }
}
