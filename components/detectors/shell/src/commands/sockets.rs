//! Programs that carry data by other means than the web: sockets, DNS, SSH and mail.

use arbitraitor_knowledge::program;
use arbitraitor_knowledge::url::{HostKind, Url};

use super::flows::{self, Channel};
use super::options::Options;
use super::{Call, Handler, destroy, files};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::value::Source;

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "nc" | "ncat" | "netcat" | "nc.traditional" | "nc.openbsd" | "telnet" => netcat,
        "socat" => socat,
        "telnetd" | "ttyd" | "gotty" | "gs-netcat" | "tcpserver" => |machine, call| {
            if let Some(shell) = call.operands().find(|it| program::interpreter_type(it).is_some())
            {
                machine.find(&rules::TUNNEL, &format!("It offers {shell} over the network."));
            }
            String::new()
        },
        "ztcp" => |machine, call| {
            let reply = connect(machine, call.operands().next().unwrap_or("anyone"), "");
            machine.find(&rules::TUNNEL, &call.quoted());
            reply
        },
        "dig" | "nslookup" | "host" | "drill" | "ping" | "traceroute" | "whois" => lookup,
        "ssh" | "autossh" => ssh,
        "scp" | "rsync" | "sftp" | "rclone" => remote_copy,
        "aws" | "gsutil" => bucket_copy,
        "ftp" | "lftp" | "tftp" => ftp,
        "mail" | "mailx" | "sendmail" | "mutt" => mail,
        _ => return None,
    })
}

/// Evaluates sending `data` down a raw connection, and gives the reply.
pub fn connect(machine: &mut Machine, address: &str, data: &str) -> String {
    if Url::parse(address).is_some_and(|url| url.kind() == HostKind::Loopback) {
        return machine.values.unknown();
    }
    flows::contact(machine, address);
    flows::send(machine, address, data, Channel::Covert);
    machine.values.from(Source::Socket)
}

fn netcat(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "e c p w q s i x exec sh-exec");
    if let Some(command) = options.value("e c exec sh-exec") {
        serve(machine, call, command);
    }
    if options.has("z U") {
        return String::new();
    }
    let host = if options.has("l listen") { None } else { options.operands.first().copied() };
    connect(machine, host.unwrap_or("anyone"), call.input)
}

fn socat(machine: &mut Machine, call: &Call) -> String {
    let endpoint = |kinds: &[&str]| {
        call.operands().find_map(|operand| {
            let (kind, rest) = operand.split_once(':')?;
            kinds
                .iter()
                .any(|it| kind.to_ascii_lowercase().starts_with(it))
                .then(|| rest.split(',').next())?
        })
    };
    let Some(address) = endpoint(&["tcp", "udp", "openssl", "ssl"]) else { return String::new() };
    if let Some(command) = endpoint(&["exec", "system", "shell"]) {
        serve(machine, call, command);
    }
    let data = endpoint(&["file", "open"])
        .map_or_else(|| call.input.to_owned(), |file| machine.read(file));
    connect(machine, address, &data)
}

/// Reports joining `command` to a connection. Only an interpreter is sure to give control away.
fn serve(machine: &mut Machine, call: &Call, command: &str) {
    let is_shell =
        command.split([' ', '"', '\'']).any(|word| program::interpreter_type(word).is_some());
    machine.find(if is_shell { &rules::REVERSE_SHELL } else { &rules::TUNNEL }, &call.quoted());
}

fn lookup(machine: &mut Machine, call: &Call) -> String {
    for name in call.operands().filter(|name| name.contains('.')) {
        flows::send(
            machine,
            name.trim_start_matches('@'),
            &call.arguments.concat(),
            Channel::Covert,
        );
    }
    // A text record is a way to deliver code.
    let text_record = call.arguments.iter().any(|it| it.to_ascii_lowercase().ends_with("txt"));
    if text_record { machine.values.from(Source::Obscured) } else { machine.values.unknown() }
}

fn ssh(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "i o p l F J L R D M");
    let Some((host, command)) = options.operands.split_first() else { return String::new() };
    if options.has("R") || call.mentions("RemoteForward") {
        machine.find(&rules::TUNNEL, &call.quoted());
    }
    flows::contact(machine, host);
    flows::send(machine, host, &(command.concat() + call.input), Channel::Request);
    machine.values.unknown()
}

fn remote_copy(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "i o P F J e exclude");
    let Some((destination, sources)) = options.operands.split_last() else { return String::new() };
    if destination.contains(':') {
        let data: String = sources.iter().map(|source| machine.read(source)).collect();
        flows::contact(machine, destination);
        flows::send(machine, destination, &data, Channel::Request);
    } else if let Some(source) = sources.iter().find(|source| source.contains(':')) {
        let reply = flows::contact(machine, source).unwrap_or_default();
        let content = machine.values.named("", reply);
        machine.write(destination, &content, Change::Replace);
    } else {
        if options.has("delete") {
            destroy::delete(machine, destination, true);
        }
        files::copy(machine, call);
    }
    String::new()
}

fn bucket_copy(machine: &mut Machine, call: &Call) -> String {
    if !call.has("cp sync mv rsync") {
        return super::other(machine, call);
    }
    remote_copy(machine, call)
}

fn ftp(machine: &mut Machine, call: &Call) -> String {
    let host = call.operands().next().unwrap_or_default();
    for line in call.input.lines() {
        if let ["put" | "mput", file, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            let data = machine.read(file);
            flows::send(machine, host, &data, Channel::Request);
        }
    }
    String::new()
}

fn mail(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "s a A f");
    let attached: String = options.values("a A").map(|file| machine.read(file)).collect();
    for recipient in options.operands.iter().filter(|recipient| recipient.contains('@')) {
        flows::send(machine, recipient, &[call.input, &attached].concat(), Channel::Request);
    }
    String::new()
}
