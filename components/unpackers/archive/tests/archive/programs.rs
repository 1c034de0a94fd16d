//! Archives written by the usual programs unpack to what went in, with no hazard.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::process::Command;

use crate::{BZIP2, GZIP, TAR, XZ, ZIP, ZSTD, unpack};

const CASES: [(&str, &str, &str); 12] = [
    ("tar", TAR, "tar -c --format=gnu --sparse d"),
    ("tar", TAR, "tar -c --format=pax --sparse --sparse-version=0.0 d"),
    ("tar", TAR, "tar -c --format=pax --sparse --sparse-version=0.1 d"),
    ("tar", TAR, "tar -c --format=pax --sparse --sparse-version=1.0 d"),
    ("tar", TAR, "tar -c --format=gnu --label=volume --listed-incremental=state d"),
    ("gzip", GZIP, "tar -c d | gzip"),
    ("xz", XZ, "tar -c d | xz -1 --block-size=300000 --check=sha256"),
    ("bzip2", BZIP2, "tar -c d | bzip2 -1"),
    ("zstd", ZSTD, "tar -c d | zstd --long=27"),
    ("zip", ZIP, "zip -qr - d | cat"),
    ("zip", ZIP, "zip -qry -fz z.zip d && cat z.zip"),
    ("zip", ZIP, "zip -qry -0 s.zip d && cat s.zip"),
];

#[test]
#[cfg(target_os = "linux")]
fn real_writers_round_trip() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let long = format!("d/{}", "é".repeat(100));
    fs::create_dir(path("d")).unwrap();
    fs::write(path(&long), "long").unwrap();
    std::os::unix::fs::symlink(&long[2..], path("d/link")).unwrap();
    let mut sparse = File::create(path("d/sparse")).unwrap();
    for piece in 1..30 {
        sparse.seek(SeekFrom::Start(piece * 16_384)).unwrap();
        sparse.write_all(b"piece").unwrap();
    }
    sparse.set_len(600_000).unwrap();

    for (program, content_type, line) in CASES {
        if Command::new(program).arg("--help").output().is_err() {
            assert!(std::env::var_os("CI").is_none(), "{program} is not installed");
            eprintln!("skipped, because {program} is not installed: {line}");
            continue;
        }
        let written = Command::new("sh").args(["-c", line]).current_dir(&folder).output().unwrap();
        assert!(written.status.success(), "{line}");
        let unpacked = unpack(content_type, &written.stdout);
        assert_eq!(unpacked.hazards(), "", "{line}");
        assert_eq!(unpacked.0.members.len(), 4, "{line}");
        assert_eq!(unpacked.content(&long), b"long", "{line}");
        assert!(unpacked.content("d/sparse") == fs::read(path("d/sparse")).unwrap(), "{line}");
    }
}
