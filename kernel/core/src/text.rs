//! The one renderer: turns text that someone else wrote into text that a terminal only prints.

use std::fmt::{self, Write as _};

use serde::{Deserialize, Serialize};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// The most bytes of one untrusted value that are kept.
pub const MAX_KEPT: usize = 4096;
/// The most characters of one untrusted value that are shown, unless a precision is given.
const MAX_SHOWN: usize = 400;
/// Enough for every written language; longer runs paint over neighbouring lines.
const MAX_COMBINING: usize = 3;
const MAX_LOOK_ALIKES: usize = 3;

/// Text from an artifact, a server, a plugin or a file.
///
/// Its `Display` is the renderer: escaped, bounded (`{:.60}` sets the bound) and with
/// look-alike letters pointed out. The original is only available through [`Self::raw`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Untrusted(String);

impl Untrusted {
    /// The text as it came, for comparing. Never for showing.
    pub fn raw(&self) -> &str {
        &self.0
    }
}

impl From<String> for Untrusted {
    fn from(mut text: String) -> Self {
        if text.len() > MAX_KEPT {
            text.truncate(text.floor_char_boundary(MAX_KEPT - '…'.len_utf8()));
            text.push('…');
            text.shrink_to_fit();
        }
        // A receipt that held a noncharacter would not be I-JSON, and could not be verified.
        if text.contains(is_noncharacter) {
            text = text.replace(is_noncharacter, "\u{fffd}");
        }
        Self(text)
    }
}

impl From<&str> for Untrusted {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&std::path::Path> for Untrusted {
    fn from(path: &std::path::Path) -> Self {
        path.to_string_lossy().into_owned().into()
    }
}

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = f.precision().unwrap_or(MAX_SHOWN);
        let end = self.0.char_indices().nth(bound).map_or(self.0.len(), |(at, _)| at);
        let shown = &self.0[..end];
        write!(f, "{}", Printable::new(shown))?;
        if end < self.0.len() {
            f.write_char('…')?;
        }
        for (letter, twin) in look_alikes(shown).take(MAX_LOOK_ALIKES) {
            write!(f, " [U+{:04X} looks like {twin}]", u32::from(letter))?;
        }
        Ok(())
    }
}

/// One line that cannot move the cursor, reorder text or hide anything.
///
/// Every writer to a terminal takes this type, and escaping is its only constructor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printable(String);

impl Printable {
    /// Escapes whatever `text` displays. Escaping twice changes nothing.
    pub fn new(text: impl fmt::Display) -> Self {
        let mut line = String::new();
        let mut combining = 0;
        for c in text.to_string().chars() {
            combining = if is_combining(c) { combining + 1 } else { 0 };
            if is_printable(c) && combining <= MAX_COMBINING {
                line.push(c);
            } else {
                line.extend(c.escape_default());
            }
        }
        Self(line)
    }
}

impl fmt::Display for Printable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Whether a terminal shows `c` as a glyph and does nothing else with it.
pub fn is_printable(c: char) -> bool {
    use GeneralCategory::*;
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // Hangul fillers and variation selectors count as letters and marks, but draw nothing.
    let invisible = matches!(
        c,
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{e0100}'..='\u{e01ef}'
    );
    !invisible
        && !matches!(
            c.general_category(),
            Control | Format | LineSeparator | ParagraphSeparator | PrivateUse | Unassigned
        )
}

/// Whether Unicode reserves `c` as never being text.
pub fn is_noncharacter(c: char) -> bool {
    matches!(c, '\u{fdd0}'..='\u{fdef}') || u32::from(c) & 0xfffe == 0xfffe
}

/// Indented JSON that is also harmless on a terminal: what JSON leaves bare (bidi and C1
/// controls among it) is written as `\uXXXX`, which parses to the same value.
pub fn json(value: &impl Serialize) -> String {
    escape(serde_json::to_string_pretty(value).expect("the kernel's types have string keys"))
}

/// The same on one line.
pub fn json_line(value: &impl Serialize) -> String {
    escape(serde_json::to_string(value).expect("the kernel's types have string keys"))
}

fn escape(plain: String) -> String {
    // DEL is the only ASCII control that JSON leaves bare.
    if plain.is_ascii() && !plain.contains('\x7f') {
        return plain + "\n";
    }
    let mut escaped = String::with_capacity(plain.len() + 1);
    for c in plain.chars() {
        if c == '\n' || is_printable(c) {
            escaped.push(c);
        } else {
            for unit in c.encode_utf16(&mut [0; 2]) {
                escaped.push_str(&format!("\\u{unit:04x}"));
            }
        }
    }
    escaped.push('\n');
    escaped
}

fn is_combining(c: char) -> bool {
    use GeneralCategory::{EnclosingMark, NonspacingMark};
    !c.is_ascii() && matches!(c.general_category(), NonspacingMark | EnclosingMark)
}

/// Letters that pass for ASCII in a word that is otherwise ASCII (UTS 39), with what they pass
/// for. A word wholly in another script is ordinary text.
fn look_alikes(text: &str) -> impl Iterator<Item = (char, &'static str)> {
    static TWINS: &[(char, [u8; 4])] = include!(concat!(env!("OUT_DIR"), "/twins.rs"));
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.contains(|c: char| c.is_ascii_alphabetic()))
        .flat_map(str::chars)
        .filter(|c| !c.is_ascii())
        .filter_map(|c| {
            let (_, twin) = &TWINS[TWINS.binary_search_by_key(&c, |(letter, _)| *letter).ok()?];
            Some((c, str::from_utf8(twin).ok()?.trim_end()))
        })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn shows_controls_and_keeps_languages() {
        for (text, shown) in [
            ("\x1b]0;title\x07", r"\u{1b}]0;title\u{7}"),
            ("a\r\nb", r"a\r\nb"),
            ("\u{9b}2J", r"\u{9b}2J"),
            ("exe.\u{202e}txt", r"exe.\u{202e}txt"),
            ("zero\u{200b}width", r"zero\u{200b}width"),
            ("café, привет, 日本語", "café, привет, 日本語"),
            ("p\u{430}y.invalid", "p\u{430}y.invalid [U+0430 looks like a]"),
            (
                "x\u{2167}\u{1d5ba}",
                "x\u{2167}\u{1d5ba} [U+2167 looks like Vlll] [U+1D5BA looks like a]",
            ),
            ("e\u{301}\u{301}\u{301}\u{301}", "e\u{301}\u{301}\u{301}\\u{301}"),
        ] {
            assert_eq!(Untrusted::from(text).to_string(), shown);
        }
    }

    #[test]
    fn is_bounded_when_kept_and_when_shown() {
        let long = Untrusted::from("é".repeat(10_000));
        assert!(long.raw().len() <= MAX_KEPT);
        assert_eq!(format!("{long:.3}"), "ééé…");
        assert_eq!(long.to_string().chars().count(), MAX_SHOWN + 1);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_but_glyphs_comes_out(chars in prop::collection::vec(any::<char>(), 0..60)) {
            let text = String::from_iter(chars);
            let line = Printable::new(&text);
            prop_assert!(line.0.chars().all(is_printable));
            prop_assert_eq!(Printable::new(&line), line);
            prop_assert!(Untrusted::from(text.as_str()).to_string().chars().all(is_printable));

            let encoded = json(&text);
            prop_assert!(encoded.trim_end_matches('\n').chars().all(is_printable));
            prop_assert_eq!(serde_json::from_str::<String>(&encoded).unwrap(), text);
        }
    }
}
