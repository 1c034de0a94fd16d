//! The project's lockfile, whichever tool wrote it, as one list.

use std::collections::BTreeMap;

use arbitraitor_node_locks::{self as locks, Source};
use serde_json::Value;

use crate::{
    Early,
    project::{Project, join, need, resolve},
    tool::Tool,
};

/// What npm really installed, even when it is told to save no lockfile.
const HIDDEN: &str = "node_modules/.package-lock.json";

#[derive(Default)]
pub struct Lock {
    pub entries: Vec<Entry>,
    /// The folders of the workspace's members.
    pub members: Vec<String>,
    /// Why it cannot be read, if it cannot.
    pub unreadable: Option<String>,
}

pub struct Entry {
    pub package: locks::Package,
    /// Its folder. Only npm's lockfile says.
    pub folder: Option<String>,
    /// Whether an install may leave it out.
    pub is_optional: bool,
    /// Whether it came inside another package's archive.
    pub is_bundled: bool,
}

impl Lock {
    pub fn read(project: &Project, installed: bool) -> Result<Self, Early> {
        let hidden = (installed && project.tool == Tool::Npm).then_some(&HIDDEN);
        let names = project.tool.lockfiles().iter().chain(hidden);
        let paths: Vec<_> = names.map(|name| join(project.root, name)).collect();
        need(project.invocation, paths.clone())?;
        let (mut lock, mut placed) = (Self::default(), BTreeMap::new());
        for (path, text) in paths.iter().filter_map(|path| Some((path, project.text(path)?))) {
            let read = match project.tool {
                Tool::Npm => npm(&text, &mut placed),
                Tool::Pnpm => lock.add(locks::pnpm(&text)),
                Tool::Yarn | Tool::Berry => lock.add(locks::yarn(&text)),
                Tool::Bun => lock.add(locks::bun(&text)),
            };
            lock.unreadable = read.err().map(|why| format!("{path}: {why}")).or(lock.unreadable);
            if project.tool == Tool::Pnpm {
                let importers = &project.yaml(path)["importers"];
                lock.members
                    .extend(importers.as_object().into_iter().flat_map(|it| it.keys().cloned()));
            }
        }
        if project.tool == Tool::Bun && lock.entries.is_empty() {
            let binary = join(project.root, "bun.lockb");
            need(project.invocation, vec![binary.clone()])?;
            lock.unreadable =
                project.text(&binary).map(|_| format!("{binary} is binary")).or(lock.unreadable);
        }
        let manifest = project.manifest(project.root);
        lock.entries.extend(
            placed.iter().filter_map(|(path, value)| npm_entry(project, &manifest, path, value)),
        );
        for entry in &lock.entries {
            if let Source::Workspace(path) = &entry.package.source {
                lock.members.push(path.clone());
            }
        }
        lock.members = lock.members.iter().map(|path| resolve(project.root, path)).collect();
        lock.members.retain(|folder| folder.starts_with(&join(project.root, "")));
        lock.members.sort();
        lock.members.dedup();
        Ok(lock)
    }

    fn add(&mut self, packages: Result<Vec<locks::Package>, locks::Error>) -> Result<(), String> {
        let entry = |package| Entry { package, folder: None, is_optional: true, is_bundled: false };
        self.entries.extend(packages.map_err(|error| error.to_string())?.into_iter().map(entry));
        Ok(())
    }
}

/// Whether a dependency's range names a git repository, as `user/repo` also does.
pub fn is_git(range: &str) -> bool {
    let schemes = ["git+", "git:", "git@", "github:", "gitlab:", "bitbucket:", "gist:"];
    let address = range.split('#').next().unwrap_or(range);
    let is_short = address.matches('/').count() == 1
        && !address.contains([':', '@'])
        && !address.starts_with(['.', '/', '~'])
        && !address.ends_with(['/'])
        && !address.ends_with("gz");
    let is_hosted = address.starts_with("https://github.com/") && address.matches('/').count() == 4;
    let after_name =
        range.get(1..).and_then(|rest| rest.split_once('@')).map_or(range, |(_, it)| it);
    is_short
        || is_hosted
        || address.contains("://") && address.ends_with(".git")
        || schemes.iter().any(|scheme| range.starts_with(scheme) || after_name.starts_with(scheme))
}

/// Adds each package under its folder. Version 1 nests them, and later ones list them.
fn npm(text: &str, placed: &mut BTreeMap<String, Value>) -> Result<(), String> {
    let mut lock: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    if let Some(Value::Object(packages)) = lock.get_mut("packages").map(Value::take) {
        placed.extend(packages);
        return Ok(());
    }
    let mut parents = vec![(String::new(), lock)];
    while let Some((above, mut parent)) = parents.pop() {
        let Some(Value::Object(children)) = parent.get_mut("dependencies").map(Value::take) else {
            continue;
        };
        for (name, child) in children {
            let path = format!("{above}node_modules/{name}");
            placed.insert(path.clone(), child.clone());
            parents.push((path + "/", child));
        }
    }
    Ok(())
}

fn npm_entry(project: &Project, manifest: &Value, path: &str, value: &Value) -> Option<Entry> {
    // A link's target has an entry of its own.
    if path.is_empty() || value["link"] == true {
        return None;
    }
    let text = |key: &str| value[key].as_str().map(str::to_owned);
    let folder = resolve(project.root, path);
    let installed_as = path.rsplit_once("node_modules/").map(|(_, name)| name);
    let version = text("version").unwrap_or_default();
    let resolved = text("resolved")
        .or(Some(version.clone()).filter(|it| it.contains(':') && !it.starts_with("npm:")));
    let source = match resolved {
        _ if installed_as.is_none()
            && crate::project::is_member(manifest, project.root, &folder) =>
        {
            Source::Workspace(path.into())
        }
        _ if installed_as.is_none() => Source::Link(path.into()),
        Some(url) if url.starts_with("file:") => Source::File(url["file:".len()..].into()),
        Some(url) if is_git(&url) => Source::Git(url),
        resolved => Source::Registry(resolved),
    };
    let installed_as = installed_as.or(path.rsplit('/').next())?.to_owned();
    let package = locks::Package {
        name: text("name").unwrap_or(installed_as.clone()),
        version,
        source,
        integrity: text("integrity"),
        has_build_script: value["hasInstallScript"].as_bool(),
        installed_as: vec![installed_as],
    };
    let any = |keys: &[&str]| keys.iter().any(|key| value[key] == true);
    let (is_optional, is_bundled) =
        (any(&["optional", "dev", "devOptional"]), any(&["inBundle", "bundled"]));
    Some(Entry { package, folder: Some(folder), is_optional, is_bundled })
}
