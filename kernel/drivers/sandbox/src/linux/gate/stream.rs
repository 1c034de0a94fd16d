//! Carries one stream of the artifact's output to its destination, without ever blocking.

use std::{
    collections::VecDeque,
    io,
    os::fd::{AsRawFd, BorrowedFd, OwnedFd},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{Mode, OFlags},
    io::{Errno, ioctl_fionbio, read, write},
    pipe::PIPE_BUF,
    termios,
};

use super::{filter::Filter, terminal};

pub struct Stream {
    /// Absent once nothing more will be read.
    source: Option<OwnedFd>,
    destination: OwnedFd,
    /// Present if the destination is a terminal.
    filter: Option<Filter>,
    /// Nothing is read while this holds anything, so a slow reader slows the artifact.
    undelivered: VecDeque<u8>,
}

impl Stream {
    pub fn new(source: OwnedFd, destination: BorrowedFd<'_>) -> io::Result<Self> {
        ioctl_fionbio(&source, true)?;
        let filter = termios::isatty(destination).then(Filter::default);
        // A terminal can block in mid-write. It is reopened because making the inherited
        // descriptor non-blocking would do the same to the person's shell.
        let reopened = filter.as_ref().and_then(|_| {
            let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
            let path = format!("/proc/self/fd/{}", destination.as_raw_fd());
            rustix::fs::open(path, flags, Mode::empty()).ok()
        });
        let destination = reopened.map_or_else(|| destination.try_clone_to_owned(), Ok)?;
        Ok(Self { source: Some(source), destination, filter, undelivered: VecDeque::new() })
    }

    pub fn is_terminal(&self) -> bool {
        self.filter.is_some()
    }

    pub fn is_finished(&self) -> bool {
        self.source.is_none() && self.undelivered.is_empty()
    }

    /// What must happen before this stream can move again.
    pub fn wait(&self) -> Option<PollFd<'_>> {
        if self.undelivered.is_empty() {
            self.source.as_ref().map(|source| PollFd::new(source, PollFlags::IN))
        } else {
            Some(PollFd::new(&self.destination, PollFlags::OUT))
        }
    }

    /// Reads what is there and returns how much that was, keeping at most `allowance` bytes.
    /// Once the run is `over`, finding nothing ends the stream.
    pub fn take(&mut self, allowance: u64, over: bool) -> u64 {
        let Some(source) = self.source.as_ref().filter(|_| self.undelivered.is_empty()) else {
            return 0;
        };
        let mut buffer = [0; 16 * 1024];
        let count = match read(source, &mut buffer) {
            Err(Errno::INTR) => return 0,
            Err(Errno::AGAIN) if !over => return 0,
            Ok(0) | Err(_) => {
                self.end();
                return 0;
            }
            Ok(count) => count as u64,
        };
        let kept = &buffer[..count.min(allowance) as usize];
        match &mut self.filter {
            Some(filter) => {
                let columns = terminal::size(&self.destination).ws_col;
                self.undelivered.extend(filter.feed(kept, columns.into()).as_bytes());
            }
            None => self.undelivered.extend(kept),
        }
        count
    }

    /// Writes as much as the destination takes at once. After an error the stream is finished.
    pub fn deliver(&mut self) -> Result<(), Errno> {
        while !self.undelivered.is_empty() && is_ready(&self.destination, PollFlags::OUT) {
            // A pipe that is ready takes this much without blocking.
            let (front, _) = self.undelivered.as_slices();
            match write(&self.destination, &front[..front.len().min(PIPE_BUF)]) {
                Ok(0) | Err(Errno::AGAIN | Errno::INTR) => break,
                Ok(count) => drop(self.undelivered.drain(..count)),
                Err(errno) => {
                    self.source = None;
                    self.undelivered.clear();
                    return Err(errno);
                }
            }
        }
        Ok(())
    }

    /// Reads no more, and leaves a terminal's cursor at the start of a line.
    pub fn end(&mut self) {
        self.source = None;
        self.end_line();
    }

    /// Shows a line of the gate's own, which carries no mark.
    pub fn note(&mut self, line: &str) {
        self.end_line();
        self.undelivered.extend(line.bytes().chain([b'\n']));
    }

    /// The person pressed Enter, which moved the cursor.
    pub fn line_was_typed(&mut self) {
        if let Some(filter) = &mut self.filter {
            filter.end_line();
        }
    }

    fn end_line(&mut self) {
        if let Some(filter) = &mut self.filter {
            self.undelivered.extend(filter.end_line().as_bytes());
        }
    }
}

/// Whether `event` would not block now. An error or a hang-up counts.
pub fn is_ready(file: &OwnedFd, event: PollFlags) -> bool {
    poll(&mut [PollFd::new(file, event)], Some(&Timespec::default())) == Ok(1)
}
