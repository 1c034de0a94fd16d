//! What script detectors know that does not depend on the language.
//!
//! Every function is pure, takes time linear in its input, and accepts any input. A detector may
//! leave a placeholder such as `${name}` where part of a path or address is unknown.

pub mod glob;
pub mod path;
pub mod payload;
pub mod program;
pub mod schedule;
pub mod secret;
pub mod text;
pub mod unicode;
pub mod url;
