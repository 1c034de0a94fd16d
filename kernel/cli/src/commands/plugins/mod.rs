//! The `plugin`, `registry` and `update` commands.

mod asking;
mod compiling;
mod fetching;
mod registries;
mod showing;
mod switching;
mod updating;
mod verifying;

use std::{collections::BTreeMap, sync::mpsc, thread, time::Duration};

use arbitraitor_core::{Error, Fault, Home, plugins::Failure, settings::suggest, text::Untrusted};
use arbitraitor_plugins::{Catalog, Host, Settings, Switch};
use arbitraitor_registry::{
    Entry,
    installed::{Change, Installed},
};
use serde::Serialize;
pub use showing::call;
pub use verifying::verify;

use super::{done, done_json};
use crate::{
    args::plugins::{Plugin, Registry, WithJson},
    render::{Page, plugins::Shown},
    session::{Session, usage},
};

pub fn plugin(
    session: &Session,
    WithJson { command, json }: WithJson<Plugin>,
) -> Result<u8, Error> {
    let manager = Manager { session, home: session.home()?, json };
    match command {
        Plugin::List => manager.list(),
        Plugin::Info { name } => manager.info(&name),
        Plugin::Search { query } => manager.search(&query.unwrap_or_default()),
        Plugin::Discover => manager.discover(),
        Plugin::Doctor => manager.doctor(),
        Plugin::Compile { names, into } => manager.compile(&names, into.as_deref()),
        Plugin::Install { names } => manager.install(&names),
        Plugin::Update { names, all, approve } => {
            let policy = if names.is_empty() { super::policy::update(session) } else { Ok(None) };
            match &policy {
                Ok(config) => config.iter().for_each(|it| super::policy::in_force(it).to_stderr()),
                Err(error) => Page::of_error(error).to_stderr(),
            }
            let code = manager.update((!all).then_some(names), &approve)?;
            Ok(policy.map_or_else(|error| error.exit_code(), |_| code))
        }
        Plugin::Enable { names } => manager.enable(&names),
        Plugin::Disable { names } => manager.disable(&names),
        Plugin::Trust { subject, withdraw } => manager.trust(&subject, !withdraw),
        Plugin::Remove { names } => manager.remove(&names),
    }
}

pub fn registry(
    session: &Session,
    WithJson { command, json }: WithJson<Registry>,
) -> Result<u8, Error> {
    let manager = Manager { session, home: session.home()?, json };
    match command {
        Registry::Add(arguments) => manager.add_registry(&arguments),
        Registry::List => manager.list_registries(),
        Registry::Remove { name } => manager.remove_registry(&name),
    }
}

struct Manager<'a> {
    session: &'a Session,
    home: Home,
    json: bool,
}

impl Manager<'_> {
    fn settings(&self) -> &Settings {
        &self.session.config.plugins
    }

    fn change(&self) -> Result<Change<'_>, Error> {
        const PATIENCE: Duration = Duration::from_secs(1);
        thread::scope(|scope| {
            let (_begun, waiting) = mpsc::channel::<()>();
            scope.spawn(move || {
                if waiting.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                    Page::of_note("waiting for another plugin command to end").to_stderr();
                }
            });
            Change::begin(self.home.dir())
        })
    }

    /// Every plugin as it would stand in `state`.
    fn survey(&self, state: &Installed) -> Result<Vec<Shown>, Error> {
        let catalog = Catalog::survey(self.settings(), self.home.dir(), state.clone())?;
        Ok(catalog.all().map(|plugin| Shown::new(plugin, state, self.settings())).collect())
    }

    /// The plugins with these names. Where two share one, it is the second, which may not run.
    fn named(&self, state: &Installed, names: &[impl AsRef<str>]) -> Result<Vec<Shown>, Error> {
        let all = self.survey(state)?;
        let by_name: BTreeMap<_, _> = all.iter().map(|plugin| (plugin.name(), plugin)).collect();
        let find = |name: &str| {
            let found = by_name.get(name).copied().cloned();
            found.ok_or_else(|| unknown("plugin", name, all.iter().map(Shown::name)))
        };
        names.iter().map(|name| find(name.as_ref())).collect()
    }

    /// Says what a revocation does to the plugins that are on, before a scan has to.
    fn note_revocations(&self, state: &Installed) -> Result<(), Error> {
        for plugin in self.survey(state)?.iter().filter(|it| it.switch == Switch::On) {
            plugin.warning.iter().for_each(|warning| Page::of_note(warning).to_stderr());
            if let ("revoked", Err(error)) = (plugin.state, plugin.may_run()) {
                Page::of_note(format_args!("{error}. {}", error.fault().remedy)).to_stderr();
            }
        }
        Ok(())
    }

    /// Stores a plugin's code, unless it is a component that does not fit its world, or rules
    /// that do not compile. None of it runs.
    fn keep(&self, change: &Change, entry: &Entry, code: &[u8]) -> Result<(), Error> {
        let manifest = &entry.manifest;
        if manifest.subprocess.is_none() {
            let host = Host::alone(self.settings(), self.home.dir(), manifest.clone(), code.into());
            host.load(&manifest.name).map_err(|failure| match failure {
                Failure::Broken(fault) | Failure::Limit(fault) => Error::Trust(fault),
                Failure::Refused(error) => error,
            })?;
        }
        if entry.blob().is_some() { change.keep(code) } else { Ok(()) }
    }

    fn print(&self, value: &impl Serialize, page: Page) -> Result<u8, Error> {
        if self.json { done_json(value) } else { done(page) }
    }
}

fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    const MAX_SUGGESTION: usize = 200;
    let known: Vec<_> = known.collect();
    let suggestion = (!known.is_empty()).then(|| suggest(name, &known));
    let remedy = suggestion.filter(|text| text.len() <= MAX_SUGGESTION).unwrap_or_else(|| {
        "See `arbitraitor registry list`, `plugin search` and `plugin list`.".to_owned()
    });
    usage(
        "unknown_name",
        format_args!("there is no {kind} `{:.80}`", Untrusted::from(name)),
        remedy,
    )
}

fn name_taken(name: &str, by: impl std::fmt::Display) -> Error {
    Error::Trust(Fault::new(
        "set_conflict",
        format_args!("the name `{name}` is taken by a plugin from {by}"),
        format_args!("To replace that one, first run: arbitraitor plugin remove {name}"),
    ))
}
