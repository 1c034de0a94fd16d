//! Tells who built the artifact and from what, by SLSA provenance and by the certificate.

use serde_json::Value;
use sigstore_crypto::CertificateInfo;

use crate::claims::Claims;

/// Claims the build and its source. The authority's word outranks the signer's own.
pub fn claim(certified: Source, build: Option<&Build>, claims: &mut Claims) {
    let said = build.map(|build| build.source.clone()).unwrap_or_default();
    if let (Some(certified), Some(said)) = (&certified.repository, &said.repository)
        && !certified.eq_ignore_ascii_case(said)
    {
        // The signature is still the signer's, and Sigstore's conformance suite requires that such
        // a bundle verify. With neither claim made, any check of builder or source refuses it.
        let conflict = format!("the certificate names {certified}, and the provenance {said}");
        return claims.add("source-conflict", Some(conflict));
    }
    claims.add("builder", build.and_then(|build| build.builder.as_ref()));
    claims.add("build-type", build.and_then(|build| build.kind.as_ref()));
    claims.add("source-repository", certified.repository.or(said.repository));
    claims.add("source-ref", certified.reference.or(said.reference));
    claims.add("source-commit", certified.commit.or(said.commit));
}

pub struct Build {
    builder: Option<String>,
    kind: Option<String>,
    source: Source,
}

impl Build {
    /// How to read a predicate of this type, if it is SLSA provenance.
    pub fn reader(predicate_type: &str) -> Option<fn(&Value) -> Self> {
        match predicate_type {
            "https://slsa.dev/provenance/v1" => Some(Self::version_1),
            "https://slsa.dev/provenance/v0.2" => Some(Self::version_0_2),
            _ => None,
        }
    }

    fn version_1(predicate: &Value) -> Self {
        let definition = &predicate["buildDefinition"];
        // Each build type has a place of its own for the source.
        let given = &definition["externalParameters"];
        let places = [&given["workflow"], &given["source"], &given["configSource"], given];
        let named = places.into_iter().find_map(Source::described);
        Self {
            builder: string(&predicate["runDetails"]["builder"]["id"]),
            kind: string(&definition["buildType"]),
            source: Source::among(named, &definition["resolvedDependencies"]),
        }
    }

    fn version_0_2(predicate: &Value) -> Self {
        let named = Source::described(&predicate["invocation"]["configSource"]);
        Self {
            builder: string(&predicate["builder"]["id"]),
            kind: string(&predicate["buildType"]),
            source: Source::among(named, &predicate["materials"]),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    repository: Option<String>,
    reference: Option<String>,
    commit: Option<String>,
}

impl Source {
    /// What Fulcio learned from the issuer.
    pub fn certified(leaf: &CertificateInfo) -> Self {
        let (new, old) = (&leaf.ci_claims, &leaf.ci_claims.deprecated_github);
        // Early certificates have `owner/name` alone, and only GitHub's issuer gave one.
        let github = (old.workflow_repository.as_ref())
            .filter(|_| {
                leaf.issuer.as_deref() == Some("https://token.actions.githubusercontent.com")
            })
            .map(|name| format!("https://github.com/{name}"));
        let url = new.source_repository_uri.clone().or(github);
        Self {
            repository: url.and_then(|url| Self::at(&url).repository),
            reference: new.source_repository_ref.clone().or(old.workflow_ref.clone()),
            commit: new.source_repository_digest.clone().or(old.workflow_sha.clone()),
        }
    }

    /// The `named` source, completed from the build's `inputs`. With none named, the only git input:
    /// of several, any could be a mere dependency.
    fn among(named: Option<Self>, inputs: &Value) -> Self {
        let inputs = inputs.as_array().into_iter().flatten();
        let Some(named) = named else {
            let is_git =
                |input: &&Value| input["uri"].as_str().is_some_and(|uri| uri.starts_with("git+"));
            let mut git = inputs.filter(is_git);
            return git
                .next()
                .filter(|_| git.next().is_none())
                .and_then(Self::described)
                .unwrap_or_default();
        };
        let agree = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        let input = inputs.filter_map(Self::described).find(|input| {
            input.repository == named.repository && agree(&input.reference, &named.reference)
        });
        let input = input.unwrap_or_default();
        Self {
            repository: named.repository,
            reference: named.reference.or(input.reference),
            commit: named.commit.or(input.commit),
        }
    }

    /// From a URL, or from an object that has one.
    fn described(value: &Value) -> Option<Self> {
        let url = [value, &value["uri"], &value["repository"]].into_iter().find_map(string)?;
        let Self { repository, reference, .. } = Self::at(&url);
        Some(Self {
            repository: Some(repository?),
            reference: reference.or(string(&value["ref"])),
            commit: string(&value["digest"]["gitCommit"]).or(string(&value["digest"]["sha1"])),
        })
    }

    /// Takes `git+URL.git@REF` apart. An `@` before the path ends a user's name.
    fn at(url: &str) -> Self {
        let url = url.strip_prefix("git+").unwrap_or(url);
        let host = url.find("://").map_or(0, |scheme| scheme + 3);
        let path = url[host..].find('/').map_or(url.len(), |slash| host + slash);
        let end = url[path..].find(['@', '#']).map_or(url.len(), |mark| path + mark);
        let repository = url[..end].trim_end_matches('/');
        let repository = repository.strip_suffix(".git").unwrap_or(repository);
        let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self {
            repository: some(repository),
            reference: url.get(end + 1..).and_then(some),
            commit: None,
        }
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_dependency_is_not_taken_for_the_source() {
        let input =
            |name: &str| json!({"uri": format!("git+https://h/{name}"), "digest": {"sha1": name}});
        let commit = |named, inputs| Source::among(named, &inputs).commit;
        assert_eq!(commit(None, json!([input("a")])).as_deref(), Some("a"));
        assert_eq!(commit(None, json!([input("a"), input("b")])), None);
        let named = || Some(Source::at("https://h/b@main"));
        assert_eq!(commit(named(), json!([input("a"), input("b")])).as_deref(), Some("b"));
        assert_eq!(commit(named(), json!([input("a"), input("b@other")])), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_spelling_gives_one_repository(
            repository in "(https://|ssh://git@)[a-z]{1,5}(/[a-zé]{1,5}){1,3}",
            (before, after) in ("(git\\+)?", "(\\.git)?/?"),
            reference in proptest::option::of("[a-z][a-zé/@]{0,9}"),
        ) {
            let at = reference.as_ref().map(|name| format!("@{name}")).unwrap_or_default();
            let found = Source::at(&format!("{before}{repository}{after}{at}"));
            prop_assert_eq!(found, Source { repository: Some(repository), reference, commit: None });
        }

        #[test]
        fn any_text_gives_parts_of_itself(url in "(git\\+|://|\\.git|[/@#aé]){0,8}") {
            let Source { repository, reference, .. } = Source::at(&url);
            prop_assert!(repository.iter().chain(&reference).all(|part| url.contains(part)));
        }
    }
}
