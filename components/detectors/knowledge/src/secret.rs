//! Which variables hold secrets, and whose they are.

use crate::text::listed_in_any_case;
use crate::url::owner_label;

/// Whether a secret is going to the service that issued it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// The variable is named after the host's owner.
    Own,
    /// The names do not tell.
    Unclear,
    /// The variable is named after someone else.
    Foreign,
}

const SECRET_WORDS: &str =
    "token secret secrets password passwd pass passphrase apikey credentials pat mnemonic";
const KEY_KINDS: &str = "api access secret private license auth signing deploy encryption master";
/// A last word that makes the variable a fact about a secret, not the secret.
const ABOUT_WORDS: &str = "file path dir url uri name id type length count endpoint prompt stdin";
const NEUTRAL_WORDS: &str = "key id my user bearer session personal install installer download \
    client agent enroll enrollment registration join setup http basic";

/// Whether a variable's name says that it holds a secret: `DEPLOY_TOKEN`, not `TOKEN_FILE`.
pub fn is_secret_name(name: &str) -> bool {
    let mut previous = "";
    let mut secret = name.eq_ignore_ascii_case("DATABASE_URL");
    for word in name.split(['_', '-']) {
        let key = word.eq_ignore_ascii_case("key") && listed_in_any_case(KEY_KINDS, previous);
        if key || listed_in_any_case(SECRET_WORDS, word) || word.ends_with("PASSWORD") {
            secret = true;
        } else if secret
            && listed_in_any_case(ABOUT_WORDS, word)
            && !previous.eq_ignore_ascii_case("database")
        {
            return false;
        }
        previous = word;
    }
    secret
}

/// Whether the secret in the variable `name` belongs to `host`, going by their names alone.
pub fn ownership(name: &str, host: &str) -> Ownership {
    let (name, host) = (name.to_ascii_lowercase(), host.to_ascii_lowercase());
    let generic =
        |word| [SECRET_WORDS, KEY_KINDS, NEUTRAL_WORDS].iter().any(|l| listed_in_any_case(l, word));
    let words: Vec<&str> =
        name.split(['_', '-']).filter(|&word| word.len() > 1 && !generic(word)).collect();
    // Each piece must match, so that `service-telemetry` cannot pass for `service`.
    let named = |label: &str| label.split('-').all(|piece| words.iter().any(|w| names(w, piece)));
    if named(owner_label(&host)) {
        Ownership::Own
    } else if words.is_empty() || host.split('.').any(|label| words.contains(&label)) {
        Ownership::Unclear
    } else {
        Ownership::Foreign
    }
}

/// Whether `word` is part of `label`, or two initials taken from it.
fn names(word: &str, label: &str) -> bool {
    match (word.as_bytes(), label.as_bytes()) {
        ([first, second], [initial, rest @ ..]) => first == initial && rest.contains(second),
        _ => label.contains(word),
    }
}
