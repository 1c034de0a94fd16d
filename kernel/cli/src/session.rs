//! Connects the kernel to its drivers. Every command that judges an artifact comes through here.

use std::{
    cell::OnceCell,
    fs::File,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::Instant,
};

use arbitraitor_core::{
    Error, Fault, Home,
    inspection::{Scope, own},
    inventory::Kind,
    pipeline::{Concluded, Expectations, Gate, Person, Request, Source, Task},
    policy::{self, Policy},
    provenance::Authority,
    receipt::Operation,
    text::Untrusted,
};
use arbitraitor_feeds::Snapshots;
use arbitraitor_net::{Brokers, Download, Header};
use arbitraitor_plugins::{Catalog, Host, Warm};
use arbitraitor_registry::installed::Installed;
use arbitraitor_sandbox::System;

use crate::{
    args::{Global, Judging, Reporting, Retrieving},
    config::{Config, Origin, antivirus::VENDORS},
    render::{Explanations, screen},
    requirements::{Lacks, requirements},
    sidecars::Sidecars,
    terminal::Terminal,
};

/// One invocation.
pub struct Session {
    pub global: Global,
    pub config: Config,
}

/// An invocation's flags and files, combined and ready for the kernel.
pub struct Prepared<'a> {
    pub session: &'a Session,
    pub judging: &'a Judging,
    pub reporting: &'a Reporting,
    pub home: Home,
    pub config: Config,
    pub policy: Policy,
    /// The address that the user named, and their headers for it.
    credentials: OnceCell<(url::Url, Vec<Header>)>,
}

impl Session {
    pub fn new(global: Global, mut config: Config, as_root: bool) -> Self {
        config.gate.allow_root = as_root;
        Self { global, config }
    }

    /// The same invocation, with the configuration as it is now.
    pub fn reloaded(&self) -> Result<Self, Error> {
        let config = Config::load(self.global.config.as_deref())?;
        Ok(Self::new(self.global.clone(), config, self.config.gate.allow_root))
    }

    /// Judges a request by the project's file where it was made, whatever the current folder is.
    pub fn follow(&mut self, request: &arbitraitor_core::inbox::Request) {
        self.config.project_folder = request.project_folder.clone().into();
    }

    /// Takes the store from `--cas-dir`, which must not make one where a name was mistyped.
    pub fn use_store(&mut self, folder: Option<PathBuf>) -> Result<(), Error> {
        let Some(folder) = folder else { return Ok(()) };
        let is_empty = || folder.read_dir().is_ok_and(|mut all| all.next().is_none());
        if !folder.join("objects").is_dir() && !is_empty() {
            let cause = format_args!("there is no store in {}", Untrusted::from(&*folder));
            return Err(usage("no_store", cause, "Check the path."));
        }
        self.config.store.path = folder;
        Ok(())
    }

    pub fn home(&self) -> Result<Home, Error> {
        self.config.open_home(None)
    }

