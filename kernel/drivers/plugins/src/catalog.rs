//! Puts the built-in, configured and installed plugins together, and says which may run.
//!
//! A plugin that is switched on and may not run stops every scan, so that none goes missing
//! unnoticed. The exception is one that its own curator has revoked: that is switched off.

mod admitted;
mod bars;
mod capability;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

pub use admitted::{Admitted, Source, Switch};
use admitted::{Code, Held};
use arbitraitor_core::{
    Error, Fault,
    files::PrivateDir,
    plugins::{Failure, Plugin},
    text::Untrusted,
};
use arbitraitor_registry::{
    Clock, Entry, Grants, Location, Manifest, Set, Trust,
    installed::{Installed, Origin, Record},
};
pub use bars::Bar;
use bars::Judge;
pub use capability::Capability;

use crate::{Settings, subprocess::program};

/// A set that the configuration, or the binary, names.
#[derive(Debug, Clone)]
pub struct SetSource {
    /// Its files: embedded, or in a folder.
    pub location: Location,
    /// Who must have signed it.
    pub signers: Trust,
    /// Whether its plugins may do more than add evidence, and its curator's grants count.
    pub trusted: bool,
    /// Whether it runs in place of the built-in set.
    pub replaces_builtin: bool,
}

impl SetSource {
    /// The set, if it is embedded. That cannot change, so a process admits it only once.
    pub(crate) fn embedded(&self) -> Option<Result<Arc<Set>, Error>> {
        static ADMITTED: Mutex<Option<(SetSource, Arc<Set>)>> = Mutex::new(None);
        let Location::Embedded(files) = self.location else { return None };
        let is_same = |other: &Self| {
            other.signers == self.signers
                && matches!(other.location, Location::Embedded(it) if std::ptr::eq(it, files))
        };
        let mut admitted = ADMITTED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, set)) = admitted.as_ref().filter(|(source, _)| is_same(source)) {
            return Some(Ok(set.clone()));
        }
        let set = Set::admit(self.location.clone(), self.signers.clone().into(), Clock::system());
        Some(set.map(|set| admitted.insert((self.clone(), set.into())).1.clone()))
    }
}

/// The user's value for one setting of one plugin.
#[derive(Debug, Clone)]
pub struct Choice {
    /// The plugin.
    pub plugin: String,
    /// A setting that its manifest declares.
    pub name: String,
    /// The value.
    pub value: String,
}

/// Every plugin that this user has.
pub struct Catalog(Vec<Held>);

impl Catalog {
    /// The catalog for a scan.
    pub(crate) fn admit(settings: &Settings, home: &PrivateDir) -> Result<Self, Error> {
        let mut installed = Installed::read(home)?;
        installed.plugins.retain(|_, record| record.enabled);
        let catalog = Self::survey(settings, home, installed)?;
        for plugin in catalog.all().filter(|plugin| plugin.switch() == Switch::On) {
            match plugin.bar() {
                Some(Bar { error, stops_scans: true, .. }) => return Err(error.clone()),
                Some(Bar { error, .. }) => tracing::warn!("{error}. {}", error.fault().remedy),
                None => plugin.warning().iter().for_each(|it| tracing::warn!("{it}")),
            }
        }
        settings.choices.iter().try_for_each(|choice| catalog.check(choice))?;
        let is_client = |name: &&String| {
            catalog.all().any(|it| it.entry.manifest.name == **name && it.entry.manifest.daemon)
        };
        if let Some(name) = settings.daemons.keys().find(|name| !is_client(name)) {
            return Err(Error::Usage(Fault::new(
                "unknown_setting",
                format_args!(
                    "no enabled plugin `{:.64}` asks for a daemon",
                    Untrusted::from(&**name)
                ),
                "Enable it, or correct `[detectors] av_vendor` or [[plugins.daemons]].",
            )));
        }
        Ok(catalog)
    }

