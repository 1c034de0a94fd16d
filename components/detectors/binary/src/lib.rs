//! States the facts of an ELF, PE or Mach-O file, and searches its strings for plain harm.

mod addresses;
mod facts;
mod harm;
mod headers;
mod packing;
mod strings;

use arbitraitor_sdk::detector::{Context, Detector, Effect, EffectKind, Report};
use arbitraitor_sdk::{Artifact, Category, Failure, Finding, Severity};

use addresses::Addresses;

/// The `binary` detector.
pub struct Binary;

impl Detector for Binary {
    fn inspect(artifact: &Artifact, _: &Context) -> Result<Report, Failure> {
        let mut report = Report::default();
        search_strings(artifact, &mut report);
        match headers::read(artifact) {
            Ok(programs) => {
                report.findings.extend(packing::find(artifact, &programs));
                report.findings.extend(facts::state(&programs));
            }
            Err(why) => {
                let title = "Has malformed program headers";
                let finding =
                    Finding::new("binary:malformed", Category::BlindSpot, Severity::Medium, title);
                report.findings.push(finding.described(format!("{}.", why.0)));
            }
        }

        let title = "Is machine code, which is not analysed";
        let finding =
            Finding::new("binary:machine-code", Category::BlindSpot, Severity::Low, title);
        report.findings.push(finding.described("Only its headers and strings were examined."));
        report.effects.push(Effect {
            kind: EffectKind::BlindSpot,
            target: "machine code".to_owned(),
            detail: "not analysed".to_owned(),
            location: None,
        });
        Ok(report)
    }
}

arbitraitor_sdk::export_detector!(Binary);

fn search_strings(artifact: &Artifact, report: &mut Report) {
    let mut addresses = Addresses::default();
    let findings = &mut report.findings;
    let finished = strings::search(artifact, &harm::ANCHORS, |hit| {
        addresses.add(hit);
        if let Some(found) = harm::judge(hit)
            && findings.iter().all(|earlier| earlier.id != found.id)
        {
            findings.push(found);
        }
    });
    if !finished {
        let title = "Has too many strings to search";
        let finding =
            Finding::new("binary:strings-skipped", Category::BlindSpot, Severity::Medium, title);
        findings.push(finding.described("The later ones were not examined."));
    }
    findings.extend(addresses.finding());
    report.indicators = addresses.into_indicators();
}
