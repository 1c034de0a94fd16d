//! Checking and testing a policy, the examples that ship, and the schemas.

use std::fs;

use serde_json::json;

use crate::support::*;

const EXAMPLES: [&str; 3] = ["laptop", "ci", "fleet"];

fn with_examples() -> User {
    let user = User::new();
    for name in EXAMPLES.iter().flat_map(|it| [format!("{it}.toml"), format!("{it}.cases.toml")]) {
        user.write(&name, fs::read(checkout(&format!("docs/examples/{name}"))).unwrap());
    }
    user
}

fn with_rules(user: &User, rules: &[&str]) {
    let rule = |(at, rule)| format!("[[rules]]\nid = 'r{at}'\naction = 'block'\n{rule}\n");
    let rules: String = rules.iter().enumerate().map(rule).collect();
    user.write("p.toml", format!("version = 1\n{rules}"));
}

#[test]
fn a_mistake_in_a_policy_is_refused_with_its_line() {
    let user = User::new();
    for (rule, cause) in [
        ("when.catgory = 'network'", "`category`"),
        ("when.category = 'netwrk'", "`network`"),
        ("when.finding = 'shell:startup-edt'", "`shell:startup-edit`"),
        ("unless.finding = ['shell:*', 'nothing:*']", "no plugin here reports `nothing:*`"),
        ("when.larger_than = '10 parsecs'", "larger_than"),
        ("when.larger_than = -1", "larger_than"),
    ] {
        with_rules(&user, &[rule]);
        user.run("policy p.toml").refuses(2, "p.toml, line 5").says(cause);
    }
    with_rules(&user, &["when.finding = ['shell:startup-*', 'yara:Our_Own_Rule']"]);
    user.run("policy p.toml").exits(0);
}

#[test]
fn a_rule_that_can_never_decide_is_warned_of() {
    let user = User::new();
    let warnings = |rules: &[&str]| {
        with_rules(&user, rules);
        user.run("policy p.toml --json").exits(0).json()["warnings"].take()
    };
    let (wide, narrow) = ("when.host = '*.example.com'", "when.host = 'a.example.com'");
    assert_eq!(warnings(&[narrow, wide]), json!([]));
    assert_eq!(warnings(&[&format!("{wide}\nunless.pinned = true"), narrow]), json!([]));
    assert_eq!(
        warnings(&[wide, narrow]),
        json!([
            "p.toml, line 7: the rule `r1` is unreachable: `r0` comes first, and matches all that it does"
        ])
    );
    user.run("policy p.toml").exits(0).says("`r1` is unreachable");
    for idle in [
        "when = { severity = 'low', min_severity = 'high' }",
        "when = { source = 'file', host = 'example.com' }",
        "when.category = 'network'\nunless.category = ['network', 'malware']",
    ] {
        assert_eq!(warnings(&[idle]).as_array().unwrap().len(), 1, "{idle}");
    }
}

#[test]
fn the_examples_pass_their_cases_however_they_are_saved() {
    let user = with_examples();
    for name in EXAMPLES {
        let digest = |file: &str| user.run(&format!("policy {file} --json")).exits(0).json();
        let clean = digest(&format!("{name}.toml"));
        assert_eq!(clean["warnings"], json!([]));
        user.run(&format!("policy test {name}.toml")).exits(0).says(", 0 failed");

        for file in [format!("{name}.toml"), format!("{name}.cases.toml")] {
            let text = user.read(&file).replace('\n', "\r\n").replace("\"block\"", "\"BLOCK\"");
            let text = text.replace("min_severity", "Min-Severity").replace("expect", "Expect");
            let text =
                text.replace("startup-edit", "Startup_Edit").replace("minisign:", "Minisign:");
            let text = text.replace("get.example.com", "GET.example.com.");
            user.write(format!("windows-{file}"), format!("\u{feff}{text}"));
        }
        assert_eq!(digest(&format!("windows-{name}.toml")), clean);
        user.run(&format!("policy test windows-{name}.toml")).exits(0);
    }
    for floor in ["system", "organisation"] {
        user.run(&format!("config check fleet.toml --as {floor}")).exits(0);
    }
}

#[test]
fn a_case_gives_the_verdict_that_the_gate_does() {
    let user = with_examples();
    let mut cases = String::new();
    let scans = [PASS, WARN, PROMPT, BLOCK].map(|script| {
        cases += &format!("[[cases]]\nname = 'a'\nscript = {script:?}\nexpect = 'pass'\n");
        user.pipe(script, "scan - --json --policy ci.toml").json()
    });
    user.write("cases.toml", cases);
    let outcomes = user.run("policy test ci.toml cases.toml --json").exits(1).json();
    for (at, scan) in scans.iter().enumerate() {
        assert_eq!(outcomes[at]["verdict"], scan["verdict"]);
        assert_eq!(outcomes[at]["deciding_rule"], scan["deciding_rule"]);
        assert_eq!(outcomes[at]["passed"], at == 0);
    }
    user.run("policy test ci.toml cases.toml")
        .says("cases.toml, line 5 expects pass")
        .says("4 cases, 3 failed");
}

