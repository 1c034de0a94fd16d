//! The command line of `intel`, `allow` and `report`.

use std::{path::PathBuf, time::Duration};

use arbitraitor_community_protocol::{Confidence, Severity};
use arbitraitor_core::{Digest, units::parse_duration};
use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};

#[derive(Subcommand)]
pub enum Intel {
    /// Retrieve the feeds, and swap in their new snapshots
    Update(Update),
    /// List the feeds, and how fresh each is
    #[command(alias = "status")]
    List,
    /// Say what the feeds know of one indicator, without using the network
    Lookup {
        /// A URL, domain, IP address, SHA-256 or package URL such as pkg:npm/name@1.0.0
        indicator: String,
    },
    /// Report an indicator to a community service, after showing what will be sent
    Submit(Submit),
    /// Verify a community service's transparency log, and that its feed follows from it
    Log {
        /// The community feed [default: the only one]
        #[arg(long, value_name = "NAME")]
        feed: Option<String>,
        /// How many of the last entries to show
        #[arg(long, value_name = "N", default_value_t = 10)]
        last: usize,
    },
}

#[derive(Args)]
pub struct Update {
    /// Only these feeds [default: all]
    #[arg(value_name = "FEED")]
    pub feeds: Vec<String>,
    /// Leave out those that were checked within their refresh interval
    #[arg(long, conflicts_with = "force")]
    pub due: bool,
    /// Retrieve each whole, and take it even if it has lost over half of its indicators
    #[arg(long)]
    pub force: bool,
    /// OpenSSF's malicious packages, whether or not that feed is configured
    #[arg(long)]
    pub ossf_malicious_packages: bool,
    /// The same, from this mirror or file (repeatable)
    // Parsed later, because clap would echo a rejected credential.
    #[arg(long, value_name = "URL")]
    pub ossf_malicious_packages_url: Vec<String>,
}

#[derive(Args)]
pub struct Submit {
    /// A URL, domain, IP address or range, SHA-256, or package URL
    pub indicator: String,
    /// How you found it
    #[arg(long, value_name = "TEXT", default_value = "cli")]
    pub source: String,
    /// A report's URL, a sample's SHA-256, or a note (repeatable)
    #[arg(long, value_name = "TEXT")]
    pub evidence: Vec<String>,
    /// Words that classify it (repeatable)
    #[arg(long = "tag", alias = "tags", value_name = "WORDS", value_delimiter = ',')]
    pub tags: Vec<String>,
    /// How much harm it does [default: medium]
    #[arg(long, value_parser = word::<Severity>())]
    pub severity: Option<Severity>,
    /// How sure you are [default: medium]
    #[arg(long, value_parser = word::<Confidence>())]
    pub confidence: Option<Confidence>,
    /// The community feed [default: the only one]
    #[arg(long, value_name = "NAME")]
    pub feed: Option<String>,
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Allow {
    /// The artifact
    #[arg(value_name = "sha256:HEX", required = true)]
    pub digest: Option<Digest>,
    /// Where it holds: `project` (this folder's project) or `user` (everywhere)
    #[arg(long, required = true, value_parser = scope)]
    pub scope: Option<Scope>,
    /// How long it lasts, such as 7d; at most a year
    #[arg(long, value_name = "TIME", required = true, value_parser = term)]
    pub expires: Option<Duration>,
    /// Why, for whoever reads the receipts
    #[arg(long, value_name = "TEXT", required = true)]
    pub reason: Option<String>,
    #[command(flatten)]
    pub output: Output,
    #[command(subcommand)]
    pub command: Option<Records>,
}

#[derive(Subcommand)]
pub enum Report {
    /// Record that a finding is wrong. Receipts then say so; no verdict changes
    FalsePositive {
        /// The finding's id, such as shell:elevation
        finding: String,
        /// Only in this artifact
        #[arg(long, value_name = "DIGEST")]
        sha256: Option<Digest>,
        /// Where it holds: `project` (this folder's project) or `user` (everywhere)
        #[arg(long, default_value = "user", value_parser = scope)]
        scope: Scope,
        /// How long it lasts; at most a year
        #[arg(long, value_name = "TIME", default_value = "90d", value_parser = term)]
        expires: Duration,
        /// Why it is wrong
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        reason: String,
        #[command(flatten)]
        output: Output,
    },
    #[command(flatten)]
    Records(Records),
}

#[derive(Subcommand)]
pub enum Records {
    /// List those that are active
    List {
        /// And those that have expired, or were revoked
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take one back
    Revoke {
        /// Its id, or its artifact's digest
        id: String,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Also write the signed receipt here
    #[arg(long, value_name = "PATH")]
    pub receipt: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Project,
    User,
}

fn scope(text: &str) -> Result<Scope, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "project" => Ok(Scope::Project),
        "user" => Ok(Scope::User),
        "org" | "organisation" | "organization" => Err(
            "one user cannot speak for others; put a rule with `sha256` in the policy that they share",
        ),
        _ => Err("expected `project` or `user`"),
    }
}

/// A bare number would be seconds elsewhere, and here one would mean days by it.
fn term(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text, Duration::ZERO)
}

fn word<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
