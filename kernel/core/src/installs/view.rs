//! All that a rehearsal is shown of the user's own files. It is an allowlist: the broker cannot
//! stop what a script has read from leaving in a request.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    os::unix::fs::MetadataExt as _,
    path::{Path, PathBuf},
    sync::Arc,
};

use arbitraitor_journal::{self as journal, State};
use arbitraitor_lines::{self as lines, STARTUP_FILES, Shell};

use super::{Earlier, Installs};
use crate::{
    Digest, Error,
    execution::{Node, SYSTEM_FOLDERS, Seed},
    files::read_bounded,
    plan::Install,
    plugins::Content,
};

/// A longer startup file is hidden like any other file.
pub(crate) const MAX_STARTUP: u64 = 4 << 20;
/// Installers append to these too.
const SYSTEM_STARTUP: [(&str, Shell); 8] = [
    ("/etc/bash.bashrc", Shell::Bash),
    ("/etc/bashrc", Shell::Bash),
    ("/etc/environment", Shell::Posix),
    ("/etc/profile", Shell::Posix),
    ("/etc/zsh/zprofile", Shell::Zsh),
    ("/etc/zsh/zshenv", Shell::Zsh),
    ("/etc/zsh/zshrc", Shell::Zsh),
    ("/etc/zshrc", Shell::Zsh),
];
/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

/// Paths here are as the script knows them.
#[derive(Default)]
pub(crate) struct View {
    pub home: PathBuf,
    /// For a command, the only folder whose changes count.
    pub project: Option<PathBuf>,
    /// The folders whose writes are captured.
    pub roots: Vec<PathBuf>,
    pub seeds: Vec<Seed>,
    /// The startup files, those that do not exist yet included.
    pub startup: HashMap<PathBuf, Startup>,
    /// What it sees of the earlier install.
    pub recorded: HashMap<PathBuf, State>,
    /// The folders that are only there to lead to something else.
    pub scaffold: HashSet<PathBuf>,
    /// The seeds that stand for a startup file.
    reduced: HashSet<PathBuf>,
}

pub(crate) struct Startup {
    /// The real file and its mode, if there is one.
    pub real: Option<(PathBuf, u32)>,
    pub text: Vec<u8>,
    pub view: lines::View,
}

impl View {
    pub fn new(
        installs: &Installs,
        install: &Install,
        earlier: Option<&Earlier>,
        granted: &[PathBuf],
    ) -> Result<Self, Error> {
        let own = [&*install.home, &install.working_dir];
        let roots = own.into_iter().chain(SYSTEM_FOLDERS).map(PathBuf::from).collect();
        let (mut view, mut seeds) =
            (Self { home: install.home.clone().into(), roots, ..Self::default() }, BTreeMap::new());
        if let Some(earlier) = earlier {
            view.show_earlier(installs, earlier, &mut seeds);
        }
        match install.project {
            Some(_) => view.project = Some(install.working_dir.clone().into()),
            None => view.show_startup(installs, install.home.as_ref(), granted, &mut seeds)?,
        }
        // What is granted is seen as it really is.
        let is_granted = |path: &Path| granted.iter().any(|grant| path.starts_with(grant));
        seeds.retain(|path, _| !is_granted(path));
        view.recorded.retain(|path, _| seeds.contains_key(path));

        let destinations = seeds.keys().chain(granted).chain(&view.roots);
        let on_the_way = destinations.flat_map(|path| path.ancestors().skip(1));
        let on_the_way = on_the_way.filter(|path| !seeds.contains_key(*path) && !is_granted(path));
        view.scaffold = on_the_way.map(Path::to_owned).chain(view.roots.clone()).collect();
        view.seeds = seeds.into_iter().map(|(path, node)| Seed { path, node }).collect();
        Ok(view)
    }

    pub fn is_reduced(&self, path: &Path) -> bool {
        self.reduced.contains(path)
    }

