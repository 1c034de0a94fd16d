//! The parts of the machine that every run may use. Paths that do not exist are passed over.

/// Programs, libraries and their data.
pub const PROGRAMS: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];

/// An allowlist, because /etc also holds keys, password hashes and registry tokens.
#[rustfmt::skip]
pub const SETTINGS: &[&str] = &[
    // The loader, and programs chosen through links.
    "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/alternatives",
    "/etc/ld-musl-x86_64.path", "/etc/ld-musl-aarch64.path",
    // The names of users, and their shells.
    "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/shells",
    // Which system this is.
    "/etc/os-release", "/etc/lsb-release", "/etc/issue", "/etc/debian_version",
    "/etc/alpine-release", "/etc/arch-release", "/etc/centos-release", "/etc/fedora-release",
    "/etc/redhat-release", "/etc/system-release",
    // Time, language, terminals and file types.
    "/etc/localtime", "/etc/timezone", "/etc/locale.alias", "/etc/locale.conf", "/etc/terminfo",
    "/etc/inputrc", "/etc/magic", "/etc/mime.types",
    // Name resolution.
    "/etc/hosts", "/etc/hostname", "/etc/host.conf", "/etc/resolv.conf", "/etc/gai.conf",
    "/etc/services", "/etc/protocols",
    // Trusted certificates, but not the private keys that are kept beside them.
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates", "/var/lib/ca-certificates", "/etc/pki/ca-trust",
    "/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies", "/etc/gnutls/config",
    // git stops if it cannot read this.
    "/etc/gitconfig",
];

/// Never all of /proc, where any process's command line can be read.
#[rustfmt::skip]
pub const KERNEL_FACTS: &[&str] = &[
    // The machine.
    "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime",
    "/proc/version", "/proc/filesystems", "/proc/sys/kernel/osrelease", "/proc/sys/kernel/ostype",
    "/proc/sys/kernel/ngroups_max", "/proc/sys/kernel/random/uuid", "/proc/sys/crypto/fips_enabled",
    "/proc/sys/vm/overcommit_memory", "/sys/devices/system/cpu",
    "/sys/kernel/mm/transparent_hugepage",
    // The first process only: a rule names a file, and later processes' do not exist yet.
    "/proc/self/auxv", "/proc/self/cgroup", "/proc/self/cmdline", "/proc/self/limits",
    "/proc/self/maps", "/proc/self/mountinfo", "/proc/self/mounts", "/proc/self/stat",
    "/proc/self/statm", "/proc/self/status",
];

/// Readable and writable. /dev/tty is the private terminal, or nothing.
pub const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// Left out of every grant: other processes, and the person's terminal.
pub const NEVER_GRANTED: &[&str] = &["/proc", "/dev/pts"];
