//! Carries a requirement across a redirect that a run's own client follows.

use std::collections::HashMap;

use url::Url;

use crate::{egress::Head, provenance::Address};

/// For each address that a client has been sent to, those from which it was sent.
#[derive(Default)]
pub(super) struct Redirects(HashMap<Address, Vec<String>>);

impl Redirects {
    /// The addresses that lead to `url`.
    pub fn to(&self, url: &str) -> Vec<String> {
        Address::new(url).and_then(|address| self.0.get(&address)).cloned().unwrap_or_default()
    }

    /// Notes where the reply to the last of `addresses` leads. Its `Location` is written out
    /// afresh, so that no client can read another address in it than the one noted here.
    pub fn follow(&mut self, head: &mut Head, addresses: Vec<String>) {
        let is = |name: &'static str| move |it: &mut (String, _)| it.0.eq_ignore_ascii_case(name);
        head.headers.extract_if(.., is("refresh")).for_each(drop);
        let locations: Vec<_> = head.headers.extract_if(.., is("location")).collect();
        let next = || {
            let location = str::from_utf8(&locations.first()?.1).ok()?;
            let mut next = Url::parse(addresses.last()?).ok()?.join(location).ok()?;
            next.set_username("").and(next.set_password(None)).ok()?;
            next.set_fragment(None);
            Some((Address::new(next.as_str())?, next))
        };
        let Some((address, next)) = next() else { return };
        head.headers.push(("location".into(), next.as_str().into()));
        let earlier = self.0.entry(address).or_default();
        for address in addresses {
            if !earlier.contains(&address) {
                earlier.push(address);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_is_sent_only_where_the_requirement_follows() {
        let from = "https://a.invalid/v1/x".to_owned();
        for (location, sent) in [
            ("../cdn/y?t=1#f", Some("https://a.invalid/cdn/y?t=1")),
            (r"https://b.invalid\@c.invalid/y", Some("https://b.invalid/@c.invalid/y")),
            ("https://me@b.invalid/y", Some("https://b.invalid/y")),
            ("ftp://b.invalid/y", None),
        ] {
            let header = |value: &str| ("Location".to_owned(), value.as_bytes().to_vec());
            let mut head = Head { status: 302, headers: vec![header(location), header("/second")] };
            let mut redirects = Redirects::default();
            redirects.follow(&mut head, vec![from.clone()]);
            let values: Vec<_> = head.headers.iter().map(|it| &it.1[..]).collect();
            assert_eq!(values, Vec::from_iter(sent.map(str::as_bytes)));
            assert!(sent.is_none_or(|sent| redirects.to(sent) == [from.clone()]));
        }
    }
}
