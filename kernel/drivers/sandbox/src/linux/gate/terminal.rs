//! The private terminal, and the relay of the person's typed lines to it.
//!
//! The person's terminal keeps its modes throughout: it edits and echoes each line itself,
//! Ctrl-C reaches the gate, and a killed gate leaves nothing to repair.

use std::{
    collections::VecDeque,
    io,
    os::fd::{AsFd, OwnedFd},
};

use rustix::{
    event::{PollFd, PollFlags},
    fs::{Mode, OFlags},
    io::{Errno, ioctl_fionbio, read, write},
    pty::{self, OpenptFlags},
    termios::{self, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Winsize},
};

use super::{
    filter::MARK_WIDTH,
    stream::{Stream, is_ready},
};

const HIDDEN_INPUT: &str = "arbitraitor: the script asked for hidden input, such as a password. \
     That is refused: type no secret. If it waits, press Enter.";
/// Lines typed further ahead than this are dropped.
const MAX_TYPED_AHEAD: usize = 1024;
const PTY_FLAGS: OpenptFlags =
    OpenptFlags::RDWR.union(OpenptFlags::NOCTTY).union(OpenptFlags::CLOEXEC);

pub struct Terminal {
    /// Absent once it has hung up.
    person: Option<OwnedFd>,
    master: OwnedFd,
    /// The gate's own, non-blocking view of the artifact's end.
    slave: OwnedFd,
    /// Lines that wait their turn. An empty one is an end of file.
    typed: VecDeque<Vec<u8>>,
    refusing: bool,
}

impl Terminal {
    /// Also returns the stream that shows the private terminal on the person's.
    pub fn new(person: OwnedFd) -> io::Result<(Self, Stream)> {
        let master = pty::openpt(PTY_FLAGS)?;
        pty::unlockpt(&master)?;
        let slave = pty::ioctl_tiocgptpeer(&master, PTY_FLAGS)?;
        ioctl_fionbio(&slave, true)?;
        let screen = Stream::new(master.try_clone()?, person.as_fd())?;
        // What was typed before the run was not meant for it.
        discard_typed();
        let person = Some(person);
        let terminal = Self { person, master, slave, typed: VecDeque::new(), refusing: false };
        terminal.follow_size()?;
        terminal.leave_editing_to_the_person()?;
        Ok((terminal, screen))
    }

    pub fn artifact_end(&self) -> io::Result<OwnedFd> {
        Ok(pty::ioctl_tiocgptpeer(&self.master, PTY_FLAGS)?)
    }

    pub fn wait(&self) -> Option<PollFd<'_>> {
        self.keyboard().map(|person| PollFd::new(person, PollFlags::IN))
    }

    /// Passes on what was typed, unless the artifact has turned echo off.
    pub fn relay(&mut self, screen: &mut Stream) -> io::Result<()> {
        self.follow_size()?;
        let typed_now = self.listen(screen);
        let modes = termios::tcgetattr(&self.slave)?;

        let hidden = !modes.local_modes.contains(LocalModes::ECHO);
        if hidden && !self.refusing {
            screen.note(HIDDEN_INPUT);
        }
        self.refusing = hidden;
        if hidden {
            self.typed.clear();
        }

        // One line at a time, as a terminal gives them.
        if is_ready(&self.slave, PollFlags::IN) {
            return Ok(());
        }
        // An end of file goes only to a read that waits for it, or it would hit a later one.
        let refused = (hidden || self.person.is_none()) && (typed_now || self.is_being_read());
        if let Some(line) = self.typed.pop_front().or(refused.then(Vec::new)) {
            self.leave_editing_to_the_person()?;
            let end_of_file = [modes.special_codes[SpecialCodeIndex::VEOF]];
            let wants_one_key = !modes.local_modes.contains(LocalModes::ICANON);
            let input = match line.as_slice() {
                [] => &end_of_file[..],
                // After `read -n1`, the Enter would be left over to answer the next question.
                [_, b'\n'] if wants_one_key => &line[..1],
                line => line,
            };
            write(&self.master, input)?;
        }
        Ok(())
    }

    /// Queues a line, if one was typed.
    fn listen(&mut self, screen: &mut Stream) -> bool {
        let Some(person) = self.keyboard() else { return false };
        let mut line = [0; 4096];
        match read(person, &mut line) {
            Err(Errno::AGAIN | Errno::INTR) => false,
            // A terminal that has hung up also reads as empty, but is no terminal any more.
            Ok(length) if termios::isatty(person) => {
                if line[..length].ends_with(b"\n") {
                    screen.line_was_typed();
                }
                if self.typed.len() < MAX_TYPED_AHEAD {
                    self.typed.push_back(line[..length].to_vec());
                }
                true
            }
            Ok(_) | Err(_) => {
                self.person = None;
                false
            }
        }
    }

    fn keyboard(&self) -> Option<&OwnedFd> {
        self.person.as_ref().filter(|person| !is_in_background(person))
    }

    /// A blocked reader holds the terminal's read lock, which even an empty read needs.
    fn is_being_read(&self) -> bool {
        read(&self.slave, &mut [0u8; 0]) == Err(Errno::AGAIN)
    }

    /// EXTPROC stops a second echo while leaving the ECHO flag for the artifact to change.
    fn leave_editing_to_the_person(&self) -> Result<(), Errno> {
        let mut modes = termios::tcgetattr(&self.slave)?;
        if modes.local_modes.contains(LocalModes::EXTPROC) {
            return Ok(());
        }
        modes.local_modes |= LocalModes::EXTPROC;
        termios::tcsetattr(&self.slave, OptionalActions::Now, &modes)
    }

    fn follow_size(&self) -> Result<(), Errno> {
        let Some(mut size) = self.person.as_ref().map(size) else { return Ok(()) };
        size.ws_col = size.ws_col.saturating_sub(MARK_WIDTH as u16);
        termios::tcsetwinsize(&self.master, size)
    }
}

/// The gate's controlling terminal.
pub fn open_persons() -> Result<OwnedFd, Errno> {
    rustix::fs::open("/dev/tty", OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
}

/// Drops unread input, so that it answers neither the gate's next question nor the shell.
pub fn discard_typed() {
    if let Ok(person) = open_persons()
        && !is_in_background(&person)
    {
        // This fails only on a terminal that has hung up, where nothing is left to read.
        let _ = termios::tcflush(person, QueueSelector::IFlush);
    }
}

/// A terminal's size, or the customary one if it does not say.
pub fn size(terminal: &OwnedFd) -> Winsize {
    let known = termios::tcgetwinsize(terminal).ok().filter(|size| size.ws_col > 0);
    known.unwrap_or(Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 })
}

/// The input then belongs to another job, and touching it would suspend the gate.
fn is_in_background(person: &OwnedFd) -> bool {
    termios::tcgetpgrp(person).is_ok_and(|group| group != rustix::process::getpgrp())
}
