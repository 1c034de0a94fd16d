//! Tells what an artifact is from its first bytes. Names and headers are never believed.

use std::{fmt, str::FromStr, sync::LazyLock};

use serde::{Deserialize, Serialize};

/// How many bytes [`ContentType::sniff`] looks at.
pub const HEAD: usize = 8192;

/// What an artifact is. It is written as its media type, and also read by its short name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::VariantArray)]
#[serde(into = "&'static str", try_from = "String")]
#[allow(missing_docs, reason = "`names` says what each is")]
pub enum ContentType {
    Shell,
    PowerShell,
    Python,
    JavaScript,
    OtherScript,
    Html,
    Json,
    Xml,
    Text,
    Elf,
    Pe,
    MachO,
    Zip,
    Tar,
    Gzip,
    Xz,
    Bzip2,
    Zstd,
    Binary,
}

impl ContentType {
    /// The type of an artifact that starts with `head`.
    pub fn sniff(head: &[u8]) -> Self {
        if let Some(format) = by_magic(head) {
            return format;
        }
        let text = decode(head);
        if let Some(shebang) = Shebang::parse(&text) {
            return shebang.content_type();
        }
        if text.contains('\0') && !starts_as_text(&text) {
            return Self::Binary;
        }
        by_markup(&text).or_else(|| by_idiom(&text)).unwrap_or(Self::Text)
    }

    /// The kind of script that a file of this name would be run as.
    pub(crate) fn suggested_by(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "sh" | "bash" | "zsh" => Some(Self::Shell),
            "ps1" | "psm1" => Some(Self::PowerShell),
            "py" | "pyw" => Some(Self::Python),
            "js" | "mjs" | "cjs" => Some(Self::JavaScript),
            _ => None,
        }
    }

    /// Its short name: `shell`, `html`, `gzip`.
    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// Its media type, which is what manifests and receipts use.
    pub fn media_type(self) -> &'static str {
        self.names().1
    }

    /// Whether it is text of some kind.
    pub fn is_text(self) -> bool {
        use ContentType::*;
        matches!(
            self,
            Shell | PowerShell | Python | JavaScript | OtherScript | Html | Json | Xml | Text
        )
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Shell => ("shell", "application/x-shellscript"),
            Self::PowerShell => ("powershell", "application/x-powershell"),
            Self::Python => ("python", "text/x-python"),
            Self::JavaScript => ("javascript", "text/javascript"),
            Self::OtherScript => ("other-script", "text/x-script"),
            Self::Html => ("html", "text/html"),
            Self::Json => ("json", "application/json"),
            Self::Xml => ("xml", "application/xml"),
            Self::Text => ("text", "text/plain"),
            Self::Elf => ("elf", "application/x-executable"),
            Self::Pe => ("pe", "application/vnd.microsoft.portable-executable"),
            Self::MachO => ("mach-o", "application/x-mach-binary"),
            Self::Zip => ("zip", "application/zip"),
            Self::Tar => ("tar", "application/x-tar"),
            Self::Gzip => ("gzip", "application/gzip"),
            Self::Xz => ("xz", "application/x-xz"),
            Self::Bzip2 => ("bzip2", "application/x-bzip2"),
            Self::Zstd => ("zstd", "application/zstd"),
            Self::Binary => ("binary", "application/octet-stream"),
        }
    }
}

impl FromStr for ContentType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let all = <Self as strum::VariantArray>::VARIANTS;
        let word = text.trim().to_ascii_lowercase();
        if matches!(word.as_str(), "sh" | "bash" | "shell-script" | "text/x-shellscript") {
            return Ok(Self::Shell);
        }
        all.iter()
            .copied()
            .find(|kind| word == kind.name() || word == kind.media_type())
            .ok_or_else(|| {
                let names: Vec<_> = all.iter().map(|kind| kind.name()).collect();
                format!("expected a media type or one of: {}", names.join(", "))
            })
    }
}

impl TryFrom<String> for ContentType {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ContentType> for &'static str {
    fn from(kind: ContentType) -> Self {
        kind.media_type()
    }
}

impl fmt::Display for ContentType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A script's `#!` line.
#[derive(Debug, PartialEq, Eq)]
pub struct Shebang {
    /// The interpreter's file name, seen through `env`.
    pub program: String,
    /// The words after it.
    pub options: Vec<String>,
}

