//! Keeps the record of the commit under way. The record's name is its phase.

use std::{
    ffi::OsString,
    fs::{DirBuilder, File, TryLockError},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use arbitraitor_digest::{Digest, checksum};
use rustix::{fs, io::Errno, rand};
use serde::{Deserialize, Serialize};

use crate::{
    Error, ErrorKind, Operation,
    error::At,
    node::{Node, step},
    path_text::Text,
    tree::{Tree, trees},
};

/// The start of a record's first line, which ends with the commit's id. JSON follows.
const FORMAT: &str = "arbitraitor-journal 1 ";
/// An empty file that outlasts the record, so that there is one name to look for.
const PENDING: &str = "pending";
/// A record that may be half written. Nothing has been done on its strength.
const DRAFT: &str = "draft";
/// The record again, for when it is damaged. It is not synced, since its checksum shows a torn one.
const COPY: &str = "copy";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    Staging,
    Swapping,
    Committed,
}

/// All that a recovery needs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub id: String,
    pub label: String,
    pub operations: Vec<Operation>,
    /// What may be unlocked for a moment, with the mode to put back.
    pub locked: Vec<(Text, u32)>,
    pub half: Half,
}

/// Whether a commit has another half.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Half {
    Whole,
    /// The gate's half, which holds the commit point for both.
    Gate {
        helper: Text,
    },
    /// The root helper's half.
    Root(CommitPoint),
}

/// Where the gate says whether it committed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CommitPoint {
    pub folder: Text,
    pub id: String,
}

/// A journal's folder, locked.
pub(crate) struct Folder {
    pub path: PathBuf,
    node: Node,
    _lock: File,
}

impl Phase {
    fn name(self) -> &'static str {
        match self {
            Self::Staging => "staging",
            Self::Swapping => "swapping",
            Self::Committed => "committed",
        }
    }
}

impl Record {
    pub fn new(label: &str, operations: Vec<Operation>, half: Half) -> Result<Self, Error> {
        let mut seed = [0; 16];
        rand::getrandom(&mut seed, rand::GetRandomFlags::empty()).at("getrandom".as_ref())?;
        let id = Digest::of(seed).short();
        Ok(Self { id, label: label.into(), operations, locked: Vec::new(), half })
    }

    /// Each tree, with the temporary name that it has beside its target.
    pub fn trees(&self) -> impl Iterator<Item = (Tree<'_>, OsString)> {
        let temporary = |index| format!(".arbitraitor-{}-{index}", self.id).into();
        trees(&self.operations).enumerate().map(move |(index, tree)| (tree, temporary(index)))
    }
}

impl CommitPoint {
    /// Reads one line's worth of a regular file, and only compares it: the user controls it.
    pub fn reached(&self) -> bool {
        let expected = format!("{FORMAT}{}\n", self.id).into_bytes();
        let mut line = vec![0; expected.len()];
        let Ok(mut file) = crate::read(&self.folder.0.join(Phase::Committed.name())) else {
            return false;
        };
        // The gate may have died between its rename and its sync.
        let _ = fs::syncfs(&file);
        file.read_exact(&mut line).is_ok() && line == expected
    }
}

/// Whether the journal in `folder` may hold an unfinished commit.
pub(crate) fn is_pending(folder: &Path) -> bool {
    !matches!(fs::lstat(folder.join(PENDING)), Err(Errno::NOENT | Errno::NOTDIR))
}

impl Folder {
    /// Gives `None` if the lock is taken and `wait` is false.
    pub fn lock(path: &Path, wait: bool) -> Result<Option<Self>, Error> {
        if !path.exists() {
            DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)?;
            File::open(path.join("..")).and_then(|above| above.sync_all()).at(path)?;
        }
        let path = path.canonicalize().at(path)?;
        let lock = File::options().append(true).create(true).mode(0o600).open(path.join("lock"));
        let lock = lock.at(&path)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) if !wait => return Ok(None),
            Err(_) => lock.lock().at(&path)?,
        }
        Ok(Some(Self { node: Node::at(&path).at(&path)?, path, _lock: lock }))
    }

    /// Durably writes `record` in the staging phase.
    pub fn write(&self, record: &Record) -> Result<(), Error> {
        let mut bytes = format!("{FORMAT}{}\n", record.id).into_bytes();
        bytes.extend(checksum::add(&serde_json::to_vec(record).at(&self.path)?));
        let write = || -> io::Result<()> {
            if self.node.child(PENDING)?.is_none() {
                self.node.create(PENDING)?;
            }
            let mut file = self.node.create(DRAFT)?;
            step("write")?;
            file.write_all(&bytes)?;
            file.sync_all()
        };
        write().at(&self.path)?;
        self.rename(DRAFT, Phase::Staging)?;
        let mut options = File::options();
        let copy = options.write(true).create(true).truncate(true).mode(0o600);
        copy.open(self.path.join(COPY)).and_then(|mut file| file.write_all(&bytes)).at(&self.path)
    }

    pub fn advance(&self, from: Phase, to: Phase) -> Result<(), Error> {
        self.rename(from.name(), to)
    }

    /// The phase on disk, made durable before anything is done on its strength.
    pub fn phase(&self) -> Result<Option<Phase>, Error> {
        for phase in [Phase::Committed, Phase::Swapping, Phase::Staging] {
            if self.node.child(phase.name()).at(&self.path)?.is_some() {
                return self.sync().map(|()| Some(phase));
            }
        }
        Ok(None)
    }

    pub fn read(&self, phase: Phase) -> Result<Record, Error> {
        self.read_file(phase.name()).or_else(|error| self.read_file(COPY).map_err(|_| error))
    }

    fn read_file(&self, name: &str) -> Result<Record, Error> {
        let path = self.path.join(name);
        let bytes = std::fs::read(&path).at(&path)?;
        let corrupt = |cause| Error::at(ErrorKind::Corrupt, &path, cause);
        let (_, json) = (bytes.strip_prefix(FORMAT.as_bytes()))
            .and_then(|rest| rest.split_at_checked(rest.iter().position(|byte| *byte == b'\n')?))
            .ok_or_else(|| {
                corrupt("not a format 1 journal; recover with the version that wrote it")
            })?;
        let json = checksum::remove(json.trim_ascii_start().to_vec()).ok();
        json.and_then(|json| serde_json::from_slice(&json).ok()).ok_or_else(|| {
            corrupt(
                "damaged; what its commit replaced may lie beside each path as `.arbitraitor-*`",
            )
        })
    }

    pub fn clear(&self) -> Result<(), Error> {
        for name in [DRAFT, Phase::Staging.name(), Phase::Committed.name(), COPY, PENDING] {
            if let Some(node) = self.node.child(name).at(&self.path)? {
                self.node.remove(name, &node).at(&self.path)?;
            }
        }
        Ok(())
    }

    fn rename(&self, from: &str, to: Phase) -> Result<(), Error> {
        self.node.change("phase", |fd| fs::renameat(fd, from, fd, to.name())).at(&self.path)?;
        self.sync()
    }

    fn sync(&self) -> Result<(), Error> {
        step("sync").and_then(|()| fs::fsync(self.node.open()?)).at(&self.path)
    }
}
