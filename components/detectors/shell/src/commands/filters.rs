//! Programs that turn text into other text.

use arbitraitor_knowledge::path::{self, Private, Role};
use arbitraitor_sdk::detector::EffectKind;

use super::options::Options;
use super::{Call, Handler, decoders, foreign};
use crate::eval::{Change, Machine};
use crate::syntax::unescape_c;
use crate::value::{self, Source};

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "cat" => {
            |machine, call| content(machine, call, &Options::parse(call.arguments, "").operands)
        }
        "tee" => tee,
        "head" | "tail" | "sort" | "uniq" | "cut" | "fold" | "strings" | "od" | "hexdump"
        | "less" | "more" | "nl" | "tac" | "paste" | "iconv" | "envsubst" | "sqlite3" | "split" => {
            select
        }
        "grep" | "egrep" | "fgrep" | "rg" => grep,
        "sed" | "gsed" => sed,
        "awk" | "gawk" | "mawk" | "nawk" | "jq" | "yq" => awk,
        "tr" => translate,
        "dirname" | "basename" | "realpath" | "readlink" => path_part,
        "sha256sum" | "sha512sum" | "sha384sum" | "sha1sum" | "shasum" | "sha256" | "b2sum"
        | "md5sum" | "cosign" | "minisign" | "gpgv" => check,
        "ls" => list,
        "wc" | "stat" | "file" | "du" | "df" | "date" | "uname" | "tput" | "expr" | "cmp" => {
            |machine, _| machine.values.unknown()
        }
        "whoami" | "hostname" | "id" | "ifconfig" | "ip" | "ps" | "who" | "netstat" | "lscpu" => {
            |machine, _| machine.values.from(Source::Identity)
        }
        "pbpaste" | "xclip" | "xsel" | "wl-paste" | "screencapture" | "tcpdump" => |machine, _| {
            machine
                .values
                .from(Source::File(Private::Personal, "the clipboard, screen or traffic".into()))
        },
        _ => return None,
    })
}

/// What a filter reads: its files, or without any its input.
pub fn content(machine: &mut Machine, call: &Call, files: &[&str]) -> String {
    if files.is_empty() {
        return call.input.to_owned();
    }
    files
        .iter()
        .map(|&file| if file == "-" { call.input.to_owned() } else { machine.read(file) })
        .collect()
}

/// A bare listing of a vital folder stands for all that is in it.
fn list(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "");
    let name = options.operands.first().copied().unwrap_or(".");
    let path = machine.resolve(name);
    if options.has("l") || !path::is_vital(&path) || path::is_replaceable(&path) {
        return machine.values.unknown();
    }
    if name == "." {
        return "*\n".to_owned();
    }
    if name.contains('*') || options.has("d") {
        return format!("{name}\n");
    }
    // The names may be put after the folder's, or used from within it.
    machine.values.choice("", &["*", &format!("{path}/*")]) + "\n"
}

fn tee(machine: &mut Machine, call: &Call) -> String {
    let change = if call.has("-a --append") { Change::Append } else { Change::Replace };
    for file in call.operands() {
        machine.write(file, call.input, change);
    }
    call.input.to_owned()
}

/// Part of known text is taken as all of it, so that no command in it is lost.
fn select(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "n c d f k t w");
    let text = content(machine, call, &options.operands);
    if matches!(call.name, "head" | "tail" | "sort" | "uniq" | "tac" | "envsubst" | "iconv") {
        return text;
    }
    altered(machine, &text)
}

/// The result of changing `text` in a way that is not followed.
fn altered(machine: &mut Machine, text: &str) -> String {
    // Fixed text that is rewritten on its way to a shell is being kept from the reader.
    if value::is_constant(text) && text.trim().len() > 12 {
        return machine.values.from(Source::Rewritten);
    }
    let mut sources = machine.values.sources(text);
    // A field of the document, such as the region, proves nothing.
    sources.retain(|source| *source != Source::IdentityDocument);
    machine.values.named("", sources)
}

fn grep(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "e f m A B C regexp include exclude");
    let mut files = &options.operands[..];
    let pattern = options
        .value("e f regexp")
        .or_else(|| files.split_off_first().copied())
        .unwrap_or_default();
    let lower = pattern.to_ascii_lowercase();
    let seeks_secrets =
        ["key", "token", "secret", "passw", "akia"].iter().any(|word| lower.contains(word));
    let mut text = content(machine, call, files);
    if let Some(root) = files.iter().find(|file| path::is_vital(&machine.resolve(file)))
        && seeks_secrets
        && options.has("r R recursive")
    {
        let source =
            machine.read_private(Private::Credential, &format!("secrets found under {root}"));
        text = machine.values.from(source);
    }
    if seeks_secrets
        && files.iter().any(|file| {
            path::role(&machine.resolve(file)) == Role::LogOrHistory && file.contains("history")
        })
    {
        machine.read_private(Private::Credential, "secrets in the shell's history");
    }
    if options.has("q c quiet count") {
        return machine.values.unknown();
    }
    if options.has("v") {
        return text;
    }
    // One harmless setting picked from the environment, or from a file of them, is not the whole.
    let picks_one = !seeks_secrets && pattern.len() > 3 && !pattern.contains('|');
    let narrowed = |source| match source {
        Source::Environment if picks_one => pattern
            .contains('_')
            .then(|| Source::File(Private::Personal, "part of the environment".into())),
        Source::File(Private::Settings, _) if picks_one && pattern.contains('=') => None,
        Source::IdentityDocument => None,
        other => Some(other),
    };
    let sources = machine.values.sources(&text).into_iter().filter_map(narrowed).collect();
    machine.values.named("", sources)
}

