//! A user's copy of a set that is followed for its policy.
//!
//! The user can write that copy, and the policy is there to bind them. So unlike installed plugins
//! it is verified on each use, from the keys that the configuration names.

use std::{collections::BTreeMap, fmt, sync::Arc};

use arbitraitor_core::{Digest, Error, Fault, IoContext, files::PrivateDir, text};
use serde::{Deserialize, Serialize};

use crate::{Blob, Clock, Location, Pin, Remote, Set, Signed, Trust};

const FOLDER: &str = "organisation";
const FORMAT_VERSION: u32 = 1;

/// The copy of what one location serves, by one group of signers.
pub struct Kept<'a> {
    home: &'a PrivateDir,
    location: &'a str,
    signers: &'a Trust,
}

/// All that admitting a set reads, in one file so that it is replaced in one step.
#[derive(Debug, Serialize, Deserialize)]
struct Copy {
    format_version: u32,
    index: String,
    signatures: String,
    rotations: BTreeMap<Digest, String>,
}

impl<'a> Kept<'a> {
    /// Reads nothing yet.
    pub fn new(home: &'a PrivateDir, location: &'a str, signers: &'a Trust) -> Self {
        Self { home, location, signers }
    }

    /// The set as it was last retrieved, unless it never was.
    pub fn admit(&self) -> Result<Option<Set>, Error> {
        let admit =
            |copy| Set::admit(copy, self.signers.clone().into(), Clock::remembered(self.home));
        self.copy()?.map(admit).transpose()
    }

    /// Admits what is at `location`, and keeps it if it is not older and `accept` takes it.
    pub fn update<T>(
        &self,
        location: Location,
        accept: impl FnOnce(&Set) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let folder = self.home.child(FOLDER)?;
        let _turn = folder.lock("lock").cannot("lock the organisation's policy")?;
        let first = Pin::from(self.signers.clone());
        // An expired copy still says which version has been seen. A damaged one says nothing.
        let seen = self.copy().ok().flatten().and_then(|copy| {
            let mut pin = first.clone();
            pin.advance(&copy, &copy.signed().ok()?).ok().map(|_| pin)
        });
        let set =
            Set::admit(location, seen.clone().unwrap_or(first), Clock::remembered(self.home))?;
        let accepted = accept(&set)?;
        if seen.as_ref() != Some(set.pin()) {
            folder.write(&self.name(), text::json(&Copy::of(&set)?).as_bytes())?;
        }
        Ok(accepted)
    }

    fn copy(&self) -> Result<Option<Location>, Error> {
        let Some(text) = self.home.read(&format!("{FOLDER}/{}", self.name()))? else {
            return Ok(None);
        };
        let copy = serde_json::from_str::<Copy>(&text).ok();
        let copy = copy.filter(|it| it.format_version == FORMAT_VERSION).ok_or_else(damaged)?;
        Ok(Some(Location::Remote(Arc::new(copy))))
    }

    fn name(&self) -> String {
        let keys =
            serde_json::to_vec(&(self.location, self.signers)).expect("its keys are strings");
        format!("{}.json", Digest::of(keys).hex())
    }
}

impl Copy {
    fn of(set: &Set) -> Result<Self, Error> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let blobs = set.index().rotations.iter().flat_map(|past| [past.index, past.signatures]);
        let read = |blob: Blob| Ok((blob.sha256, text(&set.location().blob(blob, "a rotation")?)));
        Ok(Self {
            format_version: FORMAT_VERSION,
            index: text(&set.signed().index),
            signatures: text(&set.signed().signatures),
            rotations: blobs.map(read).collect::<Result<_, Error>>()?,
        })
    }
}

impl Remote for Copy {
    fn signed(&self) -> Result<Signed, Error> {
        let [index, signatures] =
            [&self.index, &self.signatures].map(|it| it.as_bytes().to_vec().into());
        Ok(Signed { index, signatures })
    }

    fn blob(&self, blob: Blob) -> Result<Vec<u8>, Error> {
        self.rotations.get(&blob.sha256).map(|text| text.as_bytes().to_vec()).ok_or_else(damaged)
    }
}

impl fmt::Display for Copy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("its last update")
    }
}

fn damaged() -> Error {
    Error::Trust(Fault::new("set_unreadable", "its last update is damaged", "Update it."))
}
