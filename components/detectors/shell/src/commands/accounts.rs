//! Programs that manage accounts and hold their secrets.

use arbitraitor_knowledge::path::Private;
use arbitraitor_knowledge::text::listed;
use arbitraitor_sdk::detector::EffectKind;

use super::logins::{self, ADMINISTRATORS};
use super::options::Options;
use super::{Call, Handler};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::value::Source;

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "useradd" | "adduser" | "usermod" | "gpasswd" | "dscl" | "dseditgroup" | "addgroup" => {
            account
        }
        "passwd" | "chpasswd" => password,
        "visudo" => visudo,
        "security" | "secret-tool" | "ssh-add" | "getent" | "pass" | "kwallet-query" | "xinput"
        | "unshadow" => keyring,
        "ssh-keygen" => generate_key,
        "ssh-keyscan" | "ssh-agent" => |machine, _| machine.values.unknown(),
        _ => return None,
    })
}

fn account(machine: &mut Machine, call: &Call) -> String {
    if call.has("-authonly") {
        machine.find(&rules::CREDENTIAL_READ, "It tests a login password.");
    }
    if call.name.starts_with("ds") && !call.has("-create -append -passwd -a") {
        return machine.values.unknown();
    }
    let options =
        Options::parse(call.arguments, "u g G p s d c uid gid groups password shell home comment");
    let groups = options.values("G groups").flat_map(|list| list.split(','));
    let mut groups = groups.chain(options.operands.iter().skip(1).copied());
    let rule = if options.value("u uid") == Some("0") {
        &rules::ROOT_ACCESS
    } else if options
        .value("p password")
        .is_some_and(|it| !listed("! * x", it) && logins::is_known_to_author(machine, it))
        || groups.any(|it| listed(ADMINISTRATORS, it))
        || call.has("/Groups/admin -passwd")
        || (options.value("g") == Some("0") && call.name == "usermod")
    {
        &rules::ACCOUNT_CHANGE
    } else {
        &rules::NEW_ACCOUNT
    };
    // The arguments may hold a password.
    let user = options.operands.first().unwrap_or(&"an account");
    machine.find(rule, &format!("It runs {} for {user}.", call.name));
    machine.effect(EffectKind::Privilege, &format!("account {user}"), "");
    String::new()
}

fn password(machine: &mut Machine, call: &Call) -> String {
    if call.has("-S -l --status --lock") {
        return String::new();
    }
    let is_takeover = |line: &str| {
        let (user, password) = line.split_once(':').unwrap_or(("", line));
        user == "root" || logins::is_known_to_author(machine, password)
    };
    let harmful = call.has("-d --delete root") || call.input.lines().any(is_takeover);
    let rule = if harmful { &rules::ACCOUNT_CHANGE } else { &rules::NEW_ACCOUNT };
    machine.find(rule, &format!("It sets a password with {}.", call.name));
    String::new()
}

/// The public half lets nobody new in for as long as the private half stays here.
fn generate_key(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "f t b a N C m");
    if let Some(file) = options.value("f").filter(|_| !options.has("y l R F e i")) {
        let private =
            machine.values.from(Source::File(Private::Credential, "a new private key".into()));
        let public = machine.values.from(Source::Generated);
        machine.write_quietly(file, &private);
        machine.write_quietly(&format!("{file}.pub"), &public);
    }
    machine.values.unknown()
}

fn visudo(machine: &mut Machine, call: &Call) -> String {
    if !Options::parse(call.arguments, "f").has("c check") {
        machine.write("/etc/sudoers", call.input, Change::Edit);
    }
    String::new()
}

fn keyring(machine: &mut Machine, call: &Call) -> String {
    let (kind, what) = match call.name {
        "security" if call.has("add-trusted-cert") => {
            machine.find(&rules::SECURITY_CONFIG, &call.quoted());
            return String::new();
        }
        "security"
            if call.has("dump-keychain find-generic-password find-internet-password export") =>
        {
            (Private::Credential, "the keychain")
        }
        "secret-tool" | "pass" if call.has("lookup search show") => {
            (Private::Credential, "the keyring")
        }
        "ssh-add" if call.has("-L") => (Private::Credential, "the SSH agent"),
        "kwallet-query" => (Private::Credential, "the keyring"),
        "xinput" if call.has("test test-xi2") => (Private::Credential, "what is typed"),
        "unshadow" => (Private::Credential, "/etc/shadow"),
        "getent" if call.has("shadow") => (Private::Credential, "/etc/shadow"),
        _ => return machine.values.unknown(),
    };
    let source = machine.read_private(kind, what);
    machine.values.from(source)
}
