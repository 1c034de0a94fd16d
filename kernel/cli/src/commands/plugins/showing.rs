//! The commands that only look: `list`, `info`, `search`, `discover` and `doctor`.

use arbitraitor_core::{Error, plugins::Failure, text::Untrusted};
use arbitraitor_plugins::{Admitted, Catalog, Host, Switch};
use arbitraitor_registry::installed::{
    Installed, Record,
    local::{self, Local},
};
use serde_json::json;

use super::{Manager, name_taken};
use crate::render::{
    Page,
    plugins::{self as render, Shown},
};

impl Manager<'_> {
    pub fn list(&self) -> Result<u8, Error> {
        let state = self.with_locals(Installed::read(self.home.dir())?)?;
        let all = self.examine(&state)?;
        if !all.iter().any(|plugin| plugin.is_builtin) {
            Page::of_note("the built-in plugin set is replaced, and does not run").to_stderr();
        }
        self.print(&all, render::table(&all))
    }

    pub fn info(&self, name: &str) -> Result<u8, Error> {
        let mut state = self.with_locals(Installed::read(self.home.dir())?)?;
        let here = self.examine(&state)?.into_iter().rfind(|plugin| plugin.name() == name);
        let plugin = if let Some(plugin) = here {
            plugin
        } else if state.registries.is_empty() {
            self.named(&state, &[name])?.remove(0)
        } else {
            let mut change = self.change()?;
            let sets = self.fetch_for(&mut change, "info", &[name.to_owned()])?;
            state = change.next;
            self.offers(&state, vec![super::updating::resolve(&sets, name)?.1])?.remove(0)
        };
        self.print(&plugin, render::details(std::slice::from_ref(&plugin)))
    }

    pub fn search(&self, query: &str) -> Result<u8, Error> {
        let mut change = self.change()?;
        let registries: Vec<_> = change.next.registries.keys().cloned().collect();
        if registries.is_empty() {
            Page::of_note("you have no registry; see `arbitraitor registry add`").to_stderr();
        }
        let (query, mut found) = (query.to_lowercase(), Vec::new());
        let fetched = self.fetch(&mut change, registries)?;
        let (state, failure) = (change.commit()?, fetched.report());
        self.note_revocations(&state)?;
        for (registry, set) in &fetched.sets {
            let matching = set.index().plugins.iter().filter(|entry| {
                let texts = [&entry.manifest.name, &entry.manifest.description];
                texts.iter().any(|text| text.to_lowercase().contains(&query))
            });
            let records = matching.map(|entry| Record::offered(registry, set, entry));
            found.extend(self.offers(&state, records.collect())?);
        }
        let page = if found.is_empty() {
            Page::of_lines("No plugin matches.")
        } else {
            render::table(&found)
        };
        self.print(&found, page).map(|code| failure.unwrap_or(code))
    }

    pub fn discover(&self) -> Result<u8, Error> {
        let installed = Installed::read(self.home.dir())?;
        let mut found = Vec::new();
        let mut code = 0;
        for folder in local::folders(&self.settings().paths)? {
            let shown = Local::read(&folder).and_then(|local| {
                let (mut state, name) = (installed.clone(), local.record.name().to_owned());
                adopt(&mut state, local.record)?;
                self.named(&state, &[name])
            });
            match shown {
                Ok(shown) => found.extend(shown),
                Err(error) => {
                    Page::of_error(&error).to_stderr();
                    code = error.exit_code();
                }
            }
        }
        let mut page = render::details(&found);
        if found.is_empty() {
            for path in &self.settings().paths {
                page.line(format_args!("No plugin in {}", Untrusted::from(&**path)));
            }
        }
        self.print(&found, page).map(|_| code)
    }

    /// Exits as a scan would that needed the first plugin to fail.
    pub fn doctor(&self) -> Result<u8, Error> {
        let (settings, home) = (self.settings(), self.home.dir());
        let host =
            Host::of(settings, home, Catalog::survey(settings, home, Installed::read(home)?)?);
        let (mut page, mut listed, mut code) = (Page::default(), Vec::new(), 0);
        for plugin in host.catalog()?.all() {
            let (manifest, is_on) = (&plugin.entry.manifest, plugin.switch() == Switch::On);
            let (health, problem) = match plugin.bar() {
                Some(bar) => (bar.state, Some(bar.error.clone())),
                // Switching a native program off has to mean that it does not start, and a
                // daemon's client that is off may have no daemon.
                None if (manifest.subprocess.is_some() || manifest.daemon) && !is_on => {
                    ("skipped", None)
                }
                None => match call(&host, plugin) {
                    Ok(()) => ("ok", None),
                    Err(error) => ("failed", Some(error)),
                },
            };
            if code == 0 && (is_on || plugin.bar().is_none()) {
                code = problem.as_ref().map_or(0, Error::exit_code);
            }
            let problem = problem.as_ref().map(render::Problem::from);
            page.append(render::health(manifest, health, problem.as_ref()));
            listed.push(json!({
                "name": manifest.name, "world": manifest.world, "health": health, "problem": problem,
            }));
        }
        self.print(&listed, page).map(|_| code)
    }

    /// The sound plugins in the user's folders. `discover` reports the others.
    pub(super) fn locals(&self) -> Result<impl Iterator<Item = Local>, Error> {
        let folders = local::folders(&self.settings().paths)?;
        Ok(folders.into_iter().filter_map(|folder| Local::read(&folder).ok()))
    }

    /// A survey that also reads the programs which are installed by other means.
    fn examine(&self, state: &Installed) -> Result<Vec<Shown>, Error> {
        let mut catalog = Catalog::survey(self.settings(), self.home.dir(), state.clone())?;
        catalog.check_programs();
        Ok(catalog.all().map(|plugin| Shown::new(plugin, state, self.settings())).collect())
    }

    fn with_locals(&self, mut state: Installed) -> Result<Installed, Error> {
        for Local { record, .. } in self.locals()? {
            state.plugins.entry(record.name().to_owned()).or_insert(record);
        }
        Ok(state)
    }

    /// How plugins of one registry would stand, were they installed as it now offers them.
    fn offers(&self, state: &Installed, records: Vec<Record>) -> Result<Vec<Shown>, Error> {
        let (mut with_them, mut names, mut absent) = (state.clone(), Vec::new(), Vec::new());
        for mut record in records {
            let name = record.name().to_owned();
            let same = |it: &&Record| {
                it.trust_digest == record.trust_digest && it.registry() == record.registry()
            };
            let installed = state.plugins.get(&name).filter(same);
            record.enabled = installed.is_some_and(|it| it.enabled);
            absent.push(installed.is_none());
            with_them.plugins.insert(name.clone(), record);
            names.push(name);
        }
        let shown = self.named(&with_them, &names)?.into_iter().zip(absent);
        Ok(shown.map(|(plugin, absent)| if absent { plugin.available() } else { plugin }).collect())
    }
}

/// Compiled code would hide a damaged copy until the cache is next rebuilt, so that is read too.
pub fn call(host: &Host, plugin: Admitted) -> Result<(), Error> {
    if plugin.entry.blob().is_some() {
        plugin.component()?;
    }
    host.check(&plugin.entry.manifest.name).map_err(as_error)
}

/// A plugin's failure, with the exit code that it would give a scan.
pub(super) fn as_error(failure: Failure) -> Error {
    match failure {
        Failure::Broken(fault) => Error::Plugin(fault),
        Failure::Limit(fault) => Error::Limit(fault),
        Failure::Refused(error) => error,
    }
}

/// Puts what a folder holds now in place of what it held, and of nothing else.
pub(super) fn adopt(state: &mut Installed, mut record: Record) -> Result<(), Error> {
    if let Some(old) = state.plugins.get(record.name()) {
        if !old.origin.is_same_place(&record.origin) {
            return Err(name_taken(record.name(), &old.origin));
        }
        record.enabled = old.enabled;
        if old.trust_digest != record.trust_digest {
            state.trusted.remove(&old.trust_digest);
        }
    }
    state.plugins.insert(record.name().to_owned(), record);
    Ok(())
}
