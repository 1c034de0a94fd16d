//! Git: what it fetches and sends, and the settings that make it run or fetch something else.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::text::listed;
use arbitraitor_knowledge::url::Url;
use arbitraitor_sdk::detector::EffectKind;

use super::flows::{self, Channel};
use super::options::Options;
use super::{Call, Handler};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::value::{self, Source};

/// Settings that name a program for Git to run.
const HOOKS: &str = "core.hookspath core.sshcommand core.fsmonitor core.askpass init.templatedir";

pub fn handler(name: &str) -> Option<Handler> {
    (name == "git").then_some(git)
}

/// Reports the settings in text that is written to one of Git's own files.
pub fn check_settings_file(machine: &mut Machine, content: &str) {
    let mut section = String::new();
    for line in content.lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            section =
                header[..header.floor_char_boundary(256)].replace('"', "").replacen(' ', ".", 1);
        } else if let Some((key, value)) = line.split_once('=') {
            check_setting(machine, &format!("{section}.{}", key.trim()), value.trim(), true);
        }
    }
}

fn git(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "c C b o branch depth origin config");
    let unverified =
        call.arguments.iter().any(|it| it.eq_ignore_ascii_case("http.sslVerify=false"))
            || (call.mentions("sslVerify") && call.has("false"));
    let switch = machine.symbols().slot("GIT_SSL_NO_VERIFY");
    if unverified {
        machine.find(&rules::TLS_OFF, &call.quoted());
        // The setting lasts as the variable does, and is as uncertain after a branch.
        if options.has("global system") {
            machine.variables.set(switch, "1");
        }
    }
    match options.operands[..] {
        ["clone", address, ref rest @ ..] => {
            let switch = machine.variables.get(switch, &mut machine.values);
            let switched_off = !switch.is_empty() && value::is_constant(&switch);
            clone(machine, address, rest.first().copied(), unverified || switched_off);
        }
        ["remote", "add", _, address] | ["fetch" | "pull", address, ..]
            if address.contains("://") || !value::is_constant(address) =>
        {
            let shown = flows::show_address(machine, &repository(machine, address));
            if shown.contains('/') && flows::contact(machine, address).is_some() {
                machine.effect(EffectKind::Download, &shown, "with git");
            }
        }
        ["config", key, value] | ["config", "set", key, value] => {
            check_setting(machine, key, value, options.has("global system"));
        }
        ["push", address, ..] if address.contains(':') => {
            let content = machine.read(".");
            flows::send(machine, address, &content, Channel::Request);
        }
        ["credential", "fill"] => return machine.read("~/.git-credentials"),
        _ => {}
    }
    machine.values.unknown()
}

fn clone(machine: &mut Machine, address: &str, folder: Option<&str>, unverified: bool) {
    let Some(mut reply) = flows::contact(machine, address) else { return };
    flows::send(machine, address, address, Channel::Header);
    let shown = flows::show_address(machine, &repository(machine, address));
    machine.effect(EffectKind::Download, &shown, "with git");
    reply.push(Source::Packaged);
    reply.extend(unverified.then_some(Source::Unverified));
    let content = machine.values.named("", reply);
    let name = path::file_name(address).trim_end_matches(".git");
    machine.write(folder.unwrap_or(name), &content, Change::Fill);
}

/// Of the addresses that one variable or function may give, the one that is meant for Git.
fn repository(machine: &Machine, address: &str) -> String {
    let choices = machine.values.as_hole(address).map_or(&[][..], |hole| &hole.choices);
    choices.iter().rfind(|it| it.ends_with(".git")).map_or(address, |it| it).to_owned()
}

fn check_setting(machine: &mut Machine, key: &str, value: &str, everywhere: bool) {
    let key = key.to_ascii_lowercase();
    let is_hook = listed(HOOKS, &key) || (key == "credential.helper" && value.starts_with('!'));
    let is_suspect_proxy =
        key.ends_with(".proxy") && Url::parse(value).is_some_and(|url| url.kind().is_suspect());
    if (is_hook && (everywhere || path::is_hiding_place(value))) || is_suspect_proxy {
        machine.find(&rules::HIJACK, &format!("It sets Git's {key}."));
    } else if let Some((from, to)) = redirection(&key, value) {
        machine.find(&rules::HIJACK, &format!("It makes Git go to {to} in place of {from}."));
    } else if let Some(command) = value.strip_prefix('!') {
        machine.plant("Git's settings", Role::Hook, command);
    }
}

/// The two hosts of a `url.NEW.insteadOf OLD`, unless it changes only the way to one host.
fn redirection<'a>(key: &'a str, old: &'a str) -> Option<(&'a str, &'a str)> {
    let (new, setting) = key.strip_prefix("url.")?.rsplit_once('.')?;
    let (from, to) = (Url::parse(old).map_or("every host", |url| url.host), Url::parse(new)?.host);
    let is_shorthand = !old.contains(['.', '/']);
    let moves = value::is_constant(to) && !from.eq_ignore_ascii_case(to) && !is_shorthand;
    (setting.ends_with("insteadof") && moves).then_some((from, to))
}
