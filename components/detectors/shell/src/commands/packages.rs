//! Package managers.

use arbitraitor_knowledge::program;
use arbitraitor_knowledge::text::listed;
use arbitraitor_sdk::detector::EffectKind;

use super::options::Options;
use super::{Call, Handler, flows};
use crate::eval::Machine;
use crate::rules;

const INSTALLS: &str = "install add i reinstall -S -Sy -Syu -i -U -Uvh -ivh";
const SKIPS_CHECKS: &str = "--allow-unauthenticated --allow-untrusted --nogpgcheck --no-gpg-checks \
    --trusted-host --allow-insecure-repositories --strict-ssl=false";

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "apt" | "apt-get" | "aptitude" | "dpkg" | "yum" | "dnf" | "dnf5" | "microdnf" | "tdnf"
        | "rpm" | "zypper" | "apk" | "pacman" | "brew" | "port" | "pkg" | "snap" | "flatpak"
        | "emerge" | "pip" | "pip3" | "pipx" | "npm" | "pnpm" | "yarn" | "gem" | "cargo" => manager,
        "add-apt-repository" | "apt-add-repository" | "apt-key" | "yum-config-manager" => {
            repository
        }
        _ => return None,
    })
}

fn manager(machine: &mut Machine, call: &Call) -> String {
    if call.has("addrepo ar --add-repo --import tap remote-add") {
        return repository(machine, call);
    }
    if call.has(SKIPS_CHECKS) || (call.has("strict-ssl") && call.has("false")) {
        machine.find(&rules::TLS_OFF, &call.quoted());
    }
    if call.has("config") && call.has("set") && call.has("registry global.index-url") {
        // Unlike a system's packages, these are not signed.
        if call.mentions("http://") && !call.mentions("//localhost") {
            machine.find(
                &rules::SECURITY_CONFIG,
                "It makes packages come over plain HTTP from now on.",
            );
        }
        return repository(machine, call);
    }
    if call.has("remove purge erase") && call.operands().any(program::is_defence) {
        machine.find(&rules::DEFENCE_OFF, &call.quoted());
    }
    if call.has(INSTALLS) {
        let options = Options::parse(call.arguments, "o");
        let names = options.operands.iter().copied().filter(|name| !listed(INSTALLS, name));
        let names: Vec<&str> = names.take(6).collect();
        for &name in &names {
            if name.contains("://") {
                let reply = flows::contact(machine, name).unwrap_or_default();
                let package = machine.values.named("", reply);
                machine.code(program::SHELL, &package, "");
            } else if name.contains('/') || name.ends_with(".deb") || name.ends_with(".rpm") {
                machine.run_package(name);
            }
        }
        let tidy = |name: &&str| {
            if name.contains("://") {
                flows::show_address(machine, name)
            } else {
                (*name).to_owned()
            }
        };
        let names: Vec<String> = names.iter().map(tidy).collect();
        machine.effect(
            EffectKind::Packages,
            &format!("{} {}", call.name, names.join(" ")),
            "installs",
        );
    }
    machine.values.unknown()
}

fn repository(machine: &mut Machine, call: &Call) -> String {
    let source = call.operands().next_back().unwrap_or_default();
    let address = source.split(' ').find(|word| word.contains("://"));
    if let Some(address) = address {
        flows::contact(machine, address);
    }
    let shown = address.map_or_else(|| call.name.to_owned(), |it| flows::show_address(machine, it));
    machine.find(&rules::PACKAGE_SOURCE, &format!("It adds a repository or key: {shown}."));
    machine.effect(EffectKind::Packages, &shown, "adds a repository or key");
    String::new()
}
