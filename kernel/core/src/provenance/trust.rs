//! What the configuration and the project require of which addresses.

use super::{Address, Authority, Place, Requirement, Subject, place::decoded};
use crate::Digest;

/// Every layer's entries.
#[derive(Debug, Clone, Default)]
pub struct Trust(pub Vec<Entry>);

/// One `[[trust]]` or `[[pins]]` table.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// The address, as it was written.
    pub url: String,
    /// Whether it is a pin, which is for that address alone, and not for all that start with it.
    pub is_pin: bool,
    /// The ends of the paths that it leaves alone.
    pub except: Vec<String>,
    /// The digest that a pin requires.
    pub digest: Option<Digest>,
    /// What must vouch.
    pub requirement: Option<Requirement>,
    /// Whose file it stands in.
    pub authority: Authority,
}

impl Trust {
    /// Whether anything is required of what came by way of `addresses`.
    pub(crate) fn covers(&self, addresses: &[String]) -> bool {
        !self.applying(addresses).is_empty()
    }

    /// Whether `entry` is a pin of a place that has a pin for one of its queries.
    pub(crate) fn varies_by_query(&self, entry: &Entry) -> bool {
        let Some(own) = Address::new(&entry.url).filter(|_| entry.is_pin) else { return false };
        let mut others = self.0.iter().filter_map(|other| Address::new(&other.url));
        others.any(|other| other.place == own.place && other.query.is_some())
    }

    /// The entries that apply to what came by way of `addresses`, each with those that it covers.
    /// A redirect neither escapes a requirement nor avoids one.
    pub(crate) fn applying(&self, addresses: &[String]) -> Vec<(&Entry, Vec<Subject>)> {
        let mut applying: Vec<(&Entry, Vec<Subject>)> = Vec::new();
        for url in addresses.iter().filter(|_| !self.0.is_empty()) {
            let Some(address) = Address::new(url) else { continue };
            let fits: Vec<_> =
                self.0.iter().filter_map(|entry| Some((entry, entry.fit(&address)?))).collect();
            for &(entry, fit) in &fits {
                // One layer can name a closer signer than its own, but cannot displace another's.
                let is_displaced = fits.iter().any(|(other, closer)| {
                    (other.authority, other.is_pin) == (entry.authority, entry.is_pin)
                        && *closer > fit
                });
                let is_excepted = entry.except.iter().any(|end| address.place.ends_with(end));
                if is_displaced || is_excepted {
                    continue;
                }
                match applying.iter_mut().find(|(earlier, _)| std::ptr::eq(*earlier, entry)) {
                    Some((_, subjects)) => subjects.push(entry.subject(url)),
                    None => applying.push((entry, vec![entry.subject(url)])),
                }
            }
        }
        applying
    }
}

impl Entry {
    /// Whether `subject` is one of this entry's own signatures or lists, which nothing signs.
    pub(crate) fn is_own_evidence(&self, subject: &Subject) -> bool {
        let (Some(requirement), Some(place)) = (&self.requirement, &subject.place) else {
            return false;
        };
        let signatures = requirement.signer.iter().flat_map(|signer| &signer.signature);
        let mut ends = signatures.chain(&requirement.checksums).map(Place::name);
        let name = place.name();
        !self.is_pin
            && ends.any(|end| match end.strip_prefix("{name}") {
                Some(suffix) => !suffix.is_empty() && name.ends_with(suffix),
                None => !end.is_empty() && name == end,
            })
    }

    /// How closely it names `address`, if it does.
    fn fit(&self, address: &Address) -> Option<usize> {
        let own = Address::new(&self.url)?;
        if !self.is_pin {
            return address.place.starts_with(&own.place).then_some(own.place.len());
        }
        let is_same = own.place == address.place
            && own.query.as_ref().is_none_or(|_| own.query == address.query);
        is_same.then_some(own.query.is_some().into())
    }

    fn subject(&self, url: &str) -> Subject {
        let path =
            |url: &str| url::Url::parse(url).map(|it| decoded(it.path())).unwrap_or_default();
        let depth = path(&self.url).matches('/').count();
        let below = path(url).splitn(depth + 1, '/').nth(depth).unwrap_or_default().to_owned();
        let folder = below.rfind('/').map(|end| below[..=end].to_owned()).unwrap_or_default();
        Subject { place: Some(Place::Url(url.to_owned())), folder }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn entry(url: &str, authority: Authority) -> Entry {
        let (url, except) = (format!("https://a.invalid{url}"), vec!["/latest.txt".into()]);
        Entry { url, is_pin: false, except, digest: None, requirement: None, authority }
    }

    fn applying(trust: &Trust, paths: &[&str]) -> Vec<String> {
        let urls: Vec<_> = paths.iter().map(|path| format!("https://a.invalid{path}")).collect();
        trust.applying(&urls).iter().map(|(entry, _)| entry.url[17..].to_owned()).collect()
    }

    #[test]
    fn the_closest_prefix_of_each_layer_applies_at_every_hop() {
        let trust = Trust(vec![
            entry("/", Authority::Floor),
            entry("/t/", Authority::User),
            entry("/t/beta/", Authority::User),
        ]);
        assert_eq!(applying(&trust, &["/t/beta/x"]), ["/", "/t/beta/"]);
        assert_eq!(applying(&trust, &["/tt/x"]), ["/"]);
        assert_eq!(applying(&trust, &["/t/x", "/t/beta/x"]), ["/", "/t/", "/t/beta/"]);
        assert_eq!(applying(&trust, &["/t/x", "/t/latest.txt"]), ["/", "/t/"]);
        assert!(applying(&trust, &["/t/latest.txt"]).is_empty());
        assert!(trust.applying(&["https://a.invalid.b.invalid/t/x".into()]).is_empty());
    }

    #[test]
    fn a_pin_without_a_query_stands_for_the_queries_that_have_none() {
        let pin = |url| Entry { is_pin: true, ..entry(url, Authority::Project) };
        let trust = Trust(vec![pin("/x"), pin("/x?v=2")]);
        assert_eq!(applying(&trust, &["/x?v=2"]), ["/x?v=2"]);
        assert_eq!(applying(&trust, &["/x?v=3"]), ["/x"]);
        assert!(applying(&trust, &["/xy"]).is_empty());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_project_takes_no_requirement_away(
            own in "/[ab/]{0,4}",
            added in prop::collection::vec("/[ab/]{0,5}", 0..4),
            path in "/[ab/]{0,6}",
        ) {
            let alone = Trust(vec![entry(&own, Authority::User)]);
            let mut with = alone.clone();
            with.0.extend(added.iter().map(|url| entry(url, Authority::Project)));
            let of_user = |trust: &Trust| {
                let applying = trust.applying(&[format!("https://a.invalid{path}")]);
                applying.iter().filter(|(entry, _)| entry.authority == Authority::User).count()
            };
            prop_assert_eq!(of_user(&alone), of_user(&with));
        }
    }
}