    /// The bytes that were installed, and never what the files hold now, which may be private.
    fn show_earlier(
        &mut self,
        installs: &Installs,
        Earlier { record, files }: &Earlier,
        seeds: &mut BTreeMap<PathBuf, Node<Content>>,
    ) {
        let mut change_sets = HashMap::new();
        for file in files {
            let known = file.known_as.as_ref().map_or(&file.path, |alias| &alias.0);
            let is_captured =
                self.roots.iter().any(|root| known.starts_with(root) && known != root);
            // What the user has deleted is missing, so that installing again repairs it.
            if !is_captured || file.path.symlink_metadata().is_err() {
                continue;
            }
            let node = match file.installed.clone() {
                State::Absent => continue,
                State::Folder { mode } => Node::Folder { mode },
                State::Symlink { target } => Node::Symlink { target },
                State::File { mode, digest, size } => {
                    let (set, offset) = file.bytes;
                    let open = || installs.change_set(&record.name, set).map(Arc::new);
                    let whole = change_sets.entry(set).or_insert_with(open).clone();
                    let kept = whole.map(|it| Content::file(it, offset + size).part(offset, size));
                    let Some(contents) = kept.or_else(|| untouched(&file.path, digest, size))
                    else {
                        continue;
                    };
                    Node::File { mode, contents }
                }
            };
            self.recorded.insert(known.clone(), file.installed.clone());
            seeds.insert(known.clone(), node);
        }
    }

    fn show_startup(
        &mut self,
        installs: &Installs,
        home: &Path,
        granted: &[PathBuf],
        seeds: &mut BTreeMap<PathBuf, Node<Content>>,
    ) -> Result<(), Error> {
        let records = installs.list()?;
        let edits = records.iter().flat_map(|record| &record.edits);
        let installed: Vec<_> = edits.flat_map(|it| it.edit.added()).cloned().collect();
        let mut shown = HashMap::<PathBuf, PathBuf>::new();
        for (known, shell) in startup_files(home) {
            let is_seeded =
                |path: &Path| seeds.get(path).is_some_and(|it| !matches!(it, Node::Folder { .. }));
            if known.ancestors().any(is_seeded) || granted.iter().any(|it| known.starts_with(it)) {
                continue;
            }
            let (real, text) = match read_startup(&known) {
                Some((mode, text)) => match installs.follow(&known) {
                    Ok(real) => (Some((real, mode)), text),
                    Err(_) => continue,
                },
                None if known.symlink_metadata().is_ok() => continue,
                None => (None, Vec::new()),
            };
            let view = lines::View::of(&text, shell, &installed);
            if let Some((real, mode)) = &real {
                self.reduced.insert(known.clone());
                // Two names for one file must be one file to the script as well.
                if let Some(first) = shown.get(real) {
                    seeds.insert(known, Node::Symlink { target: first.clone() });
                    continue;
                }
                shown.insert(real.clone(), known.clone());
                let contents = Content::memory(view.text().to_vec());
                seeds.insert(known.clone(), Node::File { mode: *mode, contents });
            }
            self.startup.insert(known, Startup { real, text, view });
        }
        Ok(())
    }
}

/// The real file stands in for a damaged change set, if it holds just what was installed.
fn untouched(path: &Path, digest: Digest, size: u64) -> Option<Content> {
    let bytes = read_bounded(journal::read(path).ok()?, size).ok()?;
    (Digest::of(&bytes) == digest).then(|| Content::memory(bytes))
}

/// Where startup files may be, each with the shell that reads it.
pub(crate) fn startup_files(home: &Path) -> impl Iterator<Item = (PathBuf, Shell)> {
    // Joining an absolute path gives that path.
    STARTUP_FILES.iter().chain(&SYSTEM_STARTUP).map(|(name, shell)| (home.join(name), *shell))
}

/// The mode and text of the startup file that `path` is, or leads to.
pub(crate) fn read_startup(path: &Path) -> Option<(u32, Vec<u8>)> {
    let file = journal::read(&path.canonicalize().ok()?).ok()?;
    Some((file.metadata().ok()?.mode() & 0o7777, read_bounded(file, MAX_STARTUP).ok()?))
}

/// The real path of each link that opening `path` would follow.
pub(super) fn links_on_the_way(path: &Path) -> Vec<PathBuf> {
    let (mut links, mut waiting) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = waiting.pop().filter(|_| links.len() < MAX_LINKS) {
        for step in path.ancestors() {
            if let Ok(target) = step.read_link()
                && let (Some(Ok(folder)), Some(name)) =
                    (step.parent().map(Path::canonicalize), step.file_name())
                && !links.contains(&folder.join(name))
            {
                links.push(folder.join(name));
                waiting.push(folder.join(target));
            }
        }
    }
    links
}
