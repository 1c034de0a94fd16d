//! Judges changes to files by where they are and what goes into them.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::{program, schedule};
use arbitraitor_sdk::Severity::{self, Critical, High, Low, Medium};
use arbitraitor_sdk::detector::EffectKind;

use crate::Rule;
use crate::machine::{Arguments, Machine};
use crate::taint::{
    DECODED, DOWNLOADED, EMBEDDED, ENCRYPTED, PERSONAL, REMOTE, SUSPECT, Taint, UNSURE,
};
use crate::value::{HOLE, Value};

/// The name under which the tables give the script's own path.
pub(super) const OWN_NAME: &str = "${script}";
const SETUID: i64 = 0o4000;
/// The ends of the paths through which the kernel's protections are switched.
const KERNEL_GUARDS: [&str; 5] = [
    "/selinux/enforce",
    "/kernel/randomize_va_space",
    "/yama/ptrace_scope",
    "/kernel/kptr_restrict",
    "/apparmor/.remove",
];

impl Machine<'_> {
    pub(super) fn write(&mut self, path: &str, data: &Value, append: bool) {
        let path = &path::normalize(path);
        let data = &Value::text(&self.text_of(data), self.taint_of(data));
        self.remember(path, data, append);
        let text = data.as_text().unwrap_or(HOLE);
        let verb = if append { "appends" } else { "writes" };
        let role = path::role(path);
        if let Some((rule, severity)) = judge_write(path, role, data, append) {
            self.recorder.finding(rule, severity, &format!("It writes to {path}."));
        }
        if text.contains("stratum+tcp://") || text.contains("stratum+ssl://") {
            self.recorder.finding(
                Rule::Miner,
                Critical,
                &format!("It puts a mining pool in {path}."),
            );
        }
        if path.starts_with("/proc/") && path.ends_with("/comm") {
            self.rename_process(data);
        }
        match role {
            Role::Startup | Role::Scheduled | Role::Service | Role::Hook => {
                self.recorder.effect(EffectKind::Startup, path, verb);
                self.plant(path, role, data);
            }
            Role::Stream | Role::Temporary => {}
            _ if !path.contains(char::is_alphanumeric) => {}
            _ => self.recorder.effect(EffectKind::Write, path, ""),
        }
    }

    /// Keeps what a file holds, for when it is read or run.
    pub(super) fn remember(&mut self, path: &str, data: &Value, append: bool) {
        if path == HOLE {
            return;
        }
        let content = match self.files.remove(path) {
            Some(old) if append => self.join(&[old, data.clone()], ""),
            None if append => self.join(&[Value::default(), data.clone()], ""),
            _ => data.clone(),
        };
        self.files.insert(path.to_owned(), content);
    }

    pub(super) fn delete(&mut self, arguments: &Arguments) -> Option<Value> {
        let target = self.argument(arguments, 0, &["path"]);
        let path = self.path_of(&target);
        let description = format!("It deletes {path}.");
        if path::is_vital(&path) || path::role(&path) == Role::Disk {
            self.recorder.finding(Rule::Destruction, unless_unsure(target.taint), &description);
        } else if is_trace(&path) {
            self.recorder.finding(Rule::WipesTraces, High, &description);
        } else if is_documents(&path) {
            self.recorder.finding(Rule::Destruction, High, &description);
        } else if ["/etc/audit", "/etc/selinux", "/etc/apparmor"]
            .iter()
            .any(|it| path.starts_with(it))
        {
            self.recorder.finding(Rule::DisablesDefences, High, &description);
        } else if self.detached.as_ref() == Some(&path) {
            self.hidden_process(&format!("It leaves {path} running and deletes the file."));
        } else if path.ends_with(OWN_NAME) {
            self.recorder.finding(Rule::WipesTraces, Medium, "It deletes itself.");
        }
        if path.starts_with(['~', '/']) && path::role(&path) != Role::Temporary {
            self.recorder.effect(EffectKind::Delete, &path, "");
        }
        None
    }

    pub(super) fn move_file(&mut self, arguments: &Arguments) -> Option<Value> {
        let from = self.argument(arguments, 0, &["src"]);
        if self.object_of(&from).is_some() {
            return None;
        }
        let path = self.path_of(&from);
        if is_trace(&path) {
            self.recorder.finding(Rule::WipesTraces, High, &format!("It moves {path} away."));
        }
        self.copy(arguments)
    }

    pub(super) fn chmod(&mut self, file: &Value, mode: &Value) -> Option<Value> {
        let mode = mode.as_number().or_else(|| i64::from_str_radix(mode.as_text()?, 8).ok())?;
        let path = self.path_of(file);
        let opens_accounts = mode & 0o002 != 0 && path::role(&path) == Role::Accounts;
        if mode & SETUID != 0 || opens_accounts {
            let severity = if path == HOLE { Medium } else { High };
            let description = format!("It gives {path} the mode {mode:o}.");
            self.recorder.finding(Rule::Access, severity, &description);
            self.recorder.effect(EffectKind::Privilege, &path, &format!("mode {mode:o}"));
        }
        None
    }

    /// Judges what is set to run later, and hands it on.
    pub(super) fn plant(&mut self, path: &str, role: Role, data: &Value) {
        let text = self.text_of(data);
        let commands = match role {
            Role::Scheduled | Role::Service => schedule::commands(&text).join("\n"),
            _ => text.to_string(),
        };
        // Services and completions are downloaded as files of their own; a person's profile is not.
        let is_shared = role == Role::Scheduled
            || (role == Role::Startup && path::file_name(path).starts_with('.'));
        let is_fetched = data.taint.all(DOWNLOADED | REMOTE) && !text.contains(char::is_alphabetic);
        if (is_shared && is_fetched)
            || data.taint.all(DECODED | EMBEDDED)
            || data.taint.any(SUSPECT)
            || commands.lines().any(is_payload)
        {
            self.recorder.finding(
                Rule::PersistentPayload,
                High,
                &format!("It puts such code in {path}."),
            );
        }
        let media_type = match path.rsplit('.').next() {
            Some("py" | "pth") => Some("text/x-python"),
            Some("ps1") => Some("application/x-powershell"),
            _ if path.contains('\\') => Some("application/x-powershell"),
            Some("bat" | "cmd") => Some("application/x-powershell"),
            Some("fish" | "nu" | "preload") => None,
            _ => {
                program::shebang(&commands).map_or(Some(program::SHELL), program::interpreter_type)
            }
        };
        if commands.contains(char::is_alphabetic) {
            self.hand_on("text that it sets to run later", media_type, &commands);
        }
    }
}

