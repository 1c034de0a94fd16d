//! Which system calls are refused, and why.

use std::{collections::BTreeMap, ffi::c_long, ops::RangeInclusive};

use libc::*;
use seccompiler::{
    BackendError, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, Ge, Le, MaskedEq, Ne},
    SeccompCondition, SeccompRule,
};

/// Calls, each with the cases in which it matches. No case at all means always.
pub type Calls = BTreeMap<c_long, Vec<SeccompRule>>;
type Result<T> = std::result::Result<T, BackendError>;

/// `mseal`, the newest call that these rules were checked against. The next are `setxattrat`
/// and its kin, which need rules before this can be raised.
pub const NEWEST: u32 = 462;

/// The same on every architecture, though `libc` does not name it on all of them.
pub const SYS_FCHMODAT2: c_long = 452;

/// Ways out of the sandbox, and parts of the kernel that no installer needs.
pub fn forbidden() -> Result<Calls> {
    #[rustfmt::skip]
    let mut calls = always(&[
        // The person's keyrings are not files, so Landlock does not guard them.
        SYS_keyctl, SYS_add_key, SYS_request_key,
        // io_uring opens sockets and changes files without passing through seccomp.
        SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register,
        // Other processes' memory and descriptors.
        SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd, SYS_kcmp,
        SYS_process_madvise, SYS_process_mrelease, SYS_migrate_pages, SYS_move_pages,
        // The usual raw material of kernel exploits, and the kernel's log.
        SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog,
        // Mounts, other namespaces and file handles change what a path means.
        SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_open_tree, SYS_move_mount,
        SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick, SYS_mount_setattr, SYS_setns,
        SYS_open_by_handle_at,
        // System V objects and message queues are shared with the host, and outlive the run.
        SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
        SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink,
        // Running the machine. These need a capability too; this is the second lock.
        SYS_init_module, SYS_finit_module, SYS_delete_module, SYS_kexec_load, SYS_reboot,
        SYS_swapon, SYS_swapoff, SYS_acct, SYS_quotactl, SYS_quotactl_fd, SYS_settimeofday,
        SYS_clock_settime, SYS_sethostname, SYS_setdomainname, SYS_vhangup,
    ]);

    // A new user namespace hands out capabilities, and the other kinds come with it.
    #[rustfmt::skip]
    let namespaces = [
        CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC, CLONE_NEWUTS,
        CLONE_NEWCGROUP, CLONE_NEWTIME,
    ];
    for call in [SYS_clone, SYS_unshare] {
        let cases = namespaces.iter().map(|&flag| has_flag(0, flag as u64));
        calls.insert(call, cases.collect::<Result<_>>()?);
    }

    // The same user may starve any of their processes, the supervisor too. 0 means "myself".
    for call in [
        SYS_prlimit64,
        SYS_sched_setaffinity,
        SYS_sched_setattr,
        SYS_sched_setparam,
        SYS_sched_setscheduler,
    ] {
        calls.insert(call, vec![when(0, Ne, 0)?]);
    }
    // These also take a whole group or user, and number "one process" differently.
    for (call, one_process) in [(SYS_setpriority, 0), (SYS_ioprio_set, 1)] {
        calls.insert(call, vec![when(0, Ne, one_process)?, when(1, Ne, 0)?]);
    }

    // Typing into a terminal, taking the console's output, and loading line disciplines.
    let requests = [TIOCSTI, TIOCLINUX, TIOCCONS, TIOCSETD].map(|one| when(1, Eq, one as _));
    calls.insert(SYS_ioctl, requests.into_iter().collect::<Result<_>>()?);

    // With a listener of its own, it could answer in the supervisor's place.
    calls.insert(SYS_seccomp, vec![has_flag(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)?]);
    Ok(calls)
}

/// Calls that programs do without when the kernel seems to lack them.
pub fn absent() -> Calls {
    always(&[
        // Its flags are in memory, where a filter cannot look. Callers fall back on `clone`.
        SYS_clone3,
        // Watching a folder reports the names in it, and Landlock does not stop that.
        SYS_inotify_init1,
        #[cfg(target_arch = "x86_64")]
        SYS_inotify_init,
        SYS_fanotify_init,
    ])
}

/// All requests but those for terminals and sockets: file systems have many that change a file
/// through a read-only descriptor.
pub fn ioctls() -> Result<Calls> {
    let terminal = 0x5400..=0x54ff;
    let socket = 0x8900..=0x89ff;
    let set_termios2 = 0x402c_542b..=0x402c_542d;
    let get_termios2 = 0x802c_542a..=0x802c_542a;
    let unlock_pty = 0x4004_5431..=0x4004_5431;
    let number_of_pty = 0x8004_5430..=0x8004_5430;
    let allowed = [terminal, socket, unlock_pty, set_termios2, number_of_pty, get_termios2];
    Ok(Calls::from([(SYS_ioctl, outside(1, &allowed)?)]))
}

