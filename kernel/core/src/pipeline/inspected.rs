//! Second state: every detector that wants the artifact has been asked.

use super::{Job, Stored};
use crate::{
    ContentType, Digest, Error,
    inspection::{self, Inspection, own},
    plan::Proposal,
};

pub(super) struct Inspected {
    stored: Stored,
    inspection: Inspection,
    detectors: Digest,
    stray_page: bool,
}

impl Inspected {
    pub fn new(job: &mut Job, stored: Stored, proposal: Option<&Proposal>) -> Result<Self, Error> {
        let origin = stored.origin();
        let (mut inspection, detectors) = inspection::inspect(
            job.gate.plugins,
            &job.scope,
            &stored.object().content(),
            origin.also_inspected_as,
        )?;
        inspection.findings.extend(origin.transport.iter().flat_map(own::of_transport));

        // Servers answer with a page where a file was meant, often with status 200.
        let page_wanted = origin.expected_type.is_some()
            || origin.expected_digest.is_some()
            || names_a_page(job.receipt.source.raw())
            || matches!(proposal, Some(Proposal::File { path, .. }) if names_a_page(path));
        let stray_page = stored.content_type() == ContentType::Html && !page_wanted;
        if stray_page {
            inspection.findings.push(own::web_page());
        }

        inspection
            .findings
            .sort_by_key(|found| (std::cmp::Reverse(found.severity), found.location));
        job.receipt.inspection = inspection.clone();
        job.receipt.detector_snapshot_digest = Some(detectors);
        Ok(Self { stored, inspection, detectors, stray_page })
    }

    pub fn stored(&self) -> &Stored {
        &self.stored
    }

    pub fn inspection(&self) -> &Inspection {
        &self.inspection
    }

    /// The digest of the detectors that were active.
    pub fn detectors(&self) -> Digest {
        self.detectors
    }

    /// Whether it is a web page that nobody asked for.
    pub fn is_stray_page(&self) -> bool {
        self.stray_page
    }
}

fn names_a_page(name: &str) -> bool {
    let name = name.split('?').next().unwrap_or(name).to_ascii_lowercase();
    [".html", ".htm", ".xhtml"].iter().any(|ending| name.ends_with(ending))
}
