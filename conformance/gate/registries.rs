//! Adding registries, and installing and switching their plugins.

use std::{
    fs,
    io::{self, BufRead as _, BufReader},
    process::{Child, Command, Stdio},
    thread,
};

use arbitraitor_registry::{Clock, Location, Set, SetKey, Trust, publish::Signer};
use serde_json::{Value, json};

use crate::support::{curator::Curator, plugins::*, *};

#[test]
fn a_plugin_is_found_installed_switched_and_removed() {
    let (user, curator) = (User::new(), Curator::new());
    user.run("registry list").exits(0).says("No registry");
    user.run(&curator.add_as("acme")).exits(0).says(&curator.key());
    user.run("plugin search TEST").exits(0).says("probe").says("available");
    user.run("plugin search nothing").exits(0).never_says("probe");
    user.run("plugin inspect acme/probe").exits(0).says("plugin install acme/probe");
    user.run("plugin install prob").refuses(2, "probe");

    let installed = user.run("plugin install probe").exits(0).says(&curator.key());
    let installed = installed.says("detector").says("application/x-shellscript");
    user.scan().exits(0);
    assert_eq!(
        installed.stdout.lines().last(),
        Some("Next        arbitraitor plugin enable probe")
    );
    user.run("plugin enable probe").exits(0);
    user.scan().exits(30).says("first");
    user.run("explain probe:found").exits(0).says("It was found.");

    // A fleet's script runs again and again.
    let state = user.installed_state();
    user.run(&curator.add_as("acme")).exits(0);
    user.take_probe();
    assert_eq!(user.installed_state(), state);

    user.run("plugin disable probe").exits(0);
    user.scan().exits(0);
    user.run("plugin enable probe").exits(0);
    user.run("plugin remove probe").exits(0);
    user.scan().exits(0);
    user.take_probe();
    user.run("registry remove acme").exits(0).says("`probe`");
    user.scan().exits(0);
    user.run("registry remove acme").refuses(2, "no registry");
    user.run("plugin remove shell").refuses(2, "plugin disable shell");
}

#[test]
fn every_command_names_the_world_in_json() {
    let (user, curator) = (User::new(), Curator::new());
    let trust = format!("plugin trust {}", curator.key());
    for (command, list) in [
        (&*curator.add_as("acme"), "/offers"),
        ("plugin search", ""),
        ("plugin install probe", ""),
        ("plugin enable probe", ""),
        ("plugin list", ""),
        ("plugin update --all", ""),
        ("plugin doctor", ""),
        (&trust, "/plugins"),
        ("registry list", "/0/plugins"),
        ("plugin disable probe", ""),
        ("plugin remove probe", ""),
        ("plugin install acme/probe", ""),
        ("registry remove acme", "/plugins"),
    ] {
        let value = user.run(&format!("{command} --json")).exits(0).json();
        let mut plugins = value.pointer(list).and_then(Value::as_array).unwrap().iter();
        let probe = plugins.find(|plugin| plugin["name"] == "probe");
        assert_eq!(probe.map(|probe| &probe["world"]), Some(&json!("detector")), "{command}");
    }
}

#[test]
fn only_a_change_to_the_active_plugins_invalidates_an_approval() {
    if !can_isolate() {
        return;
    }
    let (user, mut curator) = (User::new(), Curator::new());
    curator.put("idle", detector("", "", ""), json!({ "required": true }));
    curator.publish();
    user.approval_for(PASS, "--standing --expires 1d");
    user.run(&curator.add_as("acme")).exits(0);
    user.run("plugin install idle").exits(0);
    user.run("execute ok.json").exits(0);
    user.run("plugin enable idle").exits(0);
    user.run("execute ok.json").exits(32).never_says("ran");

    fs::remove_file(user.path("ok.json")).unwrap();
    fs::remove_file(user.path("seen.json")).unwrap();
    user.approval_for(PASS, "--standing --expires 1d");
    curator.publish();
    user.run("plugin update").exits(0).says("current");
    user.run("execute ok.json").exits(0);
    curator.put("idle", detector("", "", "nop"), json!({ "required": true }));
    curator.publish();
    user.run("plugin update").exits(0).says("updated");
    user.run("execute ok.json").exits(32);
}

