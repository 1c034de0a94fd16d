//! The specification's client workflow: root, timestamp, snapshot, then each targets role.
//!
//! Every call starts from what is remembered, and goes as far as the files in hand allow.

use arbitraitor_sdk::provenance::{Reason, Request};
use sigstore_tuf::{Error, Metadata, Root, Snapshot, Targets, Timestamp, TrustedMetadataSet};

use crate::refusal::{cause, damaged, refuse, unacceptable};
use crate::repository::{self, file_name};
use crate::{Step, anchor::Anchor, memory::Memory, threshold::Authority};

/// New roots that one verification takes. The next one goes on from there.
const MOST_ROTATIONS: usize = 256;

/// Metadata that is trusted now.
pub struct Client<'a, 'm> {
    trusted: TrustedMetadataSet,
    request: &'a Request,
    memory: &'m mut Memory<'a>,
    now: jiff::Timestamp,
}

impl<'a, 'm> Client<'a, 'm> {
    /// Brings the four top-level roles up to date.
    pub fn refreshed(
        anchor: &Anchor,
        request: &'a Request,
        memory: &'m mut Memory<'a>,
    ) -> Step<Self> {
        // The library lets metadata live through the instant at which it expires.
        let now = request.now.try_into().ok().and_then(|now| jiff::Timestamp::new(now, 1).ok());
        let now = now.unwrap_or(jiff::Timestamp::MAX);
        let trusted = anchor.resume(memory.get("root"))?;
        let mut client = Self { trusted, request, memory, now };
        client.update_root()?;
        client.update_timestamp()?;
        client.update_snapshot()?;
        client.update_targets("targets", None)?;
        Ok(client)
    }

    /// A targets role that has been brought up to date.
    pub fn targets(&self, role: &str) -> Option<&Targets> {
        self.trusted.targets_role(role)
    }

    /// The versions of the top-level roles, and that of `role`.
    pub fn versions(&self, role: &str) -> impl Iterator<Item = (&'static str, u64)> {
        let versions = [
            ("root", Some(self.trusted.root().version)),
            ("timestamp", self.trusted.timestamp().map(|signed| signed.version)),
            ("snapshot", self.trusted.snapshot().map(|signed| signed.version)),
            ("targets", self.targets("targets").map(|signed| signed.version)),
            ("role", self.targets(role).map(|signed| signed.version)),
        ];
        versions.into_iter().filter_map(|(role, version)| Some((role, version?)))
    }

    fn update_root(&mut self) -> Step<()> {
        while let Some(next) = self.trusted.root().version.checked_add(1) {
            let name = file_name("root", Some(next));
            let attachments = self.request.attachments.iter();
            let roots = attachments.filter(|file| file.name.ends_with(".root.json")).count();
            if roots > MOST_ROTATIONS && self.request.attachment(&name).is_none() {
                let detail = format!(
                    "the repository has more than {MOST_ROTATIONS} new roots; \
                     run it again to go on from version {}",
                    next - 1
                );
                return Err(refuse(Reason::Other, detail));
            }
            let Some(bytes) = repository::optional(self.request, "root", &name)? else { break };
            self.rotate(&name, bytes)?;
        }
        let fresh = self.trusted.check_root_expired(self.now);
        fresh.map_err(|error| unacceptable("newest root", &error))
    }

    fn rotate(&mut self, name: &str, bytes: &'a [u8]) -> Step<()> {
        let (old, old_keys) = (self.trusted.root().clone(), self.authority("root")?);
        let refused = |error| old_keys.refusal(name, &error);
        self.trusted.update_root(bytes).map_err(refused)?;
        old_keys.recount::<Root>(bytes).map_err(refused)?;
        self.authority("root")?.recount::<Root>(bytes).map_err(refused)?;
        self.memory.keep("root", bytes);
        // Whoever held a withdrawn key may have signed versions far ahead of the true ones.
        let upheld =
            |role| match [&old, self.trusted.root()].map(|root| Authority::in_root(root, role)) {
                [Ok(old), Ok(new)] => new.upholds(&old),
                _ => false,
            };
        if !(upheld("timestamp") && upheld("snapshot")) {
            self.memory.forget("timestamp");
            self.memory.forget("snapshot");
        }
        Ok(())
    }

