//! The client of a community service: submitting to it, and auditing its log.

use arbitraitor_community_protocol as protocol;
use arbitraitor_core::{
    Error, Fault, IoContext as _,
    files::Staged,
    text::{self, Untrusted},
};
use arbitraitor_net::{Client, Method, Request};
use protocol::{Accepted, Checkpoint, Page, Position, Progress, Refusal, Submission, Verifier};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;

use crate::{
    Feed, Updater,
    state::{self, FORMAT_VERSION},
    update::{
        Access,
        retrieve::{self, Body},
        signature,
    },
};

const MAX_REPLY: u64 = 64 << 10;
/// An audit holds the feed, and one page of the log, in memory.
const MAX_DOCUMENT: u64 = 128 << 20;
/// How far past its signed size a log is followed, so that a server cannot page for ever.
const MAX_UNSIGNED: u64 = 100_000;
const SEEN: &str = "log.json";

/// A community feed's service.
pub struct Service<'a> {
    updater: &'a Updater<'a>,
    feed: &'a Feed,
    access: Access,
}

/// What an audit established.
#[derive(Debug, Serialize)]
pub struct Audit {
    /// The log as the service has signed it.
    pub log: Position,
    /// How many indicators the feed has, all of which follow from that log.
    pub indicators: usize,
    /// What the last audit saw, which this log continues.
    pub continues: Option<Position>,
}

/// The log as it was last audited.
#[derive(Serialize, Deserialize)]
struct Seen {
    format_version: u32,
    log: Position,
}

impl<'a> Service<'a> {
    /// The service that publishes `feed`.
    pub fn new(updater: &'a Updater<'a>, feed: &'a Feed) -> Result<Self, Error> {
        let access = match feed.sources.as_slice() {
            [source] => Access::new(feed, source)?,
            _ => None,
        };
        let access =
            access.ok_or_else(|| usage(feed, "is not at one address", "Set its `url`."))?;
        Ok(Self { updater, feed, access })
    }

    /// Where a submission goes, for a person to read.
    pub fn origin(&self) -> String {
        self.access.scrub(&self.access.url.origin().ascii_serialization())
    }

    /// Whether `text` holds the user's own token.
    pub fn is_revealed_by(&self, text: &str) -> bool {
        self.access.is_revealed_by(text)
    }

    /// Sends `submission`, once.
    pub fn submit(&self, submission: &Submission) -> Result<Accepted, Error> {
        let json = "Content-Type: application/json".parse().expect("it is a header");
        let request = Request {
            method: Method::POST,
            url: self.url(protocol::INDICATORS_PATH)?,
            headers: [&self.access.headers[..], &[json]].concat(),
            body: &serde_json::to_vec(submission).expect("it has string keys"),
            limit: MAX_REPLY,
        };
        let reply = retrieve::unlogged(|| Client::new(self.updater.fetch.clone()).call(request));
        let reply = reply.map_err(|error| self.access.scrubbed(error))?;
        if reply.status / 100 == 2 {
            let Accepted { id, status, estimated_review_time: time } = parse(&reply.body)?;
            let [id, estimated_review_time] = [id, time].map(|text| self.access.scrub(&text));
            return Ok(Accepted { id, status, estimated_review_time });
        }
        let said =
            parse(&reply.body).map(|Refusal { error, message }| format!("{error}: {message}"));
        let said =
            Untrusted::from(self.access.scrub(&said.unwrap_or(format!("status {}", reply.status))));
        let remedy = match (reply.status, reply.retry_after) {
            (401 | 403, _) => "Check the feed's `api_key`.".to_owned(),
            (_, Some(wait)) => format!("Try again in {} seconds.", wait.as_secs()),
            _ => "Nothing was submitted.".to_owned(),
        };
        Err(Error::Retrieval(Fault::new(
            "not_submitted",
            format_args!("the service refused it ({said})"),
            remedy,
        )))
    }

    /// Checks the log against its signed checkpoint, the feed, and the last audit. `each` gets the
    /// entries that the signature covers, which count for nothing unless this succeeds.
    pub fn audit(&self, each: &mut dyn FnMut(&protocol::Entry)) -> Result<Audit, Error> {
        self.checked(each).map_err(|error| self.access.scrubbed(error))
    }

