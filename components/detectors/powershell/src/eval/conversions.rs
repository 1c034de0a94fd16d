//! Casts, and the static .NET methods that only convert data.

use arbitraitor_knowledge::payload;

use super::{Evaluator, special_folder, strings};
use crate::taint::{DECODED, RANDOM, UNKNOWN};
use crate::value::{MAX_SIZE, Shape, Value};

/// Stands for text that the script has itself encoded as base64.
pub const ENCODED: &str = "${base64}";

impl Evaluator<'_> {
    /// `None` if the method is not one of these.
    pub(super) fn convert(
        &mut self,
        owner: &str,
        method: &str,
        arguments: &[Value],
    ) -> Option<Value> {
        let first = arguments.first().cloned().unwrap_or_default();
        let rest = arguments.get(1..).unwrap_or_default();
        Some(match (owner, method) {
            (_, "frombase64string") if first.string() == ENCODED => self.encoded.clone(),
            (_, "frombase64string") => self.decode(&first, "base64 payload", payload::base64),
            (_, "fromhexstring") => self.decode(&first, "hex payload", payload::hex),
            (_, "tobase64string") => {
                self.encoded = first.clone();
                Value::text(ENCODED).tainted(&first).marked(UNKNOWN)
            }
            (_, "getstring") => match first.as_bytes() {
                Some(bytes) => {
                    let text = Value::new(Shape::Bytes(bytes.into())).string();
                    Value::text(text).tainted(&first).marked(DECODED)
                }
                None => first,
            },
            (_, "getbytes" | "escapedatastring" | "urlencode" | "getfullpath") => first,
            (_, "expandenvironmentvariables") => {
                Value::text(super::expand_environment(&first.string())).tainted(&first)
            }
            (_, "unescapedatastring" | "urldecode") => {
                // Honest text has an escape here and there, not in most places.
                let hides = first.string().matches('%').count() * 5 > first.size();
                first.marked(if hides { UNKNOWN | DECODED } else { UNKNOWN })
            }
            ("marshal", "securestringtobstr" | "securestringtoglobalallocunicode") => {
                first.blurred().marked(DECODED)
            }
            ("convert", "tochar") | ("char", "convertfromutf32") => cast("char", first),
            ("convert", "toint16" | "toint32" | "tobyte") => {
                let radix =
                    rest.first().and_then(Value::as_number).filter(|n| (2..=16).contains(n));
                let number = i64::from_str_radix(first.string().trim(), radix.unwrap_or(10) as u32);
                number.map_or(Value::unknown(), Value::number).tainted(&first)
            }
            ("string", "join") => {
                strings::join(&Value::array(rest.to_vec()).items(), &first.string())
            }
            ("string", "concat") => strings::join(&Value::array(arguments.to_vec()).items(), ""),
            ("string", "format") => strings::format(&first, &Value::array(rest.to_vec()).items()),
            ("string", "isnullorempty" | "isnullorwhitespace") => Value::unknown(),
            ("regex", "replace") => strings::replace_pattern(&first, rest),
            ("regex", "matches") if Value::array(rest.to_vec()).lower().contains("righttoleft") => {
                strings::reverse(&strings::characters(&first))
            }
            ("path", "combine" | "join") => strings::join(arguments, "\\"),
            ("path", "getfilename") => strings::split_path(&first, true),
            ("path", "getdirectoryname") => strings::split_path(&first, false),
            ("path", "gettemppath") => Value::text(r"~\AppData\Local\Temp\"),
            ("environment", "getfolderpath")
            | ("specialfolders", "item")
            | (_, "specialfolders") => {
                special_folder(&first.lower()).map_or(Value::unknown(), Value::text)
            }
            ("environment", "getenvironmentvariable") => {
                self.variable(&format!("env:{}", first.string()))
            }
            ("scriptblock", "create") | (_, "newscriptblock") => {
                Value::object("scriptblock").with_field("text", first)
            }
            _ => return None,
        })
    }

    /// What a decompressing stream over `source` would yield.
    pub(super) fn inflate(&mut self, source: &Value) -> Value {
        let Some(bytes) = source.as_bytes() else { return source.blurred() };
        // A failed attempt may have done as much work as a successful one.
        if !self.charge(bytes.len().saturating_mul(8)) {
            return source.blurred();
        }
        let Some(bytes) = payload::inflate(&bytes, MAX_SIZE) else { return source.blurred() };
        self.evidence.child("compressed payload", None, &bytes);
        Value::new(Shape::Bytes(bytes.into())).tainted(source).marked(DECODED)
    }

    fn decode(&mut self, text: &Value, name: &str, decoder: fn(&str) -> Option<Vec<u8>>) -> Value {
        /// Anything shorter is a word or a key, and is followed as a value only.
        const SHORTEST_PAYLOAD: usize = 48;
        let value = decoded(text, decoder);
        if let Shape::Bytes(bytes) = &value.shape
            && bytes.len() >= SHORTEST_PAYLOAD
        {
            self.evidence.child(name, None, bytes);
        }
        value
    }
}

pub fn decoded(text: &Value, decoder: fn(&str) -> Option<Vec<u8>>) -> Value {
    let bytes = Some(text).filter(|text| text.is_exact()).and_then(|text| decoder(&text.string()));
    let value = bytes.map_or(Value::unknown(), |bytes| Value::new(Shape::Bytes(bytes.into())));
    value.tainted(text).marked(DECODED)
}

pub fn cast(name: &str, value: Value) -> Value {
    match (name, &value.shape) {
        ("void", _) => Value::default(),
        ("bool", _) => Value::unknown(),
        ("char", _) => character(&value),
        ("char[]", Shape::Text(_)) => strings::characters(&value),
        ("char[]", Shape::Bytes(_)) => {
            strings::characters(&Value::text(value.string()).tainted(&value))
        }
        ("char[]", _) => Value::array(value.items().iter().map(character)),
        ("string", Shape::List(_) | Shape::Number(_)) => {
            Value::text(value.string()).tainted(&value)
        }
        ("int" | "int32" | "byte", Shape::Text(text)) => {
            let code = text.chars().next().filter(|_| text.len() == 1).map(|c| c as i64);
            value.as_number().or(code).map_or(Value::unknown(), Value::number).tainted(&value)
        }
        ("type" | "wmiclass", Shape::Text(_)) => {
            Value::new(Shape::Type(value.lower().into())).tainted(&value)
        }
        ("adsi", _) => Value::object("adsi").with_field("path", value),
        _ => value,
    }
}

/// Quotes and escapes are often written by their codes; letters are so written only to hide them.
fn character(value: &Value) -> Value {
    if matches!(value.shape, Shape::Text(_)) && value.size() == 1 {
        return value.clone();
    }
    match value.as_number().and_then(|code| char::from_u32(code.try_into().ok()?)) {
        Some(c) if c.is_ascii_alphabetic() => {
            Value::text(c.to_string()).tainted(value).marked(DECODED)
        }
        Some(c) => Value::text(c.to_string()).tainted(value),
        None if value.taint.has(RANDOM) => value.blurred(),
        None => value.blurred().marked(DECODED),
    }
}
