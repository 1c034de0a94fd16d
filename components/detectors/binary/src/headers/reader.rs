//! Ranged reads for the header parser, within a budget, because it keeps all that it reads.

use std::cell::Cell;
use std::ops::Range;

use arbitraitor_sdk::Artifact;
use object::{ReadCache, ReadCacheOps, ReadRef};

/// Real headers take a few kilobytes, and an object file's a few megabytes at most.
const MAX_HEADERS: u64 = 16 << 20;

pub struct Reader<'a> {
    cache: ReadCache<Cursor<'a>>,
    allowed: Cell<u64>,
}

struct Cursor<'a> {
    artifact: Artifact<'a>,
    position: u64,
}

impl<'a> Reader<'a> {
    pub fn new(artifact: Artifact<'a>) -> Self {
        let cache = ReadCache::new(Cursor { artifact, position: 0 });
        Self { cache, allowed: Cell::new(MAX_HEADERS) }
    }

    /// Comes before the cache is asked, since that allocates first.
    fn spend(&self, size: u64) -> Result<(), ()> {
        self.allowed.set(self.allowed.get().checked_sub(size).ok_or(())?);
        Ok(())
    }
}

impl<'a> ReadRef<'a> for &'a Reader<'_> {
    fn len(self) -> Result<u64, ()> {
        self.cache.len()
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        self.spend(size)?;
        self.cache.read_bytes_at(offset, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        let bytes = self.cache.read_bytes_at_until(range, delimiter)?;
        self.spend(bytes.len() as u64).map(|()| bytes)
    }
}

impl ReadCacheOps for Cursor<'_> {
    fn len(&mut self) -> Result<u64, ()> {
        Ok(self.artifact.size())
    }

    fn seek(&mut self, position: u64) -> Result<u64, ()> {
        self.position = position;
        Ok(position)
    }

    fn read(&mut self, into: &mut [u8]) -> Result<usize, ()> {
        let bytes = self.artifact.read(self.position, into.len());
        into[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn read_exact(&mut self, into: &mut [u8]) -> Result<(), ()> {
        if self.read(into)? == into.len() { Ok(()) } else { Err(()) }
    }
}
