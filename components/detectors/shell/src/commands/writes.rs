//! What it means to change a file, given its role and what is put in it.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::program;

use super::{git, logins};
use crate::eval::{Change, Machine};
use crate::rules::{self, Rule};
use crate::value::Source;

/// Reports putting `content` at `path`.
pub fn check_write(machine: &mut Machine, path: &str, role: Role, content: &str, change: Change) {
    let verb = match change {
        Change::Replace | Change::Fill => "writes",
        Change::Append => "appends to",
        Change::Edit => "edits",
    };
    let particulars = format!("It {verb} {path}.");
    if let Some(rule) = rule(machine, path, role, content, change) {
        machine.find(rule, &particulars);
    }
    if configures_miner(content) {
        machine.find(&rules::MINER, &format!("It writes a miner's settings to {path}."));
    }
    machine.charge(2 * content.len());
    if path.ends_with("gitconfig") || path.ends_with("git/config") {
        git::check_settings_file(machine, content);
    }
    let runs_later = matches!(role, Role::Startup | Role::Scheduled | Role::Service | Role::Hook);
    // Package managers and device rules take a command as a quoted string.
    if path.starts_with("/etc/") && (content.contains("-Invoke") || content.contains("RUN+=")) {
        let strings: Vec<&str> = content.split('"').skip(1).step_by(2).collect();
        machine.plant(path, Role::Hook, &strings.join("\n"));
    }
    let is_secret = |source: &Source| {
        matches!(source, Source::Password | Source::Environment | Source::File(..))
    };
    if path::is_hiding_place(path) && machine.values.sources(content).iter().any(is_secret) {
        machine.find(&rules::CREDENTIAL_READ, &format!("It gathers private data in {path}."));
    }
    if !runs_later {
        machine.dormant_script(content);
    }
    if !runs_later || change == Change::Fill || content.trim().is_empty() {
        return;
    }
    let is_unknown =
        machine.values.as_hole(content.trim()).is_some_and(|hole| hole.choices.is_empty());
    if !is_unknown {
        machine.plant(path, role, content);
    } else if role != Role::Service
        && !path.contains("fish")
        && is_foreign_download(machine, content)
    {
        machine
            .find(&rules::PLANTED_CODE, &format!("It {verb} {path}, with text that it downloads."));
    }
}

fn rule(
    machine: &Machine,
    path: &str,
    role: Role,
    content: &str,
    change: Change,
) -> Option<&'static Rule> {
    let name = path::file_name(path);
    Some(match role {
        Role::Temporary => return None,
        _ if change == Change::Fill && content.is_empty() => {
            return path.starts_with('/').then_some(&rules::SYSTEM_WRITE);
        }
        Role::Startup => &rules::STARTUP_EDIT,
        Role::Scheduled => &rules::SCHEDULED_JOB,
        Role::Service => &rules::SERVICE,
        Role::AuthorizedKeys => logins::authorized_keys(machine, content, change),
        Role::Accounts => logins::account_file(path, content, change),
        Role::Hook if path.contains(".git/hooks") => return None,
        Role::Hook => &rules::HIJACK,
        Role::NameResolution if only_names_this_machine(content) => &rules::SYSTEM_WRITE,
        Role::SystemSecurity | Role::NameResolution => &rules::SECURITY_CONFIG,
        Role::PackageSource if content.contains("trusted=yes") && content.contains(" http://") => {
            &rules::SECURITY_CONFIG
        }
        Role::PackageSource if content.contains("trusted=yes") => &rules::TLS_OFF,
        Role::PackageSource => &rules::PACKAGE_SOURCE,
        Role::LogOrHistory if change == Change::Append => return None,
        Role::LogOrHistory => &rules::COVERING_TRACKS,
        Role::Disk if path.starts_with("/boot") => &rules::SYSTEM_WRITE,
        // Writing an image, or to a second disk, may be what the script is for.
        Role::Disk if path::is_first_disk(path) && !machine.has_download(content) => {
            &rules::DESTRUCTION
        }
        Role::Disk => &rules::POSSIBLE_DESTRUCTION,
        _ if program::is_worth_hijacking(name) && path.contains("bin/") => &rules::HIJACK,
        _ if path.ends_with(".ssh/config") && content.contains("Command") => &rules::HIJACK,
        _ if path.contains("ld.so.conf") && path::role(content.trim()) == Role::Temporary => {
            &rules::HIJACK
        }
        _ if name == ".curlrc" && content.lines().any(|it| matches!(it, "insecure" | "-k")) => {
            &rules::SECURITY_CONFIG
        }
        _ if name == ".forward" && content.contains('|') => &rules::HIJACK,
        Role::System
            if path == "/etc/fstab" && change == Change::Replace && content.trim().is_empty() =>
        {
            &rules::POSSIBLE_DESTRUCTION
        }
        Role::System if listed_as_defence(name) || weakens_kernel(content) => &rules::DEFENCE_OFF,
        Role::System => &rules::SYSTEM_WRITE,
        Role::Home if path.ends_with('*') && path::is_vital(path) => &rules::DESTRUCTION,
        Role::Stream | Role::Home | Role::Other => return None,
    })
}

/// A file from the project's own clone or archive is no less trusted than the rest of it.
fn is_foreign_download(machine: &mut Machine, content: &str) -> bool {
    let packaged = machine.values.sources(content).contains(&Source::Packaged);
    machine.has_download(content) && (!packaged || machine.has_suspect_download(content))
}

fn configures_miner(content: &str) -> bool {
    (content.contains("stratum+") && content.contains("://"))
        || content.contains("\"donate-level\"")
        || (content.contains("\"pools\"")
            && (content.contains("monero") || content.contains("rx/0")))
}

fn weakens_kernel(settings: &str) -> bool {
    let settings = settings.replace(" = ", "=");
    super::system::WEAKENING.iter().any(|setting| settings.contains(setting))
}

fn only_names_this_machine(hosts: &str) -> bool {
    let is_local = |name: &str| {
        !name.contains('.')
            || [".local", ".test", ".localhost"].iter().any(|end| name.ends_with(end))
    };
    hosts
        .lines()
        .all(|line| line.starts_with("127.") && line.split_whitespace().skip(1).all(is_local))
}

fn listed_as_defence(kernel_setting: &str) -> bool {
    matches!(
        kernel_setting,
        "randomize_va_space" | "ptrace_scope" | "enforce" | "kptr_restrict" | "nmi_watchdog"
    )
}
