//! Values as text with holes.
//!
//! Each unknown part of a value is one private-use character that indexes a table of what is known
//! about it. So where data came from survives joining, splitting and even being parsed again by
//! `eval`, with no bookkeeping in any of those.

use std::cell::Cell;
use std::rc::Rc;

use arbitraitor_knowledge::path::Private;
use rustc_hash::FxHashMap as HashMap;

/// Separates the elements of an array, or of `"$@"`.
pub const SEPARATOR: char = '\u{f0000}';
/// A byte that is not ASCII is the character at this code plus its value.
const BYTES: u32 = 0xf0000;
const FIRST_HOLE: u32 = 0xf0100;
const MAX_HOLES: usize = 0x1_0000;
const MAX_SOURCES: usize = 12;
pub const MAX_VARIANTS: usize = 24;
/// How many choices are opened in one search for variants.
const MAX_OPENINGS: usize = 96;

/// Where unknown data came from. Earlier kinds are kept when there are too many.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    /// A raw connection.
    Socket,
    /// A shell that takes its commands from elsewhere.
    Shell,
    /// Decoded or decrypted in a way that could not be followed.
    Obscured,
    Environment,
    /// A password that the script asked for.
    Password,
    File(Private, Rc<str>),
    Secret(Rc<str>),
    /// Fetched with certificate checks off.
    Unverified,
    /// Fetched by planted code or a background loop, each time that it runs.
    Later,
    /// One file of a clone or an archive.
    Packaged,
    Download(Rc<str>),
    /// Fixed text, changed by a filter that is not followed.
    Rewritten,
    /// A key or password made on this machine.
    Generated,
    /// The process ids of a defence.
    Defence,
    /// A metadata service's proof of which machine this is, whole.
    IdentityDocument,
    /// Who and where the user is.
    Identity,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Hole {
    /// The variable that held it, or empty. What follows a `#` tells holes apart, and is not shown.
    pub name: Rc<str>,
    pub sources: Vec<Source>,
    /// If there are any, it is one of these, likeliest first.
    pub choices: Vec<Rc<str>>,
}

/// The table of holes.
pub struct Values {
    holes: Vec<Rc<Hole>>,
    known: HashMap<Rc<Hole>, char>,
    /// A hole was refused, so something has been forgotten.
    pub overflowed: bool,
    /// Work done here since it was last taken, in bytes handled.
    work: Cell<usize>,
}

impl Values {
    pub fn new() -> Self {
        let mut values = Self {
            holes: Vec::new(),
            known: HashMap::default(),
            overflowed: false,
            work: Cell::new(0),
        };
        values.intern(Hole::default());
        values
    }

    /// The work done since the last call, for the evaluator to charge for.
    pub fn take_work(&self) -> usize {
        self.work.take()
    }

    /// A value of which nothing is known.
    pub fn unknown(&self) -> String {
        hole_char(0).into()
    }

    pub fn named(&mut self, name: &str, sources: Vec<Source>) -> String {
        self.intern(Hole { name: name.into(), sources, choices: Vec::new() })
    }

    pub fn from(&mut self, source: Source) -> String {
        self.named("", vec![source])
    }

    /// An unknown value computed from `text`.
    pub fn derived(&mut self, text: &str) -> String {
        match self.sources(text) {
            sources if sources.is_empty() => self.unknown(),
            sources => self.named("", sources),
        }
    }

    /// A value that is one of `options`.
    pub fn choice<S: AsRef<str>>(&mut self, name: &str, options: &[S]) -> String {
        let mut choices: Vec<Rc<str>> = Vec::new();
        let mut sources = Vec::new();
        for option in options.iter().map(S::as_ref) {
            self.spend(option.len() + 64);
            sources.extend(self.sources(option));
            let nested = self.as_hole(option).map(|hole| &hole.choices).filter(|it| !it.is_empty());
            let alone = nested.is_none().then(|| Rc::from(option));
            for choice in nested.into_iter().flatten().chain(&alone) {
                if choices.len() < MAX_VARIANTS && !choices.contains(choice) {
                    choices.push(choice.clone());
                }
            }
        }
        match &choices[..] {
            [] => String::new(),
            [only] => only.to_string(),
            _ => self.intern(Hole { name: name.into(), sources: tidy(sources), choices }),
        }
    }

