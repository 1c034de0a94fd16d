//! The imagined file system: what the script has put where, and what touching a path means.

use std::rc::Rc;

use arbitraitor_knowledge::path::{self, Private, Role};
use arbitraitor_sdk::detector::EffectKind;
use rustc_hash::FxHashMap as HashMap;

use super::Machine;
use crate::syntax::Statement;
use crate::value::{self, Source};
use crate::{commands, rules};

/// No real path is longer.
const MAX_PATH: usize = 4096;

#[derive(Default)]
pub struct Files {
    /// Content by path. A folder's content stands for that of everything in it.
    content: HashMap<String, Rc<str>>,
    /// The private data that has been gathered beneath each folder.
    gathered: HashMap<String, String>,
    version: usize,
}

/// How a file is changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Replace,
    Append,
    Edit,
    /// A folder is made or filled.
    Fill,
}

impl Files {
    /// A number that changes whenever any content does.
    pub fn version(&self) -> usize {
        self.version
    }

    fn set(&mut self, path: &str, content: &str) {
        if self.content.get(path).is_none_or(|old| **old != *content) {
            self.content.insert(path.to_owned(), content.into());
            self.version += 1;
        }
    }
}

impl Machine {
    /// `name` as a normal path from the working folder.
    pub fn resolve(&self, name: &str) -> String {
        let path = if !is_relative(name) || self.folder.is_empty() {
            path::normalize(name)
        } else {
            path::normalize(&format!("{}/{name}", self.folder))
        };
        match path.len() {
            0 => ".".to_owned(),
            1..=MAX_PATH => path,
            _ => self.values.unknown(),
        }
    }

    /// Each path that `name` may be, likeliest first.
    pub fn paths(&mut self, name: &str) -> Vec<String> {
        let mut paths = Vec::new();
        for variant in self.values.variants(name) {
            let path = self.resolve(&variant);
            if value::is_constant(&self.folder) {
                paths.push(path);
            } else {
                paths.extend(
                    self.values.variants(&path).iter().take(4).map(|it| path::normalize(it)),
                );
            }
        }
        self.charge(paths.iter().map(|path| path.len() + super::LOOKUP_COST).sum());
        paths
    }

    /// The content of a file that the script reads.
    pub fn read(&mut self, name: &str) -> String {
        if let Some(address) = socket_address(name) {
            return commands::connect(self, &address, "");
        }
        if self.values.as_hole(name).is_some_and(|hole| *hole.name == *super::OWN_PATH) {
            return self.values.named(super::OWN_TEXT, vec![Source::Obscured]);
        }
        // A name that came from a search for secrets stands for the secrets.
        let mut sources = self.values.sources(name);
        sources.retain(|source| matches!(source, Source::File(..)));
        if let Some(hole) = self.values.as_hole(name).filter(|it| it.name.ends_with("_TOKEN_FILE"))
        {
            sources.push(Source::Secret(hole.name.trim_end_matches("_FILE").into()));
        }
        let mut known = None;
        for path in self.paths(name) {
            known = known.or_else(|| self.known_content(&path));
            let folder = if path == "*" { "." } else { path.trim_end_matches("/*") };
            sources.extend(
                self.files.gathered.get(folder).iter().flat_map(|it| self.values.sources(it)),
            );
            if path.starts_with("/proc/") && path.ends_with("/environ") {
                if path.contains('*') {
                    self.read_private(Private::Credential, "every process's environment");
                }
                sources.push(Source::Environment);
            } else if let Some(kind) = path::private(&path) {
                sources.push(self.read_private(kind, &path));
            }
        }
        match known {
            Some(content)
                if sources.is_empty() || self.values.sources(&content) == [Source::Generated] =>
            {
                self.bounded(content.to_string())
            }
            _ => self.values.named("", sources),
        }
    }

    /// Reports reading something private, and gives the source that marks what was read.
    pub fn read_private(&mut self, kind: Private, what: &str) -> Source {
        let rule = match kind {
            Private::Personal => None,
            Private::Settings => Some(&rules::SETTINGS_READ),
            Private::Credential => Some(&rules::CREDENTIAL_READ),
            Private::BrowserStore => Some(&rules::BROWSER_STORE_READ),
        };
        if let Some(rule) = rule {
            self.find(rule, &format!("It reads {what}."));
            self.effect(EffectKind::Credential, what, "reads");
        }
        Source::File(kind, what.into())
    }

    /// What the script has put at `path`, or in a folder above it.
    pub fn known_content(&self, path: &str) -> Option<Rc<str>> {
        let content = &self.files.content;
        if content.is_empty() {
            return None;
        }
        let above = path.rmatch_indices('/').take(8).map(|(end, _)| &path[..end]);
        let here = is_relative(path).then_some(".");
        let mut folders = [path].into_iter().chain(above).chain(here);
        content.get(path).or_else(|| folders.find_map(|it| content.get(&format!("{it}/")))).cloned()
    }

