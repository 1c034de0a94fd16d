//! The one admission path, which the embedded set takes like any other.

use std::{borrow::Cow, fmt, path::Path};

use arbitraitor_core::{
    Digest, Error, Fault, IoContext, checked,
    files::{PrivateDir, set_aside},
};

use crate::{Blob, Clock, Entry, Index, Location, MAX_COMPONENT, Pin, Signed, Trust};

/// A set that has been admitted.
pub struct Set {
    index: Index,
    signed: Signed,
    location: Location,
    pin: Pin,
}

impl Set {
    /// Checks the signatures, the format, the version, the expiry and the plugins, in that order.
    pub fn admit(location: Location, pin: Pin, clock: Clock) -> Result<Self, Error> {
        Self::admit_noting(location, pin, clock, |_, _| Ok(()))
    }

    /// The same, with `note` called once the signatures and the version hold. A set that is then
    /// refused has still been seen, and its host must not be able to take that back.
    pub(crate) fn admit_noting(
        location: Location,
        mut pin: Pin,
        clock: Clock,
        note: impl FnOnce(&Pin, &Index) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let signed = location.signed()?;
        let index = pin.advance(&location, &signed)?;
        note(&pin, &index)?;
        match (index.expires, &location) {
            (Some(expiry), _) => clock.check(expiry, |why| location.refuse("set_expired", why))?,
            // The embedded set ages with the binary. Any other could be frozen by its host.
            (None, Location::Embedded(_)) => {}
            (None, _) => return Err(location.refuse("set_expired", "it has no expiry")),
        }
        index.check_plugins().map_err(|(name, why)| location.refuse(name, why))?;
        Ok(Self { index, signed, location, pin })
    }

    /// Admits a set in a folder that the configuration names, and keeps its pin in `home`.
    pub fn admit_configured(
        folder: &Path,
        signers: Trust,
        home: &PrivateDir,
    ) -> Result<Self, Error> {
        let location = Location::Folder(folder.to_owned());
        // The record is not named after the set, which a retired key could rename.
        let mut sorted = signers.clone();
        sorted.keys.sort_by_key(ToString::to_string);
        let record = format!("{}.json", Digest::of(format!("{folder:?} {sorted}")).hex());
        let sets = home.child(crate::STATE)?;
        let _turn = sets.lock("lock").cannot("lock the record of plugin sets")?;
        let pin: Pin = match sets.read(&record)? {
            None => signers.into(),
            Some(text) => checked::parse(text).map_err(|_| {
                let command = set_aside(&sets.path().join(&record));
                Error::Trust(Fault::new(
                    "set_rollback",
                    format_args!("the record of the newest version of {location} is damaged"),
                    format_args!("Check that the set is current, then run: {command}"),
                ))
            })?,
        };
        Self::admit_noting(location, pin.clone(), Clock::remembered(home), |next, _| {
            if *next == pin { Ok(()) } else { sets.write(&record, &checked::json(next)) }
        })
    }

    /// Its signed index.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The bytes that were admitted, from which a copy can be made.
    pub fn signed(&self) -> &Signed {
        &self.signed
    }

    /// What to admit it with from now on: its present signers, and this version.
    pub fn pin(&self) -> &Pin {
        &self.pin
    }

    /// A plugin's component, if it is the one that was signed.
    pub fn component(&self, entry: &Entry) -> Result<Cow<'static, [u8]>, Error> {
        let blob = Blob { size: entry.size.min(MAX_COMPONENT), sha256: entry.sha256 };
        self.location.blob(blob, format_args!("the component of `{}`", entry.manifest.name))
    }

    /// Where it was admitted from.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// A refusal of this set; `why` is a clause about it.
    pub fn refuse(&self, name: &'static str, why: impl fmt::Display) -> Error {
        self.location.refuse(name, why)
    }
}
