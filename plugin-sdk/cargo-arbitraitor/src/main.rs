//! Builds Arbitraitor components and signs them into a set.
fn main() {}
