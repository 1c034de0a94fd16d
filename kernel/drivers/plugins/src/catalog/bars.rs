//! The reasons why a plugin may not run, each with its remedy.

use std::{collections::BTreeMap, fmt, path::Path, sync::Arc};

use arbitraitor_core::{Digest, Error, Fault, files::PrivateDir, text::Untrusted};
use arbitraitor_registry::{
    Clock, Entry, Grants, Location, Set, Timestamp,
    installed::{Installed, Origin, Record, local},
};

use super::{Held, SetSource, Source};
use crate::Settings;

pub(super) const UNTRUSTED: &str = "untrusted";

/// Why a plugin may not run.
#[derive(Debug, Clone)]
pub struct Bar {
    /// One word for it.
    pub state: &'static str,
    /// The cause and the remedy.
    pub error: Error,
    /// Whether scans are refused while the plugin is switched on.
    pub stops_scans: bool,
}

pub(super) struct Judge<'a> {
    settings: &'a Settings,
    home: &'a PrivateDir,
    installed: &'a Installed,
    /// Who revokes each digest: one whom the user trusts, if any does.
    revokers: BTreeMap<Digest, Revoker<'a>>,
    /// Asking the clock reads a file, and most plugins share their registry's answer.
    expiries: BTreeMap<(String, Timestamp), Result<(), Error>>,
}

#[derive(Clone, Copy)]
enum Revoker<'a> {
    Registry { name: &'a str, is_trusted: bool },
    Set(&'a SetSource),
}

impl<'a> Judge<'a> {
    pub fn new(
        settings: &'a Settings,
        home: &'a PrivateDir,
        installed: &'a Installed,
        sets: &'a [(&'a SetSource, Arc<Set>)],
    ) -> Self {
        let registries = installed.registries.iter().flat_map(|(name, registry)| {
            let by = Revoker::Registry { name, is_trusted: registry.trusted };
            registry.revoked.iter().map(move |code| (*code, by))
        });
        let configured = sets.iter().flat_map(|(source, set)| {
            set.index().revoked.iter().map(|code| (*code, Revoker::Set(source)))
        });
        let mut revokers = BTreeMap::new();
        for (code, by) in registries.chain(configured) {
            if by.is_trusted() || !revokers.contains_key(&code) {
                revokers.insert(code, by);
            }
        }
        Self { settings, home, installed, revokers, expiries: BTreeMap::new() }
    }

    /// For a plugin of the built-in set, or of a configured one.
    pub fn of_listed(&self, set: &Set, entry: &Entry, grants: &Grants) -> Option<Bar> {
        let untrusted = || {
            let (world, name) = (entry.manifest.world, &entry.manifest.name);
            (entry.needs_trust() && !grants.trusted).then(|| {
                let why = format_args!("its {world} `{name}` needs `trusted = true`");
                Bar { state: UNTRUSTED, error: set.refuse("set_untrusted", why), stops_scans: true }
            })
        };
        // A built-in adapter is listed by the daemon's client that it runs.
        let client = self.settings.daemons.get(&entry.manifest.name);
        let client = client.filter(|_| matches!(set.location(), Location::Embedded(_)));
        let unlisted = || self.unlisted_program(entry, client.map(ToString::to_string));
        self.revoked(entry).or_else(untrusted).or_else(unlisted)
    }

    pub fn of_installed(&mut self, record: &Record, grants: &Grants) -> Option<Bar> {
        self.withdrawn(record)
            .or_else(|| self.revoked(&record.entry))
            .or_else(|| match &record.origin {
                Origin::Registry { name, expires, is_dropped, .. } => {
                    self.expired(record, name, *expires, *is_dropped)
                }
                Origin::Local { folder, stamp } => self.changed(record, folder, stamp),
            })
            .or_else(|| (record.needs_trust() && !grants.trusted).then(|| untrusted(record)))
            .or_else(|| self.unlisted_program(&record.entry, None))
    }

    /// The warning for a revocation that does not count.
    pub fn unheeded(&self, entry: &Entry) -> Option<String> {
        let by = self.revokers.get(&entry.sha256).filter(|by| !by.is_trusted())?;
        Some(format!(
            "`{}` is revoked by {by}, which you have not trusted, so that is ignored. \
             To hear no more of it, {}",
            entry.manifest.name,
            by.riddance()
        ))
    }

    fn withdrawn(&self, record: &Record) -> Option<Bar> {
        let (name, registry) = (record.name(), record.registry()?);
        let own = self.installed.registry_of(record)?;
        let is_fixed = own.replaces_builtin && record.entry.manifest.required;
        let verb = if is_fixed { "disable" } else { "remove" };
        own.revoked.contains(&record.entry.sha256).then(|| Bar {
            stops_scans: false,
            ..bar(
                ("revoked", "plugin_revoked"),
                format_args!("`{name}` is revoked by the registry `{registry}`, and does not run"),
                format_args!(
                    "Look for a new version (`arbitraitor plugin update {name}`), or run: \
                     arbitraitor plugin {verb} {name}"
                ),
            )
        })
    }

    /// Only those whom the user trusts may revoke another's plugin, and never quietly.
    fn revoked(&self, entry: &Entry) -> Option<Bar> {
        let by = self.revokers.get(&entry.sha256).filter(|by| by.is_trusted())?;
        let name = &entry.manifest.name;
        Some(bar(
            ("revoked", "plugin_revoked"),
            format_args!("`{name}` is revoked by {by}"),
            format_args!(
                "Get a new version of it, switch it off (`arbitraitor plugin disable {name}`), \
                 or {}",
                by.riddance()
            ),
        ))
    }

    fn expired(
        &mut self,
        record: &Record,
        registry: &str,
        expires: Timestamp,
        is_dropped: bool,
    ) -> Option<Bar> {
        let refuse = |why: &dyn fmt::Display| {
            Error::Trust(Fault::new(
                "set_expired",
                format_args!("the set installed from the registry `{registry}` is refused: {why}"),
                format_args!(
                    "Do without it (`arbitraitor registry remove {registry}`), or renew it: \
                     arbitraitor plugin update --all"
                ),
            ))
        };
        let checked = (self.expiries.entry((registry.to_owned(), expires)))
            .or_insert_with(|| Clock::remembered(self.home).check(expires, |why| refuse(&why)));
        let error = checked.clone().err()?;
        // An update removes what a set in place of the built-in one has dropped.
        if !is_dropped || self.installed.registry_of(record).is_some_and(|it| it.replaces_builtin) {
            return Some(Bar { state: "expired", error, stops_scans: true });
        }
        let name = record.name();
        Some(bar(
            ("expired", "set_expired"),
            format_args!("`{name}` is no longer listed, and {error}"),
            format_args!("No update can renew it. Run: arbitraitor plugin remove {name}"),
        ))
    }

    fn changed(&self, record: &Record, folder: &Path, stamp: &str) -> Option<Bar> {
        let name = record.name();
        let changed = |why: &str, remedy: String| {
            let cause = format_args!("the local plugin `{name}` {why}");
            Some(bar(("changed", "plugin_changed"), cause, remedy))
        };
        let remove = || format!("Put it back, or run: arbitraitor plugin remove {name}");
        if !self.settings.paths.iter().any(|path| folder.parent() == Some(path)) {
            return changed("is no longer under `[plugins] paths`", remove());
        }
        if local::stamp(folder, &record.entry.manifest) == stamp {
            return None;
        }
        match local::Local::read(folder).map(|now| now.record.trust_digest) {
            Ok(digest) if digest == record.trust_digest => None,
            Ok(digest) => changed(
                "has changed since it was trusted",
                format!("If you expected that, run: arbitraitor plugin trust {digest}"),
            ),
            Err(error) => changed(&format!("cannot be read: {error}"), remove()),
        }
    }

    fn unlisted_program(&self, entry: &Entry, client: Option<String>) -> Option<Bar> {
        let allowed = self.settings.allowed_programs.as_ref()?;
        let program = match &entry.manifest.subprocess.as_ref()?.path.clone().or(client) {
            Some(path) if allowed.iter().any(|allowed| allowed == Path::new(path)) => return None,
            Some(path) => Untrusted::from(path.as_str()).to_string(),
            None => "a program of its own".to_owned(),
        };
        let name = &entry.manifest.name;
        Some(bar(
            ("forbidden", "program_not_allowed"),
            format_args!("`{name}` runs {program}, and `allowed_paths` does not list that"),
            format_args!(
                "Change [plugins.subprocess] allowed_paths, or run: \
                 arbitraitor plugin disable {name}"
            ),
        ))
    }
}