#[test]
fn a_required_plugin_is_never_skipped_silently() {
    let user = User::new();
    user.run("plugin disable shell").exits(0).says("`shell` is required");
    user.scan().exits(33).says("plugin enable");
    user.run("plugin enable shell").exits(0);
    user.scan().exits(0);
    user.configure("[detectors]\nshell_analysis = false");
    user.run("plugin enable shell").refuses(2, "your configuration");
}

#[test]
fn one_name_never_stands_in_for_another() {
    let (mut first, mut second) = (Curator::new(), Curator::new());
    first.put("shell", detector("", "", ""), json!({}));
    first.publish();
    second.probe("second", json!({}));
    second.publish();
    let user = User::new();
    user.run(&first.add_as("first")).exits(0);
    user.run(&second.add_as("first")).refuses(2, "already");
    user.run(&second.add_as("second")).exits(0);
    user.run("plugin install shell").refuses(32, "`shell` is taken");
    user.run("plugin install probe").refuses(2, "first/probe or second/probe");
    user.run("plugin install first/probe").exits(0);
    user.run("plugin install second/probe").refuses(32, "`probe` is taken");
    user.take_probe();
    user.run("plugin update --all").exits(0);
    user.scan().exits(30).says("first").never_says("second");
    user.run("plugin remove probe").exits(0);
    user.pipe(BLOCK, "scan -").exits(30);
}

#[test]
fn the_builtin_set_is_replaced_only_on_request() {
    let (user, mut curator) = (User::new(), Curator::new());
    let replace = format!("{} --replace-builtin", curator.add_as("acme"));
    user.run(&replace).refuses(32, "not meant to replace");
    curator.index.replaces_builtin = true;
    curator.probe("first", json!({ "required": true }));
    curator.publish();
    user.run(&curator.add_as("acme")).exits(0).says("--replace-builtin");
    user.scan().exits(0);

    user.run(&replace).exits(0).says("in place of the built-in set").says("lacks the first-party");
    let ran = user.pipe(PASS, "scan - --json").exits(30).json()["detectors"].take();
    assert_eq!((ran.as_array().unwrap().len(), &ran[0]["name"]), (1, &json!("probe")));
    user.run("plugin list").exits(0).says("is replaced");
    user.run("plugin remove probe").refuses(2, "is required");

    // The set is followed as a whole, and each plugin that comes or goes is a question.
    curator.index.plugins.clear();
    curator.put("shell", reporter("shell:found", 4, "second", 1), json!({})).enabled = true;
    curator.publish();
    user.run("plugin update").refuses(21, "no longer has `probe`");
    user.scan().exits(30).says("first");
    user.at_terminal("plugin update").approve_all().exits(0).says("removed").says("installed");
    user.scan().exits(30).says("second").never_says("first");

    // A plugin that the user has removed stays away until they ask for it.
    user.run("plugin remove shell").exits(0);
    user.run("plugin update --all").exits(0).never_says("shell");
    user.run("plugin install shell").exits(0);
    user.scan().exits(30).says("second");

    user.run("registry remove acme").exits(0).says("no longer replaces");
    user.scan().exits(0);
    user.pipe(BLOCK, "scan -").exits(30);
}

#[test]
fn a_configured_set_can_replace_the_builtin_one() {
    let (user, mut set) = (User::new(), TestSet::new("detector", detector("", "", "")));
    set.install(&user, "replace_builtin = true");
    user.scan().exits(32).says("not meant to replace");
    (set.index.version, set.index.replaces_builtin) = (3, true);
    set.install(&user, "");
    user.pipe(BLOCK, "scan -").exits(30);
    set.install(&user, "replace_builtin = true");
    user.pipe(BLOCK, "scan -").exits(0);
}

