//! Writing outside the gate's own folders.

mod destination;
pub mod marks;

pub use destination::{Destination, Replace};
