//! The evaluation that the Python and JavaScript detectors share.
//!
//! A detector supplies a [`Language`]: a way to lower its syntax into the small [`tree`], and
//! tables that say which [`Action`] each library call performs. [`inspect`] does the rest. It
//! runs the tree on partly known values, follows data from sources to sinks, and reports by the
//! [`Rule`]s. Nothing is ever really executed.

mod actions;
mod builder;
mod disguise;
mod inspect;
mod language;
mod machine;
mod recorder;
mod rules;
mod sniff;
mod taint;
pub mod tree;
mod value;

pub use builder::Builder;
pub use inspect::inspect;
pub use language::{Action, Codec, Known, Language, Source};
pub use rules::Rule;
pub use sniff::{starts_like_expression, starts_like_used_literal};
