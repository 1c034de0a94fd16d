//! Changes files wholly or not at all.
//!
//! A commit passes through three phases, and the name of its record says which:
//!
//! | Phase | What happens | What a recovery does |
//! |---|---|---|
//! | staging | each new file or tree is built under a temporary name beside its target | deletes the temporary names |
//! | swapping | each trades places with its target; both are then checked | trades them back, and goes on as for staging |
//! | committed | the old versions are deleted | goes on deleting them |
//!
//! A rollback is that same recovery, and only renames and deletes. A replaced file is a new
//! file, so its other hard links keep the old bytes; a change of mode alone is made in place.
//! Linux only, with `/proc` mounted.

#![forbid(unsafe_code)]

mod error;
mod finish;
mod flush;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod helper;
mod journal;
mod node;
pub mod path_text;
mod permission;
mod protect;
mod record;
mod stage;
mod state;
mod swap;
#[cfg(test)]
mod tests;
mod tree;

pub use error::{Error, ErrorKind};
pub use helper::client::Helper;
pub use journal::{Applied, Elevated, Journal, Recovery, recover};
pub use permission::needs_root;
pub use protect::{protected, refuses};
pub use stage::Contents;
pub use state::{Operation, State, observe, read};
