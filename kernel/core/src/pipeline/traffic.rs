//! What a run has asked for and been given, and the stored form of that.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::redirects::{Redirects, Route, location};
use crate::{
    Digest, Error, Fault, IoContext,
    egress::{Denied, Head},
    execution::Execution,
    policy::Verdict,
    provenance::Provenance,
    receipt::{Download, Origin, Receipt},
    signing::FORMAT_VERSION,
    source::Sink as _,
    store::Store,
    text::Untrusted,
    units,
};

/// Enough for a package manager's install, and few enough for a receipt.
const MAX_REQUESTS: usize = 5000;
const MAX_DENIED: usize = 100;
const MAX_ADDRESS: usize = 200;

/// A run's traffic. It is stored, so that a rehearsal can be judged or repeated without the
/// network, and it stays out of receipts because replies can set credentials.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Recording {
    format_version: u32,
    pub replies: Vec<Reply>,
    pub denied: Vec<Denied>,
    pub execution: Option<Execution>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reply {
    pub fingerprint: Digest,
    pub method: Untrusted,
    pub url: Untrusted,
    pub head: Head,
    pub digest: Digest,
    pub origin: Origin,
    /// The redirects that may have led to it.
    #[serde(default)]
    pub routes: Vec<Route>,
    #[serde(default)]
    pub provenance: Provenance,
}

/// What a run did on the network.
#[derive(Default)]
pub(super) struct Traffic {
    pub recording: Recording,
    /// The downloads that a person could still approve.
    pub unapproved: Vec<Digest>,
    /// Why a download was withheld for good, if one was.
    pub refusal: Option<Error>,
    /// The first request for an address that a feed confirms as malicious.
    pub condemned: Option<Receipt>,
    /// Whether a client gave up while its download was being retrieved or inspected.
    pub abandoned: bool,
    pub received: u64,
    pub withheld: HashSet<Digest>,
    pub redirects: Redirects,
    /// The replies that can be given again, by request.
    pub known: HashMap<Digest, Reply>,
}

impl Traffic {
    /// For a run that had no broker.
    pub fn none(mut execution: Execution) -> Self {
        let denied = std::mem::take(&mut execution.denied);
        let recording = Recording { denied, execution: Some(execution), ..Recording::default() };
        Self { recording, ..Self::default() }
    }

    /// Whether the run got every download that it waited for, or a failure that was the server's.
    pub fn is_whole(&self) -> bool {
        self.refusal.is_none() && self.condemned.is_none() && self.withheld.is_empty()
    }

    pub fn deny(&mut self, denied: Denied) {
        let all = &mut self.recording.denied;
        // Room is kept for each kind, so that a flood of one cannot hide another.
        let alike = all.iter().filter(|other| other.kind == denied.kind).count();
        if alike < MAX_DENIED && !all.contains(&denied) {
            all.push(denied);
        }
    }

    /// A failure may be worth retrying, and a granted upload must really be sent each time.
    pub fn remember(&mut self, reply: &Reply) {
        let reads = ["GET", "HEAD"].contains(&reply.method.raw())
            || reply.url.raw().ends_with("/git-upload-pack");
        if reads && reply.head.status < 400 {
            self.known.insert(reply.fingerprint, reply.clone());
        }
    }

    pub fn check_room(&self, max_bytes: u64) -> Result<(), Error> {
        let (cause, remedy) = if self.recording.replies.len() >= MAX_REQUESTS {
            (
                format!("made more than {MAX_REQUESTS} requests"),
                "Use `run --unconfined` if you trust it.",
            )
        } else if self.received > max_bytes {
            (format!("downloaded more than {}", units::size(max_bytes)), "Raise `[exec] max_disk`.")
        } else {
            return Ok(());
        };
        Err(Error::Limit(Fault::new("too_many_downloads", format_args!("it {cause}"), remedy)))
    }
}

impl Recording {
    pub fn save(&self, store: &Store) -> Result<Digest, Error> {
        let recording = Self { format_version: FORMAT_VERSION, ..self.clone() };
        let mut intake = store.intake(u64::MAX)?;
        intake.write(&serde_json::to_vec(&recording).expect("it has string keys"))?;
        Ok(intake.commit()?.digest())
    }

    pub fn load(store: &Store, digest: Option<Digest>) -> Result<Self, Error> {
        let Some(digest) = digest else { return Ok(Self::default()) };
        let content = std::io::BufReader::new(store.lease(digest)?.content());
        serde_json::from_reader(content).cannot("read the rehearsal's downloads")
    }
}

impl Reply {
    /// Where it redirects to, in the two forms that servers use.
    pub fn leads_to(&self) -> Option<String> {
        let location = location(&self.head)?;
        let origin = self.url.raw().splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
        let start = if location.starts_with('/') { &*origin } else { "" };
        Some(format!("{start}{}", without_query(location)))
    }

    /// Says which download a refusal is about.
    pub fn refusal(&self, error: Error) -> Error {
        error.reworded(|fault| {
            fault.cause = format!("its download {} was withheld: {}", self.url, fault.cause);
        })
    }

    pub fn download(&self, judged: &Receipt, redirected_from: Option<Untrusted>) -> Download {
        let hops = self.origin.transport.iter().flat_map(|transport| &transport.hops);
        Download {
            method: self.method.clone(),
            url: self.url.raw().chars().take(MAX_ADDRESS).collect::<String>().into(),
            redirected_from,
            host: hops.last().map(|hop| hop.host.clone()).unwrap_or_default(),
            status: self.head.status,
            digest: self.digest,
            size_bytes: judged.size_bytes.unwrap_or_default(),
            provenance: judged.provenance.clone(),
            verdict: judged.verdict.unwrap_or(Verdict::Incomplete),
        }
    }
}

pub fn without_query(address: &str) -> &str {
    address.split(['?', '#']).next().unwrap_or(address)
}