    /// Every plugin as `installed` would have it, each with its reason if it may not run.
    pub fn survey(
        settings: &Settings,
        home: &PrivateDir,
        mut installed: Installed,
    ) -> Result<Self, Error> {
        let records = std::mem::take(&mut installed.plugins);
        let sets = admit_sets(settings, home, &installed)?;
        let switch = |name: &String| {
            let is_off = settings.disabled.contains(name) || installed.disabled.contains(name);
            if is_off || !settings.enabled { Switch::Disabled } else { Switch::On }
        };
        let mut judge = Judge::new(settings, home, &installed, &sets);
        let listed: usize = sets.iter().map(|(_, set)| set.index().plugins.len()).sum();
        let mut catalog = Self(Vec::with_capacity(listed + records.len()));
        let mut names = BTreeMap::new();
        for (source, set) in &sets {
            for entry in &set.index().plugins {
                let grants = if source.trusted {
                    Grants { trusted: true, ..entry.grants.clone() }
                } else {
                    Grants::default()
                };
                // A built-in client of a daemon is there for those who have that daemon.
                let is_idle = entry.manifest.daemon
                    && matches!(source.location, Location::Embedded(_))
                    && !settings.daemons.contains_key(&entry.manifest.name);
                let held = Held {
                    bar: judge.of_listed(set, entry, &grants),
                    warning: judge.unheeded(entry),
                    copy: None,
                    switch: if is_idle { Switch::Disabled } else { switch(&entry.manifest.name) },
                    source: Source::Set(set.clone()),
                    code: Code::At(set.location().clone()),
                    entry: entry.clone(),
                    grants,
                };
                catalog.add(&mut names, held, source.trusted);
            }
        }
        let code = Installed::code(home);
        for (name, record) in records {
            let grants = installed.grants(&record);
            let bar = judge.of_installed(&record, &grants);
            let is_vouched_for = installed.registry_of(&record).is_some_and(|it| it.trusted);
            let Record { entry, trust_digest, enabled, origin } = record;
            let held = Held {
                switch: if enabled { switch(&name) } else { Switch::New },
                source: Source::Installed { origin, trust_digest },
                code: Code::At(code.clone()),
                warning: judge.unheeded(&entry),
                copy: None,
                entry,
                grants,
                bar,
            };
            catalog.add(&mut names, held, is_vouched_for);
        }
        Ok(catalog)
    }

    /// One unsigned plugin, with all that it asks for.
    pub(crate) fn alone(manifest: Manifest, code: Vec<u8>) -> Self {
        let entry = Entry::new(manifest, &code);
        let (grants, code) = (entry.asked(), Code::Memory(code));
        let (source, switch) = (Source::Memory, Switch::On);
        Self(vec![Held {
            entry,
            source,
            code,
            grants,
            switch,
            bar: None,
            warning: None,
            copy: None,
        }])
    }

    /// Adds the built-in engine, which is the judge of whether a rule pack compiles.
    pub(crate) fn with_engine(
        mut self,
        settings: &Settings,
        home: &PrivateDir,
    ) -> Result<Self, Error> {
        let mut settings = settings.clone();
        settings.sets.retain(|set| matches!(set.location, Location::Embedded(_)));
        let builtin = Self::survey(&settings, home, Installed::default())?;
        self.0.splice(..0, builtin.0.into_iter().filter(|held| held.entry.manifest.runs_rules));
        Ok(self)
    }

