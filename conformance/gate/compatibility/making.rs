//! Makes the next sample, and notices when one is due.

use std::{collections::BTreeSet, fs};

use super::{command_line, machine::Machine, sample, samples};
use crate::support::{machine::as_root, *};

/// When every sample's clock starts.
const BEGINNING: &str = "2026-06-01 12:00:00 UTC";

fn script(name: &str) -> String {
    fs::read_to_string(checkout(&format!("conformance/gate/compatibility/{name}"))).unwrap()
}

#[test]
#[ignore = "it adds a sample to the checkout"]
fn add_a_sample() {
    let machine = Machine::new(BEGINNING).unwrap();
    machine.does(&format!(
        "{}
         date -ud '1 second' '+%F %T UTC' >/srv/moment
         tar -C ~ --sort=name --owner=0 --group=0 --mtime=\"$(</srv/moment)\" --clamp-mtime -c . |
             gzip -9n >/srv/home.tar.gz",
        script("make.bash")
    ));
    let (made, session) = (machine.left(""), script("session.bash"));
    let used = Machine::with(&made).unwrap();
    used.does(&session);

    let folder = sample((1..).find(|number| !sample(*number).exists()).unwrap());
    let replies = used.left("replies");
    as_root(&format!(
        "mkdir {folder:?}; cp -r {made:?}/moment {made:?}/home.tar.gz {replies:?} {folder:?}"
    ));
    fs::write(folder.join("session.bash"), session).unwrap();
    fs::write(folder.join("commands.txt"), command_line::todays().join("\n") + "\n").unwrap();
}

/// Each version that the home's files state, with the sort of place that states it.
fn versions(machine: &Machine) -> BTreeSet<String> {
    let marks = r#"(format|feed|log)_version\\?": ?"?[0-9.]+|journal [0-9]+|[a-z]+ format [0-9]+|receipts-v[0-9]+"#;
    let found = machine.does(&format!("grep -raoE '{marks}' .")).stdout;
    let version = |line: &str| {
        let (path, mark) = line.split_once(':').unwrap();
        let is_id = |name: &&str| name.matches(char::is_numeric).count() > 3;
        let place: Vec<_> = path.split('/').take_while(|name| !is_id(name)).take(4).collect();
        format!("{}: {}", place.join("/"), mark.replace(['"', ' ', '\\'], ""))
    };
    found.lines().map(version).collect()
}

#[test]
fn each_version_that_is_written_today_has_a_sample() {
    let Some(machine) = Machine::new(BEGINNING) else { return };
    machine.does(&script("make.bash"));
    let written = versions(&machine);
    for kind in ["store/receipts", "metadata.redb", "killed/journal", "community/head", "site/acme"]
    {
        assert!(written.iter().any(|it| it.contains(kind)), "{kind} has no version: {written:#?}");
    }
    let samples = samples().into_iter().flat_map(|it| versions(&Machine::with(&it).unwrap()));
    let new: Vec<_> = written.difference(&samples.collect()).cloned().collect();
    assert!(new.is_empty(), "add a sample, as docs/compatibility.md says, for {new:#?}");
}

#[test]
fn each_place_in_the_state_folder_has_a_sample() {
    // These hold nothing that a later command needs.
    const PASSING: [&str; 5] = ["cache", "daemon", "nested", "store/running", "store/staging"];
    let Some(machine) = Machine::with(samples().last().unwrap()) else { return };
    let page = fs::read_to_string(checkout("docs/formats.md")).unwrap();
    let rows = page.split_once("## The state folder").unwrap().1.lines();
    let cells = rows.filter_map(|row| row.strip_prefix('|')?.split('|').next());
    let paths: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(paths.len() > 30, "{paths:?}");
    let lasting = paths.into_iter().filter(|path| !PASSING.contains(path));
    let patterns = lasting.map(|path| path.replace("NAME", "*").replace("ab/…", "*"));
    let look = |pattern| format!("find . -path './*/{pattern}' | grep -q . || echo '{pattern}'\n");
    machine.does(&format!("set +o pipefail\n{}", String::from_iter(patterns.map(look)))).prints("");
}
