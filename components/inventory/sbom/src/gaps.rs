//! Which of CISA's 2025 minimum elements an SBOM lacks.

use crate::record::Record;

/// The elements of the whole document, and the fact that holds each.
const OF_DOCUMENT: [(&str, &str); 5] = [
    ("author", "author"),
    ("tool", "tool"),
    ("timestamp", "created"),
    ("generation context", "lifecycle"),
    ("coverage", "coverage"),
];

/// Which elements one package has.
pub struct Elements {
    pub producer: bool,
    pub version: bool,
    pub identifier: bool,
    pub hash: bool,
    pub licence: bool,
    pub dependencies: bool,
}

#[derive(Default)]
pub struct Tally {
    packages: usize,
    lacking: [(&'static str, usize); 6],
}

impl Tally {
    pub fn count(&mut self, has: Elements) {
        let elements = [
            ("producer", has.producer),
            ("version", has.version),
            ("identifier", has.identifier),
            ("hash", has.hash),
            ("licence", has.licence),
            ("dependencies", has.dependencies),
        ];
        self.packages += 1;
        for (lacking, (name, has)) in self.lacking.iter_mut().zip(elements) {
            *lacking = (name, lacking.1 + usize::from(!has));
        }
    }

    /// Call it once the document's facts are in.
    pub fn report(self, record: &mut Record) {
        for (element, fact) in OF_DOCUMENT {
            if !record.facts.has(fact) {
                record.gaps.push(format!("{element}: not given"));
            }
        }
        if self.packages == 0 {
            record.gaps.push("packages: none given".into());
        }
        for (element, lacking) in self.lacking {
            note(record, element, lacking, self.packages, "package");
        }
    }
}

/// Notes that `lacking` of `all` things have no `element`.
pub fn note(record: &mut Record, element: &str, lacking: usize, all: usize, thing: &str) {
    if lacking > 0 {
        let plural = if all == 1 { "" } else { "s" };
        record.gaps.push(format!("{element}: not given for {lacking} of {all} {thing}{plural}"));
    }
}
