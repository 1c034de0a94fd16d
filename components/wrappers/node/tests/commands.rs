//! Which command lines are gated, and that no install leaves scripts on.

use arbitraitor_sdk::wrapper::{File, Invocation, Plan, Translation, Wrapper as _};
use arbitraitor_wrapper_node::Node;
use proptest::prelude::*;

/// The first plan of `line`, in a project with these files. `None` if it passes through.
fn plan(line: &str, files: &[(&str, &str)]) -> Option<Plan> {
    let words: Vec<_> = line.split_whitespace().collect();
    let (tool, version) = match words[0] {
        "berry" => ("yarn", "4.0.0"),
        "yarn" => ("yarn", "1.22.0"),
        tool => (tool, "11.0.0"),
    };
    let mut invocation = Invocation::new(tool, &words[1..]);
    let told = [
        ("folder", "/app"),
        ("folder", "/"),
        ("version", version),
        ("done", "folder"),
        ("done", "global"),
    ];
    invocation.variables =
        told.map(|(name, value)| (format!("arbitraitor:{name}"), value.into())).into();
    loop {
        match Node::translate(&invocation).expect("it never fails") {
            Translation::PassThrough => return None,
            Translation::Plan(plan) => return Some(plan),
            Translation::Needs(paths) => invocation.files.extend(paths.into_iter().map(|path| {
                let file = files.iter().find(|(name, _)| path == format!("/app/{name}"));
                File { bytes: file.map(|(_, text)| text.as_bytes().into()), path }
            })),
        }
    }
}

fn outcome(line: &str) -> String {
    match plan(line, &[]) {
        None => "passes".into(),
        Some(plan) if !plan.unmodelled.is_empty() => "refused".into(),
        Some(plan) => plan.delegate.unwrap_or_default().join(" "),
    }
}

fn findings(line: &str, files: &[(&str, &str)]) -> Vec<String> {
    let findings = plan(line, files).expect("it is gated").findings.into_iter();
    findings.map(|found| format!("{} {}", found.id, found.description)).collect()
}

#[test]
fn each_command_line_is_gated_refused_or_passed_through() {
    for (line, expected) in [
        ("npm i -D left", "--ignore-scripts=true i -D left"),
        ("npm --loglevel warn dedu", "--ignore-scripts=true --loglevel warn dedu"),
        ("npm cleanInstall", "--ignore-scripts=true cleanInstall"),
        ("npm --global false install", "--ignore-scripts=true --global false install"),
        ("npm audit fix", "--ignore-scripts=true audit fix"),
        ("npm create app -- --git", "--ignore-scripts=true create app -- --git"),
        ("npm audit", "passes"),
        ("npm init -y", "passes"),
        ("npm c get install", "passes"),
        ("npm --odd view left", "passes"),
        ("npm --odd view install", "refused"),
        ("npm i --ignore-scripts false", "refused"),
        ("npm i -no-ig", "refused"),
        ("npm i --git=./x", "refused"),
        ("npm pack github:a/b", "refused"),
        ("npm pack a/b", "refused"),
        ("npm pack --pack-destination a/b", "passes"),
        ("npm diff --diff=git+file:///a --diff=b", "refused"),
        ("npm init -y -w a", "--ignore-scripts=true init -y -w a"),
        ("npm edit left", "--ignore-scripts=true edit left"),
        ("npm audit --odd 3 fix", "--ignore-scripts=true audit --odd 3 fix"),
        ("npm --no-otp word install", "refused"),
        ("npm --no-fund install", "--ignore-scripts=true --no-fund install"),
        ("npm i -g --no-global left", "refused"),
        ("pnpm recursive --odd 1 install", "refused"),
        ("yarn global --odd a add b", "refused"),
        ("yarn --odd a global add b", "refused"),
        ("yarn workspace --odd a b add c", "refused"),
        ("bun pm --odd a trust left", "refused"),
        ("pnpm -r --filter a add b", "--config.ignore-scripts=true -r --filter a add b"),
        ("pnpm m i", "--config.ignore-scripts=true m i"),
        ("pnpm i --config.ignoreScripts=false", "refused"),
        ("pnpm add --allow-build=a a", "refused"),
        ("pnpm exec tsc", "passes"),
        ("yarn --frozen-lockfile", "--ignore-scripts --frozen-lockfile"),
        ("yarn workspace a add b", "workspace a add --ignore-scripts b"),
        ("yarn link", "passes"),
        ("yarn build", "passes"),
        ("berry --immutable", "install --mode=skip-build --immutable"),
        ("berry up a", "up --mode=skip-build a"),
        ("berry install --mode", "refused"),
        ("berry workspaces focus", "refused"),
        ("berry workspaces foreach -A install", "refused"),
        ("berry workspaces foreach -A run install", "passes"),
        ("berry workspaces list", "passes"),
        ("bun a left", "a --ignore-scripts left"),
        ("bun add --trust left", "refused"),
        ("bun pm trust left", "refused"),
        ("bun --cwd add left", "refused"),
        ("bun index.ts", "passes"),
    ] {
        assert_eq!(outcome(line), expected, "{line}");
    }
}

