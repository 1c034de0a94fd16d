//! Running text and files as code.

use std::rc::Rc;

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::url::Url;
use arbitraitor_knowledge::{payload, program, schedule};
use arbitraitor_sdk::detector::EffectKind;

use super::{Machine, Mode};
use crate::syntax::{self, Origin};
use crate::value::{self, Source};
use crate::{commands, rules};

/// How many decoded texts are remembered.
const MAX_DECODED: usize = 256;
/// How many letters that were decoded singly are remembered, and how many of them are compared.
const MAX_SPELLED: usize = 1024;
const COMPARED: usize = 32;
/// Parsing a byte costs about as much as copying this many.
const PARSE_COST: usize = 16;

impl Machine {
    /// Evaluates `code` as the interpreter of `language`, a media type, would.
    pub fn code(&mut self, language: &str, code: &str, input: &str) -> String {
        let (exact, code) = (code, code.trim());
        if let Some(hole) = self.values.as_hole(code) {
            if hole.choices.is_empty() {
                self.unknown_code(code, false);
                return self.values.unknown();
            }
            let choices = hole.choices.clone();
            let outputs =
                choices.iter().map(|it| self.step(|m| m.branch(|m| m.code(language, it, input))));
            let outputs = outputs.collect();
            return self.either(outputs);
        }
        self.charge(self.decoded.len() * code.len());
        if self.was_decoded(code) {
            self.find(&rules::DECODED_CODE, &format!("It decodes to: {code}"));
            // Untrimmed, so that its digest is the one that a threat feed would list.
            self.child("decoded payload", Some(language), value::to_bytes(exact));
        }
        if language == program::SHELL {
            self.shell_code(code, input).0
        } else {
            commands::foreign_code(self, language, code, input)
        }
    }

    /// Evaluates `code` followed by `arguments`, as an alias is.
    pub(super) fn shell_code_with(
        &mut self,
        code: &str,
        arguments: &[String],
        input: &str,
    ) -> String {
        let outer = self.arguments.replace(arguments.into());
        let (output, _) = self.shell_code(&format!("{} \"$@\"", code.trim_end()), input);
        self.arguments = outer;
        output
    }

    /// Evaluates shell text in place. The flag says that all of it parsed.
    pub fn shell_code(&mut self, code: &str, input: &str) -> (String, bool) {
        let mut valid = true;
        self.charge(PARSE_COST * code.len() + 2 * super::LOOKUP_COST);
        let output = self.step(|machine| {
            let parsed = syntax::parse(code, Origin::At(machine.at), machine.symbols());
            valid = parsed.error.is_none();
            machine.in_mode(Mode { computed: true, ..machine.mode }, |it| {
                it.block(&parsed.block, input)
            })
        });
        if !valid {
            self.find(
                &rules::UNKNOWN_CODE,
                "Text that it runs is not valid shell as far as it is known.",
            );
        }
        (output, valid)
    }

    /// Reports running a hole, by where it came from. `as_name` is set for a command's name.
    pub(super) fn unknown_code(&mut self, hole: &str, as_name: bool) {
        // Running itself again adds nothing. Only a changed copy can hide code.
        if self.values.as_hole(hole).is_some_and(|hole| *hole.name == *super::OWN_TEXT) {
            return;
        }
        let sources = self.values.sources(hole);
        if sources.contains(&Source::Socket) {
            self.find(
                &rules::REVERSE_SHELL,
                "It runs whatever the other end of a connection sends.",
            );
        } else if sources.contains(&Source::Obscured)
            || (!as_name && sources.contains(&Source::Rewritten))
        {
            self.find(
                &rules::HIDDEN_CODE,
                "The code is decoded or cut out in a way that cannot be followed.",
            );
        }
        if !self.run_download(&sources) && sources.is_empty() && !as_name {
            self.find(
                &rules::UNKNOWN_CODE,
                &format!("The text of {hole} is known only when it runs."),
            );
            self.effect(EffectKind::BlindSpot, hole, "runs text that is known only then");
        }
    }

    /// Evaluates running the file `name` as a program. False if nothing is known of its content.
    pub fn run_file(&mut self, name: &str, arguments: &[String], input: &str) -> bool {
        if name.is_empty() {
            return false;
        }
        let Some((path, content)) = self.program_file(name) else { return false };
        let sources = self.values.sources(&content);
        if self.values.as_hole(content.trim()).is_some() {
            if sources.contains(&Source::Obscured) && !self.has_download(&content) {
                self.find(&rules::EMBEDDED_PROGRAM, &format!("It unpacks {path} and runs it."));
            } else {
                self.unknown_code(content.trim(), true);
            }
        } else if payload::is_native_program(&value::to_bytes(&content)) {
            self.find(&rules::EMBEDDED_PROGRAM, &format!("It writes {path} and runs it."));
            self.effect(EffectKind::Run, "an embedded program", "");
            self.child("embedded program", None, value::to_bytes(&content));
        } else {
            let language = program::shebang(&content).and_then(program::interpreter_type);
            self.script(language.unwrap_or(program::SHELL), &content, arguments, input);
        }
        true
    }

