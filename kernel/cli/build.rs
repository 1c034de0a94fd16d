//! Links a release build for a quick start, as far as this machine's linker allows.

use std::{env, error::Error, fs, path::Path, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=start.ld");
    let is_native = env::var("TARGET")? == env::var("HOST")?;
    if env::var("PROFILE")? != "release" || !cfg!(target_os = "linux") || !is_native {
        return Ok(());
    }
    // A scan runs a tenth of the code. Left where it falls, that is spread over most of the file,
    // and takes Linux about as long to map as it takes to run.
    let order = format!("-T{}/start.ld", env::var("CARGO_MANIFEST_DIR")?);
    if works(&format!("-Clink-arg={order}"))? {
        println!("cargo::rustc-link-arg-bins={order}");
    }
    // The unwinder is all that a shared libgcc would be loaded for.
    let unwinder = "static:-bundle,+whole-archive=gcc_eh";
    if cfg!(target_env = "gnu") && works(&format!("-l{unwinder}"))? {
        println!("cargo::rustc-link-lib={unwinder}");
    }
    Ok(())
}

/// Whether a program that is built with `flag` can run, and unwind.
fn works(flag: &str) -> Result<bool, Box<dyn Error>> {
    let program = Path::new(&env::var("OUT_DIR")?).join("probe");
    let source = program.with_extension("rs");
    fs::write(&source, "fn main() { std::panic::catch_unwind(|| panic!()).unwrap_err(); }")?;
    let mut build = Command::new(env::var("RUSTC")?);
    build
        .args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split('\x1f').filter(|flag| !flag.is_empty()))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(flag)
        .args([&source, Path::new("-o"), &program]);
    let succeeds = |command: &mut Command| command.output().is_ok_and(|it| it.status.success());
    Ok(succeeds(&mut build) && succeeds(&mut Command::new(program)))
}
