//! Runs or rehearses an approved artifact in namespaces, under Landlock and seccomp.
//!
//! A run is three processes. The *gate* seals the artifact and relays what it prints. The
//! *supervisor*, a fresh copy of the gate's binary, keeps the time limit and cleans up, even
//! after the gate is killed. Its child confines itself and becomes the artifact. For a contained
//! run the supervisor first forks into new namespaces. An unconfined run has no supervisor.

use std::{io, path::Path};

use arbitraitor_core::{
    Error, Fault,
    execution::{Confinement, Controls, Execution, Launch, Sandbox},
    text::Untrusted,
};

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod platform;
mod service;
mod syntax;

pub use service::{Line, Served, Service};

/// This machine's own means of holding a run.
///
/// A program that uses it must call [`enter_if_supervisor`] first.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct System;

impl System {
    /// Touches nothing until it is asked to probe or run.
    pub fn new() -> Self {
        Self
    }
}

impl Sandbox for System {
    fn can_contain(&self) -> Result<(), Fault> {
        platform::can_contain()
    }

    fn syntax_error(&self, shell: &str, text: &[u8]) -> io::Result<Option<Untrusted>> {
        syntax::error(shell, text)
    }

    fn probe(&self, confinement: &Confinement) -> Controls {
        platform::probe(confinement)
    }

    fn run(&self, launch: Launch<'_>) -> Result<Execution, Error> {
        platform::run(launch)
    }
}

/// Starts `service` with no network, and gives `talk` its streams and the path of its input.
/// Returns once its every process has ended. It is an error to be unable to isolate it.
///
/// A program that uses this must call [`enter_if_supervisor`] first.
pub fn serve<T>(
    service: &Service<'_>,
    talk: impl FnOnce(&mut dyn Line, &Path) -> T,
) -> Result<Served<T>, Error> {
    platform::serve(service, talk)
}

/// Whether a signal has ended any run. While one lasts, the process's own handlers hear of none.
pub fn was_interrupted() -> bool {
    platform::received_so_far() > 0
}

/// Supervises a run and exits, if that is what this process was started for. Otherwise
/// returns, able to wait for children even if it was started with SIGCHLD ignored.
///
/// Call it as the first line of `main`, before any thread exists.
pub fn enter_if_supervisor() {
    platform::enter_if_supervisor();
}
