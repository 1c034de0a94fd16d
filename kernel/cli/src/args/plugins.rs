//! The commands that extend the gate.

use std::path::PathBuf;

use arbitraitor_core::Digest;
use clap::{Args, Subcommand};

#[derive(Args)]
#[command(arg_required_else_help = true)]
pub struct WithJson<Command: Subcommand> {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Plugin {
    /// List the built-in, installed and local plugins
    List,
    /// Show who signed a plugin, and what it may do
    #[command(visible_alias = "inspect")]
    Info {
        /// Its name, or REGISTRY/NAME for what a registry offers now
        name: String,
    },
    /// Find plugins in your registries
    Search {
        /// Part of a name or description [default: list them all]
        query: Option<String>,
    },
    /// Download plugins from a registry; they stay off until enabled
    Install {
        /// A name, or REGISTRY/NAME
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Fetch new versions, expiries and revocations; asks if a plugin wants more
    Update {
        /// The plugins to update
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Every installed plugin, as when none is named
        #[arg(long, conflicts_with = "names")]
        all: bool,
        /// Answer yes for the new version with this digest, which a refusal names (repeatable)
        #[arg(long, value_name = "DIGEST")]
        approve: Vec<Digest>,
    },
    /// Switch plugins on
    Enable {
        /// Their names
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Switch plugins off
    Disable {
        /// Their names
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Trust one exact plugin, or the signer of a registry
    Trust {
        /// A plugin's trust digest (sha256:...), or a registry's key or its file
        #[arg(value_name = "DIGEST_OR_KEY")]
        subject: String,
        /// Take that trust back
        #[arg(long)]
        withdraw: bool,
    },
    /// Look for unsigned plugins in your plugin folders
    Discover,
    /// Call each plugin that may run, and report those that fail
    Doctor,
    /// Compile plugins now, so that their first use does not wait
    Compile {
        /// Their names [default: all that are on; with --into, all that are built in]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Write the code here, for a package to install as lib/arbitraitor/compiled
        #[arg(long, value_name = "DIR")]
        into: Option<PathBuf>,
    },
    /// Uninstall plugins, and forget the trust in them
    Remove {
        /// Their names
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
}

#[derive(Subcommand)]
pub enum Registry {
    /// Check a signed plugin set, and remember where it is and who signs it
    Add(AddRegistry),
    /// List your registries
    List,
    /// Forget a registry, and uninstall its plugins
    Remove {
        /// Your name for it
        name: String,
    },
}

#[derive(Args)]
pub struct AddRegistry {
    /// Your name for it
    pub name: String,
    /// A folder, https://HOST/PATH or oci://HOST/REPOSITORY[:TAG]
    pub location: String,
    #[command(flatten)]
    pub signers: Signers,
    /// Trust its signers, and run its plugins in place of the built-in ones
    #[arg(long)]
    pub replace_builtin: bool,
}

#[derive(Args)]
pub struct Signers {
    /// A signer's minisign public key, or its file (repeatable)
    #[arg(long = "key", value_name = "KEY", required = true)]
    pub keys: Vec<String>,
    /// How many of those keys must have signed
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub threshold: usize,
}

#[derive(Subcommand)]
pub enum Update {
    /// Check a signed manifest, such as a set's index.json: exit 0 or 32
    Verify {
        /// Its file
        manifest: PathBuf,
        /// Its signature [default: MANIFEST.minisig, then with .minisig as its extension]
        #[arg(long, value_name = "FILE")]
        signature: Option<PathBuf>,
        #[command(flatten)]
        signers: Signers,
    },
}
