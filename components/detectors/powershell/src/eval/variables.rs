//! Variables, scopes and the environment.

use std::collections::BTreeMap;

use arbitraitor_knowledge::secret::is_secret_name;

use super::{Evaluator, operators};
use crate::syntax::{Kind, Node, Step};
use crate::taint::{Secret, UNKNOWN};
use crate::value::{Shape, Value};

/// Each value, with the number of conditions under which it was set.
pub type Scope = BTreeMap<String, (Value, usize)>;

const PROFILE: &str = r"~\Documents\PowerShell\Microsoft.PowerShell_profile.ps1";

impl Evaluator<'_> {
    pub fn variable(&mut self, name: &str) -> Value {
        let (key, _) = key(name);
        if let Some((value, _)) = self.scopes.iter().rev().find_map(|scope| scope.get(&key)) {
            return value.clone();
        }
        if let Some(lower) = key.strip_prefix("env:") {
            let name = &name[name.len() - lower.len()..];
            return match environment(lower) {
                Some(known) => Value::text(known),
                None if is_secret_name(name) => {
                    Value::named_unknown(name).secret(Secret::Token, name)
                }
                None => Value::named_unknown(name),
            };
        }
        match key.as_str() {
            "null" => Value::default(),
            "true" => Value::text("True"),
            "false" => Value::text("False"),
            "home" => Value::text("~"),
            "profile" => Value::text(PROFILE),
            // Scripts pick letters out of these three to spell commands.
            "pshome" => Value::text(r"C:\Windows\System32\WindowsPowerShell\v1.0"),
            "shellid" => Value::text("Microsoft.PowerShell"),
            "verbosepreference" => Value::text("SilentlyContinue"),
            _ => Value::named_unknown(name),
        }
    }

    pub fn set_variable(&mut self, name: &str, value: Value) {
        let (key, global) = key(name);
        if key == "null" {
            return;
        }
        // Naming an unknown value lets a later use of the same path be recognised.
        let unnamed = value.is_hole() || value.is_null();
        let value = if unnamed { Value::named_unknown(name).tainted(&value) } else { value };
        let conditions = self.conditions;
        let index = if global { 0 } else { self.scopes.len() - 1 };
        let entry = match self.scopes[index].remove(&key) {
            Some((old, set_under)) if set_under < conditions => (value.or(old), set_under),
            _ => (value, conditions),
        };
        self.scopes[index].insert(key, entry);
    }

    /// Sets a parameter or a loop's variable, which owes nothing to an earlier value.
    pub(super) fn bind_variable(&mut self, name: &str, value: Value) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.remove(&key(name).0);
        }
        self.set_variable(name, value);
    }

    /// Changes the object that `node` is, or is part of, in whichever scope holds it.
    pub(super) fn update(&mut self, node: &Node, change: impl FnOnce(&Value) -> Value) {
        let Kind::Variable(name) = &node.kind else { return };
        let key = key(name).0;
        let old = self.variable(name);
        let new = change(&old);
        self.charge(new.size());
        match self.scopes.iter_mut().rev().find_map(|scope| scope.get_mut(&key)) {
            Some((value, _)) => *value = new,
            None => self.set_variable(name, new),
        }
    }

    pub(super) fn assignment(
        &mut self,
        target: &Node,
        operator: Option<char>,
        value: &Node,
    ) -> Value {
        let mut value = self.assigned_value(value);
        if let Some(operator) = operator {
            value = operators::binary(&operator.to_string(), self.evaluate(target), value);
            self.charge(value.size());
            if self.looping {
                value = value.marked(UNKNOWN);
            }
        }
        self.assign(target, value);
        Value::default()
    }

    /// In `$a = $b = 1`, the inner assignment has a value.
    pub(super) fn assigned_value(&mut self, node: &Node) -> Value {
        let value = self.evaluate(node);
        match &node.kind {
            Kind::Assign(inner, ..) => self.evaluate(inner),
            _ => value,
        }
    }

    fn assign(&mut self, target: &Node, value: Value) {
        match &target.kind {
            Kind::Variable(name) => {
                if let (Some(name), Shape::Code(block)) =
                    (key(name).0.strip_prefix("function:"), &value.shape)
                {
                    self.functions.insert(name.to_owned(), block.clone());
                }
                self.evidence.at = target.at;
                self.environment_set(&key(name).0, &value);
                self.set_variable(name, value);
            }
            Kind::Cast(name, inner) => self.assign(inner, super::conversions::cast(name, value)),
            Kind::Array(targets) => {
                let mut items = value.items().into_iter();
                for target in targets {
                    self.assign(target, items.next().unwrap_or_else(|| value.blurred()));
                }
            }
            Kind::Access(base, steps) => self.assign_member(base, steps, value),
            _ => {}
        }
    }

    fn assign_member(&mut self, base: &Node, steps: &[Step], value: Value) {
        let Some((Step::Member(name) | Step::Index(name), path)) = steps.split_last() else {
            return;
        };
        let owner = self.access(base, path);
        let name = self.evaluate(name).lower();
        self.property_set(&owner, &name, &value);
        self.update(base, |old| match old.shape {
            Shape::Object(..) => old.with_field(&name, value),
            _ => old.clone().tainted(&value).marked(UNKNOWN),
        });
    }
}

/// Replaces each `%NAME%` whose value is the same on every machine.
pub fn expand_environment(text: &str) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('%') {
        expanded.push_str(before);
        let known = |(name, after)| Some((environment(&str::to_ascii_lowercase(name))?, after));
        let (value, after) = after.split_once('%').and_then(known).unwrap_or(("%", after));
        expanded.push_str(value);
        rest = after;
    }
    expanded + rest
}

/// The path of a folder that .NET or the shell knows by a lower-case name.
pub fn special_folder(name: &str) -> Option<&'static str> {
    match name {
        "startup" => Some(r"~\AppData\Roaming\Microsoft\Windows\Start Menu\Programs\Startup"),
        "commonstartup" | "allusersstartup" => {
            Some(r"C:\ProgramData\Microsoft\Windows\Start Menu\Programs\Startup")
        }
        "mydocuments" | "personal" => Some(r"~\Documents"),
        "desktop" => Some(r"~\Desktop"),
        "applicationdata" => environment("appdata"),
        "localapplicationdata" => environment("localappdata"),
        "commonapplicationdata" => environment("programdata"),
        "windows" => environment("windir"),
        "userprofile" | "programfiles" => environment(name),
        _ => None,
    }
}

fn environment(name: &str) -> Option<&'static str> {
    Some(match name {
        "userprofile" | "home" | "homepath" => "~",
        "appdata" => r"~\AppData\Roaming",
        "localappdata" => r"~\AppData\Local",
        "temp" | "tmp" => r"~\AppData\Local\Temp",
        "public" => r"C:\Users\Public",
        "programdata" | "allusersprofile" => r"C:\ProgramData",
        "programfiles" => r"C:\Program Files",
        "windir" | "systemroot" => r"C:\Windows",
        "systemdrive" | "homedrive" => "C:",
        "comspec" => r"C:\Windows\system32\cmd.exe",
        _ => return None,
    })
}

/// The name without its scope, and whether it lives in the outermost one.
fn key(name: &str) -> (String, bool) {
    let lower = name.to_ascii_lowercase();
    match lower.split_once(':') {
        Some(("script" | "global", rest)) => (rest.to_owned(), true),
        Some(("local" | "private" | "using" | "variable", rest)) => (rest.to_owned(), false),
        Some(("env", _)) => (lower, true),
        _ if lower == "psitem" => ("_".to_owned(), false),
        _ => (lower, false),
    }
}