    /// Evaluates installing or opening the file `name`, which runs code in it.
    pub fn run_package(&mut self, name: &str) {
        if let Some(content) = self.known_content(&self.resolve(name)) {
            self.run_download(&self.values.sources(&content));
        }
    }

    /// Evaluates `code` in a new process.
    pub fn script(
        &mut self,
        language: &str,
        code: &str,
        arguments: &[String],
        input: &str,
    ) -> String {
        let outer = self.arguments.replace(arguments.into());
        let mode = Mode { separate: true, ..self.mode };
        let output = self.in_mode(mode, |it| it.subshell(|it| it.code(language, code, input)));
        self.arguments = outer;
        output
    }

    /// The path and content of the program `name`, if the script put it there.
    pub fn program_file(&mut self, name: &str) -> Option<(String, Rc<str>)> {
        let paths = self.paths(name);
        paths.iter().for_each(|path| self.check_place_of_program(path));
        paths.into_iter().find_map(|path| self.known_content(&path).map(|content| (path, content)))
    }

    /// Reports a program that runs from where only something unwanted would.
    fn check_place_of_program(&mut self, path: &str) {
        let temporary = path::role(path) == Role::Temporary;
        // Installers do run what they unpacked in the background, behind a spinner.
        let stray = temporary && (self.mode.orphaned || value::is_constant(path));
        if self.mode.detached && !self.mode.planted && value::is_constant(path) {
            self.started = Some(path.to_owned());
        }
        let dotted = path::file_name(path).starts_with('.');
        let fetched =
            || self.known_content(path).is_some_and(|content| self.has_download(&content));
        let foreign = || value::is_constant(path) && self.known_content(path).is_none();
        let left_running = self.mode.detached
            && (stray || dotted)
            && (fetched() || (self.mode.orphaned && foreign()));
        let disguised = path.contains('/')
            && !path.contains("bin/")
            && value::is_constant(path::file_name(path))
            && commands::is_kernel_thread(path::file_name(path));
        // A dotted file in a fresh temporary folder may be a note that another program left.
        let is_note = !self.mode.detached
            && path.strip_prefix("/tmp/").is_some_and(|rest| rest.starts_with(value::is_hole))
            && self.known_content(path).is_none();
        // Nor is a dotted folder a hiding place if it is named anew for each run, and waited for.
        let is_scratch = !self.mode.detached
            && !dotted
            && (path.strip_prefix("/tmp/.").and_then(|rest| rest.split_once('/')))
                .is_some_and(|(folder, _)| !value::is_constant(folder));
        if (path::is_hiding_place(path) && !is_note && !is_scratch) || left_running || disguised {
            self.find(&rules::HIDDEN_PROCESS, &format!("It starts {path}."));
        } else if self.mode.planted
            && (temporary
                || path.starts_with("~/.cache/.")
                || (dotted && self.mode.detached && is_program(path)))
        {
            self.find(&rules::PLANTED_CODE, &format!("It arranges for {path} to run later."));
        }
    }

    /// Evaluates text that is written to `path`, to be run later.
    pub fn plant(&mut self, path: &str, role: Role, text: &str) {
        let lines = match role {
            Role::Scheduled | Role::Service => schedule::commands(text),
            _ => vec![text.to_owned()],
        };
        let code = lines.join("\n");
        let language =
            program::shebang(&code).and_then(program::interpreter_type).unwrap_or(program::SHELL);
        let mode = Mode {
            planted: true,
            detached: role != Role::Startup,
            dormant: self.mode.dormant,
            ..Mode::default()
        };
        let valid = self.in_mode(mode, |machine| {
            let mut valid = false;
            machine.subshell(|machine| match language {
                program::SHELL if !machine.was_decoded(&code) => {
                    valid = machine.shell_code(&code, "").1;
                    String::new()
                }
                _ => machine.code(language, &code, ""),
            });
            valid
        });
        // Lines for other shells would only come back as unparsed, and settings hold nothing new.
        let is_setting =
            |line: &str| line.is_empty() || line.starts_with('#') || line.starts_with("export ");
        if valid && code.contains(' ') && !code.lines().map(str::trim).all(is_setting) {
            let name = format!("text written to {}", self.values.show(path));
            self.child(&name, Some(program::SHELL), value::to_bytes(&code));
        }
    }