fn sed(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "e f expression");
    let mut files = options.operands.clone();
    files.retain(|file| !file.is_empty());
    let mut script = options.values("e f expression").collect::<Vec<_>>().join("\n");
    if script.is_empty() && !files.is_empty() {
        script = files.remove(0).to_owned();
    }
    if options.has("i in-place") {
        let added = added_by_sed(&script);
        for file in files {
            // Which account an edit is about shows only in the whole script.
            let is_accounts =
                path::role(&machine.resolve(file)) == Role::Accounts && !file.contains("sudoers");
            machine.write(file, if is_accounts { &script } else { added }, Change::Edit);
        }
        return String::new();
    }
    let text = content(machine, call, &files);
    match substitution(&script) {
        Some((from, to, all))
            if !from.is_empty()
                && !from.contains(['.', '*', '[', '\\', '^', '$', '(', '+'])
                && !to.contains(['&', '\\'])
                && text.len().saturating_mul(to.len()) <= machine.max_value() =>
        {
            let count = if all { usize::MAX } else { 1 };
            let output: String =
                text.split_inclusive('\n').map(|line| line.replacen(from, to, count)).collect();
            if all && to.is_empty() && breaks_words(&text, from) {
                decoders::decoded(machine, output)
            } else {
                output
            }
        }
        // Hex digits are being turned into escapes.
        _ if script.contains("\\x&") => machine.values.from(Source::Obscured),
        _ => altered(machine, &text),
    }
}

/// The parts of a lone `s/from/to/` command, and whether it is global.
fn substitution(script: &str) -> Option<(&str, &str, bool)> {
    let mut rest = script.strip_prefix('s')?.chars();
    let delimiter = rest.next()?;
    match rest.as_str().splitn(4, delimiter).collect::<Vec<_>>()[..] {
        [from, to, flags @ ("" | "g")] => Some((from, to, flags == "g")),
        _ => None,
    }
}

/// The text that a script puts into a file.
fn added_by_sed(script: &str) -> &str {
    let after_address =
        script.trim_start_matches(|c: char| c == '$' || c == ' ' || c.is_ascii_digit());
    match after_address.strip_prefix(['a', 'i']) {
        Some(text) => text.trim_start_matches(['\\', ' ', '\n']),
        None => substitution(script).map_or("", |(_, to, _)| to),
    }
}

fn awk(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "F v");
    let Some((program, files)) = options.operands.split_first() else { return String::new() };
    if call.name.ends_with("awk") {
        foreign::check_awk(machine, program);
    }
    let text = content(machine, call, files);
    // It turns numbers into characters.
    if program.contains("%c") {
        return decoders::obscured(machine, &text);
    }
    altered(
        machine,
        &(text + &options.operands[1..].concat() + &options.values("v arg").collect::<String>()),
    )
}

fn translate(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "");
    let sets: Vec<Vec<char>> =
        options.operands.iter().take(2).map(|set| character_set(set)).collect();
    let moved =
        |(new, old): (char, char)| new.is_ascii_alphabetic() && !new.eq_ignore_ascii_case(&old);
    let constant = value::is_constant(call.input) && !options.has("c s");
    let output: String = match &sets[..] {
        [from] if constant => call.input.chars().filter(|c| !from.contains(c)).collect(),
        [from, to] if constant => {
            let convert =
                |c| from.iter().position(|&it| it == c).and_then(|at| to.get(at).or(to.last()));
            call.input.chars().map(|c| convert(c).copied().unwrap_or(c)).collect()
        }
        [from, to]
            if to.iter().zip(from).filter(|&(&new, &old)| moved((new, old))).count() >= 26 =>
        {
            return decoders::obscured(machine, call.input);
        }
        _ => return machine.values.derived(call.input),
    };

    let unpads = matches!(&sets[..], [junk] if junk.iter().take(4).any(|c| breaks_words(call.input, &c.to_string())));
    if unpads || sets.len() == 2 && output.chars().zip(call.input.chars()).any(moved) {
        return decoders::decoded(machine, output);
    }
    output
}

/// Whether `junk` is strewn through the words of `text`, to be taken out before it is run.
fn breaks_words(text: &str, junk: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let within = |(at, _): &(usize, &str)| {
        text[..*at].ends_with(is_letter) && text[at + junk.len()..].starts_with(is_letter)
    };
    !junk.trim().is_empty() && text.match_indices(junk).filter(within).count() > 1
}

fn character_set(set: &str) -> Vec<char> {
    let set =
        set.replace("[:upper:]", "A-Z").replace("[:lower:]", "a-z").replace("[:space:]", " \t\n");
    let written: Vec<char> = unescape_c(&set).chars().take(128).collect();
    let mut expanded = Vec::new();
    let mut rest = &written[..];
    while expanded.len() < 256 {
        rest = match rest {
            [first, '-', last, rest @ ..] if last.is_ascii() => {
                expanded.extend(*first..=*last);
                rest
            }
            [only, rest @ ..] => {
                expanded.push(*only);
                rest
            }
            [] => break,
        };
    }
    expanded
}

fn path_part(machine: &mut Machine, call: &Call) -> String {
    let name = call.operands().next().unwrap_or_default();
    if machine.values.as_hole(name).is_some_and(|hole| hole.choices.is_empty())
        && call.name.ends_with("name")
    {
        return machine.values.derived(name);
    }
    machine.map(name, |name| match call.name {
        "dirname" => name.rsplit_once('/').map(|(folder, _)| folder.to_owned()),
        "basename" => Some(path::file_name(name).to_owned()),
        _ => Some(name.to_owned()),
    })
}

fn check(machine: &mut Machine, call: &Call) -> String {
    let kind =
        if call.name.contains("sum") || call.name == "sha256" { "checksum" } else { "signature" };
    machine.effect(EffectKind::Check, kind, "");
    machine.values.unknown()
}
