//! Holds bytes that are to be judged and released, but not kept.

use std::{fs::File, io::Write as _, path::Path};

use super::{Object, Store, check_size, object::CHUNK};
use crate::{Digest, Error, Hasher, IoContext, source::Sink};

/// An artifact on its way into a file without a name, of which not even `kill -9` leaves a trace.
pub struct Spool {
    file: File,
    hasher: Hasher,
    checkpoints: Vec<Digest>,
    size: u64,
    limit: u64,
}

impl Store {
    /// In `folder`, if that can hold such a file, it can later be given a name without a copy.
    pub(crate) fn spool(&self, limit: u64, folder: Option<&Path>) -> Result<Spool, Error> {
        let file = folder.and_then(unnamed_in).map_or_else(|| self.scratch(), Ok);
        let file = file.cannot("write to the store")?;
        Ok(Spool { file, hasher: Hasher::default(), checkpoints: Vec::new(), size: 0, limit })
    }

    /// Stores a spooled object after all.
    pub(crate) fn keep(&self, object: &Object) -> Result<(), Error> {
        let (mut intake, content) = (self.intake(u64::MAX)?, object.content());
        for offset in (0..object.size()).step_by(CHUNK) {
            intake.write(&content.read(offset, CHUNK).cannot("read the artifact")?)?;
        }
        intake.commit().map(drop)
    }
}

#[cfg(target_os = "linux")]
fn unnamed_in(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    rustix::fs::open(folder, flags, Mode::from(0o666)).map(File::from).ok()
}

#[cfg(not(target_os = "linux"))]
fn unnamed_in(_: &Path) -> Option<File> {
    None
}

impl Spool {
    pub fn finish(mut self) -> Object {
        let digest = self.hasher.digest();
        if !self.size.is_multiple_of(CHUNK as u64) {
            self.checkpoints.push(digest);
        }
        Object::new(digest, self.size, self.file).with_checkpoints(self.checkpoints)
    }
}

impl Sink for Spool {
    fn announce(&mut self, length: u64) -> Result<(), Error> {
        check_size(self.size.saturating_add(length), self.limit)
    }

    fn write(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        self.announce(bytes.len() as u64)?;
        self.file.write_all(bytes).cannot("hold the download")?;
        while !bytes.is_empty() {
            let room = CHUNK - (self.size % CHUNK as u64) as usize;
            let (part, rest) = bytes.split_at(room.min(bytes.len()));
            self.hasher.update(part);
            if part.len() == room {
                self.checkpoints.push(self.hasher.digest());
            }
            (self.size, bytes) = (self.size + part.len() as u64, rest);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::pipeline::Permit;

    #[test]
    fn what_has_changed_since_it_came_gets_no_name() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&crate::store::Settings::within(folder.path())).unwrap();
        let mut spool = store.spool(u64::MAX, Some(folder.path())).unwrap();
        spool.write(b"judged").unwrap();
        let (file, path) = (spool.file.try_clone().unwrap(), folder.path().join("out"));
        let object = spool.finish();

        std::os::unix::fs::FileExt::write_all_at(&file, b"forged", 0).unwrap();
        let error = object.link_to(&Permit::FOR_TESTS, &path).unwrap_err();
        assert_eq!((error.fault().name, path.exists()), ("corrupt_object", false));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]

        #[test]
        fn what_comes_in_any_pieces_goes_out_whole(
            lengths in prop::collection::vec(prop_oneof![0..9usize, Just(CHUNK), 0..3 * CHUNK], 0..5),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let store = Store::open(&crate::store::Settings::within(folder.path())).unwrap();
            let (mut spool, mut sent) = (store.spool(u64::MAX, None).unwrap(), Vec::new());
            for (index, length) in lengths.into_iter().enumerate() {
                spool.write(&vec![index as u8; length]).unwrap();
                sent.extend(vec![index as u8; length]);
            }
            let (object, mut out) = (spool.finish(), Vec::new());
            object.copy_to(&Permit::FOR_TESTS, &mut out, "write").unwrap();
            prop_assert_eq!(object.digest(), Digest::of(&sent));
            prop_assert!(out == sent && store.digests().unwrap().is_empty());
        }
    }
}
