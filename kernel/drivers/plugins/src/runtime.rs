//! The engine, and the components loaded into it.

use std::{cell::RefCell, collections::HashMap, fmt, path::Path, sync::LazyLock};

use arbitraitor_core::{
    ContentType, Digest, Fault, IoContext as _,
    plugins::{Failure, World},
    text::Untrusted,
};
use arbitraitor_registry::{Entry, Manifest};
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig,
    component::{Component, HasSelf, Linker},
};

use crate::{
    Admitted, Settings,
    bindings::{
        Detector, DetectorPre, EnginePre, Intelligence, IntelligencePre, Inventory, InventoryPre,
        Provenance, ProvenancePre, RuleEngine, Unpacker, UnpackerPre, Validator, ValidatorPre,
        Wrapper, WrapperPre, daemon,
    },
    cache::Cache,
    instance::State,
    parallel::MAX_THREADS,
    version::{self, PACKAGE_VERSION},
};

/// Matches the stack that components are linked with, since parsers recurse.
const STACK: usize = 4 << 20;
/// How many memories the pool has, and how many tables.
const SLOTS: u32 = 16;

/// The engine without a pool. It depends on no setting, so it can be made before they are read.
pub static ENGINE: LazyLock<Result<Engine, Failure>> = LazyLock::new(|| engine(false));

pub struct Runtime {
    pub engine: Engine,
    pub executor: tokio::runtime::Runtime,
    cache: Cache,
    loaded: RefCell<HashMap<Identity, Result<Loaded, Failure>>>,
}

/// All that loading depends on: a runtime can outlive the catalog that it first served.
type Identity = (String, Digest, World, [bool; 2]);

/// A component whose imports and exports fit its world.
#[derive(Clone)]
pub enum Loaded {
    Detector(DetectorPre<State>),
    Engine(EnginePre<State>),
    Unpacker(UnpackerPre<State>),
    Intelligence(IntelligencePre<State>),
    Inventory(InventoryPre<State>),
    Provenance(ProvenancePre<State>),
    Validator(ValidatorPre<State>),
    Wrapper(WrapperPre<State>),
}

impl Runtime {
    pub fn start(settings: &Settings, pooled: bool) -> Result<Self, Failure> {
        let engine = if pooled { engine(true) } else { ENGINE.clone() }?;
        Ok(Self {
            cache: Cache::open(settings, &engine).map_err(Failure::Refused)?,
            executor: executor()?,
            engine,
            loaded: RefCell::default(),
        })
    }

    /// Starts, and reads ahead the built-in code for shell scripts, which most artifacts are.
    pub fn start_warm(settings: &Settings) -> Result<Self, Failure> {
        let mut runtime = Self::start(settings, false)?;
        for set in settings.sets.iter().filter_map(|set| set.embedded()?.ok()) {
            for Entry { manifest, sha256, .. } in &set.index().plugins {
                if manifest.content_types.iter().any(|it| it == ContentType::Shell.media_type()) {
                    runtime.cache.read_ahead(&runtime.engine, *sha256);
                }
            }
        }
        Ok(runtime)
    }

    pub fn load(&self, plugin: Admitted) -> Result<Loaded, Failure> {
        self.load_with(plugin, || self.component(plugin))
    }

    /// Loads into this pool a detector that `ordinary` can run, and says whether it fits. This
    /// never compiles: that can take a minute, only to find that the result does not fit.
    pub fn adopt(&self, ordinary: &Self, plugin: Admitted) -> bool {
        let cached = || {
            let fits = matches!(ordinary.load(plugin)?,
                Loaded::Detector(loaded) if fits_pool(loaded.instance_pre().component()));
            let component = fits.then(|| self.cache.find(&self.engine, plugin.entry.sha256));
            component.flatten().ok_or_else(|| unavailable("there is no room in the pool"))
        };
        self.load_with(plugin, cached).is_ok()
    }

    /// The compiled component, whether or not it fits its world.
    pub fn component(&self, plugin: Admitted) -> Result<Component, Failure> {
        self.cache.get(&self.engine, plugin.entry.sha256, || self.compile(plugin))
    }

    /// Compiles afresh, so that what others will run never comes from one user's cache.
    pub fn package(&self, plugin: Admitted, folder: &Path) -> Result<(), Failure> {
        (self.cache.package(plugin.entry.sha256, &self.compile(plugin)?, folder))
            .cannot(format_args!("write into {}", Untrusted::from(folder)))
            .map_err(Failure::Refused)
    }

    fn compile(&self, plugin: Admitted) -> Result<Component, Failure> {
        let bytes = plugin.component().map_err(Failure::Refused)?;
        tracing::info!("compiling `{}`", plugin.entry.manifest.name);
        Component::from_binary(&self.engine, &bytes).map_err(|error| unloadable(plugin, &error))
    }

    fn load_with(
        &self,
        plugin: Admitted,
        component: impl FnOnce() -> Result<Component, Failure>,
    ) -> Result<Loaded, Failure> {
        let manifest = &plugin.entry.manifest;
        let (name, linked) = (manifest.name.clone(), [manifest.runs_rules, manifest.daemon]);
        let identity = (name, plugin.entry.sha256, manifest.world, linked);
        if let Some(loaded) = self.loaded.borrow().get(&identity) {
            return loaded.clone();
        }
        let loaded = component().and_then(|component| {
            version::check(&manifest.name, &component)?;
            self.link(&component, manifest).map_err(|error| unloadable(plugin, &error))
        });
        let mut all = self.loaded.borrow_mut();
        all.retain(|(name, ..), _| *name != manifest.name);
        all.insert(identity, loaded.clone());
        loaded
    }

