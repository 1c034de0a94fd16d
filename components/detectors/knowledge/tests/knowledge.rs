//! Tables of model-labelled examples for each kind of knowledge, and that no input panics.

use arbitraitor_knowledge::path::{self, Private, Role};
use arbitraitor_knowledge::secret::{self, Ownership};
use arbitraitor_knowledge::url::{HostKind, Url};
use arbitraitor_knowledge::{glob, payload, program, schedule, text, unicode};
use proptest::prelude::*;

#[test]
fn paths_are_normalised() {
    for (given, normal) in [
        ("/home/ann/./a//b/", "~/a/b"),
        ("/root", "~"),
        ("${HOME}/a/../b", "~/b"),
        (r"C:\Users\ann\.ssh", "~/.ssh"),
        ("/../usr/../etc", "/etc"),
        ("../../a", "../../a"),
    ] {
        assert_eq!(path::normalize(given), normal);
    }
}

#[test]
fn private_files_are_told_from_public_ones() {
    for (path, kind) in [
        ("~/.ssh/deploy", Some(Private::Credential)),
        ("~/.s?h/*", Some(Private::Credential)),
        ("/etc/shadow", Some(Private::Credential)),
        ("~/.ssh/id_rsa.pub", Some(Private::Personal)),
        ("~/.npmrc", Some(Private::Settings)),
        ("~/.mozilla/firefox/a/logins.json", Some(Private::BrowserStore)),
        ("/usr/bin/google-chrome", None),
        ("/usr/share/keyrings/tool.gpg", None),
        ("build/*", None),
    ] {
        assert_eq!(path::private(path), kind, "{path}");
    }
}

#[test]
fn paths_have_roles() {
    for (path, role) in [
        ("~/.zshrc", Role::Startup),
        ("${root}/etc/cron.d/a", Role::Scheduled),
        ("~/.tool/etc/passwd", Role::Home),
        ("~/Library/LaunchAgents/a.plist", Role::Service),
        ("/private/etc/sudoers", Role::Accounts),
        ("/var/log/auth.log", Role::LogOrHistory),
        ("/var/log/tool.log", Role::System),
        ("/dev/sda1", Role::Disk),
        ("/dev/stderr", Role::Stream),
        ("/dev/shm/a", Role::Temporary),
        ("bin/tool", Role::Other),
    ] {
        assert_eq!(path::role(path), role, "{path}");
    }
    assert!(["/", "/*", "~", "~/.*", "/etc", "C:/Windows"].into_iter().all(path::is_vital));
    assert!(!["", "*", "~/.tool", "/usr/local/tool", "${dir}/*"].into_iter().any(path::is_vital));
}

#[test]
fn hosts_have_kinds() {
    for (address, kind) in [
        ("https://get.tool.invalid:8443/a", HostKind::Named),
        ("https://tool.github.io", HostKind::Named),
        ("http://[::1]:80/", HostKind::Loopback),
        ("0x7f.1", HostKind::Loopback),
        ("10.0.0.1/a", HostKind::PrivateAddress),
        ("http://3405803785/", HostKind::RawAddress),
        ("http://0xa9.254.169.254/", HostKind::Metadata),
        ("https://bit.ly/a", HostKind::Shortener),
        ("https://orbit.ly.invalid/a", HostKind::Named),
        ("https://a.ngrok.io", HostKind::Sink),
        ("https://chat.invalid/api/webhooks/1", HostKind::Sink),
        ("https://github.com.a.invalid", HostKind::LookAlike),
        ("https://gihtub.invalid", HostKind::LookAlike),
        ("stratum+tcp://a.invalid:1", HostKind::MiningPool),
    ] {
        assert_eq!(Url::parse(address).unwrap().kind(), kind, "{address}");
    }
    assert_eq!(Url::parse("https://me:pw@a.invalid:1/b?key=c").unwrap().tidy(), "a.invalid:1/b");
}

#[test]
fn secrets_have_owners() {
    assert!(["A_TOKEN", "api_key", "PGPASSWORD"].into_iter().all(secret::is_secret_name));
    assert!(!["TOKEN_FILE", "GPG_KEY", "BYPASS", "PATH"].into_iter().any(secret::is_secret_name));
    for (name, host, ownership) in [
        ("FORGE_TOKEN", "api.forge.invalid", Ownership::Own),
        ("FG_TOKEN", "forge.co.invalid", Ownership::Own),
        ("API_KEY", "a.invalid", Ownership::Unclear),
        ("FORGE_TOKEN", "forge.other.invalid", Ownership::Unclear),
        ("FORGE_TOKEN", "forge-stats.invalid", Ownership::Foreign),
    ] {
        assert_eq!(secret::ownership(name, host), ownership, "{name} to {host}");
    }
}

#[test]
fn text_is_decoded_up_to_a_binary_tail() {
    assert_eq!(text::decode(b"\xef\xbb\xbfa\r\nb\0\xe9").text, "a\nb\u{fffd}");
    assert_eq!(text::decode(b"\xff\xfea\0b\0").text, "ab");
    let decoded = text::decode(&[&b"exit\nx"[..], &[1; 64]].concat());
    assert_eq!((decoded.text.as_str(), decoded.binary_tail), ("exit\n", Some(5)));
}

#[test]
fn payloads_are_decoded_within_a_limit() {
    assert_eq!(payload::base64("aW\nQ").unwrap(), b"id");
    assert_eq!(payload::hex("69 64").unwrap(), b"id");
    assert_eq!(payload::hex("696"), None);
    let deflated = miniz_oxide::deflate::compress_to_vec(&[7; 1000], 6);
    let gzip = [b"\x1f\x8b\x08\x08\0\0\0\0\0\x03name\0", &deflated[..]].concat();
    assert_eq!(payload::inflate(&gzip, 1000).unwrap(), [7; 1000]);
    assert_eq!(payload::inflate(&gzip, 999), None);
}

#[test]
fn commands_are_found_in_schedules() {
    assert_eq!(schedule::commands("A=1\n*/5 * * * * root a b\n@reboot c\n"), ["a b", "c"]);
    assert_eq!(schedule::commands("[Service]\nUser=a\nExecStart=-/b c\n"), ["/b c"]);
}

#[test]
fn names_are_recognised() {
    assert_eq!(program::interpreter_type("/usr/bin/python3.12"), Some("text/x-python"));
    assert_eq!(program::shebang("#!/usr/bin/env -S bash -e\n"), Some("bash"));
    assert!(unicode::is_deceptive("\u{441}url") && !unicode::is_deceptive("tool-установка"));
    assert_eq!(unicode::find_bidi("a\u{202e}"), Some(1));
    assert!(glob::matches("c[a-z]r*", "curl") && !glob::matches("c[!u]*", "curl"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_accepted(given in r"[a-c0-2x/.:@~*?\[\]!é\\ -]{0,24}") {
        let normal = path::normalize(&given);
        prop_assert!(!normal.contains("//") && !normal.contains('\\'));
        prop_assert!(path::private(&normal) != Some(Private::BrowserStore));
        prop_assert_ne!(path::role(&normal), Role::AuthorizedKeys);
        prop_assert!(glob::matches("*", &given));
        if let Some(url) = Url::parse(&given) {
            prop_assert!(url.tidy().starts_with(url.host) && url.kind() != HostKind::Shortener);
        }
    }

    #[test]
    fn any_bytes_decode_to_clean_text(bytes in prop::collection::vec(any::<u8>(), 0..300)) {
        prop_assert!(!text::decode(&bytes).text.contains('\0'));
        prop_assert!(payload::inflate(&bytes, 64).is_none_or(|output| output.len() <= 64));
    }
}