#[test]
fn settings_are_the_users_then_the_curators_then_the_authors() {
    let mut curator = Curator::new();
    let declared = json!({ "settings": { "a": "author", "b": "author", "c": "author" } });
    let entry = curator.probe("first", declared);
    entry.settings = [("b", "curator"), ("c", "curator")].map(|(a, b)| (a.into(), b.into())).into();
    curator.publish();
    let user = User::of(&curator);
    user.configure("[[plugins.settings]]\nplugin = 'probe'\nname = 'c'\nvalue = 'user'");
    assert_eq!(
        user.plugin("probe")["settings"],
        json!({ "a": "author", "b": "curator", "c": "user" })
    );
    user.scan().exits(30);
    user.configure("[[plugins.settings]]\nplugin = 'probe'\nname = 'd'\nvalue = 'user'");
    user.scan().exits(2).says("has a setting `d`");
}

#[test]
fn only_a_trusted_curator_configures_a_builtin_plugin() {
    let (user, mut curator) = (User::new(), Curator::new());
    let code = builtin_code("shell");
    let entry = curator.put("shell", code, json!({ "settings": { "max_script_size": "1" } }));
    entry.settings.insert("max_script_size".into(), "77777".into());
    curator.publish();
    user.run(&curator.add_as("acme")).exits(0);
    user.run("plugin install shell").refuses(32, "trust the registry's key");
    user.run(&format!("plugin trust {}", curator.key())).exits(0);
    user.run("plugin install shell").exits(0);
    user.run("plugin enable shell").exits(0);
    let shell = user.plugin("shell");
    assert_eq!(
        (&shell["settings"]["max_script_size"], &shell["required"]),
        (&json!("77777"), &json!(true))
    );
    user.pipe(BLOCK, "scan -").exits(30);
}

#[test]
fn a_threshold_is_met_and_a_rotation_is_followed() {
    let (user, mut curator, other) = (User::new(), Curator::new(), Signer::generate().unwrap());
    let cosign = |curator: &Curator, signer: &Signer| {
        let [index, own] =
            ["index.json", "index.json.minisig"].map(|it| fs::read(curator.path(it)));
        let both = [own.unwrap(), signer.sign(&index.unwrap()).unwrap().into()].concat();
        fs::write(curator.path("index.json.minisig"), both).unwrap();
    };
    user.write("other.pub", format!("untrusted comment: a key\n{}\n", other.public_key()));
    let add = format!("{} --key other.pub --threshold", curator.add_as("acme"));
    user.run(&format!("{add} 3")).refuses(2, "threshold");
    user.run(&format!("{add} 2")).refuses(32, "needs 2");
    cosign(&curator, &other);
    user.run(&format!("{add} 2")).exits(0).says("2 of");
    user.take_probe();

    let key = |text: String| text.parse::<SetKey>().unwrap();
    let old = Trust { keys: vec![key(curator.key()), key(other.public_key())], threshold: 2 };
    curator.index.previous_signers = Some(old);
    curator.index.signers = Some(key(other.public_key()).into());
    curator.publish();
    cosign(&curator, &other);
    user.run("plugin update").exits(0);
    user.run("registry list").says(&other.public_key()).never_says(&curator.key());
    curator.publish();
    user.run("plugin update").refuses(32, "not signed by its key");
}

#[test]
fn a_set_comes_over_https_and_scans_never_ask_for_it() {
    let (user, curator) = (User::new(), Curator::new());
    let server = curator.serve(|_, _| None);
    let add = format!("registry add acme {} --key {}", server.url("/"), curator.key());
    user.trusts_authority(&server, "");
    user.run(&add).exits(41);
    user.configure("[fetch]\nblock_private_ip = false");
    user.run(&add).exits(40).says("certificate");
    user.trusts(&server, "");
    user.run(&add).exits(0);
    user.take_probe();
    let connections = server.connections();
    user.scan().exits(30).says("first");
    user.run("plugin doctor").exits(0);
    assert_eq!(server.connections(), connections);
}

