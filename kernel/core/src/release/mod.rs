//! Writing outside the gate's own folders.

mod destination;
pub mod marks;
mod tree;

pub use destination::{Destination, Replace};
pub use tree::TreeDestination;
