//! Rewrites the artifact's output so that a terminal shows it as the artifact's, and does
//! nothing else with it.
//!
//! Nothing is passed through: the output is built from glyphs, marks and colours. It does no
//! I/O, so the same calls always give the same text.

use arbitraitor_core::text::is_printable;
use unicode_width::UnicodeWidthChar;
use vte::{Params, Parser, Perform};

/// Starts every row that the artifact writes on.
const MARK: &str = "│ ";
pub const MARK_WIDTH: usize = 2;
const TAB_WIDTH: usize = 8;
/// Enough for every written language; longer runs paint over neighbouring lines.
const MAX_COMBINING: usize = 3;
/// Has no width of its own, but widens the glyph before it.
const EMOJI_PRESENTATION: char = '\u{fe0f}';

#[derive(Default)]
pub struct Filter {
    parser: Parser,
    screen: Screen,
}

impl Filter {
    /// What to show for `bytes` on a terminal that is `columns` wide. It leaves no colour on.
    pub fn feed(&mut self, bytes: &[u8], columns: usize) -> String {
        self.screen.room = columns.saturating_sub(MARK_WIDTH);
        self.parser.advance(&mut self.screen, bytes);
        self.screen.show_style(Style::default());
        std::mem::take(&mut self.screen.text)
    }

    /// What brings the cursor to a fresh row, if it is not on one.
    pub fn end_line(&mut self) -> &'static str {
        match std::mem::take(&mut self.screen.row) {
            Row::Fresh => "",
            Row::Marked | Row::Returned => "\n",
        }
    }
}

#[derive(Default)]
struct Screen {
    text: String,
    /// The columns that a row has after its mark.
    room: usize,
    row: Row,
    /// Counted from the end of the mark.
    column: usize,
    /// How many of the last columns are ASCII, whose width no terminal disputes.
    erasable: usize,
    combining: usize,
    wanted: Style,
    shown: Style,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Row {
    #[default]
    Fresh,
    Marked,
    /// After a carriage return, which is held back until there is something to draw.
    Returned,
}

#[derive(Default, Clone, Copy, PartialEq)]
struct Style {
    bold: bool,
    underline: bool,
    colour: Option<u16>,
}

impl Perform for Screen {
    fn print(&mut self, c: char) {
        if !is_printable(c) {
            return;
        }
        let width = if c == EMOJI_PRESENTATION { 1 } else { c.width().unwrap_or(1) };
        // Left to the terminal, a long line would wrap onto a row without a mark.
        if self.row == Row::Marked && self.column + width > self.room {
            self.new_line();
        }
        self.mark();
        self.combining = if width == 0 { self.combining + 1 } else { 0 };
        if width == 0 && (self.column == 0 || self.combining > MAX_COMBINING) {
            return;
        }
        self.show_style(self.wanted);
        self.text.push(c);
        self.column += width;
        self.erasable = if c.is_ascii() { self.erasable + 1 } else { 0 };
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' => self.new_line(),
            b'\r' if self.row == Row::Marked => self.row = Row::Returned,
            b'\t' => {
                self.mark();
                (self.column % TAB_WIDTH..TAB_WIDTH).for_each(|_| self.print(' '));
            }
            // In the last column, terminals disagree about where a backspace leads.
            b'\x08' if self.row == Row::Marked && self.erasable > 0 && self.column < self.room => {
                self.text.push('\x08');
                self.column -= 1;
                self.erasable -= 1;
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], cut: bool, action: char) {
        if action == 'm' && intermediates.is_empty() && !cut {
            self.wanted.apply(params);
        }
    }
}

impl Screen {
    fn mark(&mut self) {
        if self.row == Row::Marked {
            return;
        }
        self.show_style(Style::default());
        if self.row == Row::Returned {
            self.text.push('\r');
        }
        self.text.push_str(MARK);
        (self.row, self.column, self.erasable) = (Row::Marked, 0, 0);
    }

    fn new_line(&mut self) {
        if self.row == Row::Fresh {
            self.mark();
        }
        self.show_style(Style::default());
        self.text.push('\n');
        self.row = Row::Fresh;
    }

