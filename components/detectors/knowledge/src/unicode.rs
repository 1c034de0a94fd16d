//! Text that reads differently from how it runs.

/// The offset of the first control that reorders the text around it on screen.
pub fn find_bidi(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(0xe2, bytes)
        .find(|at| matches!(bytes[at + 1..], [0x80, 0xaa..=0xae, ..] | [0x81, 0xa6..=0xa9, ..]))
}

/// Whether `word` mixes ASCII letters with letters that imitate them, or with invisible ones.
pub fn is_deceptive(word: &str) -> bool {
    let mixed = |piece: &str| piece.bytes().any(|it| it.is_ascii_alphabetic()) && misleads(piece);
    misleads(word) && word.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic()).any(mixed)
}

/// Whether any character of `text` is invisible, or a double of an ASCII letter.
pub(crate) fn misleads(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|c| !c.is_ascii() && (is_confusable(c) || is_invisible(c)))
}

/// Whether `c` is a Cyrillic, Greek, full-width or mathematical double of an ASCII letter.
pub fn is_confusable(c: char) -> bool {
    ('\u{80}'..='\u{1d6a3}').contains(&c)
        && ("асԁеһіјӏорԛѕԝхуАВСЕНІЈКМОРЅТХαιοκνρυΑΒΕΗΙΚΜΝΟΡΤΧΥΖɡıɑ".contains(c)
            || matches!(c, 'Ａ'..='Ｚ' | 'ａ'..='ｚ' | '\u{1d400}'..='\u{1d6a3}'))
}

/// Whether `c` takes no room on screen.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{2064}' | '\u{180e}' | '\u{feff}' | '\u{3164}' | '\u{e0000}'..='\u{e007f}')
}
