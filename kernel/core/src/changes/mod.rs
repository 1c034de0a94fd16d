//! The change set: all that a rehearsal wrote, as one stored artifact.
//!
//! ```text
//! the files' contents, one after another | the manifest, as JSON | its length, as 8 bytes
//! ```
//!
//! It holds no time and nothing of the machine but what it changes, so the same installer gives
//! the same change set, and one grant can cover it again.

mod assess;
mod capture;
mod concern;
mod mentions;
mod places;
mod predicted;
mod review;

use std::path::{Path, PathBuf};

use arbitraitor_journal::{Operation, State, path_text};
pub use arbitraitor_lines::DiffLine;
use arbitraitor_lines::Edit;
pub(crate) use assess::{Assessed, Surroundings};
pub(crate) use capture::Capture;
pub use concern::Concern;
#[cfg(feature = "fuzzing")]
pub(crate) use mentions::Mentions;
pub(crate) use places::{holds_credentials, lies_above_credentials};
pub use predicted::needs_the_system;
pub use review::{Action, Review, Row};
use serde::{Deserialize, Serialize};

use crate::{
    ContentType, Digest, Error, Fault,
    inspection::Part,
    plugins::Content,
    signing::FORMAT_VERSION,
    source::Sink as _,
    store::{Intake, Object},
    text::Untrusted,
};

/// A change set's manifest.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChangeSet {
    pub format_version: u32,
    /// The script that made it.
    pub artifact_digest: Digest,
    /// In order of path, so a folder comes before its contents.
    pub changes: Vec<Change>,
    /// What the script did that is not to be done, each with why.
    pub left_out: Vec<(Untrusted, Untrusted)>,
}

/// What is to become of one path.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Change {
    /// Where it really lands: no part of this is a link.
    #[serde(with = "path_text")]
    pub path: PathBuf,
    /// What the script called it, if that was something else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_as: Option<Alias>,
    pub before: State,
    pub after: State,
    /// Whether `before` is what the script saw there.
    pub seen: bool,
    /// Where in the change set a file's contents start.
    pub offset: u64,
    /// For a startup file, what takes the place of contents: its hidden lines are never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<Edit>,
}

/// Another name for a path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alias(#[serde(with = "path_text")] pub PathBuf);

impl ChangeSet {
    /// Ends the stored form, whose contents `intake` has taken.
    fn seal(&self, mut intake: Intake) -> Result<Object, Error> {
        let manifest = serde_json::to_vec(self).expect("the kernel's types have string keys");
        intake.write(&manifest)?;
        intake.write(&(manifest.len() as u64).to_be_bytes())?;
        intake.commit()
    }

    pub fn read(content: &Content) -> Result<Self, Error> {
        let parse = || {
            let end = content.size().checked_sub(8)?;
            let length = u64::from_be_bytes(content.read(end, 8).ok()?.try_into().ok()?);
            let manifest = content.read(end.checked_sub(length)?, length.try_into().ok()?).ok()?;
            serde_json::from_slice::<Self>(&manifest).ok()
        };
        parse().filter(|set| set.format_version <= FORMAT_VERSION).ok_or_else(|| {
            Error::Trust(Fault::new(
                "malformed_change_set",
                "this is no change set that this release reads",
                "Rehearse the installer again with `arbitraitor install`.",
            ))
        })
    }

    /// All that detectors are to see of it: each file, and the lines that startup files gain.
    pub fn parts(&self, content: &Content) -> Vec<Part> {
        let part = |change: &Change| {
            let name = change.path.to_string_lossy().into_owned();
            if let Some(edit) = &change.edit {
                let added: String = edit.added().map(|line| line.text() + "\n").collect();
                let (digest, content) = (Digest::of(&added), Content::memory(added.into()));
                return Some(Part { name, content, digest, runs_as: Some(ContentType::Shell) });
            }
            let State::File { digest, .. } = change.after else { return None };
            Some(Part { name, content: change.contents(content)?, digest, runs_as: None })
        };
        self.changes.iter().filter_map(part).collect()
    }
}

impl Change {
    /// The path as the script knew it.
    pub fn known_as(&self) -> &Path {
        self.known_as.as_ref().map_or(&self.path, |alias| &alias.0)
    }

    /// A file's new contents, out of the change set's.
    pub fn contents(&self, whole: &Content) -> Option<Content> {
        match self.after {
            State::File { size, .. } if self.edit.is_none() => Some(whole.part(self.offset, size)),
            _ => None,
        }
    }

    /// Whether it makes a folder such as `~/.local`, which another install may make meanwhile.
    pub fn makes_shared_folder(&self, home: &Path) -> bool {
        self.before == State::Absent
            && is_folder(&self.after)
            && self.path.strip_prefix(home).is_ok_and(places::is_shared)
    }

    pub fn operation(&self) -> Operation {
        Operation {
            path: self.path.clone(),
            before: self.before.clone(),
            after: self.after.clone(),
        }
    }
}

pub(crate) fn is_folder(state: &State) -> bool {
    matches!(state, State::Folder { .. })
}

pub(crate) fn file_state(mode: u32, bytes: &[u8]) -> State {
    State::File { mode, digest: Digest::of(bytes), size: bytes.len() as u64 }
}