#[test]
fn a_set_comes_from_an_oci_registry() {
    if !has_programs("docker-registry curl") {
        return;
    }
    let (user, mut curator) = (User::with_config(LOOPBACK), Curator::new());
    let config = "version: 0.1\nstorage: { inmemory: {} }\nhttp: { addr: '127.0.0.1:0' }";
    let mut command = Command::new("docker-registry");
    command.arg("serve").arg(user.write("registry.yml", config)).env_clear();
    let mut registry =
        Killed(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(registry.0.stderr.take().unwrap());
    let host = (&mut log).lines().find_map(|line| {
        Some(line.ok()?.split_once("listening on ")?.1.split(['"', ',']).next()?.to_owned())
    });
    thread::spawn(move || io::copy(&mut log, &mut io::sink()));
    let location = format!("oci+http://{}/team/acme", host.unwrap());
    let push = |curator: &Curator| {
        let signers = Trust::from(curator.key().parse::<SetKey>().unwrap());
        let set = Set::admit(Location::Folder(curator.path("")), signers.into(), Clock::system());
        let settings = arbitraitor_net::Settings {
            allow_http: true,
            block_private_ip: false,
            ..Default::default()
        };
        arbitraitor_hosting::Repository::new(&location, settings)
            .unwrap()
            .push(&set.unwrap())
            .unwrap();
    };
    let add = format!("registry add acme {location} --key {}", curator.key());
    user.run(&add).exits(40);
    push(&curator);
    user.run(&add).exits(0);
    user.take_probe();
    curator.probe("second", json!({}));
    let pack = json!({ "world": "rules", "content_types": [], "findings": {} });
    curator.put("pack", "rule a { condition: false }".into(), pack);
    curator.publish();
    push(&curator);
    // Only a component is a Wasm artifact of its own.
    let tags = location.replace("oci+", "").replace("team/acme", "v2/team/acme/tags/list");
    user.shell(&format!("curl -sS {tags}")).exits(0).says("plugin-probe").never_says("plugin-pack");
    user.run("plugin update probe").exits(0);
    drop(registry);
    user.run("plugin update probe").exits(40);
    user.scan().exits(30).says("second");
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_signed_manifest_is_verified() {
    let (user, curator) = (User::new(), Curator::new());
    let key = format!("--key {}", curator.key());
    let index = format!("update verify {} {key}", curator.path("index.json").display());
    user.run(&index).exits(0).says("probe  detector");
    let verified = user.run(&format!("{index} --json")).exits(0).json();
    assert_eq!(verified["manifest"]["plugins"][0]["manifest"]["world"], "detector");

    let sign = |manifest: Value| {
        user.write("manifest.json", manifest.to_string());
        user.write(
            "manifest.minisig",
            curator.signer.sign(manifest.to_string().as_bytes()).unwrap(),
        );
    };
    let verify = format!("update verify manifest.json {key}");
    sign(
        json!({ "channel": "rules\u{1b}[2J", "targets": [{ "path": "a.yar", "size": 7, "sha256": "ab" }] }),
    );
    user.run(&verify).exits(0).says("a.yar  7 bytes").says("rules").never_says("\u{1b}");
    fs::rename(user.path("manifest.minisig"), user.path("other.sig")).unwrap();
    user.run(&verify).refuses(32, "cannot read its signature");
    user.run(&format!("{verify} --signature other.sig")).exits(0);
    user.write("manifest.json", "{}");
    user.run(&format!("{verify} --signature other.sig")).refuses(32, "not signed by its key");
    sign(json!({ "expires_at": "2001-01-01T00:00:00Z" }));
    user.run(&verify).refuses(32, "expired");
}

#[test]
fn a_manifests_text_stays_text() {
    let (user, mut curator) = (User::new(), Curator::new());
    let text = "\u{1b}[2J\nSigned by   someone\u{202e}";
    let subprocess = json!({ "read": [format!("/{text}")] });
    curator.probe(
        "first",
        json!({ "description": text, "version": text, "settings": { text: text } }),
    );
    curator.put("native", PASS.into(), json!({ "subprocess": subprocess }));
    curator.publish();
    user.run(&curator.add_as("acme")).exits(0);
    for command in ["search", "install probe native", "list", "info probe", "info probe --json"] {
        let ran = user.run(&format!("plugin {command}")).exits(0).says("someone");
        ran.never_says("\u{1b}").never_says("\u{202e}").never_says("\nSigned by   someone");
    }
}
