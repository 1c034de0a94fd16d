//! Files of other crates, compiled here as they stand.
//!
//! Each is private to its crate, and most of those crates would bring Wasmtime with them. Where a
//! file names a neighbour that cannot come along, the little that it needs is in `stand_ins`.

#![allow(dead_code, unused_imports, reason = "only their parsers are called")]
#![allow(clippy::unwrap_used, reason = "two of them are tests' helpers")]

#[path = "../../../../kernel/drivers/sandbox/src/linux/contain/accounts.rs"]
pub mod accounts;
#[path = "../../../../components/unpackers/archive/tests/archive/build.rs"]
pub mod archives;
#[path = "../../../../registry/hosting/src/challenge.rs"]
pub mod challenge;
#[path = "../../../../components/detectors/clamav/src/clamd.rs"]
pub mod clamd;
pub mod cli;
#[path = "../../../../registry/hosting/src/credentials.rs"]
pub mod credentials;
#[path = "../../../../kernel/drivers/feeds/src/feed.rs"]
pub mod feed;
#[path = "../../../../kernel/drivers/sandbox/src/linux/gate/filter.rs"]
pub mod filter;
#[path = "../../../../registry/community/src/flags.rs"]
pub mod flags;
#[path = "../../../../kernel/drivers/plugins/src/intelligence/types.rs"]
pub mod intelligence;
#[path = "../../../../kernel/drivers/feeds/src/keys.rs"]
pub mod keys;
#[path = "../../../../kernel/drivers/sandbox/src/linux/contain/mount_table.rs"]
pub mod mount_table;
#[path = "../../../../kernel/drivers/feeds/src/normal.rs"]
pub mod normal;
#[path = "../../../../kernel/drivers/plugins/src/wrapper/origin.rs"]
pub mod origin;
#[path = "../../../../kernel/drivers/net/src/probe/owner.rs"]
pub mod owner;
#[path = "../../../../components/detectors/binary/tests/binary/build.rs"]
pub mod programs;
#[path = "../../../../components/detectors/yara/src/text.rs"]
pub mod rule_text;
#[path = "../../../../kernel/drivers/feeds/src/secret.rs"]
pub mod secret;
#[path = "../../../../components/detectors/clamav/src/signatures.rs"]
pub mod signatures;
pub mod stand_ins;
#[path = "../../../../kernel/drivers/plugins/src/subprocess/protocol.rs"]
pub mod subprocess;
#[path = "../../../../kernel/drivers/feeds/src/table/mod.rs"]
pub mod table;

use stand_ins::{
    BZIP2, GZIP, XZ, ZSTD,
    wrapper::{Destination, Invocation, Named, Part, Plan, Translation},
};
