//! The system's shells check a text without running or quoting it.

use arbitraitor_core::execution::Sandbox;
use arbitraitor_sandbox::System;

use super::case::{Case, SECRET, program};

tests![a_complaint_is_only_a_line_number];

fn a_complaint_is_only_a_line_number(case: Case) {
    let check = |shell, text: &str| System::new().syntax_error(shell, text.as_bytes()).unwrap();
    let marker = case.path("ran");
    let good = format!("touch {}\n", marker.display());
    for shell in ["sh", "bash", "zsh", "fish"].into_iter().filter(|shell| program(shell).is_some())
    {
        assert_eq!(check(shell, &good), None, "{shell}");
        let bad = format!("{good}echo {SECRET} line 9 )\n{}", "echo more\n".repeat(20_000));
        let complaint = check(shell, &bad).unwrap();
        assert_eq!(complaint.raw(), format!("{shell} finds a syntax error at line 2"));
    }
    assert_eq!(check("bash", "case a in @(a|b)) ;; esac"), None);
    assert_eq!(check("../bin/false", ")"), None);
    assert!(!marker.exists());
}
