//! System interfaces that give a script away: reflection, native calls and credential stores.

use arbitraitor_sdk::detector::EffectKind;

use crate::eval::{Call, Evaluator, environment};
use crate::rules::{self, Rule};
use crate::taint::{DECODED, Secret, TYPED_PASSWORD, UNKNOWN};
use crate::value::Value;
use crate::words::{listed, mentioned};

/// Names that mean harm wherever code is compiled, or looks up a type or function.
const MARKS: &[(&str, &Rule)] = &[
    ("amsiutils amsiinitfailed psetwlogprovider cachedgrouppolicysettings", rules::SCANNER_BYPASS),
    (
        "virtualalloc writeprocessmemory createremotethread ntallocatevirtualmemory",
        rules::MEMORY_LOADING,
    ),
    ("getasynckeystate setwindowshookex copyfromscreen", rules::SURVEILLANCE),
    ("minidumpwritedump credenumerate", rules::CREDENTIAL_READ),
];
/// Honest code may call these. Only code that patches them needs their addresses.
const SCANNER_FUNCTIONS: &str = "amsiscanbuffer amsiopensession amsicontext etweventwrite";
const PATCHING: &str = "getprocaddress virtualprotect getfield";

impl Evaluator<'_> {
    pub(super) fn interface_command(&mut self, call: &Call) -> Option<Value> {
        Some(match call.name.as_str() {
            "add-type" => {
                let source = call.derived();
                if source.taint.has(DECODED) {
                    self.raise(rules::MEMORY_LOADING, "It compiles code that it has decoded.");
                }
                call.words().iter().for_each(|word| self.run_file(word));
                self.run_download(&source);
                self.marks(&call.line());
                Value::unknown()
            }
            "get-wmiobject" => {
                let line = call.line();
                let class = line.split([' ', '"']).find(|word| word.starts_with("win32_"));
                Value::object(class.unwrap_or("wmi"))
            }
            "get-service" | "get-process" => call.bind(["name"])[0].clone().or(Value::unknown()),
            "get-psdrive" => Value::text(r"C:\").marked(UNKNOWN),
            "get-clipboard" => Value::unknown().secret(Secret::Personal, "the clipboard"),
            "get-history" => Value::unknown().secret(Secret::Personal, "the command history"),
            "get-disk" | "get-volume" | "get-partition"
                if call.arguments.is_empty() && call.input.is_null() =>
            {
                Value::text(r"\\.\*").marked(UNKNOWN)
            }
            "get-credential" => typed_password(),
            "read-host" => {
                let prompt = call.line();
                let is_masked = call.has("assecurestring") || call.has("maskinput");
                let is_token = mentioned("token key licen", &prompt).is_some();
                let is_password = mentioned("password passphrase passcode", &prompt).is_some();
                if is_password || (is_masked && !is_token) {
                    typed_password()
                } else {
                    Value::unknown()
                }
            }
            "git" if call.line().contains(" credential fill ") => self.stolen("stored Git logins"),
            "get-storedcredential" | "vaultcmd" => self.stolen("the credential manager"),
            "cmdkey" if call.line().contains("/list ") => self.stolen("the credential manager"),
            "netsh" if call.line().contains("key=clear") => self.stolen("wireless passwords"),
            tool if ["auth token ", "-access-token "]
                .iter()
                .any(|end| call.line().contains(end)) =>
            {
                Value::unknown().secret(Secret::Token, &format!("{tool}_token"))
            }
            _ => return None,
        })
    }

    pub(super) fn interface_method(
        &mut self,
        call: &Call,
        arguments: &[Value; 3],
    ) -> Option<Value> {
        let [first, ..] = arguments;
        if !call.name.starts_with(".write") {
            self.marks(&format!("{}{}", call.name, call.line()));
        }
        let is_loader = call.input.kind() == "assembly" || call.input.string() == "currentdomain";
        let is_image =
            first.taint.has(DECODED) || first.taint.origin.is_some() || first.as_bytes().is_some();
        match (call.input.kind(), &call.name[1..]) {
            (_, "load") if is_loader && is_image => {
                self.raise(rules::MEMORY_LOADING, "It loads an assembly from bytes.");
            }
            ("assembly", "loadfile" | "loadfrom") => self.run_file(first),
            ("passwordvault", "retrieveall") => return Some(self.stolen("the password vault")),
            ("protecteddata", "unprotect") => {
                return Some(first.blurred().secret(Secret::Personal, "protected data"));
            }
            ("environment", "getenvironmentvariables") => return Some(environment()),
            (_, "promptforcredential" | "readlineassecurestring") => return Some(typed_password()),
            ("clipboard", "gettext") => {
                return Some(Value::unknown().secret(Secret::Personal, "the clipboard"));
            }
            ("x509store", "add") if call.input.field("name")?.lower() == "root" => {
                self.raise(rules::TRUST_CHANGE, "It adds a root certificate.");
            }
            _ => {}
        }
        None
    }

    /// Judges setting a property, whose name is in lower case.
    pub fn property_set(&mut self, owner: &Value, name: &str, value: &Value) {
        let callbacks =
            "servercertificatevalidationcallback servercertificatecustomvalidationcallback";
        let text = value.lower();
        // Putting back a saved callback, or one that weighs the certificate, is not turning it off.
        let is_callback = listed(callbacks, name) && !value.is_null() && !text.starts_with("${");
        let accepts_all = is_callback && !text.contains("-eq");
        let is_policy = name == "certificatepolicy" && !value.kind().is_empty();
        if accepts_all || is_policy || (name.ends_with(":skipcertificatecheck") && text == "true") {
            self.raise(rules::CERTIFICATE_CHECKS_OFF, &format!("It sets {name}."));
        } else if owner.kind() == "taskaction" && name == "path" {
            self.autostart("scheduled task", value, &owner.field("arguments").unwrap_or_default());
        } else if owner.kind() == "taskaction" && name == "arguments" {
            self.autostart("scheduled task", &owner.field("path").unwrap_or_default(), value);
        } else if name == "commandlinetemplate" || owner.kind().ends_with("eventconsumer") {
            self.raise(rules::HIJACK, "It makes a WMI event consumer.");
        }
    }

    /// Searching the loaded types for the scanner's avoids naming it.
    pub fn compared(&mut self, subject: &Value, pattern: &Value) {
        let pattern = pattern.lower();
        if !subject.is_exact()
            && pattern.starts_with('*')
            && listed("iutils siutils amsiutils", pattern.trim_matches('*'))
        {
            self.raise(rules::SCANNER_BYPASS, "It searches for the scanner's own type.");
        }
    }

    /// Reports reading a store of credentials, and gives its content.
    pub(super) fn stolen(&mut self, store: &str) -> Value {
        self.raise(rules::CREDENTIAL_READ, store);
        self.evidence.effect(EffectKind::Credential, store, "reads");
        Value::unknown().secret(Secret::Credential, store)
    }

    fn marks(&mut self, text: &str) {
        self.charge(text.len());
        if let Some(name) = mentioned(SCANNER_FUNCTIONS, text) {
            let patches = mentioned(PATCHING, text).is_some();
            let rule = if patches { rules::SCANNER_BYPASS } else { rules::DEFENCE_OFF };
            self.raise(rule, &format!("It uses {name}."));
        }
        for (names, rule) in MARKS {
            if let Some(name) = mentioned(names, text) {
                self.raise(rule, &format!("It uses {name}."));
            }
        }
    }
}

fn typed_password() -> Value {
    Value::unknown().secret(Secret::Password, TYPED_PASSWORD)
}
