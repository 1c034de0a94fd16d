//! Reads Linux's table of mounts.

use std::{ffi::OsString, fs, io, os::unix::ffi::OsStringExt, path::PathBuf};

/// Every mount point that this process can see.
pub fn points() -> io::Result<Vec<PathBuf>> {
    fs::read("/proc/self/mountinfo").map(|table| points_in(&table))
}

pub fn points_in(table: &[u8]) -> Vec<PathBuf> {
    let rows = table.split(|&byte| byte == b'\n');
    rows.filter_map(|row| row.split(|&byte| byte == b' ').nth(4)).map(unescape).collect()
}

/// The kernel writes blanks and backslashes as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte: u8, digit| (byte << 3) | (digit & 7)));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}