    fn show_style(&mut self, style: Style) {
        if std::mem::replace(&mut self.shown, style) == style {
            return;
        }
        let codes = [style.bold.then_some(1), style.underline.then_some(4), style.colour];
        self.text.push_str("\x1b[0");
        self.text.extend(codes.into_iter().flatten().map(|code| format!(";{code}")));
        self.text.push('m');
    }
}

impl Style {
    /// Keeps what cannot hide text: no conceal, no background, and no colour that may be the
    /// background's, which rules out black, white, grey and the extended palettes.
    fn apply(&mut self, params: &Params) {
        let mut params = params.iter();
        while let Some(param) = params.next() {
            match *param {
                [0] => *self = Self::default(),
                [code @ (1 | 22)] => self.bold = code == 1,
                [code @ (4 | 24)] => self.underline = code == 4,
                [code @ (31..=36 | 91..=96)] => self.colour = Some(code),
                [30 | 37 | 39 | 90 | 97] | [38, _, ..] => self.colour = None,
                // The numbers that follow are a colour's, not further attributes.
                [code @ (38 | 48 | 58)] => {
                    let numbers = if params.next() == Some(&[2]) { 3 } else { 1 };
                    params.nth(numbers - 1);
                    self.colour = self.colour.filter(|_| code != 38);
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn keeps_text_and_colour_and_drops_the_rest() {
        for (printed, shown) in [
            ("one\r\n\ntwo", "│ one\n│ \n│ two\n"),
            ("10%\r20%\n", "│ 10%\r│ 20%\n"),
            ("a\x08\x08\x08b", "│ a\x08b\n"),
            ("a\tb", "│ a       b\n"),
            ("0123456789abc", "│ 0123456789\n│ abc\n"),
            ("日本語日本語", "│ 日本語日本\n│ 語\n"),
            ("\x1b[1;32mok\nok", "│ \x1b[0;1;32mok\x1b[0m\n│ \x1b[0;1;32mok\x1b[0m\n"),
            ("\x1b[8ma\x1b[30;40mb\x1b[38;5;1mc\x1b[48;2;1;4;31md", "│ abcd\n"),
            ("\x1b[2J\x1b[H\x1b[6n\x1bc\x1b(0\x0e\x07a", "│ a\n"),
            ("\x1b]52;c;AAAA\x07\x1bP$q\x1b\\a", "│ a\n"),
            ("a\u{202e}\u{9b}b", "│ ab\n"),
            ("\u{301}e\u{301}\u{301}\u{301}\u{301}", "│ e\u{301}\u{301}\u{301}\n"),
        ] {
            let mut filter = Filter::default();
            let text = filter.feed(printed.as_bytes(), 12) + filter.end_line();
            assert_eq!(text, shown, "{printed:?}");
        }
    }

    fn piece() -> impl Strategy<Value = Vec<u8>> {
        let awkward = ["\r", "\n", "\t", "\x08", "\x1b", "\x1b[", "\x1b]", "\x07", "語", "\u{301}"];
        prop_oneof![
            prop::sample::select(awkward.to_vec()).prop_map(Vec::from),
            "[ -~]{1,12}".prop_map(Vec::from),
            (0..110, 0..110).prop_map(|(a, b)| format!("\x1b[{a};{b}m").into()),
            any::<char>().prop_map(|c| c.to_string().into()),
            prop::collection::vec(any::<u8>(), 1..4),
        ]
    }

    /// Reads `row` as a terminal would, knowing nothing of how it was made.
    fn check_row(row: &str, columns: usize) {
        let mut rest = row.strip_prefix(MARK).expect("a row starts with a plain mark");
        let (mut column, mut styled) = (MARK_WIDTH, false);
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            match c {
                '\x1b' => {
                    let (codes, after) = rest.strip_prefix('[').unwrap().split_once('m').unwrap();
                    for code in codes.split(';') {
                        assert!(matches!(code.parse().unwrap(), 0 | 1 | 4 | 31..=36 | 91..=96));
                    }
                    (styled, rest) = (codes != "0", after);
                }
                '\x08' => column -= 1,
                _ => {
                    assert!(is_printable(c), "{c:?}");
                    column += c.width().unwrap();
                }
            }
            assert!((MARK_WIDTH..=columns).contains(&column), "{row:?}");
        }
        assert!(!styled, "{row:?}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(8785),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn every_row_is_marked_and_only_drawn_on(
            pieces in prop::collection::vec(piece(), 0..80),
            chunk in 1..40usize,
            columns in 6..40usize,
        ) {
            let mut filter = Filter::default();
            let printed = pieces.concat();
            let mut shown: String =
                printed.chunks(chunk).map(|bytes| filter.feed(bytes, columns)).collect();
            shown += filter.end_line();

            prop_assert!(shown.is_empty() || shown.ends_with('\n'));
            shown.split_terminator(['\n', '\r']).for_each(|row| check_row(row, columns));
        }
    }
}
