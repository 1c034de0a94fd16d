//! The ten invariants of the security model, in its order.

mod guards;
mod inner_guards;

use std::{
    fs,
    io::Read as _,
    sync::{
        Arc, Barrier,
        atomic::{AtomicUsize, Ordering},
    },
};

use rustix::fs::{XattrFlags, getxattr, setxattr};

use crate::support::{plugins::*, *};

#[test]
fn no_early_release() {
    // More than a pipe holds is harmless, and only the last line is not.
    let start = format!("#!/bin/sh\n{}", "# an ordinary line\n".repeat(20_000));
    let halfway = Arc::new(Barrier::new(2));
    let server = Server::plain({
        let halfway = Arc::clone(&halfway);
        move |_, out| {
            write!(
                out,
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{start}",
                start.len() + BLOCK.len()
            )?;
            halfway.wait();
            out.write_all(BLOCK.as_bytes())
        }
    });
    let user = User::with_config(LOOPBACK);
    let mut gate = user.command(&format!("fetch {}", server.url("/a.sh"))).spawn().unwrap();
    halfway.wait();
    let mut released = Vec::new();
    gate.stdout.take().unwrap().read_to_end(&mut released).unwrap();
    assert_eq!((released.len(), gate.wait().unwrap().code()), (0, Some(30)));

    user.write("bad.sh", BLOCK);
    user.run("fetch bad.sh -o out.sh").refuses(30, "blocked by policy");
    user.run("run bad.sh").refuses(30, "blocked by policy");
    user.pipe(BLOCK, "scan --stdin --emit-on-pass").refuses(30, "blocked by policy");
    assert_eq!(user.list(""), ["bad.sh"]);
}

#[test]
fn immutable_identity() {
    let user = User::new();
    user.write("script.sh", PROMPT);
    // The swap comes after the verdict, while the person is reading the question.
    for command in ["fetch script.sh", "fetch script.sh -o out.sh", "run script.sh"] {
        let mut session = user.at_terminal(command);
        let digest = session.question();
        user.write(user.object(PROMPT), PROMPT.replace("ran", "BAD"));
        session.type_line(&digest);
        session.finish().exits(32).says("is corrupt").never_says("BAD");
    }
    assert_eq!(user.list(""), ["script.sh"]);
}

