//! What a verified bundle says, within the kernel's limits.

const LONGEST: usize = 4096;

#[derive(Default)]
pub struct Claims {
    named: Vec<(String, String)>,
    evidence: Vec<&'static str>,
}

impl Claims {
    /// Adds a claim, unless its value is absent or empty.
    pub fn add(&mut self, name: &str, value: Option<impl ToString>) {
        let value = value.map(|value| value.to_string()).filter(|value| !value.is_empty());
        self.named.extend(value.map(|value| (name.to_owned(), cut(value, LONGEST))));
    }

    /// Lists `kind` in the claim `evidence`, if it was `verified`.
    pub fn evidence(&mut self, kind: &'static str, verified: bool) {
        self.evidence.extend(verified.then_some(kind));
    }

    pub fn finish(mut self) -> Vec<(String, String)> {
        let evidence =
            if self.evidence.is_empty() { "none".into() } else { self.evidence.join(", ") };
        self.add("evidence", Some(evidence));
        self.named
    }
}

/// At most `limit` bytes of `text`. The mark keeps a cut value from passing for a shorter one.
pub fn cut(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit - '…'.len_utf8()));
        text.push('…');
    }
    text
}
