//! The metadata folder, as far as the kernel has fetched it.

use std::fmt::Write as _;

use arbitraitor_sdk::provenance::{Outcome, Reason, Request};

use crate::{Step, refusal::refuse};

/// Parsed, an object or list takes up to 1 KiB and an item 100 bytes, however short it was.
const MOST_CONTAINERS: usize = 200_000;
const MOST_ITEMS: usize = 1_000_000;

/// The file `name`, which holds `role`, or `None` if the repository has no such file.
pub fn optional<'a>(request: &'a Request, role: &str, name: &str) -> Step<Option<&'a [u8]>> {
    match request.attachment(name) {
        Some(bytes) => match excess(role, bytes) {
            Some(why) => {
                Err(refuse(Reason::Malformed, format!("the repository's {name} is refused: {why}")))
            }
            None => Ok(Some(bytes)),
        },
        None if request.absent.iter().any(|absent| absent == name) => Ok(None),
        None => Err(Outcome::Needs(vec![name.to_owned()])),
    }
}

pub fn required<'a>(request: &'a Request, role: &str, name: &str) -> Step<&'a [u8]> {
    optional(request, role, name)?
        .ok_or_else(|| refuse(Reason::Other, format!("the repository has no {name}")))
}

/// Why these bytes are too much to parse as `role`, if they are.
pub fn excess(role: &str, bytes: &[u8]) -> Option<String> {
    let most = match role {
        "root" => 512 << 10,
        "timestamp" => 64 << 10,
        _ => 8 << 20,
    };
    let count = |marks: &[u8]| bytes.iter().filter(|byte| marks.contains(byte)).count();
    if bytes.len() > most {
        Some(format!("it is longer than {} KiB", most >> 10))
    } else if count(b"{[") > MOST_CONTAINERS || count(b",") > MOST_ITEMS {
        Some("it has too many entries".into())
    } else {
        None
    }
}

/// A role's file. Its name is escaped as python-tuf does, so it cannot leave the folder.
pub fn file_name(role: &str, version: Option<u64>) -> String {
    let mut name = version.map_or_else(String::new, |version| format!("{version}."));
    for byte in role.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
            name.push(byte.into());
        } else {
            let _ = write!(name, "%{byte:02X}");
        }
    }
    name + ".json"
}
