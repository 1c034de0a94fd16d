//! An unconfined run has the user's own authority, and still has its limits.

use std::{fs, os::fd::AsRawFd, time::Duration};

use arbitraitor_core::execution::{Controls, Ending};

use super::{
    case::{Case, SECRET, eventually, has, program},
    terminal::Person,
};

tests![
    it_has_the_users_authority_and_the_given_environment,
    daemons_survive_and_limits_hold,
    its_end_is_seen_by_a_gate_that_was_told_to_ignore_children,
    it_uses_the_real_terminal,
    real_sudo_can_ask_for_its_password,
];

fn it_has_the_users_authority_and_the_given_environment(mut case: Case) {
    case.spec.working_dir = Some(case.path(""));
    case.spec.arguments = vec!["a b".into()];
    case.script(
        r#"cat canary -; echo " $1 $(id -u)"; tr '\0' '\n' </proc/$$/environ; no tee -a "$0" <<<x >/dev/null
        grep NoNewPrivs /proc/self/status; exit 4"#,
    );
    let input = fs::File::open(case.plant("input", "the gate's input")).unwrap();
    let printed = String::from_utf8(case.gate().stdin(input).output().unwrap().stdout).unwrap();
    assert_eq!(printed, format!("{SECRET} a b {}\nPATH=/usr/bin:/bin\nNoNewPrivs:\t0\n", case.uid));
    let execution = case.execution();
    assert_eq!(execution.ending, Ending::Exited { code: 4 });
    assert_eq!(execution.controls, Controls::default());

    case.spec.working_dir = None;
    assert!(case.native(&["state"]).succeeds().contains("NoNewPrivs:\t0"));
    case.spec.corrupt = true;
    case.is_refused(32, "corrupt");
}

fn daemons_survive_and_limits_hold(mut case: Case) {
    (case.spec.working_dir, case.spec.output) = (Some(case.path("")), Some(case.path("log")));
    case.script(
        "echo 1; (for _ in {1..6000}; do [ -e go ] && break; sleep 0.01; done; echo 2 >&2) &",
    );
    assert_eq!(case.succeeds(), "");
    assert_eq!(case.execution().output_bytes, 2);
    case.plant("go", "");
    eventually(|| fs::read(case.path("log")).unwrap() == b"1\n2\n");

    case.spec.output_limit = 10;
    // It is still forking when it is stopped.
    case.script("exec 9>lock; flock 9; seq 100; for _ in {1..200}; do sleep 100 & done; wait")
        .ends(Ending::OutputLimit);
    eventually(|| fs::File::open(case.path("lock")).unwrap().try_lock().is_ok());

    case.spec.timeout = Duration::from_millis(300);
    case.script("trap '' TERM; sleep 100").ends(Ending::TimedOut);
}

fn its_end_is_seen_by_a_gate_that_was_told_to_ignore_children(mut case: Case) {
    let binary = rustix::io::dup(fs::File::open("/proc/self/exe").unwrap()).unwrap();
    let mut gate = case.as_user("env");
    gate.args(["--ignore-signal=CHLD", &format!("/proc/self/fd/{}", binary.as_raw_fd())]);
    assert!(gate.args(case.script("exit 4").gate().get_args()).status().unwrap().success());
    assert_eq!(case.execution().ending, Ending::Exited { code: 4 });
}

fn it_uses_the_real_terminal(mut case: Case) {
    case.spec.interactive = true;
    case.script(r#"read -sp 'secret? ' a; echo "${#a}"; read -sp 'again? ' b"#);
    let mut person = Person::starts(&case, |_| ());
    person.answers("secret? ", "hunter2\n");
    person.answers("again? ", "\x03");
    assert_eq!(person.sees_it_end(&case, Ending::Interrupted), "secret? 7\nagain? ");
    assert!(person.has_echo());

    case.spec.interactive = false;
    case.script("no read line; no cat /dev/tty");
    Person::starts(&case, |_| ()).sees_it_end(&case, Ending::SUCCESS);
}

/// In a private copy of /etc, where the user has a password and may use sudo.
fn real_sudo_can_ask_for_its_password(mut case: Case) {
    let is_root = rustix::process::geteuid().is_root();
    if case.uid == 0
        || !has("root", is_root)
        || [program("sudo"), program("openssl")].contains(&None)
    {
        return;
    }
    case.mounts = Some(
        r#"mkdir layer; mount -t tmpfs none layer; mkdir layer/top layer/work; mount -t tmpfs none /run
        mount -t overlay -o lowerdir=/etc,upperdir=layer/top,workdir=layer/work none /etc
        mount -t tmpfs none /var/lib/sudo; echo 'nobody ALL=(ALL) ALL' >/etc/sudoers
        echo "nobody:$(openssl passwd -6 made-up):20000:0:99999:7:::" >/etc/shadow"#
            .into(),
    );
    case.spec.interactive = true;
    case.script("sudo -p 'word? ' id -u");
    let mut person = Person::starts(&case, |_| ());
    person.answers("word? ", "made-up\n");
    let screen = person.sees_it_end(&case, Ending::SUCCESS);
    assert!(screen.trim_end().ends_with("\n0") && !screen.contains("made-up"), "{screen}");
}
