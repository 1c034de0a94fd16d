//! Runs an approved artifact under Landlock and seccomp, on a private terminal.
//!
//! A run is three processes. The *gate* seals the artifact and relays what it prints. The
//! *supervisor*, a fresh copy of the gate's binary, keeps the time limit and cleans up, even
//! after the gate is killed. Its child confines itself and becomes the artifact.

use arbitraitor_core::{
    Error,
    execution::{Confinement, Controls, Execution, Launch, Sandbox},
};

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod platform;

/// Mediated execution: Landlock and seccomp, without namespaces.
///
/// A program that uses it must call [`enter_if_supervisor`] first.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Mediated;

impl Mediated {
    /// Touches nothing until it is asked to probe or run.
    pub fn new() -> Self {
        Self
    }
}

impl Sandbox for Mediated {
    fn probe(&self, confinement: &Confinement) -> Controls {
        platform::probe(confinement)
    }

    fn run(&self, launch: Launch<'_>) -> Result<Execution, Error> {
        platform::run(&launch)
    }
}

/// Supervises a run and exits, if that is what this process was started for. Otherwise returns.
///
/// Call it as the first line of `main`, before any thread exists.
pub fn enter_if_supervisor() {
    platform::enter_if_supervisor();
}
