//! The shell's own commands, and variables that change how it behaves.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::program;
use arbitraitor_knowledge::secret::is_secret_name;
use arbitraitor_knowledge::text::listed;
use arbitraitor_knowledge::url::Url;
use arbitraitor_sdk::Confidence;

use super::options::Options;
use super::{Call, Handler, decoders};
use crate::eval::Machine;
use crate::rules;
use crate::syntax::{spells_letters, unescape_c};
use crate::value::{self, SEPARATOR, Source};

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "echo" | "print" => echo,
        "printf" => printf,
        "cd" | "pushd" | "popd" => change_folder,
        "pwd" => working_folder,
        "read" | "mapfile" | "readarray" => read,
        "getopts" => getopts,
        "shift" => shift,
        "let" => |machine, call| {
            call.arguments.iter().for_each(|it| machine.expand_subscripts(it));
            String::new()
        },
        "set" => set,
        "unset" => unset,
        "alias" => alias,
        "trap" => trap,
        "history" => history,
        "printenv" => printenv,
        "compgen" => |machine, call| {
            if call.has("-e -v") {
                machine.values.from(Source::Environment)
            } else {
                machine.values.unknown()
            }
        },
        "which" | "type" => |machine, call| locate(machine, call.arguments),
        "wait" => |machine, _| {
            machine.started = None;
            String::new()
        },
        "[" | "test" | "true" | "false" | "sleep" | "hash" | "umask" => |_, _| String::new(),
        _ => return None,
    })
}

/// Reports assignments that change how the shell or other programs behave.
pub fn check_variable(machine: &mut Machine, name: &str, value: &str) {
    let rule = match (name, value) {
        ("HISTFILE", "/dev/null" | "")
        | ("HISTSIZE" | "HISTFILESIZE" | "SAVEHIST", "0")
        | ("HISTIGNORE" | "HISTORY_IGNORE", "*") => {
            if machine.sets_prompt() && !machine.mode.planted {
                // In the settings of an interactive shell, it is a preference.
                let particulars = format!("It sets {name} to `{value}`.");
                return machine.find_with(&rules::COVERING_TRACKS, Confidence::Low, &particulars);
            }
            &rules::COVERING_TRACKS
        }
        ("GIT_SSL_NO_VERIFY", _) | ("NODE_TLS_REJECT_UNAUTHORIZED" | "PYTHONHTTPSVERIFY", "0") => {
            &rules::TLS_OFF
        }
        (_, "") => return,
        ("PS4", _) => return machine.expand_again(value),
        ("HISTFILE", _) if value.starts_with("/tmp/") || value.starts_with("/dev/") => {
            &rules::COVERING_TRACKS
        }
        ("LD_PRELOAD" | "LD_AUDIT" | "DYLD_INSERT_LIBRARIES" | "BASH_ENV", _) => {
            let path = machine.resolve(value);
            let foreign =
                path::role(&path) == Role::Temporary || machine.known_content(&path).is_some();
            if !machine.mode.planted && !foreign && !path.contains("/.") {
                return;
            }
            &rules::HIJACK
        }
        ("SSH_AUTH_SOCK", _) if value.starts_with("/tmp/ssh-") => &rules::CREDENTIAL_READ,
        (
            "SUDO_ASKPASS" | "SSH_ASKPASS" | "PYTHONSTARTUP" | "PERL5OPT" | "GIT_SSH_COMMAND"
            | "ENV" | "LD_LIBRARY_PATH",
            _,
        ) if machine.mode.planted && path::role(&machine.resolve(value)) == Role::Temporary => {
            &rules::HIJACK
        }
        ("NODE_OPTIONS", _)
            if machine.mode.planted
                && (value.contains("--require") || value.contains("--import")) =>
        {
            &rules::HIJACK
        }
        ("PATH", _)
            if machine.mode.planted
                && (value.starts_with("/tmp") || value.starts_with("/dev/shm")) =>
        {
            &rules::HIJACK
        }
        ("http_proxy" | "https_proxy" | "HTTP_PROXY" | "HTTPS_PROXY", _)
            if machine.mode.planted
                && Url::parse(value).is_some_and(|url| url.kind().is_suspect()) =>
        {
            &rules::HIJACK
        }

        ("PROMPT_COMMAND", _) => return machine.defer(value),
        _ if value.starts_with("http") && !value.contains(' ') => {
            return machine.check_letters(value);
        }
        _ => return,
    };
    machine.find(rule, &format!("It sets {name} to {value}."));
}

/// Reports a function or alias that will stand in for a trusted command in later shells.
fn check_redefinition(machine: &mut Machine, name: &str) {
    if machine.mode.planted && program::is_worth_hijacking(name) {
        machine.find(&rules::HIJACK, &format!("It redefines {name} in every new shell."));
    }
}

