//! Asks, decides what the reply means for the plan, and takes in its body if that is wanted.

use std::{fs, time::SystemTime};

use arbitraitor_core::{
    source::{Sink, Transport},
    wrapping::Reply,
};
use arbitraitor_net::transfer::{Facts, Outcome, Stop};

use super::{Attempt, extent::Extent, watched::Watched};
use crate::{
    commands::wrap::{
        naming,
        plan::{Existing, How},
    },
    terminal::Terminal,
};

/// What the file that is there already adds to the request.
struct Earlier {
    /// Its length, if it is to be resumed.
    kept: Option<u64>,
    /// Its time, if only a newer one is wanted.
    since: Option<SystemTime>,
}

impl Attempt<'_, '_> {
    pub(super) fn exchange(
        &mut self,
        sink: &mut dyn Sink,
        transport: &mut Transport,
    ) -> Result<Reply, Stop> {
        self.doomed.take().map_or(Ok(()), Err)?;
        let (item, unwritten) = (self.item, How::default());
        let how = item.body().map_or(&unwritten, |index| &item.outputs[index].how);
        let is_named_later = how.named_by_disposition || how.named_by_final_url;
        self.name(None, !is_named_later)?;
        let found = self.place.path().and_then(|path| fs::metadata(path).ok());
        if how.existing == Existing::Keep && found.is_some() && !is_named_later {
            return self.without_body(Outcome::Exists);
        }
        let earlier = Earlier::of(found, how);
        self.net.send(&earlier.headers(), &mut self.shared.jar, transport)?;

        if let Some(outcome) = self.needless(&earlier) {
            return self.without_body(outcome);
        }
        let status = self.net.facts.status;
        if item.fails_from.is_some_and(|from| status >= from) {
            self.fail(Outcome::Status.because(format_args!("the server answered {status}")))?;
            if !item.fail_keeps_body {
                return Ok(Reply::default());
            }
        }
        let resumed = self.resumed(earlier.kept)?;
        if is_named_later && resumed.is_none() {
            self.name(naming::suggested(&self.net.facts, how), true)?;
        }
        self.retry = self.next_wait();
        // Another attempt will fill the file, whatever its rule for one that exists.
        if self.retry.is_some() && self.place.path().is_some() {
            return Ok(Reply::default());
        }
        self.receive(how, resumed, sink, transport)
    }

    /// The outcome of a reply that says that there is nothing new.
    fn needless(&self, earlier: &Earlier) -> Option<Outcome> {
        let (item, facts) = (self.item, &self.net.facts);
        let times = earlier.since.zip(facts.time("last-modified"));
        match facts.status {
            304 if earlier.since.is_some() || item.fails_from.is_none_or(|from| from > 304) => {
                Some(Outcome::NotModified)
            }
            200 if times.is_some_and(|(ours, theirs)| theirs <= ours) => Some(Outcome::NotModified),
            416 if earlier.kept.is_some() => Some(Outcome::Complete),
            200 if item.needs_range && earlier.kept.is_some() && earlier.kept == length(facts) => {
                Some(Outcome::Complete)
            }
            _ => None,
        }
    }

    /// The length of the file that the reply continues, if it does.
    fn resumed(&self, kept: Option<u64>) -> Result<Option<u64>, Stop> {
        let wants_range = kept.is_some() || self.item.request.has_header("range");
        match (Extent::of(&self.net.facts), kept) {
            (Some(Extent::From(start)), Some(size)) if start == size => Ok(kept),
            (Some(_), None) => Ok(None),
            (None, _) if !(wants_range && self.item.needs_range) => Ok(None),
            _ => Err(Outcome::RangeIgnored.because("the server did not send that range")),
        }
    }

    fn receive(
        &mut self,
        how: &How,
        resumed: Option<u64>,
        sink: &mut dyn Sink,
        transport: &mut Transport,
    ) -> Result<Reply, Stop> {
        let Some(opening) = self.opening(how, resumed.is_some())? else {
            return self.without_body(Outcome::Exists);
        };
        let mut outlet = self.shared.places.outlet(&self.place, opening)?;
        outlet.iter_mut().for_each(|outlet| outlet.takes_binary = how.takes_binary);
        let facts = &self.net.facts;
        let has_body = outlet.is_some() && facts.get("method").is_some_and(|it| it != "HEAD");
        let offset = match Extent::of(facts).filter(|_| has_body && resumed.is_none()) {
            None | Some(Extent::Whole) => None,
            Some(Extent::From(start)) if self.item.request.is_repeatable() => Some(start),
            Some(_) => return Err(Stop::ungateable("the whole of this range is not to be had")),
        };
        let codings = if self.item.decodes && has_body { facts.codings() } else { Vec::new() };
        let mut sink = Watched {
            sink: outlet.is_some().then_some(sink),
            terminal: self.shared.progress.then(|| Terminal::new(false, None)),
            received: 0,
            total: length(facts),
        };
        if let Some((path, size)) = self.place.path().zip(resumed) {
            sink.take_start(path, size)?;
        }
        self.net.receive(&mut sink, transport)?;
        Ok(Reply { outlet, offset, codings, ..Reply::default() })
    }

    fn without_body(&mut self, outcome: Outcome) -> Result<Reply, Stop> {
        self.outcome = outcome;
        Ok(Reply::default())
    }
}

impl Earlier {
    fn of(found: Option<fs::Metadata>, how: &How) -> Self {
        let found = found.filter(|found| found.is_file());
        let size = found.as_ref().map(|found| found.len());
        Self {
            kept: size.filter(|size| *size > 0 && how.existing == Existing::Resume),
            since: found.and_then(|found| found.modified().ok()).filter(|_| how.only_if_newer),
        }
    }

    fn headers(&self) -> Vec<(&'static str, Option<String>)> {
        let range = self.kept.map(|size| ("range", Some(format!("bytes={size}-"))));
        let since = self.since.map(|time| ("if-modified-since", Facts::date(time)));
        range.into_iter().chain(since).collect()
    }
}

fn length(facts: &Facts) -> Option<u64> {
    facts.header("content-length")?.parse().ok()
}
