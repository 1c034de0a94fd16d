//! One attempt at one request, as the kernel sees it, and whether another is to follow.

mod exchange;
mod extent;
mod file;
mod telling;
mod watched;

use std::{path::Path, time::Duration};

use arbitraitor_core::{
    Error,
    source::{Sink, Transport},
    text::Untrusted,
    wrapping::{Reply, Transfer},
};
use arbitraitor_net::{
    Settings,
    transfer::{self, Jar, Outcome, Stop},
};
use arbitraitor_plugins::wrapper::Destination;

use super::{
    places::{Place, Places},
    plan::{Endings, Item},
};

/// What all the attempts of a call share.
pub struct Shared<'a> {
    pub settings: Settings,
    pub endings: &'a Endings,
    pub progress: bool,
    pub jar: Jar,
    pub places: Places<'a>,
}

pub struct Attempt<'a, 's> {
    item: &'a Item,
    shared: &'a mut Shared<'s>,
    net: transfer::Attempt<'a>,
    /// How many attempts came before, and how long ago the first began.
    before: (usize, Duration),
    /// What is already known to stop it.
    doomed: Option<Stop>,
    /// Where the body goes.
    place: Place,
    writes_body: bool,
    /// How many of the outputs are dealt with.
    told: usize,
    pub is_cleared: bool,
    pub outcome: Outcome,
    /// The gate's own error for an outcome that is a failure.
    pub failure: Option<Error>,
    /// The wait before another attempt, if there is to be one.
    pub retry: Option<Duration>,
}

impl<'a, 's> Attempt<'a, 's> {
    pub fn new(
        item: &'a Item,
        shared: &'a mut Shared<'s>,
        before: (usize, Duration),
        doomed: Option<Stop>,
    ) -> Result<Self, Error> {
        Ok(Self {
            net: transfer::Attempt::new(&item.request, &shared.settings)?,
            item,
            shared,
            before,
            doomed,
            place: Place::Nowhere,
            writes_body: false,
            told: 0,
            is_cleared: false,
            outcome: Outcome::Ok,
            failure: None,
            retry: None,
        })
    }

    /// Takes a stop as this attempt's outcome, unless it is the gate's refusal.
    pub fn fail(&mut self, stop: Stop) -> Result<(), Error> {
        match stop {
            Stop::Refused(error) => Err(error),
            Stop::Failed(outcome, error) => {
                (self.outcome, self.failure) = (outcome, Some(error));
                self.retry = self.next_wait();
                Ok(())
            }
        }
    }

    fn next_wait(&self) -> Option<Duration> {
        let (retry, (made, elapsed), facts) = (&self.item.retry, self.before, &self.net.facts);
        let reasons = [self.outcome.to_string(), facts.status.to_string()];
        let asked = facts.header("retry-after").filter(|_| retry.heeds_server);
        let asked =
            asked.and_then(|it| it.parse().ok()).filter(|it| *it > 0).map(Duration::from_secs);
        let wait = asked.or(retry.delays.get(made).or(retry.delays.last()).copied());
        let is_due = made < retry.count
            && reasons.iter().any(|reason| retry.on.contains(reason))
            && retry
                .within
                .is_none_or(|limit| elapsed.saturating_add(asked.unwrap_or_default()) < limit);
        is_due.then(|| wait.unwrap_or_default())
    }
}

impl Transfer for Attempt<'_, '_> {
    fn redacted_url(&self) -> Untrusted {
        self.item.request.redacted_url()
    }

    fn place(&self) -> Option<String> {
        self.item.request.url().map(ToString::to_string)
    }

    fn folder(&self) -> Option<&Path> {
        let folder = match &self.item.outputs[self.item.body()?].destination {
            Destination::Folder(folder) => Path::new(folder),
            // What is there may be a device, or a link to another disk.
            Destination::File(path) if Path::new(path).exists() => return None,
            Destination::File(path) => Path::new(path).parent()?,
            Destination::Stdout | Destination::Stderr => return None,
        };
        Some(if folder == "" { ".".as_ref() } else { folder })
    }

    fn retrieve(&mut self, sink: &mut dyn Sink, transport: &mut Transport) -> Result<Reply, Error> {
        let reply = match self.exchange(sink, transport) {
            Ok(reply) => reply,
            Err(stop) => self.fail(stop).map(|()| Reply::default())?,
        };
        self.writes_body = reply.outlet.is_some();
        Ok(Reply { shown: self.shown(), failure: self.failure.clone(), ..reply })
    }

    fn retrieve_whole(
        &mut self,
        sink: &mut dyn Sink,
        transport: &mut Transport,
    ) -> Result<(), Error> {
        let mut whole = transfer::Attempt::new(&self.item.request, &self.shared.settings)?;
        let sent =
            whole.send(&[("range", None), ("if-range", None)], &mut self.shared.jar, transport);
        let received = sent.and_then(|()| match whole.facts.status {
            200 => whole.receive(sink, transport),
            status => Err(Outcome::Status.because(format_args!("the server answered {status}"))),
        });
        let (Err(Stop::Failed(_, error)) | Err(Stop::Refused(error))) = received else {
            return Ok(());
        };
        let cause = format_args!("a range is judged with its whole, and {error}");
        self.fail(Stop::ungateable(cause))
    }

    fn cleared(&mut self) -> Result<(), Error> {
        self.is_cleared = true;
        let Some(body) = self.item.body().filter(|_| self.writes_body) else { return Ok(()) };
        self.tell_up_to(body)?;
        self.shared.places.prepare(&self.place, &self.item.outputs[body].how)
    }
}
