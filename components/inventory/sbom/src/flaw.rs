//! Why a document is refused.

use crate::record::Kind;
use crate::tree::Node;
use crate::values::cut;

pub type Checked<T = ()> = Result<T, Flaw>;

pub enum Flaw {
    /// A whole clause.
    Whole(String),
    /// What is wrong with one value, or with its `field`. The parser can put the place in words.
    At { place: u32, field: Option<&'static str>, why: String },
    /// It may be valid, but is past a limit. Reading only a part would hide packages from the feeds.
    TooMuch(&'static str),
}

impl Flaw {
    pub fn at(node: &Node, why: impl Into<String>) -> Self {
        Self::At { place: node.place, field: None, why: why.into() }
    }

    /// Quotes the value, which is text.
    pub fn quoting(node: &Node, why: &str) -> Self {
        Self::at(node, format!("is `{}`, {why}", cut(node.str(), 120)))
    }

    pub fn missing(record: &Node, field: &'static str) -> Self {
        Self::At { place: record.place, field: Some(field), why: "is missing".into() }
    }

    /// It is `what`, which this plugin does not read.
    pub fn unread(what: &str, kind: Kind) -> Self {
        let read = match kind {
            Kind::Sbom => {
                "an SBOM is read as CycloneDX JSON (1.4 or a later 1.x), \
                 or as SPDX 2.2 or 2.3 in JSON or tag-value"
            }
            Kind::Vex => {
                "VEX is read as JSON: OpenVEX 0.2.0, CSAF 2.0 or 2.1, \
                 or CycloneDX (1.4 or a later 1.x)"
            }
        };
        Self::Whole(format!("it is {}; {read}", cut(what, 120)))
    }
}
