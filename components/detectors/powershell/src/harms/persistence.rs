//! What is set to run later: profiles, Run keys, startup entries, tasks and services.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_sdk::detector::EffectKind;

use super::files::place;
use super::network::distrust;
use crate::eval::{Call, Evaluator, Setting};
use crate::rules;
use crate::taint::DECODED;
use crate::value::Value;
use crate::words::{listed, program_name, split_commands};

const SYSTEM_PROGRAMS: &str = "svchost lsass csrss winlogon services smss explorer dllhost \
    taskhost taskhostw spoolsv conhost wininit runtimebroker";
const SCRIPT_ENDINGS: [&str; 6] = [".ps1", ".vbs", ".js", ".hta", ".bat", ".cmd"];

impl Evaluator<'_> {
    pub(super) fn persistence_command(&mut self, call: &Call) -> Option<Value> {
        let none = Value::default();
        match call.name.as_str() {
            "new-scheduledtaskaction" => {
                let [program, arguments] = call.bind(["execute", "argument"]);
                self.autostart("scheduled task", &program, &arguments);
            }
            "register-scheduledtask" if call.has("xml") => {
                self.raise(rules::AUTOSTART, "scheduled task");
            }
            "register-scheduledjob" => {
                let [name, code] = call.bind(["name", "scriptblock"]);
                self.raise(rules::AUTOSTART, &format!("scheduled job {}", name.string()));
                self.lastingly(|this| this.run_apart(&code));
            }
            "schtasks" if call.line().contains("create ") => {
                self.autostart("scheduled task", &none, &call.option("/tr -tr"));
            }
            "new-service" => {
                self.autostart("service", &none, &call.bind(["name", "binarypathname"])[1]);
            }
            "set-service" if call.has("binarypathname") => {
                self.autostart("service", &none, &call.bind(["name", "binarypathname"])[1]);
            }
            "sc" if call.line().contains(" command=") => {
                self.autostart("service recovery", &none, &call.option("command="));
            }
            "sc" if call.line().contains(" binpath=") => {
                self.autostart("service", &none, &call.option("binpath="));
            }
            // In Windows PowerShell, `sc` is also an alias.
            "sc" if call.words().first()?.string().contains(['\\', '/', '.']) => {
                return self.file_command(&Call { name: "set-content".into(), ..call.clone() });
            }
            "start-service" | "stop-service" | "restart-service" | "set-service" => {
                let name = call.or_input(call.bind(["name displayname"])[0].clone());
                self.evidence.effect(
                    EffectKind::Service,
                    &name.string(),
                    call.name.trim_end_matches("-service"),
                );
            }
            _ => return None,
        }
        Some(none)
    }

    /// Judges a command that will start by itself. Without `program`, `line` is all of it.
    pub(super) fn autostart(&mut self, how: &str, program: &Value, line: &Value) {
        let quoted =
            if program.is_null() { String::new() } else { format!("\"{}\" ", place(program)) };
        let line = Value::text(quoted + &line.string()).tainted(program).tainted(line);
        let text = line.string();
        self.raise(rules::AUTOSTART, &format!("{how}: {text}"));
        self.evidence.effect(EffectKind::Startup, how, "starts by itself");
        for word in split_commands(&text).concat().iter().take(32) {
            let file = place(&Value::text(word));
            let is_temporary = path::role(&file) == Role::Temporary;
            if is_program(&file)
                && (is_temporary || is_out_of_the_way(&file) || is_disguised(&file))
            {
                self.raise(rules::BACKDOOR, &format!("{how} starts {file}."));
            }
        }
        self.lastingly(|this| this.run_line(&line));
    }

    pub(super) fn profile(&mut self, place: &str, content: &Value) {
        self.raise(rules::PROFILE, place);
        self.evidence.effect(EffectKind::Startup, place, "runs in every new shell");
        if content.taint.origin.as_deref().is_some_and(|origin| distrust(origin).is_some()) {
            self.raise(
                rules::BACKDOOR,
                &format!("An untrustworthy download is written to {place}."),
            );
        }
        // A version number from a reply does not make the whole line downloaded code.
        let mut code = content.clone();
        code.taint.origin = None;
        if place.to_ascii_lowercase().ends_with(".ps1") {
            self.lastingly(|this| this.run_apart(&code));
        } else {
            let shell = Some(arbitraitor_knowledge::program::SHELL);
            self.evidence.child("startup file text", shell, code.string().as_bytes());
        }
    }

    pub(super) fn startup_file(&mut self, place: &str, content: &Value) {
        self.raise(rules::AUTOSTART, place);
        self.evidence.effect(EffectKind::Startup, place, "starts by itself");
        if content.taint.origin.is_some() || content.taint.has(DECODED) {
            self.raise(rules::BACKDOOR, &format!("Downloaded or decoded code is put in {place}."));
        } else if [".vbs", ".js", ".hta"].iter().any(|ending| place.ends_with(ending))
            && content.string().contains("://")
        {
            self.raise(rules::BACKDOOR, &format!("A script that goes online is put in {place}."));
        } else {
            self.lastingly(|this| this.run_content(place, content));
        }
    }

    fn lastingly(&mut self, action: impl FnOnce(&mut Self) -> Value) {
        self.within(Setting { lasting: true, ..self.setting }, |this| this.deeper(action));
    }
}

/// Whether a program takes a system program's name outside the system's folder.
pub fn is_disguised(file: &str) -> bool {
    let lower = file.to_ascii_lowercase();
    lower.contains('/')
        && lower.ends_with(".exe")
        && listed(SYSTEM_PROGRAMS, &program_name(file))
        && (!lower.starts_with("c:/windows/") || path::role(file) == Role::Temporary)
}

pub fn is_program(file: &str) -> bool {
    let lower = file.to_ascii_lowercase();
    SCRIPT_ENDINGS.iter().chain(&[".exe", ".dll", ".scr"]).any(|ending| lower.ends_with(ending))
}

/// Whether a file is where no installer would put a program: the public folder, or loose in a
/// data folder.
pub fn is_out_of_the_way(file: &str) -> bool {
    let lower = file.to_ascii_lowercase();
    let folder = lower.rsplit_once('/').map_or("", |(folder, _)| folder);
    lower.starts_with("c:/users/public/")
        || listed("~/appdata/roaming ~/appdata/local c:/programdata", folder)
}
