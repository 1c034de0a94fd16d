//! The commands that give a verdict, and are over in a few milliseconds.

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use super::{Arguments, Command, Format, Global, SourceFlags};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Looking {
    /// Retrieve an artifact and report what it does
    Inspect {
        /// An address, a path, or - for standard input
        #[arg(value_name = "SRC")]
        source: String,
        /// Run the detectors of native binaries as well
        #[arg(long, conflicts_with = "content_type")]
        native: bool,
        /// `json` means --json
        #[arg(short, long, value_name = "FORMAT", group = "form")]
        output: Option<Format>,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Report what a local file or standard input does, without using the network
    Scan {
        /// A path, or - for standard input
        #[arg(required_unless_present = "stdin")]
        file: Option<String>,
        /// Read standard input
        #[arg(long, conflicts_with = "file")]
        stdin: bool,
        /// Write the bytes to standard output if the verdict is pass
        #[arg(long)]
        emit_on_pass: bool,
        /// `json` means --json
        #[arg(short, long, value_name = "FORMAT", group = "form")]
        output: Option<Format>,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Draw the tree of an artifact's members and decoded payloads
    Graph {
        /// An address, a path, or - for standard input
        #[arg(value_name = "SRC")]
        source: String,
        #[command(flatten)]
        flags: SourceFlags,
    },
    /// Show what a new version does that the old one did not
    Diff {
        /// The old version's address or path
        old: String,
        /// The new one's; --sha256, --header, --receipt and provenance apply to it alone
        new: String,
        #[command(flatten)]
        flags: SourceFlags,
    },
}

#[derive(Parser)]
struct Quick {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Looking,
}

/// Parses one of these commands without building all the others, which takes a twentieth of a
/// scan. Whatever is wrong is left for the whole command line to explain.
pub fn parse_alone(words: &[OsString]) -> Option<Arguments> {
    words.get(1)?.to_str().filter(|name| Looking::has_subcommand(name))?;
    let Quick { global, command } = Quick::try_parse_from(words).ok()?;
    Some(Arguments { global, command: Command::Looking(command) })
}
