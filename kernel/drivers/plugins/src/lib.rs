//! Runs Arbitraitor's components in Wasmtime, each call in a fresh instance with no ambient
//! authority and with limits on memory, fuel, time and output.

mod bindings;
mod cache;
mod call;
mod catalog;
mod check;
mod convert;
mod daemon;
mod detector;
mod early;
mod instance;
pub mod intelligence;
mod inventory;
mod limits;
mod packaged;
mod parallel;
mod provenance;
pub mod rules;
mod runtime;
mod subprocess;
mod unpacker;
mod validator;
mod version;
mod wasi;
pub mod wrapper;

use std::{
    cell::{Cell, OnceCell},
    collections::BTreeMap,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use arbitraitor_core::{
    Digest, Error,
    files::PrivateDir,
    inventory::{Kind, Reading},
    plugins::{
        Archive, Call, Content, Evidence, Failure, Plugin, Plugins, Problem, Unpacked, World,
    },
    provenance::verifier::{Answer, Request},
};
pub use catalog::{Admitted, Bar, Capability, Catalog, Choice, SetSource, Source, Switch};
pub use daemon::Daemon;
use detector::Detector;
use early::Starting;
pub use early::start_early;
pub use limits::Overrides;
pub use packaged::Packaged;
use parallel::Callee;
use runtime::Runtime;
pub use version::PACKAGE_VERSION;

/// A pool costs more to set up than a script's few calls take, and much less than an archive's.
const CALLS_BEFORE_POOLING: u32 = 16;

/// What the user decides about plugins.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The sets to admit.
    pub sets: Vec<SetSource>,
    /// Whether any plugin may run.
    pub enabled: bool,
    /// Whether a registry that the user added may stand in place of the built-in set.
    pub registries_may_replace: bool,
    /// The plugins that are switched off.
    pub disabled: Vec<String>,
    /// Values for the settings that manifests declare, by name.
    pub values: Vec<(String, String)>,
    /// The most that a setting of this name may be, whoever has chosen it.
    pub caps: BTreeMap<String, u64>,
    /// Values for the settings of single plugins.
    pub choices: Vec<Choice>,
    /// The absolute folders in which local plugins are looked for.
    pub paths: Vec<PathBuf>,
    /// The user's own rule files, and folders of them.
    pub rules: Vec<PathBuf>,
    /// The daemon that each detector is granted, by the detector's name.
    pub daemons: BTreeMap<String, Daemon>,
    /// The only programs that subprocess plugins may run, if the user names any.
    pub allowed_programs: Option<Vec<PathBuf>>,
    /// The user's own limits.
    pub overrides: Overrides,
    /// Whether WASI's random numbers are real, or the same on every call.
    pub allow_random: bool,
    /// Where compiled code is kept.
    pub cache: PathBuf,
    /// Where the binary's package would have put more.
    pub packaged: Option<Packaged>,
    /// The gate's store, which no grant opens to a native plugin.
    pub store: Option<PathBuf>,
}

impl Settings {
    /// The defaults, with no sets, and compiled code kept in `cache`.
    pub fn new(cache: PathBuf) -> Self {
        Self {
            sets: Vec::new(),
            enabled: true,
            registries_may_replace: true,
            disabled: Vec::new(),
            values: Vec::new(),
            caps: BTreeMap::new(),
            choices: Vec::new(),
            paths: Vec::new(),
            rules: Vec::new(),
            daemons: BTreeMap::new(),
            allowed_programs: None,
            overrides: Overrides::default(),
            allow_random: true,
            cache,
            packaged: None,
            store: None,
        }
    }
}

/// The plugin driver. It admits sets, starts Wasmtime and loads a component only on first use.
pub struct Host<'a> {
    settings: &'a Settings,
    home: &'a PrivateDir,
    catalog: OnceCell<Result<Catalog, Error>>,
    runtime: OnceCell<Result<Runtime, Failure>>,
    starting: Cell<Option<Starting>>,
    pooled: OnceCell<Option<Runtime>>,
    calls: Cell<u32>,
    rules: rules::Memo,
}

