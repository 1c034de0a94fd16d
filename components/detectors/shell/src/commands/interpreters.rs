//! Shells and other interpreters.

use arbitraitor_knowledge::program::{self, SHELL};

use super::options::Options;
use super::{Call, Handler};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::value::{self, Source};

pub fn handler(name: &str) -> Option<Handler> {
    program::interpreter_type(name).map(|_| interpreter as Handler)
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
    if options.value("m").is_some_and(|it| it == "http.server" || it == "SimpleHTTPServer") {
        let folder = rest.windows(2).find(|it| it[0] == "-d" || it[0] == "--directory");
        let folder = machine.resolve(folder.map_or(".", |it| &it[1]));
        if folder == "/" || arbitraitor_knowledge::path::private(&folder).is_some() {
            machine.find(&rules::DATA_UPLOAD, &format!("It serves {folder} to the network."));
        }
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
