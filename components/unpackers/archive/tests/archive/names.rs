//! Hazards of names, links and modes, which are the same in every format.

use crate::build::{Zipped, entry, file, header, pax, zip};
use crate::{TAR, ZIP, limit, unpack};

/// Entries are separated by `; `: `name`, `folder/`, `link -> target` or `hard => target`.
fn hazards(entries: &str) -> String {
    let build = |text: &str| match (text.split_once(" -> "), text.split_once(" => ")) {
        (Some((path, target)), _) => header(b'2', path, target, 0o777, 0),
        (_, Some((path, target))) => header(b'1', path, target, 0o644, 0),
        _ if text.ends_with('/') => header(b'5', text, "", 0o2755, 0),
        _ => file(text, "text"),
    };
    unpack(TAR, &entries.split("; ").flat_map(build).collect::<Vec<_>>()).hazards()
}

#[test]
fn names_are_judged_alike_in_tar_and_zip() {
    let table = [
        ("absolute-path critical", &["/etc/x", "\\x", "\\\\host\\share"][..]),
        ("absolute-path critical, reserved-name low", &["C:\\x", "c:x", "./C:/x"]),
        ("parent-path critical", &["../x", "a/../../x", "a\\..\\..\\x", "a/../x", ".."]),
        ("disguise high", &["bill.pdf.exe", "A.JPG   .scr", "a\u{202e}fdp.exe"]),
        ("control-character medium", &["a\x1b[2J", "a\rb", "a\u{9b}b"]),
        ("reserved-name low", &["src/aux.c", "COM1", "a.", "ab:stream"]),
        ("", &["./a", "a..b", "..a", "a//b", "é", "Lib.Pdf.exe", "pdf.exe", "x/Icon\r", "com10"]),
    ];
    for (expected, names) in table {
        for name in names {
            assert_eq!(hazards(name), expected, "{name:?}");
            let zipped = zip(&[Zipped::new(name, 0, b"text")]);
            assert_eq!(unpack(ZIP, &zipped).hazards(), expected, "{name:?}");
        }
    }
}

#[test]
fn ordinary_layouts_raise_nothing() {
    for entries in [
        "./; ./bin/; ./bin/tool; ./lib/a.so.1; ./lib/a.so -> a.so.1",
        "bin/tool -> ../lib/tool; lib/tool; copy => lib/tool",
        "F/Versions/A/F; F/Versions/Current -> A; F/F -> Versions/Current/F",
        "a/b; a/; here -> .; a/up -> ..; dangling -> no/such/../file",
        "loop -> loop; a -> b; b -> a",
        "Docs/a; docs/b",
    ] {
        assert_eq!(hazards(entries), "", "{entries}");
    }
}

#[test]
fn links_that_escape_are_critical() {
    for entries in [
        "l -> /etc/passwd",
        "l -> ..",
        "a/l -> ../../x",
        "l -> no/such/../../..",
        "l -> ..\\x",
        "l -> C:\\x",
        "h => /etc/passwd",
        "h => ../x",
        "here -> .; l -> here/..",
        "l -> here/..; here -> .",
        "here -> .; l -> HERE/..",
        "a/b/top -> ../..; c -> a/b/top; l -> c/..",
        "a/b/top -> ../..; h => a/b/top",
        "l -> /tmp; l/x",
        "l -> here/..; here -> .; l/x",
    ] {
        assert_eq!(hazards(entries), "escaping-link critical", "{entries}");
    }
    assert_eq!(hazards("here -> .; here/l -> .."), "through-link high, escaping-link critical");
}

#[test]
fn clashes_matter_more_when_a_link_is_involved() {
    for (entries, expected) in [
        ("a; ./a", "overwrite low"),
        ("a; a/b", "overwrite low"),
        ("l -> a; l -> a", "overwrite low"),
        ("l -> a; l", "overwrite high"),
        ("l -> a; l/", "overwrite high"),
        ("d/; d -> a", "overwrite high"),
        ("d/; l -> d; l/x", "through-link high"),
        ("README; readme", "name-collision low"),
        ("caf\u{e9}; cafe\u{301}", "name-collision low"),
        ("d/; D -> a", "name-collision medium"),
        (". -> a", "ambiguous-header high"),
    ] {
        assert_eq!(hazards(entries), expected, "{entries}");
    }
}

#[test]
fn modes_types_and_contents_are_judged() {
    let elf = b"\x7fELF\x02\x01\x01\0\0\0";
    for (tar, expected) in [
        (entry(b'3', "tty", 0o666, b""), "special-file critical"),
        (entry(b'4', "disk", 0o666, b""), "special-file critical"),
        (entry(b'6', "pipe", 0o666, b""), "special-file medium"),
        (entry(b'0', "su", 0o4755, b"x"), "setuid medium"),
        (entry(b'0', "tool", 0o755, elf), ""),
        (entry(b'0', "bill.pdf", 0o755, elf), "disguise high"),
        (entry(b'0', "bill.pdf", 0o644, elf), "disguise medium"),
        (entry(b'0', "codes.txt", 0o755, b"MZ is Mozambique"), ""),
        ([pax(&[("path", "a.sh\0.txt")]), file("a", "")].concat(), "ambiguous-header high"),
    ] {
        assert_eq!(unpack(TAR, &tar).hazards(), expected);
    }
}

#[test]
fn repeats_are_capped_without_hiding_graver_hazards() {
    let mut tar: Vec<_> = (0..100).flat_map(|n| entry(b'6', &format!("p{n}"), 0, b"")).collect();
    tar.extend(entry(b'4', "disk", 0, b""));
    let unpacked = unpack(TAR, &tar);
    assert_eq!((unpacked.0.members.len(), unpacked.0.hazards.len()), (101, 6));
    assert_eq!(unpacked.0.hazards[5].evidence.as_deref(), Some("disk"));
}

#[test]
fn an_overlong_name_is_a_limit() {
    let tar = [pax(&[("path", &"a".repeat(4097))]), file("a", "")].concat();
    assert!(limit(TAR, &tar).contains("4096 bytes"));
}
