//! Reading, writing and copying files.

use arbitraitor_knowledge::path::{self, Private, Role};
use arbitraitor_knowledge::payload;
use arbitraitor_sdk::detector::EffectKind;

use super::persistence::is_program;
use crate::eval::{Call, Evaluator, environment, expand_environment};
use crate::rules;
use crate::taint::{DECODED, GUESSED, Secret, UNKNOWN};
use crate::value::{HOLE, Shape, Value};
use crate::words::mentioned;

pub const PATH: &str = "path literalpath filepath";
/// What judging one path costs, in steps.
pub const PATH_STEPS: usize = 16;
/// Longer text is not a path.
const MAX_PATH: usize = 1024;
const HIVES: &str = "/config/sam /config/security /config/system /ntds/";

impl Evaluator<'_> {
    pub(super) fn file_command(&mut self, call: &Call) -> Option<Value> {
        match call.name.as_str() {
            "get-content" | "import-csv" | "import-clixml" => {
                return Some(self.read_file(&call.or_input(call.bind([PATH])[0].clone())));
            }
            "select-string" => {
                let [_, file] = call.bind(["pattern", PATH]);
                return Some(self.read_file(&file).blurred().tainted(&call.input));
            }
            "get-childitem" | "get-item" => return Some(self.list_files(call)),
            "get-filehash" | "get-authenticodesignature" => {
                let file = call.or_input(call.bind([PATH])[0].clone());
                let detail = if call.name == "get-filehash" { "checksum" } else { "signature" };
                self.evidence.effect(EffectKind::Check, &place(&file), detail);
                return Some(Value::unknown());
            }
            "set-content" | "add-content" | "out-file" | "tee-object" | "export-csv" => {
                let [file, content] = call.bind([PATH, "value inputobject"]);
                self.write_file(&file, &call.or_input(content));
                return Some(if call.name == "tee-object" {
                    call.input.clone()
                } else {
                    Value::default()
                });
            }
            "new-item" | "mkdir" | "md" => {
                let [mut file, content, name] = call.bind([PATH, "value", "name"]);
                if !name.is_null() {
                    file = Value::text(format!(
                        "{}/{}",
                        file.or(Value::text(".")).string(),
                        name.string()
                    ));
                }
                if !content.is_null() {
                    self.write_file(&file, &content);
                }
                return Some(file.marked(UNKNOWN));
            }
            "robocopy" if mentioned("/mir /purge", &call.line()).is_some() => {
                let [source, target] = call.bind(["source", "destination"]);
                self.copy(&source, &target);
                self.delete(&target.marked(GUESSED), true);
            }
            "copy-item" | "move-item" | "xcopy" | "robocopy" | "compress-archive"
            | "expand-archive" => match call.bind([PATH, "destination destinationpath"]) {
                [target, none] if none.is_null() => self.copy(&call.input, &target),
                [source, target] if call.input.is_null() => self.copy(&source, &target),
                [_, target] => self.copy(&call.input, &target),
            },
            "tar" => {
                let words = call.words();
                let archive = words.iter().position(|word| word.string().ends_with('f'))?;
                let (file, rest) = words[archive + 1..].split_first()?;
                if words[..=archive].iter().any(|word| word.string().contains('x')) {
                    self.copy(file, &call.option("-c --directory"));
                } else {
                    self.copy(&Value::list(rest.to_vec()), file);
                }
            }
            "export-pfxcertificate" => {
                let [file] = call.bind([PATH]);
                self.write_file(&file, &Value::unknown().secret(Secret::Personal, "a private key"));
            }
            "attrib" if call.line().contains(" +h ") => {
                let file = place(call.words().iter().find(|word| !word.string().starts_with('+'))?);
                if is_program(&file) && self.written(&file)?.taint.origin.is_some() {
                    self.raise(rules::HIDDEN_RUN, &format!("It hides {file}."));
                }
            }
            "certutil" if call.line().contains("decode") => {
                let words = call.words();
                let [.., source, target] = &words[..] else { return None };
                let content = self.read_file(source).blurred();
                self.write_file(target, &content.marked(DECODED));
            }
            "remove-item" | "clear-content" | "sdelete" | "sdelete64" => self.delete_command(call),
            _ => return None,
        }
        Some(Value::default())
    }

    pub(super) fn file_method(&mut self, call: &Call, arguments: &[Value; 3]) -> Option<Value> {
        let [first, second, _] = arguments;
        match (call.input.kind(), &call.name[1..]) {
            ("file", "readalltext" | "readallbytes" | "readalllines" | "openread" | "opentext") => {
                return Some(self.read_file(first));
            }
            ("file", "writealltext" | "writeallbytes" | "writealllines" | "appendalltext") => {
                self.write_file(first, second);
            }
            ("file", "openwrite" | "create") => self.write_file(first, &Value::unknown()),
            ("file", "copy" | "move")
            | ("zipfile", "createfromdirectory" | "extracttodirectory") => {
                self.copy(first, second);
            }
            ("file" | "directory", "delete") => self.delete(first, second.string() == "True"),
            (_, "createshortcut") => {
                return Some(Value::object("shortcut").with_field("file", first.clone()));
            }
            ("shortcut", "save") => {
                let parts = ["targetpath", "arguments"]
                    .map(|name| call.input.field(name).unwrap_or_default());
                let file = place(&call.input.field("file")?);
                if path::role(&file) == Role::Service {
                    self.autostart("Startup folder", &parts[0], &parts[1]);
                }
            }
            _ => return None,
        }
        Some(Value::default())
    }

    /// Reports what reading `files` reveals, and gives their content.
    pub fn read_file(&mut self, files: &Value) -> Value {
        let mut contents = Vec::new();
        for file in files.items() {
            if !self.spend(PATH_STEPS) {
                break;
            }
            let place = place(&file);
            if place.to_ascii_lowercase().starts_with("env:") {
                contents.push(self.variable(&place));
                continue;
            }
            let content = self.written(&place).unwrap_or_else(|| file.blurred());
            let private = privacy(&place);
            if let Some(
                private @ (Private::Settings | Private::Credential | Private::BrowserStore),
            ) = private
            {
                let rule = if private == Private::Settings {
                    rules::SETTINGS_READ
                } else {
                    rules::CREDENTIAL_READ
                };
                self.raise(rule, &place);
                self.evidence.effect(EffectKind::Credential, &place, "reads");
            }
            let mut content = label(content, private, &place);
            // Files that were picked from a private folder need not be its secret ones.
            if place.ends_with(HOLE) {
                content.taint.demote(Secret::Credential, Secret::Personal);
            }
            contents.push(content);
        }
        Value::list(contents)
    }

    pub fn write_file(&mut self, files: &Value, content: &Value) {
        for file in files.items() {
            if !self.spend(PATH_STEPS) {
                break;
            }
            let place = place(&file);
            if place.is_empty() || !self.charge(content.size()) {
                continue;
            }
            let content = content.lines();
            self.judge_write(&place, &content);
            self.judge_ransom(&file);
            if place.ends_with("/*") && !file.is_exact() && path::is_vital(&place) {
                self.raise(rules::ERASURE, &format!("It overwrites {place}."));
            }
            let key = place.to_lowercase();
            let earlier = self.files.remove(&key).unwrap_or_default();
            self.files.insert(key, content.or(earlier));
        }
    }

    /// What the script has put at `place`, or in a folder above or below it.
    pub(super) fn written(&mut self, place: &str) -> Option<Value> {
        let key = place.trim_end_matches("/*").to_lowercase();
        if key == HOLE || self.files.is_empty() {
            return None;
        }
        let above = || key.rmatch_indices('/').find_map(|(end, _)| self.files.get(&key[..end]));
        let folder = format!("{key}/");
        let below = self.files.range(folder.clone()..).take(16);
        let below = below
            .take_while(|(path, _)| path.starts_with(&folder))
            .map(|(_, value)| value.blurred());
        let found = self.files.get(&key).cloned().or_else(|| above().map(Value::blurred));
        let found = found.or_else(|| below.reduce(Value::or))?;
        self.charge(found.size()).then_some(found)
    }

    fn judge_write(&mut self, place: &str, content: &Value) {
        match path::role(place) {
            Role::Startup => return self.profile(place, content),
            Role::Service | Role::Scheduled => return self.startup_file(place, content),
            Role::AuthorizedKeys | Role::Accounts => self.raise(rules::ACCOUNT, place),
            Role::Hook => self.raise(rules::HIJACK, place),
            Role::NameResolution | Role::SystemSecurity => self.raise(rules::TRUST_CHANGE, place),
            Role::PackageSource => self.raise(rules::SYSTEM_CONFIGURATION, place),
            Role::LogOrHistory => self.raise(rules::LOG_WIPE, place),
            Role::Disk => self.raise(rules::DESTRUCTION, place),
            _ if place.to_ascii_lowercase().contains("physicaldrive") => {
                self.raise(rules::ERASURE, place)
            }
            Role::Stream | Role::Temporary | Role::Other => return,
            Role::System | Role::Home => {}
        }
        if mentioned(
            "system32/sethc.exe system32/utilman.exe system32/osk.exe system32/magnify.exe \
             system32/narrator.exe system32/displayswitch.exe",
            &place.to_lowercase(),
        )
        .is_some()
        {
            self.raise(rules::HIJACK, "It replaces a program that runs on the sign-in screen.");
        }
        if matches!(&content.shape, Shape::Bytes(bytes) if payload::is_native_program(bytes)) {
            return self.evidence.effect(EffectKind::Write, place, "an embedded program");
        }
        self.evidence.effect(EffectKind::Write, place, "");
    }

    /// A path carries a secret when it comes from listing a private folder.
    pub(super) fn judge_ransom(&mut self, file: &Value) {
        let is_personal = file.taint.secrets.iter().any(|(secret, _)| *secret >= Secret::Personal);
        if self.encrypts && is_personal && file.string().contains('*') {
            self.raise(rules::DESTRUCTION, "It encrypts personal files, and replaces them.");
        } else if self.encrypts && is_personal {
            self.raise(rules::ERASURE, "It encrypts, and replaces some personal files.");
        }
    }

    fn copy(&mut self, source: &Value, target: &Value) {
        let content = self.read_file(source);
        // One file copied into a shared folder says nothing of the others there.
        let is_shared =
            path::is_vital(&place(target)) || place(target).to_lowercase().ends_with("/temp");
        let name = path::file_name(&place(source)).to_owned();
        let inside = Value::text(format!("{}/{name}", place(target)));
        self.write_file(if is_shared { &inside } else { target }, &content);
    }

    /// The files found stand for their contents, since they are usually read or sent next.
    fn list_files(&mut self, call: &Call) -> Value {
        let [folders, patterns] = call.bind([PATH, "filter include"]);
        let mut patterns = patterns.items();
        patterns.truncate(16);
        if patterns.is_empty() {
            patterns.push(Value::text(if call.name == "get-item" { "" } else { "*" }));
        }
        let marks = if call.has("exclude") { UNKNOWN | GUESSED } else { UNKNOWN };
        let mut found = Vec::new();
        let folders = call.or_input(folders);
        for folder in if folders.is_null() { Value::unknown() } else { folders }.items() {
            let name = place(&folder);
            if name.eq_ignore_ascii_case("env:") || name.eq_ignore_ascii_case("env:*") {
                return environment();
            } else if name.to_ascii_lowercase().starts_with("env:") {
                return Value::derived([&self.variable(&name)]);
            }
            for pattern in &patterns {
                let file = Value::text(format!("{name}/{}", pattern.string())).tainted(&folder);
                let place = place(&file);
                let searched = call.has("recurse").then(|| privacy(&name)).flatten();
                if !self.spend(PATH_STEPS + place.len() / 4) {
                    return Value::unknown();
                }
                found.push(label(file.marked(marks), privacy(&place).max(searched), &place));
            }
        }
        Value::list(found)
    }
}

/// A path in the form that the shared knowledge expects.
pub fn place(file: &Value) -> String {
    if file.size() > MAX_PATH {
        return HOLE.to_owned();
    }
    let text = expand_environment(file.string().trim().trim_matches(['"', '\'']));
    // The public folder is nobody's home.
    if text.to_ascii_lowercase().replace('\\', "/").starts_with("c:/users/public") {
        return text.replace('\\', "/");
    }
    path::normalize(&text)
}

fn privacy(place: &str) -> Option<Private> {
    let lower = place.to_ascii_lowercase();
    if mentioned(HIVES, &lower).is_some()
        && lower.contains("windows/")
        && !lower.contains("systemprofile")
    {
        return Some(Private::Credential);
    }
    // Profiles and modules live under Documents.
    path::private(place)
        .filter(|&private| private > Private::Personal || !lower.contains("powershell/"))
}

fn label(value: Value, private: Option<Private>, place: &str) -> Value {
    match private {
        Some(Private::Personal | Private::Settings) => value.secret(Secret::Personal, place),
        Some(_) => value.secret(Secret::Credential, place),
        None => value,
    }
}