    /// What would not load is tried again by the next operation.
    pub fn forget_failures(&self) {
        self.loaded.borrow_mut().retain(|_, loaded| loaded.is_ok());
    }

    /// A component gets its own world's imports and an empty WASI; any other import fails here.
    fn link(&self, component: &Component, manifest: &Manifest) -> wasmtime::Result<Loaded> {
        let mut linker = Linker::new(&self.engine);
        // Defining WASI takes longer than a whole small scan, so only those who ask pay for it.
        if component
            .component_type()
            .imports(&self.engine)
            .any(|(name, _)| name.starts_with("wasi:"))
        {
            wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        }
        Ok(match manifest.world {
            World::Rules => wasmtime::bail!("a rule pack has no code"),
            World::Detector if manifest.runs_rules => {
                RuleEngine::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                Loaded::Engine(EnginePre::new(linker.instantiate_pre(component)?)?)
            }
            World::Detector => {
                Detector::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                if manifest.daemon {
                    daemon::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                }
                Loaded::Detector(DetectorPre::new(linker.instantiate_pre(component)?)?)
            }
            World::Unpacker => {
                Unpacker::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                Loaded::Unpacker(UnpackerPre::new(linker.instantiate_pre(component)?)?)
            }
            World::Intelligence => {
                Intelligence::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                Loaded::Intelligence(IntelligencePre::new(linker.instantiate_pre(component)?)?)
            }
            World::Inventory => {
                Inventory::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                Loaded::Inventory(InventoryPre::new(linker.instantiate_pre(component)?)?)
            }
            World::Provenance => {
                Provenance::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                Loaded::Provenance(ProvenancePre::new(linker.instantiate_pre(component)?)?)
            }
            World::Validator => {
                Validator::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                Loaded::Validator(ValidatorPre::new(linker.instantiate_pre(component)?)?)
            }
            World::Wrapper => {
                Wrapper::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
                Loaded::Wrapper(WrapperPre::new(linker.instantiate_pre(component)?)?)
            }
        })
    }
}

fn engine(pooled: bool) -> Result<Engine, Failure> {
    let mut config = Config::new();
    if pooled {
        config.allocation_strategy(pool());
    }
    config
        .consume_fuel(true)
        .max_wasm_stack(STACK)
        .async_stack_size(STACK + (1 << 20))
        // The same input must give the same evidence on every processor.
        .wasm_relaxed_simd(false)
        // Nothing here reads a backtrace, and each of these costs time at every start.
        .wasm_backtrace_max_frames(None)
        .native_unwind_info(false)
        .generate_address_map(false);
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    share_code_across_processors(&mut config).map_err(unavailable)?;
    Engine::new(&config).map_err(unavailable)
}

/// Compiles for x86-64-v3 on any processor that has it, so that one package serves them all.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[allow(unsafe_code, reason = "Wasmtime leaves it to its caller to choose flags that are sound")]
fn share_code_across_processors(config: &mut Config) -> wasmtime::Result<()> {
    use std::is_x86_feature_detected as has;
    let v2 = has!("sse4.2") && has!("popcnt") && has!("cmpxchg16b");
    let vectors = has!("avx") && has!("avx2") && has!("fma");
    if v2 && vectors && has!("bmi1") && has!("bmi2") && has!("lzcnt") {
        let abi = if cfg!(target_env = "musl") { "musl" } else { "gnu" };
        config.target(&format!("x86_64-unknown-linux-{abi}"))?;
        // SAFETY: this only allows instructions that the processor has just been found to have.
        unsafe { config.cranelift_flag_enable("x86-64-v3").cranelift_flag_enable("has_avx") };
    }
    Ok(())
}

fn unloadable(plugin: Admitted, error: &wasmtime::Error) -> Failure {
    let (manifest, why) = (&plugin.entry.manifest, Untrusted::from(format!("{error:#}")));
    Failure::Broken(Fault::new(
        "plugin_unloadable",
        format_args!(
            "`{}` does not load in the {} world of arbitraitor:plugin@{PACKAGE_VERSION}: {why}",
            manifest.name, manifest.world
        ),
        "Ask its author for a build that imports nothing beyond its world and WASI.",
    ))
}

/// Whether every thread can have an instance at once. Wasmtime checks the sizes when it loads a
/// component, but finds that the slots have run out only in the middle of a call.
fn fits_pool(component: &Component) -> bool {
    let share = SLOTS / MAX_THREADS as u32;
    let needs = component.resources_required();
    needs.is_some_and(|needs| needs.num_memories <= share && needs.num_tables <= share)
}

/// Keeps each detector's mappings from one call to the next. Every instance still starts from
/// the component's own image: the pages that the last one touched are restored first.
fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_memories(SLOTS)
        .total_tables(SLOTS)
        .total_stacks(MAX_THREADS as u32 + 1)
        .table_keep_resident(64 << 10);
    // Without that scan, keeping pages would mean clearing the whole unused stack each time.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(2 << 20);
    }
    pool
}

/// Calls are futures only so that a timer can end them, even inside a blocking WASI call.
pub fn executor() -> Result<tokio::runtime::Runtime, Failure> {
    tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(unavailable)
}

pub fn unavailable(error: impl fmt::Display) -> Failure {
    Failure::Broken(Fault::new(
        "plugins_unavailable",
        format_args!("plugins cannot run here: {error:#}"),
        "Check this process's limits on memory and threads (`ulimit -a`).",
    ))
}