impl Shebang {
    /// The `#!` line of an artifact that starts with `head`.
    pub fn of(head: &[u8]) -> Option<Self> {
        // Decoding is slow on binary data, and most files have no such line.
        let first = head.iter().find(|byte| byte.is_ascii_graphic())?;
        (*first == b'#').then(|| Self::parse(&decode(head)))?
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.trim_start().strip_prefix("#!")?.lines().next()?.split_whitespace();
        let program = words
            .by_ref()
            .filter(|word| !word.starts_with('-') && !word.contains('='))
            .map(|word| word.rsplit('/').next().unwrap_or(word))
            .find(|name| !matches!(*name, "env" | "busybox"))?;
        Some(Self { program: program.to_owned(), options: words.map(str::to_owned).collect() })
    }

    fn content_type(&self) -> ContentType {
        match self.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "bash" | "dash" | "ash" | "ksh" | "mksh" | "zsh" => ContentType::Shell,
            "pwsh" | "powershell" => ContentType::PowerShell,
            "python" | "pypy" => ContentType::Python,
            "node" | "nodejs" | "deno" | "bun" => ContentType::JavaScript,
            _ => ContentType::OtherScript,
        }
    }
}

/// The text of bytes that start with a UTF-16 byte order mark.
pub(crate) fn utf16(bytes: &[u8]) -> Option<String> {
    let ([mark, units @ ..], _) = bytes.as_chunks::<2>() else { return None };
    let unit = match mark {
        [0xff, 0xfe] => u16::from_le_bytes,
        [0xfe, 0xff] => u16::from_be_bytes,
        _ => return None,
    };
    Some(String::from_utf16_lossy(&units.iter().copied().map(unit).collect::<Vec<_>>()))
}

fn decode(head: &[u8]) -> String {
    utf16(head)
        .unwrap_or_else(|| String::from_utf8_lossy(head).trim_start_matches('\u{feff}').to_owned())
}

fn by_magic(head: &[u8]) -> Option<ContentType> {
    Some(match head {
        [b'#', b'!', ..] => return None,
        [0x7f, b'E', b'L', b'F', ..] => ContentType::Elf,
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => {
            ContentType::MachO
        }
        // Java classes share this magic, but have a version of 45 or more in place of the count.
        [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, ..45, ..] => ContentType::MachO,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => ContentType::Zip,
        [0x1f, 0x8b, 8, ..] => ContentType::Gzip,
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ContentType::Xz,
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, 0x41 | 0x72, ..] => ContentType::Bzip2,
        // The second is a skippable frame, which parallel compressors put first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => ContentType::Zstd,
        _ if is_tar(head) => ContentType::Tar,
        [b'M', b'Z', ..] if head.iter().take(64).any(|&byte| byte == 0) => ContentType::Pe,
        _ => return None,
    })
}

/// The oldest tar files have no magic, but every header carries the sum of its own bytes.
fn is_tar(head: &[u8]) -> bool {
    let Some(header) = head.get(..512) else { return false };
    let field = 148..156;
    let sum: u32 = (header.iter().enumerate())
        .map(|(at, &byte)| u32::from(if field.contains(&at) { b' ' } else { byte }))
        .sum();
    let stated = String::from_utf8_lossy(&header[field]);
    header.contains(&0) && u32::from_str_radix(stated.trim_matches([' ', '\0']), 8) == Ok(sum)
}

/// A script stays one with a few stray bytes in it, or a binary tail behind it.
fn starts_as_text(text: &str) -> bool {
    let is_odd = |c: char| c == '\u{fffd}' || (c.is_control() && !c.is_ascii_whitespace());
    let clean = text.split(is_odd).next().unwrap_or(text);
    let start = || text.chars().take(512);
    (clean.len() >= 24 && clean.contains('\n'))
        || start().filter(|&c| is_odd(c)).count() * 16 < start().count()
}

fn by_markup(text: &str) -> Option<ContentType> {
    let text = text.trim_start();
    let mut marks = text.chars().filter(|c| !c.is_whitespace());
    match (marks.next()?, marks.next()?) {
        ('{', '"' | '}') | ('[', '{' | ']') => Some(ContentType::Json),
        ('[', '"') if !text.starts_with("[ ") => Some(ContentType::Json),
        ('<', '!' | '?' | 'a'..='z' | 'A'..='Z') => {
            let lower = text.to_ascii_lowercase();
            let tags = ["<!doctype html", "<html", "<head>", "<body", "<h1", "<script", "<div"];
            let is_page = tags.iter().any(|tag| lower.contains(tag));
            Some(if is_page { ContentType::Html } else { ContentType::Xml })
        }
        _ => None,
    }
}