impl Revoker<'_> {
    fn is_trusted(self) -> bool {
        match self {
            Self::Registry { is_trusted, .. } => is_trusted,
            Self::Set(source) => source.trusted,
        }
    }

    /// How to be rid of its revocations.
    fn riddance(self) -> String {
        match self {
            Self::Registry { name, .. } => {
                format!("do without that registry: arbitraitor registry remove {name}")
            }
            Self::Set(_) => "take that set out of [[plugins.sets]].".to_owned(),
        }
    }
}

impl fmt::Display for Revoker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { name, .. } => write!(f, "the registry `{name}`"),
            Self::Set(source) => source.location.fmt(f),
        }
    }
}

pub(super) fn name_taken(held: &Held, first: &Source, is_copy: bool) -> Bar {
    let (name, second) = (&held.entry.manifest.name, &held.source);
    let remedy = match (second, is_copy) {
        (Source::Set(_), true) => {
            "To take its curator's settings, give it `trusted = true`.".into()
        }
        (Source::Set(_), false) => "Correct [[plugins.sets]], or ask its curator.".into(),
        (_, true) => format!(
            "To take its curator's settings, trust the registry's key first. If it is installed, \
             and you do not want them: arbitraitor plugin remove {name}"
        ),
        (_, false) => {
            format!("Keep one. To drop one that is installed: arbitraitor plugin remove {name}")
        }
    };
    let cause = format_args!("the name `{name}` is taken by {first}, and {second} uses it too");
    bar(("conflict", "set_conflict"), cause, remedy)
}

fn untrusted(record: &Record) -> Bar {
    let (name, manifest) = (record.name(), &record.entry.manifest);
    let kind = match (record.registry(), &manifest.subprocess) {
        (_, Some(_)) => "native program".to_owned(),
        (None, _) => format!("unsigned {}", manifest.world),
        (Some(_), _) => format!("{} plugin", manifest.world),
    };
    bar(
        (UNTRUSTED, "plugin_untrusted"),
        format_args!("the {kind} `{name}` needs your trust"),
        format_args!(
            "Read `arbitraitor plugin info {name}`, then run: arbitraitor plugin trust {}",
            record.trust_digest
        ),
    )
}

fn bar(
    (state, name): (&'static str, &'static str),
    cause: impl fmt::Display,
    remedy: impl fmt::Display,
) -> Bar {
    Bar { state, error: Error::Trust(Fault::new(name, cause, remedy)), stops_scans: true }
}
