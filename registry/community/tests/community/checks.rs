//! The checks that a client can make before it sends.

use arbitraitor_community_protocol::{Checkpoint, Code, Indicator, Position, Refusal, check_text};
use jiff::Timestamp;

fn checked(kind: &str, value: &str) -> Result<String, Refusal> {
    let indicator =
        Indicator { kind: kind.parse().unwrap(), value: value.into(), versions: vec![] };
    indicator.checked().map(|it| it.value)
}

#[test]
fn each_indicator_has_one_spelling() {
    let digest = "ab".repeat(32);
    for (kind, value, normal) in [
        ("url", " HTTPS://Evil.INVALID.:443/a/../%7eb%2f?Q#top", "https://evil.invalid/~b%2F?Q"),
        ("url", "hxxp[:]//evil[.]invalid", "http://evil.invalid/"),
        ("url", "http://evil.invalid/100%/%é", "http://evil.invalid/100%/%%C3%A9"),
        ("domain", "*.Bücher.Invalid.", "*.xn--bcher-kva.invalid"),
        ("ip", "192.0.2.7/24", "192.0.2.0/24"),
        ("ip", "192.0.2[.]7/32", "192.0.2.7"),
        ("ip", "::ffff:192.0.2.0/120", "192.0.2.0/24"),
        ("ip", "2001:DB8:0::1", "2001:db8::1"),
        ("sha256", &format!("sha256:{}", digest.to_uppercase()), &digest),
        ("package", "PKG:NPM/@evil/x.invalid", "pkg:npm/%40evil/x.invalid"),
        ("package", "pkg:pypi/Evil__Name.invalid", "pkg:pypi/evil-name-invalid"),
    ] {
        assert_eq!(checked(kind, value).as_deref(), Ok(normal), "{value}");
        assert_eq!(checked(kind, normal).as_deref(), Ok(normal));
    }
}

#[test]
fn malformed_indicators_are_refused() {
    for (kind, value) in [
        ("url", "evil.invalid/x"),
        ("url", "file:///x"),
        ("url", "https://evil.invalid/a b"),
        ("url", "https://evil.invalid/\u{1b}[2J"),
        ("url", "https://evil.invalid/\u{202e}exe"),
        ("url", &format!("https://evil.invalid/{}", "é".repeat(500))),
        ("domain", " "),
        ("domain", "*.invalid"),
        ("domain", "a.*.invalid"),
        ("domain", "a..invalid"),
        ("domain", "192.0.2.1"),
        ("ip", "192.0.2.0/33"),
        ("sha256", "abab"),
        ("package", "npm/evil.invalid"),
        ("package", "pkg:npm/evil.invalid@1.2.3"),
        ("package", "pkg:npm/evil.invalid?arch=x"),
        ("package", "pkg:pypi/--"),
        // Spelling each of these a second time would change it again.
        ("url", "http://evil.invalid/%%34%31"),
        ("url", "http://evil.invalid/b/%%32e%%32e/c"),
        ("url", "http://evil.invalid../"),
        ("package", "pkg:pypi/evil.invalid/-"),
    ] {
        assert_eq!(
            checked(kind, value).map_err(|it| it.error),
            Err(Code::InvalidFormat),
            "{value}"
        );
    }
}

#[test]
fn personal_data_and_credentials_are_found() {
    let filler = "x".repeat(36);
    for text in [
        "write to someone@mail.invalid.",
        "https://a.invalid/?to=someone%2540mail.invalid",
        "https://name:word@a.invalid/",
        "https://a.invalid/x?a=1&X-Amz-Signature=00",
        "https://a.invalid/#access_token=00",
        "password: example",
        &format!("used ghp_{filler}"),
        &format!("arbc_{filler}"),
        &format!("Authorization: Bearer {filler}"),
        "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.",
        "-----BEGIN OPENSSH PRIVATE KEY-----",
        "found in /home/someone/install.sh",
        r"C:\Users\someone\a.exe",
        "call +1 (202) 555-0100",
        "paid with 4111 1111 1111 1111",
        "number 000-12-3456",
    ] {
        assert_eq!(
            check_text("it", text, 999).map_err(|it| it.error),
            Err(Code::PiiFound),
            "{text}"
        );
    }
    let defanged = checked("url", "https://a.invalid/?to=someone@mail[.]invalid");
    assert_eq!(defanged.unwrap_err().error, Code::PiiFound);
}

#[test]
fn what_only_resembles_personal_data_passes() {
    for text in [
        "https://cdn.invalid/pkg@1.2.3/logo@2x.png",
        "https://cdn.invalid/@scope/pkg@v1.2.0-rc.final",
        "https://a.invalid/home/users/4111111111111111/x?id=7&token=",
        "1.0.0+20130313144700",
        "signature: Trojan.Agent, seen 2026-06-23 12:00:00+00:00 on 192.0.2.1",
        "a basic dropper that reads ~/.ssh and steals passwords",
        &format!("4111111111111111{}", "ab".repeat(24)),
    ] {
        assert_eq!(check_text("it", text, 999), Ok(()), "{text}");
    }
}

#[test]
fn a_checkpoint_has_one_spelling() {
    let log = Position { size: 7, ..Position::start() };
    let checkpoint = Checkpoint { timestamp: Timestamp::from_second(1234).unwrap(), log };
    let text = format!("timestamp:1234\tlog_size:7\tlog_head:{}", log.head);
    assert_eq!(checkpoint.to_string(), text);
    assert_eq!(text.parse::<Checkpoint>().unwrap(), checkpoint);
    for other in [text.replace('\t', " "), text.replace(":7", ":+7"), format!("{text}\thashed")] {
        assert!(other.parse::<Checkpoint>().is_err(), "{other}");
    }
}
