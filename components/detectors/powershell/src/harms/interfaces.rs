//! System interfaces that give a script away: reflection, native calls and credential stores.

use arbitraitor_sdk::detector::EffectKind;

use crate::eval::{Call, Evaluator};
use crate::rules::{self, Rule};
use crate::taint::{DECODED, Secret, UNKNOWN};
use crate::value::Value;
use crate::words::{listed, mentioned};

/// Names that mean harm wherever code is compiled, or looks up a type or function.
const MARKS: &[(&str, &Rule)] = &[
    ("amsiutils amsiinitfailed amsiscanbuffer amsiopensession amsicontext", rules::SCANNER_BYPASS),
    ("etweventwrite psetwlogprovider cachedgrouppolicysettings", rules::SCANNER_BYPASS),
    (
        "virtualalloc writeprocessmemory createremotethread ntallocatevirtualmemory",
        rules::MEMORY_LOADING,
    ),
    ("getasynckeystate setwindowshookex copyfromscreen", rules::SURVEILLANCE),
    ("minidumpwritedump credenumerate", rules::CREDENTIAL_READ),
];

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
            "get-credential" => Value::unknown().secret(Secret::Token, "password"),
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
            ("environment", "getenvironmentvariables") => {
                return Some(Value::unknown().secret(Secret::Credential, "the environment"));
            }
            ("clipboard", "gettext") => {
                return Some(Value::unknown().secret(Secret::Personal, "the clipboard"));
            }
            ("x509store", "add") if call.input.field("address")?.lower() == "root" => {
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
        } else if name == "commandlinetemplate" || owner.kind().ends_with("eventconsumer") {
            self.raise(rules::HIJACK, "It makes a WMI event consumer.");
        }
    }

    /// Searching the loaded types for the scanner's avoids naming it.
    pub fn compared(&mut self, subject: &Value, pattern: &Value) {
        let pattern = pattern.lower();
        if !subject.is_exact()
            && pattern.starts_with('*')
            && pattern.trim_matches('*').ends_with("iutils")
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
        for (names, rule) in MARKS {
            if let Some(name) = mentioned(names, text) {
                self.raise(rule, &format!("It uses {name}."));
            }
        }
    }
}
