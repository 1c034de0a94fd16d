//! Checks the syntax of JSON, TOML, YAML and shell files. It knows no schema.

mod yaml;

use arbitraitor_sdk::{
    Artifact, Failure,
    validator::{Problem, Request, Validator},
};
use shuck_parser::{ShellDialect, ShellProfile, parser::Parser};

/// The starts of the names of `.json` files whose readers allow comments and trailing commas.
const WITH_COMMENTS: [&str; 5] =
    ["tsconfig", "jsconfig", "devcontainer", ".devcontainer", ".eslintrc"];
const MAX_SHELL_NESTING: usize = 64;
/// The parser's time can double with each `${` inside another, and its own limits do not count them.
const MAX_OPEN_EXPANSIONS: usize = 12;

/// The validator.
pub struct Syntax;

impl Validator for Syntax {
    fn validate(file: &Artifact, request: &Request) -> Result<Option<Problem>, Failure> {
        let bytes = file.read(0, file.size().try_into().unwrap_or(usize::MAX));
        let text = String::from_utf8_lossy(&bytes);
        if matches!(&*request.ending, "sh" | "bash" | "zsh") {
            return Ok(shell(&text, &request.ending));
        }
        if let Err(error) = std::str::from_utf8(&bytes) {
            return Ok(Some(Problem::at(line(&text, error.valid_up_to()), "it is not UTF-8")));
        }
        let text = text.trim_start_matches('\u{feff}');
        Ok(match &*request.ending {
            "toml" => toml::de::DeTable::parse(text).err().map(|error| {
                Problem::at(line(text, error.span().map_or(0, |it| it.start)), error.message())
            }),
            "yaml" | "yml" => yaml::check(text).err(),
            "json" if !allows_comments(&request.path) => json(text),
            _ => json_with_comments(text),
        })
    }
}

arbitraitor_sdk::export_validator!(Syntax);

fn json(text: &str) -> Option<Problem> {
    let error = serde_json::from_str::<serde::de::IgnoredAny>(text).err()?;
    Some(Problem::at(error.line(), error.to_string().split(" at line ").next()?))
}

fn allows_comments(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or(path);
    WITH_COMMENTS.iter().any(|start| name.starts_with(start)) || parts.next() == Some(".vscode")
}

fn json_with_comments(text: &str) -> Option<Problem> {
    let options = jsonc_parser::ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let error = jsonc_parser::parse_to_value(text, &options).err()?;
    Some(Problem::at(error.line_display(), error.kind()))
}

/// What is not for zsh is read as Bash, which takes all of POSIX.
fn shell(text: &str, ending: &str) -> Option<Problem> {
    if let Some(at) = too_deep(text) {
        return Some(Problem::at(line(text, at), "its `${…}` are nested too deeply to check"));
    }
    let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
    let is_zsh = shebang.map_or(ending == "zsh", |line| line.contains("zsh"));
    let profile = ShellProfile::native(if is_zsh { ShellDialect::Zsh } else { ShellDialect::Bash });
    let fuel = 1000 + 8 * text.len();
    let parsed = Parser::with_limits_and_profile(text, MAX_SHELL_NESTING, fuel, profile).parse();
    // The parser's own words quote the script.
    let line = parsed.diagnostics.first().and_then(|it| it.span.start.line().try_into().ok());
    parsed.is_err().then(|| Problem { line, message: "the shell cannot parse it".into() })
}

/// Where too many expansions are open. A quoted `}` can hide some, which the call's fuel then ends.
fn too_deep(text: &str) -> Option<usize> {
    let mut open = 0_usize;
    text.as_bytes().windows(2).position(|pair| {
        match pair {
            b"${" => open += 1,
            [b'}', _] => open = open.saturating_sub(1),
            _ => {}
        }
        open > MAX_OPEN_EXPANSIONS
    })
}

fn line(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(path: &str, text: &[u8]) -> Option<Problem> {
        Syntax::validate(&Artifact::from_bytes(text), &Request::new(path)).expect("an answer")
    }

    #[test]
    fn what_tools_accept_is_well_formed() {
        for (path, text) in [
            ("a.json", "\u{feff}{\"a\": [1e999, null]}\r\n"),
            ("web/tsconfig.app.json", "{ // why\n\"a\": [1,], }"),
            (".vscode/settings.json", "/* */ {}"),
            ("a.toml", "[a]\r\nb = 1979-05-27\r\n"),
            ("a.yaml", ""),
            ("a.yml", "a: &x {b: 1}\nc:\n  <<: *x\n  <<: *x\n  b: !reset []\n---\na: [b, b]\n"),
            ("a.yml", "1: a\n'1': b\n? [k]\n: v\n? [k]\n: v\n"),
            ("a.sh", "a=(1 2); [[ $a ]] && cat <<E\nfi\nE\n"),
            ("a.sh", "#!/bin/zsh\nfor x (a b) echo ${(U)x}\n"),
        ] {
            assert_eq!(problem(path, text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn expansions_may_nest_twelve_deep() {
        let nested = |depth| format!("\n: {}{}\n", "${a:-".repeat(depth), "}".repeat(depth));
        assert_eq!(problem("a.sh", nested(12).repeat(2).as_bytes()), None);
        let refusal = problem("a.sh", nested(13).as_bytes()).expect("a problem");
        assert_eq!(refusal.line, Some(2));
        assert!(refusal.message.contains("too deeply"), "{refusal:?}");
    }

    #[test]
    fn a_problem_has_its_line_and_does_not_quote_the_file() {
        for (path, text) in [
            ("a.json", &b"{\n\"SECRET\": 1,}"[..]),
            ("a.json", b"{}\n// SECRET"),
            ("a.json", b"\n\"SECRET\xff\""),
            ("a.jsonc", b"{\nSECRET: 1}"),
            ("a.toml", b"a = 1\nb = SECRET\n"),
            ("a.toml", b"SECRET = 1\nSECRET = 2\n"),
            ("a.yaml", b"a: 1\nb: SECRET: c\n"),
            ("a.yaml", b"SECRET: {a: 1}\n'SECRET': 2\n"),
            ("a.yaml", b"a: 1\nb: *SECRET\n"),
            ("a.sh", b"true\nfi SECRET\n"),
        ] {
            let problem = problem(path, text).unwrap_or_else(|| panic!("{}", text.escape_ascii()));
            assert_eq!(problem.line, Some(2), "{path}: {problem:?}");
            assert!(!problem.message.contains("SECRET"), "{problem:?}");
        }
        for text in ["if true; then", "echo 'a", "echo $(", "case a in"] {
            assert!(problem("a.sh", text.as_bytes()).is_some(), "{text}");
        }
    }
}
