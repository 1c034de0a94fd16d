//! Embeds the first-party set, or the one that `ARBITRAITOR_BUILTIN_SET` names.

use std::{env, fmt::Write as _, fs, io, path::PathBuf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=ARBITRAITOR_BUILTIN_SET");
    if env::var_os("CARGO_FEATURE_BUILTIN").is_none() {
        return Ok(());
    }
    let set = PathBuf::from(env::var_os("ARBITRAITOR_BUILTIN_SET").unwrap_or("builtin".into()));
    println!("cargo::rerun-if-changed={}", set.display());
    let missing =
        |error: io::Error| format!("no set in {}: {error}; run `cargo components`", set.display());

    let mut names = vec!["index.json".to_owned(), "index.json.minisig".into(), "key.pub".into()];
    for blob in fs::read_dir(set.join("blobs/sha256")).map_err(missing)? {
        names.push(format!("blobs/sha256/{}", blob?.file_name().display()));
    }
    names.sort();
    let mut table = String::from("&[\n");
    for name in names {
        let path = set.join(&name).canonicalize().map_err(missing)?;
        writeln!(table, "({name:?}, include_bytes!({path:?})),")?;
    }
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("builtin.rs"), table + "]")?;
    Ok(())
}