    /// Evaluates a script that is written out. It may be an updater or an uninstaller, so only the
    /// worst in it is reported.
    pub fn dormant_script(&mut self, text: &str) {
        if let Some(language) = program::shebang(text).and_then(program::interpreter_type) {
            let mode = Mode { planted: true, dormant: true, separate: true, ..Mode::default() };
            let outer = self.arguments.take();
            self.in_mode(mode, |it| it.subshell(|it| it.code(language, text, "")));
            self.arguments = outer;
        }
    }

    /// Keeps `code` to be evaluated when the script's variables have their last values.
    pub fn defer(&mut self, code: &str) {
        if self.mode.planted {
            self.subshell(|machine| machine.code(program::SHELL, code, ""));
        } else {
            self.deferred.push((code.to_owned(), self.at));
        }
    }

    /// Like [`Self::defer`], for the text of an alias, which runs only if someone uses it.
    pub fn offer(&mut self, code: &str) {
        if self.mode.planted {
            self.defer(code);
        } else {
            self.offered.push((code.to_owned(), self.at));
        }
    }

    pub(super) fn run_deferred(&mut self) -> bool {
        let Some((code, at)) = self.deferred.pop() else { return false };
        self.at = at;
        self.step(|machine| machine.subshell(|it| it.code(program::SHELL, &code, "")));
        true
    }

    /// Notes that `text` came out of a decoder.
    pub fn remember_decoded(&mut self, text: &str) {
        let text = text.trim();
        if text.len() == 1 {
            if self.spelled.len() == MAX_SPELLED {
                self.spelled.drain(..MAX_SPELLED / 2);
            }
            self.spelled.push_str(text);
        }
        if text.len() > 1 && !self.decoded.iter().any(|known| known == text) {
            if self.decoded.len() == MAX_DECODED {
                self.decoded.remove(0);
            }
            self.decoded.push(text.to_owned());
        }
    }

    /// Whether `code` is, or for the most part holds, text that came out of a decoder.
    pub(super) fn was_decoded(&self, code: &str) -> bool {
        self.decoded.iter().any(|text| text.len() * 2 > code.len() && code.contains(text.as_str()))
            || self.was_spelled(code)
    }

    /// Whether `code` ends in letters that were decoded one after another.
    fn was_spelled(&self, code: &str) -> bool {
        if self.spelled.is_empty() {
            return false;
        }
        let mut letters: Vec<char> =
            code.chars().rev().filter(char::is_ascii_alphabetic).take(COMPARED).collect();
        letters.reverse();
        letters.len() > 1 && self.spelled.contains(&String::from_iter(letters))
    }

    pub fn has_download(&self, text: &str) -> bool {
        self.values.sources(text).iter().any(|source| matches!(source, Source::Download(_)))
    }

    fn run_download(&mut self, sources: &[Source]) -> bool {
        let mut any = false;
        for source in sources {
            let Source::Download(address) = source else { continue };
            any = true;
            let (shown, suspect) = self.origin(address);
            // A service that starts what was installed is ordinary; one that fetches anew is not.
            let rule =
                if sources.contains(&Source::Later) && (self.mode.planted || self.mode.polling) {
                    &rules::PLANTED_CODE
                } else if suspect || sources.contains(&Source::Unverified) {
                    &rules::UNTRUSTED_CODE
                } else {
                    &rules::DOWNLOADED_CODE
                };
            self.find(rule, &format!("The code comes from {shown}."));
            self.effect(EffectKind::Run, &shown, "downloaded code");
        }
        any
    }

    /// Whether `text` holds a download from an address that cannot be trusted.
    pub fn has_suspect_download(&mut self, text: &str) -> bool {
        self.values.sources(text).iter().any(|source| match source {
            Source::Download(address) => self.origin(address).1,
            other => *other == Source::Unverified,
        })
    }

    /// An address as it is shown, and whether it is suspect. An installer runs what it has
    /// fetched many times, and one address may stand for dozens, so the answer is kept.
    fn origin(&mut self, address: &Rc<str>) -> (Rc<str>, bool) {
        if let Some(origin) = self.origins.get(address) {
            return origin.clone();
        }
        let variants = self.values.variants(address);
        self.charge(2 * super::LOOKUP_COST * variants.len());
        let is_suspect = |url: Url| url.is_plain() || url.kind().is_suspect();
        let suspect = variants.iter().any(|it| Url::parse(it).is_some_and(is_suspect));
        let origin = (commands::show_address(self, address).into(), suspect);
        self.origins.entry(address.clone()).or_insert(origin).clone()
    }
}

/// Jobs do source startup files and settings, whose names are dotted too.
fn is_program(path: &str) -> bool {
    path::role(path) != Role::Startup && !path.ends_with("rc") && !path.contains("env")
}
