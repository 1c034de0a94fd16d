//! Reads the manual's pages.

use std::fs;

use crate::support::checkout;

pub struct Block {
    pub page: String,
    pub language: String,
    pub text: String,
}

/// The path of each page, from the top of the checkout.
pub fn all() -> Vec<String> {
    let within = |folder: &'static str| {
        let entries = fs::read_dir(checkout(folder)).unwrap();
        entries.map(move |entry| format!("{folder}{}", entry.unwrap().file_name().display()))
    };
    let mut pages: Vec<_> =
        within("").chain(within("docs/")).filter(|it| it.ends_with(".md")).collect();
    pages.sort();
    pages
}

pub fn text(page: &str) -> String {
    fs::read_to_string(checkout(page)).unwrap()
}

/// A page without its fenced blocks.
pub fn prose(page: &str) -> String {
    text(page).split("\n```").step_by(2).collect()
}

fn blocks_of(page: &str) -> Vec<Block> {
    let block = |fenced: &str| {
        let (language, text) = fenced.split_once('\n').unwrap();
        assert!(!language.is_empty(), "a block of {page} has no language, so no test reads it");
        Block { page: page.into(), language: language.into(), text: format!("{text}\n") }
    };
    text(page).split("\n```").skip(1).step_by(2).map(block).collect()
}

/// Every page's blocks in these languages.
pub fn every(languages: &[&str]) -> Vec<Block> {
    let blocks = all().into_iter().flat_map(|page| blocks_of(&page));
    blocks.filter(|block| languages.contains(&&*block.language)).collect()
}

/// The texts of one page's blocks in `language`.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let blocks = blocks_of(page).into_iter().filter(|block| block.language == language);
    let texts: Vec<_> = blocks.map(|block| block.text).collect();
    assert!(!texts.is_empty(), "{page} has no {language} block");
    texts
}