    pub fn prepare<'a>(
        &'a self,
        retrieving: Option<&Retrieving>,
        judging: &'a Judging,
        reporting: &'a Reporting,
    ) -> Result<Prepared<'a>, Error> {
        let mut config = self.configured(retrieving.and_then(|it| it.max_bytes), judging)?;
        config.scope.deadline = judging.timeout.map(|timeout| Instant::now() + timeout);
        config.fetch.deadline = config.scope.deadline;
        config.scope.only =
            if judging.no_detectors { Some(Vec::new()) } else { judging.detectors.clone() };
        if let Some(names) = &mut config.scope.only {
            // Feeds are matched whichever plugins run, and `av` is the configured scanner.
            let vendor = VENDORS.into_iter().find(|it| config.plugins.daemons.contains_key(*it));
            names.retain(|name| name != "intel");
            for name in names.iter_mut().filter(|name| *name == "av") {
                let remedy = "Set `[detectors] av_vendor`, or leave `av` out.";
                *name = vendor
                    .ok_or_else(|| {
                        usage("unknown_detector", "no virus scanner is configured", remedy)
                    })?
                    .into();
            }
        }
        let folder = std::path::absolute(config.project_folder.join(".")).unwrap_or_default();
        config.gate.project_folder = folder.to_string_lossy().into_owned();
        config.prober.ca_bundle.clone_from(&config.fetch.ca_bundle);

        let policy = config.policy_with(judging.layer()?);
        Ok(Prepared {
            session: self,
            judging,
            reporting,
            home: config.open_home(judging.policy.as_deref())?,
            config,
            policy,
            credentials: OnceCell::new(),
        })
    }

    /// The configuration under the project's file, and then under these flags.
    pub fn configured(&self, max_bytes: Option<u64>, judging: &Judging) -> Result<Config, Error> {
        let mut config = self.config.in_project()?;
        if let Some(size) = max_bytes {
            config.give("fetch.max_body_size", &size.to_string(), (Origin::Flag, "--max-bytes"))?;
        }
        if let Some(time) = judging.timeout.map(|time| time.as_secs_f64().to_string()) {
            for key in ["exec.timeout", "install.timeout"] {
                config.give(key, &time, (Origin::Flag, "--timeout"))?;
            }
        }
        for path in &judging.rules {
            config.plugins.rules.push(path.clone());
            config.note("detectors.yarax_rules_path", path, (Origin::Flag, "--rules"));
        }
        Ok(config)
    }

    pub fn allows_exceptions(&self) -> bool {
        let policy = self.config.in_project().as_ref().unwrap_or(&self.config).policy_with(None);
        policy.stance(policy::Gate::Exceptions) != policy::Stance::Never
    }

    /// The id of every finding that the gate or any plugin of this user's can report.
    pub fn finding_ids(&self, home: &Home) -> Result<Vec<String>, Error> {
        let catalog =
            Catalog::survey(&self.config.plugins, home.dir(), Installed::read(home.dir())?)?;
        let ids = catalog.all().flat_map(|plugin| plugin.entry.manifest.findings.keys().cloned());
        Ok(ids.chain(own::KINDS.iter().map(|kind| kind.id.to_owned())).collect())
    }

    /// What `explain` says of each finding that the gate or an admitted plugin can report.
    pub fn explanations(&self, home: &Home) -> Result<Explanations, Error> {
        let host = Host::new(&self.config.plugins, home.dir());
        let plugins = host.catalog()?.plugins().flat_map(|plugin| &*plugin.entry.manifest.findings);
        let own = own::KINDS.iter().map(|kind| (kind.id.to_owned(), kind.explanation.into()));
        Ok(plugins.map(|(id, text)| (id.clone(), text.as_str().into())).chain(own).collect())
    }
}

