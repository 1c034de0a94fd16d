//! Changes whole words, lines and Base64 values, which a change of single bytes mostly just breaks.

use std::ops::Range;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use libfuzzer_sys::fuzzer_mutate;

/// The edges of numbers, letters that change length with their case, and marks of syntax.
const AWKWARD: &str = "0 -1 1 255 65536 2147483647 -2147483648 4294967295 4294967296 9007199254740993 \
    9223372036854775807 -9223372036854775808 18446744073709551615 99999999999999999999 1e999 0.5 \
    é İ ß K ﬃ 😀 \u{202e} \u{feff} \u{a0} \u{2028} \u{301} \0 \r \n \t .. / \\ \" ' ` $ % * \"\" [] {} () null";

/// `input` with one change. Two in five are libFuzzer's own.
pub fn mutate(input: &[u8], most: usize, words: &[Vec<u8>], seed: u32) -> Vec<u8> {
    let mut dice = Dice(seed.into());
    let word = around(input, dice.below(input.len()), is_word);
    let other = around(input, dice.below(input.len()), is_word);
    let span = word.start..around(input, word.end + dice.below(24), is_word).end;
    let line = around(input, word.start, |byte| byte != b'\n');
    let awkward: Vec<_> = AWKWARD.split(' ').map(str::as_bytes).collect();
    let awkward = awkward[dice.below(awkward.len())];
    let known = words.get(dice.below(words.len())).map_or(awkward, Vec::as_slice);
    let (place, new) = match dice.below(20) {
        0 | 1 => (word, known.to_vec()),
        2 => (word.end..word.end, [b" ", known].concat()),
        3 | 4 => (word, awkward.to_vec()),
        5 => (word.end..word.end, awkward.to_vec()),
        6 => (word, input[other].to_vec()),
        7 => (other, input[span].to_vec()),
        8 => (span, Vec::new()),
        9 => (span.clone(), input[span].repeat(1 << dice.below(9))),
        10 => (other.end..other.end, [b"\n", &input[line]].concat()),
        11 => {
            let run = around(input, word.start, |it| is_word(it) || b"+/=".contains(&it));
            let Ok(decoded) = BASE64_STANDARD.decode(&input[run.clone()]) else {
                return bytewise(input, most);
            };
            (run, BASE64_STANDARD.encode(bytewise(&decoded, decoded.len() + 16)).into())
        }
        _ => return bytewise(input, most),
    };
    [&input[..place.start], &new, &input[place.end..]].concat()
}

fn bytewise(input: &[u8], most: usize) -> Vec<u8> {
    let mut bytes = input.to_vec();
    bytes.resize(most.max(input.len()), 0);
    let size = fuzzer_mutate(&mut bytes, input.len(), most);
    bytes.truncate(size);
    bytes
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(&byte)
}

/// The run of bytes that `belong` around `at`, which may be empty.
fn around(input: &[u8], at: usize, belong: impl Fn(u8) -> bool) -> Range<usize> {
    let (before, after) = input.split_at(at.min(input.len()));
    let back = before.iter().rev().take_while(|byte| belong(**byte)).count();
    before.len() - back..before.len() + after.iter().take_while(|byte| belong(**byte)).count()
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound.max(1)
    }
}