    /// Names a nameless hole after the variable that it is stored in.
    pub fn stored_as(&mut self, name: &str, text: String) -> String {
        match self.as_hole(&text) {
            Some(hole) if hole.name.is_empty() => {
                self.intern(Hole { name: format!("{name}#").into(), ..hole.clone() })
            }
            _ => text,
        }
    }

    /// The hole that is all of `text`.
    pub fn as_hole(&self, text: &str) -> Option<&Hole> {
        self.hole(text.chars().next().filter(|c| c.len_utf8() == text.len())?)
    }

    pub fn sources(&self, text: &str) -> Vec<Source> {
        if is_constant(text) {
            return Vec::new();
        }
        let holes = reserved(text).filter_map(|(_, c)| self.hole(c));
        let sources: Vec<Source> = holes.flat_map(|hole| hole.sources.iter().cloned()).collect();
        self.spend(text.len() + 32 * sources.len());
        tidy(sources)
    }

    /// What `text` may be, likeliest first. A choice is not taken to be empty, since scripts set a
    /// variable to nothing before they work out its value.
    pub fn variants(&self, text: &str) -> Vec<String> {
        self.open(text, false)
    }

    /// Like [`Self::variants`], with empty choices too.
    pub fn all_variants(&self, text: &str) -> Vec<String> {
        self.open(text, true)
    }

    /// `text` for a person to read, with `${name}` or `…` for what is unknown.
    pub fn show(&self, text: &str) -> String {
        if text.is_ascii() {
            return text[..text.len().min(512)].to_owned();
        }
        let mut shown = String::new();
        let mut pending: Vec<char> = text.chars().take(512).collect();
        pending.reverse();
        let mut openings = 0..MAX_OPENINGS;
        while let Some(c) = pending.pop().filter(|_| shown.len() < 512) {
            let Some(hole) = self.hole(c) else {
                shown.push(if c == SEPARATOR {
                    ' '
                } else if is_private(c) {
                    '\u{fffd}'
                } else {
                    c
                });
                continue;
            };
            match self.stand_in(hole, shown.is_empty()).filter(|_| openings.next().is_some()) {
                Some(text) => pending.extend(text[..text.floor_char_boundary(512)].chars().rev()),
                _ if hole.name.is_empty() => shown.push('…'),
                _ => shown.extend(["${", hole.name.split('#').next().unwrap_or_default(), "}"]),
            }
        }
        self.spend(8 * shown.len() + 64 * openings.start);
        shown
    }

