//! Text that reads differently from how it runs.

/// The offset of the first control that reorders the text around it on screen.
pub fn find_bidi(text: &str) -> Option<usize> {
    // They all start with this byte, which is far quicker to look for.
    if !text.as_bytes().contains(&0xe2) {
        return None;
    }
    let is_control =
        |bytes: &[u8]| matches!(bytes, [0xe2, 0x80, 0xaa..=0xae] | [0xe2, 0x81, 0xa6..=0xa9]);
    text.as_bytes().windows(3).position(is_control)
}

/// Whether `word` mixes ASCII letters with letters that imitate them, or with invisible ones.
pub fn is_deceptive(word: &str) -> bool {
    let mixed = |piece: &str| {
        piece.chars().any(|c| c.is_ascii_alphabetic())
            && piece.chars().any(|c| is_confusable(c) || is_invisible(c))
    };
    !word.is_ascii() && word.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic()).any(mixed)
}

/// Whether `c` is a Cyrillic, Greek, full-width or mathematical double of an ASCII letter.
pub fn is_confusable(c: char) -> bool {
    !c.is_ascii()
        && ("асԁеһіјӏорԛѕԝхуАВСЕНІЈКМОРЅТХαιοκνρυΑΒΕΗΙΚΜΝΟΡΤΧΥΖɡıɑ".contains(c)
            || matches!(c, 'Ａ'..='Ｚ' | 'ａ'..='ｚ' | '\u{1d400}'..='\u{1d6a3}'))
}

/// Whether `c` takes no room on screen.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{2064}' | '\u{180e}' | '\u{feff}' | '\u{3164}' | '\u{e0000}'..='\u{e007f}')
}
