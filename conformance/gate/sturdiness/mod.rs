//! The gate keeps its promises under kills, full disks and damage, and at its limits.

mod damage;
mod limits;
mod soak;
