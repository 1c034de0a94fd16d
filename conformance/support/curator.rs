//! A curator who publishes version after version of a set, and a user who installs from it.

use std::path::PathBuf;

use arbitraitor_registry::{Entry, Index, publish::Signer};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{PASS, Ran, Server, User, plugins::reporter, server};

pub struct Curator {
    pub signer: Signer,
    pub index: Index,
    code: Vec<Vec<u8>>,
    folder: TempDir,
}

impl Curator {
    /// One who has published the detector `probe`, which blocks scripts with the words "first".
    pub fn new() -> Self {
        let mut curator = Self {
            signer: Signer::generate().unwrap(),
            index: Index {
                name: "acme".into(),
                version: 0,
                expires: Some("2999-01-01T00:00:00Z".parse().unwrap()),
                ..Index::default()
            },
            code: Vec::new(),
            folder: tempfile::tempdir().unwrap(),
        };
        let everyone = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(curator.folder.path(), everyone).unwrap();
        curator.probe("first", json!({}));
        curator.publish();
        curator
    }

    /// Makes `probe` say `words`, with these changes to its manifest.
    pub fn probe(&mut self, words: &str, changes: Value) -> &mut Entry {
        self.put("probe", reporter("probe:found", 4, words, 1), changes)
    }

    /// Adds or replaces a plugin: a detector for scripts, but for `changes`.
    pub fn put(&mut self, name: &str, code: Vec<u8>, changes: Value) -> &mut Entry {
        let mut manifest = json!({
            "name": name, "world": "detector", "description": "A test plugin",
            "content_types": ["application/x-shellscript"],
            "findings": { format!("{name}:found"): "It was found." },
        });
        manifest.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.index.plugins.retain(|entry| entry.manifest.name != name);
        self.index.plugins.push(Entry::new(serde_json::from_value(manifest).unwrap(), &code));
        self.code.push(code);
        self.index.plugins.last_mut().unwrap()
    }

    /// Signs the next version.
    pub fn publish(&mut self) {
        self.index.version += 1;
        let code: Vec<_> = self.code.iter().map(Vec::as_slice).collect();
        self.signer.publish(self.folder.path(), &self.index, &code).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The file of the plugin that was put last.
    pub fn blob(&self) -> PathBuf {
        self.path(&format!("blobs/sha256/{}", self.index.plugins.last().unwrap().sha256.hex()))
    }

    pub fn key(&self) -> String {
        self.signer.public_key()
    }

    /// The command that adds its folder as the registry `name`.
    pub fn add_as(&self, name: &str) -> String {
        format!("registry add {name} {} --key {}", self.path("").display(), self.key())
    }

    /// Serves its folder over HTTPS, but for the requests that `first` answers.
    pub fn serve(
        &self,
        first: impl Fn(&str, &mut dyn std::io::Write) -> Option<std::io::Result<()>>
        + Send
        + Sync
        + 'static,
    ) -> Server {
        let folder = self.path("");
        Server::tls(move |request, out| {
            first(request.path(), out).unwrap_or_else(|| {
                match std::fs::read(folder.join(&request.path()[1..])) {
                    Ok(bytes) => server::ok(out, bytes),
                    Err(_) => server::reply(out, 404, &[], ""),
                }
            })
        })
    }
}

impl User {
    /// One who has added the curator's folder as `acme`, and installed and enabled `probe`.
    pub fn of(curator: &Curator) -> Self {
        let user = Self::new();
        user.run(&curator.add_as("acme")).exits(0);
        user.take_probe();
        user
    }

    #[track_caller]
    pub fn take_probe(&self) {
        self.run("plugin install probe").exits(0);
        self.run("plugin enable probe").exits(0);
    }

    pub fn scan(&self) -> Ran {
        self.pipe(PASS, "scan -")
    }

    /// What `plugin info --json` says of a plugin.
    #[track_caller]
    pub fn plugin(&self, name: &str) -> Value {
        self.run(&format!("plugin info {name} --json")).exits(0).json()
    }

    #[track_caller]
    pub fn trust(&self, name: &str) {
        let digest = self.plugin(name)["trust_digest"].take();
        self.run(&format!("plugin trust {digest}")).exits(0);
    }

    /// The installed state but for the versions seen, which even a refused update moves on.
    pub fn installed(&self) -> Value {
        let mut state: Value = serde_json::from_str(&self.installed_state()).unwrap();
        for registry in state["registries"].as_object_mut().unwrap().values_mut() {
            registry["pin"].take();
        }
        state
    }

    /// Without its checksum, so that it can be edited.
    pub fn installed_state(&self) -> String {
        self.record("installed/state.json").to_string()
    }

    pub fn record(&self, name: &str) -> Value {
        arbitraitor_core::checked::parse(self.read(self.state(name))).unwrap()
    }
}