#[test]
fn cases_that_prove_nothing_do_not_pass() {
    let user = with_examples();
    let case = "[[cases]]\nname = 'a'\nexpect = 'pass'\n";
    for (text, code, cause) in [
        (String::new(), 2, "cases"),
        ("cases = []".into(), 2, "is empty"),
        (format!("{case}hots = 'example.com'"), 2, "line 4"),
        (format!("{case}file = 'gone.sh'"), 2, "gone.sh"),
        (
            format!(
                "{case}findings = [{{ id = 'shell:nope', severity = 'low', category = 'network' }}]"
            ),
            2,
            "`shell:nope`",
        ),
        (format!("{case}rule = 'another'"), 1, "expects pass by `another`"),
    ] {
        user.write("cases.toml", text);
        user.run("policy test ci.toml cases.toml").exits(code).says(cause);
    }
}

#[test]
fn a_receipt_explains_its_deciding_rule_after_the_policy_has_gone() {
    let user = with_examples();
    with_rules(&user, &["when = { category = 'persistence', source = 'stdin' }"]);
    user.pipe(WARN, "scan - --policy p.toml --receipt r.json").exits(30);
    fs::remove_file(user.path("p.toml")).unwrap();
    user.run("explain r.json").says("Decided by  r0").says("p.toml, line 3").says("stdin");
}

#[test]
fn the_published_schemas_are_the_binarys_own() {
    for name in ["config", "policy", "receipt"] {
        let path = checkout(&format!("docs/schemas/{name}.json"));
        let schema = User::new().run(&format!("{name} schema")).exits(0).stdout;
        if std::env::var_os("UPDATE_MANUAL").is_some() {
            fs::write(&path, &schema).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == schema, "run again with UPDATE_MANUAL=1");
    }
}

#[test]
fn real_files_fit_the_schemas_and_wrong_ones_do_not() {
    if !has_python_packages("jsonschema") || !can_contain() {
        return;
    }
    let (user, server) = (with_examples(), serving(WARN));
    let fits = |schema: &str, files: Vec<String>| {
        let mut python = std::process::Command::new("python3");
        python.arg(checkout("conformance/fits_schema.py"));
        python.arg(checkout(&format!("docs/schemas/{schema}.json")));
        Ran::of(python.args(files.iter().map(|file| user.path(file))))
    };
    let saved = |texts: Vec<String>| {
        let save = |(at, text)| user.write(format!("{at}.toml"), text).display().to_string();
        texts.into_iter().enumerate().map(save).collect::<Vec<_>>()
    };
    let mut policies = crate::manual::blocks("docs/policy.md", "toml");
    policies.retain(|it| it.starts_with("version"));
    fits("policy", [saved(policies), EXAMPLES.map(|it| format!("{it}.toml")).into()].concat())
        .exits(0);
    let configurations = crate::manual::configurations().into_iter().map(|block| block.text);
    fits("config", saved(configurations.collect())).exits(0);
    for (schema, wrong) in [
        ("policy", ["version = 1\nrule = []", "version = 1\nthresholds.high = 'ask'"]),
        ("config", ["fetch.timeot = 1", "fetch.allow_http = 3"]),
    ] {
        fits(schema, saved(wrong.map(Into::into).into())).exits(1).says("0.toml").says("1.toml");
    }

    user.configure(LOOPBACK);
    user.write("a.sh", "#!/bin/sh\necho a > ~/made\n");
    user.run(&format!("inspect {}", server.url("/"))).exits(10);
    user.pipe(BLOCK, "fetch - --policy ci.toml").exits(30);
    user.pipe(archive::tar_gz("a.sh", WARN.as_bytes()), "scan -").exits(0);
    user.run("scan gone.sh");
    user.run("run a.sh").exits(0);
    user.answers("y", "install a.sh").exits(0);
    let folder = user.state("store/receipts");
    let receipts = user.list(&folder).into_iter().map(|it| folder.join(it).display().to_string());
    let receipts: Vec<_> = receipts.collect();
    assert!(receipts.len() >= 5);
    user.write("wrong.json", user.read(&receipts[0]).replace("\"warn\"", "\"fine\""));
    fits("receipt", receipts).exits(0);
    fits("receipt", vec!["wrong.json".into()]).exits(1);
}

#[test]
fn every_key_of_the_schema_is_in_the_manual() {
    let pages = fs::read_dir(checkout("docs")).unwrap().map(|entry| entry.unwrap().path());
    let manual: String = pages.filter_map(|path| fs::read_to_string(path).ok()).collect();
    let mut tables = vec![User::new().run("config schema").json()];
    while let Some(table) = tables.pop() {
        for (key, schema) in table["properties"].as_object().into_iter().flatten() {
            // Those of `[[trust]]` are the provenance flags.
            let flag = format!("--{}", key.replace('_', "-"));
            assert!(manual.contains(key) || manual.contains(&flag), "`{key}` is not in the manual");
            tables.extend(
                [schema, &schema["items"], &schema["additionalProperties"]].map(Clone::clone),
            );
        }
    }
}
