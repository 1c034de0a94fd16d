//! Mediated execution on Linux.

mod channel;
mod confine;
mod failure;
mod gate;
mod supervisor;
mod support;

use arbitraitor_core::execution::{Confinement, Controls};
pub use gate::run;
pub use supervisor::enter_if_supervisor;

pub fn probe(confinement: &Confinement) -> Controls {
    support::Support::probe(confinement).controls(confinement.network)
}
