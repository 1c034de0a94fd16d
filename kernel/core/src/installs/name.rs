//! What an install is called, and whose it is.

use crate::{
    Error, Fault,
    finding::EffectKind,
    receipt::{Receipt, SourceKind},
    text::Untrusted,
};

/// Hosts where anyone can publish, under an owner and a repository.
const CODE_HOSTS: [&str; 6] = [
    "bitbucket.org",
    "codeberg.org",
    "gist.githubusercontent.com",
    "github.com",
    "gitlab.com",
    "raw.githubusercontent.com",
];
/// Words of a file's or host's name that tell nothing about the program.
const FILLERS: [&str; 11] = [
    "bash",
    "download",
    "get",
    "init",
    "install",
    "installer",
    "latest",
    "raw",
    "setup",
    "sh",
    "www",
];
const MAX_NAME: usize = 64;

/// A name becomes a folder's, and part of commands to paste.
pub fn check_name(name: &str) -> Result<&str, Error> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if is_plain && name.len() <= MAX_NAME && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(name);
    }
    Err(Error::Usage(Fault::new(
        "bad_name",
        format_args!("`{:.80}` cannot name an install", Untrusted::from(name)),
        "Use up to 64 letters, digits and ._-, starting with a letter or digit.",
    )))
}

/// The name that a script's source suggests, or else its first download.
pub(crate) fn name_for(receipt: &Receipt) -> String {
    let effects = receipt.inspection.effects.iter();
    let mut downloads = effects.filter(|effect| effect.kind == EffectKind::Download);
    let digest = receipt.artifact_digest.map(|digest| digest.short()).unwrap_or_default();
    (suggested_by(receipt.source.raw()))
        .or_else(|| suggested_by(downloads.next()?.target.raw()))
        .unwrap_or(format!("script-{digest}"))
}

/// The start of the name of a change: its project's, and its command's digest.
pub(crate) fn name_for_change(folder: &str, command: crate::Digest) -> String {
    let folder = folder.rsplit('/').next().unwrap_or(folder).to_ascii_lowercase();
    let words: Vec<_> = folder.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let name = format!("{:.32}-{:.6}", words.join("-"), command.hex());
    name.trim_start_matches('-').to_owned()
}

/// Scheme, host and port, with the repository where there is one. A file or a pipe is only the
/// user's word.
pub(crate) fn origin_of(kind: SourceKind, source: &str) -> String {
    let Some((scheme, rest)) = source.split_once("://").filter(|_| kind == SourceKind::Url) else {
        return "a local file or standard input".to_owned();
    };
    let parts: Vec<_> = rest.split(['/', '?']).collect();
    let length = if CODE_HOSTS.contains(&parts[0]) { parts.len().min(3) } else { 1 };
    format!("{scheme}://{}", parts[..length].join("/"))
}

pub(crate) fn suggested_by(source: &str) -> Option<String> {
    let source = source.split_once("://").map_or(source, |(_, rest)| rest);
    let parts: Vec<_> = source.split('?').next()?.split('/').collect();
    let file = parts[1..].last().map(|file| file.split('.').next().unwrap_or(file));
    let repository = parts.get(2).filter(|_| CODE_HOSTS.contains(&parts[0])).copied();
    // The last label is a top-level domain, and an address has no label with a letter.
    let labels = parts[0].rsplit('.').skip(1).collect::<Vec<_>>().into_iter().rev();
    repository.into_iter().chain(file).chain(labels).find_map(|text| {
        let text = text.to_ascii_lowercase();
        let words = text.split(|c: char| !c.is_ascii_alphanumeric());
        let words =
            words.filter(|word| word.contains(char::is_alphabetic) && !FILLERS.contains(word));
        let name = words.collect::<Vec<_>>().join("-");
        check_name(&name).ok().map(str::to_owned)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_suggests_a_name() {
        for (source, name) in [
            ("https://raw.githubusercontent.com/nvm-sh/nvm/v0.40.1/install.sh", Some("nvm")),
            ("https://sh.rustup.rs/", Some("rustup")),
            ("https://deno.land/install.sh?v=…", Some("deno")),
            ("https://get.tool.invalid/tool-1.4.2.tar.gz", Some("tool")),
            ("/work/install-My_Tool.sh", Some("my-tool")),
            ("http://127.0.0.1:8000/install.sh", None),
            ("/work/install.sh", None),
            ("-", None),
        ] {
            assert_eq!(suggested_by(source).as_deref(), name, "{source}");
        }
    }

    #[test]
    fn neighbours_on_a_code_host_are_different_origins() {
        let of = |source| origin_of(SourceKind::Url, source);
        assert_eq!(of("https://github.com/a/b/v1/i.sh"), of("https://github.com/a/b/v2/i.sh"));
        assert_ne!(of("https://github.com/a/b/i.sh"), of("https://github.com/c/b/i.sh"));
        assert_eq!(of("https://a.invalid:8443/v1/i.sh?x=…"), "https://a.invalid:8443");
    }
}
