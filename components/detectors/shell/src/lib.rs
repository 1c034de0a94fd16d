//! Describes what a shell script does, by evaluating it without running it.
//!
//! `intake` finds the script's text, `syntax` parses it, `eval` follows its values through every
//! branch, `commands` knows what programs do with them, and `evidence` becomes the report.

mod commands;
mod eval;
mod evidence;
mod intake;
mod rules;
mod sniff;
mod syntax;
mod value;
mod verbatim;

use arbitraitor_sdk::detector::{Context, Detector, Report};
use arbitraitor_sdk::{Artifact, Failure};

/// The shell detector.
pub struct Shell;

impl Detector for Shell {
    fn inspect(artifact: &Artifact, context: &Context) -> Result<Report, Failure> {
        intake::inspect(artifact, context)
    }
}

arbitraitor_heap::install!();
arbitraitor_sdk::export_detector!(Shell);