    /// The detector that runs rules, if it may run.
    pub(crate) fn engine(&self) -> Option<Admitted<'_>> {
        self.plugins().find(|plugin| plugin.entry.manifest.runs_rules)
    }

    /// Bars each plugin whose program, installed by other means, is not the pinned one. A scan
    /// finds that out only when it calls the plugin, and spares itself the reading otherwise.
    pub fn check_programs(&mut self) {
        for held in self.0.iter_mut().filter(|held| held.entry.blob().is_none()) {
            let plugin = Admitted::new(held);
            let error = match plugin.runs().then(|| program::pinned(plugin)) {
                Some(Err(Failure::Refused(error))) => error,
                Some(Err(Failure::Broken(fault) | Failure::Limit(fault))) => Error::Plugin(fault),
                Some(Ok(_)) | None => continue,
            };
            held.bar = Some(Bar { state: "changed", error, stops_scans: false });
        }
    }

    /// Every plugin, even those that may not run. Of two with one name, the second may not.
    pub fn all(&self) -> impl Iterator<Item = Admitted<'_>> {
        self.0.iter().map(Admitted::new)
    }

    /// The plugins that may run, switched on or not.
    pub fn plugins(&self) -> impl Iterator<Item = Admitted<'_>> {
        self.all().filter(|plugin| plugin.bar().is_none())
    }

    /// What the kernel is told, and a plan binds. An installed plugin that is off makes no
    /// difference to a verdict unless it is required, so it makes none to an approval.
    pub(crate) fn describe(&self, settings: &Settings) -> Vec<Plugin> {
        let matters = |plugin: &Admitted| {
            let is_missed = plugin.entry.manifest.required && plugin.switch() != Switch::New;
            plugin.runs() || is_missed || matches!(plugin.source(), Source::Set(_))
        };
        self.all().filter(matters).map(|plugin| plugin.describe(settings)).collect()
    }

    /// One plugin never stands in for another, which would suppress it. A trusted curator's copy
    /// of a built-in plugin gives that plugin its settings, and nothing else.
    fn add(&mut self, names: &mut BTreeMap<String, usize>, mut held: Held, is_vouched_for: bool) {
        let at = *names.entry(held.entry.manifest.name.clone()).or_insert(self.0.len());
        if let Some(first) = self.0.get_mut(at) {
            let is_copy = first.source.is_builtin() && first.entry.sha256 == held.entry.sha256;
            if !is_copy || !is_vouched_for && !held.entry.settings.is_empty() {
                held.bar = Some(bars::name_taken(&held, &first.source, is_copy));
            } else if !is_vouched_for
                || held.bar.as_ref().is_none_or(|bar| bar.state == bars::UNTRUSTED)
            {
                // A stranger's copy changes nothing, so nothing that befalls it may either.
                if let Source::Installed { origin: Origin::Registry { name, .. }, .. } = held.source
                {
                    first.copy = Some(name);
                }
                first.entry.settings.append(&mut held.entry.settings);
                return;
            }
        }
        self.0.push(held);
    }

    fn check(&self, Choice { plugin, name, .. }: &Choice) -> Result<(), Error> {
        let mut manifests = self.all().map(|it| &it.entry.manifest);
        if manifests.any(|it| it.name == *plugin && it.settings.contains_key(name)) {
            return Ok(());
        }
        let (plugin, name) = (Untrusted::from(&**plugin), Untrusted::from(&**name));
        Err(Error::Usage(Fault::new(
            "unknown_setting",
            format_args!("no enabled plugin `{plugin:.64}` has a setting `{name:.64}`"),
            "Correct [[plugins.settings]]; `arbitraitor plugin info NAME` lists the settings.",
        )))
    }
}

fn admit_sets<'a>(
    settings: &'a Settings,
    home: &PrivateDir,
    installed: &Installed,
) -> Result<Vec<(&'a SetSource, Arc<Set>)>, Error> {
    let is_replaced = settings.sets.iter().any(|set| set.replaces_builtin)
        || settings.registries_may_replace
            && installed.registries.values().any(|registry| registry.replaces_builtin);
    let mut sets = Vec::new();
    for source in &settings.sets {
        if is_replaced && matches!(source.location, Location::Embedded(_)) {
            continue;
        }
        let set = match &source.location {
            Location::Folder(folder) => {
                Set::admit_configured(folder, source.signers.clone(), home)?.into()
            }
            _ => source.embedded().expect("no set that a scan admits is on a server")?,
        };
        if source.replaces_builtin && !set.index().replaces_builtin {
            return Err(set.refuse("set_partial", "it is not meant to replace the built-in set"));
        }
        sets.push((source, set));
    }
    Ok(sets)
}
