//! Gives a package URL one spelling, so that a feed can match it.

use purl::GenericPurl;

use crate::flaw::{Checked, Flaw};
use crate::tree::Node;

/// Types whose namespace and name do not depend on case.
const CASELESS: [&str; 8] =
    ["alpm", "apk", "bitbucket", "composer", "deb", "github", "hex", "pypi"];

pub struct Purl {
    pub url: String,
    pub name: String,
    pub version: Option<String>,
}

/// `None` if `node` is absent or empty. A URL that has no version is given `version`.
pub fn read(node: &Node, version: Option<&str>) -> Checked<Option<Purl>> {
    if node.str().is_empty() {
        return Ok(None);
    }
    normalise(node.str(), version).map(Some).map_err(|error| {
        let why = error.to_string().to_ascii_lowercase();
        Flaw::quoting(node, &format!("which is not a package URL: {why}"))
    })
}

fn normalise(text: &str, version: Option<&str>) -> Result<Purl, purl::ParseError> {
    // Tools leave the `@` of an npm scope unescaped, where it would pass for the version's.
    let given: GenericPurl<String> = text.replacen("pkg:npm/@", "pkg:npm/%40", 1).parse()?;
    let version = given.version().or(version).map(str::to_owned);
    let mut builder = given.into_builder();
    let (kind, parts) = (builder.package_type.as_str(), &mut builder.parts);
    if CASELESS.contains(&kind) {
        parts.namespace.make_ascii_lowercase();
        parts.name.make_ascii_lowercase();
    }
    if kind == "pypi" {
        parts.name = parts.name.replace('_', "-");
    }
    parts.version = version.clone().unwrap_or_default();
    let purl = builder.build()?;
    Ok(Purl { url: purl.to_string(), name: purl.name().into(), version })
}
