//! Tabulates the letters that pass for ASCII (UTS 39). The whole standard's table holds 6,000
//! pointers, which the loader would have to relocate at every start.

use std::{env, error::Error, fmt::Write as _, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut table = String::from("&[\n");
    for letter in ('\u{80}'..=char::MAX).filter(|c| c.is_alphanumeric()) {
        let twin: String = unicode_security::skeleton(letter.encode_utf8(&mut [0; 4])).collect();
        if !twin.is_empty() && twin.chars().all(|c| c.is_ascii_alphanumeric()) {
            writeln!(table, "('{}', *b\"{twin:4}\"),", letter.escape_unicode())?;
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("twins.rs"), table + "]")?)
}
