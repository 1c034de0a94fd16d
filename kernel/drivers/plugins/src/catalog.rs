//! Puts the admitted sets together: revocation, trust and unique names hold across all of them.

use std::collections::BTreeSet;

use arbitraitor_core::{
    Error,
    files::PrivateDir,
    plugins::{Plugin, World},
};
use arbitraitor_registry::{Entry, Location, Set, SetKey};

use crate::Settings;

/// A set that the user, or the binary, names.
#[derive(Debug, Clone)]
pub struct SetSource {
    /// Its files.
    pub location: Location,
    /// Who must have signed it.
    pub key: SetKey,
    /// Whether its plugins may do more than add evidence.
    pub trusted: bool,
}

/// The admitted sets.
pub struct Catalog(Vec<Set>);

/// A plugin of an admitted set.
#[derive(Clone, Copy)]
pub struct Admitted<'a> {
    /// Its set.
    pub set: &'a Set,
    /// Its signed entry.
    pub entry: &'a Entry,
}

impl Catalog {
    pub(crate) fn admit(settings: &Settings, home: &PrivateDir) -> Result<Self, Error> {
        let mut sets = Vec::new();
        for source in &settings.sets {
            let set = Set::admit(source.location.clone(), source.key.clone())?;
            set.check_rollback(home)?;
            let mut manifests = set.index().plugins.iter().map(|entry| &entry.manifest);
            if let Some(plugin) = manifests.find(|m| m.world != World::Detector && !source.trusted)
            {
                let why =
                    format_args!("its {} `{}` needs `trusted = true`", plugin.world, plugin.name);
                return Err(set.refuse("set_untrusted", why));
            }
            sets.push(set);
        }
        let catalog = Self(sets);
        let mut names = BTreeSet::new();
        for Admitted { set, entry } in catalog.plugins() {
            let name = &entry.manifest.name;
            if catalog.0.iter().any(|set| set.index().revoked.contains(&entry.sha256)) {
                return Err(
                    set.refuse("set_revoked", format_args!("its plugin `{name}` is revoked"))
                );
            }
            // Otherwise one set could stand in for another's plugin, and so suppress it.
            if !names.insert(name) {
                return Err(set.refuse("set_conflict", format_args!("the name `{name}` is taken")));
            }
        }
        Ok(catalog)
    }

    /// Every plugin, set by set.
    pub fn plugins(&self) -> impl Iterator<Item = Admitted<'_>> {
        self.0
            .iter()
            .flat_map(|set| set.index().plugins.iter().map(move |entry| Admitted { set, entry }))
    }
}

impl Admitted<'_> {
    /// How the kernel sees it under `settings`.
    pub fn describe(self, settings: &Settings) -> Plugin {
        let manifest = &self.entry.manifest;
        Plugin {
            name: manifest.name.clone(),
            world: manifest.world,
            digest: self.entry.sha256,
            content_types: manifest.content_types.clone(),
            required: manifest.required,
            enabled: settings.enabled && !settings.disabled.contains(&manifest.name),
            settings: self.settings(settings).into_iter().collect(),
        }
    }

    /// The settings that its manifest declares, with the user's values.
    pub(crate) fn settings(self, settings: &Settings) -> Vec<(String, String)> {
        let chosen =
            |name| settings.values.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        (self.entry.manifest.settings.iter())
            .map(|(name, default)| (name.clone(), chosen(name).unwrap_or(default).clone()))
            .collect()
    }
}
