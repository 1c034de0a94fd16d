//! Writes a new plugin's folder: a template, and a copy of the SDK for it to build on.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Context as _, Result, anyhow, ensure};
use arbitraitor_core::{plugins::World, text::Untrusted};
use arbitraitor_registry::Manifest;
use toml::{Table, Value};

const TEMPLATES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
const WORKSPACE_LOCKFILE: &str = include_str!("../../workspace.lock");

/// What the templates call the plugin.
const PLACEHOLDER: &str = "plugin-name";

/// Makes the folder `name`, which must not exist.
pub fn scaffold(world: World, name: &str) -> Result<()> {
    let lockfile = lockfile()?;
    check_name(world, name, &lockfile)?;
    let folder = Path::new(name);
    fs::create_dir(folder).with_context(|| format!("cannot make the folder {name}"))?;
    let write = |path: &str, text: &str| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))
    };
    let is_crate = world != World::Rules;
    for (path, text) in template("common").filter(|_| is_crate).chain(template(&world.to_string()))
    {
        // Under its own name, Cargo would take a template's manifest for a package.
        write(path.trim_end_matches(".in"), &text.replace(PLACEHOLDER, name))?;
    }
    if is_crate {
        write("Cargo.lock", &toml::to_string(&lockfile)?)?;
    }
    write(".gitignore", "/dist\n/target\n")?;
    eprintln!("Made the {world} {name}. Next: cd {name} && cargo arbitraitor test");
    Ok(())
}

fn template(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    TEMPLATES.iter().filter_map(move |(path, text)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text))
    })
}

/// The name must suit both the gate and Cargo.
fn check_name(world: World, name: &str, lockfile: &Table) -> Result<()> {
    let (_, text) = template(&world.to_string())
        .find(|(path, _)| *path == "plugin.toml")
        .context("the template has no manifest")?;
    let manifest =
        Manifest { name: name.into(), findings: Default::default(), ..toml::from_str(text)? };
    let refuse = |why| anyhow!("a plugin cannot be called `{}`: {why}", Untrusted::from(name));
    manifest.check().map_err(refuse)?;
    ensure!(
        name.starts_with(|first: char| first.is_ascii_lowercase()),
        refuse("Cargo needs a name that starts with a letter")
    );
    ensure!(
        !packages(lockfile).any(|package| field(package, "name") == name),
        refuse("the SDK uses a crate of that name")
    );
    Ok(())
}

/// The SDK's part of this workspace's lockfile, so that an author starts on tested versions.
fn lockfile() -> Result<Table> {
    let mut lockfile: Table = WORKSPACE_LOCKFILE.parse()?;
    let (mut seen, mut kept) = (BTreeSet::new(), Vec::new());
    let mut pending = vec!["arbitraitor-sdk"];
    while let Some(dependency) = pending.pop() {
        let mut words = dependency.split(' ');
        let (name, version) = (words.next(), words.next());
        let package = packages(&lockfile)
            .filter(|package| Some(field(package, "name")) == name)
            .find(|package| version.is_none_or(|version| version == field(package, "version")))
            .with_context(|| format!("the embedded lockfile lacks {dependency}"))?;
        if seen.insert(dependency) {
            let dependencies = package.get("dependencies").and_then(Value::as_array);
            pending.extend(dependencies.into_iter().flatten().filter_map(Value::as_str));
            kept.push(package.clone());
        }
    }
    lockfile.insert("package".into(), kept.into());
    Ok(lockfile)
}

fn packages(lockfile: &Table) -> impl Iterator<Item = &Value> {
    lockfile.get("package").and_then(Value::as_array).into_iter().flatten()
}

fn field<'a>(package: &'a Value, name: &str) -> &'a str {
    package.get(name).and_then(Value::as_str).unwrap_or_default()
}
