//! Takes credentials out of what a package says, before it reaches a receipt.

use crate::text::{MAX_KEPT, Untrusted};

/// `text` without the user, password and query of any URL in it. A fragment stays, since that is
/// where a git source names its commit.
pub fn redact(text: &str) -> Untrusted {
    let word = |word: &str| {
        let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
        // A client's host ends at these, whatever `@` follows. Where that gives no address, what
        // looks like one of them is within a password.
        let ends: &[char] = if url::Url::parse(&format!("https://{rest}")).is_ok() {
            &['/', '\\', '?', '#']
        } else {
            &['/']
        };
        let authority = rest.split(ends).next().unwrap_or(rest);
        let rest = authority.rfind('@').map_or(rest, |at| &rest[at + 1..]);
        let Some((path, query)) = rest.split_once('?') else { return format!("{scheme}://{rest}") };
        let end = query.find(|c: char| c == '#' || c.is_whitespace()).unwrap_or(query.len());
        format!("{scheme}://{path}{}", &query[end..])
    };
    text.split_inclusive(char::is_whitespace).map(word).collect::<String>().into()
}

/// A shell command for a person to approve. Only logins and query values that mean nothing to a
/// shell are taken out, and each leaves a mark, so that no part of what runs can hide in a URL.
/// It comes in pieces, since a longer text would be cut.
pub fn redact_command(command: &str) -> Vec<Untrusted> {
    let inert = |text: &str, more: &str| {
        let is_inert =
            |c: char| c.is_ascii_alphanumeric() || "%._~+-".contains(c) || more.contains(c);
        text.find(|c| !is_inert(c)).unwrap_or(text.len())
    };
    let (mut shown, mut rest) = (String::new(), command);
    while let Some(at) = rest.find("://") {
        shown += &rest[..at + 3];
        rest = &rest[at + 3..];
        if let Some(at) = rest[..inert(rest, ":=@")].rfind('@') {
            shown.push('…');
            rest = &rest[at..];
        }
        let (address, after) = rest.split_at(inert(rest, ":=@/"));
        shown += address;
        rest = after;
        let mut mark = '?';
        while let Some(pair) = rest.strip_prefix(mark) {
            let name = inert(pair, "");
            // After a bare `&`, a word with no `=` is the next command.
            let name = match pair[name..].starts_with('=') {
                true => name + 1,
                false if mark == '?' => 0,
                false => break,
            };
            let value = inert(&pair[name..], ":=@/");
            shown += &format!("{mark}{}{}", &pair[..name], if value > 0 { "…" } else { "" });
            (rest, mark) = (&pair[name + value..], '&');
        }
    }
    let characters: Vec<_> = shown.chars().chain(rest.chars()).collect();
    characters
        .chunks(MAX_KEPT / char::MAX.len_utf8())
        .map(|it| String::from_iter(it).into())
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_host_that_is_left_is_the_one_that_a_client_asks() {
        for (address, left) in [
            ("https://asked.invalid?a=@other.invalid/p.tgz", "https://asked.invalid"),
            ("https://asked.invalid#@other.invalid/p", "https://asked.invalid#@other.invalid/p"),
            (r"https://asked.invalid\@other.invalid/p", r"https://asked.invalid\@other.invalid/p"),
            ("https://u:se?cr#et@asked.invalid/p", "https://asked.invalid/p"),
        ] {
            assert_eq!(redact(address).raw(), left);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_login_and_a_query_are_taken_out(secret in "[a-zA-Z0-9:@%=&_-]{1,12}") {
            let text = format!("at git+https://u:{secret}@host.invalid/@a/b?t={secret}#abc now");
            let redacted = redact(&text);
            prop_assert_eq!(redacted.raw(), "at git+https://host.invalid/@a/b#abc now");
        }

        #[test]
        fn a_command_loses_its_secrets(secret in "[a-zA-Z0-9%_-]{1,12}") {
            let text = format!("get 'https://u:{secret}@host.invalid/a?{secret}&t={secret}' now");
            let redacted = &redact_command(&text)[0];
            prop_assert_eq!(redacted.raw(), "get 'https://…@host.invalid/a?…&t=…' now");
        }

        #[test]
        fn no_command_hides_in_an_address(
            before in "(a|a:b|host/|host/\\?|host/\\?a|host/\\?a=b&c=d)",
            operator in "(;|\\||&|&&|>|`|\\$\\(|\n)",
            after in "(|@host|#a|;)",
        ) {
            let redacted = &redact_command(&format!("echo https://{before}{operator}marker{after}"))[0];
            prop_assert!(redacted.raw().contains(&format!("{operator}marker")), "{redacted}");
        }
    }
}
