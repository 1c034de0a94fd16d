//! Words what the headers say.

use arbitraitor_sdk::{Category, Finding, Severity};

use crate::headers::Program;

pub fn state(programs: &[Program]) -> [Finding; 2] {
    let fact = |id, title| Finding::new(id, Category::Content, Severity::Informational, title);
    let descriptions: Vec<_> = programs.iter().map(describe).collect();
    let format = fact("binary:format", "Is native code");

    let signed = programs.iter().filter(|program| program.has_signature).count();
    let (title, description) = match signed {
        0 => ("Has no embedded signature", "It may still have a separate one."),
        _ if signed < programs.len() => {
            ("Has an embedded signature in part", "Some of its architectures have none.")
        }
        _ => ("Has an embedded signature", "It was not verified, and may name no signer."),
    };
    [
        format.described(descriptions.join("; ")),
        fact("binary:signature", title).described(description),
    ]
}

fn describe(program: &Program) -> String {
    let Program { format, bits, architecture, role, .. } = program;
    let linking = match program.is_dynamic {
        Some(true) => ", dynamically linked",
        Some(false) => ", statically linked",
        None => "",
    };
    format!("{bits}-bit {format} {role} for {architecture}{linking}")
}
