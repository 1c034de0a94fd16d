//! Holds the inventory of powers to the binary, the source and the manual.

mod inventory;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use inventory::{INERT, POWERS, Power};

use crate::{automation::tool_names, support::*};

/// What native code must write in order to connect, listen, start a program or change a file.
const PRIMITIVES: &str = "Command::new .exec() libc::fork execve sandbox.run( sandbox::serve \
    Stream::connect lookup_host Listener::bind UdpSocket::bind TcpSocket socket_with net::socket( \
    dial::connect dial::resolve Connector::new Download::new Client::new Brokers::new \
    journal.apply Destination::open Outlet:: File::create .create(true) .create_new(true) \
    OFlags::CREATE Staged:: DirBuilder create_dir fs::write fs::copy fs::rename remove_file remove_dir \
    unlinkat hard_link ::symlink( set_permissions";
/// Only `cargo arbitraitor` is built with the first, and only Cargo runs the others.
const NOT_THE_GATES: [&str; 3] =
    ["registry/src/publish.rs", "kernel/cli/build.rs", "kernel/core/build.rs"];
const NATIVE: [&str; 3] = ["kernel", "registry/src", "registry/hosting"];
const PAGE: &str = "docs/powers.md";
const START: &str = "| Power |";

#[test]
fn every_command_and_tool_is_in_the_inventory() {
    let user = User::new();
    let mut found: BTreeSet<_> = tool_names(&user).iter().map(|it| format!("mcp {it}")).collect();
    found.extend(user.commands().into_iter().filter(|it| it.is_leaf).map(|it| it.name));
    let listed = POWERS.iter().map(|power| power.entries).chain([INERT]);
    let listed: BTreeSet<_> = listed.flat_map(|it| it.split(", ")).map(str::to_owned).collect();
    // `allow` is a command, and has commands of its own too.
    let known: BTreeSet<_> =
        user.commands().into_iter().map(|it| it.name).chain(found.clone()).collect();
    assert_eq!(
        Vec::from_iter(found.difference(&listed)),
        [&""; 0],
        "these are not in the inventory"
    );
    assert_eq!(Vec::from_iter(listed.difference(&known)), [&""; 0], "these do not exist");
}

#[test]
fn every_file_that_can_reach_out_is_in_the_inventory() {
    let claims: Vec<_> =
        POWERS.iter().flat_map(|it| it.code.split_whitespace()).map(checkout).collect();
    let reaches_out = |path: &PathBuf| {
        let text = fs::read_to_string(path).unwrap();
        let product = text.split("\n#[cfg(test)]\nmod tests {").next().unwrap();
        PRIMITIVES.split_whitespace().any(|primitive| product.contains(primitive))
    };
    let is_test =
        |path: &PathBuf| path.strip_prefix(checkout("")).unwrap().iter().any(|it| it == "tests");
    let files = NATIVE.iter().flat_map(|folder| sources(&checkout(folder)));
    let files: Vec<_> = files
        .filter(|path| !is_test(path) && !NOT_THE_GATES.iter().any(|it| path.ends_with(it)))
        .filter(reaches_out)
        .collect();
    let unclaimed = files.iter().filter(|file| !claims.iter().any(|claim| file.starts_with(claim)));
    assert_eq!(Vec::from_iter(unclaimed), Vec::<&PathBuf>::new(), "these are not in the inventory");
    let idle = claims.iter().filter(|claim| !files.iter().any(|file| file.starts_with(claim)));
    assert_eq!(Vec::from_iter(idle), Vec::<&PathBuf>::new(), "these do not reach out");
}

#[test]
fn every_power_states_its_rules_and_has_a_test_that_it_refuses() {
    for power in POWERS {
        assert!(cells(power).iter().all(|cell| !cell.is_empty()), "{}", power.name);
        let (file, test) = power.refuses;
        let text = fs::read_to_string(checkout("conformance/gate").join(file)).unwrap();
        assert!(text.contains(&format!("#[test]\nfn {test}()")), "{file} has no test {test}");
    }
}

#[test]
fn the_manuals_table_is_made_from_the_inventory() {
    let path = checkout(PAGE);
    let page = fs::read_to_string(&path).unwrap();
    let row = |power| format!("| {} |\n", cells(power).join(" | "));
    let made = format!(
        "{}{START} Through | Destination | Risk | Approval | Credentials | Time limit | Test |\n{}|\n{}",
        page.split(START).next().unwrap(),
        "|---".repeat(8),
        String::from_iter(POWERS.iter().map(row)),
    );
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        return fs::write(path, made).unwrap();
    }
    assert!(page == made, "run: UPDATE_MANUAL=1 cargo test --workspace --test conformance powers");
}

fn cells(power: &Power) -> [String; 8] {
    let entries: Vec<_> = power.entries.split(", ").map(|it| format!("`{it}`")).collect();
    let (file, test) = power.refuses;
    let test = format!("[{}](../conformance/gate/{file})", test.replace('_', " "));
    let Power { name, destination, risk, approval, credentials, time_limit, .. } = *power;
    [name, &entries.join(", "), destination, risk, approval, credentials, time_limit, &test]
        .map(Into::into)
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|it| *it == "rs").map(|_| path.into()).into_iter().collect()
        }
    }
}
