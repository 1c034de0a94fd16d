//! Carries out a downloader's plan: each attempt at each request is one operation of the kernel.

use std::{fs::File, time::Instant};

use arbitraitor_core::{
    Error,
    files::read_bounded,
    pipeline::{Concluded, Task},
    policy::Verdict,
    receipt::Operation,
    source::Hop,
    wrapping::{BAD_ENCODING, Outlet, Step, Transfer, Wrapped, WrappedRequest},
};
use arbitraitor_net::transfer::{Jar, Outcome, Stop};
use arbitraitor_plugins::Host;

use super::{
    attempt::{Attempt, Shared},
    joined::Joined,
    places::Places,
    plan::{Call, Item},
    upload,
};
use crate::{
    render::{Page, shim},
    session::Prepared,
    terminal::Terminal,
};

const MAX_COOKIE_FILE: u64 = 16 << 20;

/// How a request ended, with the exit code.
enum Ended {
    /// As it would with the real tool.
    Done(u8),
    /// The gate refused it, and has said why.
    Refused(u8),
}

struct Runner<'a> {
    prepared: &'a Prepared<'a>,
    host: &'a Host<'a>,
    wrapped: Wrapped,
    /// One for each host that has answered, so that policy knows whom the joined replies are from.
    hops: Vec<Hop>,
}

pub fn carry_out(
    prepared: &Prepared,
    host: &Host,
    wrapped: Wrapped,
    call: Call,
) -> Result<u8, Error> {
    if let Some((code, message)) = call.wrong {
        Page::of_lines(&message).to_stderr();
        return Ok(code);
    }
    let holds_stdout = call.prints_in_pieces();
    let takes_binary =
        call.items.iter().flat_map(|item| &item.outputs).any(|it| it.how.takes_binary);
    let authenticated = call.items.iter().any(|item| item.record.authenticated);
    let mut shared = Shared {
        settings: prepared.config.fetch_as_typed(),
        endings: &call.endings,
        progress: call.progress,
        jar: Jar::default(),
        places: Places::new(&prepared.home, holds_stdout)?,
    };
    let mut runner = Runner { prepared, host, wrapped, hops: Vec::new() };
    let (mut exit_code, mut loaded) = (0, Vec::new());
    for mut item in call.items {
        // Read again, a file would undo what the replies so far have set.
        for path in &item.cookie_files {
            if !loaded.contains(path) {
                let text = File::open(path).and_then(|file| read_bounded(file, MAX_COOKIE_FILE));
                shared.jar.load(
                    &String::from_utf8_lossy(&text.unwrap_or_default()),
                    !item.skips_read_session,
                );
                loaded.push(path.clone());
            }
        }
        let code = match runner.request(&mut item, &mut shared)? {
            Ended::Done(code) => code,
            Ended::Refused(code) => return Ok(code),
        };
        if !call.exits_lowest || exit_code == 0 || (1..exit_code).contains(&code) {
            exit_code = code;
        }
        if code != 0 && call.stops_on_failure {
            break;
        }
    }
    let Some(held) = shared.places.held.take() else { return Ok(exit_code) };
    let hops = std::mem::take(&mut runner.hops);
    let mut joined =
        Joined { held, stdout: &shared.places.stdout, hops, takes_binary, is_cleared: false };
    let record = WrappedRequest { authenticated, ..WrappedRequest::default() };
    let concluded = runner.judge(record, &mut joined)?;
    Ok(match concluded.errors.first() {
        None => exit_code,
        Some(_) if joined.is_cleared => call.endings.of(Outcome::WriteFailed, 0).0,
        Some(_) => runner.refused(&concluded, None),
    })
}

impl Runner<'_> {
    fn request(&mut self, item: &mut Item, shared: &mut Shared) -> Result<Ended, Error> {
        let mut doomed = match upload::gather(&self.prepared.home, &item.parts) {
            Ok(body) => {
                item.request.body = body;
                None
            }
            Err(stop) => Some(stop),
        };
        let is_doomed = doomed.is_some();
        shared.places.written.clear();
        let (start, mut made) = (Instant::now(), 0);
        loop {
            let mut attempt = Attempt::new(item, shared, (made, start.elapsed()), doomed.take())?;
            let concluded = self.judge(item.record.clone(), &mut attempt)?;
            let is_own = |error: &&Error| {
                attempt.failure.as_ref().is_some_and(|own| own.fault().cause == error.fault().cause)
            };
            if let Some(error) = concluded.errors.iter().find(|error| !is_own(error)) {
                let outcome = match error.fault().name {
                    BAD_ENCODING if attempt.is_cleared => Outcome::BadEncoding,
                    Outlet::BINARY => Outcome::Binary,
                    _ if attempt.is_cleared && matches!(error, Error::Operational(_)) => {
                        Outcome::WriteFailed
                    }
                    _ => return Ok(Ended::Refused(self.refused(&concluded, Some(item)))),
                };
                attempt.fail(Stop::Failed(outcome, error.clone()))?;
            }
            // Another attempt would go out without the body that could not be read.
            if is_doomed {
                attempt.retry = None;
            }
            attempt.finish()?;
            let Some(wait) = attempt.retry else { return Ok(Ended::Done(attempt.exit_code())) };
            drop(attempt);
            std::thread::sleep(wait);
            made += 1;
        }
    }

    fn judge(
        &mut self,
        record: WrappedRequest,
        transfer: &mut dyn Transfer,
    ) -> Result<Concluded, Error> {
        let call = Box::new(Wrapped { request: Some(record), ..self.wrapped.clone() });
        let task = Task::Wrap { call, step: Step::Transfer(transfer) };
        let nobody = Terminal::new(false, None);
        let concluded = self.prepared.handle_with(self.host, &nobody, Operation::Wrap, task)?;
        let receipt = &concluded.receipt;
        for hop in receipt.origin.iter().flat_map(|it| &it.transport).flat_map(|it| &it.hops) {
            if !self.hops.iter().any(|known| known.host == hop.host) {
                self.hops.push(hop.clone());
            }
        }
        if receipt.verdict == Some(Verdict::Warn) && receipt.release.is_some() {
            shim::warning(receipt).to_stderr();
        }
        // A script may be reading standard error, and must get what the real tool would write.
        if crate::render::screen::stderr_is_terminal() {
            crate::render::intel::rows(&receipt.feeds, false).to_stderr();
        }
        Ok(concluded)
    }

    fn refused(
        &self,
        Concluded { receipt, errors, exit_code, .. }: &Concluded,
        item: Option<&Item>,
    ) -> u8 {
        let typed = item.filter(|item| !item.record.authenticated).and_then(|it| it.request.url());
        match errors
            .first()
            .filter(|_| receipt.verdict > Some(Verdict::Pass) && receipt.authorization.is_none())
        {
            Some(error)
                if error.exit_code() < 32 || receipt.verdict == Some(Verdict::Incomplete) =>
            {
                shim::withheld(receipt, error, typed.map(|url| url.as_str())).to_stderr();
                // That page speaks of the verdict, and not of a receipt that could not be stored.
                (errors.iter().filter(|error| matches!(error, Error::Operational(_))))
                    .for_each(|error| super::explain(self.prepared, &self.wrapped, error));
            }
            _ => {
                errors.iter().for_each(|error| super::explain(self.prepared, &self.wrapped, error))
            }
        }
        (*exit_code).max(1)
    }
}
