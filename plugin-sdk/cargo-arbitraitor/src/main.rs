//! `cargo arbitraitor`: builds components and signs them into a set.

#![allow(clippy::print_stderr, reason = "a build tool that prints only its own words")]

mod build;
mod builtin;
mod sources;
mod toolchain;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo", bin_name = "cargo")]
enum Cargo {
    /// Build Arbitraitor plugins
    #[command(subcommand, version)]
    Arbitraitor(Command),
}

#[derive(clap::Subcommand)]
enum Command {
    /// Rebuild the first-party set from components/, and sign it with a one-time key
    Components {
        /// Write nothing; fail unless the set is byte for byte what the sources give
        #[arg(long, conflicts_with = "only")]
        check: bool,
        /// Rebuild just these plugins, and keep the others as they are
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        only: Vec<String>,
        /// The set's folder [default: registry/builtin]
        #[arg(long, value_name = "DIR", env = "ARBITRAITOR_BUILTIN_SET")]
        set: Option<PathBuf>,
    },
}

fn main() -> anyhow::Result<()> {
    let Cargo::Arbitraitor(Command::Components { check, only, set }) = Cargo::parse();
    let workspace = sources::Workspace::around(&std::env::current_dir()?)?;
    let set = set.unwrap_or_else(|| workspace.root().join("registry/builtin"));
    if check { builtin::check(&workspace, &set) } else { builtin::update(&workspace, &set, &only) }
}
