//! What one user has added, installed, switched on and trusted.
//!
//! ```text
//! installed/state.json              all of it, replaced by one rename
//! installed/blobs/sha256/<digest>   the plugins' code
//! ```
//!
//! Signatures are verified before anything is written here. The folder is the user's alone, so a
//! scan believes it, and needs neither the network nor the lock.

mod change;
pub mod local;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
};

use arbitraitor_core::{
    Digest, Error, Fault, checked,
    files::{PrivateDir, set_aside},
    text::Untrusted,
};
pub use change::Change;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Entry, Grants, Location, Pin, Set, SetKey, Trust};

const FOLDER: &str = "installed";
const STATE: &str = "installed/state.json";
const FORMAT_VERSION: u32 = 1;

/// The whole of that state.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Installed {
    format_version: u32,
    /// The registries, by the user's names for them.
    pub registries: BTreeMap<String, Registry>,
    /// The installed plugins, by name.
    pub plugins: BTreeMap<String, Record>,
    /// The [`Entry::trust_digest`] of each plugin that the user trusts.
    pub trusted: BTreeSet<Digest>,
    /// The plugins that the user has switched off, built-in ones included.
    pub disabled: BTreeSet<String>,
}

/// A set that plugins are installed from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registry {
    /// Its absolute folder, or its address.
    pub location: String,
    /// The signers that the user added it with, who may since have handed over.
    pub added_with: Trust,
    /// The keys by which the user has trusted it, any of which can take that back.
    pub trusted_by: Vec<SetKey>,
    /// Who signs it, and its newest version.
    pub pin: Pin,
    /// Every digest that it has ever revoked.
    pub revoked: BTreeSet<Digest>,
    /// Whether the user trusts its signers, and so its curator's grants.
    pub trusted: bool,
    /// Whether the user runs it in place of the built-in set.
    pub replaces_builtin: bool,
    /// The plugins that the user has removed from such a set, which no update brings back.
    pub removed: BTreeSet<String>,
}

/// One installed plugin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// What was verified, or read from a folder.
    pub entry: Entry,
    /// Its entry's [`Entry::trust_digest`], kept so that no scan computes it.
    pub trust_digest: Digest,
    /// Whether it has ever been switched on. Until then no scan knows of it.
    pub enabled: bool,
    /// Where it came from.
    pub origin: Origin,
}

/// Where an installed plugin came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Origin {
    /// A signed set.
    Registry {
        /// The user's name for it.
        name: String,
        /// The newest version that listed this entry.
        version: u64,
        /// When that version expires.
        expires: Timestamp,
        /// Who signed that version.
        signed_by: Vec<SetKey>,
        /// Whether the newest version seen has no plugin of this name, so that nothing renews it.
        is_dropped: bool,
    },
    /// Unsigned files.
    Local {
        /// Where they are.
        folder: PathBuf,
        /// How they looked when they were read.
        stamp: String,
    },
}

impl Installed {
    /// The state as it was last committed.
    pub fn read(home: &PrivateDir) -> Result<Self, Error> {
        let Some(text) = home.read(STATE)? else {
            return Ok(Self { format_version: FORMAT_VERSION, ..Self::default() });
        };
        if let Ok(state @ Self { format_version: FORMAT_VERSION, .. }) =
            checked::parse_in_place(text.into())
        {
            return Ok(state);
        }
        let text = home.read(STATE)?.unwrap_or_default();
        let format = serde_json::from_str::<serde_json::Value>(&text)
            .ok()
            .and_then(|state| state["format_version"].as_u64())
            .filter(|_| checked::parse::<serde::de::IgnoredAny>(&text).is_ok());
        let file = Untrusted::from(&*home.path().join(STATE));
        Err(Error::Trust(match format.filter(|&format| format != u64::from(FORMAT_VERSION)) {
            Some(format) => Fault::new(
                "installed_format",
                format_args!("{file} has format {format}, and this release reads {FORMAT_VERSION}"),
                "Use the release of Arbitraitor that wrote it.",
            ),
            None => Fault::new(
                "installed_damaged",
                format_args!("{file}, the record of installed plugins, is damaged"),
                format_args!(
                    "Restore it. Or run `{}`, and before you rely on a scan, add your registries \
                     and install your plugins again.",
                    set_aside(&home.path().join(STATE))
                ),
            ),
        }))
    }

