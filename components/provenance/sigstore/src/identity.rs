//! Matches a certificate with the identities that the user trusts, and names its signer.

use sigstore_crypto::{CertificateInfo, SubjectAltName};
use sigstore_types::Sha256Hash;

use crate::{Checked, bad_trust, quoted, untrusted};

const LONGEST: usize = 1024;

/// Any of these identities, from any of these issuers.
pub struct Wanted {
    identities: Vec<String>,
    issuers: Vec<String>,
}

impl Wanted {
    pub fn new(identities: Vec<String>, issuers: Vec<String>) -> Checked<Self> {
        for identity in &identities {
            one_word("identity", identity)?;
            narrow(identity)?;
        }
        for issuer in &issuers {
            one_word("issuer", issuer)?;
            if issuer.contains('*') {
                return Err(bad_trust("the issuer must be exact, with no `*`"));
            }
        }
        Ok(Self { identities, issuers })
    }

    /// The signer's name. Anyone can run an authority, so a `private_root` is part of it.
    pub fn name(
        &self,
        leaf: &CertificateInfo,
        private_root: Option<Sha256Hash>,
    ) -> Checked<String> {
        let (Some(subject), Some(issuer)) = (&leaf.identity, &leaf.issuer) else {
            return Err(untrusted("the certificate lacks an issuer, or an email address or URL"));
        };
        let Some(identity) = self.identities.iter().find(|wanted| matches(wanted, subject)) else {
            let wanted = quoted(self.identities.join(" or "));
            return Err(untrusted(format!("it was signed by {}, not {wanted}", quoted(subject))));
        };
        if !self.issuers.contains(issuer) {
            let (issuer, wanted) = (quoted(issuer), quoted(self.issuers.join(" or ")));
            return Err(untrusted(format!("the signer's issuer is {issuer}, not {wanted}")));
        }
        let under = private_root.map(|root| format!(" under sha256:{}", root.to_hex()));
        Ok(format!("{identity} via {issuer}{}", under.unwrap_or_default()))
    }
}

/// Spaces part a signer's name, so no part may hold one, or anything that looks like one.
fn one_word(what: &str, text: &str) -> Checked<()> {
    if (1..=LONGEST).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(());
    }
    Err(bad_trust(format!("the {what} must be 1 to {LONGEST} ASCII characters with no spaces")))
}

/// A pattern must spell out a URL's host and the whole first part of its path, which is the owner.
fn narrow(identity: &str) -> Checked<()> {
    let Some((prefix, rest)) = identity.split_once('*') else { return Ok(()) };
    let url = prefix.split_once("://").filter(|_| rest.is_empty() && prefix.ends_with(['/', '@']));
    let Some((_, place)) = url else {
        return Err(bad_trust(format!(
            "the identity {identity} may have one `*`, at the end of a URL and after `/` or `@`"
        )));
    };
    let (host, path) = place.split_once('/').unwrap_or_default();
    let (owner, _) = path.split_once(['/', '@']).unwrap_or_default();
    if host.is_empty() || owner.is_empty() || climbs(path) {
        return Err(bad_trust(format!(
            "the identity {identity} is so wide that it names no owner"
        )));
    }
    Ok(())
}

fn matches(wanted: &str, subject: &SubjectAltName) -> bool {
    match (wanted.strip_suffix('*'), subject) {
        (None, _) => subject.as_str() == wanted,
        (Some(prefix), SubjectAltName::Uri(url)) => {
            url.strip_prefix(prefix).is_some_and(|rest| !rest.is_empty() && !climbs(rest))
        }
        (Some(_), _) => false,
    }
}

fn climbs(path: &str) -> bool {
    path.split('/').any(|part| matches!(part, "." | ".."))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_pattern_names_an_owner() {
        for good in ["https://h/o/*", "https://h/o/r/w.yml@*", "https://h/o/r@refs/tags/*", "a@h"] {
            assert!(narrow(good).is_ok(), "{good}");
        }
        let wide = "* https://* https://h/* https://h//* https://u@* https:///o/* https://h/@* \
            https://h/./* https://h/o/../* https://h/o* https://h/*/r https://h/o/** a@* *@h";
        for bad in wide.split(' ') {
            assert!(narrow(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_pattern_stays_with_its_owner() {
        let matched = |url: &str| matches("https://h/o/*", &SubjectAltName::Uri(url.into()));
        assert!(matched("https://h/o/r"));
        for other in ["https://h/other/r", "https://h/o/../p/r", "https://h/o/", "https://H/o/r"] {
            assert!(!matched(other), "{other}");
        }
        assert!(!matches("https://h/o/*", &SubjectAltName::Email("https://h/o/r@evil".into())));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_part_of_a_name_can_spell_two(part in "(a|via|under|[ \t\n\u{a0}\u{2003}]){0,4}") {
            let is_word = !part.is_empty() && !part.contains(char::is_whitespace);
            prop_assert_eq!(Wanted::new(vec![part.clone()], vec!["i".into()]).is_ok(), is_word);
            prop_assert_eq!(Wanted::new(vec!["s".into()], vec![part]).is_ok(), is_word);
        }
    }
}
