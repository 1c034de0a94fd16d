//! Lets the targets in conformance/fuzz reach a commit's record. None is ever acted on.

use std::{fs, path::Path};

use crate::record::{Folder, Phase};

/// Reads `stored` as the record in the empty `folder`, and says whether it is one.
///
/// # Panics
///
/// If its trees lose an operation, or it reads differently once written and given to `damage`.
pub fn record(stored: &[u8], folder: &Path, damage: impl Fn(&Path)) -> bool {
    let folder = Folder::lock(folder, true).ok().flatten().expect("a folder");
    let file = folder.path.join("staging");
    fs::write(&file, stored).expect("room");
    let Ok(record) = folder.read(Phase::Staging) else { return false };
    assert!(record.trees().flat_map(|(tree, _)| tree.0).eq(&record.operations));
    // The gate's own ids are digits, and stand on the first line.
    if record.id.contains('\n') {
        return false;
    }
    folder.write(&record).expect("room");
    damage(&file);
    let again = folder.read(Phase::Staging).expect("it has a copy");
    assert_eq!(serde_json::json!(again), serde_json::json!(record));
    true
}
