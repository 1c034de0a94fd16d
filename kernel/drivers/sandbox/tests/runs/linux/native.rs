//! The native artifact: makes the system calls that a shell cannot, and panics on a surprise.
//!
//! Each call is aimed at a canary, or has arguments with which it would do nothing.

#![allow(unsafe_code)]

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    net::TcpStream,
    os::{
        fd::AsRawFd,
        unix::{fs::MetadataExt, net::UnixStream},
    },
    thread,
    time::Duration,
};

use libc::*;

/// Makes a raw call, and gives its errno or 0.
macro_rules! call {
    ($number:expr $(, $argument:expr)*) => { raw($number, &[$($argument as c_long),*]) };
}

pub fn main(arguments: &[String]) {
    match arguments[0].as_str() {
        "state" => state(),
        "metadata" => metadata(&arguments[1]),
        "ownership" => ownership(&arguments[1]),
        "sockets" => sockets(&arguments[1]),
        "process" => process(arguments[1].parse().unwrap()),
        "kernel" => kernel(),
        "hop" => hop(),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: this is the 32-bit `getpid`, which touches no memory.
        "i386" => unsafe { std::arch::asm!("int 0x80", inout("eax") 20 => _, clobber_abi("C")) },
        other => panic!("no such role: {other}"),
    }
}

fn raw(number: c_long, arguments: &[c_long]) -> c_int {
    let [a, b, c, d, e, f] = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    // SAFETY: callers pass null, or pointers to live values of the size that the call expects.
    let result = unsafe { syscall(number, a, b, c, d, e, f) };
    if result < 0 { io::Error::last_os_error().raw_os_error().unwrap() } else { 0 }
}

fn state() {
    let open: Vec<_> = (0..1024).filter(|&fd| call!(SYS_fcntl, fd, F_GETFD) == 0).collect();
    print!("{}", fs::read_to_string("/proc/self/status").unwrap());
    println!("descriptors {open:?}");
    println!("core {:?}", rustix::process::getrlimit(rustix::process::Resource::Core).maximum);
}

/// Every way to set a mode or a time works on its own file, and none on the canary.
fn metadata(canary: &str) {
    fs::write("own", "").unwrap();
    for (name, expected) in [("own", 0), (canary, EPERM)] {
        let (file, path) = (File::open(name).unwrap(), CString::new(name).unwrap());
        let (fd, path) = (file.as_raw_fd(), path.as_ptr());
        let changed = |errno, field: fn(&fs::Metadata) -> i64, value| {
            assert_eq!(errno, expected, "setting {value} on {name}");
            assert_eq!(field(&file.metadata().unwrap()) == value, expected == 0);
        };
        let mode = |errno, value| changed(errno, |file| (file.mode() & 0o777).into(), value);
        let time = |errno, value| changed(errno, |file| file.mtime_nsec() + file.mtime(), value);
        let times: [i64; 4] = [1, 2, 30, 4];

        mode(call!(SYS_fchmod, fd, 0o601), 0o601);
        mode(call!(SYS_fchmodat, AT_FDCWD, path, 0o602), 0o602);
        mode(call!(452, fd, c"".as_ptr(), 0o603, AT_EMPTY_PATH), 0o603);
        time(call!(SYS_utimensat, AT_FDCWD, path, times.as_ptr()), 34);
        time(call!(SYS_utimensat, fd, 0, times.map(|part| part * 2).as_ptr()), 68);
        #[cfg(target_arch = "x86_64")]
        {
            mode(call!(SYS_chmod, path, 0o605), 0o605);
            time(call!(SYS_utimes, path, times.as_ptr()), 4030);
            time(call!(SYS_utime, path, times.as_ptr()), 2);
            time(call!(SYS_futimesat, AT_FDCWD, path, times.as_ptr()), 4030);
        }

        ownership(name);
        assert_eq!(call!(SYS_ioctl, fd, FS_IOC_SETFLAGS, times.as_ptr()), ENOTTY);
    }
    assert_eq!(call!(SYS_fchmodat, AT_FDCWD, 1, 0o600), EFAULT);
    assert_eq!(call!(SYS_fchmodat, AT_FDCWD, c"absent".as_ptr(), 0o600), ENOENT);
    assert_eq!(call!(SYS_fchmod, 999, 0o600), EBADF);
}

/// Extended attributes are refused, and a change of owner only seems to work.
fn ownership(name: &str) {
    let (file, path) = (File::open(name).unwrap(), CString::new(name).unwrap());
    let (fd, path, attribute) = (file.as_raw_fd(), path.as_ptr(), c"user.canary".as_ptr());
    assert_eq!(call!(SYS_setxattr, path, attribute, attribute, 1), EOPNOTSUPP);
    assert_eq!(call!(SYS_fsetxattr, fd, attribute, attribute, 1), EOPNOTSUPP);
    assert_eq!(call!(463, AT_FDCWD, path), ENOSYS, "setxattrat");
    assert_eq!(call!(SYS_fchown, fd, 12345, -1), 0);
}

