//! The small file that says which tables are a feed's snapshot. Replacing it swaps the snapshot.

use std::io;

use arbitraitor_core::{Digest, Error, checked, files::PrivateDir, signing::canonical_digest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::table::{Layout, Table};

pub const FORMAT_VERSION: u32 = 1;
const FILE: &str = "state.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct State {
    pub format_version: u32,
    /// How the bytes became entries.
    pub recipe: Digest,
    /// Whose signatures it needed.
    pub signers: Digest,
    /// When every part was last retrieved, or found unchanged.
    pub checked_at: Timestamp,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    /// Identifies its source, and does not reveal it.
    pub source: Digest,
    /// Identifies the recipe, and the plugin that followed it.
    pub reader: Digest,
    /// The digest of what was retrieved.
    pub body: Digest,
    pub validators: Validators,
    pub signed: Option<Signed>,
    pub table: Layout,
    /// How many rows were bad.
    pub skipped: u64,
}

/// What makes the next request conditional.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Signed {
    /// The signature's digest.
    pub signature: Digest,
    /// The time in its trusted comment.
    pub at: Timestamp,
}

/// A feed's folder, within the gate's state.
pub fn folder(feed: &str) -> String {
    format!("intel/{feed}")
}

impl State {
    /// `None` if the feed has never been retrieved.
    pub fn read(home: &PrivateDir, feed: &str) -> io::Result<Option<Self>> {
        let Some(file) = home.file(&format!("{}/{FILE}", folder(feed)))? else { return Ok(None) };
        let state: Self = checked::parse(io::read_to_string(file)?)?;
        if state.format_version != FORMAT_VERSION {
            return Err(io::Error::other("another release wrote it"));
        }
        Ok(Some(state))
    }

    pub fn write(&self, folder: &PrivateDir) -> Result<(), Error> {
        folder.write(FILE, &checked::json(self))
    }

    pub fn digest(&self) -> Digest {
        canonical_digest(&self.parts.iter().map(|part| part.table.digest).collect::<Vec<_>>())
    }

    pub fn entries(&self) -> u64 {
        self.parts.iter().map(|part| u64::from(part.table.entries)).sum()
    }

    pub fn skipped(&self) -> u64 {
        self.parts.iter().map(|part| part.skipped).fold(0, u64::saturating_add)
    }

    /// A signed part is as old as its signature, however lately a server repeated it.
    pub fn as_of(&self) -> Timestamp {
        let signed = self.parts.iter().filter_map(|part| part.signed.as_ref());
        signed.map(|signed| signed.at).fold(self.checked_at, Timestamp::min)
    }
}

impl Part {
    pub fn open(&self, home: &PrivateDir, feed: &str) -> io::Result<Table> {
        let file = home.file(&format!("{}/{}", folder(feed), self.table.file_name()))?;
        Table::open(file.ok_or(io::ErrorKind::NotFound)?, self.table.clone())
    }
}
