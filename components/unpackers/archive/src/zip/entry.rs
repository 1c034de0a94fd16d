//! Turns one zip entry into a member.

use std::io::{self, BufRead, Read};

use super::record::{Record, STORED};
use crate::compression::{Codec, Decoder};
use crate::error::damage;
use crate::hazard::Hazard;
use crate::name;
use crate::output::{Entry, Kind, MAX_NAME, Output};
use crate::source::Source;

/// Leaves `data` after the bytes that were used. Damage spoils only this entry.
pub fn unpack(record: &Record, data: &mut Source, output: &mut Output) -> io::Result<()> {
    check_names(record, output);
    let codec = match record.method {
        _ if record.encrypted => {
            return skip(record, data, Hazard::Encrypted, "It needs a password.", output);
        }
        STORED => None,
        _ if data.unread().is_empty() && record.size == 0 => None,
        8 => Some(Codec::Deflate),
        12 => Some(Codec::Bzip2),
        20 | 93 => Some(Codec::Zstd),
        95 => Some(Codec::Xz),
        method => {
            let why = format!("It is compressed with zip method {method}.");
            return skip(record, data, Hazard::UnsupportedMethod, &why, output);
        }
    };
    let result = match codec {
        Some(codec) => emit(record, &mut Decoder::new(codec, data, record.size), output),
        None => emit(record, data, output),
    };
    output.survive(result)
}

/// A second name may re-encode the first, and nothing more.
fn check_names(record: &Record, output: &mut Output) {
    let (plain, best) = (&record.name, record.best_name());
    if plain == best {
        return;
    }
    output.check_escape(plain);
    let depth = |name: &[u8]| name.iter().filter(|&&byte| byte == b'/').count();
    if best.is_ascii() || depth(plain) != depth(best) {
        output.hazard(Hazard::AmbiguousHeader, best, "An extra field renames it.");
    }
}

fn skip(
    record: &Record,
    data: &mut Source,
    hazard: Hazard,
    why: &str,
    output: &mut Output,
) -> io::Result<()> {
    output.hazard(hazard, record.best_name(), why);
    data.skip(record.stored_size);
    output.check(Entry { mode: record.mode, ..Entry::file(record.best_name().to_vec()) }).map(drop)
}

fn emit(record: &Record, content: &mut impl BufRead, output: &mut Output) -> io::Result<()> {
    let (path, mode) = (name::with_slashes(record.best_name()), record.mode);
    let mut crc = flate2::Crc::new();
    let size = if mode >> 12 == 0o12 {
        let mut target = Vec::new();
        let read = content.take(MAX_NAME as u64 + 1).read_to_end(&mut target);
        crc.update(&target);
        // Its backslashes stay: on Unix they make no folders for the target to climb out of.
        let path = record.best_name().to_vec();
        output.begin(Entry { path, kind: Kind::Symlink(target), mode })?;
        read? as u64
    } else {
        let is_empty = content.fill_buf().map(<[u8]>::is_empty);
        let kind = kind(&path, mode, matches!(is_empty, Ok(true)), output);
        output.begin(Entry { path, kind, mode })?;
        is_empty?;
        output.copy_with(content, |bytes| crc.update(bytes))?
    };
    // A streamed entry that the directory does not list has nothing to compare with.
    let is_unstated = record.streamed && record.stored_size == 0;
    if !is_unstated && (size != record.size || crc.sum() != record.crc) {
        return Err(damage("a zip entry's size or checksum is wrong"));
    }
    Ok(())
}

/// Whatever has content is a file, so that the content is inspected and counted.
fn kind(path: &[u8], mode: u32, is_empty: bool, output: &mut Output) -> Kind {
    let is_device = matches!(mode >> 12, 0o02 | 0o06);
    let is_directory = path.ends_with(b"/") || mode >> 12 == 0o04;
    match (is_empty, is_device, is_directory) {
        (true, true, _) => return Kind::Device,
        (true, _, true) => return Kind::Directory,
        (false, true, _) => output.hazard(Hazard::Device, path, "It is marked as a device."),
        (false, _, true) => output.hazard(Hazard::AmbiguousHeader, path, "A folder has data."),
        _ => {}
    }
    Kind::File
}
