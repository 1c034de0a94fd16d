//! Shells and other interpreters.

use arbitraitor_knowledge::path::{self, Private};
use arbitraitor_knowledge::program::{self, SHELL};

use super::flows::{self, Channel};
use super::options::Options;
use super::{Call, Handler};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::syntax::unescape_c;
use crate::value::{self, Source};

/// Functions through which other languages run a shell command.
const RUNNERS: [&str; 7] =
    ["system(", ".exec(", "popen(", "execSync(", "shell_exec(", "execute(", "do shell script "];

pub fn handler(name: &str) -> Option<Handler> {
    program::interpreter_type(name).map(|_| interpreter as Handler)
}

/// Hands a program in another language to its own detector. The plainest harms are recognised
/// here too, since not every language has one.
pub fn foreign_code(machine: &mut Machine, language: &str, code: &str, input: &str) -> String {
    let name = language.rsplit(['/', '-']).next().unwrap_or(language);
    machine.child(&format!("inline {name} program"), Some(language), value::to_bytes(code));
    machine.charge(8 * code.len());
    let lower = code.to_ascii_lowercase();
    let has = |marks: &[&str]| marks.iter().any(|mark| lower.contains(mark));
    let connects =
        has(&["connect(", "fsockopen", "tcpsocket", "socket::inet", "tcpclient", "socket.socket("]);
    if connects
        && has(&["dup2", "/bin/sh", "/bin/bash", "sh -i", "pty.spawn", "spawn(", "popen", "fdopen"])
    {
        machine
            .find(&rules::REVERSE_SHELL, &format!("A {name} program joins a shell to a socket."));
    }
    let decodes = has(&[
        "b64decode",
        "decode_base64",
        "base64_decode",
        "decode64",
        "'base64'",
        "\"base64\"",
        "fromhex",
        "pack(",
    ]);
    let evaluates = has(&["exec(", "eval(", "eval ", "system("]);
    if decodes && evaluates {
        machine.find(&rules::HIDDEN_CODE, &format!("A {name} program decodes text and runs it."));
    }
    if has(&["display dialog"]) && has(&["hidden answer"]) {
        machine.find(&rules::CREDENTIAL_READ, "It shows a dialog that asks for a password.");
        return machine.values.from(Source::Password);
    }
    for command in shell_strings(code) {
        machine.script(SHELL, &command, &[], "");
    }
    let mut sources = machine.values.sources(&[code, input].concat());
    if decodes {
        sources.push(Source::Obscured);
    }
    if has(&["os.environ)", "process.env)", "%env"]) {
        sources.push(Source::Environment);
    }
    let strings = || code.split(['"', '\'']).skip(1).step_by(2);
    for name in strings()
        .filter(|name| path::private(name) >= Some(Private::Credential) && !name.contains(' '))
    {
        let content = machine.read(name);
        sources.extend(machine.values.sources(&content));
    }
    if has(&["urlopen", "requests.", "lwp", "file_get_contents", "fetch(", "open-uri", "net::http"])
        && let Some(address) = strings().find(|it| it.starts_with("http") && it.contains("://"))
    {
        let sent = machine.values.named("", sources.clone());
        flows::send(machine, address, &sent, Channel::Header);
        sources.extend(flows::contact(machine, address).unwrap_or_default());
        if has(&["exec(", "eval("]) {
            let reply = machine.values.named("", sources.clone());
            machine.code(language, &reply, "");
        }
    }
    machine.values.named("", sources)
}

/// The constant shell commands that a program in another language runs.
pub fn shell_strings(code: &str) -> Vec<String> {
    let calls = RUNNERS.iter().flat_map(|runner| code.split(runner).skip(1));
    let literal = |arguments: &str| {
        let mut rest = arguments.trim_start().chars();
        let quote = rest.next().filter(|c| matches!(c, '"' | '\''))?;
        Some(unescape_c(rest.as_str().split_once(quote)?.0))
    };
    calls.filter_map(literal).collect()
}

fn interpreter(machine: &mut Machine, call: &Call) -> String {
    let language = program::interpreter_type(call.name).unwrap_or(SHELL);
    let (inline, options, rest) = if language == SHELL {
        let (options, rest) = Options::leading(call.arguments, "o O rcfile");
        let inline = rest.first().filter(|_| options.has("c")).cloned();
        let rest = if inline.is_some() { rest.get(2..).unwrap_or_default() } else { rest };
        (inline, options, rest)
    } else {
        let flags = match language {
            "text/x-php" => "r",
            "text/javascript" => "e p eval print",
            "text/x-python" | "text/x-fish" | "text/x-csh" => "c",
            _ => "e E",
        };
        let (options, rest) = Options::leading(call.arguments, &format!("{flags} m M W"));
        let lines: Vec<&str> = options.values(flags).collect();
        (
            powershell_code(machine, call).or((!lines.is_empty()).then(|| lines.join("\n"))),
            options,
            rest,
        )
    };
    if let Some(code) = inline {
        if language == "text/x-perl" && options.has("i") {
            rest.iter().for_each(|file| machine.write(file, "", Change::Edit));
        }
        return machine.script(language, &code, rest, call.input);
    }
    if options.value("m") == Some("base64") && call.has("-d") {
        return super::evaluate(machine, "base64", &["-d".to_owned()], call.input);
    }
    if options.has("version V help") || options.has(if language == SHELL { "n" } else { "m v" }) {
        return machine.values.derived(call.input);
    }
    match rest.split_first() {
        Some((file, arguments))
            if !options.has("s") && !matches!(file.as_str(), "-" | "/dev/stdin") =>
        {
            match machine.program_file(file) {
                Some((_, code)) => machine.script(language, &code, arguments, call.input),
                // An unknown word may be nothing, or an option, which leaves the input as the code.
                None if machine.values.as_hole(file).is_some() && language == SHELL => {
                    machine.script(language, call.input, arguments, "")
                }
                None => machine.values.derived(call.input),
            }
        }
        _ => from_input(machine, language, call, rest),
    }
}

fn from_input(machine: &mut Machine, language: &str, call: &Call, arguments: &[String]) -> String {
    if call.input.is_empty() && machine.input_is_socket() {
        machine.find(&rules::REVERSE_SHELL, "The shell's input is a network connection.");
    }
    let output = machine.script(language, call.input, arguments, "");
    if call.input.is_empty() || call.input == machine.values.unknown() {
        return machine.values.from(Source::Shell);
    }
    output
}

/// PowerShell's options are whole words after one dash, and may be cut short.
fn powershell_code(machine: &mut Machine, call: &Call) -> Option<String> {
    program::interpreter_type(call.name).filter(|language| language.ends_with("powershell"))?;
    let after = |option: &str| {
        let is_option =
            |word: &String| word.len() > 1 && option.starts_with(&word.to_ascii_lowercase());
        call.arguments.iter().position(is_option).map(|at| call.arguments[at + 1..].join(" "))
    };
    after("-command").or_else(|| {
        let bytes = arbitraitor_knowledge::payload::base64(&after("-encodedcommand")?)?;
        let text = value::admit(arbitraitor_knowledge::text::decode(&bytes).text);
        Some(super::decoders::decoded(machine, text))
    })
}