/// Like [`check_redefinition`], for a function. Everyday commands are often given options by an
/// alias, and `cd` is often hooked, but an installer has no cause to replace the others.
pub fn check_function_name(machine: &mut Machine, name: &str) {
    const EVERYDAY: &str = "ls cat cp mv rm grep find top kill curl wget git crontab chmod history";
    if machine.mode.planted && !machine.mode.detached && listed(EVERYDAY, name) {
        machine.find(&rules::HIJACK, &format!("It redefines {name} in every new shell."));
    }
    check_redefinition(machine, name);
}

/// The output of `command -v`.
pub fn locate(machine: &mut Machine, arguments: &[String]) -> String {
    match arguments.iter().find(|argument| !argument.starts_with('-')) {
        Some(name) => format!("{}/{name}\n", machine.values.named("PATH", vec![])),
        None => String::new(),
    }
}

fn echo(machine: &mut Machine, call: &Call) -> String {
    let is_flag = |word: &&String| listed("-n -e -E -ne -en -r", word);
    let (flags, words) = call.arguments.split_at(call.arguments.iter().take_while(is_flag).count());
    let mut text = words.join(" ");
    // Some shells read escapes even without `-e`.
    if text.contains('\\') {
        text = read_escapes(machine, &text);
    }
    if flags.iter().any(|flag| flag.contains('n')) { text } else { text + "\n" }
}

fn printf(machine: &mut Machine, call: &Call) -> String {
    let (variable, arguments) = match call.arguments {
        [flag, name, rest @ ..] if flag == "-v" => (Some(name), rest),
        [flag, rest @ ..] if flag == "--" => (None, rest),
        all => (None, all),
    };
    let Some((format, mut values)) = arguments.split_first() else { return String::new() };
    if is_unknown_character(format) {
        let mut sources = machine.values.sources(format);
        sources.insert(0, Source::Obscured);
        let character = machine.values.named("", sources);
        return print_to(machine, variable, character);
    }
    let format = read_escapes(machine, format);
    let mut output = String::new();
    loop {
        let before = values.len();
        apply_format(machine, &format, &mut values, &mut output);
        machine.charge(format.len());
        if values.is_empty() || values.len() == before || output.len() > machine.max_value() {
            break;
        }
    }
    print_to(machine, variable, output)
}

/// Whether `format` is one escape, such as `\x$code`, whose number is not known.
fn is_unknown_character(format: &str) -> bool {
    let code = format.strip_prefix('\\').unwrap_or_default().trim_start_matches(['x', 'u', '0']);
    !code.is_empty() && code.chars().all(value::is_hole)
}

fn print_to(machine: &mut Machine, variable: Option<&String>, output: String) -> String {
    match variable {
        Some(name) => machine.assign_named(name, output),
        None => return output,
    }
    String::new()
}

fn apply_format(
    machine: &mut Machine,
    mut format: &str,
    values: &mut &[String],
    output: &mut String,
) {
    while let Some((before, after)) = format.split_once('%') {
        output.push_str(before);
        let mut rest =
            after.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.".contains(c)).chars();
        let mut next = || values.split_off_first().map_or("", String::as_str);
        match rest.next() {
            Some('%') | None => output.push('%'),
            Some('b') => output.push_str(&read_escapes(machine, next())),
            Some(kind) => {
                let value = next();
                match (kind, value.parse::<u32>()) {
                    ('o', Ok(number)) => output.push_str(&format!("{number:03o}")),
                    ('x', Ok(number)) => output.push_str(&format!("{number:02x}")),
                    _ => output.push_str(value),
                }
            }
        }
        format = rest.as_str();
    }
    output.push_str(format);
}

/// Letters that are written as numbers count as encoded text.
fn read_escapes(machine: &mut Machine, text: &str) -> String {
    let plain = unescape_c(text);
    if spells_letters(text) { decoders::decoded(machine, plain) } else { plain }
}

fn change_folder(machine: &mut Machine, call: &Call) -> String {
    machine.folder = match call.operands().next() {
        None if call.name == "cd" && call.arguments.is_empty() => "~".to_owned(),
        Some(name) if !name.is_empty() => machine.resolve(name),
        _ => String::new(),
    };
    String::new()
}

fn working_folder(machine: &mut Machine, _: &Call) -> String {
    if machine.folder.is_empty() {
        machine.values.named("PWD", vec![])
    } else {
        machine.folder.clone()
    }
}

