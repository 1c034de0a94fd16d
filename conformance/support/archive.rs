//! Archives built in memory, with names that an archiver would refuse.

use std::io::{Cursor, Write as _};

use flate2::{Compression, write::GzEncoder};
pub use tar::EntryType;

/// Each entry is a name, a type, and its contents or its link's target.
pub fn tar(entries: &[(&str, EntryType, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, data) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(if data.starts_with(b"#!") { 0o755 } else { 0o644 });
        let contents = if kind.is_file() { data } else { &[] };
        if !kind.is_file() {
            header.as_old_mut().linkname[..data.len()].copy_from_slice(data);
        }
        header.set_size(contents.len() as u64);
        header.set_cksum();
        builder.append(&header, contents).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn tar_gz(name: &str, contents: &[u8]) -> Vec<u8> {
    gzip(&tar(&[(name, EntryType::Regular, contents)]))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(name: &str, contents: &[u8]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    writer.write_all(contents).unwrap();
    writer.finish().unwrap().into_inner()
}
