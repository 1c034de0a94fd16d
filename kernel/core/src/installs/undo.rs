//! Takes an install out again, and touches nothing that has changed since.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use arbitraitor_journal::{ErrorKind, Operation, State, observe};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Earlier, FILES, Installs, Machine, Owned, RECORD, Record, StartupEdit, UNVERIFIED,
    commit::{Source, Transaction, read_text},
    copy_of,
};
use crate::{
    Error, Fault,
    changes::{file_state, is_folder},
    plugins::Content,
    text::Untrusted,
};

/// A receipt has room for this many paths.
const MAX_LISTED: usize = 200;

/// What an undo did.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Undone {
    /// The install's name.
    pub name: Untrusted,
    /// Whether it only says what it would do.
    pub dry_run: bool,
    /// How many files, links and folders it removed.
    pub removed: u64,
    /// How many it put back.
    pub restored: u64,
    /// The startup files that it took lines out of.
    pub edited: Vec<Untrusted>,
    /// What it left, as far as there is room.
    pub left: Vec<Left>,
    /// How many things it left in all.
    pub left_count: u64,
}

/// Something that an undo did not touch.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Left {
    /// Where.
    pub path: Untrusted,
    /// Why.
    pub cause: Untrusted,
    /// The copy of what was there before the install, which is kept.
    pub backup: Option<Untrusted>,
}

impl Installs {
    pub(crate) fn undo(
        &self,
        name: &str,
        dry_run: bool,
        machine: &Machine,
    ) -> Result<Undone, Error> {
        let mut journal = self.lock()?;
        let Earlier { mut record, files } = self.named(name)?;
        // A startup file may since have been moved among the user's dotfiles, and linked.
        for edit in record.edits.iter_mut().filter(|edit| edit.path.is_symlink()) {
            if let Ok(real) = self.follow(&edit.path) {
                (edit.path, edit.created) = (real, false);
            }
        }
        let backup = |state: &State| match state {
            State::File { digest, .. } => Some(self.backup(name, *digest)),
            _ => None,
        };
        let mut undo = Undo::default();
        for file in &files {
            undo.restore(file, || self.has_backup(name, &file.original));
        }
        for path in record.edits.iter().map(|edit| &*edit.path).collect::<BTreeSet<_>>() {
            undo.take_out_lines(path, &record.edits);
        }
        undo.spare_folders_in_use();
        if record.install.project.is_some() {
            self.check_is_last(&record, &undo)?;
        }

        let mut undone = Undone { name: name.into(), dry_run, ..Undone::default() };
        let mut transaction = Transaction::default();
        self.hand_over((&record, &files), &mut undo, &mut transaction)?;
        let mut spent: BTreeSet<_> = files.iter().flat_map(|file| backup(&file.original)).collect();
        undone.left_count = undo.left.len() as u64;
        for (path, cause, original) in undo.left {
            let backup = original.and_then(backup);
            spent.retain(|spent| Some(spent) != backup.as_ref());
            let (path, backup) = (path.into(), backup.map(|path| path.as_path().into()));
            undone.left.push(Left { path, cause: cause.into(), backup });
        }
        undone.left.sort_by_key(|left| left.backup.is_none());
        undone.left.truncate(MAX_LISTED);
        for (path, (before, after, text)) in undo.steps {
            match (&text, &after) {
                (Some(_), _) => undone.edited.push(path.into()),
                (None, State::Absent) => undone.removed += 1,
                (None, _) => undone.restored += 1,
            }
            let source = text.map(|text| Source::Bytes(Content::memory(text)));
            let source = source.or_else(|| backup(&after).map(Source::File));
            transaction.add(Operation { path: path.to_owned(), before, after }, source);
        }
        if !dry_run {
            let own = [RECORD, FILES, UNVERIFIED].map(|file| self.folder(name).join(file));
            let copies = [RECORD, FILES].map(|file| copy_of(&self.folder(name).join(file)));
            own.into_iter()
                .chain(copies)
                .chain(spent)
                .try_for_each(|path| transaction.remove(path))?;
            transaction.carry_out(&mut journal, &format!("undo {name}"), machine, || Ok(()))?;
            self.tidy(name, Some(Vec::new()));
        }
        Ok(undone)
    }

    fn has_backup(&self, name: &str, original: &State) -> bool {
        let State::File { digest, .. } = original else { return true };
        let backup = observe(&self.backup(name, *digest));
        matches!(backup, Ok(State::File { digest: found, .. }) if found == *digest)
    }

    /// Changes to one file come off in the reverse of their order, or the first could never be.
    fn check_is_last(&self, record: &Record, undo: &Undo) -> Result<(), Error> {
        let left: BTreeSet<_> =
            undo.left.iter().filter(|it| it.2.is_some()).map(|it| it.0).collect();
        let mut later = if left.is_empty() { Vec::new() } else { self.list()? };
        later.retain(|other| other.installed_at > record.installed_at);
        later.sort_by_key(|other| std::cmp::Reverse(other.installed_at));
        for Record { name, .. } in later {
            let files = self.named(&name)?.files;
            if let Some(Owned { path, .. }) = files.iter().find(|it| left.contains(&*it.path)) {
                return Err(Error::Usage(Fault::new(
                    "changed_since",
                    format_args!("`{name}` has changed {} since", Untrusted::from(&**path)),
                    format_args!("Nothing was changed. First run: arbitraitor undo {name}"),
                )));
            }
        }
        Ok(())
    }

