//! What the configuration says of a feed.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use arbitraitor_core::{Digest, provenance::Given, signing::canonical_digest};
use arbitraitor_plugins::intelligence::Context;

use crate::Secret;

/// What stands in an address for the feed's key.
pub const KEY_PLACEHOLDER: &str = "{api_key}";

/// One feed, as it is configured.
#[derive(Clone)]
pub struct Feed {
    /// Its name, which is also its folder's.
    pub name: String,
    /// The format, which chooses the plugin.
    pub format: String,
    /// Its parts, such as one export for each ecosystem.
    pub sources: Vec<Source>,
    /// Values for the plugin's settings.
    pub settings: Vec<(String, String)>,
    /// The file and line of its table, and of each of those settings by name, for messages.
    pub lines: BTreeMap<String, String>,
    /// Its key.
    pub api_key: Option<Secret>,
    /// The header that carries the key as it is. Without this, it is a bearer token.
    pub api_key_header: Option<String>,
    /// Who must have signed each part, if anyone.
    pub minisign_keys: Vec<Given>,
    /// How long after an update the next is due.
    pub refresh_interval: Duration,
    /// How long a snapshot is fresh.
    pub cache_ttl: Duration,
    /// The most bytes of one part.
    pub max_size: u64,
    /// Whether nothing may be released unless it is fresh.
    pub required: bool,
    /// Whether it is absent from the configuration, and counts only once it has been asked for.
    pub on_request: bool,
}

/// Where a part of a feed is. It has no `Debug`, since an address may hold a key.
#[derive(Clone, PartialEq)]
pub enum Source {
    /// At this address, in which [`KEY_PLACEHOLDER`] may stand.
    Url(String),
    /// At the address that this holds.
    Secret(Secret),
    /// In this file.
    File(PathBuf),
}

impl Feed {
    /// A feed with the default limits, and no source yet.
    pub fn new(name: &str, format: &str) -> Self {
        Self {
            name: name.to_owned(),
            format: format.to_owned(),
            sources: Vec::new(),
            settings: Vec::new(),
            lines: BTreeMap::new(),
            api_key: None,
            api_key_header: None,
            minisign_keys: Vec::new(),
            refresh_interval: Duration::from_secs(3600),
            cache_ttl: Duration::from_secs(86_400),
            max_size: 1 << 30,
            required: false,
            on_request: false,
        }
    }

    /// Identifies how its bytes become entries. A snapshot that was made otherwise is stale.
    pub(crate) fn recipe(&self) -> Digest {
        canonical_digest(&(&self.format, &self.settings, self.signers()))
    }

    /// Identifies its keys by what they hold, since a key's file may be replaced.
    pub(crate) fn signers(&self) -> Digest {
        let keys = self.minisign_keys.iter().map(|key| key.read().ok().map(Digest::of));
        canonical_digest(&keys.collect::<Vec<_>>())
    }

    pub(crate) fn context(&self) -> Context {
        Context {
            format: self.format.clone(),
            now: jiff::Timestamp::now().as_second().max(0).unsigned_abs(),
            settings: self.settings.clone(),
        }
    }
}
