//! Answers the kernel's questions from the snapshots, as they were when it first asked.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    io,
};

use arbitraitor_core::{
    Error, Fault,
    files::PrivateDir,
    finding::Indicator,
    intel::{Feeds, Freshness, Match, Standing},
    plugins::{World, handler},
    text::Untrusted,
};
use arbitraitor_plugins::{
    Host,
    intelligence::{Entry, Query},
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    Feed,
    keys::{Key, questions},
    normal::{self, Normal},
    state::State,
    table::Table,
};

/// How many queries a plugin gets at once.
const BATCH: usize = 256;
/// A receipt's room for what one entry says.
const MAX_DETAILS: usize = 12;
const MAX_DETAIL: usize = 200;
/// A snapshot from further in the future would stay fresh for too long.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// The feeds' snapshots. They are opened on first use, and a plugin is loaded only for a likely hit.
pub struct Snapshots<'a> {
    feeds: &'a [Feed],
    home: &'a PrivateDir,
    plugins: &'a Host<'a>,
    opened: OnceCell<Vec<Snapshot<'a>>>,
}

struct Snapshot<'a> {
    feed: &'a Feed,
    standing: Standing,
    tables: io::Result<Vec<Table>>,
}

/// A question that a table may have an answer to.
struct Likely {
    /// The place of what was seen.
    at: usize,
    query: Query,
    keys: Vec<Key>,
}

impl<'a> Snapshots<'a> {
    /// Those of `feeds`, which `home` keeps.
    pub fn new(feeds: &'a [Feed], home: &'a PrivateDir, plugins: &'a Host<'a>) -> Self {
        Self { feeds, home, plugins, opened: OnceCell::new() }
    }

    /// Whether every byte of this feed's snapshot is as it was written. A lookup reads only a few.
    pub fn is_whole(&self, name: &str) -> bool {
        let snapshot = self.opened().iter().find(|snapshot| snapshot.feed.name == name);
        snapshot
            .is_some_and(|it| it.tables.as_ref().is_ok_and(|all| all.iter().all(Table::is_whole)))
    }

    fn opened(&self) -> &[Snapshot<'a>] {
        self.opened.get_or_init(|| {
            let all = self.feeds.iter().map(|feed| Snapshot::open(feed, self.home));
            all.filter(|it| !it.feed.on_request || it.standing.state != Freshness::Missing)
                .collect()
        })
    }

    fn decide(
        &self,
        feed: &Feed,
        likely: &[Likely],
        kept: &HashMap<Key, Vec<Entry>>,
    ) -> Result<Vec<(usize, Match)>, Error> {
        let plugin = handler(self.plugins, World::Intelligence, &feed.format)?;
        let queries: Vec<_> = likely.iter().map(|it| it.query.clone()).collect();
        let mut given = HashSet::new();
        let keys = likely.iter().flat_map(|it| &it.keys).filter(|key| given.insert(*key));
        let candidates: Vec<_> = keys.flat_map(|key| &kept[key]).cloned().collect();
        let hits = self.plugins.lookup(&plugin.name, &queries, &candidates, &feed.context())?;
        Ok(hits.into_iter().map(|hit| (likely[hit.query].at, matched(feed, hit.entry))).collect())
    }
}