    fn checked(&self, each: &mut dyn FnMut(&protocol::Entry)) -> Result<Audit, Error> {
        let (updater, name) = (self.updater, &self.feed.name);
        if self.feed.minisign_keys.is_empty() {
            let remedy = "Set its `minisign_key` to what the service printed when it started.";
            return Err(usage(
                self.feed,
                "has no key, and anybody can compute a chain of hashes",
                remedy,
            ));
        }
        let feed = Feed { max_size: self.feed.max_size.min(MAX_DOCUMENT), ..self.feed.clone() };
        let taken = updater.take(&feed, (&feed.sources[0], Some(&self.access)), None)?;
        let taken = taken.expect("nothing was kept");
        let published: protocol::Feed =
            parse(&taken.content.read(0, usize::MAX).cannot("read the feed")?)?;
        let comment = taken.signature.expect("the feed has a key").1;
        if comment.raw().parse::<Checkpoint>().ok() != Some(published.checkpoint()) {
            return Err(signature::refuse("is not the checkpoint of the log that the feed names"));
        }

        let folder = updater.home.child(&state::folder(name))?;
        let _turn = folder.lock("log.lock").cannot("wait for another audit")?;
        let read = |text: String| {
            serde_json::from_str::<Seen>(&text)
                .ok()
                .filter(|it| it.format_version == FORMAT_VERSION)
        };
        let seen = folder.read(SEEN)?.map(read);
        let place = folder.path().join(SEEN);
        let damaged = || {
            Error::Trust(Fault::new(
                "log_broken",
                "the record of the log that you saw last time is damaged, or another release's",
                format_args!(
                    "Restore it. Or, to take the log as it is now, run: {}",
                    arbitraitor_core::files::set_aside(&place)
                ),
            ))
        };
        let continues = seen.map(|it| it.map(|it| it.log).ok_or_else(damaged)).transpose()?;
        let broken = |why: &dyn std::fmt::Display| {
            let remedy = format_args!(
                "If the service was set up anew, remove {}.",
                Untrusted::from(&*place)
            );
            Error::Trust(Fault::new(
                "log_broken",
                format_args!("the log does not hold: {why}"),
                remedy,
            ))
        };
        let (log, indicators) = (published.log, published.indicators.len());
        if continues.is_some_and(|seen| seen.size > log.size) {
            return Err(broken(&"its signed size is less than at the last audit"));
        }
        let pinned = Verifier::auditing(published)
            .and_then(|it| continues.into_iter().try_fold(it, Verifier::pin));
        let mut verifier = pinned.map_err(|why| broken(&why))?;

        let (mut client, scratch) =
            (Client::new(updater.fetch.clone()), Staged::new(folder.dir()).cannot("hold the log")?);
        while verifier.position().size <= log.size.saturating_add(MAX_UNSIGNED) {
            let mut url = self.url(protocol::LOG_PATH)?;
            url.query_pairs_mut().append_pair("start", &verifier.position().size.to_string());
            let mut body = Body::new(scratch.file(), MAX_DOCUMENT, updater.person);
            retrieve::get(&mut client, (&self.access, &url), &[], &mut body)?;
            let page: Page = parse(&body.bytes()?)?;
            let progress = verifier.accept(&page).map_err(|why| broken(&why))?;
            let signed = page.entries.iter().filter(|entry| entry.index < log.size);
            signed.filter(|entry| !self.is_revealed_by(&text::json(entry))).for_each(&mut *each);
            if progress == Progress::Complete {
                break;
            }
        }
        folder.write(SEEN, text::json(&Seen { format_version: FORMAT_VERSION, log }).as_bytes())?;
        Ok(Audit { log, indicators, continues })
    }

    /// One of the service's paths, below whatever prefix its feed is served under.
    fn url(&self, path: &str) -> Result<Url, Error> {
        let mut url = self.access.url.clone();
        let feeds = [protocol::FEED_PATH, protocol::FEED_ALIAS];
        let prefix = feeds.iter().find_map(|feed| self.access.url.path().strip_suffix(feed));
        let remedy = "Set its `url` to the service's, followed by /api/v1/feed.";
        let prefix =
            prefix.ok_or_else(|| usage(self.feed, "is not at a community service", remedy))?;
        url.set_path(&format!("{prefix}{path}"));
        Ok(url)
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    // The parser's own words would quote the reply.
    serde_json::from_slice(bytes).map_err(|error| {
        let cause =
            format_args!("the reply is not a community service's, from its line {}", error.line());
        Error::Content(Fault::new("bad_reply", cause, "Check the feed's `url`."))
    })
}

fn usage(feed: &Feed, why: &str, remedy: &str) -> Error {
    Error::Usage(Fault::new("bad_feed", format_args!("the feed `{}` {why}", feed.name), remedy))
}
