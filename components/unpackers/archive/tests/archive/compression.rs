//! Compressed files, in each codec.

use crate::build::{TAR_END, compress, crc, file, noise};
use crate::{CODECS, GZIP, XZ, ZSTD, limit, try_unpack, unpack};

#[test]
fn a_compressed_tar_gives_its_members_even_across_streams() {
    let tar = [file("a", "1"), file("b", "2"), TAR_END.to_vec()].concat();
    for codec in CODECS {
        let streams = [&tar[..100], &[], &tar[100..]].map(|part| compress(codec, part));
        let unpacked = unpack(codec, &[streams.concat(), vec![0; 8]].concat());
        assert_eq!((unpacked.listing(), unpacked.hazards()), ("a=1 b=2".into(), String::new()));
    }
}

#[test]
fn any_other_file_is_one_member_named_without_its_ending() {
    for (name, expected) in [
        ("tool.sh.gz", "tool.sh"),
        ("dir/TOOL.GZ", "TOOL"),
        ("tool.tgz", "tool.tar"),
        ("tool", "tool"),
        ("...gz", "content"),
        ("", "content"),
    ] {
        let unpacked = try_unpack(GZIP, name, &compress(GZIP, b"x")).unwrap();
        assert_eq!(unpacked.listing(), format!("{expected}=x"));
    }
}

#[test]
fn skippable_zstd_frames_are_skipped() {
    let skippable = b"\x53\x2a\x4d\x18\x02\0\0\0no".to_vec();
    let frames = [skippable.clone(), compress(ZSTD, b"1"), skippable, compress(ZSTD, b"2")];
    let unpacked = unpack(ZSTD, &frames.concat());
    assert_eq!((unpacked.listing(), unpacked.hazards()), ("file=12".into(), String::new()));
}

#[test]
fn trailing_bytes_become_a_member() {
    for codec in CODECS {
        let unpacked = unpack(codec, &[&compress(codec, b"1")[..], b"junk"].concat());
        assert_eq!(unpacked.listing(), "file=1 (unlisted data 1)=junk", "{codec}");
        assert_eq!(unpacked.hazards(), "trailing-data medium");
    }
}

#[test]
fn what_precedes_a_cut_or_a_bad_checksum_is_emitted() {
    let data = noise(140_000);
    for codec in CODECS {
        let mut bytes = compress(codec, &data);
        let cut = unpack(codec, &bytes[..bytes.len() - 3]);
        let end = bytes.len() - 2;
        bytes[end] ^= 0xff;
        for unpacked in [cut, unpack(codec, &bytes)] {
            assert_eq!(unpacked.hazards(), "malformed high", "{codec}");
            assert!(unpacked.content("file") == data, "{codec}");
        }
    }
}

#[test]
fn a_huge_window_is_a_limit() {
    assert!(limit(ZSTD, b"\x28\xb5\x2f\xfd\0\xa0\x01\0\0").contains("128 MiB"));
    let mut xz = compress(XZ, b"x");
    assert_eq!(xz[12..16], [2, 0, 0x21, 1], "the block header has one LZMA2 filter");
    xz[16] = 36;
    let checksum = crc(&xz[12..20]).to_le_bytes();
    xz[20..24].copy_from_slice(&checksum);
    assert!(limit(XZ, &xz).contains("128 MiB"));
}
