//! Embeds what `cargo arbitraitor new` writes out: the templates, which link to the SDK and the WIT
//! package, since a published crate holds only what lies in its own folder.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=templates");
    let base = fs::canonicalize("templates")?;
    let mut files = Vec::new();
    list(&base, &mut files)?;
    files.sort();
    let mut rows = String::new();
    for file in files {
        let name = file.strip_prefix(&base).map_err(io::Error::other)?;
        rows += &format!("({name:?}, include_str!({file:?})),\n");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out.join("templates.rs"), format!("&[\n{rows}]"))
}

/// Every file at or below `path`, but for editors' hidden ones.
fn list(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.is_file() {
        files.push(path.to_owned());
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().starts_with('.') {
            list(&entry.path(), files)?;
        }
    }
    Ok(())
}
