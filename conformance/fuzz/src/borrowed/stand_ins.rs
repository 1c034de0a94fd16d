//! What the borrowed files name of neighbours that cannot come along.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use arbitraitor_registry::{Location, Trust};

pub const GZIP: &str = "application/gzip";
pub const BZIP2: &str = "application/x-bzip2";
pub const XZ: &str = "application/x-xz";
pub const ZSTD: &str = "application/zstd";

/// The plugin driver's, which the configuration only fills in.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub sets: Vec<SetSource>,
    pub enabled: bool,
    pub registries_may_replace: bool,
    pub disabled: Vec<String>,
    pub values: Vec<(String, String)>,
    pub caps: BTreeMap<String, u64>,
    pub choices: Vec<Choice>,
    pub paths: Vec<PathBuf>,
    pub rules: Vec<PathBuf>,
    pub daemons: BTreeMap<String, Daemon>,
    pub allowed_programs: Option<Vec<PathBuf>>,
    pub overrides: Overrides,
    pub allow_random: bool,
    pub cache: PathBuf,
    pub packaged: Option<Packaged>,
    pub store: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct SetSource {
    pub location: Location,
    pub signers: Trust,
    pub trusted: bool,
    pub replaces_builtin: bool,
}

#[derive(Debug, Clone)]
pub struct Choice {
    pub plugin: String,
    pub name: String,
    pub value: String,
}

#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub memory: Option<u64>,
    pub fuel: Option<u64>,
    pub time: Option<Duration>,
}

#[derive(Debug, Clone)]
pub enum Daemon {
    Path(PathBuf),
    Port(SocketAddr),
}

#[derive(Debug, Clone)]
pub enum Packaged {}

impl Settings {
    pub fn new(cache: PathBuf) -> Self {
        Self { cache, ..Self::default() }
    }
}

impl Daemon {
    pub fn path(&self) -> Option<&Path> {
        unreachable!("no target opens a home")
    }
}

impl Packaged {
    pub fn of_this_program() -> Option<Self> {
        None
    }

    pub fn folder(&self) -> &Path {
        match *self {}
    }
}

/// The plugins' side of a plan, which has the same fields as the driver's.
pub mod wrapper {
    pub use arbitraitor_sdk::wrapper::{
        Destination, Output, Part, Plan, Request, Source, Translation,
    };

    pub type Named = Vec<(String, String)>;

    pub struct Invocation {
        pub arguments: Vec<String>,
        pub variables: Named,
        pub files: Vec<(String, Option<Vec<u8>>)>,
    }
}

pub mod convert {
    use arbitraitor_core::{plugins::Failure, text::Untrusted};

    pub fn declared(_: &arbitraitor_registry::Manifest, id: String) -> Result<Untrusted, Failure> {
        Ok(id.into())
    }
}

pub mod instance {
    pub const MAX_RESULTS: usize = 1 << 20;
}

pub mod session {
    use std::fmt::Display;

    use arbitraitor_core::{Error, Fault};

    pub fn is_address(text: &str) -> bool {
        text.trim_start().split_once(":/").is_some_and(|(scheme, _)| {
            !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')
        })
    }

    pub fn usage(name: &'static str, cause: impl Display, remedy: impl Display) -> Error {
        Error::Usage(Fault::new(name, cause, remedy))
    }
}

pub mod render {
    pub struct Page;

    impl Page {
        pub fn of_lines(_: &str) -> Self {
            unreachable!("no target starts the log")
        }

        pub fn to_stderr(&self) {}
    }

    pub mod screen {
        use std::fs::File;

        use arbitraitor_core::Error;

        pub fn stdin() -> Result<File, Error> {
            unreachable!("no target carries a plan out")
        }

        pub fn outputs() -> Result<(File, File), Error> {
            unreachable!("no target carries a plan out")
        }
    }
}
