//! Package managers through `pm run`: npm and its relatives.

mod each_tool;
mod project;
mod sparing;

use project::{Project, Tool};
use serde_json::{Value, json};

use crate::support::{BLOCK, Ran, pty::Session, wait_until};

fn npm(dependencies: Value) -> Option<Project> {
    Project::new(Tool::Npm, json!({ "name": "app", "dependencies": dependencies }))
}

fn stages(receipt: &Value) -> Vec<String> {
    let stages = receipt["packages"]["stages"].as_array().unwrap().iter();
    stages.map(|it| format!("{} {}", it["name"], it["coverage"]).replace('"', "")).collect()
}

#[test]
fn an_ordinary_install_is_silent_and_accounted_for() {
    let Some(project) = npm(json!({ "plain": "1.0.0" })) else { return };
    let ran = Ran::of(&mut project.command("pm run --tool npm --receipt r.json")).exits(0);
    assert_eq!((ran.stderr.as_str(), ran.stdout.contains("added 1 package")), ("", true));
    assert!(project.has("node_modules/.bin/plain"));
    project.user.run("receipt verify r.json").exits(0);
    let receipt = project.user.receipt("r.json");
    assert_eq!((&receipt["verdict"], &receipt["operation"]), (&json!("pass"), &json!("pm")));
    assert_eq!(
        stages(&receipt)[..4],
        [
            "resolution delegated",
            "download delegated",
            "installation delegated",
            "scripts mediated"
        ]
    );
    assert_eq!(
        receipt["packages"]["locked"][0]["source"],
        project.registry.url("/plain/-/plain-1.0.0.tgz")
    );
    project.user.run("explain r.json").exits(0).says("download, delegated");
}

#[test]
fn exit_codes_are_the_tools_and_other_commands_pass_through() {
    let manifest =
        json!({ "name": "app", "scripts": { "seven": "exit 7", "inner": "npm i built" } });
    let Some(project) = Project::new(Tool::Npm, manifest) else { return };
    project.run("run seven").exits(7);
    project.run("pkg get name").exits(0).prints("\"app\"\n");
    assert_eq!(project.user.run("receipt list --json").json(), json!([]));
    project.run("install missing").exits(1).says("404");
    project.run("run inner").exits(0).says("Not run");
    assert_eq!(project.ran(), "");
    project.user.run("pm run --tool curl").refuses(2, "no package manager");
}

#[test]
fn local_packages_are_reported_and_their_folders_are_never_removed() {
    for tool in [Tool::Npm, Tool::Npm10] {
        let Some(project) = Project::new(tool, json!({ "name": "app" })) else { return };
        project.package("quiet", json!({ "name": "quiet", "version": "1.0.0" }));
        let ran = project.run("install ./quiet").exits(0).says("quiet@1.0.0 from file:");
        assert_eq!(ran.stderr.lines().count(), 1, "{}", ran.stderr);

        let scripts = json!({ "prepare": "node setup.js", "postinstall": "sh more.sh" });
        project
            .package("local", json!({ "name": "local", "version": "1.0.0", "scripts": scripts }));
        project.user.write("local/more.sh", "true\n");
        project.run("install ./local").exits(0).says("local@1.0.0  prepare: node setup.js");
        project.user.approves("pm approve local").exits(0).says("local/more.sh");

        project.user.write("local/more.sh", "echo changed\n");
        project.run("install").exits(0).says("Not run");
        project.user.write("local/more.sh", BLOCK);
        project.run("install").exits(30);
        project.user.shell("rm node_modules/local").exits(0);
        project.run("install").exits(30).says("removed");
        assert!(!project.has("node_modules/local") && project.has("local/more.sh"));
        assert_eq!(project.ran(), "");
    }
}

