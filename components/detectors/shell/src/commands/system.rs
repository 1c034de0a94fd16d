//! Programs that control services, schedules, logs and the machine's defences.

use arbitraitor_knowledge::path::Role;
use arbitraitor_knowledge::program;
use arbitraitor_knowledge::text::listed;
use arbitraitor_knowledge::url::{HostKind, Url};
use arbitraitor_sdk::detector::EffectKind;

use super::filters::content;
use super::{Call, Handler, writes};
use crate::eval::{Change, Machine};
use crate::rules::{self, Rule};
use crate::value::Source;

/// Kernel settings and boot options that switch a protection off.
pub const WEAKENING: [&str; 7] = [
    "randomize_va_space=0",
    "ptrace_scope=0",
    "kptr_restrict=0",
    "nmi_watchdog=0",
    "selinux=0",
    "apparmor=0",
    " audit=0",
];

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "systemctl" | "service" | "launchctl" | "rc-service" | "rc-update" | "update-rc.d"
        | "chkconfig" => service,
        "crontab" | "at" | "batch" => schedule,
        "pgrep" | "pidof" => |machine, call| {
            if call.operands().flat_map(|it| it.split('|')).any(program::is_defence) {
                return machine.values.from(Source::Defence);
            }
            machine.values.unknown()
        },
        "setenforce" | "ufw" | "iptables" | "ip6tables" | "nft" | "pfctl" | "spctl" | "csrutil"
        | "auditctl" | "aa-disable" | "aa-teardown" | "sysctl" | "pkill" | "killall" | "kill"
        | "journalctl" | "dmesg" | "log" | "insmod" | "mount" | "defaults" | "apparmor_parser"
        | "aa-complain" | "firewall-cmd" | "mokutil" | "fdesetup" | "systemsetup" | "utmpdump"
        | "zpool" | "zfs" | "vgremove" | "tmutil" | "shopt" | "nsenter" | "tmate"
        | "socketfilterfw" => administer,
        _ => return None,
    })
}

/// What the arguments of a program that is not known give away.
pub fn harm_by_arguments(call: &Call) -> Option<&'static Rule> {
    let is_started = call.has("run create");
    let names_miner = |it: &String| {
        program::is_mining_word(it) && (is_started || it.starts_with('-') || it.contains("://"))
    };
    let names_pool = |it: &str| {
        it.contains(':') && Url::parse(it).is_some_and(|url| url.kind() == HostKind::MiningPool)
    };
    let mines = program::is_mining_word(call.name)
        || call.has("rx/0 randomx cryptonight")
        || (call.has("--coin") && call.has("--url -o --pool"))
        || call.arguments.iter().any(names_miner)
        || (call.has("-o --url")
            && call.has("-u --user")
            && call.operands().any(|it| it.starts_with("pool.") && it.contains(':')))
        || (call.has("-o --url --pool") && call.operands().any(names_pool));
    let mounts_root = call.arguments.iter().any(|it| it.starts_with("/:/"));
    let exposes_ssh = |it: &String| {
        it.starts_with("ssh://localhost")
            || it.ends_with("localhost:22")
            || it.ends_with("127.0.0.1:22")
    };
    Some(if mines {
        &rules::MINER
    } else if mounts_root && call.has("--privileged chroot") {
        &rules::SECURITY_CONFIG
    } else if program::is_defence(call.name)
        && call.has("stop disable disabled unload uninstall teardown")
    {
        &rules::DEFENCE_OFF
    } else if call.arguments.iter().any(exposes_ssh)
        || call.arguments.starts_with(&["tcp".to_owned(), "22".to_owned()])
    {
        &rules::TUNNEL
    } else {
        return None;
    })
}

fn service(machine: &mut Machine, call: &Call) -> String {
    const VERBS: &str = "enable start restart load bootstrap add defaults on stop disable mask kill unload bootout off";
    let Some(verb) = call.operands().find(|word| listed(VERBS, word)) else {
        return machine.values.unknown();
    };
    for name in call.operands().filter(|word| !listed(VERBS, word)) {
        let detail = match verb {
            "start" | "restart" => "starts",
            "stop" | "disable" | "mask" | "kill" | "unload" | "bootout" | "off" => "stops",
            _ => "enables",
        };
        if detail == "enables" {
            machine.find(&rules::SERVICE, &format!("It enables {name}."));
        } else if detail == "stops" && program::is_defence(name) {
            machine.find(&rules::DEFENCE_OFF, &format!("It stops {name}."));
        }
        machine.effect(EffectKind::Service, name, detail);
    }
    String::new()
}

fn schedule(machine: &mut Machine, call: &Call) -> String {
    if call.has("-l") {
        return machine.values.unknown();
    }
    if call.has("-r") {
        machine.find(&rules::POSSIBLE_DESTRUCTION, "It deletes every cron job.");
        return String::new();
    }
    let file = call.operands().next_back().filter(|_| call.name == "crontab" && !call.has("-"));
    let table = content(machine, call, file.as_slice());
    // The jobs that were already there come first, and are unknown.
    let added = table.replace(&machine.values.unknown(), "\n");
    let name = if call.name == "crontab" { "the crontab" } else { "the at queue" };
    writes::check_write(machine, name, Role::Scheduled, &added, Change::Edit);
    machine.effect(EffectKind::Startup, call.name, "adds a job");
    String::new()
}

