//! Turning a script's bytes into text, whatever has been done to them.

/// The text of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    /// Without a BOM, NULs or the CR of CRLF. Stray bytes become U+FFFD. Lines keep their numbers.
    pub text: String,
    /// The offset in the bytes of a binary tail, which `text` leaves out.
    pub binary_tail: Option<usize>,
}

/// How far past a control byte to look when deciding whether binary data starts there.
const WINDOW: usize = 512;

/// Decodes UTF-8 or UTF-16 (either order, with or without a BOM) up to any binary tail.
pub fn decode(bytes: &[u8]) -> Decoded {
    let (mut text, binary_tail) = match utf16_order(bytes) {
        Some(unit) => {
            let units = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]]));
            (char::decode_utf16(units).map(|c| c.unwrap_or('\u{fffd}')).collect(), None)
        }
        None => {
            let tail = find_binary_tail(bytes);
            let head = &bytes[..tail.unwrap_or(bytes.len())];
            // Strict validation takes ASCII a word at a time, and the lossy kind does not.
            let text =
                str::from_utf8(head).map_or_else(|_| String::from_utf8_lossy(head), Into::into);
            (text.into_owned(), tail)
        }
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if memchr::memchr2(0, b'\r', text.as_bytes()).is_some() {
        text = text.replace('\0', "").replace("\r\n", "\n");
    }
    Decoded { text, binary_tail }
}

/// Whether the bytes are UTF-16. An interpreter that reads bytes sees different text in them.
pub fn is_utf16(bytes: &[u8]) -> bool {
    utf16_order(bytes).is_some()
}

/// Each run of at least `shortest` printable ASCII bytes within one line of binary data.
pub fn printable_runs(bytes: &[u8], shortest: usize) -> impl Iterator<Item = &str> {
    bytes
        .split(|byte| !matches!(byte, b' '..=b'~' | b'\t'))
        .filter(move |run| run.len() >= shortest)
        .filter_map(|run| str::from_utf8(run).ok())
}

/// Whether `word` is in the space-separated `list`.
pub fn listed(list: &str, word: &str) -> bool {
    let (list, word) = (list.as_bytes(), word.as_bytes());
    let Some(&first) = word.first() else { return list.is_empty() };
    memchr::memchr_iter(first, list).any(|at| {
        (at == 0 || list[at - 1] == b' ')
            && list.get(at + word.len()).is_none_or(|&byte| byte == b' ')
            && list[at..].starts_with(word)
            && !word.contains(&b' ')
    })
}

/// The same for a `word` in any case, and a `list` in lower case.
pub(crate) fn listed_in_any_case(list: &str, word: &str) -> bool {
    match word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => listed(list, &word.to_ascii_lowercase()),
        false => listed(list, word),
    }
}

/// Like `contains`, whose preparation takes longer in WebAssembly than a search of a short text.
pub fn holds(text: &str, part: &'static str) -> bool {
    let (text, part) = (text.as_bytes(), part.as_bytes());
    part.first().is_none_or(|&first| {
        memchr::memchr_iter(first, text).any(|at| text[at..].starts_with(part))
    })
}

/// `text` trimmed and cut to `limit` characters, with `…` where it was cut.
pub fn excerpt(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.len() <= limit {
        return text.to_owned();
    }
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A BOM alone is not believed: two bytes in front of plain ASCII must not garble the rest.
fn utf16_order(bytes: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    let head = &bytes[..bytes.len().min(4096)];
    memchr::memchr(0, head)?;
    let pairs = head.len() / 2;
    let marked = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
    let needed = if marked { pairs / 4 } else { pairs * 3 / 4 };
    let mostly_ascii = |low: usize| {
        let ascii = |pair: &&[u8]| pair[1 - low] == 0 && matches!(pair[low], 9..=13 | 32..=126);
        head.chunks_exact(2).filter(ascii).count() > needed
    };
    if mostly_ascii(0) {
        Some(u16::from_le_bytes)
    } else if mostly_ascii(1) {
        Some(u16::from_be_bytes)
    } else {
        None
    }
}

/// The start of the first line in which control bytes become dense.
fn find_binary_tail(bytes: &[u8]) -> Option<usize> {
    let is_control = |byte: &u8| matches!(byte, 0..=6 | 14..=26 | 28..=31);
    let mut from = 0;
    while from < bytes.len() {
        from += printable_prefix(&bytes[from..]);
        let Some(at) = bytes[from..].iter().take(8).position(is_control).map(|at| from + at) else {
            from += 8;
            continue;
        };
        let window = &bytes[at..bytes.len().min(at + WINDOW)];
        if window.iter().filter(|byte| is_control(byte)).count() >= (window.len() / 20).max(8) {
            let line = bytes[..at].iter().rposition(|&byte| byte == b'\n');
            return Some(line.map_or(0, |newline| newline + 1));
        }
        from = at + window.len();
    }
    None
}

/// How many leading bytes, taken eight at a time, are sure to hold no control byte.
fn printable_prefix(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let mut length = 0;
    for word in bytes.as_chunks::<8>().0 {
        let bits = u64::from_le_bytes(*word);
        // Adding carries into a byte's top bit exactly when its low seven bits reach the bound.
        let at_least = |bound: u64| (bits & (ONES * 0x7f)) + ONES * (0x80 - bound);
        let printable = bits | at_least(32) | (at_least(7) & !at_least(14));
        if printable & (ONES * 0x80) != ONES * 0x80 {
            break;
        }
        length += 8;
    }
    length
}
