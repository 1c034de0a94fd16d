//! Gathers what a document says, within what one call may return.

use std::collections::BTreeSet;

use arbitraitor_sdk::inventory::{Document, Package, Statement, Status, Subject};

use crate::flaw::{Checked, Flaw};
use crate::package_url::Purl;
use crate::values::{cut, words};

/// The host takes 20 MiB. The rest is for facts, gaps and AI metadata.
const MAX_BYTES: usize = 19 << 20;
/// What the host counts for a package or statement, and for a product, besides their text.
const ENTRY_BYTES: usize = 96;
const PRODUCT_BYTES: usize = 24;
const MAX_NOTES: usize = 200;
const MAX_NOTE_BYTES: usize = 1024;

/// What the user gave the document as.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Sbom,
    Vex,
}

pub struct Record<'a> {
    pub kind: Kind,
    pub format: String,
    pub facts: Notes,
    pub ai: Notes,
    pub gaps: Vec<String>,
    packages: Vec<Package>,
    statements: Vec<Statement>,
    /// The package URL and digest of each product that has been listed.
    products: BTreeSet<String>,
    artifact: &'a str,
    /// `None` until the document names a subject.
    subject: Option<Subject>,
    bytes: usize,
}

impl<'a> Record<'a> {
    /// For a document about the artifact with this SHA-256.
    pub fn new(kind: Kind, artifact: &'a str) -> Self {
        Self {
            kind,
            format: String::new(),
            facts: Notes::default(),
            ai: Notes::default(),
            gaps: Vec::new(),
            packages: Vec::new(),
            statements: Vec::new(),
            products: BTreeSet::new(),
            artifact,
            subject: None,
            bytes: 0,
        }
    }

    /// Refuses `what` the document is, unless it was given as a `kind`.
    pub fn expect(&self, kind: Kind, what: &str) -> Checked {
        let flag = match kind {
            _ if kind == self.kind => return Ok(()),
            Kind::Sbom => "--sbom",
            Kind::Vex => "--vex",
        };
        Err(Flaw::Whole(format!("it is {what}, which belongs to {flag}")))
    }

    /// Notes one thing that the document is about, by the SHA-256 digests given for it.
    pub fn subject<'d>(&mut self, digests: impl IntoIterator<Item = &'d str>) {
        let mut digests = digests.into_iter().peekable();
        // One VEX document covers many releases, and seldom gives the digests of them all.
        let can_differ = digests.peek().is_some() && self.kind == Kind::Sbom;
        let is_this = digests.any(|digest| digest.eq_ignore_ascii_case(self.artifact));
        self.subject = Some(match self.subject {
            Some(Subject::ThisArtifact) => Subject::ThisArtifact,
            _ if is_this => Subject::ThisArtifact,
            None | Some(Subject::OtherBytes) if can_differ => Subject::OtherBytes,
            _ => Subject::Unstated,
        });
    }

    pub fn package(
        &mut self,
        name: &str,
        version: Option<&str>,
        purl: Option<&Purl>,
        sha256: Option<&str>,
    ) -> Checked {
        let version = version.or(purl.and_then(|purl| purl.version.as_deref()));
        let purl = purl.map(|purl| purl.url.as_str());
        let texts = [Some(name), version, purl, sha256].into_iter().flatten();
        self.spend(ENTRY_BYTES + texts.map(str::len).sum::<usize>())?;
        self.packages.push(Package {
            name: name.into(),
            version: version.map(Into::into),
            purl: purl.map(Into::into),
            sha256: sha256.map(str::to_ascii_lowercase),
        });
        Ok(())
    }

    /// Lists a VEX document's product as a package, once, if a feed could know it.
    pub fn product(&mut self, name: &str, purl: Option<&Purl>, sha256: Option<&str>) -> Checked {
        let key = words(&[purl.map(|purl| purl.url.as_str()), sha256]);
        if key.is_empty() || !self.products.insert(key) {
            return Ok(());
        }
        self.package(purl.map_or(name, |purl| &purl.name), None, purl, sha256)
    }

    /// Says one thing of `product`. It joins the last statement if that says the same.
    pub fn state(&mut self, claim: Claim, product: Option<&str>) -> Checked {
        let vulnerability = cut(claim.vulnerability, MAX_NOTE_BYTES);
        let justification = claim.justification.map(|text| cut(text, MAX_NOTE_BYTES));
        let product = product.map(|text| cut(text, MAX_NOTE_BYTES));
        self.spend(product.as_ref().map_or(0, |product| PRODUCT_BYTES + product.len()))?;
        if let Some(last) = self.statements.last_mut()
            && (&last.vulnerability, last.status) == (&vulnerability, claim.status)
            && last.justification == justification
        {
            last.products.extend(product);
            return Ok(());
        }
        let text = vulnerability.len() + justification.as_ref().map_or(0, String::len);
        self.spend(ENTRY_BYTES + text)?;
        let (status, products) = (claim.status, product.into_iter().collect());
        self.statements.push(Statement { vulnerability, status, products, justification });
        Ok(())
    }

    pub fn finish(mut self) -> Document {
        if self.kind == Kind::Vex && self.statements.is_empty() {
            self.gaps.push("statements: none given".into());
        }
        Document {
            format: self.format,
            subject: self.subject.unwrap_or(Subject::Unstated),
            facts: self.facts.finish(),
            gaps: self.gaps,
            packages: self.packages,
            statements: self.statements,
            ai: self.ai.finish(),
        }
    }

    fn spend(&mut self, bytes: usize) -> Checked {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            return Err(Flaw::TooMuch("lists more than 19 MiB of packages and statements"));
        }
        Ok(())
    }
}

/// What a statement says of each of its products.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub vulnerability: &'a str,
    pub status: Status,
    pub justification: Option<&'a str>,
}

/// Named values for people to read: the first few, each cut short, and a count of the rest.
#[derive(Default)]
pub struct Notes {
    kept: Vec<(String, String)>,
    omitted: usize,
}

impl Notes {
    pub fn add(&mut self, name: &str, value: Option<&str>) {
        match value {
            None | Some("") => {}
            Some(_) if self.kept.len() == MAX_NOTES => self.omitted += 1,
            Some(value) => self.kept.push((name.into(), cut(value, MAX_NOTE_BYTES))),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.kept.iter().any(|(kept, _)| kept == name)
    }

    fn finish(mut self) -> Vec<(String, String)> {
        if self.omitted > 0 {
            self.kept.push(("omitted".into(), self.omitted.to_string()));
        }
        self.kept
    }
}
