//! Changes the installed state: under a lock, and in one rename.

use std::{borrow::Cow, collections::BTreeSet, fs::File};

use arbitraitor_core::{
    Digest, Error, Fault, IoContext, checked, files::PrivateDir, text::Untrusted,
};

use super::{FOLDER, Installed, Origin, Registry};
use crate::{BLOBS, Clock, Entry, Index, Location, Pin, Set, Trust, manifest::is_name};

/// A change in the making. Dropping it, or killing the process, leaves the state as it was.
pub struct Change<'a> {
    /// What [`Self::commit`] will write.
    pub next: Installed,
    committed: Installed,
    home: &'a PrivateDir,
    folder: PrivateDir,
    blobs: PrivateDir,
    _turn: File,
}

impl<'a> Change<'a> {
    /// Waits for any other change to end.
    pub fn begin(home: &'a PrivateDir) -> Result<Self, Error> {
        let folder = home.child(FOLDER)?;
        let turn = folder.lock("lock").cannot("lock the record of installed plugins")?;
        let (committed, blobs) = (Installed::read(home)?, folder.child(BLOBS)?);
        let change = Self { next: committed.clone(), committed, home, folder, blobs, _turn: turn };
        change.sweep()?;
        Ok(change)
    }

    /// Adds a registry, if `signers` have signed what is at `location`.
    ///
    /// Adding it again only fetches it, so that a script can be run twice.
    pub fn add(
        &mut self,
        name: &str,
        (text, location): (String, Location),
        signers: Trust,
    ) -> Result<Set, Error> {
        let refuse = |cause: String, remedy: String| {
            Err(Error::Usage(Fault::new("bad_registry", cause, remedy)))
        };
        if !is_name(name) {
            return refuse(
                format!("`{:.64}` cannot be a registry's name", Untrusted::from(name)),
                "Use up to 64 lower-case letters, digits and hyphens, with no hyphen first.".into(),
            );
        }
        let registry = self.next.registries.entry(name.to_owned()).or_insert_with(|| Registry {
            location: text.clone(),
            added_with: signers.clone(),
            trusted_by: Vec::new(),
            removed: BTreeSet::new(),
            pin: signers.clone().into(),
            revoked: BTreeSet::new(),
            trusted: false,
            replaces_builtin: false,
        });
        let is_known = signers == registry.added_with || signers == registry.pin.signers;
        if registry.location != text || !is_known {
            return refuse(
                format!("there is a registry `{name}` already, with another location or signers"),
                format!("Choose another name, or first run: arbitraitor registry remove {name}"),
            );
        }
        self.fetch(name, location)
    }

    /// Admits the present version of a registry in [`Self::next`].
    ///
    /// Its version, signers and revocations are committed at once, whatever becomes of the rest of
    /// the change: a host must not be able to take back what has been seen.
    pub fn fetch(&mut self, name: &str, location: Location) -> Result<Set, Error> {
        let (pin, clock) = (self.next.registries[name].pin.clone(), Clock::remembered(self.home));
        Set::admit_noting(location, pin, clock, |pin, index| self.learn(name, pin, index))
    }

    /// A plugin's code: the installed copy if that is sound, else the set's.
    pub fn code(&self, set: &Set, entry: &Entry) -> Result<Option<Cow<'static, [u8]>>, Error> {
        let installed = |blob| Installed::code(self.home).blob(blob, "the installed copy");
        entry.blob().map(|blob| installed(blob).or_else(|_| set.component(entry))).transpose()
    }

    /// Stores code. Nothing reads it until a committed record names it.
    pub fn keep(&self, code: &[u8]) -> Result<(), Error> {
        let (name, blob) = (Digest::of(code).hex(), crate::Blob::of(code));
        match Installed::code(self.home).blob(blob, "the installed copy") {
            Ok(_) => Ok(()),
            Err(_) => self.blobs.write(&name, code),
        }
    }

    /// Makes the change, and returns the new state.
    pub fn commit(self) -> Result<Installed, Error> {
        if self.next != self.committed {
            self.write(&self.next)?;
        }
        Ok(self.next)
    }

    fn learn(&mut self, name: &str, pin: &Pin, index: &Index) -> Result<(), Error> {
        let listed: BTreeSet<_> = index.plugins.iter().map(|it| &it.manifest.name).collect();
        let before = self.committed.clone();
        for state in [&mut self.next, &mut self.committed] {
            let Some(registry) = state.registries.get_mut(name) else { continue };
            registry.pin = pin.clone();
            registry.revoked.extend(&index.revoked);
            for (plugin, record) in &mut state.plugins {
                if let Origin::Registry { name: from, is_dropped, .. } = &mut record.origin
                    && from == name
                {
                    *is_dropped = !listed.contains(plugin);
                }
            }
        }
        if self.committed == before { Ok(()) } else { self.write(&self.committed) }
    }

    fn write(&self, state: &Installed) -> Result<(), Error> {
        let text = serde_json::to_vec(state).cannot("record the installed plugins")?;
        self.folder.write("state.json", &checked::add(&text))
    }

    /// Code goes one change late, because a scan that began before a change may still want it.
    fn sweep(&self) -> Result<(), Error> {
        self.folder.sweep();
        self.blobs.sweep();
        let used: BTreeSet<_> =
            self.next.plugins.values().map(|it| it.entry.sha256.hex()).collect();
        for name in self.blobs.names()?.iter().filter(|name| !used.contains(*name)) {
            self.blobs.dir().remove_file(name).cannot("remove a plugin's unused code")?;
        }
        Ok(())
    }
}
