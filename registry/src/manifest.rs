//! What a plugin's author says of it.

use std::{collections::BTreeMap, sync::Arc};

use arbitraitor_core::plugins::World;
use serde::{Deserialize, Serialize};

pub(crate) const BAD_NAME: &str =
    "its name is not up to 64 lower-case letters, digits and hyphens, with no hyphen first";

/// The name of the detector that runs rule packs, and the user's own rules.
pub const RULE_ENGINE: &str = "yara";
/// The most bytes of one trigger.
pub const MAX_TRIGGER: usize = 256;

/// A plugin's `plugin.toml`. It describes and requests; trust comes from who signed the set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// Lower-case letters, digits and hyphens, with no hyphen first.
    pub name: String,
    /// Its author's version, for people to read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The kind of plugin.
    pub world: World,
    /// One line.
    pub description: String,
    /// Whether skipping it, where it applies, makes the verdict incomplete.
    #[serde(default)]
    pub required: bool,
    /// The media types that a detector or unpacker wants, or `*`. It is not loaded for others.
    #[serde(default)]
    pub content_types: Vec<String>,
    /// What another plugin answers for: feed formats, kinds of signature, tools or content codings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub handles: Vec<String>,
    /// Makes a detector the engine that is given the rules, through the `engine` world.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub runs_rules: bool,
    /// For a rule pack, strings of which each of its rules needs one, in this very letter case.
    /// Content with none of them need not be shown to the engine.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<String>,
    /// Whether a detector talks to a local daemon, which only its user can grant it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub daemon: bool,
    /// Makes a detector a native program, and not a component.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subprocess: Option<Subprocess>,
    /// For a wrapper, the digest of the suite that this very component passed when it was packed.
    /// Without one, what it calls exact counts as equivalent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_suite: Option<arbitraitor_core::Digest>,
    /// What it needs beyond the defaults.
    #[serde(default)]
    pub limits: Limits,
    /// Its settings, with their defaults.
    #[serde(default)]
    pub settings: BTreeMap<String, String>,
    /// Every finding id that it may report, each starting `NAME:`, with its explanation. Copies
    /// of a manifest share these, which are most of it.
    #[serde(default)]
    pub findings: Arc<BTreeMap<String, String>>,
}

/// A native program, which its entry's digest pins.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subprocess {
    /// Where it is installed on the user's machine. Without this, the set holds it as a blob.
    pub path: Option<String>,
    /// Absolute paths that it asks to read, beyond the system's programs and libraries.
    #[serde(default)]
    pub read: Vec<String>,
    /// The names of the variables that it asks to inherit.
    #[serde(default)]
    pub environment: Vec<String>,
}

/// A plugin's request for resources. The user's own limits come first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Bytes of memory.
    pub memory: Option<u64>,
    /// Fuel for each byte that a detector is given, or that an unpacker may write.
    pub fuel_per_byte: Option<u64>,
}

impl Manifest {
    /// Checks what the types cannot.
    pub fn check(&self) -> Result<(), &'static str> {
        if !is_name(&self.name) {
            return Err(BAD_NAME);
        }
        if self.name == "gate" {
            return Err("its name is `gate`, which is the prefix of the gate's own findings");
        }
        let is_component = self.world == World::Detector && self.subprocess.is_none();
        if self.runs_rules && (self.name != RULE_ENGINE || !is_component) {
            return Err("only a detector component called `yara` can run rules");
        }
        if self.world == World::Rules {
            return self.check_pack();
        }
        if !self.triggers.is_empty() {
            return Err("only a rule pack has triggers");
        }
        let own =
            |id: &String| id.split_once(':').is_some_and(|(a, b)| a == self.name && is_name(b));
        if !self.findings.keys().all(own) {
            return Err("it declares a finding id that is not its own name, a colon and a name");
        }
        let known = |name: &String| {
            name == "*"
                || name
                    .parse()
                    .is_ok_and(|kind: arbitraitor_core::ContentType| kind.media_type() == name)
        };
        let inspects = matches!(self.world, World::Detector | World::Unpacker);
        // An unpacker of content codings is called by name, and never for a type.
        let inspects = inspects && (self.world == World::Detector || self.handles.is_empty());
        if inspects != self.handles.is_empty() || !inspects && !self.content_types.is_empty() {
            return Err("a detector or unpacker lists content_types, and any other plugin handles");
        }
        if self.daemon && (self.world != World::Detector || self.runs_rules) {
            return Err("only a detector can have a daemon");
        }
        if self.subprocess.is_some() && self.world != World::Detector {
            return Err("only a detector can be a subprocess");
        }
        let mut paths = self.subprocess.iter().flat_map(|it| it.path.iter().chain(&it.read));
        if !paths.all(|path| path.starts_with('/')) {
            return Err("a path under [subprocess] is not absolute");
        }
        if inspects && self.content_types.is_empty() || !self.content_types.iter().all(known) {
            return Err("its content_types are not media types that the gate tells apart");
        }
        Ok(())
    }

    /// The name of the file beside `plugin.toml` that holds its code, or its rules.
    pub fn code_file(&self) -> &'static str {
        match (self.world, &self.subprocess) {
            (World::Rules, _) => "rules.yar",
            (_, None) => "plugin.wasm",
            (_, Some(_)) => "plugin.bin",
        }
    }

    fn check_pack(&self) -> Result<(), &'static str> {
        const KEYS: [&str; 5] = ["name", "version", "world", "description", "triggers"];
        let mut bare = serde_json::json!(self);
        bare.as_object_mut().into_iter().for_each(|all| all.retain(|it, _| KEYS.contains(&&**it)));
        if serde_json::from_value(bare).ok().as_ref() != Some(self) {
            return Err("a rule pack has only a name, a version, a description and triggers");
        }
        let fits = |trigger: &String| (4..=MAX_TRIGGER).contains(&trigger.len());
        if self.triggers.len() > 1000 || !self.triggers.iter().all(fits) {
            return Err("its triggers are not up to 1,000 strings of 4 to 256 bytes");
        }
        Ok(())
    }
}

/// A name is pasted into commands, where one that began with a hyphen would be a flag.
pub(crate) fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && !name.starts_with('-')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}
