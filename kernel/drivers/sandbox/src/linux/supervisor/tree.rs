//! Reaps and ends the processes of a run.
//!
//! Only the supervisor's own unreaped children are ever signalled: their ids cannot have been
//! reused. Each death hands it the next generation.

use std::{fs, iter, thread, time::Duration};

use arbitraitor_core::execution::Ending;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus};

/// The most that `kernel.pid_max` can be.
const PID_LIMIT: i32 = 1 << 22;

/// Collects the children that have ended, and stops early to say so if `first` is one.
pub fn reap(first: Pid) -> Option<Ending> {
    let own = process::waitpid(Some(first), WaitOptions::NOHANG).ok().flatten();
    let (_, status) = own.or_else(|| collect_ended().find(|(pid, _)| *pid == first))?;
    let exited = status.exit_status().map(|code| Ending::Exited { code });
    exited.or_else(|| status.terminating_signal().map(|signal| Ending::Signalled { signal }))
}

/// Returns once the supervisor has no descendant.
pub fn kill_all() {
    while is_child(WaitId::All) {
        // With `hidepid`, a process can keep itself out of the listing.
        if kill_children(listed()) == 0 {
            kill_children(1..PID_LIMIT);
        }
        thread::sleep(Duration::from_millis(1));
        collect_ended().for_each(drop);
    }
}

/// Bounded, so that a stream of dying orphans cannot keep the supervisor from its other work.
fn collect_ended() -> impl Iterator<Item = (Pid, WaitStatus)> {
    iter::from_fn(|| process::wait(WaitOptions::NOHANG).ok().flatten()).take(1024)
}

fn kill_children(candidates: impl Iterator<Item = i32>) -> usize {
    let children = candidates.filter_map(Pid::from_raw).filter(|&pid| is_child(WaitId::Pid(pid)));
    children
        .inspect(|&child| {
            // A group dies at once, however fast it forks. Most children lead none.
            let _ = process::kill_process_group(child, Signal::KILL);
            let _ = process::kill_process(child, Signal::KILL);
        })
        .count()
}

fn listed() -> impl Iterator<Item = i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn is_child(who: WaitId<'_>) -> bool {
    let just_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    process::waitid(who, just_look).is_ok()
}
