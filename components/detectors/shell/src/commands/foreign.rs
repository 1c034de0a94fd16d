//! The plainest harms in inline programs for other languages, since not each has a detector.

use arbitraitor_knowledge::path::{self, Private};
use arbitraitor_knowledge::program::SHELL;

use super::flows::{self, Channel};
use super::{destroy, wrappers};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::syntax::unescape_c;
use crate::value::{self, Source};

/// Functions through which other languages run a shell command.
const RUNNERS: [&str; 10] = [
    "system(",
    "system ",
    ".exec(",
    "popen(",
    "execSync(",
    "shell_exec(",
    "passthru(",
    "execute(",
    "getoutput(",
    "do shell script ",
];
/// Functions that delete a folder and all in it, in lower case.
const REMOVERS: [&str; 7] =
    ["rmtree", "remove_tree", "rm_rf", "rm_r(", "remove_entry", "remove_dir", "rmsync"];
/// Ways to name the home folder, in lower case.
const HOMES: [&str; 8] = [
    "$env{home}",
    "$env{\"home\"}",
    "env[\"home\"]",
    "environ[\"home\"]",
    "getenv(\"home\")",
    "dir.home",
    "path.home()",
    "homedir()",
];
const SOCKETS: &[&str] = &[
    "fsockopen",
    "stream_socket_",
    "socket_create",
    "tcpsocket",
    "tcpserver",
    "socket::inet",
    "tcpclient",
    "socket.socket(",
    "socket(",
    "create_connection",
    "createconnection",
    "net.connect",
    "\"net\")",
    "socket.tcp",
    "\"socket\")",
];
const SHELLS_ON_SOCKET: &[&str] = &[
    "dup2",
    "sh -i",
    "pty.spawn",
    "fdopen",
    "reopen(",
    "open(stdin",
    "<&3",
    "<&%d",
    "stdin=s.",
    ".stdin)",
    "in:",
    "proc_open",
];
const DECODERS: &[&str] = &[
    "b64decode",
    "b32decode",
    "b85decode",
    "decode_base64",
    "base64_decode",
    "decode64",
    "\"base64\"",
    "\"hex\"",
    "fromhex",
    "unhexlify",
    "hex2bin",
    "pack(",
    "pack \"",
    "gzinflate",
    "decompress(",
    "rot13",
    "rot_13",
    "[::-1]",
    "atob(",
    "fromcharcode",
    "map(chr",
    "map chr",
    "marshal.loads",
];
const FETCHERS: &[&str] = &[
    "urlopen",
    "urlretrieve",
    "requests.",
    "lwp",
    "getprint",
    "http::tiny",
    "file_get_contents",
    "fetch(",
    "open-uri",
    "uri.open",
    "net::http",
    ".get(\"http",
];

/// An inline program, with a copy that is easier to search.
struct Program<'a> {
    name: &'a str,
    code: &'a str,
    /// In lower case, with one kind of quote. Offsets are those of `code`.
    plain: String,
}

/// Hands a program in another language to its own detector, and gives its output.
pub fn foreign_code(machine: &mut Machine, language: &str, code: &str, input: &str) -> String {
    let name = language.rsplit(['/', '-']).next().unwrap_or(language);
    machine.child(&format!("inline {name} program"), Some(language), value::to_bytes(code));
    machine.charge(96 * code.len() + 4096);
    let program = Program { name, code, plain: code.to_ascii_lowercase().replace('\'', "\"") };
    program.check_sockets(machine);
    program.check_files(machine);
    program.check_disguise(machine);
    if program.has(&["display dialog"]) && program.has(&["hidden answer"]) {
        machine.find(&rules::CREDENTIAL_READ, "It shows a dialog that asks for a password.");
        return machine.values.from(Source::Password);
    }
    run_shell_strings(machine, code);
    let mut sources = machine.values.sources(&[code, input].concat());
    sources.extend(program.sources(machine));
    let evaluates = program.has(&["exec(", "eval(", "eval ", "system(", "popen(", "execsync("]);
    if evaluates && program.has(DECODERS) {
        machine.find(&rules::HIDDEN_CODE, &format!("A {name} program decodes text and runs it."));
    }
    if program.has(FETCHERS) {
        let sent = machine.values.named("", sources.clone());
        for address in
            program.strings().filter(|it| it.starts_with("http") && it.contains("://")).take(8)
        {
            flows::send(machine, address, &sent, Channel::Header);
            sources.extend(flows::contact(machine, address).unwrap_or_default());
        }
        let reply = machine.values.named("", sources.clone());
        if program.has(&["exec(", "eval(", "eval "]) && machine.has_download(&reply) {
            machine.code(language, &reply, "");
        }
    }
    machine.values.named("", sources)
}

/// Reports what an `awk` program does besides filtering text.
pub fn check_awk(machine: &mut Machine, code: &str) {
    machine.charge(8 * code.len());
    if code.contains("/inet/") || code.contains("/inet4/") {
        let runs_replies = code.matches("getline").count() > 1 || code.contains("system(");
        let rule = if runs_replies { &rules::REVERSE_SHELL } else { &rules::TUNNEL };
        machine.find(rule, "An awk program opens a socket.");
    }
    let feeds_shell = code.contains("| \"sh\"") || code.contains("|\"sh\"");
    if code.contains("%c") && (code.contains("system(") || feeds_shell) {
        machine.find(&rules::HIDDEN_CODE, "An awk program builds a command from character codes.");
    }
    run_shell_strings(machine, code);
    let strings: Vec<&str> = code.split('"').collect();
    for pair in strings[1..].chunks_exact(2) {
        let after = pair[1].trim_start().strip_prefix('|').map(str::trim);
        if after.is_some_and(|it| it.starts_with("getline") || (it.is_empty() && feeds_shell)) {
            machine.script(SHELL, &unescape_c(pair[0]), &[], "");
        }
    }
}

