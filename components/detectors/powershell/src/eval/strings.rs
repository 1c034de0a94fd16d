//! Joining, formatting, replacing and splitting text.

use crate::taint::{ASSEMBLED, DECODED, GUESSED, UNKNOWN};
use crate::value::{HOLE, MAX_SIZE, Shape, Value};

/// Longer text is not taken apart into characters or pieces.
pub const MAX_PIECES: usize = 16_384;

pub fn join(parts: &[Value], separator: &str) -> Value {
    let in_word = |c: char| c.is_ascii_alphabetic() || c == '-';
    let mut text = String::new();
    let mut marks = 0;
    for (index, part) in parts.iter().enumerate() {
        let piece = part.string();
        if index > 0 {
            text.push_str(separator);
        }
        if text.ends_with(in_word) && piece.starts_with(in_word) {
            marks |= ASSEMBLED;
        }
        if piece.is_empty() {
            marks |= GUESSED;
        }
        if matches!(part.shape, Shape::Object(..)) {
            marks |= UNKNOWN;
        }
        text.push_str(&piece);
        if text.len() > MAX_SIZE {
            return Value::derived(parts);
        }
    }
    parts.iter().fold(Value::text(text).marked(marks), Value::tainted)
}

/// The `-f` operator.
pub fn format(template: &Value, arguments: &[Value]) -> Value {
    let text = template.string();
    let mut parts = Vec::new();
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once('{') {
        parts.push(Value::text(before.replace("}}", "}")));
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let argument = after[..digits].parse().ok().and_then(|index: usize| arguments.get(index));
        let (part, after) = match argument {
            Some(argument) => {
                (argument.clone(), after.split_once('}').map_or("", |(_, rest)| rest))
            }
            None => (Value::text("{"), after.strip_prefix('{').unwrap_or(after)),
        };
        parts.push(part);
        rest = after;
    }
    parts.push(Value::text(rest.replace("}}", "}")));
    let formatted = join(&parts, "").tainted(template);
    if template.is_exact() { formatted } else { arguments.iter().fold(formatted, Value::tainted) }
}

/// The `-replace` operator. A pattern that is more than a literal or a class is not applied.
pub fn replace_pattern(subject: &Value, arguments: &[Value]) -> Value {
    let pattern = arguments.first().map(Value::string).unwrap_or_default();
    let new = arguments.get(1).cloned().unwrap_or_default();
    match (literal(&pattern), class(&pattern)) {
        (Some(old), _) => replace(subject, &old, &new, true),
        (_, Some(class)) => class
            .iter()
            .fold(subject.clone(), |text, c| replace(&text, &c.to_string(), &new, false)),
        _ => subject.clone().tainted(&new).marked(UNKNOWN),
    }
}

/// The `-split` operator.
pub fn split_pattern(subject: &Value, pattern: &Value) -> Value {
    let pattern = pattern.items().first().map(Value::string).unwrap_or_default();
    match (literal(&pattern), class(&pattern)) {
        (Some(separator), _) if subject.size() <= MAX_PIECES * 4 => {
            pieces(subject, subject.string().split(&separator))
        }
        (_, Some(class)) => split(subject, &class),
        _ => subject.blurred(),
    }
}

pub fn split(subject: &Value, separators: &[char]) -> Value {
    if subject.size() > MAX_PIECES * 4 || separators.len() > 64 {
        return subject.blurred();
    }
    pieces(subject, subject.string().split(separators))
}

pub fn characters(subject: &Value) -> Value {
    if !subject.is_exact() || subject.size() > MAX_PIECES {
        return subject.blurred();
    }
    pieces(subject, subject.string().split(""))
}

pub fn reverse(subject: &Value) -> Value {
    let is_letters = subject.items().iter().all(|item| item.size() <= 1);
    Value::array(subject.items().into_iter().rev()).marked(if is_letters { DECODED } else { 0 })
}