/// Prints the kinds of socket that the sandbox let through.
fn sockets(tcp: &str) {
    let errno = |error: Option<io::Error>| error.map_or(0, |error| error.raw_os_error().unwrap());
    let mut pair = [0; 2];
    let attempts = [
        ("tcp", errno(TcpStream::connect(tcp).err())),
        ("udp", call!(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC)),
        ("ipv6", call!(SYS_socket, AF_INET6, SOCK_STREAM)),
        ("unix", errno(UnixStream::connect("socket").err())),
        ("unix-high-bits", call!(SYS_socket, 1_i64 << 32 | AF_UNIX as i64, SOCK_STREAM)),
        ("mptcp", call!(SYS_socket, AF_INET, SOCK_STREAM, IPPROTO_MPTCP)),
        ("sctp", call!(SYS_socket, AF_INET, SOCK_SEQPACKET)),
        ("netlink", call!(SYS_socket, AF_NETLINK, SOCK_DGRAM)),
        ("vsock", call!(SYS_socket, AF_VSOCK, SOCK_STREAM)),
        ("stream-pair", call!(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, pair.as_mut_ptr())),
        ("datagram-pair", call!(SYS_socketpair, AF_UNIX, SOCK_DGRAM, 0, pair.as_mut_ptr())),
        ("raw-pair", call!(SYS_socketpair, AF_UNIX, SOCK_RAW, 0, pair.as_mut_ptr())),
    ];
    let allowed = attempts.iter().filter(|(_, errno)| *errno != EACCES).map(|(name, _)| *name);
    print!("{}", allowed.collect::<Vec<_>>().join(" "));
}

fn process(pid: pid_t) {
    let zeros = [0u64; 16];
    assert_eq!(call!(SYS_ptrace, PTRACE_PEEKDATA, pid), EPERM);
    assert_eq!(call!(SYS_process_vm_readv, pid), EPERM);
    assert_eq!(call!(SYS_prlimit64, pid, RLIMIT_CORE, zeros.as_ptr()), EPERM);
    assert_eq!(call!(SYS_setpriority, PRIO_PROCESS, pid, 19), EPERM);
    assert_eq!(call!(SYS_setpriority, PRIO_PGRP, 0, 19), EPERM);
    assert_eq!(call!(SYS_ioprio_set, 1, pid), EPERM);
    assert_eq!(call!(SYS_sched_setscheduler, pid, SCHED_IDLE, zeros.as_ptr()), EPERM);
    assert_eq!(call!(SYS_sched_setaffinity, pid, 128, zeros.as_ptr()), EPERM);
}

/// Unfiltered, these would fail in another way or succeed.
fn kernel() {
    #[rustfmt::skip]
    let calls = [
        SYS_keyctl, SYS_add_key, SYS_request_key, SYS_io_uring_setup, SYS_pidfd_getfd, SYS_bpf,
        SYS_perf_event_open, SYS_mount, SYS_umount2, SYS_setns, SYS_shmctl, SYS_semctl, SYS_msgctl,
        SYS_mq_open,
    ];
    for number in calls {
        assert_eq!(call!(number, -1, -1, -1), EPERM, "call {number}");
    }
    assert_eq!(call!(SYS_unshare, CLONE_NEWUSER), EPERM);
    assert_eq!(call!(SYS_clone, CLONE_NEWUSER | CLONE_FS), EPERM);
    assert_eq!(call!(SYS_clone3), ENOSYS);
    assert_eq!(call!(SYS_inotify_init1), ENOSYS);
    assert_eq!(call!(SYS_getpid | 1 << 30), ENOSYS, "x32");
    for request in [TIOCSTI as i64, TIOCLINUX as i64, TIOCSTI as i64 | 1 << 32] {
        assert_eq!(call!(SYS_ioctl, 0, request), EPERM);
    }
    let listener = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    assert_eq!(call!(SYS_seccomp, SECCOMP_SET_MODE_FILTER, listener), EPERM);

    // Threads and child processes still start.
    thread::spawn(|| ()).join().unwrap();
    assert!(std::process::Command::new("true").status().unwrap().success());
}

/// Leaves one process that holds a lock, and moves to a new id and session again and again.
fn hop() {
    let lock = File::create("lock").unwrap();
    lock.lock().unwrap();
    // SAFETY: this process has one thread.
    let is_parent = || unsafe { fork() } != 0;
    if is_parent() {
        return thread::sleep(Duration::from_millis(20));
    }
    for _ in 0..20_000 {
        if is_parent() {
            call!(SYS_exit_group);
        }
        call!(SYS_setsid);
    }
    println!("outran the supervisor");
}
