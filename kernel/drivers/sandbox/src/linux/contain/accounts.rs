//! A run's `/etc/passwd` and `/etc/group`.

use std::{collections::BTreeMap, path::Path};

/// The machine's users and groups, with the run's user as its variables describe it.
pub fn accounts(
    [users, groups]: [String; 2],
    variables: &BTreeMap<String, String>,
    home: &Path,
    (uid, gid): (u32, u32),
) -> [String; 2] {
    let has_id = |line: &str, id: u32| field(line, 2) == id.to_string();
    let variable = |name| variables.get(name).map(|value| value.replace([':', '\n'], "_"));

    let known = users.lines().find(|line| has_id(line, uid)).map(|line| field(line, 0).into());
    let name = variable("USER").or(known).unwrap_or_else(|| "user".into());
    let home = variable("HOME").unwrap_or_else(|| home.display().to_string());
    let shell = variable("SHELL").unwrap_or_else(|| "/bin/sh".into());

    let mut passwd = format!("{name}:x:{uid}:{gid}::{home}:{shell}\n");
    let others = users.lines().filter(|line| field(line, 0) != name && !has_id(line, uid));
    passwd.extend(others.flat_map(|line| [line, "\n"]));
    let mut group: String = groups.lines().flat_map(|line| [line, "\n"]).collect();
    if !groups.lines().any(|line| has_id(line, gid)) {
        group.push_str(&format!("{name}:x:{gid}:\n"));
    }
    [passwd, group]
}

fn field(line: &str, index: usize) -> &str {
    line.split(':').nth(index).unwrap_or_default()
}