impl Feeds for Snapshots<'_> {
    fn standings(&self) -> Vec<Standing> {
        self.opened().iter().map(|snapshot| snapshot.standing.clone()).collect()
    }

    fn lookup(&self, name: &str, seen: &[Indicator]) -> Result<Vec<(usize, Match)>, Fault> {
        let snapshot = self.opened().iter().find(|snapshot| snapshot.feed.name == name);
        let Snapshot { feed, tables, .. } =
            snapshot.expect("the kernel asks those that it was told of");
        let damaged = |error: &io::Error| {
            let cause = format_args!("the snapshot of the feed `{name}` is damaged: {error}");
            Fault::new("feed_damaged", cause, "Run `arbitraitor intel update`.")
        };
        let mut matches = Vec::new();
        for table in tables.as_ref().map_err(damaged)? {
            let mut kept = HashMap::new();
            let likely = search(table, seen, &mut kept).map_err(|error| damaged(&error))?;
            for batch in likely.chunks(BATCH) {
                matches.extend(self.decide(feed, batch, &kept).map_err(|error| {
                    let Fault { name: why, cause, remedy } = error.fault();
                    Fault::new(
                        why,
                        format_args!("the feed `{name}` has no answer: {cause}"),
                        remedy,
                    )
                })?);
            }
        }
        // An entry answers each form of an address that it fits.
        matches.dedup();
        Ok(matches)
    }
}

impl<'a> Snapshot<'a> {
    fn open(feed: &'a Feed, home: &PrivateDir) -> Self {
        let read = || {
            let Some(state) = State::read(home, &feed.name)? else { return Ok(None) };
            let tables = state.parts.iter().map(|part| part.open(home, &feed.name));
            io::Result::Ok(Some((tables.collect::<io::Result<Vec<_>>>()?, state)))
        };
        let mut standing = Standing {
            name: feed.name.as_str().into(),
            state: Freshness::Missing,
            required: feed.required,
            digest: None,
            entries: 0,
            as_of: None,
            signed: false,
        };
        // An update may have swapped the snapshot between its state and its tables.
        let tables = match read().or_else(|_| read()) {
            Ok(None) => Ok(Vec::new()),
            Ok(Some((tables, state))) => {
                let age = Timestamp::now().duration_since(state.as_of());
                let is_fresh = state.recipe == feed.recipe()
                    && age >= -CLOCK_SKEW
                    && age.max(SignedDuration::ZERO).unsigned_abs() <= feed.cache_ttl;
                standing.state = if is_fresh { Freshness::Fresh } else { Freshness::Stale };
                (standing.digest, standing.as_of) = (Some(state.digest()), Some(state.as_of()));
                standing.entries = state.entries();
                standing.signed = state.parts.iter().all(|part| part.signed.is_some());
                Ok(tables)
            }
            Err(error) => {
                standing.state = Freshness::Damaged;
                Err(error)
            }
        };
        Self { feed, standing, tables }
    }
}

/// The questions about `seen` that have entries in `table`. Those are put in `kept`.
fn search(
    table: &Table,
    seen: &[Indicator],
    kept: &mut HashMap<Key, Vec<Entry>>,
) -> io::Result<Vec<Likely>> {
    let mut likely = Vec::new();
    for (at, Indicator { kind, value }) in seen.iter().enumerate() {
        let Some(seen) = Normal::seen(normal::plugins(*kind), value.raw()) else { continue };
        for (query, keys) in questions(&seen, &table.layout.shapes) {
            for key in &keys {
                if !kept.contains_key(key) {
                    kept.insert(key.clone(), table.get(key)?);
                }
            }
            if keys.iter().any(|key| !kept[key].is_empty()) {
                likely.push(Likely { at, query, keys });
            }
        }
    }
    Ok(likely)
}

fn matched(feed: &Feed, entry: Entry) -> Match {
    let short = |text: Untrusted| {
        Untrusted::from(&text.raw()[..text.raw().floor_char_boundary(MAX_DETAIL)])
    };
    let details = entry.details.into_iter().map(|(name, value)| (short(name), short(value)));
    let (tags, details): (Vec<_>, Vec<_>) = details.partition(|(name, _)| name.raw() == "tag");
    Match {
        indicator: entry.value,
        kind: normal::kernels(entry.kind),
        source: feed.name.as_str().into(),
        confidence: entry.confidence,
        stated_malicious: entry.confirmed,
        stale: false,
        tags: tags.into_iter().map(|(_, tag)| tag).take(MAX_DETAILS).collect(),
        details: details.into_iter().take(MAX_DETAILS).collect(),
    }
}
