//! Redirections, and the here-documents that follow their line.

use std::cell::OnceCell;
use std::rc::Rc;

use super::cursor::{Invalid, Parser, line_length, past_continuations};
use super::simple::is_in_name;
use super::words::Quoted;
use super::{Part, Redirect, RedirectKind, Word};

/// A here-document whose text has yet to come.
pub(super) struct Document {
    end: String,
    expands: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    pub(super) fn redirect(&mut self) -> Result<Option<Redirect>, Invalid> {
        use RedirectKind::*;
        let rest = self.rest();
        let prefix = match rest.first() {
            Some(b'<' | b'>' | b'&') => 0,
            Some(b'0'..=b'9') => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
            Some(b'{') => match rest[1..].iter().take_while(|&&byte| is_in_name(byte)).count() {
                length @ 1.. if rest.get(length + 1) == Some(&b'}') => length + 2,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let (kind, length) = match &rest[prefix..] {
            [b'<' | b'>', b'(', ..] => return Ok(None),
            [b'<', ..] if self.number_range().is_some() => return Ok(None),
            [b'<', b'<', b'<' | b'-', ..] => (Text, 3),
            [b'<', b'<', ..] => (Text, 2),
            [b'<', b'&', ..] => (CopyInput, 2),
            [b'<', b'>', ..] => (ReadWrite, 2),
            [b'<', ..] => (Read, 1),
            [b'>', b'>', b'&', ..] if self.zsh => (Append, 3),
            [b'>', b'>', ..] => (Append, 2),
            [b'>', b'&', ..] => (CopyOutput, 2),
            [b'>', b'|', ..] => (Write, 2),
            [b'>', ..] => (Write, 1),
            [b'&', b'>', b'>', ..] if prefix == 0 => (Append, 3),
            [b'&', b'>', ..] if prefix == 0 => (Write, 2),
            _ => return Ok(None),
        };
        let descriptor = self.source[self.at..][..prefix].parse().ok();
        let operator = &rest[prefix..][..length];
        self.at += prefix + length;
        // A continued line may split `<<-` or `<(`.
        if self.peek() == Some(b'\\')
            && matches!(past_continuations(self.rest()), [b'-' | b'(', ..])
        {
            self.doubt(self.at);
        }
        if self.zsh && operator.contains(&b'>') {
            self.eat("|");
        }
        self.skip_blanks();
        let start = self.at;
        // To Bash this `-` is a whole word, whatever follows it.
        let mut word = if matches!(kind, CopyInput | CopyOutput) && self.eat("-") {
            Word { parts: vec![Part::Text("-".to_owned())], ..Word::default() }
        } else {
            self.operand()?
        };
        // Bash expands a file's name twice here.
        let substitutes =
            |part: &Part| matches!(part, Part::Text(it) if it.contains(['$', '`', '(']));
        if kind == CopyOutput && word.parts.iter().any(substitutes) {
            self.doubt(start);
        }
        let target = Rc::new(OnceCell::new());
        if matches!(operator, b"<<" | b"<<-") {
            let written = &self.source[start..self.at];
            let expands = !written.replace("\\\n", "").contains(['\\', '\'', '"']);
            let end = word.fixed().unwrap_or_else(|| written.replace(['\'', '"'], ""));
            if !is_plain_end(written) {
                self.doubt(start);
            }
            let (strips_tabs, text) = (operator == b"<<-", target.clone());
            self.documents.push(Document { end, expands, strips_tabs, text });
        } else {
            word.parts.extend((kind == Text).then(|| Part::Text("\n".to_owned())));
            target.get_or_init(|| word);
        }
        Ok(Some(Redirect { descriptor, kind, target }))
    }

    /// Reads the text of each here-document of the line that has just ended.
    pub(super) fn read_documents(&mut self) -> Result<(), Invalid> {
        if self.documents.is_empty() {
            return Ok(());
        }
        for document in std::mem::take(&mut self.documents) {
            let start = self.at;
            let body = &self.source[start..self.skip_document(&document)?];
            let mut word = Word::default();
            if document.expands {
                self.spend(body.len())?;
                let mut parser = self.nested(body, self.origin_of(start));
                let how = Quoted::Document { strips_tabs: document.strips_tabs };
                parser.in_document = true;
                let (read, error) = (parser.deeper(|it| it.quoted(how, &mut word)), parser.error);
                self.error = self.error.or(error);
                read?;
            } else if document.strips_tabs {
                word.text(body.split_inclusive('\n').map(without_tabs).collect());
            } else {
                word.text(body.to_owned());
            }
            document.text.get_or_init(|| word);
        }
        Ok(())
    }

    /// Moves past the line that ends `document`, and gives that line's start.
    fn skip_document(&mut self, document: &Document) -> Result<usize, Invalid> {
        while self.peek().is_some() {
            let start = self.at;
            self.at += line_length(self.rest());
            while document.expands && is_continued(&self.source[start..self.at]) && self.eat("\n") {
                self.at += line_length(self.rest());
            }
            let (end, mut line) = (self.at, &self.source[start..self.at]);
            self.eat("\n");
            if document.strips_tabs && line != document.end {
                line = without_tabs(line);
            }
            if line == document.end {
                return Ok(start);
            }
            // Shells differ in whether a continued line can be the end.
            if line.contains('\n')
                && (line.lines().any(|it| without_tabs(it) == document.end)
                    || line.replace("\\\n", "").replace('\t', "") == document.end)
            {
                self.doubt(start);
                return Ok(start);
            }
            // Bash goes on with the rest of such a line, and other shells with the document.
            if self.in_substitution
                && let Some(rest) = line.strip_prefix(&document.end).filter(|it| it.contains(')'))
            {
                self.at = end - rest.len();
                if !rest.trim_start().starts_with(')') || self.ends_later(document)? {
                    self.doubt(start);
                }
                return Ok(start);
            }
        }
        Err(Invalid)
    }

    fn ends_later(&mut self, document: &Document) -> Result<bool, Invalid> {
        self.spend(self.rest().len())?;
        Ok(self.source[self.at..].split('\n').any(|line| without_tabs(line) == document.end))
    }
}

/// Whether all shells take the same line to end a here-document whose word is `written` so.
fn is_plain_end(written: &str) -> bool {
    let within = |quote| written.strip_prefix(quote)?.strip_suffix(quote);
    let expands = written.contains(['$', '`']) && within('\'').is_none_or(|it| it.contains('\''));
    // Bytes that are not UTF-8 have all become one character.
    let is_odd = |c: char| (c.is_control() && c != '\r') || c == char::REPLACEMENT_CHARACTER;
    let is_name = |text: &str| text.bytes().all(|byte| is_in_name(byte) || b"$\r".contains(&byte));
    !written.trim_end_matches("\\\n").contains(is_odd)
        && (!expands || is_name(within('"').unwrap_or(written)))
}

fn is_continued(line: &str) -> bool {
    line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

fn without_tabs(line: &str) -> &str {
    line.trim_start_matches('\t')
}