#[test]
fn an_approval_is_for_one_version_and_can_be_revoked() {
    let Some(project) = npm(json!({ "built": "1.0.0" })) else { return };
    let user = &project.user;
    user.run("pm approve built").refuses(2, "no recent call");
    let approve = project.run("install").exits(0).suggestion();
    user.run(&approve).refuses(21, "at a terminal");
    user.answers("y", &approve).exits(20);
    // A consent that cannot be recorded is not kept.
    let mut unrecorded = user.at_terminal(&approve);
    let digest = unrecorded.question();
    user.does("chmod 500 .arbitraitor/store/receipts");
    unrecorded.type_line(&digest);
    unrecorded.finish().exits(1);
    user.does("chmod 700 .arbitraitor/store/receipts");
    user.run("pm list").says("No package's scripts are approved");
    user.approves(&approve)
        .exits(0)
        .says("postinstall: node setup.js")
        .says("(gate:package-script)");
    user.run("pm list").exits(0).says("pkg:npm/built@1.0.0");

    project.run("install --ignore-scripts").exits(0);
    assert_eq!(project.ran(), "");
    let receipt = project.recorded("install").exits(0).json();
    assert_eq!(receipt["packages"]["locked"][0]["scripts"]["state"], "ran");
    project.run("install").exits(0).never_says("running");
    project.run("rebuild built").exits(0);
    assert_eq!(project.ran(), "built postinstall\n".repeat(2));

    project.run("install built@2.0.0").exits(0).says("Not run     built@2.0.0");
    let file = format!("approvals/packages/{}", user.list(user.state("approvals/packages"))[0]);
    user.write(
        user.state(&file),
        user.read(user.state(&file))
            .replace("\"pass\"", "\"prompt\"")
            .replace("\"warn\"", "\"prompt\""),
    );
    project.run("install built@1.0.0").exits(32).says("altered");
    user.run("pm revoke built").exits(0);
    user.run("pm revoke built").refuses(2, "are approved");
    project.run("install built@1.0.0").exits(0).says("Not run     built@1.0.0");
    assert_eq!(project.ran().lines().count(), 2);
}

#[test]
fn an_approved_script_cannot_install_past_the_gate_and_its_failure_counts() {
    let Some(project) = npm(json!({ "nesting": "1.0.0", "native": "1.0.0" })) else { return };
    project.run("install").exits(0).says("native@1.0.0  install: node-gyp rebuild");
    project.user.approves("pm approve nesting").exits(0);
    project.run("ci").exits(0).says("Not run     built@1.0.0");
    assert!(project.user.home().join("inner/node_modules/built").exists());
    assert_eq!(project.ran(), "");

    project.run("i failing").exits(0);
    project.user.approves("pm approve failing").exits(0);
    project.run("i").exits(50).says("ended with exit code 7");
}

#[test]
fn no_argument_or_variable_turns_scripts_on_but_a_recorded_bypass() {
    let Some(project) = npm(json!({ "built": "1.0.0" })) else { return };
    for arguments in [
        "i --ignore-scripts=false",
        "i --no-ignore-s",
        "--ignore-scripts false i",
        "it",
        "--odd x i",
    ] {
        project.run(arguments).refuses(30, "cannot be gated");
    }
    let mut command = project.command("wrap npm isntall");
    command.env("npm_config_ignore_scripts", "false").env("NPM_CONFIG_IGNORE-SCRIPTS", "false");
    Ran::of(&mut command).exits(0).says("Not run");
    assert_eq!(project.ran(), "");

    let refused = project.run("rebuild --no-ignore-scripts").exits(30).stderr;
    let id = &refused.split_once("ARBITRAITOR_BYPASS=").unwrap().1[..8];
    let mut command = project.command("pm run --tool npm -- rebuild --no-ignore-scripts");
    Ran::of(command.env("ARBITRAITOR_BYPASS", id)).exits(0);
    assert_eq!(project.ran(), "built postinstall\n");
}

#[test]
fn global_installs_and_other_folders_are_gated_and_exec_is_delegated() {
    let Some(project) = npm(json!({})) else { return };
    project.run("install -g --prefix tools built").exits(0).says("Not run     built@1.0.0");
    project.run("install -g --prefix tools harmful").exits(30).never_says("built@");
    assert_eq!(project.user.list("tools/lib/node_modules"), ["built"]);
    project.run("--prefix other install built").exits(0).says("Not run     built@1.0.0");

    let ran = project.recorded("exec --yes --package built --package plain plain").exits(0);
    assert!(stages(&ran.says("plain\n").json()).contains(&"execution delegated".into()));
    assert_eq!(project.ran(), "");
}

