//! What is refused, and what a replaced file keeps.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::chown},
    path::Path,
};

use arbitraitor_digest::Digest;
use rustix::fs::{CWD, FileType, Mode, XattrFlags, getxattr, mknodat, setxattr};
use tempfile::TempDir;

use super::{
    as_each_user, unprivileged,
    world::{Entry, Entry::*, World, chmod, layout, state},
};
use crate::{
    ErrorKind, Helper, Journal, Operation, State, needs_root, observe, protected, read, recover,
    refuses,
};

const FILE: Option<Entry> = Some(File(0o644, "new"));
const FOLDER: Option<Entry> = Some(Folder(0o755));

#[test]
fn malformed_operations_are_refused() {
    let world = World::new(&layout([]));
    let home = world.home.to_str().unwrap();
    let new = |path: &str, after| operation(format!("{home}{path}"), None, after);
    for operations in [
        vec![operation("relative", None, FILE)],
        vec![operation("/", FOLDER, FOLDER)],
        vec![new("/../x", FILE)],
        vec![new("/./x", FILE)],
        vec![new("//x", FILE)],
        vec![new("/x/", FILE)],
        vec![new("/x\0", FILE)],
        vec![new(&format!("/{}", "x".repeat(256)), FILE)],
        vec![new(&"/x".repeat(256), FILE)],
        vec![new("/b", FILE), new("/a", FILE)],
        vec![new("/a", FILE), new("/a", FILE)],
        vec![new("/a", FILE), new("/a/b", FILE)],
        vec![new("/a", Some(Link("a"))), new("/a/b", FILE)],
        vec![new("/a", FOLDER), new("/a/b/c", FILE)],
        vec![new("/a", Some(File(0o4755, "")))],
        vec![new("/a", Some(File(0o2755, "")))],
        vec![new("/a", Some(Folder(0o40755)))],
    ] {
        let error = world.commit(&operations).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Refused, "{operations:?}");
        world.assert_untouched(&layout([]), &error.to_string());
    }
}

#[test]
fn a_target_that_differs_stops_the_commit() {
    let actual = layout([
        ("file", File(0o644, "old")),
        ("folder", Folder(0o755)),
        ("folder/unlisted", File(0o644, "old")),
        ("link", Link("a")),
    ]);
    as_each_user(|| {
        let world = World::new(&actual);
        for (path, before, after, kind) in [
            ("file", None, FILE, ErrorKind::Changed),
            ("file", FILE, None, ErrorKind::Changed),
            ("file", Some(File(0o600, "old")), Some(File(0o644, "old")), ErrorKind::Changed),
            ("file/inside", None, FILE, ErrorKind::Changed),
            ("folder", FOLDER, None, ErrorKind::Changed),
            ("folder", Some(Folder(0o555)), FOLDER, ErrorKind::Changed),
            ("gone", FILE, None, ErrorKind::Changed),
            ("gone/inside", None, FILE, ErrorKind::Changed),
            ("link", Some(Link("a/")), None, ErrorKind::Changed),
            ("link", None, FILE, ErrorKind::Link),
            ("link/inside", None, FILE, ErrorKind::Link),
        ] {
            let first = operation(world.home.join("a"), None, FILE);
            let error = world.commit(&[first, operation(world.home.join(path), before, after)]);
            assert_eq!(error.unwrap_err().kind, kind, "{path}");
            world.assert_untouched(&actual, path);
        }
    });
}

#[test]
fn bytes_are_never_trusted() {
    struct Endless;
    impl crate::Contents for Endless {
        fn open(&self, _: &Operation) -> std::io::Result<Box<dyn std::io::Read + '_>> {
            Ok(Box::new(std::io::repeat(0)))
        }
    }
    struct Others;
    impl crate::Contents for Others {
        fn open(&self, _: &Operation) -> std::io::Result<Box<dyn std::io::Read + '_>> {
            Ok(Box::new(&b"bad"[..]))
        }
    }
    let world = World::new(&layout([]));
    let mut journal = Journal::open(&world.journal).unwrap();
    let mut fails = |size, contents: &dyn crate::Contents| {
        let after = State::File { mode: 0o644, digest: Digest::of("new"), size };
        let operations = [Operation { path: world.home.join("a"), before: State::Absent, after }];
        let error = journal.apply("test", &operations, None, contents).err().unwrap();
        assert_eq!(error.kind, ErrorKind::Corrupt);
        world.assert_untouched(&layout([]), "corrupt");
    };
    fails(2, &super::world::Texts);
    fails(4, &super::world::Texts);
    fails(3, &Others);
    fails(3, &Endless);
    fails(128 << 10, &Endless);
}

