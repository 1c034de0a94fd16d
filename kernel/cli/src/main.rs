//! A gate that replaces curl | sh: retrieve once, inspect, approve, run, sign a receipt.
fn main() {}
