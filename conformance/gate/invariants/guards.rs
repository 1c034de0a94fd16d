//! The list in `conformance/guards` still describes the code. Its `remove.py` does the rest.

use std::{collections::BTreeSet, fs};

use crate::support::checkout;

fn read(path: &str) -> String {
    fs::read_to_string(checkout(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

#[test]
fn each_guard_and_its_test_are_where_the_list_says() {
    let list: toml::Table = read("conformance/guards/guards.toml").parse().unwrap();
    for (name, guard) in list.values().flat_map(|guards| guards.as_table().unwrap()) {
        let field = |key| guard.get(key).map(|value| value.as_str().unwrap());
        let file = field("file").unwrap();
        let found = read(file).matches(field("text").unwrap()).count();
        assert_eq!(found, 1, "`{name}` has changed in {file}: correct guards.toml, and run it");

        let Some(test) = field("test") else {
            assert!(field("redundant").is_some(), "`{name}` has neither a test nor a reason");
            continue;
        };
        let root = field("crate").map_or("conformance/gate".into(), |it| format!("{it}/src"));
        let (module, function) = test.rsplit_once("::").unwrap();
        let path = format!("{root}/{}", module.replace("::", "/"));
        let paths = [&path, path.trim_end_matches("/tests")];
        let files = paths.into_iter().flat_map(|it| [format!("{it}.rs"), format!("{it}/mod.rs")]);
        let mut texts = files.flat_map(|file| fs::read_to_string(checkout(&file)));
        assert!(texts.any(|it| it.contains(&format!("fn {function}("))), "there is no `{test}`");
    }
}

#[test]
fn each_invariant_has_guards() {
    let list: toml::Table = read("conformance/guards/guards.toml").parse().unwrap();
    let tests = read("conformance/gate/invariants.rs");
    let names = tests.split("#[test]\nfn ").skip(1).map(|test| test.split('(').next().unwrap());
    assert_eq!(BTreeSet::from_iter(names), list.keys().map(String::as_str).collect());
}