#[test]
fn observing_follows_no_link_and_opens_no_pipe() {
    let world = World::new(&layout([("a", File(0o644, "old")), ("link", Link("a"))]));
    let at = |path| world.home.join(path);
    mknodat(CWD, at("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    assert_eq!(observe(&at("a/b")), Ok(State::Absent));
    assert_eq!(observe(&at("none/b")), Ok(State::Absent));
    assert!(observe("/".as_ref()).unwrap().is_folder());
    assert_eq!(observe(&at("link/b")).unwrap_err().kind, ErrorKind::Link);
    assert_eq!(observe(&at("pipe")).unwrap_err().kind, ErrorKind::Refused);
    assert_eq!(read(&at("pipe")).unwrap_err().kind, ErrorKind::Refused);
    assert_eq!(read(&at("link")).unwrap_err().kind, ErrorKind::Link);
    assert_eq!(std::io::read_to_string(read(&at("a")).unwrap()).unwrap(), "old");
    let error = world.commit(&[operation(at("pipe"), None, FILE)]).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Changed);
}

#[test]
fn a_replaced_file_keeps_its_attributes_and_leaves_its_hard_links() {
    let (before, after) =
        (layout([("a", File(0o644, "old"))]), layout([("a", File(0o400, "new"))]));
    as_each_user(|| {
        let world = World::within(TempDir::new().unwrap(), &before);
        let (path, mut value) = (world.home.join("a"), [0; 4]);
        let tagged = setxattr(&path, "user.note", b"kept", XattrFlags::empty()).is_ok();
        fs::hard_link(&path, world.home.join("b")).unwrap();
        world.commit(&world.operations(&before, &after)).unwrap();
        assert_eq!(world.read(), layout([("a", File(0o400, "new")), ("b", File(0o644, "old"))]));
        if tagged {
            getxattr(&path, "user.note", &mut value[..]).unwrap();
            assert_eq!(&value, b"kept");
        }
    });
}

#[test]
fn a_replaced_file_keeps_its_access_list() {
    // Owner, user 7, group, mask and others, in the kernel's format: this is mode 0640.
    let entries = [(1u16, 6u16, !0u32), (2, 4, 7), (4, 0, !0), (0x10, 4, !0), (0x20, 0, !0)];
    let mut list = 2u32.to_le_bytes().to_vec();
    for (tag, access, id) in entries {
        list.extend([&tag.to_le_bytes()[..], &access.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let [before, after] = ["old", "new"].map(|text| layout([("a", File(0o640, text))]));
    let world = World::within(TempDir::new().unwrap(), &before);
    let (path, name, mut found) = (world.home.join("a"), "system.posix_acl_access", [0; 44]);
    if setxattr(&path, name, &list, XattrFlags::empty()).is_err() {
        return skip("a file system with access lists");
    }
    world.commit(&world.operations(&before, &after)).unwrap();
    getxattr(&path, name, &mut found[..]).unwrap();
    assert_eq!(found[..], list);
}

#[test]
fn a_large_tree_is_checked_to_its_last_file() {
    let mut tree = layout([("a", Folder(0o555))]);
    tree.extend((0..200).map(|index| (format!("a/{index:04}").into(), File(0o644, "old"))));
    let (world, nothing) = (World::new(&layout([])), layout([]));
    world.commit(&world.operations(&nothing, &tree)).unwrap();
    world.assert_settled(&tree, "large");
    let last = world.home.join("a/0199");
    fs::write(&last, "new").unwrap();
    let error = world.commit(&world.operations(&tree, &nothing)).unwrap_err();
    assert_eq!((error.kind, error.path), (ErrorKind::Changed, Some(last)));
}

#[test]
fn an_unknown_or_damaged_journal_is_not_acted_on() {
    let world = World::new(&layout([]));
    drop(Journal::open(&world.journal).unwrap());
    fs::write(world.journal.join("pending"), "").unwrap();
    for (text, advice) in
        [("arbitraitor-journal 2 x\n{}", "format 1"), ("arbitraitor-journal 1 x\n{", "damaged")]
    {
        fs::write(world.journal.join("swapping"), text).unwrap();
        let error = recover(&world.journal).unwrap_err();
        assert!(error.kind == ErrorKind::Corrupt && error.cause.contains(advice), "{error}");
    }
}

#[test]
fn system_paths_are_protected() {
    let guarded = "/etc/sudoers /etc/sudoers.d/x /usr/local/etc/sudoers /etc/pam.d/sudo \
        /etc/ld.so.preload /etc/ld.so.conf.d/x.conf /etc/passwd /etc/shadow- /etc/group \
        /etc/polkit-1/rules.d/x /usr/local/share/polkit-1/x /etc/ssh/sshd_config.d/x \
        /etc/security/limits.conf /etc/nsswitch.conf /etc/cron.d/x /etc/crontab \
        /usr/local/lib/systemd/system-generators/x /etc/arbitraitor/config.toml \
        /usr/local/libexec/arbitraitor-helper /var/lib/arbitraitor/lock /usr/local/bin/sudo";
    for path in guarded.split(' ') {
        assert!(protected(path.as_ref()).is_some(), "{path}");
    }
    let free = "/etc/profile.d/x.sh /etc/groupware /etc/sshuttle /usr/local/bin/sudoku /opt/etc/passwd \
        /home/a/etc/sudoers /usr/local/etc /etc/systemd/system/x.service /usr/local/share/man";
    for path in free.split(' ') {
        assert_eq!(protected(path.as_ref()), None, "{path}");
        assert_eq!(refuses(&operation(path, None, FOLDER)), None, "{path}");
    }
    for path in ["/etc", "/usr", "/usr/local/etc", "/usr/local/libexec", "/etc/systemd"] {
        assert!(refuses(&operation(path, FOLDER, None)).is_some(), "{path}");
        assert!(refuses(&operation(path, None, Some(Link("a")))).is_some(), "{path}");
        assert!(refuses(&operation(path, FOLDER, Some(Folder(0o775)))).is_some(), "{path}");
    }
}

#[test]
fn root_is_needed_where_permissions_say_so() {
    if !rustix::process::geteuid().is_root() {
        return skip("root");
    }
    let world = World::new(&layout([
        ("mine", Folder(0o555)),
        ("mine/theirs", File(0o666, "new")),
        ("mixed", Folder(0o755)),
        ("mixed/theirs", File(0o644, "new")),
        ("private", Folder(0o700)),
        ("sticky", Folder(0o1777)),
        ("sticky/mine", File(0o644, "new")),
        ("sticky/theirs", File(0o644, "new")),
        ("theirs", Folder(0o755)),
        ("theirs/mine", File(0o644, "new")),
    ]));
    for path in ["", "mine", "mixed", "sticky/mine", "theirs/mine"] {
        chown(world.home.join(path), Some(65534), None).unwrap();
    }
    chmod(world.home.parent().unwrap(), 0o755);
    let cases = [
        ("mine/new", None, FOLDER, false),
        ("mine/new/file", None, FILE, false),
        ("mine/theirs", FILE, None, true),
        ("mixed", FOLDER, None, true),
        ("mixed/theirs", FILE, None, true),
        ("private/new", None, FILE, true),
        ("sticky/mine", FILE, None, false),
        ("sticky/new", None, FILE, false),
        ("sticky/theirs", FILE, None, true),
        ("theirs", FOLDER, Some(Folder(0o750)), true),
        ("theirs/mine", FILE, Some(File(0o600, "new")), false),
        ("theirs/new", None, FOLDER, true),
        ("theirs/new/file", None, FILE, true),
    ];
    let (operations, expected): (Vec<_>, Vec<_>) = (cases.into_iter())
        .map(|(path, before, after, root)| (operation(world.home.join(path), before, after), root))
        .unzip();
    assert_eq!(unprivileged(|| needs_root(&operations)), expected);
    assert!(!needs_root(&operations).contains(&true));
}

#[test]
fn a_helper_that_others_could_replace_is_not_used() {
    let world = World::new(&layout([("helper", File(0o755, ""))]));
    for path in [world.home.join("helper"), world.home.join("none"), "helper".into()] {
        assert_eq!(Helper::find(Some(&path)).unwrap_err().kind, ErrorKind::NoHelper);
    }
}

#[test]
fn any_path_survives_json_and_prints_as_text() {
    for (bytes, json) in [
        (&b"/a\x1b"[..], r#""/a\u001b""#),
        (b"/\xff", "[47,255]"),
        ("/\u{fffe}".as_bytes(), "[47,239,191,190]"),
    ] {
        let original = operation(OsStr::from_bytes(bytes), None, Some(Folder(0o755)));
        let text = serde_json::to_string(&original).unwrap();
        let states = r#""before":{"kind":"absent"},"after":{"kind":"folder","mode":493}"#;
        assert_eq!(text, format!(r#"{{"path":{json},{states}}}"#));
        assert_eq!(serde_json::from_str::<Operation>(&text).unwrap(), original);
        assert!(
            crate::Error::changed(&original.path)
                .to_string()
                .chars()
                .all(|c| c.is_ascii_graphic() || c == ' ')
        );
    }
}

fn operation(path: impl AsRef<Path>, before: Option<Entry>, after: Option<Entry>) -> Operation {
    let (before, after) = (state(before.as_ref()), state(after.as_ref()));
    Operation { path: path.as_ref().into(), before, after }
}

fn skip(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "CI must provide {what}");
    eprintln!("skipped: this test needs {what}");
}
