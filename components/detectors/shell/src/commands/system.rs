//! Programs that control services, schedules, logs and the machine's defences.

use arbitraitor_knowledge::path::Role;
use arbitraitor_knowledge::program;
use arbitraitor_sdk::detector::EffectKind;

use super::filters::content;
use super::options::listed;
use super::{Call, Handler, writes};
use crate::eval::{Change, Machine};
use crate::rules::{self, Rule};

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "systemctl" | "service" | "launchctl" | "rc-service" | "rc-update" | "update-rc.d"
        | "chkconfig" => service,
        "crontab" | "at" | "batch" => schedule,
        "setenforce" | "ufw" | "iptables" | "ip6tables" | "nft" | "pfctl" | "spctl" | "csrutil"
        | "auditctl" | "aa-disable" | "aa-teardown" | "sysctl" | "pkill" | "killall" | "kill"
        | "journalctl" | "dmesg" | "log" | "insmod" | "mount" | "diskutil" | "defaults"
        | "socketfilterfw" => administer,
        _ => return None,
    })
}

fn service(machine: &mut Machine, call: &Call) -> String {
    const VERBS: &str =
        "enable start restart load bootstrap add defaults on stop disable mask kill unload off";
    let Some(verb) = call.operands().find(|word| listed(VERBS, word)) else {
        return machine.values.unknown();
    };
    for name in call.operands().filter(|word| !listed(VERBS, word)) {
        let detail = match verb {
            "start" | "restart" => "starts",
            "stop" | "disable" | "mask" | "kill" | "unload" | "off" => "stops",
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
    if let Some(rule) = harm(call) {
        machine.find(rule, &call.quoted());
    }
    machine.values.unknown()
}

fn harm(call: &Call) -> Option<&'static Rule> {
    let (harmful, rule) = match call.name {
        "setenforce" => (call.has("0 Permissive permissive"), &rules::DEFENCE_OFF),
        "ufw" | "csrutil" => (call.has("disable reset"), &rules::DEFENCE_OFF),
        "iptables" | "ip6tables" => {
            let flushes_all =
                call.has("-F --flush") && call.operands().all(|it| listed("INPUT OUTPUT", it));
            (
                flushes_all || (call.has("-P") && call.has("INPUT") && call.has("ACCEPT")),
                &rules::DEFENCE_OFF,
            )
        }
        "nft" => (call.has("flush") && call.has("ruleset"), &rules::DEFENCE_OFF),
        "pfctl" => (call.has("-d"), &rules::DEFENCE_OFF),
        "spctl" => (call.has("--master-disable --global-disable"), &rules::DEFENCE_OFF),
        "socketfilterfw" => (call.has("off"), &rules::DEFENCE_OFF),
        "auditctl" => (call.has("-D -e0 0"), &rules::DEFENCE_OFF),
        "aa-disable" | "aa-teardown" => (true, &rules::DEFENCE_OFF),
        "sysctl" => (
            call.mentions("randomize_va_space=0") || call.mentions("ptrace_scope=0"),
            &rules::DEFENCE_OFF,
        ),
        "pkill" | "killall" => (call.operands().any(program::is_defence), &rules::DEFENCE_OFF),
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
            (over_process && (call.has("--bind") || call.has("bind")), &rules::HIDDEN_PROCESS)
        }
        "diskutil" => (call.has("eraseDisk zeroDisk secureErase"), &rules::DESTRUCTION),
        _ => return None,
    };
    harmful.then_some(rule)
}
