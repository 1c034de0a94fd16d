//! Keeps the evaluation linear in the size of the script.
//!
//! Every node is evaluated at least once whatever the budget says. Only repeats are rationed.

use arbitraitor_sdk::Severity;
use arbitraitor_sdk::detector::EffectKind;

use crate::Rule;
use crate::recorder::Recorder;

const BASE_STEPS: usize = 200_000;
const STEPS_PER_NODE: usize = 2;
/// How many bytes of long texts and lists may be read or made.
const BYTES: usize = 48 << 20;
/// Short values cost nothing, so that spending the budget cannot hide a path or a command.
const FREE_BYTES: usize = 512;

pub struct Budget {
    pub steps: usize,
    limit: usize,
    bytes: usize,
    /// Whether a repeat was refused, and whether it was of code that acts on the machine.
    refused: bool,
    refused_action: bool,
}

impl Budget {
    pub fn new(nodes: usize) -> Self {
        let limit = BASE_STEPS + STEPS_PER_NODE * nodes;
        Self { steps: 0, limit, bytes: BYTES, refused: false, refused_action: false }
    }

    /// Whether code may be evaluated again. Code that `acts` has as much again in reserve.
    pub fn may_repeat(&mut self, acts: bool) -> bool {
        let allowed = self.steps < if acts { 2 * self.limit } else { self.limit };
        if !allowed {
            self.refuse(acts);
        }
        allowed
    }

    /// Notes that code was not followed.
    pub fn refuse(&mut self, acts: bool) {
        self.refused = true;
        self.refused_action |= acts;
    }

    /// Whether `bytes` may be read or made.
    pub fn afford(&mut self, bytes: usize) -> bool {
        if bytes <= FREE_BYTES {
            return true;
        }
        let left = self.bytes.checked_sub(bytes);
        self.bytes = left.unwrap_or(self.bytes);
        self.refused |= left.is_none();
        left.is_some()
    }

    /// Whether a list of `length` items may be read or made.
    pub fn afford_items(&mut self, length: usize) -> bool {
        self.afford(length.saturating_mul(32))
    }

    /// Reports what was refused, which matters more if the script `acts` anywhere.
    pub fn report(&self, recorder: &mut Recorder, acts: bool) {
        recorder.at = 0;
        if self.refused_action && acts {
            let description = "Some calls that reach files, programs or hosts were not followed.";
            recorder.finding(Rule::Approximate, Severity::Medium, description);
            recorder.effect(EffectKind::BlindSpot, "calls that were not followed", "");
        } else if self.refused {
            recorder.finding(Rule::Approximate, Severity::Low, "Some values were not computed.");
        }
    }
}
