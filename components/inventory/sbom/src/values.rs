//! The small syntaxes that the formats share.

use crate::flaw::{Checked, Flaw};
use crate::tree::Node;

/// Whether it is an RFC 3339 date and time.
pub fn is_date(text: &str) -> bool {
    let Some((start, rest)) = text.split_at_checked(19) else { return false };
    let digit = |c: char| c.is_ascii_digit();
    let zone = match rest.strip_prefix('.') {
        Some(fraction) if fraction.starts_with(digit) => fraction.trim_start_matches(digit),
        _ => rest,
    };
    let number = |text: &str, at: usize, digits| text[at..at + digits].parse().unwrap_or(0u32);
    let is_offset =
        |offset| fits(offset, "99:99") && number(offset, 0, 2) < 24 && number(offset, 3, 2) < 60;
    let has_zone =
        matches!(zone, "Z" | "z") || zone.strip_prefix(['+', '-']).is_some_and(is_offset);
    if !has_zone || !fits(start, "9999-99-99T99:99:99") {
        return false;
    }
    let year = number(start, 0, 4);
    let [month, day, hour, minute, second] = [5, 8, 11, 14, 17].map(|at| number(start, at, 2));
    let days = match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    (1..=days).contains(&day) && hour < 24 && minute < 60 && second <= 60
}

/// Whether it follows `pattern`, where `9` is a digit and `#` a hexadecimal one.
pub fn fits(text: &str, pattern: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'#' => byte.is_ascii_hexdigit(),
        _ => byte.eq_ignore_ascii_case(&wanted),
    };
    text.len() == pattern.len() && text.bytes().zip(pattern.bytes()).all(fits)
}

/// Whether it starts with a scheme. Tools put unescaped names in the rest.
pub fn is_uri(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    })
}

/// A rule: `hash` is hexadecimal, and as long as `algorithm` makes it.
pub fn check_hash(algorithm: &str, hash: &Node) -> Checked {
    let length = match plain(algorithm).as_str() {
        "adler32" => Some(8),
        "md2" | "md4" | "md5" => Some(32),
        "sha1" => Some(40),
        "sha224" | "sha3224" => Some(56),
        "sha256" | "sha3256" | "blake2s256" | "blake2b256" | "streebog256" => Some(64),
        "sha384" | "sha3384" | "blake2b384" => Some(96),
        "sha512" | "sha3512" | "blake2b512" | "streebog512" => Some(128),
        _ => None,
    };
    let digits = hash.str();
    let is_hex = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    match length {
        Some(length) if !is_hex || digits.len() != length => {
            let why = format!("but {} takes {length} hexadecimal digits", cut(algorithm, 40));
            Err(Flaw::quoting(hash, &why))
        }
        None if !is_hex => Err(Flaw::quoting(hash, "which is not hexadecimal")),
        _ => Ok(()),
    }
}

/// The SHA-256 digests among checked `hashes`, whose fields have these two names.
pub fn sha256s<'a>(
    hashes: &'a [Node],
    [algorithm, value]: [&'a str; 2],
) -> impl Iterator<Item = &'a str> + Clone {
    let chosen = hashes.iter().filter(move |hash| plain(hash.get(algorithm).str()) == "sha256");
    chosen.map(move |hash| hash.get(value).str())
}

/// At most `most` bytes of it, and a mark if there was more.
pub fn cut(text: &str, most: usize) -> String {
    let kept = &text[..text.floor_char_boundary(most)];
    [kept, if kept.len() < text.len() { "…" } else { "" }].concat()
}

/// The parts that there are, with a space between them.
pub fn words(parts: &[Option<&str>]) -> String {
    parts.iter().flatten().copied().collect::<Vec<_>>().join(" ")
}

/// Each format spells an algorithm in its own way.
fn plain(algorithm: &str) -> String {
    algorithm.replace('-', "").to_ascii_lowercase()
}
