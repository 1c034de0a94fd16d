//! Reads an SBOM that has a name and a version on each line, after the heading `# packages`.

use arbitraitor_sdk::inventory::{Document, Inventory, Package, Reading, Request};
use arbitraitor_sdk::{Artifact, Failure};

pub struct Plugin;

impl Inventory for Plugin {
    fn describe(document: &Artifact, _: &Request) -> Result<Reading, Failure> {
        // A bad document is an answer. A `Failure` would say that the plugin has none.
        Ok(read(&document.text()).map_or_else(Reading::Invalid, Reading::Valid))
    }
}

fn read(text: &str) -> Result<Document, String> {
    let mut lines = text.lines();
    if lines.next() != Some("# packages") {
        return Err("it does not start with `# packages`".into());
    }
    let mut document = Document::new("package list");
    for (number, line) in (2..).zip(lines) {
        let Some((name, version)) = line.split_once(' ') else {
            return Err(format!("line {number} is not a name and a version"));
        };
        document.packages.push(Package {
            name: name.into(),
            version: Some(version.into()),
            purl: Some(format!("pkg:generic/{name}@{version}")),
            sha256: None,
        });
    }
    Ok(document)
}

arbitraitor_sdk::export_inventory!(Plugin);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_page_is_invalid() {
        let page = Artifact::from_bytes(b"<h1>Not found</h1>");
        let reading = Plugin::describe(&page, &Request::new("sbom")).unwrap();
        assert!(matches!(reading, Reading::Invalid(_)));
    }
}
