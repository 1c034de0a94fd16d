//! The action's script, started as a runner starts it, against a release on loopback.

use std::fs;

use arbitraitor_core::Digest;

use super::{PROGRAMS, released};
use crate::support::*;

/// A job's machine, and a site that serves the gate and some scripts.
struct Runner {
    user: User,
    site: Server,
    gate: Digest,
}

impl Runner {
    fn new(tarball: Vec<u8>) -> Self {
        let (user, gate) = (User::new(), Digest::of(&tarball));
        let site = Server::tls(move |request, out| match request.path() {
            "/gate.tar.gz" => server::ok(out, &tarball),
            "/pass" => server::ok(out, PASS),
            "/prompt" => server::ok(out, PROMPT),
            "/block" => server::ok(out, BLOCK),
            _ => server::reply(out, 404, &[], "not here"),
        });
        user.trusts(&site, "");
        user.write("../run", fs::read(checkout(".github/action/run")).unwrap());
        Self { user, site, gate }
    }

    /// With a tarball that only links to the gate, which is far quicker to serve.
    fn quick() -> Self {
        let pack = "mkdir -p a/bin; ln -s \"$(command -v arbitraitor)\" a/bin; tar -cz a";
        Self::new(User::new().does(pack).bytes)
    }

    /// Runs the step with the variables that action.yml makes of these inputs.
    fn step(&self, command: &str, script: &str, inputs: &[(&str, &str)]) -> Ran {
        let [url, source] = ["/gate.tar.gz", script].map(|path| self.site.origin() + path);
        let gate = self.gate.hex();
        let usual = [
            ("gate-url", &*url),
            ("gate-sha256", &gate),
            ("command", command),
            ("source", &source),
        ];
        let mut step = self.user.program("bash");
        step.arg("../run").env("RUNNER_TEMP", self.user.home());
        step.env("CURL_CA_BUNDLE", self.user.path("../ca.pem"));
        step.env("GITHUB_OUTPUT", self.user.write("../outputs", ""));
        step.env("GITHUB_PATH", self.user.write("../path", ""));
        for line in fs::read_to_string(checkout(".github/action/action.yml")).unwrap().lines() {
            if let Some((variable, name)) = line.trim().split_once(": ${{ inputs.") {
                assert!(variable.starts_with("INPUT_"), "an input outside `env`: {line}");
                let name = name.trim_end_matches(" }}");
                let given = inputs.iter().chain(&usual).find(|input| input.0 == name);
                step.env(variable, given.map_or("", |input| input.1));
            }
        }
        Ran::of(&mut step)
    }

    fn output(&self, name: &str) -> String {
        let outputs = self.user.read("../outputs");
        outputs.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).unwrap().into()
    }
}

#[test]
fn it_gets_the_release_and_runs_a_pinned_script() {
    if !can_contain() || !has_programs(PROGRAMS) {
        return;
    }
    let runner = Runner::new(fs::read(released(".tar.gz")).unwrap());
    let inputs =
        [("sha256", &*Digest::of(PASS).hex()), ("arguments", "two  words\r\n\n$(echo x) *\n")];
    let ran = runner.step("run", "/pass", &inputs).exits(0);

    let (first, rest) = ran.stdout.split_once('\n').unwrap();
    let resume = format!("\n::{}::\n", first.strip_prefix("::stop-commands::").unwrap());
    assert!(rest.strip_suffix(&resume).unwrap().contains("ran two  words $(echo x) *\n"), "{rest}");
    assert_eq!(runner.output("exit-code"), "0");
    let verify =
        format!("\"$(cat ../path)/arbitraitor\" receipt verify {}", runner.output("receipt"));
    runner.user.shell(&verify).exits(0);
}

#[test]
fn it_uses_no_gate_but_the_pinned_one() {
    if !has_programs("curl") {
        return;
    }
    let runner = Runner::quick();
    let (other, missing) = (Digest::of("other").hex(), runner.site.origin() + "/missing");
    let plain = runner.site.origin().replace("https", "http");
    for (input, code, cause) in [
        (("gate-sha256", &*other), 32, &*runner.gate.hex()),
        (("gate-sha256", ""), 2, "64 hex digits"),
        (("gate-url", &missing), 40, "could not be retrieved"),
        (("gate-url", &plain), 2, "https address"),
        (("command", "approve"), 2, "command must be"),
        (("command", "run"), 2, "sha256 or approval"),
        (("source", "--help"), 2, "source must be"),
    ] {
        runner.step("inspect", "/pass", &[input]).exits(code).says(cause);
        assert_eq!(runner.user.read("../path"), "");
    }
    runner.user.does("! ls arbitraitor.*/bin");
    assert!(!runner.site.log().contains(&"GET /pass".into()));
}

#[test]
fn the_step_ends_as_the_gate_does() {
    if !has_programs("curl") {
        return;
    }
    let runner = Runner::quick();
    runner.step("inspect", "/block", &[("options", "--format\njson")]).exits(30).says("\"block\"");
    assert_eq!(runner.output("exit-code"), "30");

    let pin = ("sha256", &*Digest::of(PASS).hex());
    runner.step("fetch", "/pass", &[pin]).exits(2).says("needs output");
    runner.step("fetch", "/prompt", &[pin, ("output", "a b.sh")]).exits(32);
    assert!(runner.user.list("").is_empty());
    runner.step("fetch", "/pass", &[pin, ("output", "a b.sh")]).exits(0);
    assert_eq!(runner.user.read("a b.sh"), PASS);
}

#[test]
fn a_standing_grant_stands_in_for_the_person() {
    if !can_contain() || !has_programs("curl") {
        return;
    }
    let (runner, issuer) = (Runner::quick(), User::new());
    runner.step("run", "/prompt", &[("sha256", &Digest::of(PROMPT).hex())]).exits(21);

    issuer.approval_for(PROMPT, "--standing --expires 30d -- ci");
    runner.user.write("grant.json", issuer.read("ok.json"));
    let (usual, key) = (runner.user.state("config.toml"), issuer.run("receipt key").stdout);
    let trust = format!("{}[approval]\ntrusted_keys = [{:?}]", runner.user.read(usual), key.trim());
    runner.user.write("ci.toml", trust);
    let inputs = [("approval", "grant.json"), ("arguments", "ci"), ("config", "ci.toml")];
    runner.step("run", "/prompt", &inputs[..2]).exits(32).says("not trusted here");
    runner.step("run", "/prompt", &inputs).exits(0).says("ran ci\n");
}

#[test]
fn it_installs_what_policy_lets_through() {
    if !can_contain() || !has_programs("curl") {
        return;
    }
    let runner = Runner::quick();
    let script = fs::read(checkout("fixtures/installers/greet.sh")).unwrap();
    let inputs = [("source", "greet.sh"), ("sha256", &Digest::of(&script).hex())];
    runner.user.write("greet.sh", script);
    runner.step("install", "", &inputs).exits(21);
    runner.user.configure("[policy.gates]\nadd_files = true");
    runner.step("install", "", &inputs).exits(0);
    runner.user.does(".local/bin/greet").prints("Greetings.\n");
}
