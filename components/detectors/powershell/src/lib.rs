//! Describes what a PowerShell script does, by evaluating its syntax tree without running it.

mod eval;
mod evidence;
mod harms;
mod rules;
mod sniff;
mod syntax;
mod taint;
mod value;
mod words;

use arbitraitor_knowledge::{text, unicode};
use arbitraitor_sdk::detector::{Context, Detector, Report};
use arbitraitor_sdk::{Artifact, Failure};

use eval::Evaluator;

const MEDIA_TYPE: &str = "application/x-powershell";
const DEFAULT_MAX_SCRIPT_SIZE: usize = 5_000_000;
/// Shorter runs of text in binary data are mostly chance.
const SHORTEST_RUN: usize = 12;

/// The PowerShell detector.
pub struct PowerShell;

impl Detector for PowerShell {
    fn inspect(artifact: &Artifact, context: &Context) -> Result<Report, Failure> {
        let declared = context.content_type == MEDIA_TYPE;
        if !declared && !sniff::might_be_powershell(artifact) {
            return Ok(Report::default());
        }
        let (script, tail) = read(artifact, max_script_size(context)?)?;
        let size = script.len() + tail.as_ref().map_or(0, String::len);
        let mut evaluator = Evaluator::new(&script, size);

        let (tree, error) = syntax::parse(&script, None);
        // Text that merely resembles PowerShell owes nobody a clean parse.
        if let Some(error) = error.filter(|error| declared || error.message == syntax::TOO_LARGE) {
            let is_large = error.message == syntax::TOO_LARGE;
            let rule = if is_large { rules::TOO_COMPLEX } else { rules::UNPARSED };
            evaluator.evidence.at = error.at;
            evaluator.raise(rule, &format!("Here, {}.", error.message));
        }
        if let Some(at) = unicode::find_bidi(&script) {
            evaluator.evidence.at = at;
            evaluator.raise(rules::DECEPTIVE_TEXT, "A control character reorders this line.");
        }
        evaluator.run_script(&tree);
        if let Some(tail) = tail {
            evaluator.evidence.at = script.len();
            evaluator.raise(rules::BINARY_TAIL, "The script's text ends here.");
            for line in tail.lines() {
                evaluator.run_script(&syntax::parse(line, Some(script.len())).0);
            }
        }
        Ok(evaluator.finish())
    }
}

arbitraitor_heap::install!();
arbitraitor_sdk::export_detector!(PowerShell);

fn max_script_size(context: &Context) -> Result<usize, Failure> {
    context.setting("max_script_size").map_or(Ok(DEFAULT_MAX_SCRIPT_SIZE), |size| {
        size.parse().map_err(|_| {
            Failure::Broken(format!("max_script_size must be a number of bytes, not `{size}`"))
        })
    })
}

/// The script's text, and the readable lines of any binary data after it.
fn read(artifact: &Artifact, limit: usize) -> Result<(String, Option<String>), Failure> {
    // UTF-16 takes two bytes for each one of text.
    let bytes = artifact.read(0, limit.saturating_mul(2).saturating_add(4096));
    let decoded = text::decode(&bytes);
    let cut_short = decoded.binary_tail.is_none() && (bytes.len() as u64) < artifact.size();
    if cut_short || decoded.text.len() > limit {
        return Err(Failure::Limit(format!(
            "the script has more than {limit} bytes of text; raise `[detectors] max_shell_script_size`"
        )));
    }
    let tail = decoded.binary_tail.map(|start| {
        text::printable_runs(&bytes[start..], SHORTEST_RUN).collect::<Vec<_>>().join("\n")
    });
    Ok((decoded.text, tail))
}
