//! Puts the configuration together: the defaults, the user's file and the environment, held to the
//! system's floor and the organisation's.

pub mod antivirus;
mod apply;
pub mod automation;
pub mod intel;
pub mod keys;
mod layers;
mod network;
pub mod organisation;
mod plugins;
mod project;
pub mod schema;
pub mod trust;

use std::path::{Path, PathBuf};

use arbitraitor_core::{
    Error, Home,
    approval::Approver,
    inspection::Scope,
    pipeline,
    policy::{Gate, Layer, Policy},
    provenance::Given,
    settings::Document,
    signing::{Key, PublicKey},
    store,
    text::Untrusted,
};
use arbitraitor_feeds::Secret;
use arbitraitor_plugins::{Daemon, Packaged, SetSource};
use arbitraitor_registry::Location;
pub use layers::{Origin, Setting};
pub use project::NAMES as PROJECT_FILES;

use crate::{logging::Logging, requirements::Defaults, session::usage};

#[derive(Clone)]
pub struct Config {
    pub home: PathBuf,
    pub store: store::Settings,
    pub fetch: arbitraitor_net::Settings,
    pub egress: arbitraitor_net::Rules,
    pub prober: arbitraitor_net::Prober,
    pub agent: automation::Agent,
    pub daemon: automation::Daemon,
    pub gate: pipeline::Settings,
    pub scope: Scope,
    pub plugins: arbitraitor_plugins::Settings,
    /// The threat feeds that are switched on.
    pub feeds: Vec<arbitraitor_feeds::Feed>,
    pub provenance: Defaults,
    pub logging: Logging,
    pub organisation: Option<organisation::Organisation>,
    pub floor_expires: Option<jiff::Timestamp>,
    pub signing_key: Option<Secret>,
    /// Where the project's file is looked for. If this is empty, in the current folder.
    pub project_folder: PathBuf,
    pub load_project_config: bool,
    pub pins: Vec<trust::Pin>,
    /// Whether every run asks for the network, and for the current folder.
    pub run_with_network: bool,
    pub run_in_current_dir: bool,
    /// Every value that was given, in force or not.
    pub settings: Vec<Setting>,
    /// The defaults, under the user's `[policy]`, under the user's policy file.
    policy: Layer,
    /// The system's, the organisation's and the project's, which nothing loosens.
    bounds: [Layer; 3],
    trusted_keys: Vec<PublicKey>,
    /// Those whose key consent takes.
    approvers: Vec<Approver>,
    intel: intel::Intel,
    antivirus: antivirus::Antivirus,
    /// The line of `[wrappers]` that rules out plans which are only equivalent.
    exact_plans: Option<String>,
    /// Whether a shim may use plain HTTP, and private addresses. Only a bound rules them out.
    typed_http: bool,
    typed_private: bool,
    /// The file that was read, which is then no project's.
    file: PathBuf,
    policy_file: Option<PathBuf>,
}

impl Config {
    pub fn load(file: Option<&Path>) -> Result<Self, Error> {
        Self::of_machine(file)?.under_organisation(false)?.settled()
    }

    /// With no file read.
    pub fn bare() -> Result<Self, Error> {
        let mut config = Self::defaults(state_folder()?);
        config.read_environment()?;
        config.settled()
    }

    /// All but the organisation's policy, and not yet settled.
    pub fn of_machine(file: Option<&Path>) -> Result<Self, Error> {
        let mut config = Self::defaults(state_folder()?);
        let document = match file {
            Some(file) => {
                config.file = file.to_owned();
                Some(Document::read(file)?)
            }
            None => Document::find(&config.file)?,
        };
        document.map(|document| config.read(&document, Origin::User)).transpose()?;
        if let Some(place) = config.exact_plans.take() {
            config.policy.close(Gate::EquivalentPlans, place);
        }
        let policy = match config.named_policy()? {
            None => Document::find(&config.home.join("policy.toml"))?,
            named => named,
        };
        if let Some(document) = policy {
            config.policy = config.policy.under(Layer::from_document(&document)?);
        }
        config.read_environment()?;
        config.read_floor().map(|()| config)
    }

    /// The file that the user's `[policy] path` names.
    pub fn named_policy(&self) -> Result<Option<Document>, Error> {
        self.policy_file.as_deref().map(Document::read).transpose()
    }

    /// Works out what follows from several keys, once no floor can change them.
    pub fn settled(mut self) -> Result<Self, Error> {
        self.feeds = self.intel.feeds();
        self.plugins.store = Some(self.store.path.clone());
        self.antivirus.settle(&mut self.plugins).map(|()| self)
    }

