//! The bounded queue, the workers that take from it, and the record of what they did last.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Condvar, Mutex, MutexGuard, PoisonError, mpsc},
};

use arbitraitor_core::{Error, Fault, pipeline::Task, receipt::Operation};
use arbitraitor_plugins::{Host, Warm};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::protocol::{Look, refusal};
use crate::{
    absent::Absent,
    args::{Judging, Reporting, Retrieving},
    session::Session,
};

const MAX_RECENT: usize = 100;

pub struct Queue {
    capacity: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Job>,
    running: usize,
    is_closed: bool,
    accepted: u64,
    completed: u64,
    refused: u64,
    recent: VecDeque<Recent>,
}

struct Job {
    number: u64,
    operation: Operation,
    look: Look,
    reply: mpsc::Sender<Value>,
}

/// One finished operation.
#[derive(Serialize)]
struct Recent {
    at: Timestamp,
    operation: &'static str,
    job: Option<u64>,
    source: Value,
    verdict: Value,
    receipt: Value,
    exit_code: Value,
    error: Value,
}

impl Queue {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default(), changed: Condvar::new() }
    }

    /// The job's number, and where its result will come.
    pub fn push(
        &self,
        operation: Operation,
        look: Look,
    ) -> Result<(u64, mpsc::Receiver<Value>), Error> {
        let mut state = self.lock();
        let (name, cause, remedy) = if state.is_closed {
            ("daemon_stopping", "the daemon is stopping".to_owned(), "Start it again.")
        } else if state.waiting.len() >= self.capacity {
            let cause = format!("the daemon's queue is full, with {} waiting", self.capacity);
            ("queue_full", cause, "Nothing was queued. Try again, or raise `[daemon] queue`.")
        } else {
            state.accepted += 1;
            let (number, (reply, result)) = (state.accepted, mpsc::channel());
            state.waiting.push_back(Job { number, operation, look, reply });
            self.changed.notify_one();
            return Ok((number, result));
        };
        state.refused += 1;
        Err(Error::Operational(Fault::new(name, cause, remedy)))
    }

    /// Takes no more, and says whether all that was taken is done. The workers end when it is.
    pub fn close(&self) -> bool {
        let mut state = self.lock();
        state.is_closed = true;
        self.changed.notify_all();
        state.waiting.is_empty() && state.running == 0
    }

    /// Does jobs until the queue is closed and empty.
    pub fn work(&self, session: &Session) {
        let mut warm = Warm::default();
        while let Some(Job { number, operation, look, reply }) = self.next() {
            let judged =
                catch_unwind(AssertUnwindSafe(|| judge(session, operation, &look, &mut warm)));
            let mut result =
                judged.unwrap_or_else(|_| Err(crashed())).unwrap_or_else(|it| refusal(&it));
            result["job"] = json!(number);
            let mut state = self.lock();
            (state.running, state.completed) = (state.running - 1, state.completed + 1);
            state.note(operation.into(), &result);
            drop(state);
            // Nobody waits for a job in the background.
            let _ = reply.send(result);
        }
    }

    /// Records something that went through no queue.
    pub fn note(&self, operation: &'static str, result: &Value) {
        self.lock().note(operation, result);
    }

    pub fn describe(&self) -> Value {
        let state = self.lock();
        let State { running, completed, refused, recent, .. } = &*state;
        json!({
            "queue": {
                "capacity": self.capacity,
                "waiting": state.waiting.len(),
                "running": running,
                "completed": completed,
                "refused": refused,
            },
            "last_operation": recent.front().map(|it| it.operation),
            "recent_operations": recent,
        })
    }

    fn next(&self) -> Option<Job> {
        let is_idle = |state: &mut State| state.waiting.is_empty() && !state.is_closed;
        let state = self.changed.wait_while(self.lock(), is_idle);
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        let job = state.waiting.pop_front()?;
        state.running += 1;
        Some(job)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn note(&mut self, operation: &'static str, result: &Value) {
        let report = &result["report"];
        self.recent.truncate(MAX_RECENT - 1);
        self.recent.push_front(Recent {
            at: Timestamp::now(),
            operation,
            job: result["job"].as_u64(),
            source: report["source"].clone(),
            verdict: report["verdict"].clone(),
            receipt: report["id"].clone(),
            exit_code: result["exit_code"].clone(),
            error: result["error"]["cause"].clone(),
        });
    }
}

/// Settings, policy and the plugins' standing are read afresh, as by any command. Only compiled
/// code is kept from one job to the next.
fn judge(
    daemon: &Session,
    operation: Operation,
    look: &Look,
    warm: &mut Warm,
) -> Result<Value, Error> {
    let mut session = daemon.reloaded()?;
    session.config.project_folder = look.folder.clone().unwrap_or("/".into());
    let (judging, reporting) = (Judging::of_environment(), Reporting::default());
    let prepared = session.prepare(None, &judging, &reporting)?;
    let (source, expect) = prepared.source(&look.source, &Retrieving::default())?;
    let host =
        Host::new(&prepared.config.plugins, prepared.home.dir()).resuming(std::mem::take(warm));
    let task = Task::Look { source, expect, then: None };
    let concluded = prepared.handle_with(&host, &Absent::default(), operation, task);
    *warm = host.into_warm();
    let concluded = concluded?;
    let mut result = concluded.errors.first().map_or(json!({}), refusal);
    result["exit_code"] = json!(concluded.exit_code);
    result["report"] = json!(concluded.receipt);
    Ok(result)
}

fn crashed() -> Error {
    Error::Invariant(Fault::new(
        "crashed",
        "the job crashed",
        "Report this, with the daemon's log.",
    ))
}