/// The engines of one host and the code that they have loaded, for another host to start with.
/// It holds no decision: each host admits its plugins afresh.
#[derive(Default)]
pub struct Warm {
    cache: PathBuf,
    runtime: Option<Runtime>,
    pooled: Option<Runtime>,
    calls: u32,
    /// Never read. Mostly the process ends next, which frees it much sooner than a drop would.
    _spent: Option<Result<Catalog, Error>>,
}

impl<'a> Host<'a> {
    /// `home` keeps the installed plugins, and the newest version seen of each set.
    pub fn new(settings: &'a Settings, home: &'a PrivateDir) -> Self {
        Self {
            settings,
            home,
            catalog: OnceCell::new(),
            runtime: OnceCell::new(),
            starting: Cell::new(None),
            pooled: OnceCell::new(),
            calls: Cell::new(0),
            rules: rules::Memo::default(),
        }
    }

    /// A host for one unsigned plugin, with all that it asks for granted, and for no other but
    /// the engine that a rule pack needs.
    pub fn alone(
        settings: &'a Settings,
        home: &'a PrivateDir,
        manifest: arbitraitor_registry::Manifest,
        code: Vec<u8>,
    ) -> Self {
        let (world, catalog) = (manifest.world, Catalog::alone(manifest, code));
        let catalog =
            if world == World::Rules { catalog.with_engine(settings, home) } else { Ok(catalog) };
        Self { catalog: OnceCell::from(catalog), ..Self::new(settings, home) }
    }

    /// A host for the plugins of `catalog` that may run.
    pub fn of(settings: &'a Settings, home: &'a PrivateDir, catalog: Catalog) -> Self {
        Self { catalog: OnceCell::from(Ok(catalog)), ..Self::new(settings, home) }
    }

    /// Compiles a component, and checks its imports and exports against its world. Nothing of
    /// it runs. A rule pack is compiled by the engine.
    pub fn load(&self, name: &str) -> Result<(), Failure> {
        let (runtime, plugin) = self.prepare(name)?;
        if plugin.entry.manifest.world == World::Rules {
            let pack = [rules::Rules::Pack(plugin)];
            return self.compile(&pack)?.usable(&pack).map(drop);
        }
        runtime.load(plugin).map(drop)
    }

    /// Writes a component's compiled code into a package's `folder`.
    pub fn package(&self, name: &str, folder: &Path) -> Result<(), Failure> {
        let (runtime, plugin) = self.prepare(name)?;
        runtime.package(plugin, folder)
    }

    /// Starts Wasmtime on another thread, so that it is ready by the time the artifact is stored.
    pub fn warmed_up(self) -> Self {
        if self.runtime.get().is_some() {
            return self;
        }
        self.starting.set(Starting::with(self.settings));
        self
    }

    /// Starts with what an earlier host had loaded.
    pub fn resuming(self, warm: Warm) -> Self {
        if warm.cache != self.settings.cache {
            return self;
        }
        Self {
            runtime: warm.runtime.map(|it| Ok(it).into()).unwrap_or_default(),
            pooled: warm.pooled.map(|it| Some(it).into()).unwrap_or_default(),
            calls: warm.calls.into(),
            ..self
        }
    }

    /// Gives up what it has loaded.
    pub fn into_warm(self) -> Warm {
        let runtime = self.runtime.into_inner().and_then(Result::ok);
        let pooled = self.pooled.into_inner().flatten();
        runtime.iter().chain(&pooled).for_each(Runtime::forget_failures);
        Warm {
            cache: self.settings.cache.clone(),
            runtime,
            pooled,
            calls: self.calls.get(),
            _spent: self.catalog.into_inner(),
        }
    }

    /// The admitted plugins.
    pub fn catalog(&self) -> Result<&Catalog, Error> {
        let catalog = self.catalog.get_or_init(|| Catalog::admit(self.settings, self.home));
        catalog.as_ref().map_err(Error::clone)
    }

    fn prepare(&self, name: &str) -> Result<(&Runtime, Admitted<'_>), Failure> {
        let mut plugins = self.catalog().map_err(Failure::Refused)?.plugins();
        let plugin = plugins.find(|plugin| plugin.entry.manifest.name == name);
        let runtime = self.runtime.get_or_init(|| {
            let started = self.starting.take().and_then(Starting::finish);
            started.unwrap_or_else(|| Runtime::start(self.settings, false))
        });
        let runtime = runtime.as_ref().map_err(Failure::clone)?;
        Ok((runtime, plugin.ok_or_else(|| call::unfit(name, "is not installed"))?))
    }

