//! Changes to the registry and the lasting environment.

use arbitraitor_sdk::detector::EffectKind;

use super::system::is_guard;
use crate::eval::{Call, Evaluator};
use crate::rules::{self, Rule};
use crate::value::Value;
use crate::words::{listed, mentioned};

/// Parts of a key's path, names of values (or `*`), the data that is harmless, and the finding.
const SENSITIVE: &[(&str, &str, &str, &Rule)] = &[
    ("image file execution options", "debugger globalflag", "", rules::HIJACK),
    ("silentprocessexit", "monitorprocess", "", rules::HIJACK),
    ("winlogon", "shell userinit taskman", "", rules::HIJACK),
    ("currentversion/windows", "appinit_dlls load", "", rules::HIJACK),
    ("command processor", "autorun", "", rules::AUTOSTART),
    ("ms-settings/shell", "*", "", rules::HIJACK),
    ("mscfile/shell", "*", "", rules::HIJACK),
    ("exefile/shell", "*", "", rules::HIJACK),
    ("classes/folder/shell/open", "*", "", rules::HIJACK),
    ("session manager/appcertdlls", "*", "", rules::HIJACK),
    ("session manager", "bootexecute", "", rules::HIJACK),
    ("shell folders", "startup", "", rules::HIJACK),
    ("policies/microsoft/windows/installer", "alwaysinstallelevated", "0", rules::DEFENCE_OFF),
    ("policies", "disableregistrytools disablecmd disablesr", "0", rules::DEFENCE_OFF),
    ("policies/attachments", "savezoneinformation", "2", rules::DEFENCE_OFF),
    ("/security", "vbawarnings accessvbom", "", rules::DEFENCE_OFF),
    ("control/lsa", "disablerestrictedadmin limitblankpassworduse", "1", rules::DEFENCE_OFF),
    ("internet settings", "proxyserver autoconfigurl", "", rules::TRUST_CHANGE),
    ("specialaccounts", "*", "", rules::ACCOUNT),
    ("terminal server", "fdenytsconnections", "1", rules::ACCOUNT),
    ("windows defender/exclusions", "*", "", rules::DEFENCE_OFF),
    ("windows defender", "tamperprotection", "5", rules::DEFENCE_OFF),
    ("policies/system", "enablelua", "1", rules::DEFENCE_OFF),
    ("policies/system", "consentpromptbehavioradmin", "5", rules::DEFENCE_OFF),
    ("policies/system", "localaccounttokenfilterpolicy disabletaskmgr", "0", rules::DEFENCE_OFF),
    ("", "enablesmartscreen smartscreenenabled enablefirewall amsienable", "1", rules::DEFENCE_OFF),
    (
        "",
        "enablescriptblocklogging enablemodulelogging enabletranscripting",
        "1",
        rules::DEFENCE_OFF,
    ),
    ("control/lsa", "runasppl", "1", rules::DEFENCE_OFF),
    ("wdigest", "uselogoncredential", "0", rules::DEFENCE_OFF),
];
const SECRET_KEYS: &str = "putty/sessions winscp openssh/agent/keys policy/secrets";

