//! Offers an artifact, and whatever is found inside it, to every detector that wants it.

pub mod own;

use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::{
    ContentType, Digest, Error, Fault, IoContext,
    content_type::{HEAD, Shebang},
    finding::{Category, Effect, Finding, Indicator, Location, Severity},
    plugins::{Call, Child, Content, Detector, Evidence, Failure, Plugins},
    settings::suggest,
    signing::canonical_digest,
    text::Untrusted,
};

/// Payloads that detectors may decode from one artifact, in number and in bytes.
const MAX_DECODED: (usize, usize) = (1_000, 64 << 20);
/// Escaped at six bytes for one, this much evidence still fits in a receipt.
const MAX_EVIDENCE: usize = 2 << 20;

/// How far an inspection goes.
#[derive(Debug, Clone)]
pub struct Scope {
    /// Run only these detectors.
    pub only: Option<Vec<String>>,
    /// How deep payloads may nest.
    pub max_depth: usize,
    /// When to give up.
    pub deadline: Option<Instant>,
}

impl Default for Scope {
    fn default() -> Self {
        Self { only: None, max_depth: 10, deadline: None }
    }
}

/// All that the detectors found, and all that they could not do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    /// Worst first.
    pub findings: Vec<Finding>,
    /// What the artifact would do.
    pub effects: Vec<Effect>,
    /// What feeds might know.
    pub indicators: Vec<Indicator>,
    /// What was found inside the artifact, each before its own contents.
    pub payloads: Vec<Payload>,
    /// The detectors that ran.
    pub detectors: Vec<Ran>,
    /// The checks that did not finish. Any one makes the verdict incomplete.
    pub incomplete: Vec<Gap>,
}

/// A node of the payload graph.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Payload {
    /// What it is called in its parent.
    pub name: Untrusted,
    /// How many payloads it lies within, the artifact included.
    pub depth: usize,
    /// Its identity.
    pub digest: Digest,
    /// What it is.
    pub content_type: ContentType,
    /// Its length.
    pub size_bytes: u64,
}

/// A detector that ran.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    /// Its name.
    pub name: Untrusted,
    /// Its component.
    pub digest: Digest,
}

/// A check that did not finish.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// The failure's stable name.
    pub name: Untrusted,
    /// What happened.
    pub cause: Untrusted,
    /// What to do about it.
    pub remedy: Untrusted,
    /// Whether a limit was reached, rather than something broken or skipped.
    pub limit: bool,
}

impl Inspection {
    /// Why nothing can be released, if a check did not finish.
    pub fn refusal(&self) -> Option<Error> {
        let gap = self.incomplete.iter().min_by_key(|gap| gap.limit)?;
        let fault = Fault::new("incomplete", &gap.cause, &gap.remedy);
        Some(if gap.limit { Error::Limit(fault) } else { Error::Plugin(fault) })
    }
}

/// Inspects `content`, and returns the result with the digest of the active detectors.
pub(crate) fn inspect(
    plugins: &dyn Plugins,
    scope: &Scope,
    content: &Content,
    also_as: Option<ContentType>,
) -> Result<(Inspection, Digest), Error> {
    let mut detectors = plugins.detectors()?;
    if let Some(only) = &scope.only {
        let names: Vec<_> = detectors.iter().map(|detector| detector.name.as_str()).collect();
        if let Some(unknown) = only.iter().find(|name| !names.contains(&name.as_str())) {
            let cause = format_args!("no detector is called `{}`", Untrusted::from(&**unknown));
            return Err(Error::Usage(Fault::new(
                "unknown_detector",
                cause,
                suggest(unknown, &names),
            )));
        }
        for detector in &mut detectors {
            detector.enabled &= only.contains(&detector.name);
        }
    }
    let mut walk = Walk {
        plugins,
        scope,
        detectors: &detectors,
        found: Inspection::default(),
        decoded: (0, 0),
        evidence_bytes: 0,
    };
    walk.visit(content, also_as, &Place::default())?;
    Ok((walk.found, canonical_digest(&detectors)))
}

struct Walk<'a> {
    plugins: &'a dyn Plugins,
    scope: &'a Scope,
    detectors: &'a [Detector],
    found: Inspection,
    decoded: (usize, usize),
    evidence_bytes: usize,
}

/// Where in the payload graph the walk is.
#[derive(Default)]
struct Place {
    within: Vec<Untrusted>,
    /// Where the artifact itself holds this payload.
    location: Option<Location>,
}

