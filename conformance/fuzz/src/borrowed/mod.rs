//! Files of other crates, compiled here as they stand.
//!
//! Each is private to its crate, and most of those crates would bring Wasmtime with them. Where a
//! file names a neighbour that cannot come along, the little that it needs is declared here.

#![allow(dead_code, reason = "only their parsers are called")]
#![allow(clippy::unwrap_used, reason = "two of them are tests' helpers")]

#[path = "../../../../components/unpackers/archive/tests/archive/build.rs"]
pub mod archives;
#[path = "../../../../kernel/cli/src/commands/shims/block.rs"]
pub mod block;
#[path = "../../../../registry/hosting/src/challenge.rs"]
pub mod challenge;
#[path = "../../../../components/detectors/clamav/src/clamd.rs"]
pub mod clamd;
#[path = "../../../../kernel/drivers/sandbox/src/linux/gate/filter.rs"]
pub mod filter;
#[path = "../../../../registry/community/src/flags.rs"]
pub mod flags;
pub mod intelligence;
#[path = "../../../../kernel/drivers/feeds/src/keys.rs"]
pub mod keys;
#[path = "../../../../kernel/cli/src/commands/wrap/naming.rs"]
pub mod naming;
#[path = "../../../../kernel/drivers/feeds/src/normal.rs"]
pub mod normal;
#[path = "../../../../kernel/drivers/plugins/src/wrapper/origin.rs"]
pub mod origin;
#[path = "../../../../components/detectors/binary/tests/binary/build.rs"]
pub mod programs;
#[path = "../../../../components/detectors/yara/src/text.rs"]
pub mod rule_text;
#[path = "../../../../kernel/drivers/feeds/src/secret.rs"]
pub mod secret;
#[path = "../../../../components/detectors/clamav/src/signatures.rs"]
pub mod signatures;
#[path = "../../../../kernel/drivers/plugins/src/subprocess/protocol.rs"]
pub mod subprocess;
#[path = "../../../../kernel/drivers/feeds/src/table/mod.rs"]
pub mod table;
#[path = "../../../../kernel/cli/src/commands/wrap/text.rs"]
pub mod write_out;

use arbitraitor_sdk::wrapper::{Destination, Part, Plan, Translation};

pub const GZIP: &str = "application/gzip";
pub const BZIP2: &str = "application/x-bzip2";
pub const XZ: &str = "application/x-xz";
pub const ZSTD: &str = "application/zstd";

type Named = Vec<(String, String)>;

pub struct Invocation {
    pub arguments: Vec<String>,
    pub variables: Named,
    pub files: Vec<(String, Option<Vec<u8>>)>,
}

pub mod plan {
    pub struct How {
        pub decodes_name: bool,
        pub named_by_final_url: bool,
        pub named_by_disposition: bool,
        pub indent: Option<String>,
        pub last_hop_only: bool,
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
