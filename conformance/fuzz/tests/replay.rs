//! Runs every target on its seeds, and on each input that once found a fault.

use std::panic::catch_unwind;

use arbitraitor_fuzz::{TARGETS, Target};

/// The other seeds are cases of their own crates' tests, which would only run twice.
const MOST_SEEDS: usize = 40;

fn targets() -> impl Iterator<Item = &'static Target> {
    TARGETS.iter().copied().flatten()
}

#[test]
fn every_target_understands_a_seed() {
    let understands = |target: &Target| {
        let seeds = target.seeds();
        seeds.iter().take(MOST_SEEDS).filter(|seed| (target.run)(seed)).count() > 0
    };
    let idle: Vec<_> = targets().filter(|it| !understands(it)).map(|it| it.name).collect();
    assert_eq!(idle, [""; 0]);
}

#[test]
fn no_kept_input_finds_its_fault_again() {
    let mut failed = Vec::new();
    for target in targets() {
        let fails = |(_, input): &(_, Vec<u8>)| catch_unwind(|| (target.run)(input)).is_err();
        failed.extend(target.kept().into_iter().filter(fails).map(|(path, _)| path));
    }
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn every_seed_file_and_kept_folder_has_a_target() {
    for folder in ["seeds", "kept"] {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            assert!(targets().any(|target| entry.file_name() == target.name), "{entry:?}");
        }
    }
}

#[test]
fn every_dictionary_has_its_code() {
    // Reading one panics at a path that has moved.
    let words: usize = targets().map(|target| target.words().len()).sum();
    assert!(words > 10_000, "{words}");
}
