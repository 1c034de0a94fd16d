//! libFuzzer, for the target that `FUZZ_TARGET` names. With none, it lists them.

#![no_main]

mod mutator;

use std::{env, fs, path::PathBuf, process, sync::LazyLock};

use arbitraitor_fuzz::{TARGETS, Target};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

static TARGET: LazyLock<&Target> = LazyLock::new(chosen);
static WORDS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| TARGET.words());

fuzz_target!(init: sow(), |input: &[u8]| {
    (TARGET.run)(input);
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut input = mutator::mutate(&data[..size], most, &WORDS, seed);
    input.truncate(most.min(data.len()));
    data[..input.len()].copy_from_slice(&input);
    input.len()
});

#[allow(clippy::print_stdout, reason = "the list is its output")]
fn chosen() -> &'static Target {
    let mut targets = TARGETS.iter().copied().flatten();
    let Ok(name) = env::var("FUZZ_TARGET") else {
        targets.for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    targets.find(|target| target.name == name).expect("FUZZ_TARGET names a target")
}

/// Writes the seeds into the folder that `FUZZ_CORPUS` names, before libFuzzer reads it.
fn sow() {
    let kept = TARGET.kept().into_iter().map(|(_, input)| input);
    let Some(folder) = env::var_os("FUZZ_CORPUS").map(PathBuf::from) else { return };
    for (number, seed) in TARGET.seeds().into_iter().chain(kept).enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).expect("a folder for the corpus");
    }
}
