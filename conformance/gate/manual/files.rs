//! Each TOML sample loads in the program that it is for, and each JSON sample is like the real thing.

use std::fs;

use serde_json::Value;

use super::pages::{self, Block, blocks};
use crate::{
    compatibility::{command_line::Parser, machine::Machine, samples},
    support::*,
};

/// The pages whose TOML is for something else than the gate's configuration.
const OTHER_FILES: [&str; 4] =
    ["docs/policy.md", "docs/authors.md", "docs/curators.md", "docs/subprocess.md"];

/// Every sample of configuration.
pub fn configurations() -> Vec<Block> {
    let mut all = pages::every(&["toml"]);
    all.retain(|block| !OTHER_FILES.contains(&&*block.page));
    all
}

#[test]
fn every_configuration_loads() {
    let user = User::new();
    for Block { page, text, .. } in configurations() {
        let layer = match &*page {
            _ if text.starts_with("# .arbitraitor.toml") => "project",
            "docs/organisations.md" => "system",
            _ => "user",
        };
        user.write("sample.toml", &text);
        user.run(&format!("config check sample.toml --as {layer}")).exits(0);
    }
}

#[test]
fn the_list_of_keys_gives_their_defaults() {
    let values = |user: User| {
        let shown = user.run("config show --json").exits(0).stdout;
        let shown = shown.replace(&user.home().display().to_string(), "~");
        let rows: Vec<Value> = serde_json::from_str(&shown).unwrap();
        Vec::from_iter(rows.iter().map(|row| format!("{} = {}", row["key"], row["value"])))
    };
    let defaults = values(User::new());
    assert!(defaults.len() > 50, "{defaults:?}");
    let listed = values(User::with_config(&blocks("docs/configuration.md", "toml")[0]));
    let others: Vec<_> =
        listed.iter().filter(|it| !defaults.contains(it) && !it.ends_with("[]")).collect();
    assert!(others.is_empty(), "{others:#?}");
}

#[test]
fn every_policy_loads_and_passes_its_case() {
    let user = User::new();
    for policy in blocks("docs/policy.md", "toml") {
        if policy.starts_with("[[cases]]") {
            user.write("policy.cases.toml", policy);
            user.run("policy test policy.toml").exits(0);
        } else {
            user.write("policy.toml", policy);
            user.run("policy policy.toml").exits(0).never_says("unreachable");
        }
    }
}

#[test]
fn the_files_of_authors_and_curators_load() {
    let Some(machine) = Machine::with(samples().last().unwrap()) else { return };
    let with = |text: &str, script: &str| {
        machine.does(&format!("sample() {{ cat <<'END'\n{text}END\n}}\n{script}"))
    };
    for text in blocks("docs/curators.md", "toml") {
        let script = r#"cd $(mktemp -d)
            printf 'name = "a"\nlifetime = "1 day"\nsigners = ["%s"]\n' ~/test-only.pub >set.toml
            sample >>set.toml; cargo-arbitraitor arbitraitor pack"#;
        with(&text, script).says("Packed version 1");
    }
    for text in blocks("docs/authors.md", "toml") {
        let script = "cd kept/plugin; sample >cases.toml
            mkdir -p samples; cp ~/site/pass.sh samples/install.sh
            cargo-arbitraitor arbitraitor test --component plugin.wasm";
        with(&text.replace("no-telemetry:marker", "kept:mark"), script).says("reports home");
    }
    for text in blocks("docs/subprocess.md", "toml") {
        let script = "mkdir -p .arbitraitor/plugins/native; cd .arbitraitor/plugins/native
            { sed s/kept/native/g ~/kept/plugin/plugin.toml; sample; } >plugin.toml
            arbitraitor plugin discover";
        with(&text.replace("/usr/local/bin/my-scanner", "/usr/bin/true"), script)
            .says("MY_SCANNER_MODE");
    }
}

fn has_fields_of(real: &Value, sample: &Value) -> bool {
    match sample {
        Value::Object(members) => members.iter().all(|(name, sample)| {
            name == "…" || real.get(name).is_some_and(|real| has_fields_of(real, sample))
        }),
        Value::Array(items) => items.iter().all(|item| has_fields_of(&real[0], item)),
        _ => true,
    }
}

#[test]
fn every_json_sample_has_only_real_fields() {
    let replies = samples().pop().unwrap().join("replies");
    for Block { page, text, .. } in pages::every(&["json"]) {
        let sample: Value = serde_json::from_str(&text).expect(&page);
        let reply = match &*page {
            "docs/community.md" => "api-feed.json",
            "docs/doctor.md" => "doctor.json",
            "docs/formats.md" => "receipt-show.json",
            "docs/agents.md" => {
                let words = sample["mcpServers"]["arbitraitor"]["args"].as_array().unwrap();
                Parser::new().takes(&String::from_iter(words.iter().map(|it| format!("{it} "))));
                continue;
            }
            _ => panic!("say what the JSON of {page} is a sample of"),
        };
        let real = serde_json::from_slice(&fs::read(replies.join(reply)).unwrap()).unwrap();
        assert!(has_fields_of(&real, &sample), "{page}");
    }
}