    fn update_timestamp(&mut self) -> Step<()> {
        let (name, keys) = ("timestamp.json", self.authority("timestamp")?);
        let refused = |error| keys.refusal(name, &error);
        let seen = self.memory.get("timestamp");
        if let Some(seen) = seen {
            // Expired or not, it says which versions are too old.
            let loaded = self.trusted.update_timestamp(seen, jiff::Timestamp::MIN);
            loaded.map_err(|error| damaged("timestamp", &cause(&error)))?;
        }
        let bytes = repository::required(self.request, "timestamp", name)?;
        if seen != Some(bytes) {
            match self.trusted.update_timestamp(bytes, self.now) {
                Ok(()) => {
                    keys.recount::<Timestamp>(bytes).map_err(refused)?;
                    self.memory.keep("timestamp", bytes);
                }
                Err(Error::EqualVersion { .. }) => {}
                Err(error) => return Err(refused(error)),
            }
        }
        self.trusted.check_timestamp_expired(self.now).map_err(refused)
    }

    fn update_snapshot(&mut self) -> Step<()> {
        let keys = self.authority("snapshot")?;
        let pin = self.trusted.timestamp().and_then(Timestamp::snapshot_meta);
        let name = self.pinned("snapshot", pin.map(|pin| pin.version), "timestamp")?;
        let seen = self.memory.get("snapshot");
        if seen.is_some_and(|seen| self.trusted.update_snapshot(seen, self.now).is_ok()) {
            return Ok(());
        }
        let earlier = seen.map(|seen| keys.verify::<Snapshot>(seen)).transpose();
        let earlier = earlier.map_err(|error| damaged("snapshot", &cause(&error)))?;
        let bytes = repository::required(self.request, "snapshot", &name)?;
        let refused = |error| keys.refusal(&name, &error);
        self.trusted.update_snapshot(bytes, self.now).map_err(refused)?;
        keys.recount::<Snapshot>(bytes).map_err(refused)?;
        for (file, was) in earlier.iter().flat_map(|earlier| &earlier.meta) {
            let Some(new) = self.listed(file) else {
                let detail = format!("the repository's {name} drops {file}, which was seen before");
                return Err(refuse(Reason::Expired, detail));
            };
            if new < was.version {
                let (role, trusted) = (file.clone(), was.version);
                return Err(refused(Error::Rollback { role, trusted, new }));
            }
        }
        self.memory.keep("snapshot", bytes);
        Ok(())
    }

    /// Loads `role` on the word of `delegator`, or else of the root.
    pub fn update_targets(&mut self, role: &str, delegator: Option<&str>) -> Step<()> {
        let name = self.pinned(role, self.listed(&format!("{role}.json")), "snapshot")?;
        let keys = match delegator {
            Some(delegator) => Authority::delegated(self.targets(delegator), role)
                .map_err(|error| unacceptable(&name, &error))?,
            None => self.authority(role)?,
        };
        let mut load = |bytes| {
            match delegator {
                Some(by) => self.trusted.update_delegated_targets(bytes, role, by, self.now)?,
                None => self.trusted.update_targets(bytes, self.now)?,
            };
            keys.recount::<Targets>(bytes)
        };
        // A copy that the snapshot has left behind, or that other keys signed, is only stale.
        if let Some(seen) = self.memory.get(role) {
            if load(seen).is_ok() {
                return Ok(());
            }
            Metadata::<Targets>::from_slice(seen).map_err(|error| damaged(role, &cause(&error)))?;
        }
        let bytes = repository::required(self.request, role, &name)?;
        load(bytes).map_err(|error| keys.refusal(&name, &error))?;
        self.memory.keep(role, bytes);
        Ok(())
    }

    fn authority(&self, role: &str) -> Step<Authority> {
        Authority::in_root(self.trusted.root(), role).map_err(|error| unacceptable("root", &error))
    }

    /// The version of `file` in the snapshot.
    fn listed(&self, file: &str) -> Option<u64> {
        Some(self.trusted.snapshot()?.meta.get(file)?.version)
    }

    /// The file that holds `role`, at the version that `parent` gives it.
    fn pinned(&self, role: &str, version: Option<u64>, parent: &str) -> Step<String> {
        if version.is_none() {
            let detail = format!("the repository's {parent} does not list the {role} role");
            return Err(refuse(Reason::Malformed, detail));
        }
        Ok(file_name(role, version.filter(|_| self.trusted.root().consistent_snapshot)))
    }
}