impl Evaluator<'_> {
    pub(super) fn registry_command(&mut self, call: &Call) -> Option<Value> {
        match call.name.as_str() {
            "set-itemproperty" | "new-itemproperty" => {
                let [key, name, data] = call.bind(["path literalpath", "name", "value"]);
                self.registry_set(&call.or_input(key), &name, &data);
            }
            "new-item" | "set-item" | "remove-item" | "get-item" | "get-itemproperty"
            | "get-childitem" => {
                let [key, data] = call.bind(["path literalpath", "value"]);
                let path = key_path(&key);
                if !path.starts_with("hk") && !path.starts_with("registry::") {
                    return None;
                } else if call.name == "remove-item" && path.contains("amsi/providers") {
                    self.raise(rules::SCANNER_BYPASS, &path);
                } else if call.name.starts_with("get-") {
                    return Some(self.registry_read(&key));
                } else if !data.is_null() {
                    self.registry_set(&key, &Value::default(), &data);
                }
                return Some(key);
            }
            "reg" => {
                let words = call.words();
                let [action, key, ..] = &words[..] else { return None };
                let path = key_path(key);
                match action.lower().as_str() {
                    "add" => self.registry_set(key, &call.option("/v -v"), &call.option("/d -d")),
                    "save" | "export"
                        if listed("sam security system", path.rsplit('/').next()?) =>
                    {
                        let hive = self.stolen(&format!("the registry hive {path}"));
                        self.write_file(words.get(2)?, &hive);
                    }
                    _ => return Some(self.registry_read(key)),
                }
            }
            "setx" => self.environment_kept(call.words().first()?, &call.derived()),
            _ => return None,
        }
        Some(Value::default())
    }

    pub(super) fn registry_method(&mut self, call: &Call, arguments: &[Value; 3]) -> Option<Value> {
        let [first, second, third] = arguments;
        match (call.input.kind(), &call.name[1..]) {
            (_, "opensubkey" | "createsubkey") => {
                let path = Value::text(format!("{}/{}", call.input.string(), first.string()));
                return Some(Value::object("registrykey").with_field("path", path));
            }
            ("registry", "setvalue") => self.registry_set(first, second, third),
            ("registrykey", "setvalue") => self.registry_set(&call.input, first, second),
            (_, "regwrite") => {
                let path = key_path(first);
                let (key, name) = path.rsplit_once('/')?;
                self.registry_set(&Value::text(key), &Value::text(name), second);
            }
            ("environment", "setenvironmentvariable") => {
                self.environment_set(&format!("env:{}", first.lower()), second);
                if !third.is_null() && third.lower() != "process" {
                    self.environment_kept(first, second);
                }
            }
            _ => return None,
        }
        Some(Value::default())
    }

    /// Judges setting a variable, whose name is in lower case.
    pub fn environment_set(&mut self, name: &str, value: &Value) {
        match (name, value.string().as_str()) {
            ("env:complus_etwenabled", "0") => self.raise(rules::DEFENCE_OFF, name),
            ("env:node_tls_reject_unauthorized", "0") | ("env:git_ssl_no_verify", _) => {
                self.raise(rules::UNVERIFIED_REQUEST, name);
            }
            _ => {}
        }
    }

    fn environment_kept(&mut self, name: &Value, value: &Value) {
        if listed(
            "userinitmprlogonscript cor_profiler coreclr_profiler dotnet_startup_hooks windir comspec",
            &name.lower(),
        ) {
            self.raise(rules::HIJACK, &format!("It sets {} to {}.", name.string(), value.string()));
        }
        self.raise(rules::ENVIRONMENT, &name.string());
        self.evidence.effect(EffectKind::Startup, &name.string(), "environment variable");
    }

    fn registry_read(&mut self, key: &Value) -> Value {
        let path = key_path(key);
        match mentioned(SECRET_KEYS, &path) {
            Some(_) => self.stolen(&path),
            None => Value::object("registrykey").with_field("path", key.clone()),
        }
    }

    fn registry_set(&mut self, key: &Value, name: &Value, data: &Value) {
        let (path, lower, text) = (key_path(key), name.lower(), data.lower());
        let last = path.rsplit('/').next().unwrap_or_default();
        let description =
            format!("It sets {} in {} to {}.", name.string(), key.string(), data.string());
        for (part, names, harmless, rule) in SENSITIVE {
            if path.contains(part)
                && (*names == "*" || listed(names, &lower))
                && (harmless.is_empty() || text != *harmless)
            {
                self.raise(rule, &description);
            }
        }
        if last == "lsa" && lower.ends_with(" packages") {
            self.raise(rules::HIJACK, &description);
        }
        let disables_scanner =
            path.contains("windows defender") && lower.starts_with("disable") && text != "0";
        if disables_scanner || (path.contains("/services/") && is_guard(last) && text == "4") {
            self.raise(rules::DEFENCE_OFF, &description);
        }
        if listed("run runonce runonceex runservices", last)
            || listed("imagepath autorun stubpath scrnsave.exe", &lower)
        {
            self.autostart(&format!("{} {}", key.string(), name.string()), &Value::default(), data);
        } else if last == "environment" {
            self.environment_kept(name, data);
        } else {
            self.evidence.effect(EffectKind::Write, &key.string(), "registry");
        }
    }
}

fn key_path(key: &Value) -> String {
    let path = key.lower();
    path.split(['\\', '/']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}
