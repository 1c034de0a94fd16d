//! Undoing the encodings of constants.

use arbitraitor_knowledge::payload;

use crate::Codec;
use crate::machine::{Arguments, Machine};
use crate::taint::{COUNTED, DECODED, EMBEDDED, SPLICED, Taint};
use crate::value::{Kind, Shape, Value, from_bytes, to_bytes};

const MAX_INFLATED: usize = 4 << 20;

impl Machine<'_> {
    pub(super) fn decode(&mut self, codec: Codec, arguments: &Arguments) -> Option<Value> {
        let data = arguments.get(0);
        let codec = match codec {
            Codec::Named => named_codec(&self.argument(arguments, 1, &["encoding"])),
            other => Some(other),
        };
        let Some(codec) = codec else { return Some(data) };
        // A decoder's method has its data last, and a decoder's constructor has only a key.
        let is_constant = |value: &Value| value.as_text().is_some_and(|text| text.len() > 16);
        let mut taint = self.taint_of_all(arguments) | Taint::of(DECODED);
        if codec == Codec::Opaque {
            let made = self.allocate(Shape::Foreign);
            let is_only_data = arguments.positional.len() == 1 && self.exact(&data).is_some();
            if is_only_data || arguments.positional.iter().any(is_constant) {
                taint |= Taint::of(EMBEDDED);
            }
            self.mix(made, taint);
            return Some(Kind::Object(made).into());
        }
        let Some(text) = self.exact(&data) else {
            let result = Value::unknown(taint);
            self.call_back(arguments, &result);
            return Some(result);
        };
        let result = match self.undo(codec, &text).map(|bytes| from_bytes(&bytes)) {
            Some(decoded) if decoded == *text => data,
            Some(decoded) => Value::text(&decoded, taint | Taint::of(EMBEDDED)),
            None => Value::unknown(taint | Taint::of(EMBEDDED)),
        };
        self.call_back(arguments, &result);
        Some(result)
    }

    pub(super) fn bytes(&mut self, arguments: &Arguments) -> Option<Value> {
        let data = arguments.get(0);
        if self.shaped(&data, &Shape::List).is_none() {
            return self.decode(Codec::Named, arguments);
        }
        let codes = self.items(&data)?;
        Some(self.characters(&codes).tainted(self.taint_of(&data)))
    }

    pub(super) fn convert_to_text(&mut self, arguments: &Arguments) -> Option<Value> {
        let data = arguments.get(0);
        match named_codec(&arguments.get(1)) {
            Some(Codec::Rot13) => self.decode(Codec::Rot13, arguments),
            None if data.as_text().is_some() => Some(data),
            None if self.shaped(&data, &Shape::List).is_some()
                && self.taint_of(&data).any(DECODED) =>
            {
                self.bytes(arguments)
            }
            None if self.stream_of(&data).is_some() => Some(self.join(&[data], "")),
            _ => Some(Value::unknown(self.taint_of(&data))),
        }
    }

    pub(super) fn characters(&mut self, codes: &[Value]) -> Value {
        let character = |code: &Value| {
            let known = code.as_number().and_then(|code| char::from_u32(code.try_into().ok()?));
            let Some(known) = known else { return Value::unknown(code.taint | Taint::of(SPLICED)) };
            // Quotes and line ends are spelt as codes for convenience; letters, only to hide them.
            let is_counted = code.taint.any(COUNTED) && !code.taint.any(DECODED);
            let marks =
                if known.is_ascii_alphabetic() && !is_counted { DECODED | EMBEDDED } else { 0 };
            Value::text(&known.to_string(), code.taint | Taint::of(marks))
        };
        self.join(&codes.iter().map(character).collect::<Vec<_>>(), "")
    }

    fn undo(&mut self, codec: Codec, text: &str) -> Option<Vec<u8>> {
        match codec {
            Codec::Base64 => payload::base64(text),
            Codec::Hex => payload::hex(text),
            Codec::Percent => Some(percent(text)),
            Codec::Rot13 => Some(to_bytes(text).into_iter().map(rot13).collect()),
            Codec::Deflate => {
                // Deflate expands about a thousand times at most, and failing costs as much.
                let limit = text.len().saturating_mul(1100).min(MAX_INFLATED);
                self.budget.afford(limit).then(|| payload::inflate(&to_bytes(text), limit))?
            }
            Codec::Named | Codec::Opaque => None,
        }
    }
}

fn named_codec(name: &Value) -> Option<Codec> {
    let name = name.as_text().filter(|name| name.len() < 16)?;
    Some(match name.to_ascii_lowercase().replace(['-', '_'], "").trim_end_matches("codec") {
        "base64" | "base64url" => Codec::Base64,
        "hex" => Codec::Hex,
        "rot13" => Codec::Rot13,
        "zlib" | "zip" => Codec::Deflate,
        "bz2" | "uu" | "unicodeescape" => Codec::Opaque,
        _ => return None,
    })
}

fn percent(text: &str) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend([b'%'].iter().chain(piece.as_bytes())),
        }
    }
    bytes
}

fn rot13(byte: u8) -> u8 {
    match byte.to_ascii_lowercase() {
        b'a'..=b'm' => byte + 13,
        b'n'..=b'z' => byte - 13,
        _ => byte,
    }
}
