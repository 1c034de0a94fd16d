//! Starting other programs. Their command lines go to the shell detectors as children.

use arbitraitor_knowledge::program::{self, SHELL};
use arbitraitor_knowledge::{path, payload, text};
use arbitraitor_sdk::Severity;
use arbitraitor_sdk::detector::EffectKind;

use super::code::Route;
use super::exfiltration::Part;
use crate::machine::{Arguments, Machine};
use crate::taint::{
    CREDENTIAL, DECODED, DOWNLOADED, EMBEDDED, ENVIRONMENT, IDENTITY, PRIVATE, REMOTE, SECRET,
    SOCKET, SUSPECT, Taint, UNSURE,
};
use crate::value::{HOLE, Kind, Shape, Stream, Value};
use crate::{Action, Rule};

pub(super) const POWERSHELL: &str = "application/x-powershell";
const WINDOWS_TOOLS: &str = "reg schtasks vssadmin certutil bitsadmin netsh wevtutil bcdedit \
    wbadmin wmic sc net taskkill mshta rundll32 regsvr32 attrib icacls cipher del rd auditpol";
/// How many words of a command line are looked at here. The child has them all.
const MAX_WORDS: usize = 64;
/// What judging a word as a path costs, compared with evaluating a node.
const STEPS_PER_WORD: usize = 8;