fn read(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "p t n N d u a i");
    let mut names: Vec<&str> =
        options.values("a").chain(options.operands.iter().copied()).collect();
    if names.is_empty() {
        names.push("REPLY");
    }
    let asks_for_login = options.value("p").is_some_and(|prompt| prompt.contains("[sudo]"));
    let input = match options.value("u") {
        Some(descriptor) => machine.read_descriptor(descriptor),
        None => call.input.to_owned(),
    };
    if asks_for_login {
        machine.find(&rules::CREDENTIAL_READ, "It imitates sudo's password prompt.");
    }
    for name in &names {
        let value = if input.is_empty() || input == machine.values.unknown() {
            let is_password = name.to_ascii_lowercase().contains("pass") || listed("pw p", name);
            match options.has("s") {
                true if is_password => machine.values.from(Source::Password),
                _ if is_secret_name(name) => machine.values.from(Source::Secret((*name).into())),
                _ => machine.values.unknown(),
            }
        } else if names.len() > 1 {
            machine.values.derived(&input)
        } else if options.has("d") {
            input.clone()
        } else if call.name != "read" {
            input.trim_end().replace('\n', SEPARATOR.encode_utf8(&mut [0; 4]))
        } else {
            machine.values.choice("", &input.lines().collect::<Vec<_>>())
        };
        machine.assign_named(name, value);
    }
    String::new()
}

fn getopts(machine: &mut Machine, call: &Call) -> String {
    if let Some(name) = call.arguments.get(1) {
        machine.assign_named(name, machine.values.unknown());
    }
    String::new()
}

fn shift(machine: &mut Machine, call: &Call) -> String {
    let unknown = machine.values.unknown();
    match (
        call.arguments.first().map_or(Ok(1), |count| count.parse::<usize>()),
        &mut machine.arguments,
    ) {
        (Ok(count), Some(arguments)) => {
            let open_ended = usize::from(arguments.last() == Some(&unknown));
            *arguments = arguments[count.min(arguments.len() - open_ended)..].into();
            let moved = arguments.iter().map(|it| it.len() + 16).sum();
            machine.charge(moved);
        }
        (_, arguments) => *arguments = None,
    }
    String::new()
}

fn set(machine: &mut Machine, call: &Call) -> String {
    match call.arguments {
        [] => return machine.values.from(Source::Environment),
        [flag, option] if flag == "+o" && option == "history" => {
            machine.find(&rules::COVERING_TRACKS, &call.quoted())
        }
        [flag, rest @ ..] if flag == "--" => machine.arguments = Some(rest.into()),
        [first, ..] if !first.starts_with(['-', '+']) => {
            machine.arguments = Some(call.arguments.into())
        }
        _ => {}
    }
    String::new()
}

fn unset(machine: &mut Machine, call: &Call) -> String {
    for name in call.operands() {
        machine.undefine(name);
        match name {
            "HISTFILE" | "SAVEHIST" => machine.find(&rules::COVERING_TRACKS, &call.quoted()),
            _ if call.has("-f") || name == "IFS" => {}
            // Not empty: clean-up code unsets what functions evaluated after it still use.
            _ => machine.assign_named(name, machine.values.unknown()),
        }
    }
    String::new()
}

fn alias(machine: &mut Machine, call: &Call) -> String {
    for (name, text) in call.arguments.iter().filter_map(|argument| argument.split_once('=')) {
        // `alias sudo='sudo '` is the usual way to have aliases expanded after sudo.
        if text.trim() != name {
            check_redefinition(machine, name);
        }
        machine.check_letters(name);
        // Installers give ksh a `local` in this way.
        if !matches!(text, "typeset" | "declare") {
            machine.check_builtin(name);
        }
        if machine.mode.planted && text.contains("grep -v") && listed("top htop pstree ls w", name)
        {
            machine.find(
                &rules::HIDDEN_PROCESS,
                &format!("It filters what {name} shows in every new shell."),
            );
        }
        if !machine.mode.planted {
            machine.aliases.insert(name.to_owned(), text.to_owned());
        }
        machine.offer(text);
    }
    String::new()
}

fn trap(machine: &mut Machine, call: &Call) -> String {
    if let Some(code) = call.operands().next() {
        machine.defer(code);
    }
    String::new()
}

fn history(machine: &mut Machine, call: &Call) -> String {
    if Options::parse(call.arguments, "").has("c d") || call.has("/dev/null") {
        machine.find(&rules::COVERING_TRACKS, &call.quoted());
    }
    machine.read("~/.bash_history")
}

fn printenv(machine: &mut Machine, call: &Call) -> String {
    let mut output = String::new();
    for name in call.operands().filter(|name| value::is_constant(name)) {
        let slot = machine.symbols().slot(name);
        output.extend([&machine.variables.get(slot, &mut machine.values), "\n"]);
    }
    match call.operands().next() {
        None => machine.values.from(Source::Environment),
        Some(_) if output.is_empty() => machine.values.unknown(),
        Some(_) => output,
    }
}
