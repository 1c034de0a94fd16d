//! One value of a settings file, read as the type that its key needs.

use std::{fmt, path::PathBuf, str::FromStr, time::Duration};

use toml::de::DeValue;

use super::{Document, Table, normalise, suggest};
use crate::{Error, text::Untrusted, units};

/// A value that knows its key and line, so that every refusal can name them.
#[derive(Clone)]
pub struct Value<'d> {
    document: &'d Document,
    key: String,
    /// Where in that its last part starts.
    own_key: usize,
    pub(super) at: usize,
    raw: DeValue<'d>,
}

impl<'d> Value<'d> {
    pub(super) fn new(document: &'d Document, key: String, at: usize, raw: DeValue<'d>) -> Self {
        Self { document, key, own_key: 0, at, raw }
    }

    /// Says how long the last part of its key is, which may itself hold dots.
    pub(super) fn under(self, length: usize) -> Self {
        Self { own_key: self.key.len() - length, ..self }
    }

    /// The last part of its key, as it was written.
    pub fn own_key(&self) -> &str {
        &self.key[self.own_key..]
    }

    /// Its file and line, for what can only be judged later.
    pub fn line(&self) -> String {
        self.document.line(self.at)
    }

    /// An error about this value. `cause` follows the key's name.
    pub fn refuse(&self, cause: impl fmt::Display, remedy: impl fmt::Display) -> Error {
        let key = Untrusted::from(self.key.as_str());
        self.document.error(self.at, format_args!("`{key}` {cause}"), remedy)
    }

    /// A string, or a number or boolean as it would be written in one.
    pub fn text(&self) -> Result<String, Error> {
        match &self.raw {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Boolean(flag) => Ok(flag.to_string()),
            DeValue::Datetime(date) => Ok(date.to_string()),
            DeValue::Float(number) => Ok(number.as_str().to_owned()),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map(|number| number.to_string())
                .map_err(|_| self.refuse("is too large", "Use a smaller number.")),
            other => Err(self.refuse(
                format_args!("cannot be this {}", other.type_str()),
                "Give it a single value.",
            )),
        }
    }

    /// All of it, with its keys in their one spelling.
    pub fn json(&self) -> Result<serde_json::Value, Error> {
        let entry = |value: &Value| Ok((normalise(value.own_key()), value.json()?));
        Ok(match &self.raw {
            DeValue::Array(_) => self.each(Self::json)?.into(),
            DeValue::Table(_) => {
                self.table(|table| table.take_all().iter().map(entry).collect())?
            }
            DeValue::Boolean(flag) => (*flag).into(),
            DeValue::Integer(_) => self.number::<i64>()?.into(),
            _ => self.text()?.into(),
        })
    }

    /// Whatever `parse` makes of the text. The value is not echoed: it may hold a credential.
    pub fn parsed<T, E: fmt::Display>(
        &self,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, Error> {
        parse(&self.text()?)
            .map_err(|error| self.refuse(format_args!("is not valid: {error}"), "Correct it."))
    }

    /// `true` or `false`.
    pub fn flag(&self) -> Result<bool, Error> {
        Ok(self.one_of(&["false", "true"])? == "true")
    }

    /// A whole number.
    pub fn number<T: FromStr>(&self) -> Result<T, Error> {
        self.parsed(|text| text.trim().parse().map_err(|_| "expected a whole number in range"))
    }

    /// Bytes, as a number or with a unit.
    pub fn size(&self) -> Result<u64, Error> {
        self.parsed(units::parse_size)
    }

    /// A time with a unit, or a number of seconds.
    pub fn seconds(&self) -> Result<Duration, Error> {
        self.parsed(|text| units::parse_duration(text, Duration::from_secs(1)))
    }

    /// One of `words`, in any letter case.
    pub fn one_of(&self, words: &[&'static str]) -> Result<&'static str, Error> {
        let given = self.text()?;
        if let Some(word) = words.iter().find(|word| **word == given) {
            return Ok(word);
        }
        let word = normalise(&given);
        words.iter().copied().find(|candidate| normalise(candidate) == word).ok_or_else(|| {
            let cause = format_args!("cannot be `{:.60}`", Untrusted::from(given.as_str()));
            self.refuse(cause, suggest(&word, words))
        })
    }

    /// One of an enum's names.
    pub fn choice<T: strum::VariantNames + FromStr>(&self) -> Result<T, Error> {
        let word = self.one_of(T::VARIANTS)?;
        word.parse().map_err(|_| self.refuse("is not valid", suggest(word, T::VARIANTS)))
    }

    /// A path: `~` is the home, and a relative one starts at the file that names it.
    pub fn path(&self) -> Result<PathBuf, Error> {
        self.locate(self.text()?.into())
    }

    /// The same for a path that is only a part of the value.
    pub fn locate(&self, path: PathBuf) -> Result<PathBuf, Error> {
        match path.strip_prefix("~") {
            Ok(rest) => std::env::home_dir().map(|home| home.join(rest)).ok_or_else(|| {
                self.refuse("starts with ~, and HOME is unset", "Write it in full.")
            }),
            Err(_) if path.as_os_str().is_empty() => Err(self.refuse("is empty", "Name a path.")),
            Err(_) if path.is_relative() && !self.document.is_file => {
                Err(self.refuse("is relative, and this is in no folder", "Write it in full."))
            }
            Err(_) => Ok(self.document.path.parent().unwrap_or(".".as_ref()).join(path)),
        }
    }

    /// Each item of an array, or the value itself as a list of one.
    pub fn each<T>(
        &self,
        mut read: impl FnMut(&Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let DeValue::Array(items) = &self.raw else { return Ok(vec![read(self)?]) };
        items
            .iter()
            .map(|item| {
                let (at, raw) = (item.span().start, item.get_ref().clone());
                read(&Self::new(self.document, self.key.clone(), at, raw))
            })
            .collect()
    }

    /// Reads a table, and refuses the keys that `read` leaves.
    pub fn table<T>(
        &self,
        read: impl FnOnce(&mut Table<'d>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let DeValue::Table(raw) = &self.raw else {
            let header = Untrusted::from(self.key.as_str());
            return Err(self.refuse("must be a table", format_args!("Write it as [{header}].")));
        };
        let mut table = Table::new(self.document, self.key.clone(), self.at, raw.clone())?;
        let value = read(&mut table)?;
        table.finish()?;
        Ok(value)
    }
}