    /// Evaluates putting `content` in the file `name`.
    pub fn write(&mut self, name: &str, content: &str, change: Change) {
        if let Some(address) = socket_address(name) {
            commands::connect(self, &address, content);
            return;
        }
        let mut reported = Vec::new();
        for path in self.paths(name) {
            let role = path::role(&path);
            self.store(&path, role, content, change);
            // A variable that may name one of many startup files is one edit, not many.
            if !reported.contains(&role) {
                commands::check_write(self, &path, role, content, change);
                self.write_effect(
                    if reported.is_empty() { name } else { &path },
                    &path,
                    role,
                    change,
                );
                reported.push(role);
            } else if role == Role::Startup {
                self.write_effect(&path, &path, role, change);
            }
        }
    }

    /// Notes that anything under `name`, should it be a folder, may be `content`.
    pub fn fill_quietly(&mut self, name: &str, content: &str) {
        for path in self.paths(name) {
            self.store(&path, path::role(&path), content, Change::Fill);
        }
    }

    /// Notes what a program leaves in the file `name`, where that is not worth reporting.
    pub fn write_quietly(&mut self, name: &str, content: &str) {
        for path in self.paths(name) {
            self.files.set(&path, content);
        }
    }

    /// The path of a `<(...)` that yields `content`.
    pub(super) fn anonymous_file(&mut self, content: String) -> String {
        let path = format!("/dev/fd/{}", 64 + self.files.version);
        self.files.set(&path, &content);
        path
    }

    /// The path of a `>(...)` that is an argument. Only what `tee` writes to it is followed.
    pub(super) fn anonymous_pipe(&mut self, reader: &[Statement]) -> String {
        let input = self.piped.clone();
        self.subshell(|machine| machine.block(reader, &input));
        "/dev/fd/63".to_owned()
    }

    /// A path that only this command could have made.
    pub fn temporary_path(&mut self) -> String {
        format!("/tmp/{}", self.values.named(&format!("temporary#{}", self.at), vec![]))
    }

    fn store(&mut self, path: &str, role: Role, content: &str, change: Change) {
        self.charge(content.len());
        self.gather(path, content);
        match change {
            _ if role == Role::Stream => {}
            Change::Replace => self.files.set(path, content),
            Change::Append => {
                let old = self.files.content.get(path).map_or("", |old| old);
                if !old.ends_with(content) {
                    let joined = self.bounded([old, content].concat());
                    self.files.set(path, &joined);
                }
            }
            // Shared folders hold much that did not come from this script.
            Change::Fill if !self.values.sources(content).is_empty() && !path::is_vital(path) => {
                self.files.set(&format!("{path}/"), content);
            }
            Change::Fill | Change::Edit => {}
        }
    }

    fn gather(&mut self, path: &str, content: &str) {
        let is_private = |source: &Source| matches!(source, Source::File(..) | Source::Environment);
        if !self.values.sources(content).iter().any(is_private) {
            return;
        }
        let above = path.rmatch_indices('/').take(8).map(|(end, _)| &path[..end]);
        for folder in above.chain(is_relative(path).then_some(".")) {
            let all = self.files.gathered.remove(folder).unwrap_or_default() + content;
            self.files.gathered.insert(folder.to_owned(), self.values.derived(&all));
        }
    }

    fn write_effect(&mut self, name: &str, path: &str, role: Role, change: Change) {
        let kind = match role {
            Role::Stream | Role::Temporary | Role::Other => return,
            _ if path == "~" => return,
            Role::Startup | Role::Scheduled | Role::Service if change != Change::Fill => {
                EffectKind::Startup
            }
            _ => EffectKind::Write,
        };
        // Names read better than one of their many values, provided that the start is known.
        let general = path::normalize(&self.values.show(name));
        let target = if path::role(&general) == role { &general } else { path };
        match change {
            Change::Replace => self.effect(kind, target, ""),
            Change::Append => self.effect(kind, target, "appends"),
            Change::Edit => self.effect(kind, target, "edits"),
            Change::Fill => self.effect(kind, &format!("{}/", target.trim_end_matches('/')), ""),
        }
    }
}

fn is_relative(path: &str) -> bool {
    !path.starts_with(['/', '~']) && !path.starts_with(value::is_hole)
}

/// `host:port` for Bash's `/dev/tcp/host/port`.
fn socket_address(name: &str) -> Option<String> {
    let rest = name.strip_prefix("/dev/tcp/").or_else(|| name.strip_prefix("/dev/udp/"))?;
    Some(rest.replacen('/', ":", 1))
}
