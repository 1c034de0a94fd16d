//! What has been installed, and all that it takes to upgrade or undo it.
//!
//! ```text
//! installs/NAME/record.json   its source, and its edits to startup files
//! installs/NAME/files.json    each other path: what was there, and what it became
//! installs/NAME/*.json.copy   each of those again, for when it is damaged
//! installs/NAME/<digest>      the change sets that hold those bytes
//! installs/NAME/unverified    there from a commit until its gates have passed
//! backups/NAME/<digest>       the files that it replaced or deleted
//! journal/                    a commit that is under way
//! ```
//!
//! The records and backups are written by the same transaction as the files that they describe.

mod commit;
mod name;
mod undo;
mod view;

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use arbitraitor_journal::{self as journal, ErrorKind, path_text};
pub use arbitraitor_journal::{Recovery, State};
use arbitraitor_lines::Edit;
pub(crate) use commit::Machine;
pub(crate) use commit::check_unchanged;
use jiff::Timestamp;
pub use name::check_name;
#[cfg(feature = "fuzzing")]
pub(crate) use name::suggested_by;
pub(crate) use name::{name_for, name_for_change, origin_of};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use undo::{Left, Undone};
pub(crate) use view::{MAX_STARTUP, Startup, View, read_startup, startup_files};

use crate::{
    Digest, Error, Fault, Home, IoContext,
    changes::Alias,
    checked,
    files::{set_aside, shell_word},
    history::Behaviour,
    plan::Install,
    signing::FORMAT_VERSION,
    text::Untrusted,
};

const RECORD: &str = "record.json";
const FILES: &str = "files.json";
const UNVERIFIED: &str = "unverified";
const JOURNAL: &str = "journal";

/// One user's installs.
pub struct Installs {
    /// The state folder, with no link in it, since the journal follows none.
    state: PathBuf,
}

/// One install.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    /// The version of this format, and of the list of files beside it.
    pub format_version: u32,
    /// What it is called.
    pub name: String,
    /// Its script's redacted address, absolute path, or `-`.
    pub source: Untrusted,
    /// Who publishes that. Only a script from there is shown this install's files.
    pub origin: String,
    /// The script that was run last.
    pub artifact_digest: Digest,
    /// When that was committed.
    pub installed_at: Timestamp,
    /// The receipt of that commit.
    pub receipt: Untrusted,
    /// For a change to a project, its command, with secrets masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Untrusted>,
    /// Whether an agent proposed it.
    #[serde(default)]
    pub by_agent: bool,
    /// How it was asked for, which is how it is upgraded.
    pub install: Install,
    /// How many files and links it has, startup files aside.
    pub file_count: u64,
    /// Their size.
    pub size_bytes: u64,
    /// Its edits to startup files, oldest first.
    pub edits: Vec<StartupEdit>,
    /// What the detectors said that its script does.
    pub(crate) behaviour: Behaviour,
}

/// One commit's change to one startup file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StartupEdit {
    /// The real file.
    #[serde(with = "path_text")]
    pub path: PathBuf,
    /// Whether it made the file.
    pub created: bool,
    /// Its lines.
    pub edit: Edit,
}

/// A path that an install changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Owned {
    /// The real path.
    #[serde(with = "path_text")]
    pub path: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) known_as: Option<Alias>,
    /// What an undo puts back.
    pub original: State,
    /// What the install left there.
    pub installed: State,
    /// The change set that has a file's bytes, and where in it.
    pub(crate) bytes: (Digest, u64),
}

/// An install's record, with its paths in order.
pub struct Earlier {
    /// The install.
    pub record: Record,
    /// All that it changed, but for startup files.
    pub files: Vec<Owned>,
}

impl Installs {
    /// Touches nothing.
    pub fn of(home: &Home) -> Result<Self, Error> {
        Ok(Self { state: home.dir.path().canonicalize().cannot("locate the state folder")? })
    }

    /// Finishes what a crash left of a commit or an undo in this state folder.
    pub fn recover(state: &Path) -> Result<Recovery, Error> {
        journal::recover(&state.join(JOURNAL)).map_err(|error| {
            let damaged = error.path.clone().filter(|_| error.kind == ErrorKind::Corrupt);
            Error::from(error).reworded(|fault| {
                if let Some(path) = damaged {
                    fault.remedy = format!(
                        "That commit may be half done. Check your files, then run: {}",
                        set_aside(&path)
                    );
                }
            })
        })
    }

    /// Every install, by name.
    pub fn list(&self) -> Result<Vec<Record>, Error> {
        let entries = std::fs::read_dir(self.state.join("installs")).into_iter().flatten();
        let mut names: Vec<_> =
            entries.flatten().flat_map(|it| it.file_name().into_string()).collect();
        names.sort();
        names.iter().filter_map(|name| self.record(name).transpose()).collect()
    }

    /// The install called `name`, which must exist.
    pub fn named(&self, name: &str) -> Result<Earlier, Error> {
        self.earlier(name)?.ok_or_else(|| {
            let cause = format_args!("nothing is installed as `{}`", Untrusted::from(name));
            Error::Usage(Fault::new("not_installed", cause, "See `arbitraitor list`."))
        })
    }

