//! Where a value came from.

use std::ops::{BitOr, BitOrAssign};

/// A set of the marks below.
pub type Marks = u32;

/// The value might also be something unknown.
pub const UNSURE: Marks = 1;
/// A loop's counter.
pub const COUNTED: Marks = 1 << 1;
/// Put together from pieces of a word or from codes, so that searching for it finds nothing.
pub const SPLICED: Marks = 1 << 2;
/// Made from a constant that a reader cannot make out.
pub const EMBEDDED: Marks = 1 << 3;
pub const DECODED: Marks = 1 << 4;
pub const ENCRYPTED: Marks = 1 << 5;
pub const DOWNLOADED: Marks = 1 << 6;
/// Received from a host that the script names, or from anyone who connects.
pub const REMOTE: Marks = 1 << 7;
/// Received over plain HTTP, with certificate checks off, or from a host that nobody answers for.
pub const SUSPECT: Marks = 1 << 8;
pub const SOCKET: Marks = 1 << 9;
pub const IDENTITY: Marks = 1 << 10;
pub const SECRET: Marks = 1 << 11;
pub const CAPTURED: Marks = 1 << 12;
pub const PERSONAL: Marks = 1 << 13;
pub const SETTINGS: Marks = 1 << 14;
pub const ENVIRONMENT: Marks = 1 << 15;
pub const CREDENTIAL: Marks = 1 << 16;

/// All that should not leave the machine unasked.
pub const PRIVATE: Marks =
    IDENTITY | SECRET | CAPTURED | PERSONAL | SETTINGS | ENVIRONMENT | CREDENTIAL;

/// Marks, and the name of the source of the gravest. Later marks above are graver.
#[derive(Clone, Copy, Default)]
pub struct Taint {
    pub marks: Marks,
    /// An index into the machine's origins; 0 is nameless.
    pub origin: u32,
}

impl Taint {
    pub fn of(marks: Marks) -> Self {
        Self { marks, origin: 0 }
    }

    pub fn any(self, marks: Marks) -> bool {
        self.marks & marks != 0
    }

    pub fn all(self, marks: Marks) -> bool {
        self.marks & marks == marks
    }

    pub fn only(self, marks: Marks) -> Self {
        self.without(!marks)
    }

    pub fn without(self, marks: Marks) -> Self {
        Self { marks: self.marks & !marks, ..self }
    }
}

impl BitOr for Taint {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let graver = other.marks.leading_zeros() < self.marks.leading_zeros();
        let origin = if graver { other.origin } else { self.origin };
        Self { marks: self.marks | other.marks, origin }
    }
}

impl BitOrAssign for Taint {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