    /// What this install made and another has since used becomes the other's, so that it goes
    /// with the last of them. An empty `.bash_profile` would stop bash from reading `.profile`.
    fn hand_over(
        &self,
        (record, files): (&Record, &[Owned]),
        undo: &mut Undo,
        transaction: &mut Transaction,
    ) -> Result<(), Error> {
        let is_spared =
            |file: &&Owned| file.original == State::Absent && undo.spared.contains(&*file.path);
        let mut folders: Vec<_> = files.iter().filter(is_spared).collect();
        let mut created: Vec<_> = record.edits.iter().filter(|edit| edit.created).collect();
        for mut heir in self.list()?.into_iter().filter(|other| other.name != record.name) {
            let folder = self.folder(&heir.name);
            let before = created.len();
            created.retain(|ours| {
                let theirs = heir.edits.iter_mut().find(|edit| edit.path == ours.path);
                theirs.map(|first| first.created = true).is_none()
            });
            if created.len() < before {
                transaction.put_json(folder.join(RECORD), &heir)?;
            }
            let mut theirs =
                if folders.is_empty() { Vec::new() } else { self.named(&heir.name)?.files };
            let is_used = |ours: &mut &Owned| {
                let mut within = theirs.iter().filter(|file| file.path.starts_with(&ours.path));
                within.next().is_some_and(|first| first.path != ours.path)
            };
            let handed: Vec<_> = folders.extract_if(.., is_used).cloned().collect();
            if !handed.is_empty() {
                undo.left.retain(|(path, ..)| !handed.iter().any(|folder| folder.path == *path));
                theirs.extend(handed);
                theirs.sort_by(|one, other| one.path.cmp(&other.path));
                transaction.put_json(folder.join(FILES), &theirs)?;
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Undo<'a> {
    /// What each path is and is to become, with the text for a startup file.
    steps: BTreeMap<&'a Path, (State, State, Option<Vec<u8>>)>,
    /// Each with why, and with what was there before the install.
    left: Vec<(&'a Path, String, Option<&'a State>)>,
    /// The folders that would have gone, had they been empty.
    spared: BTreeSet<&'a Path>,
}

impl<'a> Undo<'a> {
    /// A folder must come before its contents.
    fn restore(
        &mut self,
        Owned { path, original, installed, .. }: &'a Owned,
        has_backup: impl Fn() -> bool,
    ) {
        let parent = path.parent().unwrap_or(path);
        let above = self.steps.get(parent);
        let now = match above {
            Some((now, ..)) if !is_folder(now) => Ok(State::Absent),
            // What only root can read, the root helper checks before it changes anything.
            _ => observe(path).or_else(|error| match error.kind {
                ErrorKind::Denied => Ok(installed.clone()),
                _ => Err(error),
            }),
        };
        let has_parent = || match above {
            // A folder that is to hold something is spared.
            Some((now, after, _)) => is_folder(after) || is_folder(now) && *after == State::Absent,
            None => observe(parent).is_ok_and(|parent| is_folder(&parent)),
        };
        let cause = match now {
            Ok(now) if now == *original => return,
            Ok(_) if *original != State::Absent && !has_parent() => "its folder is gone".into(),
            Ok(_) if !has_backup() => "its backup is damaged or gone".into(),
            // A deleted file has no changes to lose, and nor has a folder's mode.
            Ok(now)
                if now == *installed
                    || now == State::Absent
                    || is_folder(&now) && is_folder(installed) =>
            {
                self.steps.insert(path, (now, original.clone(), None));
                return;
            }
            Ok(_) => "it has changed since".into(),
            Err(error) => error.cause,
        };
        self.left.push((path, cause, Some(original)));
    }

    fn take_out_lines(&mut self, path: &'a Path, edits: &'a [StartupEdit]) {
        let (before, mode, mut text) = match (observe(path), read_text(path)) {
            (Ok(State::Absent), _) => return,
            (Ok(State::File { mode, .. }), Ok(text)) if !self.steps.contains_key(path) => {
                (file_state(mode, &text), mode, text)
            }
            _ => return self.left.push((path, "it is not the file that was edited".into(), None)),
        };
        let mut created = false;
        for edit in edits.iter().rev().filter(|edit| edit.path == path) {
            let reverted = edit.edit.revert(&text);
            for line in reverted.not_found {
                let line = arbitraitor_lines::mask(&line.text()).into_owned();
                self.left.push((path, format!("this line has changed or gone: {line}"), None));
            }
            (text, created) = (reverted.text, edit.created);
        }
        let after =
            if created && text.is_empty() { State::Absent } else { file_state(mode, &text) };
        if after != before {
            self.steps.insert(path, (before, after, Some(text)));
        }
    }

    /// A folder goes only if all that it holds does.
    fn spare_folders_in_use(&mut self) {
        let going = self.steps.iter().filter(|(_, (now, to, _))| is_folder(now) && !is_folder(to));
        let going: Vec<_> = going.map(|(path, _)| *path).collect();
        for folder in going.into_iter().rev() {
            let goes = |entry: std::io::Result<std::fs::DirEntry>| {
                let step = entry.ok().and_then(|entry| self.steps.get(&*entry.path()));
                step.is_some_and(|(_, after, _)| *after == State::Absent)
            };
            // One that is closed even to its owner is opened by the journal, which checks it too.
            if std::fs::read_dir(folder).map_or(true, |mut entries| entries.all(goes)) {
                continue;
            }
            self.spared.insert(folder);
            let (_, original, _) = self.steps.remove(folder).expect("it came from the steps");
            // Of a chain of such folders, the innermost says it all.
            if original != State::Absent || !self.left.iter().any(|it| it.0.starts_with(folder)) {
                self.left.push((folder, "it holds files that are not this install's".into(), None));
            }
        }
    }
}
