//! Programs that decode, decompress and decrypt.

use arbitraitor_knowledge::path::{self, Private};
use arbitraitor_knowledge::payload;
use arbitraitor_sdk::detector::EffectKind;

use super::filters::content;
use super::options::Options;
use super::{Call, Handler, sockets};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::value::{self, Source};

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "base64" | "base32" | "basenc" | "uudecode" => base,
        "xxd" => xxd,
        "rev" => reverse,
        "gzip" | "gunzip" | "zcat" | "xz" | "unxz" | "xzcat" | "bzip2" | "bunzip2" | "bzcat"
        | "zstd" | "unzstd" => compressor,
        "openssl" => openssl,
        "gpg" | "gpg2" => gpg,
        _ => return None,
    })
}

/// Notes `text` as a decoder's output, and gives it back.
pub fn decoded(machine: &mut Machine, text: String) -> String {
    machine.remember_decoded(&text);
    text
}

/// Decodes constant text. Anything else becomes a hole that is marked as obscured.
fn decode(machine: &mut Machine, text: &str, decoder: impl Fn(&str) -> Option<Vec<u8>>) -> String {
    let variants = machine.values.variants(text.trim_end_matches('\n'));
    match &variants[..] {
        [only] if value::is_constant(only) => match decoder(only) {
            Some(bytes) => decoded(machine, value::from_bytes(&bytes)),
            None => obscured(machine, text),
        },
        _ => obscured(machine, text),
    }
}

/// What `text` becomes by a decoding that is not followed.
pub fn obscured(machine: &mut Machine, text: &str) -> String {
    let mut sources = machine.values.sources(text);
    sources.insert(0, Source::Obscured);
    machine.values.named("", sources)
}

fn deliver(machine: &mut Machine, file: Option<&str>, output: String) -> String {
    let Some(file) = file.filter(|&file| file != "-") else { return output };
    machine.write(file, &output, Change::Replace);
    String::new()
}

fn base(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "w o wrap");
    let text = content(machine, call, &options.operands);
    let output = match call.name {
        _ if !options.has("d D decode") && call.name != "uudecode" => machine.values.derived(&text),
        "base64" => decode(machine, &text, payload::base64),
        _ => obscured(machine, &text),
    };
    deliver(machine, options.value("o"), output)
}

fn xxd(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "c l g");
    let text = content(machine, call, options.operands.get(..1).unwrap_or_default());
    let output = if options.has("r") {
        decode(machine, &text, payload::hex)
    } else {
        machine.values.derived(&text)
    };
    deliver(machine, options.operands.get(1).copied(), output)
}

fn reverse(machine: &mut Machine, call: &Call) -> String {
    let text = content(machine, call, &call.operands().collect::<Vec<_>>());
    if !value::is_constant(&text) {
        let mut sources = machine.values.sources(&text);
        sources.extend(machine.has_download(&text).then_some(Source::Rewritten));
        return machine.values.named("", sources);
    }
    decoded(machine, text.lines().flat_map(|line| line.chars().rev().chain(['\n'])).collect())
}

fn compressor(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "o");
    let data = content(machine, call, &options.operands);
    let expands =
        options.has("d decompress") || call.name.contains("un") || call.name.ends_with("cat");
    let output = if expands && value::is_constant(&data) {
        match payload::inflate(&value::to_bytes(&data), machine.max_value() / 4) {
            Some(bytes) => decoded(machine, value::from_bytes(&bytes)),
            None => obscured(machine, ""),
        }
    } else {
        machine.values.derived(&data)
    };
    let in_place = expands && !options.has("c stdout") && !call.name.ends_with("cat");
    let file = options.operands.first().filter(|_| in_place).and_then(|file| file.rsplit_once('.'));
    deliver(machine, options.value("o").or(file.map(|(stem, _)| stem)), output)
}

fn openssl(machine: &mut Machine, call: &Call) -> String {
    let after =
        |flag: &str| call.arguments.windows(2).find(|it| it[0] == flag).map(|it| it[1].as_str());
    let subcommand = call.arguments.first().map_or("", String::as_str);
    if subcommand == "s_client" {
        return sockets::connect(machine, after("-connect").unwrap_or_default(), call.input);
    }
    if matches!(subcommand, "dgst" | "sha256" | "sha512") {
        machine.effect(EffectKind::Check, "checksum", "");
        return machine.values.unknown();
    }
    if subcommand == "passwd" && call.operands().skip(1).last().is_some_and(value::is_constant) {
        return machine.values.from(Source::Rewritten);
    }
    let data = content(machine, call, after("-in").as_slice());
    let cipher = call.mentions("aes") || call.mentions("chacha") || call.mentions("des3");
    let output = match (call.has("-d"), cipher) {
        (true, false) => decode(machine, &data, payload::base64),
        (true, true) => obscured(machine, &data),
        (false, _) => {
            if cipher {
                check_encryption(machine, after("-in").unwrap_or_default());
            }
            machine.values.derived(&data)
        }
    };
    deliver(machine, after("-out"), output)
}

fn gpg(machine: &mut Machine, call: &Call) -> String {
    let options =
        Options::parse(call.arguments, "o output r recipient passphrase homedir keyring keyserver");
    if options.has("verify") {
        machine.effect(EffectKind::Check, "signature", "");
        return String::new();
    }
    let data = content(machine, call, &options.operands);
    let output = if options.has("export-secret-keys export-secret-key export-secret-subkeys") {
        let source = machine.read_private(Private::Credential, "GnuPG's secret keys");
        machine.values.from(source)
    } else if options.has("d decrypt") {
        obscured(machine, &data)
    } else {
        if options.has("c e symmetric encrypt") {
            check_encryption(machine, options.operands.last().unwrap_or(&""));
        }
        machine.values.derived(&data)
    };
    deliver(machine, options.value("o output"), output)
}

/// Encrypting each of a person's files is what ransomware does.
fn check_encryption(machine: &mut Machine, file: &str) {
    let is_everything = |path: &&String| {
        path.rsplit_once('/')
            .is_some_and(|(folder, name)| name.contains('*') && path::is_vital(folder))
    };
    if let Some(path) = machine.paths(file).iter().find(is_everything) {
        machine.find(&rules::DESTRUCTION, &format!("It encrypts {path}."));
    }
}
