//! Arbitraitor's guarded retrieval.
