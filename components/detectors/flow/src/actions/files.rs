//! Opening, reading, copying and packing files.

use arbitraitor_knowledge::path::{self, Private};
use arbitraitor_sdk::Severity;
use arbitraitor_sdk::detector::EffectKind;

use crate::Rule;
use crate::machine::{Arguments, Machine};
use crate::taint::{CREDENTIAL, PERSONAL, SETTINGS, Taint, UNSURE};
use crate::value::{HOLE, Kind, Shape, Stream, Value};

/// Longer texts are not paths.
const MAX_PATH: usize = 4096;

impl Machine<'_> {
    pub(super) fn path_of(&mut self, value: &Value) -> String {
        let text = match self.stream_of(value) {
            Some((Stream::File, path)) => path,
            _ => self.text_of(value),
        };
        if text.len() > MAX_PATH { HOLE.to_owned() } else { path::normalize(&text) }
    }

    pub(super) fn open(&mut self, arguments: &Arguments) -> Option<Value> {
        let target = self.argument(arguments, 0, &["file", "path"]);
        if let Some(response) = self.client_request(arguments) {
            return Some(response);
        }
        let mode = self.argument(arguments, 1, &["mode", "flags"]);
        let (writes, appends) = match &mode.kind {
            _ if self.option(arguments, &["inplace"]).is_some() => (true, false),
            Kind::Text(mode) => (mode.contains(['w', 'a', 'x', '+']), mode.contains(['a', 'r'])),
            Kind::Number(flags) => (flags & 3 != 0, flags & 0o1000 == 0),
            _ => (false, false),
        };
        let path = self.path_of(&target);
        if writes {
            self.write(&path, &Value::text("", target.taint.only(UNSURE)), appends);
        }
        let only_writes = writes && !mode.as_text().is_some_and(|mode| mode.contains('r'));
        let taint = if only_writes { Taint::default() } else { self.read(&target).taint };
        let file = self.stream(Stream::File, &path, taint);
        self.call_back(arguments, &file);
        Some(file)
    }

    pub(super) fn create(&mut self, arguments: &Arguments) -> Value {
        let path = self.path_of(&arguments.get(0));
        self.write(&path, &Value::text("", Taint::default()), self.appends(arguments));
        self.stream(Stream::File, &path, Taint::default())
    }

    pub(super) fn read_file(&mut self, arguments: &Arguments) -> Value {
        let content = self.read(&arguments.get(0));
        self.call_back(arguments, &content);
        content
    }

    pub(super) fn write_file(&mut self, arguments: &Arguments, append: bool) -> Value {
        let path = self.path_of(&arguments.get(0));
        let mut data = arguments.get(1);
        if arguments.get(2).as_text().is_some() {
            let encoded = Arguments { positional: arguments.after(1).to_vec(), keywords: None };
            data = self.bytes(&encoded).unwrap_or(data);
        }
        self.write(&path, &data, append || self.appends(arguments));
        self.call_back(arguments, &Value::default());
        Value::default()
    }

    pub(super) fn copy(&mut self, arguments: &Arguments) -> Option<Value> {
        let from = self.argument(arguments, 0, &["src"]);
        let content = self.read(&from);
        let to = self.argument(arguments, 1, &["dst"]);
        let path = self.path_of(&to);
        // The destination may be a folder, so only an empty source is known to lose anything.
        self.write(&path, &content, from.as_text() != Some("/dev/null"));
        self.call_back(arguments, &Value::default());
        Some(to)
    }

    pub(super) fn truncate(&mut self, file: &Value) -> Option<Value> {
        let (Stream::File, path) = self.stream_of(file)? else { return None };
        self.write(&path, &Value::text("", Taint::default()), false);
        None
    }

    /// `parser.read(path)`, after which the parser holds what the file does.
    pub(super) fn load(&mut self, parser: &Value, file: &Value) -> Option<Value> {
        let parser = self.shaped(parser, &Shape::Foreign).filter(|_| file.as_text().is_some())?;
        let content = self.read(file);
        self.mix(parser, content.taint);
        None
    }

    pub(super) fn archive(&mut self, arguments: &Arguments) -> Value {
        let target = self.argument(arguments, 0, &["fileobj", "name", "file"]);
        let path = self.path_of(&target);
        let taint = self.taint_of(&target) | self.content_taint(&path);
        let archive = self.stream(Stream::Archive, &path, taint);
        // One that is built in memory passes on what it is given to its buffer.
        if let Some(id) = self.object_of(&archive) {
            self.heap[id].parent = self.object_of(&target);
        }
        archive
    }

    pub(super) fn pack(&mut self, arguments: &Arguments) -> Value {
        let content = self.read(&self.argument(arguments, 2, &["root_dir"]));
        let base = self.path_of(&arguments.get(0));
        let extension = match arguments.get(1).as_text() {
            Some("gztar") => "tar.gz",
            Some("tar") => "tar",
            _ => "zip",
        };
        let path = format!("{base}.{extension}");
        self.write(&path, &Value::unknown(content.taint), false);
        Value::text(&path, Taint::default())
    }

    /// The contents of a file, reporting it if it is private.
    pub(super) fn read(&mut self, file: &Value) -> Value {
        let path = self.path_of(file);
        if let Some(written) = self.files.get(&path).filter(|_| path::private(&path).is_none()) {
            return written.clone();
        }
        // A library for a service reads that service's keys when it is asked to.
        let is_unasked = self.on_main_path && !file.taint.any(UNSURE);
        let severity = match path::private(&path) {
            None | Some(Private::Personal) => None,
            Some(Private::Settings) => Some(Severity::Low),
            Some(Private::Credential) if !is_unasked => Some(Severity::Medium),
            Some(Private::Credential | Private::BrowserStore) => Some(Severity::High),
        };
        if let Some(severity) = severity {
            self.recorder.finding(Rule::ReadsCredentials, severity, &format!("It reads {path}."));
            self.recorder.effect(EffectKind::Credential, &path, "");
        }
        Value::unknown(self.content_taint(&path))
    }

    /// The taint of what is at a normalised path.
    pub(super) fn content_taint(&mut self, path: &str) -> Taint {
        let written = self.files.get(path).map(|content| content.taint).unwrap_or_default();
        let marks = match path::private(path) {
            None => return written,
            Some(Private::Personal) => PERSONAL,
            Some(Private::Settings) => SETTINGS,
            Some(Private::Credential | Private::BrowserStore) => CREDENTIAL,
        };
        written | self.source(marks, path)
    }

    fn appends(&self, arguments: &Arguments) -> bool {
        let flags = self.option(arguments, &["flag", "flags"]);
        flags.is_some_and(|flags| flags.as_text().is_none_or(|flags| flags.starts_with('a')))
    }
}
