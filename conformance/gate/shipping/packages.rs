//! The tarball and the Debian package, unpacked by an ordinary user and then used.

use std::{collections::BTreeSet, fs};

use arbitraitor_core::Digest;
use serde_json::Value;

use super::{PROGRAMS, released};
use crate::support::{pty::Session, *};

/// Acts on the throwaway system in `root`, which has none of the libraries that the package needs.
const DPKG: &str = "PATH=$PATH:/usr/sbin:/sbin dpkg --root=$PWD/root --log=/dev/null \
    --force-not-root --force-script-chrootless --force-depends";

/// What both packages put below `prefix` is there, and its gate installs a fixture.
#[track_caller]
fn works(user: &User, prefix: &str) {
    for file in [
        "libexec/arbitraitor-helper",
        "share/arbitraitor/apparmor/arbitraitor",
        "share/bash-completion/completions/arbitraitor",
        "share/fish/vendor_completions.d/arbitraitor.fish",
        "share/doc/arbitraitor/THIRD-PARTY",
    ] {
        assert_ne!(user.path(prefix).join(file).metadata().unwrap().len(), 0, "{file}");
    }
    user.shell(&format!("zcat {prefix}/share/man/man1/arbitraitor-install.1.gz")).says("Rehearse");
    user.shell(&format!("cat {prefix}/share/zsh/*/_arbitraitor")).says("#compdef arbitraitor");

    let gate = |line: &str| {
        let mut command = user.program(user.path(prefix).join("bin/arbitraitor"));
        command.args(line.split(' '));
        command
    };
    let mut with_no_cache = gate("plugin compile checksums -v");
    Ran::of(with_no_cache.env_remove("ARBITRAITOR_CACHE_DIR")).exits(0).never_says("compiling");

    user.write("greet.sh", fs::read(checkout("fixtures/installers/greet.sh")).unwrap());
    Session::start(gate("install greet.sh")).approve_all().exits(0);
    user.does(".local/bin/greet").prints("Greetings.\n");
}

#[test]
fn the_tarball_holds_a_gate_that_installs() {
    if !can_contain() || !has_programs(PROGRAMS) {
        return;
    }
    let user = User::new();
    let bytes = fs::read(released(".tar.gz")).unwrap();
    let sums = fs::read_to_string(released("SHA256SUMS")).unwrap();
    assert!(sums.contains(&Digest::of(&bytes).hex()), "{sums}");
    user.write("gate.tar.gz", bytes);
    user.shell("mkdir local && tar -xzf gate.tar.gz -C local --strip-components=1").exits(0);
    user.shell("cat local/share/doc/arbitraitor/LICENSE-*").says("MIT License").says("Apache");
    works(&user, "local");
}

#[test]
fn the_deb_holds_one_too_and_places_the_profile_only_where_it_can_load() {
    if !can_contain() || !has_programs(PROGRAMS) {
        return;
    }
    let user = User::new();
    user.write("gate.deb", fs::read(released(".deb")).unwrap());
    user.shell("dpkg-deb --field gate.deb Depends").says("libc6 (>= ");
    user.shell("mkdir -p root/var/lib/dpkg root/etc/apparmor.d/abi").exits(0);
    let dpkg = |words: &str| user.shell(&format!("{DPKG} {words}")).exits(0);
    let profile = user.path("root/etc/apparmor.d/arbitraitor");

    dpkg("--install gate.deb");
    works(&user, "root/usr");
    assert!(!profile.exists());

    user.write("root/etc/apparmor.d/abi/4.0", "");
    dpkg("--install gate.deb");
    assert!(user.read(&profile).contains("userns,"));
    dpkg("--remove arbitraitor");
    assert!(!profile.exists() && !user.path("root/usr").exists());

    user.write(&profile, "# The administrator's own.\n");
    dpkg("--install gate.deb");
    dpkg("--purge arbitraitor");
    assert_eq!(user.read(&profile), "# The administrator's own.\n");
}

#[test]
fn the_sbom_lists_each_plugin_with_its_own_crates() {
    if !has_programs(PROGRAMS) {
        return;
    }
    let user = User::new();
    let text = fs::read_to_string(released(".cdx.json")).unwrap();
    let sbom: Value = serde_json::from_str(&text).unwrap();
    let entry = |list: &str, key: &str, name: &str| {
        sbom[list].as_array().unwrap().iter().find(|it| it[key] == name).unwrap()
    };
    let held_by = |build: &str| -> BTreeSet<_> {
        let held = entry("dependencies", "ref", build)["dependsOn"].as_array().unwrap();
        held.iter().filter_map(|it| it.as_str()?.split('@').next()).collect()
    };
    let (gate, openpgp) = (held_by("arbitraitor"), held_by("plugin:openpgp"));
    assert!(gate.contains("wasmtime") && gate.contains("plugin:openpgp"), "{gate:?}");
    assert!(!gate.contains("pgp") && !gate.contains("proptest"), "{gate:?}");
    assert!(openpgp.contains("pgp") && !openpgp.contains("wasmtime"), "{openpgp:?}");
    assert!(held_by("plugin:yara").contains("boreal"));
    let listed = &entry("components", "bom-ref", "plugin:shell")["hashes"][0]["content"];
    assert_eq!(*listed, Digest::of(builtin_code("shell")).hex());

    user.write("sbom.json", &text);
    user.pipe(PASS, "inspect - --sbom sbom.json").exits(0);
}
