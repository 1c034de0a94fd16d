//! Carries a requirement across a redirect that a run's own client follows.

use std::collections::HashMap;

use url::Url;

use crate::{egress::Head, provenance::Address};

/// Of all routes to one address together. Past it, a client is sent there no more.
const MAX_HOPS: usize = 200;

/// The addresses that a client asked for before the one in hand. It is empty if there were none.
pub(super) type Route = Vec<String>;

/// What is known of each address that a client has been sent to.
#[derive(Default)]
pub(super) struct Redirects(HashMap<Address, Target>);

#[derive(Default)]
struct Target {
    routes: Vec<Route>,
    /// Redirects that no request has followed yet.
    awaited: usize,
}

impl Redirects {
    /// Every way by which a request for `url` may have come. A request does not say which, so all
    /// must hold. One that no redirect accounts for was also asked for directly.
    pub fn arrive(&mut self, url: &str) -> Vec<Route> {
        let Some(target) = Address::new(url).and_then(|address| self.0.get_mut(&address)) else {
            return vec![Route::new()];
        };
        let direct = (target.awaited == 0).then(Route::new);
        target.awaited = target.awaited.saturating_sub(1);
        target.routes.iter().cloned().chain(direct).collect()
    }

    /// Notes where the reply for `url` leads. Its `Location` is written out afresh, so that no
    /// client can read another address in it than the one noted here.
    pub fn follow(&mut self, head: &mut Head, routes: &[Route], url: &str) {
        let is = |name: &'static str| move |it: &mut (String, _)| it.0.eq_ignore_ascii_case(name);
        head.headers.extract_if(.., is("refresh")).for_each(drop);
        let locations: Vec<_> = head.headers.extract_if(.., is("location")).collect();
        let next = || {
            let location = locations.first().filter(|_| head.status / 100 == 3)?;
            let mut next = Url::parse(url).ok()?.join(str::from_utf8(&location.1).ok()?).ok()?;
            next.set_username("").and(next.set_password(None)).ok()?;
            next.set_fragment(None);
            Some((Address::new(next.as_str())?, next))
        };
        let Some((address, next)) = next() else { return };
        let target = self.0.entry(address).or_default();
        let longer = routes.iter().map(|route| [route, &[url.to_owned()][..]].concat());
        let new: Vec<_> = longer.filter(|route| !target.routes.contains(route)).collect();
        if target.routes.iter().chain(&new).map(Vec::len).sum::<usize>() <= MAX_HOPS {
            target.routes.extend(new);
            target.awaited += 1;
            head.headers.push(("location".into(), next.as_str().into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FROM: &str = "https://a.invalid/v1/x";

    /// Where the client is sent, after a request for `FROM`.
    fn reply(redirects: &mut Redirects, status: u16, location: &str) -> Option<String> {
        let header = |value: &str| ("Location".to_owned(), value.as_bytes().to_vec());
        let mut head = Head { status, headers: vec![header(location), header("/second")] };
        let routes = redirects.arrive(FROM);
        redirects.follow(&mut head, &routes, FROM);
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
            if let Some(sent) = sent {
                assert_eq!(redirects.arrive(sent), [[FROM]]);
                assert_eq!(redirects.arrive(sent), [vec![FROM], vec![]]);
            }
        }
    }

    #[test]
    fn a_loop_ends() {
        let mut redirects = Redirects::default();
        assert!((0..MAX_HOPS).any(|_| reply(&mut redirects, 302, FROM).is_none()));
    }
}