impl Machine<'_> {
    pub(super) fn start(&mut self, action: Action, arguments: &Arguments) -> Value {
        let first = self.argument(arguments, 0, &["args", "cmd", "command"]);
        let mut words = self.words(&first, arguments.after(1));
        let mut shown = self.option(arguments, &["argv0"]);
        if action == Action::Exec && words.len() > 1 {
            shown = Some(words.remove(1));
        } else if let Some(program) =
            self.option(arguments, &["executable"]).filter(|it| it.as_text().is_some())
            && self.option(arguments, &["shell"]).is_none()
            && let Some(word) = words.first_mut()
        {
            shown = Some(std::mem::replace(word, program));
        } else if !arguments.positional.is_empty()
            && let Some(list) = self.option(arguments, &["args"])
        {
            words.extend(self.items_or_any(&list));
        }
        self.check_launch(&words, shown.as_ref(), arguments);
        let in_shell = action == Action::Shell
            || (self.option(arguments, &["shell"]))
                .is_some_and(|shell| !matches!(shell.kind, Kind::Bool(false)));
        let line = match action {
            Action::Shell => first,
            _ if in_shell || words.len() == 1 => self.join(&words, " "),
            _ => self.quote(&words),
        };
        if action == Action::Shell || in_shell {
            self.execute_line(&line);
        } else {
            self.execute_words(&words, &line);
        }

        let command = self.text_of(&line);
        if self.is_root
            && split(&command)
                .iter()
                .all(|word| word.starts_with('-') || program::interpreter_type(word) == Some(SHELL))
        {
            self.recorder.finding(
                Rule::Access,
                Severity::High,
                "It becomes root and opens a shell.",
            );
        }
        let output = self.observe(&command, self.taint_of(&line));
        let process = self.stream(Stream::Process, &command, output);
        let stdio = self.option(arguments, &["stdio"]).and_then(|stdio| self.items(&stdio));
        let input = self.option(arguments, &["input", "stdin"]);
        if let Some(input) = input.or_else(|| stdio?.into_iter().next()) {
            let data = self.take(&input).unwrap_or(input);
            self.put(&process, &data);
        }
        self.call_back(arguments, &Value::unknown(output));
        process
    }

    /// Writes to the standard input of `command`.
    pub(super) fn feed(&mut self, command: &str, data: &Value) {
        let words = split(command);
        let name = program_of(&words);
        let interpreter = program::interpreter_type(name).or(is_cmd(name).then_some(POWERSHELL));
        let taint = self.taint_of(data);
        if let Some(media_type) = interpreter {
            // With a script to run, an interpreter reads only data.
            let mut operands = words.iter().skip_while(|word| **word != name).skip(1);
            if operands.all(|word| word.starts_with('-')) {
                self.execute(data, media_type, Route::Piped);
            }
        } else if command == HOLE && taint.all(SOCKET | REMOTE) {
            self.execute_unknown(taint, Route::Piped);
        } else if let Some(address) = destination(&words) {
            self.send(address, taint, Part::Body);
        } else if matches!(name, "crontab" | "at" | "batch") {
            self.schedule(data);
        } else if let Some(file) = words.last().filter(|_| name == "tee") {
            self.write(file, data, words.contains(&"-a"));
        }
    }

    pub(super) fn redirect(&mut self, from: &Value, to: &Value) -> Option<Value> {
        let (Stream::Socket, peer) = self.stream_of(from)? else { return None };
        if to.as_number().map_or(self.taint_of(from).any(REMOTE), |descriptor| descriptor == 0) {
            let description = format!("It reads its standard input from a socket to {peer}.");
            self.recorder.finding(Rule::RemoteShell, Severity::Critical, &description);
            self.recorder.effect(EffectKind::Run, "commands from a socket", "");
        }
        None
    }

    pub(super) fn fork(&mut self) -> Option<Value> {
        if self.endless {
            self.recorder.finding(Rule::Destruction, Severity::Critical, "It forks without end.");
        }
        None
    }

    pub(super) fn set_user(&mut self, user: &Value) -> Option<Value> {
        if user.as_number() == Some(0) {
            self.is_root = true;
            self.recorder.finding(Rule::Elevation, Severity::Medium, "It sets its user id to 0.");
            self.recorder.effect(EffectKind::Privilege, "root", "sets its user id");
        }
        None
    }

    /// The program and its arguments, from lists and texts; options and callbacks are left out.
    fn words(&mut self, first: &Value, rest: &[Value]) -> Vec<Value> {
        let mut words = Vec::new();
        for value in std::iter::once(first).chain(rest) {
            if self.shaped(value, &Shape::List).is_some() {
                words.extend(self.items_or_any(value));
            } else if words.is_empty() || matches!(value.kind, Kind::Text(_) | Kind::Unknown) {
                words.push(value.clone());
            }
        }
        words
    }

    fn quote(&mut self, words: &[Value]) -> Value {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@+,~…".contains(c);
        let quote = |word: &Value| {
            let (text, taint) = (self.text_of(word), self.taint_of(word));
            if !text.is_empty() && text.chars().all(is_plain) {
                return Value::text(&text, taint);
            }
            Value::text(&format!("'{}'", text.replace('\'', r"'\''")), taint)
        };
        let quoted: Vec<Value> = words.iter().map(quote).collect();
        self.join(&quoted, " ")
    }

    fn execute_line(&mut self, line: &Value) {
        let text = self.text_of(line);
        let words = split(&text);
        let name = program_of(&words);
        let is_windows = is_cmd(name)
            || name.ends_with(".exe")
            || program::interpreter_type(name) == Some(POWERSHELL)
            || WINDOWS_TOOLS.split(' ').any(|tool| tool.eq_ignore_ascii_case(name));
        self.execute(line, if is_windows { POWERSHELL } else { SHELL }, Route::Command);
    }

    fn execute_words(&mut self, words: &[Value], line: &Value) {
        let Some(first) = words.first() else { return };
        let name = self.text_of(first);
        if &*name == HOLE {
            // A path is made of all sorts of things, so only the plainest origins count.
            let taint = self.taint_of(first);
            let is_whole_download = words.len() == 1 && taint.all(DOWNLOADED | REMOTE);
            if is_whole_download || taint.all(SOCKET | REMOTE) || taint.all(DECODED | EMBEDDED) {
                self.execute_unknown(taint, Route::Command);
            }
            return;
        }
        let inline = words.windows(2).enumerate().find_map(|(index, pair)| {
            let flag = pair[0].as_text().filter(|flag| flag.len() < 16)?.to_ascii_lowercase();
            let media_type =
                program::interpreter_type(&name).or(is_cmd(&name).then_some(POWERSHELL))?;
            let is_encoded =
                media_type == POWERSHELL && flag.len() > 1 && "-encodedcommand".starts_with(&flag);
            let takes_code = matches!(&*flag, "-c" | "-lc" | "-ic" | "/c" | "-command" | "--eval")
                || (flag == "-e" && media_type != SHELL);
            (is_encoded || takes_code).then_some((&words[index + 1..], media_type, is_encoded))
        });
        match inline {
            // On Windows, all the words after the flag are the command.
            Some((rest, POWERSHELL, false)) => {
                let code = self.join(rest, " ");
                self.execute(&code, POWERSHELL, Route::Command)
            }
            Some((rest, media_type, false)) => self.execute(&rest[0], media_type, Route::Command),
            Some((rest, media_type, true)) => {
                let code = &rest[0];
                let bytes = self.exact(code).and_then(|code| payload::base64(&code));
                let decoded = bytes.map_or(HOLE.to_owned(), |bytes| text::decode(&bytes).text);
                let marks = if decoded == HOLE { DECODED } else { DECODED | EMBEDDED };
                let code = Value::text(&decoded, code.taint | Taint::of(marks));
                self.execute(&code, media_type, Route::Command);
            }
            None => self.execute_line(line),
        }
    }

    /// Follows data into and out of a command, and gives the taint of its output.
    fn observe(&mut self, command: &str, given: Taint) -> Taint {
        let words = split(command);
        let name = program_of(&words);
        self.budget.steps += STEPS_PER_WORD * words.len();
        let shown = if name == HOLE { "a program that it works out as it runs" } else { name };
        self.recorder.finding(Rule::RunsCommand, Severity::Low, &format!("It runs {shown}."));
        if let Some(word) = words.iter().find(|word| program::is_mining_word(word)) {
            self.recorder.finding(Rule::Miner, Severity::Critical, &format!("It runs {word}."));
        }
        for stage in command.split(['|', ';', '&', '\n']).take(MAX_WORDS) {
            let words = split(stage);
            let name = program_of(&words);
            let interpreter = program::interpreter_type(name);
            let mut operands = words.iter().skip_while(|word| **word != name).skip(1);
            let script = operands.find(|word| !word.starts_with('-'));
            match script.filter(|_| interpreter.is_some() || matches!(name, HOLE | "open")) {
                Some(script) => self.run_file(script, interpreter),
                None => self.run_file(name, None),
            }
        }

        if let ("crontab", [.., file]) = (name, &words[..])
            && let Some(table) = self.files.get(&path::normalize(file)).cloned()
        {
            self.schedule(&table);
        }

        let printed = match (path::file_name(name), &words[..]) {
            (tool, [_, "auth", verb]) if verb.ends_with("token") => {
                self.source(SECRET, &format!("{tool}_token"))
            }
            ("env" | "printenv" | "set", [_]) => self.source(ENVIRONMENT, "the whole environment"),
            ("whoami" | "hostname" | "id" | "ifconfig" | "ipconfig" | "systeminfo", _)
            | ("uname", [_, "-a"]) => self.source(IDENTITY, "the machine's identity"),
            ("security", [_, verb, ..]) if verb.contains("password") || verb.contains("dump") => {
                self.source(CREDENTIAL, "the keychain")
            }
            _ => Taint::default(),
        };
        let mut output = printed;
        for word in &words {
            output |= self.content_taint(&path::normalize(word.trim_start_matches('@')));
        }
        let mut saved = None;
        if let Some(address) = destination(&words) {
            self.send(address, given, Part::Body);
            output = self.reply_taint(address, Stream::Request);
            if output.any(REMOTE)
                && !given.any(UNSURE)
                && words.iter().any(|word| turns_tls_off(word))
            {
                output |= Taint::of(SUSPECT);
            }
            saved = words.windows(2).find(|pair| is_output_flag(pair[0])).map(|pair| pair[1]);
        } else if matches!(name, "tar" | "zip" | "cp") && output.any(PRIVATE) {
            saved = words.iter().copied().find(|word| path::role(word) == path::Role::Temporary);
        } else if !matches!(name, "cat" | "tar" | "base64" | "grep" | "find" | "head" | "type") {
            // Most programs use the files that they are given, and do not print them.
            output = printed;
        }
        if let Some(file) = saved {
            self.remember(&path::normalize(file), &Value::unknown(output), false);
        }
        output
    }
}