#[test]
fn a_lockfiles_sources_are_checked_against_the_configured_registries() {
    let lock = r#"{ "lockfileVersion": 1, "dependencies": {
        "a": { "version": "1.0.0", "integrity": "sha512-a", "resolved": "https://own.invalid/a/-/a-1.0.0.tgz",
            "dependencies": { "b": { "version": "1.0.0", "bundled": true } } },
        "c": { "version": "1.0.0", "integrity": "sha512-c", "resolved": "https://own.invalid/x/-/x-1.0.0.tgz" },
        "d": { "version": "1.0.0", "resolved": "https://own.invalid/d/-/d-1.0.0.tgz" } } }"#;
    assert_eq!(
        findings(
            "npm ci",
            &[("package-lock.json", lock), (".npmrc", "registry=https://own.invalid/")]
        ),
        [
            "node:non-registry-source c@1.0.0 from https://own.invalid/x/-/x-1.0.0.tgz",
            "node:missing-integrity d@1.0.0",
        ]
    );
    assert_eq!(findings("npm ci", &[("package-lock.json", lock)]).len(), 4);
    for (line, file) in [("npm ci", "package-lock.json"), ("bun i", "bun.lockb")] {
        assert!(findings(line, &[(file, "<<<<<<<")])[0].starts_with("node:unreadable-lockfile"));
    }
}

#[test]
fn code_that_settings_name_is_listed_to_be_inspected() {
    for (line, file, text, code) in [
        ("yarn", ".yarnrc", "yarn-path \"./own.js\"", "/app/own.js"),
        ("yarn", ".yarnrc.yml", "yarnPath: .yarn/own.cjs", "/app/.yarn/own.cjs"),
        ("berry", ".yarnrc.yml", "plugins:\n  - path: more.cjs\n", "/app/more.cjs"),
        ("pnpm i", ".npmrc", "pnpmfile = ../hooks.cjs", "/hooks.cjs"),
        ("pnpm i", "pnpm-workspace.yaml", "pnpmfile: [hooks.cjs]", "/app/hooks.cjs"),
    ] {
        let dependencies = plan(line, &[(file, text)]).expect("it is gated").dependencies;
        assert!(dependencies[0].details.contains(&("maybe-file".into(), code.into())), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_install_among_any_flags_is_refused_or_has_scripts_off(
        tool in "npm|pnpm|yarn|berry|bun",
        before in "((--[a-z]{6}|--tag|--registry)(=x| x)? |--silent |-g |--no-ignore-scripts ){0,3}",
        after in "( (-{1,3}[a-zé=.-]{0,8}|false|--ignore-scripts|--mode|[a-z@/:#.]{1,9})){0,5}",
    ) {
        // A flag that is known to take a value, and has none, takes the subcommand for it.
        prop_assume!(!before.ends_with("--tag ") && !before.ends_with("--registry "));
        let outcome = outcome(&format!("{tool} {before}install{after}"));
        let words: Vec<_> = outcome.split(' ').take_while(|word| *word != "--").collect();
        let is_off = words.iter().any(|word| word.ends_with("ignore-scripts=true"))
            || words.windows(2).any(|it| it == ["install", "--ignore-scripts"] || it == ["install", "--mode=skip-build"]);
        prop_assert!(outcome == "refused" || is_off && !words.contains(&"--no-ignore-scripts"), "{outcome}");
    }
}

#[test]
fn a_lockfile_that_is_no_table_is_reported() {
    for text in ["text", "[a]", "1"] {
        let plan = plan("pnpm install", &[("pnpm-lock.yaml", text)]).expect("a plan");
        assert!(plan.findings.iter().any(|it| it.id == "node:unreadable-lockfile"), "{text}");
    }
}
