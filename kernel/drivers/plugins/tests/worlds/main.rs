//! The real host, with a kept component for each world of the released WIT package.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod engine;
mod intelligence;
mod inventory;
mod loading;
mod provenance;
mod validator;
mod wrapper;

use std::{fmt::Debug, fs, ops::ControlFlow, path::Path};

use arbitraitor_core::{
    ContentType, Fault,
    files::PrivateDir,
    plugins::{Archive, Call, Content, Failure, Plugins as _, Unpacked},
};
use arbitraitor_plugins::{Host, Settings};
use arbitraitor_registry::Manifest;
use serde_json::json;
use tempfile::TempDir;

const WORLDS: [&str; 7] =
    ["detector", "unpacker", "intelligence", "inventory", "provenance", "validator", "wrapper"];

/// One plugin, `kept`, which handles `thing`. A test may change any part before it takes a host.
struct Bench {
    manifest: Manifest,
    code: Vec<u8>,
    settings: Settings,
    home: PrivateDir,
    _folder: TempDir,
}

impl Bench {
    fn new(world: &str) -> Self {
        let inspects = matches!(world, "detector" | "unpacker");
        let (key, wanted) = if inspects { ("content_types", "*") } else { ("handles", "thing") };
        let manifest = json!({
            "name": "kept", "world": world, "description": "A fixture", key: [wanted],
            "settings": { "usual": ".thingrc" }, "findings": { "kept:mark": "It is marked." },
        });
        let folder = TempDir::new().unwrap();
        Self {
            manifest: serde_json::from_value(manifest).unwrap(),
            code: kept(world),
            settings: Settings::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("worlds-cache")),
            home: PrivateDir::open(&folder.path().join("home")).unwrap(),
            _folder: folder,
        }
    }

    fn host(&self) -> Host<'_> {
        Host::alone(&self.settings, &self.home, self.manifest.clone(), self.code.clone())
    }
}

fn kept(world: &str) -> Vec<u8> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../fixtures/worlds");
    fs::read(fixtures.join(format!("{world}.wasm"))).unwrap()
}

fn call(text: &str) -> Call {
    Call { content: Content::memory(text.into()), content_type: ContentType::Text, deadline: None }
}

#[track_caller]
fn broken(result: Result<impl Debug, Failure>, words: &str) -> Fault {
    match result {
        Err(Failure::Broken(fault)) if fault.cause.contains(words) => fault,
        other => panic!("expected a failure with `{words}`, not {other:?}"),
    }
}

#[test]
fn the_kept_detector_reports_and_its_panic_has_a_message() {
    let bench = Bench::new("detector");
    let host = bench.host();
    let findings = host.detect("kept", call("one\ntwo MARK\n")).unwrap().findings;
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!(finding.location.unwrap().line, 2);
    assert_eq!(finding.evidence, Some("two MARK".into()));
    broken(host.detect("kept", call("PANIC")), "the detector gave up");
}

#[test]
fn the_kept_unpacker_streams_and_its_panic_has_a_message() {
    let bench = Bench::new("unpacker");
    let host = bench.host();
    let unpack = |text| {
        let mut events = Vec::new();
        let archive = Archive { name: "a.txt", max_output: 100 };
        let result = host.unpack("kept", call(text), archive, &mut |event| {
            events.push(event);
            ControlFlow::Continue(())
        });
        result.map(|()| events)
    };
    let events = unpack("hello").unwrap();
    let [Unpacked::Member(member), Unpacked::Bytes(bytes), Unpacked::Hazard(hazard)] = &events[..]
    else {
        panic!("{events:?}")
    };
    assert_eq!((&member.path[..], &bytes[..]), (&b"a.txt"[..], &b"hello"[..]));
    assert_eq!(hazard.id.raw(), "kept:mark");
    broken(unpack("PANIC"), "the unpacker gave up");
}
