//! The kept validator.

use arbitraitor_core::plugins::{Content, Plugins as _};

use crate::{Bench, broken};

#[test]
fn it_is_told_of_the_file_and_its_problem_comes_back() {
    let bench = Bench::new("validator");
    let host = bench.host();
    let validate =
        |text: &str| host.validate("kept", ("thing", "etc/a.thing"), Content::memory(text.into()));
    assert!(validate("fine\n").unwrap().is_none());
    let problem = validate("one\ntwo MARK\n").unwrap().unwrap();
    assert_eq!(problem.line, Some(2));
    assert_eq!(problem.message.raw(), r#"etc/a.thing as thing, with [("usual", ".thingrc")]"#);
    assert_eq!(validate("").unwrap().unwrap().line, None);
    broken(validate("PANIC"), "the validator gave up");
}
