//! Turns the provenance flags, or the keys of the same names, into what the kernel is to require.

use arbitraitor_core::provenance::{Authority, Given, Place, Requirement, Signer};

use crate::args::Verifying;

/// What `[provenance]` gives every Sigstore requirement that does not say otherwise.
#[derive(Clone, Default)]
pub struct Defaults {
    pub trusted_root: Option<Given>,
    pub tlog_policy: Option<String>,
}

/// Terms that do not add up: one that is given, and what it needs.
pub struct Lacks(pub &'static str, pub &'static str);

/// One requirement for each kind of signature, or else one for a list alone.
pub fn requirements(
    terms: &Verifying,
    defaults: &Defaults,
    authority: Authority,
) -> Result<Vec<Requirement>, Lacks> {
    check(terms)?;
    let mut signers = signers(terms, defaults);
    match (signers.as_mut_slice(), &terms.signature) {
        (_, None) => {}
        ([only], Some(place)) if !names_a_signature(terms) => only.signature = vec![place.clone()],
        _ => return Err(Lacks("signature", "exactly one kind of key, and no other signature")),
    }
    let requirement = |signer| Requirement {
        signer,
        checksums: terms.checksums.clone(),
        artifact_name: terms.artifact_name.clone(),
        authority,
    };
    if signers.is_empty() && terms.checksums.is_some() {
        return Ok(vec![requirement(None)]);
    }
    Ok(signers.into_iter().map(Some).map(requirement).collect())
}

/// Nothing may be given that would be ignored.
fn check(terms: &Verifying) -> Result<(), Lacks> {
    let Verifying { identity, issuer, tuf_root, tuf_metadata, scheme, .. } = terms;
    let keyed = !terms.cosign_key.is_empty();
    let sigstore = (keyed || identity.is_some(), "`identity` and `issuer`, or `cosign_key`");
    let claims = (sigstore.0 || scheme.is_some(), sigstore.1);
    let named = terms.checksums.is_some() || tuf_root.is_some() || scheme.is_some();
    for (name, is_given, (is_met, needs)) in [
        (
            "minisign_sig",
            terms.minisign_sig.is_some(),
            (!terms.minisign_key.is_empty(), "`minisign_key`"),
        ),
        ("gpg_sig", terms.gpg_sig.is_some(), (!terms.gpg_key.is_empty(), "`gpg_key`")),
        ("identity", identity.is_some(), (issuer.is_some(), "`issuer`")),
        ("issuer", issuer.is_some(), (identity.is_some(), "`identity`")),
        ("cosign_key", keyed, (identity.is_none(), "to stand without `identity`")),
        ("cosign_bundle", terms.cosign_bundle.is_some(), sigstore),
        ("trusted_root", terms.trusted_root.is_some(), sigstore),
        ("tlog_policy", terms.tlog_policy.is_some(), sigstore),
        ("builder", terms.builder.is_some(), claims),
        ("source_repository", terms.source_repository.is_some(), claims),
        ("tuf_root", tuf_root.is_some(), (tuf_metadata.is_some(), "`tuf_metadata`")),
        ("tuf_metadata", tuf_metadata.is_some(), (tuf_root.is_some(), "`tuf_root`")),
        ("scheme_key", !terms.scheme_key.is_empty(), (scheme.is_some(), "`scheme`")),
        // A list is no signer, whatever it is called.
        ("scheme", scheme.as_deref() == Some("checksums"), (false, "to name a kind of signature")),
        ("artifact_name", terms.artifact_name.is_some(), (named, "`checksums` or `tuf_root`")),
    ] {
        if is_given && !is_met {
            return Err(Lacks(name, needs));
        }
    }
    Ok(())
}

fn names_a_signature(terms: &Verifying) -> bool {
    let places = [&terms.minisign_sig, &terms.gpg_sig, &terms.cosign_bundle, &terms.tuf_metadata];
    places.iter().any(|place| place.is_some())
}

fn signers(terms: &Verifying, defaults: &Defaults) -> Vec<Signer> {
    let text = |text: &Option<String>| text.as_deref().map(|text| Given::Text(text.trim().into()));
    let claims = [("builder", &terms.builder), ("source-repository", &terms.source_repository)];
    let claims: Vec<_> = (claims.iter())
        .filter_map(|(name, wanted)| Some((name.to_string(), wanted.as_ref()?.trim().to_owned())))
        .collect();
    let mut signers = Vec::new();
    if !terms.minisign_key.is_empty() {
        signers.push(signer("minisign", &terms.minisign_key, &terms.minisign_sig, &[".minisig"]));
    }
    if !terms.gpg_key.is_empty() {
        signers.push(signer("openpgp", &terms.gpg_key, &terms.gpg_sig, &[".asc", ".sig"]));
    }
    if !terms.cosign_key.is_empty() || terms.identity.is_some() {
        let endings = [".sigstore.json", ".sigstore", ".bundle"];
        let mut sigstore = signer("sigstore", &terms.cosign_key, &terms.cosign_bundle, &endings);
        for (name, given) in [
            ("identity", text(&terms.identity)),
            ("issuer", text(&terms.issuer)),
            ("trusted-root", terms.trusted_root.clone().or(defaults.trusted_root.clone())),
            ("tlog-policy", text(&terms.tlog_policy).or(text(&defaults.tlog_policy))),
        ] {
            sigstore.trust.extend(given.map(|given| (name.to_owned(), given)));
        }
        signers.push(Signer { claims: claims.clone(), ..sigstore });
    }
    if let Some(root) = &terms.tuf_root {
        let folder = terms.tuf_metadata.clone().map(as_folder);
        let trust = vec![("root".to_owned(), root.clone())];
        signers.push(Signer { trust, ..signer("tuf", &[], &folder, &[]) });
    }
    if let Some(scheme) = &terms.scheme {
        signers.push(Signer { claims, ..signer(scheme, &terms.scheme_key, &None, &[".sig"]) });
    }
    signers
}

fn signer(scheme: &str, keys: &[Given], named: &Option<Place>, endings: &[&str]) -> Signer {
    let beside = endings.iter().map(|ending| Place::Beside(format!("{{name}}{ending}")));
    Signer {
        name: None,
        scheme: scheme.to_owned(),
        trust: keys.iter().map(|key| ("key".to_owned(), key.clone())).collect(),
        signature: named.clone().map_or_else(|| beside.collect(), |place| vec![place]),
        claims: Vec::new(),
    }
}

fn as_folder(place: Place) -> Place {
    let slashed = |path: &str| format!("{}/", path.trim_end_matches('/'));
    match place {
        Place::File(path) => Place::File(slashed(&path)),
        Place::Beside(path) => Place::Beside(slashed(&path)),
        Place::Url(url) => {
            let (path, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
            Place::Url(slashed(path) + query)
        }
    }
}
