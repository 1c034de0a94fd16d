//! Commits a change set, together with the record and backups that undo it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    io::{self, Read},
    os::unix::fs::DirBuilderExt as _,
    path::{Path, PathBuf},
};

use arbitraitor_journal::{
    self as journal, Contents, Elevated, Helper, Journal, Operation, Recovery, State, observe,
};

use super::{
    Earlier, FILES, Installs, JOURNAL, MAX_STARTUP, Owned, RECORD, Record, StartupEdit, UNVERIFIED,
    copy_of, startup_files,
};
use crate::{
    Digest, Error, Fault, IoContext,
    changes::{Change, ChangeSet, file_state, is_folder},
    checked,
    execution::Sandbox,
    files::read_bounded,
    pipeline::{Permit, Person},
    plugins::Content,
    store::{Object, Store},
    text::Untrusted,
};

/// What changing the machine takes.
pub(crate) struct Machine<'a> {
    pub sandbox: &'a dyn Sandbox,
    /// Finds the root helper, if policy lets it be used.
    pub helper: &'a dyn Fn() -> Result<Helper, Error>,
    pub person: &'a dyn Person,
}

/// Changes that happen together or not at all.
#[derive(Default)]
pub(super) struct Transaction {
    operations: BTreeMap<PathBuf, Operation>,
    sources: HashMap<PathBuf, Source>,
}

/// Where a file's new bytes are. The journal hashes them on their way, whichever it is.
pub(super) enum Source {
    Bytes(Content),
    File(PathBuf),
}

impl Installs {
    /// `record` describes this commit alone; an earlier one of its name is folded into it.
    pub(crate) fn commit(
        &self,
        permit: &Permit,
        (store, object, set): (&Store, &Object, &ChangeSet),
        mut record: Record,
        machine: &Machine,
    ) -> Result<(), Error> {
        let (mut journal, name) = (self.lock()?, record.name.clone());
        let content = object.verified_content(permit)?;
        let (mut files, mut transaction) = (BTreeMap::new(), Transaction::default());
        if let Some(Earlier { record: earlier, files: owned }) = self.earlier(&name)? {
            earlier.check_origin(&record.origin, record.install.project.is_some())?;
            files.extend(owned.into_iter().map(|file| (file.path.clone(), file)));
            record.edits = earlier.edits;
        } else if set.changes.is_empty() {
            return Ok(());
        }
        let startup = startup_files(record.install.home.as_ref()).map(|(path, _)| path);
        let (startup, mut checks) = (startup.collect::<HashSet<_>>(), Vec::new());
        for change in &set.changes {
            let Change { path, before, .. } = change;
            if let Some(edit) = &change.edit {
                let old = current_text(change)?;
                let new = edit.apply(&old).ok_or_else(|| changed(path))?;
                transaction.add(change.operation(), Some(Source::Bytes(Content::memory(new))));
                let created = *before == State::Absent;
                record.edits.push(StartupEdit { path: path.clone(), created, edit: edit.clone() });
                checks.push((change, old));
                continue;
            }
            // One that was granted, or could not be shown, is written whole.
            if matches!(change.after, State::File { .. }) && startup.contains(change.known_as()) {
                checks.push((change, read_text(path).unwrap_or_default()));
            }
            if change.makes_shared_folder(record.install.home.as_ref())
                && is_folder(&observe(path)?)
            {
                continue;
            }
            transaction.add(change.operation(), change.contents(&content).map(Source::Bytes));
            let owned = fold(files.remove(path), change, object.digest());
            if let State::File { digest, size, .. } = *before
                && owned.original == *before
            {
                let after = State::File { mode: 0o600, digest, size };
                transaction.put(self.backup(&name, digest), after, Source::File(path.clone()))?;
            }
            files.extend((owned.original != owned.installed).then(|| (path.clone(), owned)));
        }

        let files: Vec<_> = files.into_values().collect();
        for file in &files {
            match file.installed {
                State::File { size, .. } => record.size_bytes += size,
                State::Symlink { .. } => {}
                State::Absent | State::Folder { .. } => continue,
            }
            record.file_count += 1;
        }
        let folder = self.folder(&name);
        for folder in [&folder, &self.state.join("backups").join(&name)] {
            let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
            made.cannot("write to the state folder")?;
        }
        transaction.put_json(folder.join(RECORD), &record)?;
        transaction.put_json(folder.join(FILES), &files)?;
        if record.install.project.is_some() {
            let receipt = serde_json::to_vec(&record.receipt).expect("it is a string");
            let state = file_state(0o600, &receipt);
            transaction.put(
                folder.join(UNVERIFIED),
                state,
                Source::Bytes(Content::memory(receipt)),
            )?;
        }
        let label = format!("{} {name}", record.command.as_ref().map_or("install", |_| "apply"));
        let committed = (store.keep_copy(object, &folder)).and_then(|()| {
            transaction.carry_out(&mut journal, &label, machine, || {
                verify(&checks, record.install.home.as_ref(), machine)
            })
        });
        self.tidy(&name, committed.is_ok().then_some(files));
        committed
    }