impl Walk<'_> {
    fn visit(
        &mut self,
        content: &Content,
        also_as: Option<ContentType>,
        place: &Place,
    ) -> Result<(), Error> {
        let head = content.read(0, HEAD).cannot("read the stored artifact")?;
        let types = offered_as(&head, also_as);
        let mut covered = false;
        for detector in self.detectors {
            let wants = |kind: &&ContentType| {
                detector.content_types.iter().any(|name| name == "*" || name == kind.media_type())
            };
            let Some(&content_type) = types.iter().find(wants) else { continue };
            if !detector.enabled {
                if detector.required {
                    self.gap(skipped(detector));
                }
                continue;
            }
            covered |= content_type == types[0] || Some(content_type) == also_as;
            let ran = Ran { name: detector.name.as_str().into(), digest: detector.digest };
            if !self.found.detectors.contains(&ran) {
                self.found.detectors.push(ran);
            }
            let call =
                Call { content: content.clone(), content_type, deadline: self.scope.deadline };
            match self.plugins.detect(&detector.name, call) {
                Ok(evidence) => self.record(evidence, place)?,
                Err(failure) => self.gap(failure),
            }
        }
        if !covered && place.within.is_empty() {
            self.found.findings.push(own::uncovered(types[0]));
        }
        Ok(())
    }

    fn record(&mut self, evidence: Evidence, place: &Place) -> Result<(), Error> {
        let Evidence { mut findings, mut effects, indicators, children } = evidence;
        if !place.within.is_empty() {
            for finding in &mut findings {
                finding.within.clone_from(&place.within);
                // Whoever found the payload has already reported what is done with it.
                if finding.category == Category::BlindSpot {
                    finding.severity = finding.severity.min(Severity::Low);
                }
            }
            effects.iter_mut().for_each(|effect| effect.location = place.location);
        }
        // The worst are kept first, so that a flood of trivia cannot push out a block.
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings.retain(|finding| self.fits(finding));
        effects.retain(|effect| self.fits(effect));
        self.found.findings.extend(findings);
        self.found.effects.extend(effects);
        for indicator in indicators {
            if self.fits(&indicator) {
                self.found.indicators.push(indicator);
            }
        }
        children.into_iter().try_for_each(|child| self.descend(child, place))
    }

    fn descend(&mut self, child: Child, parent: &Place) -> Result<(), Error> {
        let depth = parent.within.len() + 1;
        self.decoded = (self.decoded.0 + 1, self.decoded.1 + child.bytes.len());
        if depth > self.scope.max_depth {
            self.gap(Failure::Limit(Fault::new(
                "too_deep",
                format_args!("payloads nest more than {} deep", self.scope.max_depth),
                "Raise `[detectors] max_archive_depth`.",
            )));
            return Ok(());
        }
        if self.decoded.0 > MAX_DECODED.0 || self.decoded.1 > MAX_DECODED.1 {
            self.gap(Failure::Limit(Fault::new(
                "too_many_payloads",
                "the artifact holds more than 1,000 decoded payloads, or more than 64 MiB of them",
                "Inspect its parts separately.",
            )));
            return Ok(());
        }
        let payload = Payload {
            name: child.name.clone(),
            depth,
            digest: Digest::of(&child.bytes),
            content_type: ContentType::sniff(&child.bytes[..child.bytes.len().min(HEAD)]),
            size_bytes: child.bytes.len() as u64,
        };
        if self.fits(&payload) {
            self.found.payloads.push(payload);
        }
        let place = Place {
            within: parent.within.iter().cloned().chain([child.name]).collect(),
            location: parent.location.or(child.location),
        };
        self.visit(&Content::memory(child.bytes), child.content_type, &place)
    }

    /// Charges `item` to the receipt's room. What does not fit leaves a gap, never silence.
    fn fits(&mut self, item: &impl Serialize) -> bool {
        self.evidence_bytes += serde_json::to_vec(item).map_or(MAX_EVIDENCE, |json| json.len());
        if self.evidence_bytes > MAX_EVIDENCE {
            self.gap(Failure::Limit(Fault::new(
                "too_much_evidence",
                "the detectors reported more than 2 MiB of evidence",
                "Inspect the artifact's parts separately.",
            )));
        }
        self.evidence_bytes <= MAX_EVIDENCE
    }

    fn gap(&mut self, failure: Failure) {
        let (fault, limit) = match failure {
            Failure::Limit(fault) => (fault, true),
            Failure::Broken(fault) => (fault, false),
        };
        let gap = Gap {
            name: fault.name.into(),
            cause: fault.cause.into(),
            remedy: fault.remedy.into(),
            limit,
        };
        // One is enough to refuse; the cap keeps a plugin that fails in new words each time
        // from filling the receipt.
        if self.found.incomplete.len() < 16 && !self.found.incomplete.contains(&gap) {
            self.found.incomplete.push(gap);
        }
    }
}

/// The types under which content is offered, most specific first. A shell runs the lines of
/// whatever is piped into it, so nearly everything is also offered as plain text or bytes.
fn offered_as(head: &[u8], also_as: Option<ContentType>) -> Vec<ContentType> {
    let sniffed = ContentType::sniff(head);
    let general = match sniffed {
        ContentType::Shell if Shebang::of(head).is_some() => None,
        ContentType::Tar => None,
        _ if sniffed.is_text() => Some(ContentType::Text),
        _ => Some(ContentType::Binary),
    };
    let mut types = vec![sniffed];
    types.extend(also_as);
    types.extend(general);
    types
}

fn skipped(detector: &Detector) -> Failure {
    Failure::Broken(Fault::new(
        "detector_skipped",
        format_args!("the required detector `{}` was skipped", detector.name),
        "Leave out --detectors and --no-detectors, and switch it on under [detectors].",
    ))
}
