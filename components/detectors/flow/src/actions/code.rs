//! Running text and files as code.

use arbitraitor_knowledge::{path, payload, program};
use arbitraitor_sdk::Severity;
use arbitraitor_sdk::detector::EffectKind;

use crate::Rule;
use crate::machine::{Arguments, Machine};
use crate::taint::{DECODED, DOWNLOADED, EMBEDDED, REMOTE, SOCKET, SUSPECT, Taint};
use crate::value::{HOLE, Value, to_bytes};

/// What a pickle names in order to run something. Binary ones put a length before each name.
const PICKLED_CALLS: [&str; 8] = [
    "\nsystem\n",
    "\nexec\n",
    "\neval\n",
    "\x06system",
    "\x04exec",
    "\x04eval",
    "\npopen\n",
    "subprocess",
];

/// How code gets to what runs it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// As text, to this interpreter.
    Evaluated,
    /// As the command line of a new process.
    Command,
    /// Through an interpreter's standard input.
    Piped,
}

impl Machine<'_> {
    pub(super) fn import_named(&mut self, name: &Value) -> Option<Value> {
        let text = self.readable(name)?;
        if let Some(source) = text.strip_prefix("data:") {
            let (header, body) = source.split_once(',')?;
            let code = match header.ends_with(";base64") {
                true => self.apply(
                    crate::Action::Decode(crate::Codec::Base64),
                    &Value::text(body, name.taint),
                ),
                false => Value::text(body, name.taint),
            };
            return Some(self.run_code(&code.tainted(name.taint)));
        }
        if name.taint.all(DECODED | EMBEDDED) && !text.contains(HOLE) {
            let description = format!("It decodes the name of the library {text}.");
            self.recorder.finding(Rule::HiddenCode, Severity::High, &description);
        }
        if text.starts_with("http://") || text.starts_with("https://") {
            let module =
                self.request(&Arguments { positional: vec![name.clone()], keywords: None });
            self.execute_unknown(self.taint_of(&module), Route::Piped);
            return Some(Value::default());
        }
        if text.ends_with(".json") && text.starts_with(['~', '/']) {
            return Some(self.read(name));
        }
        self.check_hidden_name(text.trim_start_matches("node:"), name.taint);
        self.run_module(&text);
        Some(self.import(&text))
    }

    /// Judges importing a module, if the script wrote it.
    pub fn run_module(&mut self, name: &str) {
        if !self.files.is_empty() {
            self.run_file(name, Some(self.language.media_type));
            self.run_file(
                &[name, self.language.extension].concat(),
                Some(self.language.media_type),
            );
        }
    }

    pub(super) fn console(&mut self, arguments: &Arguments) -> Option<Value> {
        let input = self.option(arguments, &["input"])?;
        self.execute_unknown(self.taint_of(&input), Route::Piped);
        None
    }

    pub(super) fn run_code(&mut self, code: &Value) -> Value {
        self.recorder.finding(Rule::DynamicCode, Severity::Low, "It evaluates text as code.");
        self.execute(code, self.language.media_type, Route::Evaluated);
        // `eval("require")` names a library.
        let is_name =
            |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
        match self.exact(code).as_deref().filter(is_name) {
            Some(name) => {
                self.check_hidden_name(name, code.taint);
                self.import(name)
            }
            None => Value::unknown(self.taint_of(code).without(EMBEDDED)),
        }
    }

    /// Judges code by where it came from, and hands on what is known of it.
    pub(super) fn execute(&mut self, code: &Value, media_type: &str, route: Route) {
        let (text, taint) = (self.text_of(code), self.taint_of(code));
        let is_exact = !text.contains(HOLE);
        // Otherwise the unknown parts are arguments within code that is spelt out.
        if !is_exact && !text.contains(char::is_alphabetic) {
            return self.execute_unknown(taint, route);
        }
        let was_hidden = taint.all(DECODED | EMBEDDED);
        if was_hidden {
            self.recorder.finding(
                Rule::HiddenCode,
                Severity::High,
                "It decodes a constant and runs it.",
            );
        }
        if !is_exact && taint.all(SOCKET | REMOTE) && route != Route::Evaluated {
            self.execute_unknown(taint, route);
        }
        let name = match route {
            _ if was_hidden => "decoded code",
            Route::Command => "command line",
            Route::Evaluated | Route::Piped => "inline program",
        };
        self.hand_on(name, Some(media_type), &text);
    }

    /// Returns text as a child, with a variable in place of each unknown part.
    pub(super) fn hand_on(&mut self, name: &str, media_type: Option<&str>, text: &str) {
        let is_shell = matches!(media_type, Some(program::SHELL | "application/x-powershell"));
        let text = text.replace(HOLE, if is_shell { "${value}" } else { "value" });
        self.recorder.child(name, media_type, to_bytes(&text));
    }

    pub(super) fn execute_unknown(&mut self, taint: Taint, route: Route) {
        let origin = self.origin(taint);
        if taint.any(SOCKET) {
            let severity = match route {
                _ if taint.any(REMOTE) => Severity::Critical,
                Route::Evaluated => Severity::Medium,
                Route::Command | Route::Piped => Severity::High,
            };
            self.recorder.finding(Rule::RemoteShell, severity, "It runs what arrives on a socket.");
            self.recorder.effect(EffectKind::Run, "commands from a socket", "");
        } else if taint.any(DOWNLOADED) {
            // Piping a download to an interpreter is how installers chain; obeying one is not.
            let obeys = taint.any(REMOTE) && route != Route::Piped;
            let is_grave = obeys || taint.any(SUSPECT) || taint.all(DECODED | REMOTE);
            let severity = if is_grave { Severity::High } else { Severity::Medium };
            let description = format!("It runs {origin} without saving it.");
            self.recorder.finding(Rule::RunsDownload, severity, &description);
            self.recorder.effect(EffectKind::Run, &origin, "downloaded");
        } else if taint.any(EMBEDDED) || (taint.any(DECODED) && self.on_main_path) {
            let severity = if taint.any(EMBEDDED) { Severity::High } else { Severity::Medium };
            let description = "It runs encoded data that could not be decoded.";
            self.recorder.finding(Rule::HiddenCode, severity, description);
            self.recorder.effect(EffectKind::BlindSpot, "encoded code", "");
        }
    }

    pub(super) fn deserialise(&mut self, data: &Value) -> Option<Value> {
        let taint = self.taint_of(data);
        if taint.all(DOWNLOADED | REMOTE) {
            self.execute_unknown(taint, Route::Piped);
        }
        let names_launcher = |text: &str| PICKLED_CALLS.iter().any(|call| text.contains(call));
        if self.readable(data).is_some_and(|text| names_launcher(&text)) {
            let description = "It loads a constant that runs a command or code as it is loaded.";
            self.recorder.finding(Rule::HiddenCode, Severity::High, description);
        }
        None
    }

    pub(super) fn copy_to_memory(&mut self, data: &Value) -> Option<Value> {
        let taint = self.taint_of(data);
        if taint.all(DECODED | EMBEDDED) || taint.all(DOWNLOADED | REMOTE) {
            let description = "It copies decoded or downloaded bytes into raw memory.";
            self.recorder.finding(Rule::HiddenCode, Severity::High, description);
        }
        None
    }

    pub(super) fn run_named_file(&mut self, arguments: &Arguments) -> Option<Value> {
        if self.option(arguments, &["eval"]).is_some() {
            return Some(self.run_code(&arguments.get(0)));
        }
        let file = arguments.get(usize::from(arguments.get(1).as_text().is_some()));
        self.check_launch(std::slice::from_ref(&file), None, arguments);
        let file = self.readable(&file)?;
        self.run_file(&file, Some(self.language.media_type));
        Some(Value::default())
    }

    /// Judges running a file, if the script wrote it.
    pub(super) fn run_file(&mut self, file: &str, media_type: Option<&str>) {
        let file = path::normalize(file);
        let Some(content) = self.files.get(&file).cloned() else { return };
        let (text, taint) = (self.text_of(&content), content.taint);
        let is_hidden = path::is_hiding_place(&file) || file.starts_with("/proc/self/fd/");
        if taint.any(DOWNLOADED | SOCKET) && !text.contains(char::is_alphabetic) {
            let is_grave = is_hidden || taint.any(SUSPECT) || taint.all(SOCKET | REMOTE);
            let severity = if is_grave { Severity::High } else { Severity::Medium };
            let description = format!("It saves {} as {file} and runs it.", self.origin(taint));
            self.recorder.finding(Rule::RunsDownload, severity, &description);
            return self.recorder.effect(EffectKind::Run, &file, "downloaded");
        }
        let is_native = payload::is_native_program(&to_bytes(&text));
        if taint.all(DECODED | EMBEDDED) {
            // Installers do carry their own binaries.
            let severity = if is_native && !is_hidden { Severity::Medium } else { Severity::High };
            let description = format!("It decodes a constant into {file} and runs it.");
            self.recorder.finding(Rule::HiddenCode, severity, &description);
        }
        if &*text != HOLE {
            let media_type = media_type.filter(|_| !is_native);
            self.hand_on("file that it writes and runs", media_type, &text);
        }
    }
}