    /// Whether its gates are still being tried, or the gate was killed meanwhile.
    pub fn is_unverified(&self, name: &str) -> bool {
        self.folder(name).join(UNVERIFIED).exists()
    }

    pub(crate) fn mark_verified(&self, name: &str) -> Result<(), Error> {
        std::fs::remove_file(self.folder(name).join(UNVERIFIED)).cannot("write to the state folder")
    }

    pub(crate) fn earlier(&self, name: &str) -> Result<Option<Earlier>, Error> {
        let Some(record) = self.record(check_name(name)?)? else { return Ok(None) };
        let files = self.read(name, FILES)?.ok_or_else(|| self.damaged(name, "it has no files"))?;
        Ok(Some(Earlier { record, files }))
    }

    /// Where a link leads, unless an install made it or any link on the way: one script must not
    /// be able to aim another's writes.
    pub(crate) fn follow(&self, link: &Path) -> Result<PathBuf, Error> {
        let links = view::links_on_the_way(link);
        for Record { name, .. } in if links.is_empty() { Vec::new() } else { self.list()? } {
            let files = self.named(&name)?.files;
            let is_planted = |file: &&Owned| {
                matches!(file.installed, State::Symlink { .. }) && links.contains(&file.path)
            };
            if let Some(Owned { path, .. }) = files.iter().find(is_planted) {
                let path = Untrusted::from(&**path);
                return Err(Error::Blocked(Fault::new(
                    "planted_link",
                    format_args!("{path} is a link that `{name}` made, so it is not followed"),
                    format_args!("Remove the link, or run `arbitraitor undo {name}`."),
                )));
            }
        }
        link.canonicalize().cannot(format_args!("follow {}", Untrusted::from(link)))
    }

    fn record(&self, name: &str) -> Result<Option<Record>, Error> {
        match self.read::<Record>(name, RECORD)? {
            Some(record) if record.format_version > FORMAT_VERSION => {
                Err(self.damaged(name, "a newer release wrote it"))
            }
            record => Ok(record),
        }
    }

    fn read<T: DeserializeOwned>(&self, name: &str, file: &str) -> Result<Option<T>, Error> {
        let (read, path) = (
            |path: &Path| std::fs::read(path).and_then(checked::parse),
            self.folder(name).join(file),
        );
        match read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Ok(record) => Ok(record),
            Err(error) => read(&copy_of(&path)).map_err(|_| self.damaged(name, error)),
        }
    }

    /// `None` if it is lost or damaged.
    fn change_set(&self, name: &str, digest: Digest) -> Option<File> {
        let file = File::open(self.folder(name).join(digest.hex())).ok()?;
        (Digest::of_reader(&file).ok()? == digest).then_some(file)
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.state.join("installs").join(name)
    }

    fn backup(&self, name: &str, digest: Digest) -> PathBuf {
        self.state.join("backups").join(name).join(digest.hex())
    }

    fn damaged(&self, name: &str, why: impl std::fmt::Display) -> Error {
        let (folder, why) = (shell_word(&self.folder(name)), Untrusted::from(why.to_string()));
        let second = Timestamp::now().as_second();
        let aside = shell_word(&self.state.join(format!("{name}.damaged-{second}")));
        Error::Operational(Fault::new(
            "unreadable_record",
            format_args!("cannot read the install's record in {folder}: {why}"),
            format_args!(
                "Upgrade Arbitraitor or restore that folder. Or, to forget the install and keep \
                 its files and backups, run: mv {folder} {aside}"
            ),
        ))
    }
}

fn copy_of(record: &Path) -> PathBuf {
    record.with_extension("json.copy")
}

impl From<journal::Error> for Error {
    fn from(error: journal::Error) -> Self {
        use ErrorKind::*;
        let install_helper = format!("Install it as root's own: {}", journal::helper::INSTALL);
        let (variant, name, remedy): (fn(Fault) -> Self, _, _) = match error.kind {
            Changed => (Self::Trust, "target_changed", "Nothing was changed. Run it again."),
            Link => (Self::Trust, "planted_link", "Nothing was changed. See who made that link."),
            Corrupt => (Self::Trust, "corrupt_object", "Nothing was changed. Rehearse it again."),
            Refused => (Self::Blocked, "change_refused", "Nothing was changed."),
            Verification => (Self::Execution, "verification_failed", "It was rolled back."),
            DiskFull => (Self::Operational, "disk_full", "Nothing was changed. Free some space."),
            Denied => (
                Self::Operational,
                "permission_denied",
                "Check that path's owner and mode, or if it is the helper, that you may use sudo.",
            ),
            Io => (Self::Operational, "io", "Fix that, then try again."),
            NoHelper => (Self::Operational, "no_root_helper", &*install_helper),
            Helper => (Self::Execution, "root_helper_failed", "Check that you may use sudo."),
            RollbackFailed => (
                Self::Operational,
                "rollback_failed",
                "Fix that; the next command then completes the rollback.",
            ),
        };
        variant(Fault::new(
            name,
            format_args!("{:.1000}", Untrusted::from(error.to_string())),
            remedy,
        ))
    }
}
