//! The person's terminal: progress, reports and questions. None of it touches standard output,
//! and an answer never comes from standard input.

use std::{
    cell::{Cell, RefCell},
    fs::File,
    io::{BufRead as _, BufReader, Read as _},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use arbitraitor_core::{
    Digest, Error, Fault,
    approval::Method,
    changes::needs_the_system,
    files::PrivateDir,
    installs::Recovery,
    pipeline::{Person, Question, Topic},
    plan::{Plan, ReleaseMode},
    receipt::Receipt,
    signing::{Key, PublicKey},
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::render::{
    Explanations, Page, intel, outcome, provenance, question, report, review, screen,
};

/// A shorter download is over before a bar could be read.
const BAR_AFTER: Duration = Duration::from_millis(500);
const MAX_ANSWER: u64 = 4096;

pub struct Terminal<'a> {
    interactive: bool,
    explanations: Option<&'a Explanations>,
    start: Instant,
    bar: RefCell<Option<ProgressBar>>,
    /// Whether the person has had the whole report on their screen.
    reported: Cell<bool>,
    /// Whether a rehearsal has begun, after which the script's own report is old news.
    rehearsed: Cell<bool>,
    interrupted: Arc<AtomicBool>,
}

impl<'a> Terminal<'a> {
    pub fn new(interactive: bool, explanations: Option<&'a Explanations>) -> Self {
        Self {
            interactive,
            explanations,
            start: Instant::now(),
            bar: RefCell::default(),
            reported: Cell::new(false),
            rehearsed: Cell::new(false),
            interrupted: Arc::default(),
        }
    }

    /// Asks about something that is no release. `None` means that nobody could be asked.
    pub fn confirm(&self, mut page: Page, plan: Digest, needs_digest: bool) -> Option<bool> {
        page.append(question::asking(plan, needs_digest, false));
        let answer = put(&page, &self.open()?)?;
        Some(Method::of_answer(&answer, plan, needs_digest).is_some())
    }

    fn open(&self) -> Option<File> {
        self.interactive.then(controlling)?
    }

    fn whole_report(&self, receipt: &Receipt) -> Page {
        let mut page = report::report(receipt, self.explanations);
        page.blank();
        page
    }
}

impl Person for Terminal<'_> {
    fn progress(&self, received: u64, total: Option<u64>) {
        if self.start.elapsed() >= BAR_AFTER {
            self.bar.borrow_mut().get_or_insert_with(|| new_bar(total)).set_position(received);
        }
    }

    fn report(&self, receipt: &Receipt) {
        self.bar.take();
        if self.rehearsed.get() {
            return;
        }
        if self.explanations.is_none() && report::is_uneventful(receipt) {
            report::heading(receipt).to_stderr();
            provenance::rows(receipt, false).to_stderr();
            intel::rows(&receipt.feeds, false).to_stderr();
        } else {
            self.whole_report(receipt).to_stderr();
            self.reported.set(screen::stderr_is_terminal());
        }
    }

    fn releasing(&self, receipt: &Receipt) {
        let Some(Plan { release_mode: ReleaseMode::Rehearse, install_name: Some(name), .. }) =
            &receipt.plan
        else {
            return;
        };
        if !self.rehearsed.replace(true)
            && let Some(effect) = needs_the_system(&receipt.inspection)
        {
            self.note(&format!(
                "it may need a package manager or a service ({:.60}), which a rehearsal cannot \
                 use. If it does, use `arbitraitor run --unconfined`.",
                effect.target
            ));
        }
        self.reported.set(screen::stderr_is_terminal());
        Page::of_lines(&format!("Rehearsing `{name}` in a sandbox:")).to_stderr();
    }

    fn note(&self, text: &str) {
        Page::of_note(text).to_stderr();
    }

    fn recovered(&self, recovery: &Recovery) {
        outcome::recovery(recovery).to_stderr();
    }

    fn defer_interrupts(&self) {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // If this fails, the journal still undoes what an interrupt leaves.
            let _ = signal_hook::flag::register(signal, self.interrupted.clone());
        }
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    fn locked_key(&self, home: &PrivateDir) -> Option<PublicKey> {
        crate::approver::public(home)
    }

    fn unlock(&self, home: &PrivateDir) -> Result<Key, Error> {
        crate::approver::unlock(home, &self.open().ok_or_else(nobody)?)
    }

    fn is_present(&self) -> bool {
        self.open().is_some()
    }

    fn ask(&self, asked: &Question<'_>) -> Option<String> {
        self.bar.take();
        let tty = self.open()?;
        if asked.receipt.verdict.is_some() && !self.reported.replace(true) {
            self.whole_report(asked.receipt).to_terminal(&tty).ok()?;
        }
        let mut page =
            question::question(asked, self.rehearsed.get() && screen::stderr_is_terminal());
        loop {
            let answer = put(&page, &tty)?;
            let whole = match asked.topic {
                Topic::Plan { whole_review, .. } if answer.trim().eq_ignore_ascii_case("d") => {
                    whole_review()
                }
                _ => None,
            };
            let Some(whole) = whole else { return Some(answer) };
            page = review::review(asked.receipt, &whole, true);
            page.append(question::prompt(asked));
        }
    }
}

pub fn nobody() -> Error {
    Error::NeedsApproval(Fault::new(
        "needs_terminal",
        "nobody can be asked",
        "Run this at a terminal.",
    ))
}

/// The controlling terminal, unless the gate is in the background, where a read would stop it.
pub fn controlling() -> Option<File> {
    let tty = File::options().read(true).write(true).open("/dev/tty").ok()?;
    (tcgetpgrp(&tty).ok()? == rustix::process::getpgrp()).then_some(tty)
}

fn put(question: &Page, tty: &File) -> Option<String> {
    // What was typed before the question appeared is no answer to it.
    tcflush(tty, QueueSelector::IFlush).ok()?;
    question.to_terminal(tty).ok()?;
    let mut answer = Vec::new();
    BufReader::new(tty.take(MAX_ANSWER)).read_until(b'\n', &mut answer).ok()?;
    Some(String::from_utf8_lossy(&answer).into_owned())
}

/// It draws only where standard error is a terminal, and holds no one else's text.
fn new_bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            "{bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{spinner} {decimal_bytes}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
