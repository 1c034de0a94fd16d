//! Compiles plugins before their first use, into the cache or for a package.

use std::path::Path;

use arbitraitor_core::{Error, plugins::World};
use arbitraitor_plugins::{Admitted, Catalog, Host, Switch};
use arbitraitor_registry::installed::Installed;
use serde_json::json;

use super::{Manager, showing::as_error};
use crate::{
    render::{Page, plugins as render},
    session::usage,
};

impl Manager<'_> {
    pub fn compile(&self, names: &[String], into: Option<&Path>) -> Result<u8, Error> {
        let (settings, home) = (self.settings(), self.home.dir());
        let state = Installed::read(home)?;
        self.named(&state, names)?.iter().try_for_each(|plugin| plugin.may_run())?;
        let host = Host::of(settings, home, Catalog::survey(settings, home, state)?);
        let is_chosen = |plugin: &Admitted| match into {
            _ if !names.is_empty() => names.contains(&plugin.entry.manifest.name),
            Some(_) => plugin.source().is_builtin() && is_component(plugin),
            None => plugin.switch() == Switch::On && is_component(plugin),
        };
        let chosen: Vec<_> = host.catalog()?.plugins().filter(is_chosen).collect();
        if let Some(other) = chosen.iter().find(|plugin| !is_component(plugin)) {
            let cause = format_args!("`{}` is no WebAssembly component", other.entry.manifest.name);
            return Err(usage("nothing_to_compile", cause, "Leave it out."));
        }
        let mut listed = Vec::new();
        for manifest in chosen.iter().map(|plugin| &plugin.entry.manifest) {
            let name = &manifest.name;
            into.map_or_else(|| host.load(name), |folder| host.package(name, folder))
                .map_err(as_error)?;
            // All of them take half a minute, so each is shown as it ends.
            if !self.json {
                render::health(manifest, "compiled", None).to_stdout()?;
            }
            listed.push(json!({"name": name, "world": manifest.world, "outcome": "compiled"}));
        }
        self.print(&listed, Page::default())
    }
}

fn is_component(plugin: &Admitted) -> bool {
    plugin.entry.manifest.subprocess.is_none() && plugin.entry.manifest.world != World::Rules
}