/// A path's last part, or all but that.
pub fn split_path(path: &Value, leaf: bool) -> Value {
    match path.string().rsplit_once(['\\', '/']) {
        Some((parent, name)) => {
            Value::text(if leaf { name } else { parent }).tainted(path).marked(GUESSED)
        }
        None => path.blurred(),
    }
}

/// A method of `String`, if `name` is one that is understood.
pub fn method(subject: &Value, name: &str, arguments: &[Value]) -> Option<Value> {
    let text = subject.string();
    let first = arguments.first().cloned().unwrap_or_default();
    let second = arguments.get(1).cloned().unwrap_or_default();
    let cut = |c: char| match arguments {
        [] => c.is_whitespace(),
        _ => arguments.iter().take(8).any(|set| set.size() < 64 && set.string().contains(c)),
    };
    let result = match name {
        "tostring" | "normalize" | "clone" => return Some(subject.clone()),
        "tolower" | "tolowerinvariant" => text.to_lowercase(),
        "toupper" | "toupperinvariant" => text.to_uppercase(),
        "trim" => text.trim_matches(cut).to_owned(),
        "trimstart" => text.trim_start_matches(cut).to_owned(),
        "trimend" => text.trim_end_matches(cut).to_owned(),
        "replace" => return Some(replace(subject, &first.string(), &second, false)),
        "split" => return Some(split(subject, &Vec::from_iter(first.string().chars()))),
        "tochararray" => return Some(characters(subject)),
        "contains" | "startswith" | "endswith" | "indexof" | "equals" => {
            return Some(Value::unknown());
        }
        "substring" | "remove" | "insert" if subject.is_exact() => {
            let (before, rest) = text.split_at_checked(first.as_number()?.try_into().ok()?)?;
            let length = second.as_number().map_or(Some(rest.len()), |n| n.try_into().ok())?;
            let (chosen, after) = rest.split_at_checked(length)?;
            let edited = match name {
                "substring" => chosen.to_owned(),
                "remove" => format!("{before}{after}"),
                _ => format!("{before}{}{rest}", second.string()),
            };
            return Some(Value::text(edited).tainted(subject).tainted(&second).marked(ASSEMBLED));
        }
        _ => return None,
    };
    Some(Value::text(result).tainted(subject))
}

fn replace(subject: &Value, old: &str, new: &Value, ignore_case: bool) -> Value {
    let fold = |text: &str| if ignore_case { text.to_ascii_lowercase() } else { text.to_owned() };
    let (text, replacement) = (subject.string(), new.string());
    if old.is_empty() || old == HOLE {
        return subject.clone().tainted(new);
    }
    let mut result = String::new();
    let mut from = 0;
    for (at, _) in fold(&text).match_indices(&fold(old)) {
        result.extend([&text[from..at], &replacement]);
        from = at + old.len();
        if result.len() > MAX_SIZE {
            return Value::derived([subject, new]);
        }
    }
    let marks = if from > 0 { ASSEMBLED } else { 0 };
    Value::text(result + &text[from..]).tainted(subject).tainted(new).marked(marks)
}

fn pieces<'a>(subject: &Value, pieces: impl Iterator<Item = &'a str>) -> Value {
    if !subject.is_exact() {
        return subject.blurred();
    }
    let pieces = pieces.filter(|piece| !piece.is_empty());
    Value::array(pieces.map(|piece| Value::text(piece).tainted(subject)))
}

/// The one text that a regular expression matches, if there is only one.
fn literal(pattern: &str) -> Option<String> {
    let mut text = String::new();
    let mut characters = pattern.chars();
    while let Some(c) = characters.next() {
        text.push(match c {
            '\\' => characters.next().filter(|escaped| !escaped.is_alphanumeric())?,
            _ if ".^$*+?()[]|".contains(c) => return None,
            _ => c,
        });
    }
    Some(text)
}

/// The characters of a short class without ranges, such as `[#@]`.
fn class(pattern: &str) -> Option<Vec<char>> {
    let inner = pattern.strip_prefix('[')?.strip_suffix(']')?;
    (inner.len() <= 16 && !inner.contains(['^', '-', '\\', ']'])).then(|| inner.chars().collect())
}
