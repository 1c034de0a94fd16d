//! Parses only JSON that has one meaning (I-JSON, RFC 7493), within fixed limits.
//!
//! Otherwise a signature could verify for one reading of a document while a person or another
//! program reads a different one.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::text::is_noncharacter;

pub const MAX_DOCUMENT: usize = 16 << 20;
const MAX_STRING: usize = 1 << 20;
const MAX_DEPTH: usize = 128;
const MAX_INTEGER: u64 = (1 << 53) - 1;
const MAX_DIGITS: usize = 17;

pub fn parse(bytes: &[u8]) -> Result<Value, String> {
    if bytes.len() > MAX_DOCUMENT {
        return Err("it is larger than 16 MiB".into());
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    check_tokens(bytes)?;
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    parser.disable_recursion_limit();
    let Strict(value) = Strict::deserialize(&mut parser).map_err(|error| error.to_string())?;
    parser.end().map_err(|error| error.to_string())?;
    Ok(value)
}

/// Checks depth before the parser recurses, and numbers before it rounds them.
fn check_tokens(mut bytes: &[u8]) -> Result<(), &'static str> {
    let (mut depth, mut in_string) = (0_usize, false);
    while let Some(&byte) = bytes.first() {
        let mut length = 1;
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => length = 2,
            _ if in_string => {}
            b'[' | b'{' if depth == MAX_DEPTH => return Err("it nests more than 128 deep"),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'0'..=b'9' => {
                length = bytes.iter().take_while(|b| b"0123456789.eE+-".contains(b)).count();
                check_number(&String::from_utf8_lossy(&bytes[..length]))?;
            }
            _ => {}
        }
        bytes = bytes.get(length..).unwrap_or_default();
    }
    Ok(())
}

fn check_number(number: &str) -> Result<(), &'static str> {
    let exact = if number.bytes().all(|byte| byte.is_ascii_digit()) {
        number.parse().is_ok_and(|integer: u64| integer <= MAX_INTEGER)
    } else {
        let mantissa = number.split(['e', 'E']).next().unwrap_or(number).replace('.', "");
        let digits = mantissa.trim_matches('0').len();
        digits <= MAX_DIGITS && (digits == 0 || number.parse::<f64>() != Ok(0.0))
    };
    if exact { Ok(()) } else { Err("a number has more precision than a double holds") }
}

struct Strict(Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StrictVisitor).map(Strict)
    }
}

struct StrictVisitor;

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        check_string(text).map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(Strict(item)) = items.next_element()? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((key, Strict(value))) = fields.next_entry::<String, _>()? {
            check_string(&key)?;
            if object.insert(key, value).is_some() {
                return Err(de::Error::custom("a duplicate key"));
            }
        }
        Ok(object.into())
    }
}

fn check_string<E: de::Error>(text: &str) -> Result<(), E> {
    if text.len() > MAX_STRING {
        return Err(E::custom("a string is longer than 1 MiB"));
    }
    if text.contains(is_noncharacter) {
        return Err(E::custom("a string holds a Unicode noncharacter"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + &"]".repeat(depth)
    }

    #[test]
    fn refuses_json_with_two_meanings_or_past_a_limit() {
        for (text, why) in [
            (r#"{"a": 1, "\u0061": 2}"#.to_owned(), "duplicate"),
            ("9007199254740993".to_owned(), "precision"),
            ("-1.000000000000000000001".to_owned(), "precision"),
            ("1e-999".to_owned(), "precision"),
            ("1e999".to_owned(), "out of range"),
            (r#""\ud800""#.to_owned(), "escape"),
            (r#"{"\uffff": 0}"#.to_owned(), "noncharacter"),
            ("{} {}".to_owned(), "trailing"),
            (nested(129), "128 deep"),
            (format!("\"{}\"", "x".repeat(MAX_STRING + 1)), "1 MiB"),
            (" ".repeat(MAX_DOCUMENT + 1), "16 MiB"),
        ] {
            let error = parse(text.as_bytes()).unwrap_err();
            assert!(error.contains(why), "{text:.40}: {error}");
        }
    }

    #[test]
    fn accepts_json_at_the_limits() {
        for text in [&nested(128), "9007199254740991", "0.0", r#""\"[[ 99999999999999999999""#] {
            assert!(parse(text.as_bytes()).is_ok(), "{text:.40}");
        }
    }
}
