//! Seeded properties: disguises keep a finding, and no input panics.

use base64::Engine;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{harmful, honest, ids, inspect, inspect_as, verdict};

/// Pieces that combine into most of the syntax, well formed or not.
const TOKENS: &str = "a é x= x+= $x ${x ${x: ${x/ ${x# ${!x ${x[ $@ $1 $( $(( ` \\ \" ' $' ( ) { } [ ] [[ ]] \
    < > << <<< <( >( >& | || && & ; ;; # * , - 0 9 ~ / if then fi for in do done case esac f() f eval sh \
    -c echo printf % curl tr sed s/ find -exec xargs -I shift read local cd rm tar base64 -d rev";

fn quoted(script: &str) -> String {
    format!("'{}'", script.replace('\'', r"'\''"))
}

fn disguise(kind: usize, script: &str) -> String {
    let encoded = base64::engine::general_purpose::STANDARD.encode(script);
    let depth = script.len();
    match kind {
        0 => format!("step{depth}() {{\n{script}}}\nstep{depth}\n"),
        1 => format!("if [ -n \"$CI\" ]; then\n{script}fi\n"),
        2 => format!("eval {}\n", quoted(script)),
        3 => format!("bash -c {}\n", quoted(script)),
        4 => format!("code={}\necho ok\nsh <<< \"$code\"\n", quoted(script)),
        5 => format!("sh <<'END{depth}'\n{script}END{depth}\n"),
        6 => format!("echo {encoded} | base64 -d | sh\n"),
        7 => format!("trap {} EXIT\n", quoted(script)),
        8 => format!("result=$(\n{script})\n"),
        _ => format!("exit 0\n{script}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn disguises_keep_the_finding(
        (id, script) in select(harmful()),
        kinds in prop::collection::vec(0..10usize, 1..4),
    ) {
        prop_assume!(id != "unparsed");
// After a branch, the variable that such a trap reads is no longer certain.
prop_assume!(!(id == "destruction" && script.starts_with("trap") && kinds.contains(&1)));
        let script = kinds.into_iter().fold(script, |script, kind| disguise(kind, &script));
        let report = inspect(&script);
        prop_assert!(ids(&report).contains(&id), "{:?} in\n{script}", ids(&report));
    }

    #[test]
    fn printing_harm_is_harmless((_, script) in select(harmful())) {
        prop_assume!(script.is_ascii());
        prop_assert_eq!(verdict(&inspect(format!("say() {{ echo \"$1\"; }}\nsay {}", quoted(&script)))), "pass");
    }

    #[test]
    fn honest_lines_stay_honest_together(lines in prop::collection::vec(select(honest()), 2..6)) {
        // Inside `sh -c` the commands share one place, so no use of a token is excused.
prop_assume!(!lines.iter().any(|(_, line)| line.contains("*forge*")));
let wrap = |(_, line): &(&str, String)| format!("sh -c {}\n", quoted(line));
        let script: String = lines.iter().map(wrap).collect();
        let report = inspect(&script);
        prop_assert!(matches!(verdict(&report), "pass" | "warn"), "{:?} in\n{script}", ids(&report));
    }

    #[test]
    fn any_mix_of_syntax_gets_a_report(
        pieces in prop::collection::vec(
            (select(TOKENS.split(' ').collect::<Vec<_>>()), select(vec!["", " ", " ", "\n"])),
            0..40,
        ),
    ) {
        let script: String = pieces.into_iter().flat_map(|(token, gap)| [token, gap]).collect();
        let lines = script.lines().count() as u32 + 1;
        for finding in inspect(&script).findings {
            prop_assert!((1..=lines).contains(&finding.location.unwrap().line));
        }
    }

    #[test]
    fn arbitrary_bytes_are_never_blocked(bytes in prop::collection::vec(any::<u8>(), 0..600)) {
        prop_assert_ne!(verdict(&inspect(&bytes)), "block");
        prop_assert_eq!(verdict(&inspect_as("text/plain", &bytes)), "pass");
    }
}
