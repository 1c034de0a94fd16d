//! Deleting files, and how sure it is that what goes is irreplaceable.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_sdk::detector::EffectKind;

use super::files::{PATH, PATH_STEPS, place};
use crate::eval::{Call, Evaluator};
use crate::rules;
use crate::taint::GUESSED;
use crate::value::Value;
use crate::words::{listed, mentioned};

/// Folders that hold every program or its data, beside those that the shared knowledge names.
const SHARED: [&str; 9] = [
    "c:/program files",
    "c:/program files (x86)",
    "c:/programdata",
    "c:/windows/system32/drivers",
    "c:/windows/system32/config",
    "~/appdata",
    "~/appdata/roaming",
    "~/appdata/local",
    "~/onedrive",
];
const TRACES: &str = "winevt/logs .evtx powershell/psreadline windows/prefetch windows/recent";

impl Evaluator<'_> {
    pub(super) fn delete_command(&mut self, call: &Call) {
        if call.has("whatif") {
            return;
        }
        let (_, files) = call.bind_all(&[], "path literalpath recurse force rf s q");
        let files =
            if files.is_empty() { call.bind([PATH])[0].clone() } else { Value::list(files) };
        let whole = call.has("recurse")
            || call.words().iter().any(|word| listed("/s -s -rf", &word.lower()));
        let narrowed =
            !call.option("-include -filter").string().trim_matches(['*', '.']).is_empty();
        let marks = if call.has("exclude") { GUESSED } else { 0 };
        if !narrowed {
            self.delete(&call.or_input(files).marked(marks), whole);
        } else {
            let pattern = call
                .option("-include -filter")
                .items()
                .first()
                .map(Value::string)
                .unwrap_or_default();
            let inside = |folder: Value| {
                Value::text(format!("{}/{pattern}", place(&folder).trim_end_matches("/*")))
                    .tainted(&folder)
            };
            self.delete(&Value::list(call.or_input(files).items().into_iter().map(inside)), false);
        }
    }

    /// `whole` says whether folders go with all that is in them.
    pub(super) fn delete(&mut self, files: &Value, whole: bool) {
        for mut file in files.items() {
            if !self.spend(PATH_STEPS) {
                return;
            }
            if listed(r"* *.* . .\* ./* \ \*", &file.string()) {
                file = self.resolved(&file);
            }
            let place = place(&file);
            let lower = place.to_ascii_lowercase();
            self.judge_ransom(&file);
            let folder = lower.trim_end_matches("/*.*").trim_end_matches("/*");
            let empties = whole || folder != lower;
            let by_type =
                ["~/documents/*.", "~/pictures/*."].iter().any(|all| lower.starts_with(all));
            let role = path::role(&place);
            if empties && path::is_vital(&place) {
                // Under a condition, a listing is usually being searched for the script's own files.
                let is_chosen = !file.is_exact() && self.conditions > 0;
                let is_sure =
                    !file.taint.has(GUESSED) && !is_chosen && !path::is_replaceable(&place);
                let rule = if is_sure { rules::DESTRUCTION } else { rules::ERASURE };
                self.raise(rule, &format!("It deletes {place}."));
            } else if by_type || (empties && SHARED.contains(&folder)) {
                self.raise(rules::ERASURE, &format!("It deletes {place}."));
            } else if role == Role::LogOrHistory || mentioned(TRACES, &lower).is_some() {
                self.raise(rules::LOG_WIPE, &place);
            } else if !matches!(role, Role::Home | Role::System) {
                continue;
            }
            self.evidence.effect(EffectKind::Delete, &place, "");
        }
    }

    /// A path that leans on the current drive or folder, which another branch may have changed.
    fn resolved(&self, file: &Value) -> Value {
        let folder = if file.string().starts_with('\\') {
            Value::text("C:")
        } else {
            self.folder.clone().or(Value::unknown())
        };
        Value::text(format!("{}/{}", place(&folder), file.string())).tainted(file).marked(GUESSED)
    }
}
