//! Runs Arbitraitor's components in Wasmtime.
