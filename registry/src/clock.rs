//! Expiry, by a clock that cannot be set back.

use arbitraitor_core::{
    Error, Fault,
    files::{Overwrite, PrivateDir, Staged, shell_word},
};
use jiff::{SignedDuration, Timestamp};

const RECORD: &str = "newest-time";
/// How far the record may fall behind, so that hardly any scan writes.
const STEP: SignedDuration = SignedDuration::from_mins(10);

/// What expiry is judged by.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    /// What the machine says.
    pub now: Timestamp,
    /// Where the newest time seen is remembered.
    pub home: Option<&'a PrivateDir>,
}

impl<'a> Clock<'a> {
    /// The machine's clock, or the newest time that it has shown to this user if that is later.
    pub fn remembered(home: &'a PrivateDir) -> Self {
        Self { now: Timestamp::now(), home: Some(home) }
    }

    /// The machine's clock alone.
    pub fn system() -> Self {
        Self { now: Timestamp::now(), home: None }
    }

    /// Fails once `expiry` has passed, with the error that `refuse` makes of a clause.
    pub fn check(self, expiry: Timestamp, refuse: impl Fn(String) -> Error) -> Result<(), Error> {
        let expired = expiry <= self.now;
        if let Some(home) = self.home {
            let sets = home.child(crate::STATE)?;
            // The record is not synced, so a power cut may leave it empty.
            let newest = sets.read(RECORD)?.and_then(|text| text.trim().parse::<Timestamp>().ok());
            if let Some(newest) = newest.filter(|&newest| !expired && expiry <= newest) {
                let refusal = refuse(format!(
                    "it expired at {expiry}: the clock says {:.0}, but has already shown {newest:.0}",
                    self.now
                ));
                let record = shell_word(&sets.path().join(RECORD));
                let remedy = format_args!(
                    "Set the clock. If it is right now and was wrong then, run: rm {record}"
                );
                let Fault { name, cause, .. } = refusal.fault();
                return Err(Error::Trust(Fault::new(name, cause, remedy)));
            }
            let is_stale = |newest: Timestamp| {
                self.now.duration_since(newest) >= STEP || expired && newest < expiry
            };
            if newest.is_none_or(is_stale) {
                // A full disk must not stop a scan that has a current set.
                let _ = Staged::with(sets.dir(), self.now.to_string().as_bytes())
                    .and_then(|staged| staged.publish(sets.dir(), RECORD, Overwrite::Yes));
            }
        }
        if expired { Err(refuse(format!("it expired at {expiry}"))) } else { Ok(()) }
    }
}
