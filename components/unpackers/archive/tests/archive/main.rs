//! Unpacks archives that are built in code, or by the usual programs.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod build;
mod compression;
mod names;
mod programs;
mod properties;
mod tar_format;
mod zip_format;

use arbitraitor_sdk::unpacker::{Collected, Context, Unpacker};
use arbitraitor_sdk::{Artifact, Failure};
use arbitraitor_unpacker_archive::Archive;

const TAR: &str = "application/x-tar";
const ZIP: &str = "application/zip";
const GZIP: &str = "application/gzip";
const XZ: &str = "application/x-xz";
const BZIP2: &str = "application/x-bzip2";
const ZSTD: &str = "application/zstd";
const CODECS: [&str; 4] = [GZIP, XZ, BZIP2, ZSTD];
const MANIFEST: &str = include_str!("../../plugin.toml");

struct Unpacked(Collected);

fn try_unpack(content_type: &str, name: &str, bytes: &[u8]) -> Result<Unpacked, Failure> {
    let context =
        Context { content_type: content_type.into(), name: name.into(), settings: vec![] };
    let mut collected = Collected::default();
    Archive::unpack(&Artifact::from_bytes(bytes), &context, &mut collected)?;
    Ok(Unpacked(collected))
}

fn unpack(content_type: &str, bytes: &[u8]) -> Unpacked {
    try_unpack(content_type, "file.gz", bytes).unwrap()
}

/// The message of the limit that stops the unpacker.
fn limit(content_type: &str, bytes: &[u8]) -> String {
    match try_unpack(content_type, "file", bytes) {
        Err(Failure::Limit(message)) => message,
        other => panic!("no limit: {:?}", other.map(|unpacked| unpacked.hazards())),
    }
}

impl Unpacked {
    /// Each different hazard as `id severity`, in order.
    fn hazards(&self) -> String {
        let mut hazards = Vec::new();
        for finding in &self.0.hazards {
            let severity = format!("{:?}", finding.severity).replace("Severity::", "");
            hazards.push(format!(
                "{} {}",
                &finding.id["archive:".len()..],
                severity.to_lowercase()
            ));
        }
        hazards.dedup();
        hazards.join(", ")
    }

    /// Each member as `path=content`.
    fn listing(&self) -> String {
        let text = String::from_utf8_lossy;
        let members = self.0.members.iter();
        let lines =
            members.map(|(member, bytes)| format!("{}={}", text(&member.path), text(bytes)));
        lines.collect::<Vec<_>>().join(" ")
    }

    fn content(&self, path: &str) -> &[u8] {
        let found = self.0.members.iter().find(|(member, _)| member.path == path.as_bytes());
        &found.unwrap_or_else(|| panic!("no member {path}")).1
    }
}

#[test]
fn the_manifest_declares_exactly_the_hazards_in_the_code() {
    let manifest: toml::Table = MANIFEST.parse().unwrap();
    let declared: Vec<_> = manifest["findings"].as_table().unwrap().keys().cloned().collect();
    let rows = include_str!("../../src/hazard.rs").split("(\"").skip(1);
    let ids = rows.filter_map(|row| row.split_once("\", ")).map(|(id, _)| id);
    let mut used: Vec<_> =
        ids.filter(|id| !id.contains(' ')).map(|id| format!("archive:{id}")).collect();
    used.sort();
    used.dedup();
    assert_eq!(declared, used);
}

#[test]
fn every_declared_type_is_opened_and_no_other() {
    let manifest: toml::Table = MANIFEST.parse().unwrap();
    for content_type in manifest["content_types"].as_array().unwrap() {
        assert_eq!(unpack(content_type.as_str().unwrap(), b"nonsense").hazards(), "malformed high");
    }
    assert!(matches!(try_unpack("text/plain", "a", b"a"), Err(Failure::Broken(_))));
}