    /// The plugin, if it is a native program.
    fn program(&self, name: &str) -> Option<Admitted<'_>> {
        let mut plugins = self.catalog().ok()?.plugins();
        let plugin = plugins.find(|plugin| plugin.entry.manifest.name == name)?;
        plugin.entry.manifest.subprocess.is_some().then_some(plugin)
    }

    fn detector(&self, name: &str) -> Result<(&Runtime, Detector<'_>), Failure> {
        let (runtime, plugin) = self.prepare(name)?;
        Ok((runtime, Detector::load(self.pool_for(runtime, plugin).unwrap_or(runtime), plugin)?))
    }

    /// The pool, once it pays, if this machine has room for one and `plugin` fits in it.
    fn pool_for(&self, ordinary: &Runtime, plugin: Admitted) -> Option<&Runtime> {
        if self.calls.replace(self.calls.get().saturating_add(1)) < CALLS_BEFORE_POOLING {
            return None;
        }
        let pooled = self.pooled.get_or_init(|| Runtime::start(self.settings, true).ok());
        pooled.as_ref().filter(|pooled| pooled.adopt(ordinary, plugin))
    }
}

impl Plugins for Host<'_> {
    fn admitted(&self) -> Result<Vec<Plugin>, Error> {
        let mut plugins = self.catalog()?.describe(self.settings);
        self.bind_rules(&mut plugins)?;
        Ok(plugins)
    }

    fn detect(&self, plugin: &str, call: Call) -> Result<Evidence, Failure> {
        if self.is_engine(plugin) {
            return Ok(self.scan(&[call])?.remove(0));
        }
        if let Some(program) = self.program(plugin) {
            return subprocess::detect(program, self.settings, self.home.path(), call);
        }
        let (runtime, detector) = self.detector(plugin)?;
        detector.detect(&runtime.executor, self.settings, call)
    }

    fn detect_many(&self, calls: Vec<(&str, Call)>) -> Vec<Option<Result<Evidence, Failure>>> {
        let load = |(plugin, call)| match self.program(plugin) {
            Some(program) => Some((Callee::Program(program), call)),
            None => Some((Callee::Component(self.detector(plugin).ok()?.1), call)),
        };
        let is_scan: Vec<_> = calls.iter().map(|(plugin, _)| self.is_engine(plugin)).collect();
        let (mut scans, mut others) = (Vec::new(), Vec::new());
        for (call, is_scan) in calls.into_iter().zip(&is_scan) {
            if *is_scan { scans.push(call.1) } else { others.push(load(call)) }
        }
        // If the batch fails, the kernel asks about each file, and so learns which one is at fault.
        let mut scans = self.scan(&scans).unwrap_or_default().into_iter();
        let mut others = parallel::detect_many(self.settings, self.home.path(), others).into_iter();
        let answer = |is_scan| if is_scan { scans.next().map(Ok) } else { others.next()? };
        is_scan.into_iter().map(answer).collect()
    }

    fn unpack(
        &self,
        plugin: &str,
        call: Call,
        archive: Archive<'_>,
        sink: &mut dyn FnMut(Unpacked) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        let (runtime, plugin) = self.prepare(plugin)?;
        unpacker::unpack(runtime, self.settings, plugin, call, archive, sink)
    }

    fn verify(
        &self,
        plugin: &str,
        artifact: Content,
        digest: Digest,
        request: &Request,
    ) -> Result<Answer, Failure> {
        self.choose(plugin, World::Provenance, &request.scheme)?.verify(artifact, digest, request)
    }

    fn describe(
        &self,
        plugin: &str,
        kind: Kind,
        document: Content,
        subject: Digest,
    ) -> Result<Reading, Failure> {
        self.choose(plugin, World::Inventory, kind.into())?.describe(kind.into(), document, subject)
    }

    fn validate(
        &self,
        plugin: &str,
        named: (&str, &str),
        file: Content,
    ) -> Result<Option<Problem>, Failure> {
        self.choose(plugin, World::Validator, named.0)?.validate(named, file)
    }
}
