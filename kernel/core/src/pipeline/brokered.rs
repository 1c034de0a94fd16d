//! A run's downloads. Each goes through the same states as the artifact, before the run gets a
//! byte of it, and then counts toward the run's own verdict.

use std::{collections::HashMap, sync::Mutex, thread};

use super::{
    Authorized, Decided, Grounds, Inspected, Job, Stored, Verified,
    redirects::lead_only_to,
    traffic::{Recording, Reply, Traffic, without_query},
};
use crate::{
    Error, IoContext,
    egress::{Denied, DeniedKind, Event, Exchange},
    execution::{Ending, Execution, Launch},
    inspection::Seen,
    policy::Purpose,
    provenance::Place,
    text::Untrusted,
};

impl Job<'_> {
    /// Runs `launch`, and serves its downloads meanwhile, from `earlier` where that has them.
    pub(super) fn run_brokered(
        &mut self,
        authorized: &Authorized,
        launch: Launch,
        earlier: Recording,
    ) -> Result<Traffic, Error> {
        let (broker, sandbox) = (self.gate.egress.open()?, self.gate.sandbox);
        let mut traffic = Traffic::default();
        earlier.replies.iter().for_each(|reply| traffic.remember(reply));
        let (serving, rehearses) = (&Mutex::new(()), launch.rehearsal.is_some());
        let execution = thread::scope(|scope| {
            let broker = &*broker;
            let rehearsal = launch.rehearsal.map(|it| it.reborrow());
            let launch = Launch { broker: Some(broker), rehearsal, ..launch };
            // Plugins stay on this thread, so it is the run that moves.
            let run = thread::Builder::new().spawn_scoped(scope, move || {
                let execution = sandbox.run(launch);
                // It may have failed only because a download was slow, so that one is finished.
                let failed =
                    matches!(execution, Ok(Execution { ending: Ending::Exited { code: 1.. }, .. }));
                let _turn = (rehearses && failed).then(|| serving.lock());
                broker.close();
                execution
            });
            let run = run.cannot("start the run")?;
            while let Some(event) = broker.next() {
                match event {
                    Event::Refused(denied) => {
                        // An upload that the rules stopped says as much as a download would.
                        if let Some((_, url)) = denied.what.raw().split_once(' ') {
                            self.screen_request(url.into(), url.to_owned(), &mut traffic);
                        }
                        traffic.deny(denied);
                    }
                    Event::Request(exchange) => {
                        let _turn = serving.lock();
                        if let Err(error) = self.serve(authorized, exchange, &mut traffic) {
                            traffic.refusal.get_or_insert(error);
                        }
                    }
                }
            }
            run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let mut execution = execution.map_err(|error| traffic.refusal.clone().unwrap_or(error))?;
        execution.denied.drain(..).for_each(|denied| traffic.deny(denied));
        traffic.recording.execution = Some(execution);
        Ok(traffic)
    }

    /// Whatever ends this early drops the exchange, and with it the connection.
    fn serve(
        &mut self,
        authorized: &Authorized,
        mut exchange: Box<dyn Exchange>,
        traffic: &mut Traffic,
    ) -> Result<(), Error> {
        traffic.check_room(self.gate.settings.run.limits.disk)?;
        let (fingerprint, url) = (exchange.fingerprint(), exchange.redacted_url());
        // Clients retry a dropped connection.
        if traffic.withheld.contains(&fingerprint) {
            return Ok(());
        }
        let method = Untrusted::from(exchange.method());
        if !self.screen_request(url.clone(), exchange.place(), traffic) {
            traffic.withheld.insert(fingerprint);
            return Ok(());
        }
        let mut job = self.for_part(url.clone());
        let routes = traffic.redirects.to(&exchange.place());
        let known = traffic.known.get(&fingerprint);
        let again = known.and_then(|reply| {
            // A recording has no queries, and a pin may be for one.
            let mut origin = reply.origin.clone();
            origin.transport.as_mut()?.hops.last_mut()?.place = Some(Place::Url(exchange.place()));
            let stored = Stored::from_store(&mut job, reply.digest, origin);
            Some((stored.ok()?, reply.head.clone()))
        });
        // By another route, the same bytes must pass under another name.
        let same = known.filter(|reply| again.is_some() && reply.routes == routes);
        let provenance = same.map(|reply| reply.provenance.clone()).unwrap_or_default();
        let (mut stored, mut head) =
            match again.map_or_else(|| Stored::brokered(&mut job, &mut *exchange), Ok) {
                Ok(retrieved) => retrieved,
                Err(Error::Retrieval(fault) | Error::Transport(fault)) => {
                    let (what, kind) =
                        (format!("{} {}", method.raw(), url.raw()).into(), DeniedKind::Request);
                    traffic.deny(Denied {
                        kind,
                        what,
                        cause: fault.cause.into(),
                        remedy: fault.remedy.into(),
                    });
                    return Ok(());
                }
                Err(error) => return Err(error),
            };
        traffic.received += stored.object().size();
        // Whatever is required now, more may be by the time of the commit.
        let next = traffic.redirects.follow(&head, &routes, &exchange.place());
        if self.gate.settings.trust.covers(&[routes.concat(), vec![exchange.place()]].concat()) {
            if lead_only_to(&mut head, next.as_ref()) && next.is_none() && head.status / 100 == 3 {
                traffic.deny(Denied {
                    kind: DeniedKind::Request,
                    what: format!("the redirect of {}", url.raw()).into(),
                    cause: "a required signature could not be followed there".into(),
                    remedy: "Ask the publisher for an ordinary `Location`.".into(),
                });
            }
            // Nobody signs an error page or a redirect's text, and `curl | sh` would run it.
            if head.status / 100 != 2 {
                stored = stored.emptied(&mut job)?;
            }
        }
        let (digest, size) = (stored.object().digest(), stored.object().size());
        let origin = stored.origin().clone();
        let mut reply = Reply {
            fingerprint,
            method,
            url,
            head: head.clone(),
            digest,
            origin,
            routes,
            provenance,
        };
        let decided = self.judge_download(job, stored, &reply).inspect_err(|_| {
            traffic.withheld.insert(fingerprint);
        })?;
        reply.provenance = decided.inspected().verified().provenance().cloned().unwrap_or_default();
        traffic.remember(&reply);
        traffic.recording.replies.push(reply);

        match authorized.release_download(decided) {
            Ok(body) if exchange.is_awaited() => exchange.answer(head, size, body),
            Ok(_) => traffic.abandoned = true,
            // The run's own verdict says why, once it has taken this download in.
            Err(error) => {
                traffic.withheld.insert(fingerprint);
                traffic
                    .unapproved
                    .extend(matches!(error, Error::NeedsApproval(_)).then_some(digest));
            }
        }
        Ok(())
    }

    /// Whether no feed confirms the address as malicious.
    fn screen_request(&self, shown: Untrusted, url: String, traffic: &mut Traffic) -> bool {
        let mut job = self.for_part(shown);
        let is_clear = job.screen(&Seen::address(url)).is_ok();
        if !is_clear {
            traffic.condemned.get_or_insert(job.receipt);
        }
        is_clear
    }

    fn judge_download(
        &mut self,
        mut job: Job,
        stored: Stored,
        reply: &Reply,
    ) -> Result<Decided, Error> {
        let key = (stored.object().digest(), job.receipt.source.clone());
        let is_artifact = reply.head.status / 100 == 2 && reply.method.raw() != "HEAD";
        let verified = if is_artifact || stored.object().size() > 0 {
            let grounds =
                Grounds { routes: reply.routes.clone(), ..reply.provenance.clone().into() };
            Verified::new(&mut job, stored, grounds).map_err(|error| reply.refusal(error))?
        } else {
            Verified::unsignable(stored)
        };
        let inspected = Inspected::new(&mut job, verified, None)?;
        let decided = Decided::new(&mut job, inspected, Purpose::Fetch)?;
        self.downloads.insert(key, job.receipt);
        Ok(decided)
    }

    /// Lets a run's traffic count toward the receipt's verdict. What an earlier operation
    /// downloaded is judged afresh, from the store.
    pub(super) fn take_in(&mut self, recording: &Recording) -> Result<(), Error> {
        let mut redirects = HashMap::new();
        for reply in &recording.replies {
            let key = (reply.digest, reply.url.clone());
            if !self.downloads.contains_key(&key) {
                let mut job = self.for_part(reply.url.clone());
                let stored = Stored::from_store(&mut job, reply.digest, reply.origin.clone())?;
                self.judge_download(job, stored, reply)?;
            }
            let judged = &self.downloads[&key];
            let download = reply.download(judged, redirects.remove(without_query(reply.url.raw())));
            let first = download.redirected_from.as_ref().unwrap_or(&download.url);
            redirects.extend(reply.leads_to().map(|next| (next, first.clone())));
            self.receipt.downloads.push(download);
            self.receipt.absorb(judged);
        }
        self.receipt.denied.clone_from(&recording.denied);
        Ok(())
    }
}
