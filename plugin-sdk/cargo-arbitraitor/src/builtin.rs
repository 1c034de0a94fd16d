//! Keeps the committed first-party set equal to what its sources give.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write as _},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow, ensure};
use arbitraitor_core::{Digest, files::read_bounded, text};
use arbitraitor_registry::{BLOBS, Entry, INDEX, Index, publish::Signer};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};

use crate::{build, sources::Workspace, toolchain};

/// Each plugin's source digest. It stands outside the signed index, so that a change of source
/// that leaves the bytes alone leaves the signature alone too.
const SOURCES: &str = "sources.json";
/// Every user's binary carries the set, and its crate must fit within 10 MiB.
const MAX_SIZE: usize = 10_000_000;

type Sources = BTreeMap<String, Digest>;

/// Rebuilds the plugins named in `only`, or all of them, and signs the set if it has changed.
pub fn update(workspace: &Workspace, set: &Path, only: &[String]) -> Result<()> {
    let mut built = build_all(workspace, only)?;
    fs::create_dir_all(set)?;
    // Not the set's own folder: publishing locks that, and would wait for this lock for ever.
    let turn = fs::File::open(workspace.root().join("components"))?;
    turn.lock()?;

    let old: Option<Index> = read_json(&set.join(INDEX)).ok();
    let mut sources = Sources::new();
    if !only.is_empty() {
        sources = read_json(&set.join(SOURCES)).unwrap_or_default();
        for entry in old.iter().flat_map(|index| &index.plugins) {
            if !only.contains(&entry.manifest.name) {
                built.push(Built { entry: entry.clone(), bytes: blob(set, entry)?, source: None });
            }
        }
        built.sort_by(|a, b| a.entry.manifest.name.cmp(&b.entry.manifest.name));
    }
    sources.extend(built.iter().filter_map(|b| Some((b.entry.manifest.name.clone(), b.source?))));
    let packed = built.iter().map(|built| gzip(&built.bytes)).collect::<io::Result<Vec<_>>>()?;
    let size: usize = packed.iter().map(Vec::len).sum();
    ensure!(size <= MAX_SIZE, "the set would take {size} bytes; keep it under {MAX_SIZE}");

    if differences(set, &built).is_ok_and(|names| names.is_empty()) {
        eprintln!("The set is unchanged.");
    } else {
        let index = Index {
            format_version: Index::FORMAT_VERSION,
            name: "builtin".into(),
            version: old.map_or(1, |old| old.version + 1),
            expires: None,
            revoked: Vec::new(),
            plugins: built.iter().map(|built| built.entry.clone()).collect(),
            ..Index::default()
        };
        // The secret half is dropped here, so nobody can ever sign another set with this key.
        Signer::generate()?.publish(set, &index, &[])?;
        for (built, bytes) in built.iter().zip(packed) {
            fs::write(blob_path(set, &built.entry), bytes)?;
        }
        eprintln!("Signed version {} in {}.", index.version, set.display());
    }
    let text = text::json(&sources);
    if fs::read_to_string(set.join(SOURCES)).ok().as_ref() != Some(&text) {
        fs::write(set.join(SOURCES), text)?;
    }
    Ok(())
}

/// Rebuilds everything, and fails unless the set is exactly that.
pub fn check(workspace: &Workspace, set: &Path) -> Result<()> {
    let differing = differences(set, &build_all(workspace, &[])?)?;
    ensure!(
        differing.is_empty(),
        "the set is not what the sources give ({}); run `cargo components`",
        differing.join(", ")
    );
    eprintln!("The set matches its sources byte for byte.");
    Ok(())
}

struct Built {
    entry: Entry,
    bytes: Vec<u8>,
    source: Option<Digest>,
}

fn build_all(workspace: &Workspace, only: &[String]) -> Result<Vec<Built>> {
    let mut plugins = workspace.plugins()?;
    for name in only {
        ensure!(
            plugins.iter().any(|plugin| plugin.manifest.name == *name),
            "no plugin is called {name}"
        );
    }
    plugins.retain(|plugin| only.is_empty() || only.contains(&plugin.manifest.name));
    let toolchain = toolchain::find()?;
    plugins
        .into_iter()
        .map(|plugin| {
            let source = Some(workspace.source_digest(&plugin)?);
            let package = build::Package {
                root: workspace.root(),
                name: &plugin.package,
                locked: true,
                opt_level: plugin.opt_level.as_deref(),
            };
            let bytes = plugin.ready.map_or_else(|| build::component(&toolchain, &package), Ok)?;
            let mut entry = Entry::new(plugin.manifest, &bytes);
            entry.grants.read = entry.asked().read;
            eprintln!(
                "{:>12} {} {:>9} bytes",
                entry.manifest.name,
                entry.sha256.short(),
                entry.size
            );
            Ok(Built { entry, bytes, source })
        })
        .collect()
}

/// The plugins whose manifest or bytes in `set` are not the built ones.
fn differences(set: &Path, built: &[Built]) -> Result<Vec<String>> {
    let index: Index = read_json(&set.join(INDEX))?;
    let is_there = |built: &&Built| {
        index.plugins.contains(&built.entry)
            && blob(set, &built.entry).is_ok_and(|b| b == built.bytes)
    };
    let changed = built.iter().filter(|built| !is_there(built)).map(|built| &built.entry);
    let extra =
        index.plugins.iter().filter(|entry| !built.iter().any(|built| built.entry == **entry));
    let mut names: Vec<_> = changed.chain(extra).map(|entry| entry.manifest.name.clone()).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

pub fn blob(set: &Path, entry: &Entry) -> Result<Vec<u8>> {
    fs::File::open(blob_path(set, entry))
        .and_then(|file| read_bounded(GzDecoder::new(file), entry.size))
        .map_err(|error| anyhow!("the blob of {} is unreadable: {error}", entry.manifest.name))
}

fn blob_path(set: &Path, entry: &Entry) -> PathBuf {
    set.join(BLOBS).join(format!("{}.gz", entry.sha256.hex()))
}

fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let context = || format!("cannot read {}", path.display());
    serde_json::from_slice(&fs::read(path).with_context(context)?).with_context(context)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_set_was_built_from_these_sources() {
        let workspace = Workspace::around(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap();
        let recorded: Sources =
            read_json(&workspace.root().join("registry/builtin").join(SOURCES)).unwrap();
        let current: Sources = (workspace.plugins().unwrap().iter())
            .map(|plugin| (plugin.manifest.name.clone(), workspace.source_digest(plugin).unwrap()))
            .collect();
        assert_eq!(recorded, current, "run `cargo components`, and commit registry/builtin");
    }
}
