//! Wildcard matching.

/// Longer patterns never match, which keeps matching linear in the text.
const MAX_PATTERN: usize = 256;

/// Whether `text` holds `*`, `?` or `[`.
pub fn has_wildcard(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

/// Whether all of `text` matches `pattern`, which may hold `*`, `?` and `[a-z]`. Compares bytes.
pub fn matches(pattern: &str, text: &str) -> bool {
    if pattern.len() > MAX_PATTERN {
        return false;
    }
    let (mut pattern, mut text) = (pattern.as_bytes(), text.as_bytes());
    let mut retry = None;
    while let Some(&byte) = text.first() {
        if let Some(rest) = pattern.strip_prefix(b"*") {
            pattern = rest;
            retry = Some((rest, text));
        } else if let Some(rest) = match_one(pattern, byte) {
            (pattern, text) = (rest, &text[1..]);
        } else if let Some((after_star, from)) = retry {
            (pattern, text) = (after_star, &from[1..]);
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// The rest of the pattern, if its first item matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (&first, rest) = pattern.split_first()?;
    if first == b'['
        && let Some(end) = rest.iter().position(|&other| other == b']')
    {
        let negated = matches!(rest[0], b'!' | b'^');
        let class = &rest[usize::from(negated)..end];
        let in_range = |range: &[u8]| range[1] == b'-' && (range[0]..=range[2]).contains(&byte);
        let found = class.contains(&byte) || class.windows(3).any(in_range);
        return (found != negated).then(|| &rest[end + 1..]);
    }
    (first == b'?' || first == byte).then_some(rest)
}
