//! Compiled plugins: in the user's cache, and in a package.

use std::{fs, os::unix::fs::PermissionsExt as _};

use crate::support::{plugins::*, *};

#[test]
fn a_damaged_or_exposed_cache_is_rebuilt() {
    let (user, mut set) =
        (User::new(), TestSet::new("detector", reporter("probe:found", 4, "Has it", 1)));
    set.index.plugins[0].manifest.content_types = vec!["application/x-shellscript".into()];
    set.install(&user, "");
    let scan = || {
        user.write("a.sh", PASS);
        Ran::of(user.command("scan a.sh -v --detectors probe").env_remove("ARBITRAITOR_CACHE_DIR"))
            .exits(30)
            .says("Has it")
    };
    scan().says("compiling");
    scan().never_says("compiling");
    let name =
        user.list(user.state("cache")).into_iter().find(|name| name.ends_with(".cwasm")).unwrap();
    let path = user.state("cache").join(name);
    let sound = fs::read(&path).unwrap();
    let at = sound.windows(6).position(|text| text == b"Has it").unwrap();
    let flipped = [&sound[..at], b"h", &sound[at + 1..]].concat();
    for damaged in [&flipped[..], &sound[..sound.len() / 2], b""] {
        user.write(&path, damaged);
        scan().says("compiling");
    }
    fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
    scan().says("compiling");
    scan().never_says("compiling");
}

#[test]
fn a_plugin_can_be_compiled_before_its_first_use() {
    let user = User::new();
    let gate = |line: &str| Ran::of(user.command(line).env_remove("ARBITRAITOR_CACHE_DIR"));
    gate("plugin compile checksums -v").exits(0).says("compiling `checksums`");
    let again = gate("plugin compile checksums --json -v").exits(0).never_says("compiling");
    assert_eq!(again.json()[0]["outcome"], "compiled");
    gate("plugin compile checksum").refuses(2, "checksums");
    gate("plugin compile builtin-rules").refuses(2, "no WebAssembly component");
}

#[test]
fn packaged_code_counts_only_where_no_other_user_could_write() {
    let user = User::new();
    let compiled = "prefix/lib/arbitraitor/compiled";
    user.run(&format!("plugin compile checksums --into {compiled}")).exits(0);
    let copy = "install -D \"$(command -v arbitraitor)\" prefix/bin/arbitraitor";
    Ran::of(user.program("sh").args(["-c", copy])).exits(0);
    let gate = |line: &str| {
        let _ = fs::remove_dir_all(user.state("cache"));
        let mut command = user.program(user.path("prefix/bin/arbitraitor"));
        Ran::of(command.args(line.split(' ')).env_remove("ARBITRAITOR_CACHE_DIR"))
    };
    let load = || gate("plugin compile checksums -v").exits(0);
    load().never_says("compiling");

    let file = format!("{compiled}/{}", user.list(compiled)[0]);
    for exposed in ["prefix/lib", "prefix/lib/arbitraitor", compiled, &file] {
        let sound = user.path(exposed).metadata().unwrap().permissions();
        let open = fs::Permissions::from_mode(sound.mode() | 0o002);
        fs::set_permissions(user.path(exposed), open).unwrap();
        load().says("others could have written it").says("compiling");
        fs::set_permissions(user.path(exposed), sound).unwrap();
    }
    user.write("a.sh", PASS);
    gate(&format!("fetch a.sh -o {compiled}/planted.cwasm")).refuses(1, "the gate's own");

    let mut damaged = fs::read(user.path(&file)).unwrap();
    damaged[100] ^= 1;
    user.write(&file, damaged);
    load().says("damaged").says("compiling");
}
