//! Who vouches for an artifact.

pub mod verifier;