/// Every socket, or with `network` all but TCP and UDP over IPv4 and IPv6.
pub fn sockets(network: bool) -> Result<Calls> {
    let only = |value: c_int| value as u64..=value as u64;
    let mut calls = Calls::new();
    if network {
        let families = outside(0, &[only(AF_INET), only(AF_INET6)])?;
        // Naming the protocols leaves out MPTCP, SCTP and the like, which firewalls often miss.
        let protocols = outside(2, &[only(0), only(IPPROTO_TCP), only(IPPROTO_UDP)])?;
        let types = other_types(&[SOCK_STREAM, SOCK_DGRAM])?;
        calls.insert(SYS_socket, [families, protocols, types].concat());
    } else {
        calls.extend(always(&[SYS_socket, SYS_bind, SYS_connect]));
    }
    // A connected pair reaches only itself. One of datagrams can send to any socket by name.
    let types = other_types(&[SOCK_STREAM, SOCK_SEQPACKET])?;
    calls.insert(SYS_socketpair, [outside(0, &[only(AF_UNIX)])?, types].concat());
    Ok(calls)
}

/// Every socket but a Unix one that connects.
pub fn all_but_unix_clients() -> Result<Calls> {
    let mut calls = sockets(false)?;
    calls.remove(&SYS_connect);
    calls.insert(SYS_socket, outside(0, &[AF_UNIX as u64..=AF_UNIX as u64])?);
    Ok(calls)
}

/// All sockets but those that a network namespace holds in: TCP, UDP, the netlink kind that
/// lists interfaces, and with `unix` those too.
pub fn contained_sockets(unix: bool) -> Result<Calls> {
    let only = |value: c_int| value as u64..=value as u64;
    let families = [AF_UNIX, AF_INET, AF_INET6, AF_NETLINK].map(only);
    let mut cases = outside(0, &families[usize::from(!unix)..])?;
    cases.extend(outside(2, &[only(0), only(IPPROTO_TCP), only(IPPROTO_UDP)])?);
    let other_netlink = vec![test(0, Eq, AF_NETLINK as u64)?, test(2, Ne, NETLINK_ROUTE as u64)?];
    cases.push(SeccompRule::new(other_netlink)?);

    // Without naming a protocol, this type is SCTP.
    for family in [AF_INET, AF_INET6] {
        let packets = test(1, MaskedEq(0xf), SOCK_SEQPACKET as u64)?;
        cases.push(SeccompRule::new(vec![test(0, Eq, family as u64)?, packets])?);
    }

    let mut calls = sockets(true)?;
    calls.insert(SYS_socket, cases);
    if unix {
        calls.insert(SYS_socketpair, outside(0, &[only(AF_UNIX)])?);
    }
    Ok(calls)
}

/// Every way to give a file the setuid or setgid bit.
pub fn set_id_modes() -> Result<Calls> {
    let mut modes = vec![
        (SYS_fchmod, 1),
        (SYS_fchmodat, 2),
        (SYS_FCHMODAT2, 2),
        (SYS_mknodat, 2),
        (SYS_openat, 3),
    ];
    #[cfg(target_arch = "x86_64")]
    modes.extend([(SYS_chmod, 1), (SYS_mknod, 1), (SYS_creat, 1), (SYS_open, 2)]);
    let cases = |mode| Ok(vec![has_flag(mode, S_ISUID.into())?, has_flag(mode, S_ISGID.into())?]);
    modes.into_iter().map(|(call, mode)| Ok((call, cases(mode)?))).collect()
}

/// Landlock does not see these. They seem to succeed, because `tar` and `cp -p` insist.
pub fn ownership() -> Calls {
    always(&[
        SYS_fchown,
        SYS_fchownat,
        #[cfg(target_arch = "x86_64")]
        SYS_chown,
        #[cfg(target_arch = "x86_64")]
        SYS_lchown,
    ])
}

/// Landlock does not see these either. Programs cope with a file system that has none.
#[rustfmt::skip]
pub fn extended_attributes() -> Calls {
    always(&[
        SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr,
        SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
        SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr,
        SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    ])
}

pub fn always(calls: &[c_long]) -> Calls {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

/// The cases in which `argument` is in none of the ranges, which must ascend.
fn outside(argument: u8, allowed: &[RangeInclusive<u64>]) -> Result<Vec<SeccompRule>> {
    let mut cases = Vec::new();
    let mut gap = 0;
    for range in allowed {
        if gap < *range.start() {
            let ends = vec![test(argument, Ge, gap)?, test(argument, Le, range.start() - 1)?];
            cases.push(SeccompRule::new(ends)?);
        }
        gap = range.end() + 1;
    }
    cases.push(when(argument, Ge, gap)?);
    Ok(cases)
}

/// A socket's type is the low four bits of an argument that also carries flags.
fn other_types(allowed: &[c_int]) -> Result<Vec<SeccompRule>> {
    let others = (0..16).filter(|kind| !allowed.contains(kind));
    others.map(|kind| when(1, MaskedEq(0xf), kind as u64)).collect()
}

fn has_flag(argument: u8, flag: u64) -> Result<SeccompRule> {
    when(argument, MaskedEq(flag), flag)
}

fn when(argument: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompRule> {
    SeccompRule::new(vec![test(argument, comparison, value)?])
}

/// Compares 32 bits, as the kernel does for these arguments: high bits must not dodge a rule.
fn test(argument: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompCondition> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)
}