    /// The choice to show in place of a hole's name: its only likely value or, at the start, which
    /// says where a path or address leads, its default.
    fn stand_in<'a>(&self, hole: &'a Hole, at_start: bool) -> Option<&'a str> {
        let is_argument = |c| self.hole(c).is_some_and(|hole| hole.name.starts_with("argument"));
        let is_telling = |it: &&Rc<str>| {
            !it.is_empty() && self.as_hole(it).is_none() && !it.contains(is_argument)
        };
        let is_computed =
            |it: &Rc<str>| self.as_hole(it).map_or(it.is_empty(), |hole| hole.name.ends_with('#'));
        let mut telling = hole.choices.iter().filter(is_telling);
        let oldest = telling.next_back()?;
        (at_start || (telling.next().is_none() && !hole.choices.iter().any(is_computed)))
            .then_some(oldest)
    }

    fn open(&self, text: &str, with_empty: bool) -> Vec<String> {
        let mut variants = Vec::new();
        let mut pending = vec![text.to_owned()];
        let mut openings =
            if is_constant(text) || text.len() > 4096 { 0..0 } else { 0..MAX_OPENINGS };
        while let Some(text) = pending.pop() {
            self.spend(4 * text.len() + 32);
            let choice = |(at, c)| Some((at, self.hole(c).filter(|it| !it.choices.is_empty())?));
            // Only the first and last choices are varied in full: they hold the host, the folder
            // and the name, and varying the others would multiply.
            let first = reserved(&text).find_map(choice);
            match first.filter(|_| openings.next().is_some()) {
                Some((at, hole)) => {
                    let (before, after) = (&text[..at], &text[at + SEPARATOR.len_utf8()..]);
                    let more_follow = reserved(after).any(|it| choice(it).is_some());
                    let taken = if more_follow && !before.is_empty() && !with_empty {
                        1
                    } else {
                        MAX_VARIANTS
                    };
                    let choices = hole.choices.iter().filter(|it| with_empty || !it.is_empty());
                    let first = pending.len();
                    pending.extend(choices.take(taken).map(|it| [before, it, after].concat()));
                    pending[first..].reverse();
                }
                None if variants.len() == MAX_VARIANTS => break,
                None => variants.push(text),
            }
        }
        variants
    }

    fn spend(&self, bytes: usize) {
        self.work.set(self.work.get().saturating_add(bytes));
    }

    fn hole(&self, c: char) -> Option<&Hole> {
        self.holes.get((c as u32).checked_sub(FIRST_HOLE)? as usize).map(Rc::as_ref)
    }

    fn intern(&mut self, hole: Hole) -> String {
        if let Some(&c) = self.known.get(&hole) {
            return c.into();
        }
        if self.holes.len() == MAX_HOLES {
            self.overflowed = true;
            return self.unknown();
        }
        let (hole, c) = (Rc::new(hole), hole_char(self.holes.len()));
        self.holes.push(hole.clone());
        self.known.insert(hole, c);
        c.into()
    }
}

pub fn is_hole(c: char) -> bool {
    c as u32 >= FIRST_HOLE
}

pub fn is_constant(text: &str) -> bool {
    text.is_ascii() || !reserved(text).any(|(_, c)| is_hole(c))
}

pub fn is_list(text: &str) -> bool {
    !text.is_ascii() && reserved(text).any(|(_, c)| c == SEPARATOR)
}

/// The same as splitting at each [`SEPARATOR`], and several times as fast.
pub fn elements(text: &str) -> impl Iterator<Item = &str> {
    let ends = reserved(text).filter(|(_, c)| *c == SEPARATOR).map(|(at, _)| at);
    let mut start = 0;
    ends.chain([text.len()])
        .map(move |end| &text[std::mem::replace(&mut start, end + SEPARATOR.len_utf8())..end])
}

/// The characters that may be reserved, which all start with one of two bytes, and their offsets.
fn reserved(text: &str) -> impl Iterator<Item = (usize, char)> {
    memchr::memchr2_iter(0xf3, 0xf4, text.as_bytes())
        .filter_map(|at| Some((at, text[at..].chars().next()?)))
}

/// Text from outside, with the characters reserved here replaced so that it cannot forge a hole.
pub fn admit(text: String) -> String {
    if is_plain(&text) { text } else { text.replace(is_private, "\u{fffd}") }
}

/// The character that an escape names, unless it is reserved here.
pub fn from_code(code: u32) -> char {
    char::from_u32(code).filter(|&c| !is_private(c)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

pub fn from_byte(byte: u8) -> char {
    let code = if byte.is_ascii() { 0 } else { BYTES } + u32::from(byte);
    char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
}

pub fn from_bytes(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if is_plain(text) => text.to_owned(),
        _ => bytes.iter().copied().map(from_byte).collect(),
    }
}

/// The bytes of a value, with `_` for each hole: a name in every language.
pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match c {
            SEPARATOR => bytes.push(b' '),
            _ if is_hole(c) => bytes.push(b'_'),
            _ if is_private(c) => bytes.push((c as u32 - BYTES) as u8),
            _ => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

fn is_plain(text: &str) -> bool {
    !reserved(text).any(|(_, c)| is_private(c))
}

fn is_private(c: char) -> bool {
    c as u32 >= BYTES
}

fn hole_char(index: usize) -> char {
    char::from_u32(FIRST_HOLE + index as u32).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn tidy(mut sources: Vec<Source>) -> Vec<Source> {
    sources.sort_unstable();
    sources.dedup();
    sources.truncate(MAX_SOURCES);
    sources
}
