//! Moving data through open files, requests, sockets and processes.

use arbitraitor_sdk::Severity;
use arbitraitor_sdk::detector::EffectKind;

use super::exfiltration::Part;
use crate::Rule;
use crate::machine::{Arguments, Machine};
use crate::taint::{DOWNLOADED, Taint};
use crate::value::{Kind, Stream, Value};

impl Machine<'_> {
    pub(super) fn take(&mut self, stream: &Value) -> Option<Value> {
        let (kind, target) = self.stream_of(stream)?;
        let data = Value::unknown(self.taint_of(stream));
        let written = self.files.get(&*target).filter(|_| kind == Stream::File);
        Some(written.map_or(data.clone(), |content| content.clone().tainted(data.taint)))
    }

    pub(super) fn put_all(&mut self, arguments: &Arguments) -> Option<Value> {
        let stream = arguments.get(0);
        let rest = Arguments { positional: arguments.after(1).to_vec(), ..*arguments };
        let data = match self.stream_of(&stream)? {
            (Stream::Registry, _) => return self.registry_set(arguments),
            // `sendto(data, address)`.
            (Stream::Socket, _) if rest.positional.len() > 1 => {
                let address = Arguments { positional: rest.after(1).to_vec(), keywords: None };
                self.aim(&stream, &address, false);
                rest.get(0)
            }
            (Stream::Request | Stream::Address, _) => Value::unknown(self.taint_of_all(&rest)),
            _ => self.argument(&rest, 0, &["input", "data"]),
        };
        if !matches!(data.kind, Kind::Nothing | Kind::Closure(_)) {
            self.put(&stream, &data);
        }
        self.call_back(&rest, &Value::default());
        Some(stream)
    }

    pub fn put(&mut self, stream: &Value, data: &Value) -> Option<Value> {
        let (kind, target) = self.stream_of(stream)?;
        let taint = self.taint_of(data);
        self.acts += 1;
        match kind {
            Stream::File => {
                let lines = self.items(data).filter(|_| data.as_text().is_none());
                let data = lines.map_or(data.clone(), |lines| self.join(&lines, ""));
                self.write(&target, &data.tainted(taint), true);
            }
            Stream::Archive => {
                let taint = self.read(data).taint | taint;
                let buffer = self.object_of(stream).and_then(|id| self.heap[id].parent);
                [self.object_of(stream), buffer]
                    .into_iter()
                    .flatten()
                    .for_each(|id| self.mix(id, taint));
                self.remember(&target, &Value::unknown(taint), true);
            }
            Stream::Request | Stream::Socket => {
                if self.text_of(data).contains("\"mining.subscribe\"") {
                    self.recorder.finding(
                        Rule::Miner,
                        Severity::Critical,
                        "It joins a mining pool.",
                    );
                }
                self.send(&target, taint, Part::Body);
            }
            Stream::Address => self.mix(self.object_of(stream)?, taint),
            Stream::Process => self.feed(&target, data),
            Stream::Digest if taint.any(DOWNLOADED) => {
                let origin = self.origin(taint);
                self.recorder.effect(EffectKind::Check, &origin, "computes its checksum");
            }
            Stream::Digest | Stream::Registry => {}
        }
        Some(stream.clone())
    }

    pub(super) fn header(&mut self, arguments: &Arguments) -> Option<Value> {
        let (Stream::Request, address) = self.stream_of(&arguments.get(0))? else { return None };
        let part = Part::of_header(arguments.get(1).as_text().unwrap_or_default());
        self.send(&address, self.taint_of(&arguments.get(2)), part);
        Some(arguments.get(0))
    }

    pub(super) fn pipe(&mut self, arguments: &Arguments) -> Option<Value> {
        let from = arguments.get(0);
        let mut data = self.take(&from).unwrap_or(from);
        let mut last = None;
        for stage in arguments.after(1) {
            last = self.put(stage, &data);
            if last.is_none() {
                data = Value::unknown(self.taint_of(&data) | self.taint_of(stage));
            }
        }
        self.call_back(arguments, &Value::default());
        Some(last.unwrap_or(data))
    }

    pub(super) fn digest(&mut self, arguments: &Arguments) -> Value {
        let digest = self.stream(Stream::Digest, "", Taint::default());
        self.put(&digest, &Value::unknown(self.taint_of_all(arguments)));
        digest
    }

    /// Printed text is only text, unless it is printed into a stream.
    pub(super) fn print(&mut self, arguments: &Arguments) -> Value {
        if let Some(file) = arguments.keywords.and_then(|id| self.field(id, "file")) {
            let line = self.join(&arguments.positional, " ");
            self.put(&file, &line);
        }
        Value::default()
    }
}
