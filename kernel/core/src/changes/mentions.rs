//! The paths that startup files name, which is how a new file can come to run in every shell.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::{ChangeSet, Surroundings};
use crate::{
    installs::{State, read_startup, startup_files},
    plugins::Content,
};

/// How much is read of a file that a startup line loads.
const MAX_LOADED: usize = 64 << 10;

/// What the startup files name once a change set is committed.
pub struct Named {
    /// In this install's lines, old and new.
    pub by_install: Mentions,
    /// Whether it has any.
    pub has_own_lines: bool,
    /// In all the others.
    pub by_user: Mentions,
}

impl Named {
    pub fn new(set: &ChangeSet, content: &Content, at: &Surroundings) -> Self {
        let (by_install, by_user) = (Mentions::new(at.home), Mentions::new(at.home));
        let mut named = Self { by_install, has_own_lines: false, by_user };
        let earlier = at.earlier.map_or(&[][..], |earlier| &earlier.record.edits);
        let new = set.changes.iter().flat_map(|change| &change.edit);
        for line in earlier.iter().map(|it| &it.edit).chain(new).flat_map(|edit| edit.added()) {
            named.by_install.read(&line.text());
            named.has_own_lines = true;
        }
        for (path, _) in startup_files(at.home) {
            let Some((_, mut text)) = read_startup(&path) else { continue };
            // Only its very own lines are set aside: a script can copy one of the user's.
            let is_here = |edited: &Path| path.canonicalize().is_ok_and(|real| real == edited);
            for own in earlier.iter().rev().filter(|own| is_here(&own.path)) {
                text = own.edit.revert(&text).text;
            }
            named.by_user.read(&String::from_utf8_lossy(&text));
        }
        // The PATH is often set one step further on, in a file that is loaded or through a link.
        let is_named = |path: &Path| named.by_install.has(path) || named.by_user.has(path);
        let reached: Vec<_> = set.changes.iter().filter(|change| is_named(&change.path)).collect();
        for change in reached {
            if let State::Symlink { target } = &change.after {
                named
                    .by_install
                    .read(&format!("$DIR/{}", target.file_name().unwrap_or_default().display()));
            } else if let Some(Ok(text)) = change.contents(content).map(|it| it.read(0, MAX_LOADED))
            {
                let text = String::from_utf8_lossy(&text);
                let sets_path = |line: &&str| line.contains("PATH=") && !line.contains("_PATH=");
                text.lines().filter(sets_path).for_each(|line| named.by_install.read(line));
            }
        }
        named
    }
}

/// Each path in some shell text, or as much of its end as is literal: `nvm.sh` for `$DIR/nvm.sh`.
pub struct Mentions {
    home: PathBuf,
    paths: Ends,
    /// The folders of patterns such as `~/.bashrc.d/*`.
    patterns: Ends,
}

/// A set, since a script supplies both the text and the paths that are looked up.
type Ends = HashSet<PathBuf>;

impl Mentions {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), paths: Ends::new(), patterns: Ends::new() }
    }

    pub fn read(&mut self, text: &str) {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        for line in lines.map(|line| line.replace(['"', '\''], "")) {
            for word in line.split(|c: char| c.is_whitespace() || ";:=()".contains(c)) {
                let mut parts: Vec<_> = word.split('/').collect();
                let is_pattern = parts.pop_if(|last| last.contains('*')).is_some();
                let start = parts.iter().rposition(|part| part.contains(['$', '~', '*', '}']));
                let mut end = match (start.map(|at| parts[at]), parts.first()) {
                    (Some("~" | "$HOME" | "${HOME}"), _) => self.home.clone(),
                    (None, Some(&"")) => "/".into(),
                    _ => PathBuf::new(),
                };
                end.extend(&parts[start.map_or(0, |at| at + 1)..]);
                if word.contains('/') && end.file_name().is_some() {
                    if is_pattern { &mut self.patterns } else { &mut self.paths }.insert(end);
                }
            }
        }
    }

    pub fn has(&self, path: &Path) -> bool {
        ends_in(path, &self.paths) || path.parent().is_some_and(|it| ends_in(it, &self.patterns))
    }
}

fn ends_in(path: &Path, ends: &Ends) -> bool {
    let mut rest = path.components();
    let shorter = std::iter::from_fn(|| rest.next().map(|_| rest.as_path()));
    !ends.is_empty() && [path].into_iter().chain(shorter).any(|end| ends.contains(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_by_its_literal_end() {
        let mut mentions = Mentions::new("/h".as_ref());
        mentions.read(
            "[ -s \"$NVM_DIR/nvm.sh\" ] && . \"${HOME}\"/.cargo/env\n# ~/comment\n\
             PATH=~/.tool/x:/bin:$PATH; for f in ~/.rc.d/*.sh; do . $f; done; env",
        );
        for path in ["/h/.nvm/nvm.sh", "/h/.cargo/env", "/h/.tool/x", "/h/.rc.d/a.sh"] {
            assert!(mentions.has(path.as_ref()), "{path}");
        }
        for path in [
            "/h/.other/env",
            "/h/t/.cargo/env",
            "/h/t/bin",
            "/h/comment",
            "/h/x",
            "/h/.rc.d/deep/a.sh",
        ] {
            assert!(!mentions.has(path.as_ref()), "{path}");
        }
    }
}
