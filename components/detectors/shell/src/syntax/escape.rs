//! Removing backslashes, by the rules of each place that has them.

use crate::value;

/// Drops each backslash that precedes a character for which `special` holds.
pub fn unescape(text: &str, special: fn(char) -> bool) -> String {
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
    let number = |skip: usize, radix: u32, longest: usize| {
        let digits = text[skip..].chars().take(longest).take_while(|c| c.is_digit(radix)).count();
        Some((u32::from_str_radix(&text[skip..skip + digits], radix).ok()?, skip + digits))
    };
    let byte = |(code, used): (u32, usize)| (value::from_byte(code as u8), used);
    match text.bytes().next()? {
        b'n' => Some(('\n', 1)),
        b't' => Some(('\t', 1)),
        b'r' => Some(('\r', 1)),
        b'e' => Some(('\x1b', 1)),
        b'\\' => Some(('\\', 1)),
        b'x' => number(1, 16, 2).map(byte),
        b'0' if text.starts_with("01") => number(0, 8, 4).map(byte),
        b'0'..=b'7' => number(0, 8, 3).map(byte),
        b'u' => number(1, 16, 4).and_then(|(code, used)| Some((char::from_u32(code)?, used))),
        _ => None,
    }
}
