//! Gets Wasmtime ready on a second thread, while the first reads its arguments and stores the
//! artifact. A failure here is reported by the host that needs the result, and if the thread is
//! lost, that host does the work itself.

use std::{
    sync::{LazyLock, Mutex, mpsc},
    thread::{self, JoinHandle},
    time::Duration,
};

use arbitraitor_core::plugins::Failure;

use crate::{
    SetSource, Settings,
    runtime::{ENGINE, Runtime},
};

/// Settings that take longer than this belong to a command that has no need of the head start.
const PATIENCE: Duration = Duration::from_millis(5);

static EARLY: Mutex<Option<Starting>> = Mutex::new(None);

/// Admits an embedded set and starts Wasmtime on another thread, which the first host takes over.
pub fn start_early(builtin: fn() -> SetSource) {
    let starting = Starting::after(move |settings| {
        builtin().embedded();
        LazyLock::force(&ENGINE);
        settings.recv_timeout(PATIENCE).ok()
    });
    if let Ok(mut early) = EARLY.lock() {
        *early = starting;
    }
}

/// A thread that makes a runtime.
pub struct Starting {
    settings: mpsc::SyncSender<Settings>,
    thread: JoinHandle<Option<Result<Runtime, Failure>>>,
}

impl Starting {
    /// The early thread if it is still there, or else a new one.
    pub fn with(settings: &Settings) -> Option<Self> {
        let tell = |it: Self| it.settings.send(settings.clone()).ok().map(|()| it);
        let early = EARLY.lock().ok().and_then(|mut early| early.take());
        early.and_then(tell).or_else(|| Self::after(|settings| settings.recv().ok()).and_then(tell))
    }

    pub fn finish(self) -> Option<Result<Runtime, Failure>> {
        self.thread.join().ok().flatten()
    }

    fn after(
        wait: impl FnOnce(mpsc::Receiver<Settings>) -> Option<Settings> + Send + 'static,
    ) -> Option<Self> {
        let (settings, given) = mpsc::sync_channel(1);
        let start = move || wait(given).map(|settings| Runtime::start_warm(&settings));
        Some(Self { settings, thread: spawn_beside(start)? })
    }
}

/// Starts `work` on another processor. To save power, or a virtual machine's share, Linux may leave
/// a new thread waiting behind its parent until both have been busy for longer than a scan lasts.
#[cfg(target_os = "linux")]
fn spawn_beside<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<JoinHandle<T>> {
    use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};

    let parents = sched_getcpu();
    let thread = thread::Builder::new().spawn(move || {
        if let Ok(allowed) = sched_getaffinity(None)
            && sched_getcpu() == parents
        {
            let mut others = allowed;
            others.unset(parents);
            // Once it has moved, it may run anywhere again.
            let _ = sched_setaffinity(None, &others).and(sched_setaffinity(None, &allowed));
        }
        work()
    });
    thread::yield_now();
    thread.ok()
}

#[cfg(not(target_os = "linux"))]
fn spawn_beside<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<JoinHandle<T>> {
    thread::Builder::new().spawn(work).ok()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::sched_getaffinity;

    #[test]
    fn a_thread_that_has_moved_keeps_all_its_processors() {
        let allowed = || sched_getaffinity(None).unwrap();
        for _ in 0..20 {
            assert_eq!(super::spawn_beside(allowed).unwrap().join().unwrap(), allowed());
        }
    }
}
