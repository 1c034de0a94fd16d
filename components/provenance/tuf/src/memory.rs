//! The metadata that earlier calls came to trust.

use std::collections::{BTreeMap, BTreeSet};

use arbitraitor_sdk::provenance::{Material, Request};

use crate::repository::file_name;

/// The specification's four roles, whose names no delegation may take.
pub const TOP_LEVEL: [&str; 4] = ["root", "timestamp", "snapshot", "targets"];

/// Delegated roles are kept only to save fetching them, and a repository may have thousands.
const MOST_DELEGATED_BYTES: usize = 4 << 20;

pub struct Memory<'a> {
    files: BTreeMap<String, &'a [u8]>,
    changed: BTreeSet<String>,
}

impl<'a> Memory<'a> {
    pub fn of(request: &'a Request) -> Self {
        let seen = request.trust.iter().filter(|piece| piece.name.starts_with("seen/"));
        let files = seen.map(|piece| (piece.name.clone(), &piece.bytes[..])).collect();
        Self { files, changed: BTreeSet::new() }
    }

    pub fn get(&self, role: &str) -> Option<&'a [u8]> {
        self.files.get(&key(role)).copied()
    }

    pub fn keep(&mut self, role: &str, bytes: &'a [u8]) {
        if self.get(role) == Some(bytes) {
            return;
        }
        if !TOP_LEVEL.contains(&role) {
            if bytes.len() > MOST_DELEGATED_BYTES {
                return;
            }
            self.make_room(bytes.len());
        }
        self.files.insert(key(role), bytes);
        self.changed.insert(key(role));
    }

    pub fn forget(&mut self, role: &str) {
        if self.files.remove(&key(role)).is_some() {
            self.changed.insert(key(role));
        }
    }

    /// What to ask the kernel to remember.
    pub fn changes(self) -> Vec<Material> {
        let piece = |name: String| {
            let bytes = self.files.get(&name).map_or_else(Vec::new, |bytes| bytes.to_vec());
            Material { name, bytes }
        };
        self.changed.into_iter().map(piece).collect()
    }

    fn make_room(&mut self, wanted: usize) {
        let top_level = TOP_LEVEL.map(key);
        let delegated = self.files.iter().filter(|(name, _)| !top_level.contains(name));
        if delegated.map(|(_, bytes)| bytes.len()).sum::<usize>() + wanted > MOST_DELEGATED_BYTES {
            let dropped = self.files.extract_if(.., |name, _| !top_level.contains(name));
            self.changed.extend(dropped.map(|(name, _)| name));
        }
    }
}

fn key(role: &str) -> String {
    format!("seen/{}", file_name(role, None))
}
