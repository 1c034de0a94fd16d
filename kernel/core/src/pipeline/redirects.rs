//! Carries a requirement across a redirect that a run's own client follows.

use std::collections::HashMap;

use url::Url;

use crate::{egress::Head, provenance::Address};

/// Of all routes to one address together.
const MAX_HOPS: usize = 200;

/// The addresses that a client asked for before the one in hand. It is empty if there were none.
pub(super) type Route = Vec<String>;

/// The routes to each address that a client has been sent to.
#[derive(Default)]
pub(super) struct Redirects(HashMap<Address, Vec<Route>>);

impl Redirects {
    /// Every way by which a request for `url` may have come. It does not say which, so all must hold.
    pub fn to(&self, url: &str) -> Vec<Route> {
        let known = Address::new(url).and_then(|address| self.0.get(&address));
        known.filter(|routes| !routes.is_empty()).cloned().unwrap_or_else(|| vec![Route::new()])
    }

    /// Notes where the reply for `url` leads, and returns that address if it could.
    pub fn follow(&mut self, head: &Head, routes: &[Route], url: &str) -> Option<Url> {
        let mut next = Url::parse(url).ok()?.join(location(head)?).ok()?;
        next.set_username("").and(next.set_password(None)).ok()?;
        next.set_fragment(None);
        let known = self.0.entry(Address::new(next.as_str())?).or_default();
        let longer = routes.iter().map(|route| [route, &[url.to_owned()][..]].concat());
        let new: Vec<_> = longer.filter(|route| !known.contains(route)).collect();
        (known.iter().chain(&new).map(Vec::len).sum::<usize>() <= MAX_HOPS).then(|| {
            known.extend(new);
            next
        })
    }
}

/// Where `head` redirects to, as the server wrote it.
pub(super) fn location(head: &Head) -> Option<&str> {
    let header = head.headers.iter().find(|it| it.0.eq_ignore_ascii_case("location"));
    str::from_utf8(&header.filter(|_| head.status / 100 == 3)?.1).ok()
}

/// Has `head` lead to `next` or nowhere, so that no client can read another address in it than the
/// one that was noted. Returns whether it led somewhere before.
pub(super) fn lead_only_to(head: &mut Head, next: Option<&Url>) -> bool {
    let leads = |name: &str| ["location", "refresh", "uri"].contains(&&*name.to_ascii_lowercase());
    let dropped = head.headers.extract_if(.., |it| leads(&it.0)).count();
    head.headers.extend(next.map(|next| ("location".into(), next.as_str().into())));
    dropped > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    const FROM: &str = "https://a.invalid/v1/x";

    /// Where the client is sent, after a request for `FROM`.
    fn reply(redirects: &mut Redirects, status: u16, location: &str) -> Option<String> {
        let headers =
            [("URI", "/a"), ("Location", location), ("Location", "/b"), ("Refresh", "0;/")];
        let mut head = Head { status, headers: headers.map(|(k, v)| (k.into(), v.into())).into() };
        let next = redirects.follow(&head, &redirects.to(FROM), FROM);
        lead_only_to(&mut head, next.as_ref());
        assert!(head.headers.len() < 2);
        head.headers.pop().map(|it| String::from_utf8(it.1).unwrap())
    }

    #[test]
    fn a_client_is_sent_only_where_the_requirement_follows() {
        for (status, location, sent) in [
            (302, "../cdn/y?t=1#f", Some("https://a.invalid/cdn/y?t=1")),
            (307, r"https://b.invalid\@c.invalid/y", Some("https://b.invalid/@c.invalid/y")),
            (301, "https://me@b.invalid/y", Some("https://b.invalid/y")),
            (302, "ftp://b.invalid/y", None),
            (200, "/y", None),
        ] {
            let mut redirects = Redirects::default();
            assert_eq!(reply(&mut redirects, status, location).as_deref(), sent);
            assert!(sent.is_none_or(|sent| redirects.to(sent) == [[FROM]]));
        }
    }

    #[test]
    fn a_loop_ends() {
        let mut redirects = Redirects::default();
        assert!((0..MAX_HOPS).any(|_| reply(&mut redirects, 302, FROM).is_none()));
    }
}
