//! What PAX and GNU headers say about the entry that follows them.

use std::io;

use super::header::decimal;
use super::sparse::Sparse;
use crate::error::damage;

#[derive(Default)]
pub struct Extensions {
    pub path: Option<Vec<u8>>,
    pub target: Option<Vec<u8>>,
    pub size: Option<u64>,
    /// A sparse file's real name; its `path` is a placeholder.
    pub sparse_path: Option<Vec<u8>>,
    pub sparse: Option<Sparse>,
    /// Whether a field was given two values. Tools differ on which one wins.
    pub conflicting: bool,
    has_pax: bool,
}

impl Extensions {
    pub fn set_path(&mut self, path: &[u8]) {
        self.conflicting |= replace(&mut self.path, path.to_vec());
    }

    pub fn set_target(&mut self, target: &[u8]) {
        self.conflicting |= replace(&mut self.target, target.to_vec());
    }

    /// Whether they change what an entry is, rather than its times or owner.
    pub fn are_significant(&self) -> bool {
        let texts = [&self.path, &self.target, &self.sparse_path];
        texts.iter().any(|text| text.is_some()) || self.size.is_some() || self.sparse.is_some()
    }

    /// Reads records of the form `LENGTH KEY=VALUE\n`.
    pub fn add_pax(&mut self, mut records: &[u8]) -> io::Result<()> {
        // Some tools merge a second header with the first, and others forget the first.
        self.conflicting |= self.has_pax && self.are_significant();
        self.has_pax = true;
        while records.iter().any(|&byte| byte != 0) {
            let (key, value, rest) =
                split_record(records).ok_or_else(|| damage("a PAX record is malformed"))?;
            self.add_record(key, value)?;
            records = rest;
        }
        Ok(())
    }

    fn add_record(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        match key {
            b"path" => self.set_path(value),
            b"linkpath" => self.set_target(value),
            b"size" => self.conflicting |= replace(&mut self.size, decimal(value)?),
            b"GNU.sparse.name" => {
                self.conflicting |= replace(&mut self.sparse_path, value.to_vec())
            }
            _ => {
                if let Some(key) = key.strip_prefix(b"GNU.sparse.") {
                    self.sparse.get_or_insert_default().add_record(key, value)?;
                }
            }
        }
        Ok(())
    }
}

/// Returns whether another value was there.
fn replace<T: PartialEq>(field: &mut Option<T>, value: T) -> bool {
    let conflict = field.as_ref().is_some_and(|earlier| *earlier != value);
    *field = Some(value);
    conflict
}

fn split_record(records: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let space = memchr::memchr(b' ', records)?;
    let length = usize::try_from(decimal(&records[..space]).ok()?).ok()?;
    let (record, rest) = records.split_at_checked(length)?;
    let pair = record.get(space + 1..)?.strip_suffix(b"\n")?;
    let equals = memchr::memchr(b'=', pair)?;
    Some((&pair[..equals], &pair[equals + 1..], rest))
}