    /// Waits for any other commit or undo.
    pub(super) fn lock(&self) -> Result<Journal, Error> {
        Ok(Journal::open(&self.state.join(JOURNAL))?)
    }

    /// Removes the change sets that hold none of `files`, or else none of the recorded ones.
    pub(super) fn tidy(&self, name: &str, files: Option<Vec<Owned>>) {
        let recorded = || self.earlier(name).map(|it| it.map(|it| it.files).unwrap_or_default());
        let Ok(files) = files.map_or_else(recorded, Ok) else { return };
        // What cannot be removed only wastes space.
        for entry in std::fs::read_dir(self.folder(name)).into_iter().flatten().flatten() {
            let digest = entry.file_name().to_string_lossy().parse::<Digest>();
            let holds = |file: &Owned| {
                digest.as_ref().is_ok_and(|it| *it == file.bytes.0)
                    && matches!(file.installed, State::File { .. })
            };
            if digest.is_ok() && !files.iter().any(holds) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
        let _ = std::fs::remove_dir(self.folder(name));
        let _ = std::fs::remove_dir(self.state.join("backups").join(name));
    }
}

impl Record {
    /// A name stays with its publisher, so that no other script is shown its files.
    /// A change to a project shares its name with nothing, since it is rolled back on its own.
    pub(crate) fn check_origin(&self, origin: &str, is_project: bool) -> Result<(), Error> {
        if is_project || self.install.project.is_some() {
            let cause = format_args!("something else is already called `{}`", self.name);
            let remedy = "Run it again, with another --name or with none.";
            return Err(Error::Usage(Fault::new("name_taken", cause, remedy)));
        }
        if self.origin == origin {
            return Ok(());
        }
        let (name, earlier) = (&self.name, Untrusted::from(&*self.origin));
        Err(Error::Usage(Fault::new(
            "name_taken",
            format_args!(
                "`{name}` was installed from {earlier}, and this script is not from there"
            ),
            format_args!("Choose another --name, or run `arbitraitor undo {name}` first."),
        )))
    }
}

impl Transaction {
    pub fn add(&mut self, operation: Operation, source: Option<Source>) {
        self.sources.extend(source.map(|source| (operation.path.clone(), source)));
        self.operations.insert(operation.path.clone(), operation);
    }

    /// Removes one of the gate's own files.
    pub fn remove(&mut self, path: PathBuf) -> Result<(), Error> {
        let before = observe(&path)?;
        if before != State::Absent {
            self.add(Operation { path, before, after: State::Absent }, None);
        }
        Ok(())
    }

    /// Writes one of the gate's own files, whatever is there.
    fn put(&mut self, path: PathBuf, after: State, source: Source) -> Result<(), Error> {
        let before = observe(&path)?;
        if before != after {
            self.add(Operation { path, before, after }, Some(source));
        }
        Ok(())
    }

    /// Writes a record, and its copy.
    pub fn put_json(&mut self, path: PathBuf, value: &impl serde::Serialize) -> Result<(), Error> {
        let json = checked::json(value);
        let (state, json) = (file_state(0o600, &json), Content::memory(json));
        self.put(copy_of(&path), state.clone(), Source::Bytes(json.clone()))?;
        self.put(path, state, Source::Bytes(json))
    }

