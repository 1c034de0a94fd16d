//! The catalogue of findings. Each detector's manifest explains them under its own prefix.

use arbitraitor_sdk::Category;

macro_rules! rules {
    ($($rule:ident $id:literal $category:ident $title:literal,)*) => {
        /// A kind of finding. Its severity depends on the occurrence.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Rule {
            $(#[doc = $title] $rule,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$rule),*];

            /// The finding's id, without the language's prefix.
            pub fn id(self) -> &'static str {
                match self { $(Self::$rule => $id,)* }
            }

            pub(crate) fn category(self) -> Category {
                match self { $(Self::$rule => Category::$category,)* }
            }

            pub(crate) fn title(self) -> &'static str {
                match self { $(Self::$rule => $title,)* }
            }
        }
    };
}

rules! {
    Download "download" Network "Downloads from the network",
    PlainHttp "plain-http" Network "Uses an unencrypted connection",
    SuspectHost "suspect-host" Network "Contacts a host that nobody answers for",
    TlsOff "tls-off" Network "Turns off certificate checks",
    Metadata "metadata-service" Credentials "Asks the cloud metadata service",
    ReadsCredentials "reads-credentials" Credentials "Reads credentials",
    SendsSecret "sends-secret" Exfiltration "Sends a secret to a server",
    SendsIdentity "sends-identity" Exfiltration "Reports which machine it runs on",
    Exfiltration "exfiltration" Exfiltration "Sends private data off the machine",
    RemoteShell "remote-shell" Malware "Gives a remote peer a shell",
    Miner "miner" Malware "Mines cryptocurrency",
    RunsCommand "runs-command" Execution "Runs other programs",
    DynamicCode "dynamic-code" Execution "Runs code that it builds",
    RunsDownload "runs-download" Execution "Runs code that it downloads",
    HiddenCode "hidden-code" Obfuscation "Hides the code that it runs",
    Obfuscated "obfuscated" Obfuscation "Has been run through an obfuscator",
    DeceptiveText "deceptive-text" Obfuscation "Contains text that reads differently from how it runs",
    Startup "startup-file" Persistence "Edits a shell startup file",
    Autostart "autostart" Persistence "Sets something to run by itself",
    Hook "hook" Persistence "Installs code that other programs load",
    PersistentPayload "persistent-payload" Persistence "Plants code that keeps fetching or hiding what it runs",
    Access "grants-access" Privilege "Changes who can log in or become root",
    Elevation "elevation" Privilege "Switches to the root user",
    SystemConfig "system-config" Filesystem "Changes system configuration",
    HiddenProcess "hidden-process" Evasion "Hides or disguises a process",
    DisablesDefences "disables-defences" Evasion "Turns off a protection of the system",
    WipesTraces "wipes-traces" Evasion "Erases history or logs",
    Destruction "destruction" Destruction "Destroys data or the system",
    Unparsed "unparsed" BlindSpot "Cannot be read in full",
    Approximate "approximate" BlindSpot "Is too intricate to follow in full",
}