fn split(command: &str) -> Vec<&str> {
    let words = command.split_whitespace().take(MAX_WORDS);
    words.map(|word| word.trim_matches(['\'', '"', ';'])).collect()
}

fn program_of<'w>(words: &[&'w str]) -> &'w str {
    let is_prefix = |word: &str| {
        matches!(word, "sudo" | "nohup" | "setsid" | "exec" | "start") || word.starts_with('-')
    };
    words.iter().find(|word| !is_prefix(word)).unwrap_or(&HOLE)
}

fn is_cmd(name: &str) -> bool {
    matches!(name.rsplit(['/', '\\']).next(), Some("cmd" | "cmd.exe"))
}

fn turns_tls_off(word: &str) -> bool {
    matches!(word, "--insecure" | "--no-check-certificate")
        || (word.starts_with('-') && !word.starts_with("--") && word.contains('k'))
}

fn is_output_flag(word: &str) -> bool {
    word == "--output"
        || (word.starts_with('-') && !word.starts_with("--") && word.ends_with(['o', 'O']))
}

/// Where a command that uses the network connects to.
fn destination<'w>(words: &[&'w str]) -> Option<&'w str> {
    let is_tool = |word: &&str| {
        matches!(
            path::file_name(word),
            "curl" | "wget" | "nc" | "ncat" | "nslookup" | "dig" | "ping"
        )
    };
    let operands = &words[words.iter().position(is_tool)? + 1..];
    let url = operands.iter().find(|word| word.contains("://"));
    let host = || operands.iter().find(|word| word.contains('.') && !word.contains('/'));
    Some(url.or_else(host).unwrap_or(&HOLE))
}
