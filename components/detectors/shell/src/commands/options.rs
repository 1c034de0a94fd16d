//! Splitting arguments into options and operands, as `getopt_long` does.

use arbitraitor_knowledge::text::listed;

#[derive(Default)]
pub struct Options<'a> {
    /// Each option's name without dashes, and its value or nothing.
    pub given: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Options<'a> {
    /// `valued` lists the options, short and long, that take a value.
    pub fn parse(mut arguments: &'a [String], valued: &str) -> Self {
        let mut options = Self::default();
        while let Some((operand, rest)) = options.take(arguments, valued).split_first() {
            options.operands.push(operand);
            arguments = rest;
        }
        options
    }

    /// The options before the first operand, and the arguments from there on.
    pub fn leading(arguments: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let rest = options.take(arguments, valued);
        (options, rest)
    }

    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(name, _)| listed(names, name)).map(|(_, value)| *value)
    }

    fn take(&mut self, arguments: &'a [String], valued: &str) -> &'a [String] {
        let mut rest = arguments.iter();
        while let Some(option) = rest.as_slice().first().and_then(|it| it.strip_prefix('-')) {
            if option.is_empty() {
                break;
            }
            rest.next();
            let mut next = || rest.next().map_or("", String::as_str);
            match option.strip_prefix('-') {
                Some("") => break,
                Some(long) => self.given.push(match long.split_once('=') {
                    Some(pair) => pair,
                    None => (long, if listed(valued, long) { next() } else { "" }),
                }),
                None => self.cluster(option, valued, next),
            }
        }
        rest.as_slice()
    }

    fn cluster(&mut self, letters: &'a str, valued: &str, next: impl FnOnce() -> &'a str) {
        for (at, letter) in letters.char_indices().take(32) {
            let (name, attached) = letters[at..].split_at(letter.len_utf8());
            if listed(valued, name) {
                return self
                    .given
                    .push((name, if attached.is_empty() { next() } else { attached }));
            }
            self.given.push((name, ""));
        }
    }
}
