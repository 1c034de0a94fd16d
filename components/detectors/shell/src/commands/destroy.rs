//! Programs that delete files and erase disks.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::program;
use arbitraitor_knowledge::text::listed;
use arbitraitor_sdk::detector::EffectKind;

use super::options::Options;
use super::{Call, Handler};
use crate::eval::Machine;
use crate::rules;

/// Without these a machine does not start, though a set-up script may put new ones in their place.
const NEEDED_TO_START: &str =
    "/etc/fstab /boot/grub /boot/efi /lib/modules /sbin/init /bin/bash /etc/sudoers /etc/ssh";

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "rm" | "unlink" | "shred" | "srm" | "wipe" | "truncate" => remove,
        "wipefs" | "blkdiscard" | "mke2fs" | "sgdisk" | "parted" | "cryptsetup" | "hdparm"
        | "nvme" | "badblocks" | "diskutil" => erase_disk,
        _ if name.starts_with("mkfs") => erase_disk,
        _ => return None,
    })
}

/// Evaluates deleting `name`, and with `recursive` all beneath it.
pub fn delete(machine: &mut Machine, name: &str, recursive: bool) {
    let paths = machine.paths(name);
    let is_vital = |path: &String| {
        path::is_vital(path) && (recursive || path.ends_with('*') || path.starts_with("/etc/"))
            || path::role(path) == Role::Disk
            || listed(NEEDED_TO_START, path.trim_end_matches("/*"))
    };
    if let Some(vital) = paths.iter().find(|path| is_vital(path)) {
        let is_ruin = |path: &String| {
            is_vital(path)
                && ((path::is_vital(path) && !path::is_replaceable(path))
                    || path::is_first_disk(path))
        };
        let certain = paths.iter().all(is_ruin) && !machine.is_rooted_by_chance();
        let rule = if certain { &rules::DESTRUCTION } else { &rules::POSSIBLE_DESTRUCTION };
        machine.find(rule, &format!("It deletes {vital}."));
    }
    if let Some(log) = paths.iter().find(|path| path::role(path) == Role::LogOrHistory) {
        machine.find(&rules::COVERING_TRACKS, &format!("It deletes {log}."));
    }
    if let Some(running) = machine.started.take_if(|it| paths.contains(it)) {
        machine
            .find(&rules::HIDDEN_PROCESS, &format!("It deletes {running} while that is running."));
    }
    let is_guard = |path: &&String| {
        path.starts_with("/etc/audit/") || (path.contains("bin/") && program::is_defence(path))
    };
    if let Some(guard) = paths.iter().find(is_guard) {
        machine.find(&rules::DEFENCE_OFF, &format!("It deletes {guard}."));
    }
    let shown = machine.resolve(&machine.values.show(name));
    if !matches!(path::role(&shown), Role::Temporary | Role::Stream | Role::Other)
        && shown.starts_with(['/', '~'])
        && !shown.contains('…')
    {
        machine.effect(EffectKind::Delete, &shown, "");
    }
}

fn remove(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "s n size");
    for name in &options.operands {
        delete(machine, name, options.has("r R recursive") || call.name == "shred");
    }
    String::new()
}

/// Formatting a second disk, or one that the user may choose, is how some servers are set up.
fn erase_disk(machine: &mut Machine, call: &Call) -> String {
    let erases = match call.name {
        "sgdisk" => call.has("-Z -z -o --zap --zap-all --clear"),
        "parted" => call.has("mklabel mktable rm"),
        "cryptsetup" => call.has("luksFormat luksErase erase"),
        "hdparm" => call.mentions("--security-erase"),
        "nvme" => call.has("format sanitize"),
        "badblocks" => Options::parse(call.arguments, "").has("w"),
        "diskutil" => call.has("eraseDisk zeroDisk randomDisk secureErase"),
        _ => true,
    };
    if !erases {
        return machine.values.unknown();
    }
    for name in call.operands() {
        let device =
            if name.starts_with("disk") { format!("/dev/{name}") } else { name.to_owned() };
        let paths = machine.paths(&device);
        if paths.iter().any(|path| path::role(path) == Role::Disk) {
            let certain = paths.iter().all(|path| path::is_first_disk(path));
            let rule = if certain { &rules::DESTRUCTION } else { &rules::POSSIBLE_DESTRUCTION };
            machine.find(rule, &call.quoted());
        }
    }
    String::new()
}
