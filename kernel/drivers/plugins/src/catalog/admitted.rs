//! One plugin of the catalog: its code, its settings, and what it is granted.

use std::{borrow::Cow, fmt, sync::Arc};

use arbitraitor_core::{Digest, Error, Fault, plugins::Plugin};
use arbitraitor_registry::{Blob, Entry, Grants, Location, Set, installed::Origin};

use super::Bar;
use crate::{Daemon, Settings};

/// A plugin of the catalog.
#[derive(Clone, Copy)]
pub struct Admitted<'a> {
    /// Its manifest, and the digest that pins its code.
    pub entry: &'a Entry,
    held: &'a Held,
}

/// Where a plugin came from.
pub enum Source {
    /// The built-in set, or one that the configuration names.
    Set(Arc<Set>),
    /// A registry, or a local folder.
    Installed {
        /// Which.
        origin: Origin,
        /// What `plugin trust` takes for it.
        trust_digest: Digest,
    },
    /// Whoever made the host.
    Memory,
}

/// Whether the user wants a plugin to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    /// They do.
    On,
    /// They have never switched it on.
    New,
    /// They have switched it off.
    Disabled,
}

pub(super) struct Held {
    pub entry: Entry,
    pub source: Source,
    pub code: Code,
    pub grants: Grants,
    pub switch: Switch,
    pub bar: Option<Bar>,
    pub warning: Option<String>,
    pub copy: Option<String>,
}

pub(super) enum Code {
    At(Location),
    Memory(Vec<u8>),
}

impl<'a> Admitted<'a> {
    pub(super) fn new(held: &'a Held) -> Self {
        Self { entry: &held.entry, held }
    }

    /// Its component, or the program that came with it, if that is the one its entry pins.
    pub fn component(self) -> Result<Cow<'a, [u8]>, Error> {
        let Entry { manifest, size, sha256, .. } = self.entry;
        let name = &manifest.name;
        let mend = |fault: &mut Fault| {
            let Source::Installed { origin, trust_digest } = &self.held.source else { return };
            let command = match origin {
                Origin::Registry { .. } => format!("update {name}"),
                Origin::Local { .. } => {
                    format!("remove {name} && arbitraitor plugin trust {trust_digest}")
                }
            };
            fault.remedy =
                format!("The installed copy is damaged. Run: arbitraitor plugin {command}");
        };
        match &self.held.code {
            Code::At(location) => location
                .blob(
                    Blob { size: *size, sha256: *sha256 },
                    format_args!("the component of `{name}`"),
                )
                .map_err(|error| error.reworded(mend)),
            Code::Memory(code) => Ok(Cow::Borrowed(code)),
        }
    }

    /// Where it came from.
    pub fn source(self) -> &'a Source {
        &self.held.source
    }

    /// Whether the user wants it to run.
    pub fn switch(self) -> Switch {
        self.held.switch
    }

    /// Why it may not run.
    pub fn bar(self) -> Option<&'a Bar> {
        self.held.bar.as_ref()
    }

    /// What is said against it by someone whose word does not count.
    pub fn warning(self) -> Option<&'a str> {
        self.held.warning.as_deref().filter(|_| self.runs())
    }

    /// For a built-in plugin, the registry from which a copy of it is installed.
    pub fn copy(self) -> Option<&'a str> {
        self.held.copy.as_deref()
    }

    /// Whether it is switched on, and may run.
    pub fn runs(self) -> bool {
        self.switch() == Switch::On && self.bar().is_none()
    }

    /// What it is allowed.
    pub fn grants(self) -> &'a Grants {
        &self.held.grants
    }

    /// The paths that a subprocess asks to read, and is granted.
    pub fn readable(self) -> Vec<&'a str> {
        let asked = self.entry.manifest.subprocess.iter().flat_map(|it| &it.read);
        asked.filter(|path| self.grants().read.contains(path)).map(String::as_str).collect()
    }

    /// The variables that a subprocess asks to inherit, and is granted.
    pub fn variables(self) -> Vec<&'a str> {
        let asked = self.entry.manifest.subprocess.iter().flat_map(|it| &it.environment);
        asked.filter(|name| self.grants().environment.contains(name)).map(String::as_str).collect()
    }

    /// The daemon that it asks for, and the user grants it. No curator can.
    pub fn daemon(self, settings: &Settings) -> Option<&Daemon> {
        let manifest = &self.entry.manifest;
        settings.daemons.get(&manifest.name).filter(|_| manifest.daemon)
    }

    /// How the kernel sees it under `settings`.
    pub fn describe(self, settings: &Settings) -> Plugin {
        let manifest = &self.entry.manifest;
        let mut grants = self.readable();
        grants.extend(self.variables());
        let daemon = self.daemon(settings).map(Daemon::to_string);
        grants.extend(daemon.as_deref());
        Plugin {
            name: manifest.name.clone(),
            world: manifest.world,
            digest: self.entry.sha256,
            content_types: manifest.content_types.clone(),
            handles: manifest.handles.clone(),
            // Whoever has set up a scanner relies on it.
            required: manifest.required || daemon.is_some(),
            enabled: self.runs(),
            settings: self.settings(settings).into_iter().collect(),
            grants: grants.into_iter().map(str::to_owned).collect(),
            rules: None,
            packs: Vec::new(),
        }
    }

    /// The settings that its manifest declares: the user's value, the curator's, or the default.
    pub(crate) fn settings(self, settings: &Settings) -> Vec<(String, String)> {
        let Entry { manifest, settings: curated, .. } = self.entry;
        let chosen = |name: &String| {
            let mut choices = settings.choices.iter();
            let own = choices.find(|it| it.plugin == manifest.name && it.name == *name);
            let shared = settings.values.iter().find(|(key, _)| key == name);
            own.map(|it| &it.value).or(shared.map(|(_, value)| value)).or(curated.get(name))
        };
        let capped = |name: &String, value: &String| match settings.caps.get(name) {
            Some(&cap) => value.parse().map_or(cap, |value| cap.min(value)).to_string(),
            None => value.clone(),
        };
        (manifest.settings.iter())
            .map(|(name, default)| (name.clone(), capped(name, chosen(name).unwrap_or(default))))
            .collect()
    }
}

impl Source {
    /// Whether it is the set in the binary.
    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::Set(set) if matches!(set.location(), Location::Embedded(_)))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(set) => set.location().fmt(f),
            Self::Installed { origin, .. } => origin.fmt(f),
            Self::Memory => f.write_str("memory"),
        }
    }
}
