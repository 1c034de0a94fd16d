//! What a report says, beyond its verdict.

use arbitraitor_sdk::Location;

use crate::{ids, inspect};

fn effects(script: &str) -> Vec<String> {
    let effects = inspect(script).effects.into_iter();
    let row = |it: arbitraitor_sdk::detector::Effect| {
        let kind = format!("{:?}", it.kind).replace("EffectKind::", "");
        format!("{} {kind} {} ({})", it.location.expect("a location").line, it.target, it.detail)
    };
    effects.map(row).collect()
}

#[test]
fn effects_are_few_and_tidy() {
    let script = r#"version=$(tool latest)
dir="${TOOL_HOME:-$HOME/.tool}"; tmp=$(mktemp -d)
curl -o "$tmp/t.tgz" "https://me:pw@get.invalid/tool-$version.tgz?sig=1" 2>/dev/null
mkdir -p "$dir" "$dir/bin"
tar xf "$tmp/t.tgz" -C "$dir"
echo "export PATH=$dir/bin:\$PATH" >> ~/.bashrc
sudo "$dir/bin/tool" setup
"#;
    let expected = [
        "3 Download get.invalid/tool-${version}.tgz (no checksum)",
        "4 Write ~/.tool/ ()",
        "6 Startup ~/.bashrc (appends)",
        "7 Privilege sudo ()",
        "7 Run get.invalid/tool-${version}.tgz (downloaded code)",
    ];
    assert_eq!(effects(script), expected);
}

#[test]
fn a_check_is_reported_in_place_of_its_absence() {
    let expected = ["1 Download get.invalid/t ()", "2 Check checksum ()"];
    assert_eq!(effects("curl -O https://get.invalid/t\nsha256sum -c sums"), expected);
}

#[test]
fn asking_a_tool_for_help_downloads_nothing() {
    assert!(effects("for tool in curl wget; do $tool --help all; done").is_empty());
}

#[test]
fn a_clone_shows_the_address_that_is_a_repository() {
    let script =
        "url=https://raw.invalid/t.sh; a && url=https://forge.invalid/t.git; git clone $url t";
    assert_eq!(effects(script), ["1 Download forge.invalid/t.git (with git)"]);
}

#[test]
fn a_wrapped_command_is_located_at_the_call() {
    let report = inspect("must() {\n  if ! \"$@\"; then exit 1; fi\n}\n\n  must rm -rf ~\n");
    assert_eq!(report.findings[0].location, Some(Location { line: 5, column: 3 }));
    assert_eq!(report.findings[0].evidence.as_deref(), Some("must rm -rf ~"));
}

#[test]
fn hidden_and_foreign_programs_become_children() {
    let script = "echo aWQgLXU= | base64 -d | sh\npython3 -c 'print(1)'\nsh -c 'id'\necho '@daily tool up' | crontab -";
    let children = inspect(script).children;
    let found: Vec<_> =
        children.iter().map(|it| (it.content_type.as_deref().unwrap(), &it.bytes[..])).collect();
    let expected: [(&str, &[u8]); 3] =
        [(crate::SHELL, b"id -u"), ("text/x-python", b"print(1)"), (crate::SHELL, b"tool up")];
    assert_eq!(found, expected);
}

#[test]
fn known_addresses_become_indicators() {
    let report = inspect(
        "curl https://a.invalid/x; curl \"https://b.invalid/$y\"; curl https://203.0.113.9/$y",
    );
    let values: Vec<&str> = report.indicators.iter().map(|it| it.value.as_str()).collect();
    assert_eq!(values, ["a.invalid", "https://a.invalid/x", "b.invalid", "203.0.113.9"]);
}

#[test]
fn a_flood_of_findings_cannot_hide_a_grave_one() {
    let flood: String =
        (0..2000).map(|n| format!("sudo cp a /opt/{n}; curl http://h{n}.invalid\n")).collect();
    let report = inspect(flood + "rm -rf /\n");
    assert_eq!(ids(&report)[0], "destruction");
    assert!(format!("{report:?}").len() < 100_000);
}
