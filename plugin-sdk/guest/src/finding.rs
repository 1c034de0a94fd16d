//! Shorthand for building findings.

use crate::{Category, Confidence, Finding, Location, Severity};

impl Finding {
    /// A finding with high confidence. The manifest must declare `id`.
    pub fn new(id: &str, category: Category, severity: Severity, title: &str) -> Self {
        Self {
            id: id.to_owned(),
            category,
            severity,
            confidence: Confidence::High,
            title: title.to_owned(),
            description: String::new(),
            location: None,
            evidence: None,
        }
    }

    /// Adds the particulars of this occurrence.
    pub fn described(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Adds where it is, and the text that shows it.
    pub fn at(self, location: Location, evidence: impl Into<String>) -> Self {
        Self { location: Some(location), evidence: Some(evidence.into()), ..self }
    }
}