/// How lines of each language tend to start. A `*` stands for any text.
const IDIOMS: [(ContentType, &str); 4] = [
    (
        ContentType::Shell,
        "set -|export *=|echo |printf |if [|fi\n|esac\n|done\n|curl -|wget -|sudo |mkdir |cd |rm -",
    ),
    (
        ContentType::PowerShell,
        "param(|param (|Param(|[Parameter|[CmdletBinding|[string]*$|[switch]*$|$* = |if (*$* -|\
         Write-|Invoke-|Set-*Policy|New-Item|Remove-Item|Get-* -",
    ),
    (
        ContentType::Python,
        "import os|import sys|import re\n|from * import |def *(|class *:\n|if *:\n|elif *:\n|try:\n|except*:\n",
    ),
    (
        ContentType::JavaScript,
        "const * = |var * = *;|'use strict'|\"use strict\"|module.exports|console.|});",
    ),
];

/// Without a `#!` line, the language whose idioms start a good share of the lines. This is only
/// a guess, so such text is also offered to every detector of plain text.
fn by_idiom(text: &str) -> Option<ContentType> {
    if text.lines().any(|line| line.starts_with("```")) {
        return None;
    }
    // PowerShell scripts open with a long block comment.
    let text = text
        .split_once("<#")
        .map_or(text, |(_, rest)| rest.split_once("#>").map_or(text, |(_, code)| code));
    // Node.js, Python and PowerShell all end a line at a lone carriage return too.
    let code: Vec<_> = (text.split(['\n', '\r']).map(str::trim))
        .filter(|line| line.contains(char::is_alphanumeric) || *line == "});")
        .filter(|line| !line.starts_with('#'))
        .map(|line| format!("{line}\n"))
        .collect();
    type Idiom = Vec<&'static str>;
    static SPLIT: LazyLock<[(ContentType, Vec<Idiom>); 4]> = LazyLock::new(|| {
        IDIOMS.map(|(kind, all)| (kind, all.split('|').map(|it| it.split('*').collect()).collect()))
    });
    let (kind, hits) = (SPLIT.iter().rev())
        .map(|(kind, idioms)| {
            (
                *kind,
                code.iter().filter(|line| idioms.iter().any(|idiom| follows(line, idiom))).count(),
            )
        })
        .max_by_key(|(_, hits)| *hits)?;
    (hits > 0 && hits * 6 >= code.len()).then_some(kind)
}

/// Whether `line` starts with the first part, and has the others after it in order.
fn follows(line: &str, parts: &[&str]) -> bool {
    // Nearly always the first letter settles it.
    if line.bytes().next() != parts[0].bytes().next() {
        return false;
    }
    let rest = line.strip_prefix(parts[0]);
    parts[1..].iter().fold(rest, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::{ContentType::*, *};

    #[test]
    fn sniffs() {
        let cases: &[(&[u8], ContentType)] = &[
            (b"#!/bin/sh\n\0\xff binary tail", Shell),
            (b"\xef\xbb\xbf#!/usr/bin/env -S bash -e\r\n", Shell),
            (b"\xff\xfe#\0!\0/\0b\0i\0n\0/\0s\0h\0", Shell),
            (b"# no shebang\nset -e\nname=tool\necho $name\n", Shell),
            (b"#!/usr/bin/python3.11\n", Python),
            (b"#!/usr/bin/perl\n", OtherScript),
            (b"param($Dir)\nWrite-Host $Dir\n", PowerShell),
            (b"// old line ends\rconst fs = require('fs');\r", JavaScript),
            (b"# old line ends\rimport os\r", Python),
            (b"\n<!DOCTYPE html>\n<p>404", Html),
            (b"<?xml version=\"1.0\"?><a/>", Xml),
            (b"{\n  \"tag\": 1}", Json),
            (b"Install it:\n```\ncurl example.invalid\n```\n", Text),
            (b"from here on,\nlet us see\nexport is easy\n", Text),
            (b"<#\n.SYNOPSIS\na\nb\nc\nd\ne\nf\n#>\n$dir = 'x'\n", PowerShell),
            (b"MZ is a pair of letters\n", Text),
            (b"echo one\necho two\nexit 0\n\0\x01\x02\xff\xfe\0\0\0", Shell),
            (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", Binary),
            (b"\x7fELF\x02", Elf),
            (b"\x1f\x8b\x08\0", Gzip),
            (b"\xca\xfe\xba\xbe\0\0\0\x34", Binary),
        ];
        for (head, expected) in cases {
            assert_eq!(ContentType::sniff(head), *expected, "{}", head.escape_ascii());
        }
    }

    #[test]
    fn reads_a_shebang_through_env() {
        let shebang = Shebang::of(b"#!/usr/bin/env -S LANG=C bash -eu\n").unwrap();
        assert_eq!((shebang.program.as_str(), shebang.options), ("bash", vec!["-eu".to_owned()]));
    }
}
