//! What a member's name says by itself, on any system.

use arbitraitor_knowledge::unicode::find_bidi;
use unicode_normalization::UnicodeNormalization;

use crate::hazard::Hazard;

const DOCUMENTS: [&str; 22] = [
    "pdf", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "rtf", "txt", "md", "csv", "jpg",
    "jpeg", "png", "gif", "svg", "mp3", "mp4", "avi", "mov", "wav",
];
/// Endings that run on a double click.
const PROGRAMS: [&str; 12] =
    ["exe", "scr", "com", "pif", "bat", "cmd", "lnk", "vbs", "hta", "msi", "command", "desktop"];

/// Whether the path names a place outside the folder that it is unpacked into.
pub fn escape(path: &[u8]) -> Option<(Hazard, &'static str)> {
    if is_absolute(path) {
        Some((Hazard::AbsolutePath, "The name starts at a root or a drive."))
    } else if parts(path).any(|part| part == b"..") {
        Some((Hazard::ParentPath, "The name leads to a parent folder."))
    } else {
        None
    }
}

/// Whether the name would mislead a person or a file system.
pub fn oddity(path: &[u8]) -> Option<(Hazard, &'static str)> {
    let text = String::from_utf8_lossy(path);
    if path.contains(&0) {
        Some((Hazard::AmbiguousHeader, "Most tools cut the name short at its NUL."))
    } else if find_bidi(&text).is_some() {
        Some((Hazard::Disguise, "The name has a control that reorders it on screen."))
    } else if has_false_ending(&text) {
        Some((Hazard::Disguise, "A document's ending is followed by a program's."))
    } else if has_control(path) {
        Some((Hazard::ControlCharacter, "Printing the name could forge terminal output."))
    } else if parts(path).any(|part| part != b".." && is_reserved(part)) {
        Some((Hazard::ReservedName, "On Windows it names a device, a stream or another file."))
    } else {
        None
    }
}

pub fn is_absolute(path: &[u8]) -> bool {
    let is_drive = |part: &[u8]| matches!(part, [letter, b':', ..] if letter.is_ascii_alphabetic());
    matches!(path, [b'/' | b'\\', ..]) || parts(path).next().is_some_and(is_drive)
}

pub fn has_control(path: &[u8]) -> bool {
    // macOS keeps a folder's icon in a file whose name ends in a carriage return.
    let path = path.strip_suffix(b"Icon\r").unwrap_or(path);
    String::from_utf8_lossy(path).contains(char::is_control)
}

pub fn is_document(path: &[u8]) -> bool {
    let ending = path.iter().rposition(|&byte| byte == b'.').map(|dot| &path[dot + 1..]);
    ending.is_some_and(|ending| is_among(ending, &DOCUMENTS))
}

/// What a file system that ignores case and Unicode form takes one part of a path to be.
pub fn fold(part: &[u8]) -> Vec<u8> {
    match str::from_utf8(part) {
        Ok(text) if !text.is_ascii() => {
            let folded = text.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
            folded.collect::<String>().into_bytes()
        }
        _ => part.to_ascii_lowercase(),
    }
}

pub fn with_slashes(path: &[u8]) -> Vec<u8> {
    path.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect()
}

fn parts(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|byte| matches!(byte, b'/' | b'\\')).filter(|part| !matches!(*part, b"" | b"."))
}

fn has_false_ending(path: &str) -> bool {
    let mut endings = path.rsplitn(3, '.').map(str::trim_end);
    let (Some(real), Some(shown), Some(_)) = (endings.next(), endings.next(), endings.next())
    else {
        return false;
    };
    // `Vendor.Pdf.exe` is a namespace, not an ending.
    let is_word = shown.starts_with(char::is_uppercase) && shown.contains(char::is_lowercase);
    is_among(real.as_bytes(), &PROGRAMS) && is_among(shown.as_bytes(), &DOCUMENTS) && !is_word
}

fn is_reserved(part: &[u8]) -> bool {
    let stem = part.split(|&byte| byte == b'.').next().unwrap_or_default().trim_ascii_end();
    let is_device = match stem {
        [port @ .., b'1'..=b'9'] => is_among(port, &["com", "lpt"]),
        _ => is_among(stem, &["con", "prn", "aux", "nul", "conin$", "conout$"]),
    };
    is_device || part.contains(&b':') || matches!(part, [.., b'.' | b' '])
}

fn is_among(word: &[u8], known: &[&str]) -> bool {
    known.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word))
}
