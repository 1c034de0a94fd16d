//! Runs an approved artifact under Landlock and seccomp, on a private terminal.
