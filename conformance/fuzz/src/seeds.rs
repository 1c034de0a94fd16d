//! What a target starts from: inputs and words that the checkout already has.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use crate::{
    Target,
    input::{split, text},
};

/// Parts the inputs in a file of `seeds/`.
const BETWEEN: &[u8] = b"\n%%\n";
const LONGEST_WORD: usize = 48;

impl Target {
    /// The inputs to start from.
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        let file = fs::read(place("conformance/fuzz/seeds").join(self.name)).unwrap_or_default();
        let own = split(file.strip_suffix(b"\n").unwrap_or(&file), BETWEEN);
        own.filter(|seed| !seed.is_empty()).map(Vec::from).chain((self.more)()).collect()
    }

    /// The inputs that once found a fault.
    pub fn kept(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let folder = place("conformance/fuzz/kept").join(self.name);
        let paths = if folder.exists() { walk(&folder) } else { Vec::new() };
        paths.into_iter().map(|path| (path.clone(), read(&path))).collect()
    }

    /// What stands between quotes in its code, whole and word by word.
    pub fn words(&self) -> Vec<Vec<u8>> {
        let mut words = BTreeSet::new();
        for code in self.code.iter().flat_map(|path| files(path)) {
            let code = text(&code).replace("\\\"", "").replace("'\"'", "");
            for literal in code.split('"').skip(1).step_by(2) {
                let pieces = literal.split_whitespace().chain([literal]);
                let fitting = pieces.filter(|it| (1..=LONGEST_WORD).contains(&it.len()));
                words.extend(fitting.map(Vec::from));
            }
        }
        words.into_iter().collect()
    }
}

/// The contents of a file of the checkout, or of each file under a folder.
pub fn files(path: &str) -> Vec<Vec<u8>> {
    walk(&place(path)).iter().map(|path| read(path)).collect()
}

/// The same, each after `head`.
pub fn headed(head: &str, path: &str) -> Vec<Vec<u8>> {
    files(path).iter().map(|bytes| [head.as_bytes(), bytes].concat()).collect()
}

/// Every file under a folder, and every line of its tables of cases, without what is expected.
pub fn scripts(path: &str, after: Option<char>) -> Vec<Vec<u8>> {
    let seeds = |path: &PathBuf| {
        let bytes = read(path);
        if path.extension().is_none_or(|ending| ending != "txt" && ending != "tsv") {
            return vec![bytes];
        }
        let script = |line: &str| {
            let script = after.map_or(Some(line), |mark| Some(line.split_once(mark)?.1))?;
            Some(script.replace(" ⏎ ", "\n").replace('⏎', "\n").into())
        };
        text(&bytes).lines().filter(|line| !line.starts_with('#')).filter_map(script).collect()
    };
    walk(&place(path)).iter().flat_map(seeds).collect()
}

/// The manual's examples in one language.
pub fn examples(language: &str) -> Vec<Vec<u8>> {
    let fence = format!("```{language}\n");
    let blocks = |page: &Vec<u8>| -> Vec<Vec<u8>> {
        let starts = split(page, fence.as_bytes()).skip(1);
        starts.filter_map(|rest| split(rest, b"```").next()).map(Vec::from).collect()
    };
    files("docs").iter().flat_map(blocks).collect()
}

fn place(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn walk(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.to_owned()] };
    let children: BTreeSet<_> = entries.flatten().map(|entry| entry.path()).collect();
    children.iter().flat_map(|child| walk(child)).collect()
}

fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|why| panic!("cannot read {}: {why}", path.display()))
}
