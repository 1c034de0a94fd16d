//! What holds for any damage, date or package URL.

use arbitraitor_sdk::inventory::Reading;
use proptest::sample::{Index, select};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{FIXTURES, altered, fixture, kind, read, valid};

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tag_value_in_any_order_is_answered(
        lines in vec(any::<Index>(), 0..40),
        noise in "[:<>/ #éa-z\t\n]{0,8}|<text>|</text>",
        at: Index,
    ) {
        let whole = fixture("tags.spdx");
        let all: Vec<_> = whole.split_inclusive(['\n', ':']).collect();
        let mut parts: Vec<_> = lines.iter().map(|index| *index.get(&all)).collect();
        parts.insert(at.index(parts.len() + 1), &noise);
        let text = format!("SPDXVersion: SPDX-2.3\n{}", parts.concat());
        prop_assert!(matches!(read("sbom", text), Ok(Reading::Invalid(_))));
    }

    #[test]
    fn any_value_of_another_type_is_answered(
        name in select(&FIXTURES[..]).prop_filter("JSON", |name| name.ends_with(".json")),
        path in vec(any::<Index>(), 1..8),
        other in select(vec![json!(null), json!(-1), json!("é"), json!([]), json!([[]]), json!({})]),
    ) {
        let mut document: Value = serde_json::from_str(&fixture(name)).unwrap();
        *descend(&mut document, &path) = other;
        match read(kind(name), document.to_string()).unwrap() {
            Reading::Invalid(why) => prop_assert!(why.starts_with('`') || why.starts_with("it is ")),
            Reading::Valid(document) => prop_assert_eq!(document.format, valid(name, &[]).format),
        }
    }

    #[test]
    fn a_date_is_valid_if_the_calendar_has_it(
        year in select(&[1900, 2000, 2024, 2026][..]),
        month in 0..14_usize,
        day in prop_oneof![0..2, 27..33],
        (rest, is_zone) in select(&[("Z", true), (".5-01:30", true), ("", false), (".Z", false),
            ("+24:00", false), ("+é:00", false)][..]),
    ) {
        let february = if year == 2000 || year == 2024 { 29 } else { 28 };
        let days = [0, 31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0][month];
        let date = format!("{year}-{month:02}-{day:02}T23:59:59{rest}");
        let reading = altered("spdx.json", &[("2026-02-28T12:00:00Z", &date)]);
        prop_assert_eq!(matches!(reading, Reading::Valid(_)), is_zone && (1..=days).contains(&day));
    }

    #[test]
    fn a_normalised_package_url_stays_as_it_is(
        given in "pkg:(npm|PyPI|deb)/(@?[a-bA-B]/)?[a-bA-B_]{1,3}(@1(\\+|%2B)b)?(\\?z=1&a=%20)?",
    ) {
        let normal = |url: &str| {
            let document = valid("spdx.json", &[("pkg:npm/%40tool/parser", url)]);
            document.packages[1].purl.clone().unwrap()
        };
        prop_assume!(given.starts_with("pkg:npm") || !given.contains("/@"));
        let once = normal(&given);
        prop_assert!(once.contains("@1+b") || once.contains("@3.2.1"), "{}", once);
        prop_assert_eq!(normal(&once), once);
    }
}

fn descend<'a>(value: &'a mut Value, path: &[Index]) -> &'a mut Value {
    let Some((step, rest)) = path.split_first() else { return value };
    match value {
        Value::Array(items) => descend(step.get_mut(items), rest),
        Value::Object(fields) => {
            let index = step.index(fields.len());
            descend(fields.values_mut().nth(index).unwrap(), rest)
        }
        leaf => leaf,
    }
}
