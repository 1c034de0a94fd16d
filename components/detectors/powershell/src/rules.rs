//! Every finding that the detector can raise. `plugin.toml` explains each.

use arbitraitor_sdk::{Category, Severity};

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub id: &'static str,
    pub category: Category,
    pub severity: Severity,
    pub title: &'static str,
}

macro_rules! rules {
    ($($name:ident: $id:literal, $category:ident, $severity:ident, $title:literal;)*) => {
        $(pub const $name: &Rule = &Rule {
            id: concat!("powershell:", $id),
            category: Category::$category,
            severity: Severity::$severity,
            title: $title,
        };)*

        #[cfg(test)]
        const ALL: &[&Rule] = &[$($name),*];
    };
}

rules! {
    DOWNLOAD: "download", Network, Low, "Downloads a file";
    PLAIN_HTTP: "plain-http", Network, Medium, "Downloads without encryption";
    SUSPECT_HOST: "suspect-host", Network, Medium, "Contacts a host that nobody answers for";
    LOOK_ALIKE_HOST: "look-alike-host", Network, High, "Contacts a look-alike host";
    UNVERIFIED_REQUEST: "unverified-request", Network, Medium, "Skips a certificate check";
    CERTIFICATE_CHECKS_OFF: "certificate-checks-off", Evasion, High, "Turns certificate checks off";
    METADATA_CREDENTIALS: "metadata-credentials", Credentials, High,
        "Asks a cloud's metadata service for credentials";
    RUN_DOWNLOAD: "run-download", Execution, Medium, "Runs code that it downloads";
    RUN_UNTRUSTED_DOWNLOAD: "run-untrusted-download", Execution, High,
        "Runs code from an untrustworthy source";
    HIDDEN_RUN: "hidden-run", Evasion, High, "Runs downloaded code out of sight";
    PROXY_EXECUTION: "proxy-execution", Evasion, High, "Runs remote code through a system tool";
    DYNAMIC_CODE: "dynamic-code", Execution, Low, "Evaluates text as code";
    DECODED_CODE: "decoded-code", Obfuscation, High, "Runs code that it decodes";
    HIDDEN_COMMAND: "hidden-command", Obfuscation, High, "Disguises a command's name";
    DECEPTIVE_TEXT: "deceptive-text", Obfuscation, High,
        "Contains text that reads differently from how it runs";
    MEMORY_LOADING: "memory-loading", Execution, High, "Loads a program straight into memory";
    REVERSE_SHELL: "reverse-shell", Malware, Critical, "Gives a remote host a shell";
    MINER: "miner", Malware, Critical, "Mines cryptocurrency";
    SURVEILLANCE: "surveillance", Malware, High, "Records keys or the screen";
    SETTINGS_READ: "settings-read", Credentials, Low, "Reads settings that may hold a token";
    CREDENTIAL_READ: "credential-read", Credentials, High, "Reads stored credentials";
    TOKEN_SENT: "token-sent", Exfiltration, Medium, "Sends a token to a host that may not be its own";
    PRIVATE_DATA_SENT: "private-data-sent", Exfiltration, High, "Sends private data away";
    EXFILTRATION: "exfiltration", Exfiltration, Critical, "Sends credentials away";
    PROFILE: "profile", Persistence, Medium, "Edits a shell startup file";
    AUTOSTART: "autostart", Persistence, Medium, "Sets a program to start by itself";
    BACKDOOR: "backdoor", Persistence, High, "Plants code that keeps running";
    HIJACK: "hijack", Persistence, High, "Hooks into how the system starts programs";
    ENVIRONMENT: "environment", Persistence, Low, "Changes the environment for later sessions";
    ELEVATION: "elevation", Privilege, Medium, "Asks for administrator rights";
    ACCOUNT: "account", Privilege, High, "Creates an account or grants access";
    EXECUTION_POLICY: "execution-policy", Privilege, Low, "Changes the execution policy";
    SYSTEM_CONFIGURATION: "system-configuration", Privilege, Medium, "Changes system configuration";
    TRUST_CHANGE: "trust-change", Evasion, High, "Changes whom the machine trusts";
    DEFENCE_OFF: "defence-off", Evasion, High, "Weakens the machine's defences";
    SCANNER_BYPASS: "scanner-bypass", Evasion, Critical, "Blinds the script scanner";
    LOG_WIPE: "log-wipe", Evasion, High, "Erases logs or history";
    DESTRUCTION: "destruction", Destruction, Critical, "Destroys data or the means to recover it";
    ERASURE: "erasure", Destruction, High, "Erases a disk, backups or files that may not be its own";
    UNPARSED: "unparsed", BlindSpot, High, "Has a part that does not parse";
    TOO_COMPLEX: "too-complex", BlindSpot, High, "Is too complex to follow";
    BINARY_TAIL: "binary-tail", BlindSpot, Medium, "Ends in binary data";
}

#[cfg(test)]
mod tests {
    use super::ALL;

    #[test]
    fn the_manifest_declares_exactly_these_findings() {
        let manifest: toml::Table = include_str!("../plugin.toml").parse().expect("valid TOML");
        let declared = manifest["findings"].as_table().expect("a table").keys();
        let mut declared: Vec<&str> = declared.map(String::as_str).collect();
        let mut raised: Vec<&str> = ALL.iter().map(|rule| rule.id).collect();
        declared.sort_unstable();
        raised.sort_unstable();
        assert_eq!(declared, raised);
    }
}
