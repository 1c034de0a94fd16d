//! Brings a source's bytes to the store: a download with its progress, or a file by its deadline.

use std::{
    fs::File,
    io::{ErrorKind, Read as _},
    time::Instant,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Person;
use crate::{Error, Fault, source::Sink, store::Intake, text::Untrusted};

/// Tells the person how a download is getting on.
pub(super) struct Watched<'a, 's> {
    pub intake: &'a mut Intake<'s>,
    pub person: &'a dyn Person,
    pub total: Option<u64>,
}

impl Sink for Watched<'_, '_> {
    fn announce(&mut self, length: u64) -> Result<(), Error> {
        self.total = Some(length);
        self.intake.announce(length)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.intake.write(bytes)?;
        self.person.progress(self.intake.size(), self.total);
        Ok(())
    }
}

pub(super) fn copy(
    mut file: File,
    name: &Untrusted,
    intake: &mut Intake,
    deadline: Option<Instant>,
) -> Result<(), Error> {
    intake.announce(file.metadata().map_or(0, |metadata| metadata.len()))?;
    let mut buffer = vec![0; 256 << 10];
    loop {
        if deadline.is_some_and(|deadline| !readable_by(&file, deadline)) {
            let cause = format_args!("{name} did not end in the time allowed");
            return Err(Error::Retrieval(Fault::new("deadline", cause, "Raise --timeout.")));
        }
        match file.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => intake.write(&buffer[..length])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(name, &error)),
        }
    }
}

fn readable_by(file: &File, deadline: Instant) -> bool {
    let left = deadline.checked_duration_since(Instant::now());
    left.and_then(|left| Timespec::try_from(left).ok())
        .is_some_and(|left| poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&left)) != Ok(0))
}

pub(super) fn unreadable(name: &Untrusted, error: &std::io::Error) -> Error {
    Error::Retrieval(Fault::new(
        "unreadable_source",
        format_args!("cannot read {name}: {error}"),
        "Name a readable file, an address that starts with https://, or - for standard input.",
    ))
}
