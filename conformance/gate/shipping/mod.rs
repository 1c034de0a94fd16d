//! What users are given: the tarball, the Debian package and the action for GitHub.

mod action;
mod packages;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::support::*;

const PROGRAMS: &str = "curl dpkg dpkg-shlibdeps strip";

/// The release's file whose name ends so. The release is made once, from the binaries under test.
fn released(ending: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("release");
        let _ = fs::remove_dir_all(&folder);
        let built = Path::new(env!("CARGO_BIN_EXE_arbitraitor")).parent().unwrap();
        let mut script = Command::new(checkout(".ci/ship/packages"));
        script.arg("--quick").args([built, &folder]);
        script.env("MAINTAINER", "A <a@test.invalid>").env("SOURCE_DATE_EPOCH", "1700000000");
        Ran::of(&mut script).exits(0);
        folder
    });
    let mut files = fs::read_dir(&*FOLDER).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.to_str().unwrap().ends_with(ending)).unwrap()
}