    /// The policy in force, under an invocation's own if it has one.
    pub fn policy_with(&self, invocation: Option<Layer>) -> Policy {
        let [system, organisation, project] = self.bounds.clone();
        Policy::new(self.policy.clone(), invocation, project).above(system, organisation)
    }

    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        [&self.policy].into_iter().chain(&self.bounds)
    }

    fn layer(&mut self, origin: Origin) -> &mut Layer {
        match origin {
            Origin::System => &mut self.bounds[0],
            Origin::Organisation => &mut self.bounds[1],
            Origin::Project => &mut self.bounds[2],
            _ => &mut self.policy,
        }
    }

    fn read_environment(&mut self) -> Result<(), Error> {
        let from = |name| (Origin::Environment, name);
        if let Some(path) = variable("ARBITRAITOR_HOME") {
            self.note("home", &path, from("ARBITRAITOR_HOME"));
        }
        if let Some(path) = variable("ARBITRAITOR_STORE_PATH") {
            self.note("store.path", &path, from("ARBITRAITOR_STORE_PATH"));
            self.store.path = path;
        }
        if let Some(path) = variable("ARBITRAITOR_CACHE_DIR") {
            self.note("cache", &path, from("ARBITRAITOR_CACHE_DIR"));
            self.plugins.cache = path;
        }
        let level = variable("ARBITRAITOR_LOG_LEVEL").map(|it| it.to_string_lossy().into_owned());
        level.map_or(Ok(()), |it| self.give("logging.level", &it, from("ARBITRAITOR_LOG_LEVEL")))
    }

    /// The rules for an address that a person typed for curl or wget.
    pub fn fetch_as_typed(&self) -> arbitraitor_net::Settings {
        let (allow_http, block_private_ip) = (self.typed_http, !self.typed_private);
        arbitraitor_net::Settings { allow_http, block_private_ip, ..self.fetch.clone() }
    }

    /// Opens the state, and tells the kernel of every other file that decides anything.
    pub fn open_home(&self, invocation_policy: Option<&Path>) -> Result<Home, Error> {
        let sets = self.plugins.sets.iter().filter_map(|set| match &set.location {
            Location::Folder(folder) => Some(folder.as_path()),
            Location::Embedded(_) | Location::Remote(_) => None,
        });
        let files =
            [self.policy_file.as_deref(), invocation_policy, self.fetch.ca_bundle.as_deref()];
        let secret = self.signing_key.iter().filter_map(|it| match it {
            Secret::File(path) => Some(path.as_path()),
            _ => None,
        });
        let relied_on =
            [&*self.file, &self.plugins.cache, &self.store.quarantine, &self.logging.path]
                .into_iter()
                .chain(files.into_iter().flatten())
                .chain(sets.chain(secret))
                .chain(self.plugins.packaged.iter().map(Packaged::folder))
                .chain(intel::files(&self.feeds))
                .chain(self.plugins.daemons.values().filter_map(Daemon::path))
                .chain(trust::key_files(&self.gate.trust.0))
                .chain(self.provenance.trusted_root.iter().filter_map(Given::file))
                .chain(self.plugins.paths.iter().chain(&self.plugins.rules).map(PathBuf::as_path));
        Home::open(
            &self.home,
            &self.store,
            (self.signing_key.as_ref().map(signing_key).transpose()?, &self.trusted_keys),
            relied_on.map(Path::to_owned).collect(),
        )
        .map(|home| home.requiring(self.approvers.clone()))
    }

    pub fn defaults(home: PathBuf) -> Self {
        let local = home.join("plugins");
        let mut config = Self {
            store: store::Settings::within(&home),
            fetch: Default::default(),
            egress: Default::default(),
            prober: Default::default(),
            agent: Default::default(),
            daemon: Default::default(),
            gate: Default::default(),
            scope: Default::default(),
            plugins: arbitraitor_plugins::Settings {
                sets: vec![builtin_set()],
                paths: vec![std::path::absolute(&local).unwrap_or(local)],
                packaged: Packaged::of_this_program(),
                ..arbitraitor_plugins::Settings::new(home.join("cache"))
            },
            feeds: Vec::new(),
            provenance: Default::default(),
            logging: Logging::new(home.join("logs/arbitraitor.log")),
            organisation: None,
            floor_expires: None,
            signing_key: None,
            project_folder: PathBuf::new(),
            load_project_config: true,
            pins: Vec::new(),
            run_with_network: false,
            run_in_current_dir: false,
            settings: Vec::new(),
            policy: Layer::defaults(),
            bounds: Default::default(),
            trusted_keys: Vec::new(),
            approvers: Vec::new(),
            intel: Default::default(),
            antivirus: Default::default(),
            exact_plans: None,
            typed_http: true,
            typed_private: true,
            file: home.join("config.toml"),
            policy_file: None,
            home,
        };
        config.lay_defaults();
        for (key, path) in [
            ("home", config.home.clone()),
            ("cache", config.plugins.cache.clone()),
            ("store.path", config.store.path.clone()),
            ("store.quarantine_path", config.store.quarantine.clone()),
            ("logging.path", config.logging.path.clone()),
        ] {
            config.note(key, &path, (Origin::Default, ""));
        }
        config
    }
}

fn state_folder() -> Result<PathBuf, Error> {
    if let Some(folder) = variable("ARBITRAITOR_HOME") {
        return Ok(folder);
    }
    let cause = match std::env::home_dir().filter(|home| home.is_absolute()) {
        Some(home) if home.is_dir() => return Ok(home.join(".arbitraitor")),
        Some(home) => format!("your home, {}, does not exist", Untrusted::from(&*home)),
        None => "you have no home folder".to_owned(),
    };
    Err(usage(
        "no_home",
        format_args!("{cause}, and the gate keeps its key and receipts there"),
        "Set HOME, or point ARBITRAITOR_HOME at a folder of your own that you can write.",
    ))
}

fn signing_key(secret: &Secret) -> Result<Key, Error> {
    let text = secret.resolve().map_err(|error| {
        error.reworded(|fault| fault.cause = format!("`[receipt] signing_key`: {}", fault.cause))
    })?;
    text.parse().map_err(|why| {
        let cause = format_args!("{secret} holds no signing key: {why}");
        usage("bad_key", cause, "Make one with `openssl rand -base64 32`.")
    })
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn builtin_set() -> SetSource {
    let (location, key) = arbitraitor_registry::builtin();
    SetSource { location, signers: key.into(), trusted: true, replaces_builtin: false }
}
