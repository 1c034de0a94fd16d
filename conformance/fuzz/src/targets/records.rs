//! The state folder's records, and Linux's tables and accounts.

use std::{
    ffi::OsStr,
    io::Read as _,
    net::{IpAddr, SocketAddr},
    os::unix::ffi::OsStrExt as _,
    path::{Path, PathBuf},
};

use arbitraitor_core::{
    checked, exceptions,
    inbox::{Brief, Request},
    installs::{Owned, Record},
    receipt::Receipt,
    signing::canonical_digest,
};
use arbitraitor_digest::checksum;
use flate2::read::GzDecoder;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{damage, scratch, target};
use crate::{
    Target,
    borrowed::{accounts::accounts, mount_table, owner},
    input::{Parts, first_line, text},
    seeds::files,
};

const RECORDS: &[&str] = &[
    "kernel/core/src/receipt.rs",
    "kernel/core/src/inbox",
    "kernel/core/src/installs",
    "kernel/core/src/plan",
];
/// How much of a record says that a checksum follows.
const ANNOUNCEMENT: usize = r#"{"checksum":"sha256:"#.len();

pub const TARGETS: &[Target] = &[
    target("records", records, RECORDS).seeded(|| {
        let compact = |stored: Vec<u8>| Some(checked::parse::<Value>(stored).ok()?.to_string());
        let places = ["kept/re", "/installs/", "/exceptions/", "/requests/", "store/receipts/"];
        places.into_iter().flat_map(samples).filter_map(compact).map(Vec::from).collect()
    }),
    target("journal", journal, &["kernel/journal/src/record.rs"]).seeded(|| {
        let stored = samples("journal/swapping").concat();
        let (line, json) = first_line(&stored);
        let bare =
            [line.as_bytes(), b"\n", &checksum::remove(json.to_vec()).expect("a sample")].concat();
        vec![bare, stored]
    }),
    target("system-tables", system_tables, &["kernel/drivers/net/src/probe/owner.rs"]),
];

/// The input as each kind of record, bare or in an envelope.
fn records(input: &[u8]) -> bool {
    let Ok(value) = checked::parse::<Value>(input) else { return false };
    if value.as_object().is_some_and(|members| !members.is_empty()) {
        let mut stored = checked::json(&value);
        assert_eq!(checked::parse::<Value>(&stored).expect("what was stored"), value);
        let at = ANNOUNCEMENT + crc32fast::hash(input) as usize % (stored.len() - ANNOUNCEMENT);
        stored[at] ^= 1;
        assert!(checked::parse::<Value>(&stored).is_err());
    }
    let install = stable::<Record>(&value);
    for edit in install.iter().flat_map(|it| &it.edits).map(|it| &it.edit) {
        _ = (edit.apply(b"a\nb\n"), edit.revert(b"a\nb\nc\n"), edit.diff());
    }
    let request = stable::<Request>(&value["request"]);
    if let Some((request, brief)) = request.as_ref().zip(stable::<Brief>(&value["brief"])) {
        // An export is not signed, so no strict parser has seen it.
        canonical_digest(&brief);
        brief.into_receipt(request);
    }
    install.is_some()
        | request.is_some()
        | stable::<Brief>(&value).is_some()
        | stable::<Vec<Owned>>(&value).is_some()
        | stable::<Receipt>(&value["receipt"]).is_some()
        | stable::<exceptions::Record>(&value["exception"]).is_some()
}

/// What is written of a record reads as the same one, or its digest and signature would not hold.
fn stable<T: Serialize + DeserializeOwned>(value: &Value) -> Option<T> {
    let record = T::deserialize(value).ok()?;
    let written = serde_json::to_string(&record).expect("a record serialises");
    let again: T = serde_json::from_str(&written).expect("what was written");
    assert_eq!(serde_json::to_string(&again).expect("a record serialises"), written);
    Some(record)
}

fn journal(input: &[u8]) -> bool {
    arbitraitor_journal::fuzzing::record(input, scratch().path(), |file| damage(file, input))
}

/// The files of the oldest release's home that have `part` in their paths.
fn samples(part: &str) -> Vec<Vec<u8>> {
    let packed = files("fixtures/compatibility/1/home.tar.gz").concat();
    let mut archive = tar::Archive::new(GzDecoder::new(&packed[..]));
    let entries = archive.entries().expect("an archive").flatten();
    let wanted = entries.filter(|entry| text(&entry.path_bytes()).contains(part));
    let contents = wanted.map(|mut entry| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).expect("a sample");
        bytes
    });
    contents.collect()
}

/// The input as each table, and as what a row of it tells of. Its parts are files and variables.
fn system_tables(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let is_known = !mount_table::points_in(input).is_empty()
        | !owner::listeners(&text(input), ([127, 0, 0, 1], 80).into()).is_empty();

    let escape = |byte: &u8| match byte {
        b' ' | b'\t' | b'\n' | b'\\' => format!("\\{byte:03o}").into_bytes(),
        _ => vec![*byte],
    };
    let point: Vec<_> = parts.head.iter().flat_map(escape).collect();
    let row = [b"1 2 0:3 / ", &point[..], b" rw - tmpfs tmpfs rw\n"].concat();
    assert_eq!(mount_table::points_in(&row), [OsStr::from_bytes(parts.head)]);

    if let Some((address, [high, low, ..])) = input.split_first_chunk::<16>() {
        let words = address.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word));
        let local: String = words.map(|word| format!("{word:08X}")).collect();
        let peer = SocketAddr::new(IpAddr::from(*address), u16::from_be_bytes([*high, *low]));
        let row = format!("0: {local}:{:04X} 0:0 0A 0:0 0:0 0 0 0 77\n", peer.port());
        assert_eq!(owner::listeners(&row, peer), [PathBuf::from("socket:[77]")]);
    }

    // Whatever its variables hold, the run's user has one row, and its group has a name.
    let real = ["passwd", "group"].map(|name| text(parts.get(name)).into_owned());
    let variables = parts.values().into_iter().collect();
    let [passwd, group] = accounts(real, &variables, Path::new("/home"), (1000, 1000));
    let is_own = |row: &&str| row.split(':').nth(2) == Some("1000");
    let own: Vec<_> = passwd.split('\n').filter(is_own).collect();
    assert!(matches!(own[..], [row] if row.split(':').count() == 7), "{own:?}");
    assert!(group.split('\n').any(|row| is_own(&row)));
    is_known
}