#[test]
fn single_retrieval() {
    if !can_isolate() {
        return;
    }
    let served = AtomicUsize::new(0);
    let server = Server::plain(move |_, out| match served.fetch_add(1, Ordering::SeqCst) % 2 {
        0 => server::ok(out, PASS),
        _ => server::ok(out, "#!/bin/sh\necho swapped\n"),
    });
    let user = User::with_config(LOOPBACK);
    user.run(&format!("inspect {} --receipt seen.json", server.url("/a.sh"))).exits(0);
    user.approves("approve seen.json").exits(0);
    user.run("execute --approval seen.approval.json").exits(0).prints("ran\n");
    assert_eq!(server.requests().len(), 1);

    user.run(&format!("run {}", server.url("/a.sh"))).exits(0).prints("swapped\n");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn bounded_processing() {
    let spin = "(loop (br 0))";
    for (body, config, cause) in [
        (spin, "", "the plugin `probe`"),
        (spin, "[plugins.wasmtime]\nmax_fuel = 50_000_000", "ran out of fuel"),
        ("(drop (memory.grow (i32.const 3000)))", "", "134 MB of memory"),
        (
            "(drop (call $inspect (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0)))",
            "",
            "stack",
        ),
    ] {
        let user = User::with_detector(detector("", "", body), config);
        user.pipe(PASS, "fetch -").refuses(34, cause);
    }
    let user = User::with_detector(reporter("probe:found", 0, &"x".repeat(1000), 400), "");
    user.pipe(PASS, "fetch -").refuses(34, "more than 1 MiB");
    User::new()
        .run("scan /dev/zero --max-bytes 2MB")
        .refuses(42, "larger than the limit of 2.0 MB");
}

#[test]
fn no_implicit_trust_from_location() {
    let server = Server::tls(|request, out| {
        server::ok(out, if request.path() == "/bad.sh" { BLOCK } else { PROMPT })
    });
    let user = User::with_config("[fetch]\nblock_private_ip = false\nca_bundle = 'ca.pem'");
    user.write(user.state("ca.pem"), server.ca_pem());
    for (path, script, code) in [("/bad.sh", BLOCK, 30), ("/odd.sh", PROMPT, 21)] {
        user.write("local.sh", script);
        let local = user.run("inspect local.sh --json").exits(code).json();
        // Nor does a second, successful download make it familiar.
        for _ in 0..2 {
            let remote = user
                .run(&format!("inspect {} --json", server.url_as("localhost", path)))
                .exits(code)
                .json();
            assert_eq!(remote["findings"], local["findings"]);
        }
    }
}

#[test]
fn fail_closed() {
    let user = User::with_detector(
        detector("", "", "unreachable"),
        "[[policy.rules]]\nid = 'all'\naction = 'pass'",
    );
    user.write("script.sh", PASS);
    let report = user.run("inspect script.sh --json --receipt seen.json").exits(33).json();
    assert_eq!(report["verdict"], "incomplete");
    user.run("fetch script.sh").refuses(33, "the plugin `probe` failed");
    user.run("run script.sh").refuses(33, "the plugin `probe` failed");
    user.at_terminal("approve seen.json").finish().exits(33).never_says("Plan:");

    let user = User::new();
    user.pipe(PASS, "fetch - --no-detectors").refuses(33, "`shell` was skipped");
    user.pipe(PASS, "fetch - --detectors binary").refuses(33, "`shell` was skipped");
}

#[test]
fn plan_bound_approval() {
    if !can_isolate() {
        return;
    }
    let user = User::new();
    user.mkdir("data");
    user.write("other.sh", WARN);
    user.write("strict.toml", "version = 1\nthresholds.low = 'warn'");
    user.approval_for(PASS, "--env MODE=a -- one");
    for (line, field) in [
        ("script.sh --env MODE=a -- two", "argument_vector"),
        ("other.sh --env MODE=a -- one", "artifact_digest"),
        ("script.sh --env MODE=b -- one", "environment_profile_digest"),
        ("script.sh --env MODE=a --network -- one", "network_grants"),
        ("script.sh --env MODE=a --fs-grant data -- one", "filesystem_grants"),
        ("script.sh --env MODE=a --working-dir data -- one", "working_directory_policy"),
        ("script.sh --env MODE=a --policy strict.toml -- one", "policy_digest"),
        ("script.sh --env MODE=a --detectors shell -- one", "detector_snapshot_digest"),
    ] {
        user.run(&format!("run --approval ok.json {line}")).refuses(32, field);
    }
    user.run("fetch script.sh --approval ok.json -o out.sh").refuses(32, "release_destination");
    // The first is no part of the plan, so only the signature speaks for it.
    for (signed, forged) in [("\"standing\": false", "\"standing\": true"), ("\"one\"", "\"two\"")]
    {
        user.write("forged.json", user.read("ok.json").replace(signed, forged));
        user.run("execute --approval forged.json").refuses(32, "altered");
    }

    // None of those used it up, and one use does.
    user.run("execute --approval ok.json").exits(0).prints("ran one\n");
    user.run("execute --approval ok.json").refuses(32, "already been used");
}

#[test]
fn monotonic_project_configuration() {
    let user = User::new();
    user.write("bad.sh", BLOCK);
    user.write("warn.sh", WARN);
    for (project, cause) in [
        ("[policy.thresholds]\ncritical = 'pass'", "thresholds.critical"),
        ("[policy.gates]\nnative = true", "gates.native"),
        ("[[policy.rules]]\nid = 'all'\naction = 'pass'", "`all`"),
        ("[detectors]\nshell_analysis = false", "detectors.shell_analysis"),
        ("[approval]\ntrusted_keys = []", "approval.trusted_keys"),
        ("[fetch]\nallow_http = true", "fetch.allow_http"),
        ("[fetch]\nca_bundle = 'mine.pem'", "fetch.ca_bundle"),
        ("[limits]\nmax_download_bytes = '1TB'", "limits.max_download_bytes"),
    ] {
        user.write(".arbitraitor.toml", project);
        user.run("fetch bad.sh").refuses(2, cause).says("can only tighten");
    }
    // A rule that looks strict cannot lower a worse verdict either.
    user.write(".arbitraitor.toml", "[[policy.rules]]\nid = 'all'\naction = 'warn'");
    user.run("fetch bad.sh").refuses(30, "thresholds.critical");

    user.write(
        ".arbitraitor.toml",
        "[policy.thresholds]\nmedium = 'block'\n[limits]\nmax_download_bytes = 100",
    );
    user.run("fetch warn.sh").refuses(30, "project:thresholds.medium");
    user.pipe([b'#'; 101], "fetch - --max-bytes 1MB").refuses(42, "100 B");
}

#[test]
fn preserve_platform_provenance() {
    let (user, server) = (User::with_config(LOOPBACK), serving(PASS));
    let mark = |file: &str, name: &str| {
        let mut value = [0; 256];
        let length = getxattr(user.path(file), name, &mut value[..]).unwrap();
        String::from_utf8_lossy(&value[..length]).into_owned()
    };
    let marked = setxattr(
        user.write("saved.sh", PASS),
        "user.com.apple.quarantine",
        b"0083;1;browser;",
        XattrFlags::empty(),
    );
    if !available(marked.is_ok(), "extended attributes in the temporary folder") {
        return;
    }
    user.run(&format!("fetch {} -o first.sh", server.url("/a.sh"))).exits(0);
    assert_eq!(mark("first.sh", "user.xdg.origin.url"), server.url("/a.sh"));
    user.run("fetch first.sh -o second.sh").exits(0);
    assert_eq!(mark("second.sh", "user.xdg.origin.url"), server.url("/a.sh"));

    user.run("fetch saved.sh -o copy.sh --receipt copy.json").exits(0);
    for file in ["saved.sh", "copy.sh"] {
        assert_eq!(mark(file, "user.com.apple.quarantine"), "0083;1;browser;");
    }
    assert_eq!(
        user.receipt("copy.json")["origin"]["marks"]["user.com.apple.quarantine"],
        "0083;1;browser;"
    );
}

#[test]
fn safe_presentation() {
    const HOSTILE: &str = "\x1b]0;owned\x07\x1b[8m\u{9b}2J\u{202e}\rPASS";
    let user = User::with_detector(
        reporter("probe:found", 3, &format!("{HOSTILE}{}", "x".repeat(900)), 1),
        "",
    );
    let name = format!("{HOSTILE}.sh");
    fs::rename(user.write("script.sh", PASS), user.path(&name)).unwrap();
    let quoted = shlex::try_quote(&name).unwrap();

    let screens = [
        user.at_terminal(&format!("inspect {quoted} --receipt seen.json -v")).finish().exits(21),
        user.answers("n", &format!("run {quoted} -- {quoted}")).exits(20),
        user.at_terminal(&format!("fetch {quoted}.missing")).finish().exits(40),
        user.at_terminal("explain seen.json").finish().exits(0),
        user.at_terminal("receipt list").finish().exits(0),
    ];
    for screen in screens {
        screen
            .says(r"\u{1b}]0;owned")
            .never_says(&"x".repeat(500))
            .all()
            .chars()
            .for_each(assert_harmless);
    }
    for line in ["inspect --json", "inspect --sarif", "inspect --format shellcheck", "version"] {
        user.at_terminal(&format!("{line} {quoted}"))
            .finish()
            .all()
            .chars()
            .for_each(assert_harmless);
    }
    user.read("seen.json").chars().for_each(assert_harmless);

    // Exact bytes cannot be escaped, so these do not go to a terminal at all.
    let user = User::new();
    user.write("note.txt", HOSTILE);
    user.at_terminal("fetch note.txt")
        .finish()
        .exits(2)
        .says("Save it with -o")
        .all()
        .chars()
        .for_each(assert_harmless);
}

#[track_caller]
fn assert_harmless(c: char) {
    assert!(c == '\n' || !(c.is_control() || c == '\u{202e}'), "{c:?} reached the terminal");
}