    /// Where the installed plugins' code is.
    pub fn code(home: &PrivateDir) -> Location {
        Location::Folder(home.path().join(FOLDER))
    }

    /// What a plugin is allowed: all that it asks if the user trusts its digest, else what its
    /// curator grants if the user trusts the signers, else nothing.
    pub fn grants(&self, record: &Record) -> Grants {
        if self.trusted.contains(&record.trust_digest) {
            record.entry.asked()
        } else if self.registry_of(record).is_some_and(|registry| registry.trusted) {
            record.entry.grants.clone()
        } else {
            Grants::default()
        }
    }

    /// The registry that a plugin came from.
    pub fn registry_of(&self, record: &Record) -> Option<&Registry> {
        self.registries.get(record.registry()?)
    }

    /// Forgets a plugin, its switch, and the trust in it.
    pub fn remove(&mut self, name: &str) -> Option<Record> {
        let record = self.plugins.remove(name)?;
        self.trusted.remove(&record.trust_digest);
        self.disabled.remove(name);
        Some(record)
    }
}

impl Registry {
    /// Whether the user gave this key for it, or the key signed its newest version. That the set
    /// lists a key shows nothing.
    pub fn answers_to(&self, key: &SetKey) -> bool {
        [&self.added_with.keys, &self.trusted_by, &self.pin.signed_by]
            .iter()
            .any(|keys| keys.contains(key))
    }

    /// Whether a plugin of it is on once installed: only if a trusted curator wants that. In
    /// place of the built-in set a required plugin is on too, or it would be skipped unnoticed.
    pub fn starts_on(&self, entry: &Entry) -> bool {
        self.trusted && entry.enabled || self.replaces_builtin && entry.manifest.required
    }
}

impl Record {
    /// A plugin of an admitted set, which is not yet switched on.
    pub fn offered(registry: &str, set: &Set, entry: &Entry) -> Self {
        let index = set.index();
        let origin = Origin::Registry {
            name: registry.to_owned(),
            version: index.version,
            expires: index.expires.unwrap_or(Timestamp::UNIX_EPOCH),
            signed_by: set.pin().signed_by.clone(),
            is_dropped: false,
        };
        Self { entry: entry.clone(), trust_digest: entry.trust_digest(), enabled: false, origin }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.entry.manifest.name
    }

    /// The name of the registry that it came from.
    pub fn registry(&self) -> Option<&str> {
        match &self.origin {
            Origin::Registry { name, .. } => Some(name),
            Origin::Local { .. } => None,
        }
    }

    /// Whether it may not run without a grant of trust.
    pub fn needs_trust(&self) -> bool {
        self.registry().is_none() || self.entry.needs_trust()
    }
}

impl Origin {
    /// Whether they are one registry, or one folder.
    pub fn is_same_place(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Registry { name: a, .. }, Self::Registry { name: b, .. }) => a == b,
            (Self::Local { folder: a, .. }, Self::Local { folder: b, .. }) => a == b,
            _ => false,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { name, .. } => write!(f, "the registry `{name}`"),
            Self::Local { folder, .. } => write!(f, "the folder {}", Untrusted::from(&**folder)),
        }
    }
}

impl Entry {
    /// What `plugin trust` takes. It covers the manifest and the curator's choices with the code.
    pub fn trust_digest(&self) -> Digest {
        Digest::of(serde_json::to_vec(self).expect("an entry's keys are strings"))
    }

    /// Whether it does more than add evidence from within Wasmtime.
    pub fn needs_trust(&self) -> bool {
        // An engine could silence every pack.
        self.manifest.world.is_trusted()
            || self.manifest.subprocess.is_some()
            || self.manifest.runs_rules
    }

    /// The grants that would give it all that it asks for.
    pub fn asked(&self) -> Grants {
        let asked = self.manifest.subprocess.clone().unwrap_or_default();
        Grants { trusted: true, read: asked.read, environment: asked.environment }
    }
}
