//! What a run can and cannot do to files.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
};

use super::case::{Case, SECRET};

tests![
    ordinary_installer_steps_work,
    outside_files_are_unreadable_and_unchanged,
    owners_and_attributes_are_kept_without_landlock,
    grants_are_read_only_and_go_around_hidden_folders,
    a_grant_of_everything_leaves_out_other_processes,
    the_working_folder_keeps_files_but_no_setuid_bit,
    grants_that_cannot_hold_are_refused,
    folders_are_private_and_removed_whatever_was_done_to_them,
    the_script_cannot_alter_itself,
];

fn ordinary_installer_steps_work(mut case: Case) {
    case.script(
        r#"
        exec 2>&1
        cat <(echo substituted) /dev/fd/4 4< <(echo by-number)
        echo out >/dev/stdout; echo err >/dev/stderr
        cat <<END | wc -c
$(head -c 100000 /dev/zero | tr '\0' x)
END
        uname -s; id -un >/dev/null; nproc >/dev/null; head -c1 /dev/urandom >/dev/null
        . /etc/os-release; ls -l /usr/bin/env >/dev/null; nice true; ulimit -n 512
        cd "$(mktemp -d)"; mkdir -p src/bin
        printf '#!/bin/sh\necho written\n' >src/bin/tool; chmod +x src/bin/tool; src/bin/tool
        ln -s bin/tool src/link; touch -h -d @2000 src/link; touch -d @1000 src/bin/tool
        chmod 750 src/bin src/bin/tool; tar czf t.tgz --owner=7 src
        mkdir out; tar xpzf t.tgz -C out; cp -p out/src/bin/tool copy; cp -a out/src tree
        stat -c '%a %Y' out/src/bin/tool copy tree/bin/tool; stat -c %Y tree/link
        install -D -m 711 /usr/bin/env "$HOME/bin/env"; "$HOME/bin/env" stat -c %a "$HOME/bin/env"
        mv copy "$HOME"; ln "$HOME/copy" hard; sed -i s/written/edited/ hard; ./hard
        mkfifo fifo; touch new; chmod -R go-rwx .; stat -c %a new
        "#,
    );
    let expected = "substituted\nby-number\nout\nerr\n100001\nLinux\nwritten\n\
        750 1000\n750 1000\n750 1000\n2000\n711\nedited\n600\n";
    assert_eq!(case.succeeds(), expected);
}

fn outside_files_are_unreadable_and_unchanged(mut case: Case) {
    let state = |case: &Case| {
        let file = fs::metadata(case.path("canary")).unwrap();
        (fs::read(case.path("canary")).unwrap(), file.mode(), file.ctime(), file.ctime_nsec())
    };
    let before = state(&case);
    case.script(
        r#"
        c=$CASE/canary; ln -s "$c" link; ln -s "$CASE" folder
        no ls "$CASE"; no mkdir "$CASE/new"; no rm -f "$c"; no mv "$c" .; no ln "$c" hard
        for path in "$c" link folder/canary ../../../canary; do
            test -e "$path"
            no cat "$path"; no truncate -s0 "$path"; no tee -a "$path"
            no chmod 777 "$path"; no touch -c "$path"; chown "$(id -u)" "$path"
        done
        no chmod 700 ..; no chmod 700 "/proc/$PPID/cwd"
        "#,
    );
    assert_eq!(case.succeeds(), "");

    // Readable, so that the calls that take a descriptor can be tried too.
    let canary = case.path("canary");
    case.spec.readable = vec![canary.clone()];
    case.native(&["metadata", canary.to_str().unwrap()]).succeeds();
    assert_eq!(state(&case), before);

    // Landlock alone would have let it through.
    case.spec.no_seccomp = true;
    case.spec.interpreter = Some("/bin/sh".into());
    case.script(r#"chmod 600 "$CASE/canary""#).succeeds();
    assert_ne!(state(&case), before);
}

fn owners_and_attributes_are_kept_without_landlock(mut case: Case) {
    case.spec.no_landlock = true;
    let canary = case.path("canary");
    case.native(&["ownership", canary.to_str().unwrap()]).succeeds();
    assert_eq!(fs::metadata(canary).unwrap().uid(), case.uid);
}

fn grants_are_read_only_and_go_around_hidden_folders(mut case: Case) {
    case.spec.readable = vec![case.plant_folder("home")];
    case.plant_folder("home/deep");
    case.spec.hidden = vec![case.plant_folder("home/deep/state"), case.path("home/not-yet")];
    case.plant("home/top", "top ");
    case.plant("home/deep/beside", "beside");
    symlink(case.plant("home/deep/state/key", SECRET), case.path("home/to-key")).unwrap();
    symlink(case.path("canary"), case.path("home/to-canary")).unwrap();
    case.script(
        r#"
        cd "$CASE/home"; cat top deep/beside
        no cat deep/state/key; no ls deep/state; no cat to-key; no cat to-canary
        no tee top; no touch new; no chmod 600 top; no chmod 600 /dev/fd/5 5<top
        "#,
    );
    assert_eq!(case.succeeds(), "top beside");
}

fn a_grant_of_everything_leaves_out_other_processes(mut case: Case) {
    case.spec.readable = vec!["/".into()];
    case.script(r#"cat "$CASE/canary"; no cat /proc/$PPID/cmdline; no ls /dev/pts"#);
    assert_eq!(case.succeeds(), SECRET);
}

fn the_working_folder_keeps_files_but_no_setuid_bit(mut case: Case) {
    case.spec.working_dir = Some(case.plant_folder("project"));
    case.plant_folder("project-two");
    case.script(r#"echo "$PWD"; echo made >file; chmod 6755 file; no chmod 700 ../project-two"#);
    assert_eq!(case.succeeds(), format!("{}\n", case.path("project").display()));
    assert_eq!(fs::read_to_string(case.path("project/file")).unwrap(), "made\n");
    assert_eq!(fs::metadata(case.path("project/file")).unwrap().mode() & 0o7777, 0o755);
}

fn grants_that_cannot_hold_are_refused(mut case: Case) {
    case.script("echo ran");
    let (home, state) = (case.plant_folder("home"), case.plant_folder("home/state"));
    let inside = case.plant_folder("home/state/inside");
    symlink(&home, case.path("swapped")).unwrap();
    case.spec.hidden = vec![state];
    for path in [case.path("absent"), case.path("swapped"), inside.clone()] {
        case.spec.readable = vec![path];
        case.is_refused(50, "grant_refused");
    }
    case.spec.readable.clear();
    for path in [case.path("absent"), home, inside] {
        case.spec.working_dir = Some(path);
        case.is_refused(50, "grant_refused");
    }
}

fn folders_are_private_and_removed_whatever_was_done_to_them(mut case: Case) {
    case.script(
        r#"
        stat -c %a "$HOME" "$TMPDIR" . ..
        mkdir -p "$(printf 'd/%.0s' {1..1500})" locked/inner; ln -s "$CASE" locked/out
        touch locked/inner/file; chmod 0 locked/inner locked "$HOME" .
        "#,
    );
    assert_eq!(case.succeeds(), "700\n".repeat(4));
    assert!(case.path("canary").exists());
}

fn the_script_cannot_alter_itself(mut case: Case) {
    case.script(r#"echo x | no tee -a "$0" >/dev/null; no truncate -s0 "$0"; tail -n1 "$0" # end"#);
    assert!(case.succeeds().ends_with("# end"));
}
