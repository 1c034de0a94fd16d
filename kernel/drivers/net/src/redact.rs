//! Takes the credentials out of a URL, so that it can be shown and recorded.

use arbitraitor_core::{
    source::{REDACTED, without_keys},
    text::Untrusted,
};
use url::{Position, Url};

/// `url` without its user, password, query values and fragment.
pub(crate) fn redact(url: &Url) -> Untrusted {
    // `user:password@host`, typed without a scheme, parses as a scheme and a path.
    if !url.has_authority() {
        return REDACTED.into();
    }
    let place = &url[Position::BeforeHost..Position::AfterPath];
    let mut shown = format!("{}://{place}", url.scheme());
    if let Some(query) = url.query() {
        let items: Vec<_> = query.split('&').map(redact_item).collect();
        shown.push('?');
        shown.push_str(&items.join("&"));
    }
    shown.into()
}

/// The same, and without the parts of its path that look like a key.
pub(crate) fn redact_closely(url: &Url) -> Untrusted {
    let mut masked = url.clone();
    masked.set_path(&without_keys(url.path()));
    redact(&masked)
}

fn redact_item(item: &str) -> String {
    // A bare token may end in Base64's padding, which does not make it a key.
    match item.trim_end_matches('=').split_once('=') {
        Some((key, _)) => format!("{key}={REDACTED}"),
        None if item.is_empty() => String::new(),
        None => REDACTED.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keeps_the_place_and_the_query_keys() {
        for (url, shown) in [
            ("https://a.invalid/i.sh", "https://a.invalid/i.sh"),
            ("https://u:p@a.invalid:8443/x#f", "https://a.invalid:8443/x"),
            (
                "https://a.invalid/?k=v&t&&j=w==",
                "https://a.invalid/?k=REDACTED&REDACTED&&j=REDACTED",
            ),
            ("https://a.invalid/?dG9rZQ==", "https://a.invalid/?REDACTED"),
            ("ftp://u:p@[::1]/x", "ftp://[::1]/x"),
            ("file:///etc/hosts", "file:///etc/hosts"),
            ("user:password@a.invalid/x", "REDACTED"),
        ] {
            assert_eq!(redact(&url.parse().unwrap()).raw(), shown);
        }
    }

    #[test]
    fn a_key_in_a_path_is_told_from_a_name() {
        let commit = "0123456789abcdef0123456789abcdef01234567";
        for (path, is_secret) in [
            ("/services/T0/B0/aB3dEfGhIjKlMnOpQrStUvWx", true),
            ("/bot123:abc/getMe", true),
            ("/a;jsessionid=1", true),
            ("/v20.1.0/node-v20.1.0-x86_64-unknown-linux-musl.tar.gz", false),
            (&format!("/{commit}/install.sh"), false),
        ] {
            let url = format!("https://a.invalid{path}");
            assert_eq!(redact_closely(&url.parse().unwrap()).raw() != url, is_secret, "{path}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_secret_survives(before in "[a-z0-9:@%+;]{0,6}", after in "[a-z0-9:@%+;]{0,6}") {
            let s = format!("{before}SECRET{after}");
            let url = format!("https://{s}:{s}@a.invalid/p?k={s}&{s}&j=={s}&{s}=#{s}");
            let shown = redact(&url.parse().unwrap());
            prop_assert_eq!(
                shown.raw(),
                "https://a.invalid/p?k=REDACTED&REDACTED&j=REDACTED&REDACTED"
            );
        }
    }
}