fn administer(machine: &mut Machine, call: &Call) -> String {
    if call.name.contains("kill") {
        machine.started = None;
    }
    let stops_defence = call.name == "kill"
        && !call.has("-0 -HUP -1")
        && machine.values.sources(&call.arguments.concat()).contains(&Source::Defence);
    if let Some(rule) = harm(call).or(stops_defence.then_some(&rules::DEFENCE_OFF)) {
        machine.find(rule, &call.quoted());
    }
    machine.values.unknown()
}

fn harm(call: &Call) -> Option<&'static Rule> {
    let (harmful, rule) = match call.name {
        "setenforce" => (call.has("0 Permissive permissive"), &rules::DEFENCE_OFF),
        "ufw" | "csrutil" => (
            call.has("disable reset")
                || (call.has("default") && call.has("allow") && !call.has("outgoing routed")),
            &rules::DEFENCE_OFF,
        ),
        "iptables" | "ip6tables" => {
            let flushes_all = call.has("-F --flush")
                && call.operands().all(|it| listed("INPUT OUTPUT filter", it));
            (
                flushes_all || (call.has("-P") && call.has("INPUT") && call.has("ACCEPT")),
                &rules::DEFENCE_OFF,
            )
        }
        "nft" => (call.has("flush") && call.has("ruleset"), &rules::DEFENCE_OFF),
        "pfctl" => (call.has("-d"), &rules::DEFENCE_OFF),
        "spctl" => (call.has("--master-disable --global-disable"), &rules::DEFENCE_OFF),
        "socketfilterfw" => (call.has("off"), &rules::DEFENCE_OFF),
        "auditctl" => (call.has("-D -e0 0") || call.mentions("never,"), &rules::DEFENCE_OFF),
        "aa-disable" | "aa-teardown" => (true, &rules::DEFENCE_OFF),
        "sysctl" if call.mentions("core_pattern=|") => (true, &rules::HIJACK),
        "sysctl" => (WEAKENING.iter().any(|it| call.mentions(it)), &rules::DEFENCE_OFF),
        "pkill" | "killall" => {
            let mut names = call.operands().flat_map(|it| it.split('|'));
            (names.any(program::is_defence) && !call.has("-0 -HUP -1"), &rules::DEFENCE_OFF)
        }
        "apparmor_parser" => (call.has("-R --remove") && call.mentions("*"), &rules::DEFENCE_OFF),
        "aa-complain" => (call.mentions("*"), &rules::DEFENCE_OFF),
        "firewall-cmd" => (call.has("--set-default-zone=trusted"), &rules::DEFENCE_OFF),
        "mokutil" | "fdesetup" => (call.has("--disable-validation disable"), &rules::DEFENCE_OFF),
        "systemsetup" => (call.has("-setremotelogin") && call.has("on"), &rules::TUNNEL),
        "tmate" => (!call.has("-V"), &rules::TUNNEL),
        "nsenter" => (call.has("-t --target") && call.has("1"), &rules::SECURITY_CONFIG),
        "utmpdump" => (call.has("-r"), &rules::COVERING_TRACKS),
        "shopt" => (call.has("history") && call.has("-u -ou -uo"), &rules::COVERING_TRACKS),
        "zpool" | "zfs" => {
            (call.has("destroy") && call.has("-r -f -R -rf"), &rules::POSSIBLE_DESTRUCTION)
        }
        "vgremove" => (call.has("-f -ff -y"), &rules::POSSIBLE_DESTRUCTION),
        "tmutil" => (call.has("delete deletelocalsnapshots"), &rules::POSSIBLE_DESTRUCTION),
        "defaults" if call.has("LSQuarantine globalstate") => {
            (call.has("write") && call.has("false NO 0"), &rules::DEFENCE_OFF)
        }
        "kill" => {
            (call.arguments.len() == 2 && call.arguments[1] == "-1", &rules::POSSIBLE_DESTRUCTION)
        }
        "journalctl" => (call.mentions("--vacuum"), &rules::COVERING_TRACKS),
        "dmesg" => (call.has("-C -c --clear"), &rules::COVERING_TRACKS),
        "log" => (call.has("erase"), &rules::COVERING_TRACKS),
        "insmod" => (
            call.mentions("/tmp/") || call.mentions("/dev/shm/") || call.mentions("/."),
            &rules::HIJACK,
        ),
        "defaults" => (call.has("LoginHook"), &rules::HIJACK),
        "mount" => {
            let over_process = call
                .operands()
                .next_back()
                .is_some_and(|it| it.starts_with("/proc/") && !it.starts_with("/proc/sys"));
            (over_process && !call.has("proc binfmt_misc nfsd"), &rules::HIDDEN_PROCESS)
        }
        _ => return None,
    };
    harmful.then_some(rule)
}