    /// Applies it all, and keeps it only if `verify` then passes.
    pub fn carry_out(
        &self,
        journal: &mut Journal,
        label: &str,
        machine: &Machine,
        verify: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let operations: Vec<_> = self.operations.values().cloned().collect();
        let mut needs_root = journal::needs_root(&operations).into_iter();
        let (root, own): (Vec<_>, Vec<_>) =
            operations.into_iter().partition(|_| needs_root.next() == Some(true));
        let helper = (!root.is_empty()).then(machine.helper).transpose()?;
        // sudo asks for its password by itself.
        let interactive = machine.person.is_present();
        let root =
            helper.as_ref().map(|helper| Elevated { operations: &root, helper, interactive });
        let applied = journal.apply(label, &own, root, self)?;
        if let Err(error) = verify() {
            applied.roll_back()?;
            return Err(error);
        }
        applied.keep()?;
        if let unfinished @ (Recovery::Left { .. } | Recovery::NeedsRoot { .. }) =
            journal.recovered()
        {
            machine.person.recovered(&unfinished);
        }
        Ok(())
    }
}

impl Contents for Transaction {
    fn open(&self, operation: &Operation) -> io::Result<Box<dyn Read + '_>> {
        match self.sources.get(&operation.path).ok_or(io::ErrorKind::NotFound)? {
            Source::Bytes(content) => Ok(Box::new(content.clone())),
            Source::File(path) => match journal::read(path) {
                Ok(file) => Ok(Box::new(file)),
                Err(error) => Err(io::Error::other(error.to_string())),
            },
        }
    }
}

/// An undo goes back to the last thing at a path that was not this install's own.
fn fold(earlier: Option<Owned>, change: &Change, change_set: Digest) -> Owned {
    let is_own = |earlier: &Owned| {
        [&earlier.installed, &State::Absent].contains(&&change.before)
            || is_folder(&earlier.installed) && is_folder(&change.before)
    };
    Owned {
        path: change.path.clone(),
        known_as: change.known_as.clone(),
        original: earlier.filter(is_own).map_or(change.before.clone(), |earlier| earlier.original),
        installed: change.after.clone(),
        bytes: (change_set, change.offset),
    }
}

fn current_text(change: &Change) -> Result<Vec<u8>, Error> {
    if observe(&change.path)? != change.before {
        return Err(changed(&change.path));
    }
    if change.before == State::Absent { Ok(Vec::new()) } else { read_text(&change.path) }
}

pub(super) fn read_text(path: &Path) -> Result<Vec<u8>, Error> {
    // An edit can double what a rehearsal may be shown.
    read_bounded(journal::read(path)?, 2 * MAX_STARTUP)
        .cannot(format_args!("read {}", Untrusted::from(path)))
}

/// Each startup file that its shell could parse before, it must still parse.
fn verify(edited: &[(&Change, Vec<u8>)], home: &Path, machine: &Machine) -> Result<(), Error> {
    for (change, old) in edited {
        let known = startup_files(home).find(|(path, _)| path == change.known_as());
        let Some(shell) = known.map(|(_, shell)| shell.program()) else { continue };
        let path = Untrusted::from(&*change.path);
        let check = |text: &[u8]| machine.sandbox.syntax_error(shell, text);
        let (why, remedy) = match check(&read_text(&change.path)?) {
            Ok(None) => continue,
            Ok(Some(_)) if matches!(check(old), Ok(Some(_))) => continue,
            Ok(Some(complaint)) => {
                (format!("could not parse {path}: {complaint}"), "Tell the installer's author.")
            }
            Err(error) => (
                format!("could not check {path}: {}", Untrusted::from(error.to_string())),
                "Check that the shell starts, and that you can write to TMPDIR.",
            ),
        };
        return Err(Error::Execution(Fault::new(
            "verification_failed",
            format_args!("verification failed: {shell} {why}"),
            format_args!("Every change was rolled back. {remedy}"),
        )));
    }
    Ok(())
}

/// Spares a person the review of a commit that is bound to fail, and its approval the spending.
pub(crate) fn check_unchanged(set: &ChangeSet) -> Result<(), Error> {
    let mut files = set.changes.iter().filter(|it| matches!(it.before, State::File { .. }));
    let stale = files.find(|it| observe(&it.path).is_ok_and(|now| now != it.before));
    stale.map_or(Ok(()), |change| Err(changed(&change.path)))
}

fn changed(path: &Path) -> Error {
    Error::Trust(Fault::new(
        "target_changed",
        format_args!("{} has changed since the review", Untrusted::from(path)),
        "Nothing was changed. Run it again.",
    ))
}
