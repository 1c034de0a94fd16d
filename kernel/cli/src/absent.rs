//! The kernel's person where there is none.

use std::{
    cell::RefCell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use arbitraitor_core::{
    Error,
    files::PrivateDir,
    installs::Recovery,
    pipeline::{Person, Question},
    receipt::Receipt,
    signing::{Key, PublicKey},
};

use crate::{render::outcome, terminal::nobody};

/// Stands in where nobody watches: for an agent, and in the daemon. It keeps what it is told.
#[derive(Default)]
pub struct Absent {
    notes: RefCell<Vec<String>>,
    is_stopping: Arc<AtomicBool>,
}

impl Absent {
    pub fn stopping_on(is_stopping: Arc<AtomicBool>) -> Self {
        Self { is_stopping, ..Self::default() }
    }

    pub fn into_notes(self) -> Vec<String> {
        self.notes.into_inner()
    }
}

impl Person for Absent {
    fn progress(&self, _: u64, _: Option<u64>) {}

    fn report(&self, _: &Receipt) {}

    fn releasing(&self, _: &Receipt) {}

    fn note(&self, text: &str) {
        self.notes.borrow_mut().push(text.to_owned());
    }

    fn recovered(&self, recovery: &Recovery) {
        outcome::recovery(recovery).to_stderr();
    }

    // Both servers catch those signals from their start.
    fn defer_interrupts(&self) {}

    fn is_interrupted(&self) -> bool {
        self.is_stopping.load(Ordering::SeqCst)
    }

    fn is_present(&self) -> bool {
        false
    }

    fn ask(&self, _: &Question<'_>) -> Option<String> {
        None
    }

    fn locked_key(&self, _: &PrivateDir) -> Option<PublicKey> {
        None
    }

    fn unlock(&self, _: &PrivateDir) -> Result<Key, Error> {
        Err(nobody())
    }
}
