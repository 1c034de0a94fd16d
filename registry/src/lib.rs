//! The signed plugin set format, and Arbitraitor's first-party set.
