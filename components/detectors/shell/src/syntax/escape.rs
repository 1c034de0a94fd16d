//! Removing backslashes, by the rules of each place that has them.

use crate::value;

/// Drops each backslash that precedes a character for which `special` holds.
pub fn unescape(text: &str, special: impl Fn(char) -> bool) -> String {
    if !text.contains('\\') {
        return text.to_owned();
    }
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && (next == '\n' || special(next))) {
            Some('\n') => {}
            Some(escaped) => plain.push(escaped),
            None => plain.push(c),
        }
    }
    plain
}

/// Reads the escapes of `printf` and `echo -e`: `\n`, `\x41`, `\101`, `\u0041`.
pub fn unescape_c(text: &str) -> String {
    unescape_with(text, escape)
}

/// Reads what stands between `$'` and `'`.
pub fn unescape_ansi(text: &str) -> String {
    let mut plain = unescape_with(text, |text| match text.as_bytes() {
        [quote @ (b'\'' | b'"' | b'?'), ..] => Some((char::from(*quote), 1)),
        [b'a', ..] => Some(('\x07', 1)),
        [b'b', ..] => Some(('\x08', 1)),
        [b'v', ..] => Some(('\x0b', 1)),
        [b'f', ..] => Some(('\x0c', 1)),
        [b'E', ..] => Some(('\x1b', 1)),
        [b'c', letter @ b'@'..=b'z', ..] => Some((char::from(letter & 0x1f), 2)),
        [b'0', ..] => number(text, 0, 8, 3).map(byte),
        [b'U', ..] => number(text, 1, 16, 8).map(|(code, used)| (value::from_code(code), used)),
        _ => escape(text),
    });
    // Bash keeps it as a C string.
    plain.truncate(plain.find('\0').unwrap_or(plain.len()));
    plain
}

fn unescape_with(text: &str, escape: fn(&str) -> Option<(char, usize)>) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let (c, used) = escape(after).unwrap_or(('\\', 0));
        plain.push(c);
        rest = &after[used..];
    }
    plain + rest
}

/// Whether `text` writes a plain letter as a number, which only serves to hide it.
pub fn spells_letters(text: &str) -> bool {
    text.split('\\').skip(1).filter_map(escape).any(|(c, _)| c.is_ascii_alphabetic())
}

/// The character that an escape stands for, and its length after the backslash.
fn escape(text: &str) -> Option<(char, usize)> {
    match text.bytes().next()? {
        b'n' => Some(('\n', 1)),
        b't' => Some(('\t', 1)),
        b'r' => Some(('\r', 1)),
        b'e' => Some(('\x1b', 1)),
        b'\\' => Some(('\\', 1)),
        b'x' => number(text, 1, 16, 2).map(byte),
        b'0' if text.starts_with("01") => number(text, 0, 8, 4).map(byte),
        b'0'..=b'7' => number(text, 0, 8, 3).map(byte),
        b'u' => number(text, 1, 16, 4).and_then(|(code, used)| Some((char::from_u32(code)?, used))),
        _ => None,
    }
}

/// The number after `skip` bytes, and where it ends.
fn number(text: &str, skip: usize, radix: u32, longest: usize) -> Option<(u32, usize)> {
    let digits = text[skip..].chars().take(longest).take_while(|c| c.is_digit(radix)).count();
    Some((u32::from_str_radix(&text[skip..skip + digits], radix).ok()?, skip + digits))
}

fn byte((code, used): (u32, usize)) -> (char, usize) {
    (value::from_byte(code as u8), used)
}
