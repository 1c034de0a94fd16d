//! Calls an inventory plugin.

use arbitraitor_core::{
    Digest,
    inventory::{Document, Package, Reading, Statement, Status, Subject},
    plugins::{Content, Failure},
    text::Untrusted,
};

use crate::{
    bindings::describe,
    call::{self, Chosen},
    convert::same,
    instance::{Artifact, broken},
    runtime::Loaded,
};

impl Chosen<'_> {
    pub(crate) fn describe(
        &self,
        kind: &str,
        document: Content,
        subject: Digest,
    ) -> Result<Reading, Failure> {
        let Loaded::Inventory(component) = self.load()? else {
            unreachable!("a plugin is called in its own world")
        };
        let settings = self.plugin.settings(self.settings);
        let request = describe::Request { kind: kind.into(), sha256: subject.hex(), settings };
        let reading = call::run(self.store(document.size()), async |store| {
            let document = store.data_mut().table.push(Artifact(document))?;
            let plugin = component.instantiate_async(&mut *store).await?;
            plugin.arbitraitor_plugin_describe().call_describe(store, document, &request).await
        })?;
        match reading {
            describe::Reading::Invalid(why) => Ok(Reading::Invalid(why.into())),
            describe::Reading::Valid(document) => lift(document)
                .map(|document| Reading::Valid(Box::new(document)))
                .ok_or_else(|| broken(&self.manifest().name, "a package's SHA-256 is not one")),
        }
    }
}

fn lift(document: describe::Document) -> Option<Document> {
    let texts = |texts: Vec<String>| texts.into_iter().map(Untrusted::from).collect();
    let pairs = |pairs: Vec<(String, String)>| {
        pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    };
    let package = |package: describe::Package| {
        Some(Package {
            name: package.name.into(),
            version: package.version.map(Untrusted::from),
            purl: package.purl.map(Untrusted::from),
            sha256: package.sha256.map(|hex| hex.parse()).transpose().ok()?,
        })
    };
    let statement = |statement: describe::Statement| Statement {
        vulnerability: statement.vulnerability.into(),
        status: same!(statement.status, describe::Status => Status:
            NotAffected, Affected, Fixed, UnderInvestigation),
        products: texts(statement.products),
        justification: statement.justification.map(Untrusted::from),
    };
    Some(Document {
        format: document.format.into(),
        subject: same!(document.subject, describe::Subject => Subject:
            ThisArtifact, OtherBytes, Unstated),
        facts: pairs(document.facts),
        gaps: texts(document.gaps),
        packages: document.packages.into_iter().map(package).collect::<Option<_>>()?,
        statements: document.statements.into_iter().map(statement).collect(),
        ai: pairs(document.ai),
    })
}
