//! Sigstore bundles: keyed ones by the real cosign, and keyless ones by an instance of our own.

mod keyed;
mod keyless;

use std::collections::BTreeMap;

use crate::support::*;

/// Names and contents. They are slow to make, so each kind is made once for all its tests.
type Files = BTreeMap<String, String>;

/// A user with `a.sh` and a copy of `files`.
fn user_with(files: &Files) -> User {
    let user = User::with_config(LOOPBACK);
    user.write("a.sh", PASS);
    for (name, contents) in files {
        user.write(name, contents);
    }
    user
}