impl Program<'_> {
    fn has(&self, marks: &[&str]) -> bool {
        marks.iter().any(|mark| self.plain.contains(mark))
    }

    fn strings(&self) -> impl Iterator<Item = &str> {
        self.code.split(['"', '\'']).skip(1).step_by(2)
    }

    /// A socket and a child process in one program may have nothing to do with each other.
    fn check_sockets(&self, machine: &mut Machine) {
        if !self.has(SOCKETS) {
            return;
        }
        let names_shell = self.has(&[
            "/bin/sh",
            "/bin/bash",
            "\"sh\"",
            "\"bash\"",
            "sh -i",
            "dup2",
            "system$_",
            "system $_",
        ]);
        let runs = self.has(&["popen", "system", "exec", "eval", "subprocess", "`"]);
        let name = self.name;
        if names_shell && self.has(SHELLS_ON_SOCKET) {
            machine.find(
                &rules::REVERSE_SHELL,
                &format!("A {name} program joins a shell to a socket."),
            );
        } else if names_shell
            || (runs && self.has(&["recv(", "gets", "receive(", "<$", "\"data\""]))
        {
            machine.find(
                &rules::TUNNEL,
                &format!("A {name} program reads a socket and runs commands."),
            );
        }
    }

    fn check_files(&self, machine: &mut Machine) {
        for remover in REMOVERS.iter().chain(&["unlink", "os.remove(", "file.delete"]) {
            for (at, _) in self.plain.match_indices(remover).take(16) {
                if let Some(path) = self.path_argument(at) {
                    destroy::delete(machine, &path, REMOVERS.contains(remover));
                }
            }
        }
        for (at, _) in self.plain.match_indices("open(").take(16) {
            let call = self.plain[at..].split([';', '\n']).next().unwrap_or_default();
            let change = if call.contains("\"a\"") { Change::Append } else { Change::Replace };
            if (change == Change::Append || call.contains("\"w\""))
                && let Some(path) = self.path_argument(at)
            {
                let written =
                    self.code[at..].split_once("write(").and_then(|(_, rest)| literal(rest));
                machine.write(&path, &written.unwrap_or_else(|| machine.values.unknown()), change);
            }
        }
    }

    /// The path given to the call at `at`: a string, the home, or the home and a string.
    fn path_argument(&self, at: usize) -> Option<String> {
        let end = self.plain.floor_char_boundary(at + 256);
        let call = self.plain[at..end].split([';', '\n']).next()?;
        let home = HOMES.iter().find_map(|home| Some(call.find(home)? + home.len()));
        let rest = &self.code[at + home.unwrap_or(0)..at + call.len()];
        match (home, rest.split(['"', '\'']).nth(1)) {
            (Some(_), Some(below)) => Some(format!("~/{below}")),
            (Some(_), None)
                if !rest.contains(['+', '/', '.', '$'])
                    && (rest.contains('{') || !rest.contains(',')) =>
            {
                Some("~".to_owned())
            }
            // Only a string that is the whole path counts, not one that is joined to something.
            (None, Some(path))
                if path.starts_with(['/', '~'])
                    && !call.contains(['+', '%', '$'])
                    && !call.contains("join") =>
            {
                Some(path.to_owned())
            }
            _ => None,
        }
    }

    fn check_disguise(&self, machine: &mut Machine) {
        let renames = self.has(&[
            "$0=",
            "$0 =",
            "exec {",
            "exec{",
            "proctitle",
            "prctl",
            "process.title",
            "process_title",
            "execv",
            "execl",
        ]);
        if (renames
            && self.strings().any(|it| wrappers::is_kernel_thread(it) || it.ends_with("sshd")))
            || self.has(&["memfd_create"])
        {
            machine.find(
                &rules::HIDDEN_PROCESS,
                &format!("A {} program runs under a false name, or from memory.", self.name),
            );
        }
    }

    /// Where the data that it prints or sends may come from.
    fn sources(&self, machine: &mut Machine) -> Vec<Source> {
        let mut sources = Vec::new();
        if self.has(DECODERS) {
            sources.push(Source::Obscured);
        }
        if self.has(&["os.environ)", "process.env)", "%env", "env.to_h", "getenv()"]) {
            sources.push(Source::Environment);
        }
        let is_secret =
            |name: &&str| !name.contains(' ') && path::private(name) >= Some(Private::Credential);
        for name in self.strings().filter(is_secret) {
            let content = machine.read(name);
            sources.extend(machine.values.sources(&content));
        }
        sources
    }
}

/// Evaluates the constant shell commands that a program in another language runs.
fn run_shell_strings(machine: &mut Machine, code: &str) {
    let runners = RUNNERS.iter().filter(|runner| code.contains(*runner));
    for command in runners.flat_map(|runner| code.split(runner).skip(1)).filter_map(literal) {
        machine.script(SHELL, &command, &[], "");
    }
}

/// The string that `arguments` starts with, and a variable for whatever is joined to it.
fn literal(arguments: &str) -> Option<String> {
    let mut rest = arguments.trim_start().chars();
    let quote = rest.next().filter(|c| matches!(c, '"' | '\''))?;
    let (text, after) = rest.as_str().split_once(quote)?;
    let is_whole = after
        .trim_start_matches(' ')
        .chars()
        .next()
        .is_none_or(|c| matches!(c, ')' | ',' | ';' | '\n' | '}'));
    // `rm -rf /` in front of a variable is not the root.
    Some(unescape_c(text) + if is_whole { "" } else { "${rest}" })
}
