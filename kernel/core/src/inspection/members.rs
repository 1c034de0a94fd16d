//! Gathers an unpacker's stream into whole members, one at a time.

use std::{fs::File, io::Write as _, sync::Arc};

use crate::{
    ContentType, Digest, Error, Hasher, IoContext,
    plugins::{Content, Member},
    store::Store,
};

/// A larger member waits on disk, so memory stays flat however archives nest.
const MAX_IN_MEMORY: usize = 8 << 20;

pub(super) struct Gatherer<'s> {
    store: &'s Store,
    /// Whether the member may be all that a compressed file holds.
    may_be_only: bool,
    member: Option<Member>,
    hasher: Hasher,
    size: u64,
    memory: Vec<u8>,
    spilled: Option<File>,
}

pub(super) struct Finished {
    pub member: Member,
    pub content: Content,
    pub digest: Digest,
    /// Whether it is all that a compressed file holds.
    pub is_only: bool,
}

impl<'s> Gatherer<'s> {
    pub fn new(store: &'s Store, container: ContentType) -> Self {
        Self::empty(store, !matches!(container, ContentType::Zip | ContentType::Tar))
    }

    fn empty(store: &'s Store, may_be_only: bool) -> Self {
        Self {
            store,
            may_be_only,
            member: None,
            hasher: Hasher::default(),
            size: 0,
            memory: Vec::new(),
            spilled: None,
        }
    }

    /// Starts `member`, and returns the one before it.
    pub fn begin(&mut self, member: Member) -> Option<Finished> {
        self.may_be_only &= self.member.is_none() && !member.path.contains(&b'/');
        let previous = std::mem::replace(self, Self::empty(self.store, self.may_be_only)).finish();
        self.member = Some(member);
        previous
    }

    pub fn write(&mut self, bytes: Vec<u8>) -> Result<(), Error> {
        const WHAT: &str = "keep an archive's member for inspection";
        self.hasher.update(&bytes);
        self.size += bytes.len() as u64;
        if let Some(file) = &mut self.spilled {
            return file.write_all(&bytes).cannot(WHAT);
        }
        if self.memory.is_empty() {
            self.memory = bytes;
        } else {
            self.memory.extend(bytes);
        }
        if self.memory.len() > MAX_IN_MEMORY {
            let file = self.spilled.insert(self.store.scratch().cannot(WHAT)?);
            file.write_all(&std::mem::take(&mut self.memory)).cannot(WHAT)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Option<Finished> {
        let content = match self.spilled {
            Some(file) => Content::file(Arc::new(file), self.size),
            None => Content::memory(self.memory),
        };
        Some(Finished {
            member: self.member?,
            content,
            digest: self.hasher.digest(),
            is_only: self.may_be_only,
        })
    }
}