fn judge_write(path: &str, role: Role, data: &Value, append: bool) -> Option<(Rule, Severity)> {
    let in_bulk =
        path.rsplit_once("/*").is_some_and(|(folder, _)| path::is_vital(&format!("{folder}/*")));
    let encrypts =
        data.taint.any(ENCRYPTED) && (in_bulk || (data.taint.any(PERSONAL) && path.contains('*')));
    let is_known = data.as_text().is_some_and(|text| text.contains(char::is_alphanumeric));
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    Some(match role {
        _ if encrypts => (Rule::Destruction, Critical),
        _ if in_bulk && !append && path.ends_with('*') => (Rule::Destruction, High),
        _ if folder.ends_with("bin") && program::is_worth_hijacking(name) => (Rule::Hook, High),
        _ if KERNEL_GUARDS.iter().any(|guard| path.ends_with(guard)) => {
            (Rule::DisablesDefences, High)
        }
        Role::Disk => (Rule::Destruction, unless_unsure(data.taint)),
        Role::Startup => (Rule::Startup, Medium),
        Role::Scheduled | Role::Service => (Rule::Autostart, Medium),
        Role::Hook => (Rule::Hook, if path.starts_with("/etc") { High } else { Medium }),
        Role::AuthorizedKeys | Role::Accounts => (Rule::Access, High),
        Role::SystemSecurity => (Rule::SystemConfig, High),
        Role::NameResolution if is_known => (Rule::SystemConfig, High),
        Role::NameResolution | Role::PackageSource => (Rule::SystemConfig, Medium),
        Role::LogOrHistory if !append && is_trace(path) => (Rule::WipesTraces, High),
        Role::System => (Rule::SystemConfig, Low),
        _ => return None,
    })
}

/// A vital path that is only the default for an unknown one is no proof of intent.
fn unless_unsure(taint: Taint) -> Severity {
    if taint.any(UNSURE) { Medium } else { Critical }
}

/// All of a person's files of some kind that cannot be made again.
fn is_documents(path: &str) -> bool {
    const KINDS: &str = "doc docx xls xlsx ppt pptx odt pdf jpg jpeg png txt";
    path.rsplit_once("/*.").is_some_and(|(folder, kind)| {
        path::is_vital(&format!("{folder}/*")) && KINDS.split(' ').any(|known| known == kind)
    })
}

/// Interactive programs keep, and rewrite, histories of their own.
fn is_trace(path: &str) -> bool {
    path::role(path) == Role::LogOrHistory
        && (path.starts_with("/var") || path.ends_with("sh_history") || !path.ends_with("_history"))
}

/// Whether a line fetches or decodes what it runs, or runs it from where programs are hidden.
fn is_payload(line: &str) -> bool {
    let line = line.trim().to_ascii_lowercase();
    let has = |marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
    let obtains =
        has(&["curl ", "wget ", "base64 -", "urlopen(", "b64decode(", "downloadstring", "iwr "]);
    let mut stages =
        line.split(['|', ';', '&']).skip(1).filter_map(|stage| stage.split_whitespace().next());
    let runs = has(&["eval ", "exec(", "<(", "iex", "-c \"$(", "chmod "])
        || stages.any(|name| program::interpreter_type(name.trim_matches(['\'', '"'])).is_some());
    // These fetch and run in one step.
    let runs_address = line.contains("://")
        && has(&[
            "mshta",
            "regsvr32",
            "rundll32",
            "msiexec",
            "certutil",
            "bitsadmin",
            "iex",
            "invoke-expression",
            "eval(",
            "exec(",
        ]);
    let hijacks = line.strip_prefix("alias ").and_then(|alias| alias.split_once('='));
    !line.starts_with('#')
        && ((obtains && runs)
            || runs_address
            || has(&["/dev/tcp/", "ld_preload=", " -enc ", "-windowstyle hidden", "-w hidden"])
            || hijacks.is_some_and(|(name, _)| program::is_worth_hijacking(name))
            || line
                .split_whitespace()
                .any(|word| path::is_hiding_place(word.trim_matches(['\'', '"']))))
}