#[test]
fn an_install_is_inspected_wherever_flags_and_settings_send_it() {
    let Some(project) = npm(json!({})) else { return };
    project.run("install --dry-run --no-dry-run harmful").exits(30).says("removed");
    let mut command = project.command("pm run --tool npm -- install --prefix tools harmful");
    Ran::of(command.env("npm_config_location", "global"))
        .exits(30)
        .says("lib/node_modules/harmful");
    project.user.write(".npmrc", "location = global\n");
    project.run("install harmful").refuses(30, "add --global");

    project.user.write(".npmrc", "");
    let scripts = json!({ "prepare": "node setup.js" });
    project.package(".", json!({ "name": "app", "version": "1.0.0", "scripts": scripts }));
    let mut command = project.command("pm run --tool npm -- link");
    let ran = Ran::of(command.env("npm_config_prefix", project.user.path("tools")));
    ran.exits(0).says("app@1.0.0  prepare");
    project.package(".", json!({ "name": "app", "dependencies": { "built": "1.0.0" } }));
    project.run("init -y -w members/one").exits(0).says("Not run     built@1.0.0");
    assert_eq!(project.ran(), "");
}

#[test]
fn a_manifest_hides_no_script_from_the_gate_or_the_person() {
    let Some(project) = npm(json!({ "odd": "file:odd" })) else { return };
    project.package("odd", json!({}));
    let command = format!("echo https://docs.invalid/faq?a;>one {};>two", "a".repeat(5000));
    let write = |more: &str| {
        let scripts = json!({ "postinstall": command });
        let manifest = format!(r#"{{"name":"odd","version":"1.0.0","scripts":{scripts},{more}}}"#);
        project.user.write("odd/package.json", manifest);
    };
    write(r#""description":"\ud83d""#);
    project.run("install").exits(0).says("Not run     odd@1.0.0");
    project.user.approves("pm approve odd").exits(0).says("faq?…;>one").says(";>two");
    write(r#""size":1e999"#);
    project.run("install").exits(21).says("package.json that cannot be read");
}

#[test]
fn the_other_tools_global_installs_are_gated() {
    for (tool, arguments) in
        [(Tool::Pnpm, "add -g"), (Tool::Yarn, "global add"), (Tool::Bun, "add -g")]
    {
        let Some(project) = Project::new(tool, json!({})) else { return };
        let mut command =
            project.command(&format!("pm run --tool {tool:?} -- {arguments} built").to_lowercase());
        let ran = Ran::of(command.env("PNPM_HOME", project.user.home().join("bin")));
        ran.exits(0).says("Not run     built@1.0.0");
        assert_eq!(project.ran(), "");
    }
}

#[test]
fn a_lockfile_is_judged_before_the_tool_runs_and_no_credential_is_recorded() {
    let Some(project) = npm(json!({ "plain": "1.0.0" })) else { return };
    let resolved = "https://me:hunter2@elsewhere.invalid/plain.tgz?token=hunter3";
    let packages = json!({ "node_modules/plain": { "version": "1.0.0", "resolved": resolved } });
    project.user.write(
        "package-lock.json",
        json!({ "lockfileVersion": 3, "packages": packages }).to_string(),
    );
    project.user.configure("[policy.thresholds]\nmedium = \"block\"\n");
    let ran = project.recorded("ci").exits(30).says("node:missing-integrity");
    ran.says("plain@1.0.0 from https://elsewhere.invalid/plain.tgz").never_says("hunter");
    assert_eq!((project.registry.connections(), project.has("node_modules")), (0, false));
}

#[test]
fn a_script_that_cannot_be_inspected_stops_the_install() {
    let Some(project) = npm(json!({ "built": "1.0.0", "plain": "1.0.0" })) else { return };
    project.user.configure("[plugins.wasmtime]\nmax_fuel = 1\n");
    project.run("install").refuses(34, "ran out of fuel");
    project.user.configure("");
    project.user.run("plugin disable shell").exits(0);
    project.run("install").exits(33).says("INCOMPLETE");
    assert!(!project.has("node_modules/built") && project.has("node_modules/plain"));
}

#[test]
fn code_that_the_tool_loads_is_inspected_first() {
    let Some(project) = Project::new(Tool::Pnpm, json!({ "name": "app" })) else { return };
    let reads_a_key = "if (false) require('fs').readFileSync(process.env.HOME + '/.ssh/id_rsa')\n";
    project.user.write(".pnpmfile.cjs", "module.exports = {}\n");
    project.run("install").exits(0).says("cannot be switched off: pnpm-hooks");
    project.user.write(".pnpmfile.cjs", reads_a_key);
    project.run("install").refuses(21, "pnpm-hooks .pnpmfile.cjs");
    Session::start(project.command("pm run --tool pnpm")).approve_all().exits(0);
    project.user.approves("pm approve pnpm-hooks").exits(0);
    project.run("install").exits(0);

    project.run("add built --virtual-store-dir elsewhere --force").exits(0).says("does not look");
    project.run("install --lockfile-dir members").refuses(21, "from other folders");
    assert_eq!(project.ran(), "");
}

#[test]
fn a_request_to_stop_reaches_the_tool() {
    let Some(project) = npm(json!({})) else { return };
    let npm = project.user.home().join("bin/npm");
    std::fs::remove_file(&npm).unwrap();
    let waits = "#!/bin/sh\n[ $1 = --version ] && exit\ntrap 'exit 9' TERM INT\ntrap 'rm waiting' USR1\ntouch waiting\nfor _ in $(seq 600); do sleep 0.1; done\n";
    project.user.write(&npm, waits);
    project.user.shell("chmod +x ~/bin/npm").exits(0);
    for signal in ["TERM", "INT"] {
        let receipt = format!("{signal}.json");
        let child =
            project.command(&format!("pm run --tool npm --receipt {receipt}")).spawn().unwrap();
        wait_until("the tool runs", || project.has("waiting"));
        project.user.shell(&format!("kill -USR1 {}", child.id())).exits(0);
        wait_until("the tool has the signal", || !project.has("waiting"));
        project.user.shell(&format!("kill -{signal} {}", child.id())).exits(0);
        Ran::from(child.wait_with_output().unwrap()).exits(9);
        assert_eq!(project.user.receipt(&receipt)["outcome"]["exit_code"], 9);
    }
}

#[test]
fn a_tree_of_thousands_is_listed_whole() {
    let Some(project) = npm(json!({})) else { return };
    let mut packages = json!({});
    for index in 0..3000 {
        let (name, integrity) = (format!("p{index}"), format!("sha512-{index:088}"));
        let folder = project.user.path(format!("node_modules/{name}"));
        std::fs::create_dir_all(&folder).unwrap();
        let next = format!("p{}", index + 1);
        let manifest = json!({ "name": name, "version": "1.0.0", "dependencies": { next: "1" } });
        std::fs::write(folder.join("package.json"), manifest.to_string()).unwrap();
        packages[format!("node_modules/{name}")] =
            json!({ "version": "1.0.0", "integrity": integrity });
    }
    project.user.write("package-lock.json", json!({ "packages": packages }).to_string());
    project.user.write("node_modules/p2999/binding.gyp", "{}");
    project.user.shell("ln -sf /bin/true ~/bin/npm").exits(0);
    let receipt = project.recorded("ci").exits(0).says("Not run     p2999@1.0.0").json();
    assert_eq!(receipt["packages"]["locked"].as_array().unwrap().len(), 3000);
}

#[test]
fn a_locked_version_that_a_feed_confirms_is_withdrawn_before_its_scripts_run() {
    let Some(project) = npm(json!({ "above": "1.0.0" })) else { return };
    project.user.subscribes("");
    project.user.lists(&["pkg:npm/built@2.0.0"]);
    project.run("install").exits(0);
    project.user.shell("rm -r node_modules package-lock.json").exits(0);
    project.user.lists(&["pkg:npm/built@1.0.0"]);
    let receipt = project.recorded("install").exits(31).says("ours lists pkg:npm/built").json();
    assert_eq!(receipt["deciding_rule"], "gate:malicious");
    assert!(!project.has("node_modules/built") && project.ran().is_empty());

    project.user.lists(&[&project.registry.url("/built/-/built-1.0.0.tgz")]);
    project.run("install").exits(31);
}

#[test]
fn a_confirmed_package_is_not_run_or_left_behind_and_can_be_removed() {
    let Some(project) = npm(json!({ "plain": "1.0.0" })) else { return };
    project.user.subscribes("");
    project.user.lists(&["pkg:npm/plain@1.0.0"]);
    project.run("exec --yes plain@1.0.0").refuses(31, "ours lists pkg:npm/plain");
    project.run("install").exits(31);
    assert!(!project.has("node_modules/plain"));

    project.user.lists(&["other.invalid"]);
    project.run("install").exits(0);
    project.user.lists(&["pkg:npm/plain@1.0.0"]);
    project.run("ci").exits(31);
    project.run("uninstall plain").exits(0);
    assert!(!project.has("node_modules/plain"));
}