impl Prepared<'_> {
    /// Makes the kernel's source from what the user typed.
    pub fn source(
        &self,
        text: &str,
        flags: &Retrieving,
    ) -> Result<(Source<'static>, Expectations), Error> {
        let source = if is_address(text) {
            let headers =
                flags.header.iter().map(|header| header.parse()).collect::<Result<_, _>>();
            let headers = headers.map_err(|error: arbitraitor_net::InvalidHeader| {
                usage(
                    "bad_header",
                    format_args!("--header is refused: {error}"),
                    "Write it as 'Name: value'.",
                )
            })?;
            if let Ok(url) = text.parse() {
                self.credentials.get_or_init(|| (url, Vec::clone(&headers)));
            }
            Source::Remote(Box::new(Download::new(text, headers, self.config.fetch.clone())?))
        } else if !flags.header.is_empty() {
            return Err(usage(
                "bad_header",
                "--header needs an address to send it to",
                "Leave it out.",
            ));
        } else if text == "-" {
            Source::Stdin(screen::stdin()?)
        } else {
            Source::File(text.into())
        };
        let required =
            requirements(&flags.verifying, &self.config.provenance, Authority::CommandLine);
        let documents = [(Kind::Sbom, &flags.describing.sbom), (Kind::Vex, &flags.describing.vex)];
        let documents = documents
            .into_iter()
            .flat_map(|(kind, places)| places.iter().map(move |place| (kind, place.clone())));
        let expect = Expectations {
            requirements: required.map_err(lacking)?,
            documents: documents.collect(),
            digest: flags.sha256,
            content_type: flags.expected_type,
            also_as: flags.content_type,
        };
        Ok((source, expect))
    }

    pub fn handle(&self, operation: Operation, task: Task<'_>) -> Result<Concluded, Error> {
        let explanations = self.explanations();
        let terminal = Terminal::new(!self.session.global.non_interactive, explanations.as_ref());
        // Mostly no other operation follows, and then the exit frees it all much sooner.
        static WARM: Mutex<Option<Warm>> = Mutex::new(None);
        let kept = || WARM.lock().unwrap_or_else(PoisonError::into_inner);
        let warm = kept().take().unwrap_or_default();
        let host = Host::new(&self.config.plugins, self.home.dir()).resuming(warm).warmed_up();
        let concluded = self.handle_with(&host, &terminal, operation, task);
        *kept() = Some(host.into_warm());
        concluded
    }

    /// The plugins. One host serves all the operations of a call, so that each is loaded once.
    pub fn host(&self) -> Host<'_> {
        Host::new(&self.config.plugins, self.home.dir()).warmed_up()
    }

    pub fn handle_with(
        &self,
        host: &Host,
        person: &dyn Person,
        operation: Operation,
        task: Task<'_>,
    ) -> Result<Concluded, Error> {
        let gate = Gate {
            home: &self.home,
            policy: &self.policy,
            plugins: host,
            feeds: &Snapshots::new(&self.config.feeds, self.home.dir(), host),
            sandbox: &System::new(),
            egress: &Brokers::new(self.config.fetch.clone(), self.config.egress.clone()),
            sidecars: &Sidecars {
                settings: match operation {
                    Operation::Scan => None,
                    Operation::Wrap => Some(self.config.fetch_as_typed()),
                    _ => Some(self.config.fetch.clone()),
                },
                source: self.credentials.get(),
            },
            probes: &self.config.prober,
            ports: &crate::commands::daemon::client::Reserver(self.home.dir()),
            person,
            settings: &self.config.gate,
        };
        gate.handle(Request {
            operation,
            task,
            scope: Scope {
                whole_graph: match operation {
                    Operation::Install
                    | Operation::Upgrade
                    | Operation::Apply
                    | Operation::Execute => self.reporting.explain,
                    _ => operation == Operation::Graph,
                },
                ..self.config.scope.clone()
            },
            audit_override: self.judging.audit_override,
            receipt_copy: self.reporting.receipt.clone(),
            statement: (self.reporting.export_intoto.clone())
                .map(|path| (path, self.reporting.intoto_predicate.unwrap_or_default())),
        })
    }

    /// The explanations, if `--explain` asks for them. A set that is refused is the kernel's to report.
    pub fn explanations(&self) -> Option<Explanations> {
        self.reporting.explain.then(|| self.session.explanations(&self.home).unwrap_or_default())
    }
}

/// The file of a receipt that the user named by its path or its id.
pub fn locate_receipt(home: &Home, name: &str) -> Result<PathBuf, Error> {
    let is_id = name.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    if is_id && File::open(name).is_err() {
        home.store().find_receipt(name)
    } else {
        Ok(Path::new(name).to_owned())
    }
}

/// Anything with a scheme is an address, so that a mistyped one is never read as a path.
pub fn is_address(text: &str) -> bool {
    text.trim_start().split_once(":/").is_some_and(|(scheme, _)| {
        !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')
    })
}

/// The error for provenance flags that do not add up.
pub fn lacking(Lacks(given, needs): Lacks) -> Error {
    let flag = |key: &str| format!("--{}", key.replace('_', "-"));
    let words = needs.split('`').enumerate();
    let needs: String =
        words.map(|(at, it)| if at % 2 == 1 { flag(it) } else { it.into() }).collect();
    usage(
        "bad_provenance",
        format_args!("{} needs {needs}", flag(given)),
        "Give what it needs, or leave it out.",
    )
}

pub fn usage(
    name: &'static str,
    cause: impl std::fmt::Display,
    remedy: impl std::fmt::Display,
) -> Error {
    Error::Usage(Fault::new(name, cause, remedy))
}
