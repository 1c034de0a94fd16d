//! Each link leads to a file and a heading, and each page can be found.

use std::path::Path;

use super::pages;
use crate::support::checkout;

fn links(page: &str) -> Vec<String> {
    let prose = pages::prose(page);
    let targets = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    targets.filter(|target| !target.contains("://")).map(Into::into).collect()
}

/// A heading's anchor, as GitHub makes it.
fn anchor(line: &str) -> Option<String> {
    let heading = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || "-_ ".contains(c));
    Some(String::from_iter(kept).replace(' ', "-"))
}

#[test]
fn every_link_and_anchor_resolves() {
    let (mut count, mut broken) = (0, Vec::new());
    for page in pages::all() {
        for link in links(&page) {
            let (file, wanted) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ => Path::new(&page).with_file_name(file).display().to_string(),
            };
            let has_anchor =
                || pages::prose(&target).lines().filter_map(anchor).any(|it| it == wanted);
            if !checkout(&target).exists() || !wanted.is_empty() && !has_anchor() {
                broken.push(format!("{page}: {link}"));
            }
            count += 1;
        }
    }
    assert!(count > 300 && broken.is_empty(), "of {count}: {broken:#?}");
}

#[test]
fn every_page_is_in_the_index() {
    let listed = links("docs/README.md");
    for page in pages::all().iter().filter_map(|page| page.strip_prefix("docs/")) {
        assert!(page == "README.md" || listed.iter().any(|it| it == page), "{page}");
    }
}
