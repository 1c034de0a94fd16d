//! Settings that are made through a library: the registry, cron tables and serialised records.

use arbitraitor_knowledge::path::Role;
use arbitraitor_sdk::Severity::{Critical, High, Medium};
use arbitraitor_sdk::detector::EffectKind;

use crate::Rule;
use crate::machine::{Arguments, Machine};
use crate::taint::Taint;
use crate::value::{Shape, Stream, Value};

/// Registry values that switch a protection.
const PROTECTIONS: &str = "EnableLUA ConsentPromptBehaviorAdmin EnableFirewall DisableTaskMgr \
    DisableRegistryTools EnableSmartScreen UseLogonCredential RunAsPPL AmsiEnable \
    EnableScriptBlockLogging";
/// How many values of a record are searched for a miner's settings.
const MAX_VISITS: usize = 32;

impl Machine<'_> {
    pub(super) fn registry_key(&mut self, arguments: &Arguments) -> Option<Value> {
        let key = self.option(arguments, &["key", "sub_key"]).unwrap_or(arguments.get(1));
        let key = self.readable(&key)?;
        Some(self.stream(Stream::Registry, &key, Taint::default()))
    }

    pub(super) fn registry_set(&mut self, arguments: &Arguments) -> Option<Value> {
        let (_, key) = self.stream_of(&arguments.get(0))?;
        let name = self.text_of(&arguments.get(1));
        let (lower, description) = (key.to_ascii_lowercase(), format!("It sets {name} in {key}."));
        if lower.contains(r"currentversion\run") || lower.contains("winlogon") {
            self.recorder.finding(Rule::Autostart, Medium, &description);
            self.recorder.effect(EffectKind::Startup, &key, "sets");
            let command = arguments.after(2).iter().rfind(|value| value.as_text().is_some());
            self.plant(&key, Role::Service, command.or(arguments.positional.last())?);
        } else if lower.contains("defender")
            || PROTECTIONS.split(' ').any(|known| known.eq_ignore_ascii_case(&name))
        {
            self.recorder.finding(Rule::DisablesDefences, High, &description);
        } else if lower.contains(r"shell\open\command") && lower.contains("ms-settings")
            || lower.contains("image file execution options") && &*name == "Debugger"
        {
            self.recorder.finding(Rule::SystemConfig, High, &description);
        }
        None
    }

    pub(super) fn schedule(&mut self, command: &Value) -> Value {
        self.write("/var/spool/cron/crontab", command, true);
        Value::default()
    }

    /// Of a property list, only the command that it starts is kept.
    pub(super) fn property_list(&mut self, arguments: &Arguments) -> Option<Value> {
        let command = self.option(arguments, &["ProgramArguments"])?;
        let literal = |text| Value::text(text, Taint::default());
        let mut parts = vec![literal("<key>ProgramArguments</key>")];
        for word in self.items(&command)? {
            parts.extend([literal("<string>"), word, literal("</string>")]);
        }
        let text = self.join(&parts, "");
        self.put(&arguments.get(1), &text);
        Some(text)
    }

    /// Serialised text is not kept, so a miner's settings are recognised here.
    pub(super) fn serialise(&mut self, value: &Value) -> Value {
        let mut pending = vec![value];
        let mut is_mining = false;
        for _ in 0..MAX_VISITS {
            let Some(next) = pending.pop() else { break };
            is_mining |= next.as_text().is_some_and(is_mining_setting);
            if let Some(id) = self.shaped(next, &Shape::Record).or(self.shaped(next, &Shape::List))
            {
                let object = &self.heap[id];
                pending.extend(object.items.iter().chain(object.fields.values()).take(MAX_VISITS));
            }
        }
        if is_mining {
            self.recorder.finding(Rule::Miner, Critical, "It writes a mining pool's settings.");
        }
        Value::unknown(self.taint_of(value))
    }
}

fn is_mining_setting(text: &str) -> bool {
    ["stratum+tcp://", "stratum+ssl://", "mining.subscribe", "mining.authorize"]
        .iter()
        .any(|start| text.starts_with(start))
}
