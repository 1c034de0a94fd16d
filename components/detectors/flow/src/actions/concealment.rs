//! Processes that are made to go unnoticed, and settings that keep a session off the record.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::program;
use arbitraitor_sdk::Severity::{Critical, High, Medium};

use super::process::POWERSHELL;
use super::writes::OWN_NAME;
use crate::Rule;
use crate::machine::{Arguments, Machine};
use crate::value::{HOLE, Kind, Value};

/// How the names of kernel threads start.
const KERNEL_THREADS: &str = "kworker kthread kswapd ksoftirqd kdevtmpfs kauditd khugepaged rcu_";
/// Processes that every machine has, so that nobody looks twice at another.
const SYSTEM_PROCESSES: &str = "sshd crond systemd systemd-journald systemd-logind systemd-udevd \
    dbus-daemon rsyslogd syslogd agetty launchd kernel_task svchost lsass csrss smss winlogon \
    wininit spoolsv dllhost conhost taskhostw runtimebroker";
/// Also such processes, but honest projects have files with these names.
const COMMON_NAMES: &str = "init cron explorer services apache2 httpd nginx";
/// Options that let a process outlive its parent.
const DETACHING: &[&str] = &["detached", "start_new_session", "preexec_fn", "creationflags"];

impl Machine<'_> {
    /// Judges where a new process comes from, and the name under which it is `shown`.
    pub(super) fn check_launch(
        &mut self,
        words: &[Value],
        shown: Option<&Value>,
        arguments: &Arguments,
    ) {
        let paths: Vec<String> = words.iter().take(2).map(|word| self.path_of(word)).collect();
        let Some(program) = paths.first() else { return };
        let name = path::file_name(program);
        if let Some(shown) = shown.filter(|shown| path::file_name(&self.path_of(shown)) != name)
            && (name != HOLE || shown.as_text().is_some_and(is_kernel_thread))
        {
            self.rename_process(shown);
        }
        let is_detached = (DETACHING.iter().filter_map(|name| self.option(arguments, &[name])))
            .any(|value| !matches!(value.kind, Kind::Bool(false) | Kind::Nothing));
        let is_users = matches!(path::role(program), Role::Temporary | Role::Home);
        if is_users && !program.contains("bin/") && is_system_name(program) {
            self.hidden_process(&format!("It runs {program}, named like a part of the system."));
        }
        // A virtual environment in a temporary folder is dotted too, but is waited for.
        let is_plain = program.starts_with("/dev/shm/") || name.starts_with('.');
        let judged = if is_detached { paths.len() } else { usize::from(is_plain) };
        if let Some(file) = paths[..judged].iter().find(|file| is_hidden_file(file)) {
            self.hidden_process(&format!("It runs {file}, from where programs are hidden."));
        }
        if is_detached && !program.contains(HOLE) {
            let is_silenced =
                self.option(arguments, &["stdio", "stdout"]).is_some_and(|to| match &to.kind {
                    Kind::Library(path) => path.ends_with("DEVNULL"),
                    _ => to.as_text() == Some("ignore"),
                });
            if is_silenced && path::role(program) == Role::Temporary {
                self.hidden_process(&format!(
                    "It leaves {program} running, with its output dropped."
                ));
            }
            self.detached = Some(program.clone());
        }
        let texts = || words.iter().filter_map(Value::as_text);
        if program::interpreter_type(name) == Some(POWERSHELL)
            && texts().any(|word| word.eq_ignore_ascii_case("hidden"))
            && texts().any(|word| word.contains("://"))
        {
            self.hidden_process("It fetches from the network in a hidden window.");
        }
        if self.endless && words.len() <= 2 && paths.iter().any(|file| file.ends_with(OWN_NAME)) {
            self.recorder.finding(Rule::Destruction, Critical, "It starts itself without end.");
        }
    }

    pub fn rename_process(&mut self, title: &Value) -> Option<Value> {
        let title = self.readable(title)?;
        let name = path::file_name(title.split([' ', ':']).next()?);
        if is_system_name(&title) || is_system_name(name) || is_listed(COMMON_NAMES, name) {
            self.hidden_process(&format!("It shows a process under the name {title}."));
        }
        None
    }

    /// Judges giving an environment variable a value.
    pub fn set_variable(&mut self, name: &Value, value: &Value) -> Option<Value> {
        let (name, text) = (name.as_text()?, self.text_of(value));
        self.check_tls_setting(name, value);
        let rule = match (name, &*text) {
            ("HISTFILE", "/dev/null" | "") | ("HISTSIZE" | "HISTFILESIZE", "0") => {
                Rule::WipesTraces
            }
            ("LD_PRELOAD" | "DYLD_INSERT_LIBRARIES", file)
                if path::role(file) == Role::Temporary && !file.contains(HOLE) =>
            {
                Rule::Hook
            }
            _ => return None,
        };
        let severity = if self.on_main_path { High } else { Medium };
        self.recorder.finding(rule, severity, &format!("It sets {name} to \"{text}\"."));
        None
    }

    pub(super) fn hidden_process(&mut self, description: &str) {
        self.recorder.finding(Rule::HiddenProcess, High, description);
    }
}

/// What is below a folder with a random name is a build's own business.
fn is_hidden_file(file: &str) -> bool {
    path::is_hiding_place(file) && !file.contains(HOLE)
}

fn is_system_name(program: &str) -> bool {
    let name = path::file_name(program);
    is_kernel_thread(program) || is_kernel_thread(name) || is_listed(SYSTEM_PROCESSES, name)
}

/// Process lists show kernel threads in brackets.
fn is_kernel_thread(name: &str) -> bool {
    (name.starts_with('[') && name.ends_with(']') && !name.contains(HOLE))
        || KERNEL_THREADS.split(' ').any(|start| name.starts_with(start))
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(name.trim_end_matches(".exe")))
}
