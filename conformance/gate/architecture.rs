//! The architecture page's figures are true. With `--nocapture`, these tests print them.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use crate::support::checkout;

const PAGE: &str = "docs/architecture.md";

#[test]
fn the_lines_are_as_counted() {
    let page = fs::read_to_string(checkout(PAGE)).unwrap();
    let (mut figures, mut listed) = (Vec::new(), BTreeSet::new());
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let Some(stated) = cells.get(3).and_then(|cell| number(cell)) else { continue };
        let folders: Vec<_> = cells[1].split('`').skip(1).step_by(2).collect();
        let counted = folders.iter().map(|it| lines(&checkout(it).join("src"))).sum();
        listed.extend(folders.into_iter().map(|it| checkout(it).canonicalize().unwrap()));
        figures.push((cells[1], stated, counted));
    }
    let total = figures.iter().map(|(_, _, counted)| counted).sum();
    figures.push(("in all", stated(&page, " lines in all"), total));
    check(&figures);

    let linked = linked("arbitraitor");
    let own = linked.iter().filter_map(|it| it.rsplit_once(" (")?.1.strip_suffix(')'));
    assert_eq!(listed, own.map(|it| Path::new(it).canonicalize().unwrap()).collect());
}

#[test]
fn the_dependencies_are_as_counted() {
    let page = fs::read_to_string(checkout(PAGE)).unwrap();
    let figure = |(package, words)| {
        let others = linked(package).into_iter().filter(|it| !it.starts_with("arbitraitor"));
        (package, stated(&page, words), others.count())
    };
    let packages = [
        ("arbitraitor", " other crates"),
        ("arbitraitor-core", " of them under the kernel"),
        ("arbitraitor-journal", " under the root helper"),
    ];
    check(&packages.map(figure));
}

/// Each has its name, what the page says, and what was counted.
#[allow(clippy::print_stdout, reason = "whoever corrects the page needs the counts")]
fn check(figures: &[(&str, usize, usize)]) {
    let line =
        |(name, stated, counted): &(_, _, _)| format!("{name}: {counted}, stated {stated}\n");
    let table = String::from_iter(figures.iter().map(line));
    print!("{table}");
    let is_near =
        figures.iter().all(|(_, stated, counted)| stated.abs_diff(*counted) <= counted / 25);
    assert!(is_near, "{PAGE} is more than 4% out:\n{table}");
}

/// The number that comes just before `words`.
fn stated(page: &str, words: &str) -> usize {
    let page = page.replace('\n', " ");
    let before = page.split_once(words).unwrap_or_else(|| panic!("{PAGE} lacks `{words}`")).0;
    before.rsplit(' ').next().and_then(number).unwrap()
}

fn number(text: &str) -> Option<usize> {
    text.replace(',', "").parse().ok()
}

/// Lines of Rust, without comments, blank lines and tests, which end the file that has them.
fn lines(path: &Path) -> usize {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return 0;
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| lines(&entry.unwrap().path())).sum();
    }
    if path.extension().is_none_or(|ending| ending != "rs") {
        return 0;
    }
    let text = fs::read_to_string(path).unwrap();
    let starts = ["\n#[cfg(test)]\nmod tests {", "\n#[test]"];
    let end = starts.iter().filter_map(|start| text.find(start)).min().unwrap_or(text.len());
    text[..end].lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with("//")).count()
}

/// What a package links, itself included. Macros and build scripts run only while it is built.
fn linked(package: &str) -> BTreeSet<String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.args(["tree", "--frozen", "--edges=normal,no-proc-macro", "--prefix=none"]);
    let tree = tree.args(["--package", package]).current_dir(checkout("")).output().unwrap();
    assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
    let listing = String::from_utf8(tree.stdout).unwrap();
    listing.lines().map(|line| line.trim_end_matches(" (*)").to_owned()).collect()
}
