//! Where a value came from.

use std::rc::Rc;

/// Part of the value is not known before the script runs.
pub const UNKNOWN: u16 = 1;
/// It was decoded, decrypted or built from character codes.
pub const DECODED: u16 = 1 << 1;
/// A word in it was put together from pieces.
pub const ASSEMBLED: u16 = 1 << 2;
/// It was read from a raw socket.
pub const SOCKET: u16 = 1 << 3;
/// It was downloaded without checking the server's certificate.
pub const UNVERIFIED: u16 = 1 << 4;
/// It was read from a DNS record.
pub const DNS: u16 = 1 << 5;
/// It was chosen at random, so it hides nothing.
pub const RANDOM: u16 = 1 << 6;
/// It is one of several possible values, or a part of it was empty and may be filled in later.
pub const GUESSED: u16 = 1 << 7;
/// It was picked, out of order, from something that is not known.
pub const PICKED: u16 = 1 << 8;

/// The names of two secrets that have no variable or path to be known by.
pub const TYPED_PASSWORD: &str = "a typed password";
pub const ENVIRONMENT: &str = "the environment";

const MAX_SECRETS: usize = 4;

#[derive(Clone, Debug, Default, Hash)]
pub struct Taint {
    pub marks: u16,
    /// The address that it was downloaded from.
    pub origin: Option<Rc<str>>,
    /// The private data in it, worst first.
    pub secrets: Vec<(Secret, Rc<str>)>,
}

/// Least sensitive first.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secret {
    /// One variable that is named like a secret.
    Token,
    /// A password that the person typed.
    Password,
    /// Documents, the clipboard or the screen.
    Personal,
    /// Keys, stored passwords or the whole environment.
    Credential,
}

impl Taint {
    pub fn has(&self, marks: u16) -> bool {
        self.marks & marks != 0
    }

    pub fn add_secret(&mut self, secret: Secret, name: Rc<str>) {
        let entry = (secret, name);
        if !self.secrets.contains(&entry) {
            self.secrets.push(entry);
            self.secrets.sort_by(|left, right| right.cmp(left));
            self.secrets.truncate(MAX_SECRETS);
        }
    }

    /// Counts each secret of the kind `from` as `to`.
    pub fn demote(&mut self, from: Secret, to: Secret) {
        for (secret, name) in std::mem::take(&mut self.secrets) {
            self.add_secret(if secret == from { to } else { secret }, name);
        }
    }

    /// Of two origins, keeps one that nobody should run code from.
    pub fn merge(&mut self, other: &Self) {
        self.marks |= other.marks;
        if let Some(origin) = &other.origin
            && self.origin.as_ref() != Some(origin)
            && (self.origin.is_none() || crate::harms::distrust(origin).is_some())
        {
            self.origin = Some(origin.clone());
        }
        for (secret, name) in &other.secrets {
            self.add_secret(*secret, name.clone());
        }
    }
}
