//! Seeded properties: contents survive, and no damage panics or goes unreported.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::build::{Zipped, compress, entry, file, header, noise, pax, zip};
use crate::{CODECS, GZIP, TAR, ZIP, try_unpack, unpack};

fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let sparse = pax(&[("GNU.sparse.size", "6"), ("GNU.sparse.map", "1,2")]);
    let tar = [sparse, file("a", "xy"), header(b'2', "l", "a", 0, 0)].concat();
    let zipped =
        zip(&[0, 8, 93].map(|method| Zipped::new(&format!("m{method}"), method, &noise(40))));
    let compressed = CODECS.map(|codec| (codec, compress(codec, &tar)));
    [(TAR, tar), (ZIP, zipped)].into_iter().chain(compressed).collect()
}

static SAMPLES: std::sync::LazyLock<Vec<(&str, Vec<u8>)>> = std::sync::LazyLock::new(samples);

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn contents_survive(files in vec(vec(any::<u8>(), 0..1100), 1..4)) {
        let named = || files.iter().enumerate().map(|(n, data)| (format!("f{n}"), data));
        let tar: Vec<_> = named().flat_map(|(name, data)| entry(b'0', &name, 0, data)).collect();
        let zipped: Vec<_> = named().map(|(name, data)| Zipped::new(&name, 8, data)).collect();
        for unpacked in [unpack(GZIP, &compress(GZIP, &tar)), unpack(ZIP, &zip(&zipped))] {
            prop_assert_eq!(unpacked.hazards(), "");
            let contents: Vec<_> = unpacked.0.members.into_iter().map(|(_, data)| data).collect();
            prop_assert_eq!(&contents, &files);
        }
    }

    #[test]
    fn damaged_input_unpacks_the_same_way_twice(edits in vec(any::<(Index, u8)>(), 1..5)) {
        for (content_type, sample) in SAMPLES.iter() {
            let mut bytes = sample.clone();
            for (at, byte) in &edits {
                *at.get_mut(&mut bytes) = *byte;
            }
            let run = || try_unpack(content_type, "f", &bytes).map(|u| (u.0.members, u.0.hazards));
            prop_assert_eq!(run(), run());
        }
    }

    #[test]
    fn a_cut_is_always_reported(at in any::<Index>()) {
        // A plain tar may end at any header.
        for (content_type, sample) in SAMPLES.iter().filter(|(kind, _)| *kind != TAR) {
            let hazards = unpack(content_type, &sample[..at.index(sample.len())]).hazards();
            prop_assert!(hazards.contains("malformed high"), "{content_type}: {hazards}");
        }
    }
}
