//! Administrative commands, judged by their names and arguments alone.

use arbitraitor_knowledge::program::{is_defence, is_mining_word};
use arbitraitor_sdk::Category;
use arbitraitor_sdk::detector::EffectKind;

use super::distrust;
use crate::eval::{Call, Evaluator};
use crate::rules::{
    ACCOUNT, BACKDOOR, CERTIFICATE_CHECKS_OFF, CREDENTIAL_READ, DEFENCE_OFF, DESTRUCTION, ERASURE,
    EXECUTION_POLICY, HIJACK, LOG_WIPE, MINER, PROXY_EXECUTION, REVERSE_SHELL, Rule,
    SYSTEM_CONFIGURATION, TRUST_CHANGE,
};
use crate::words::{listed, mentioned};

/// Commands, what their arguments must contain (one choice from each group), and the finding.
const COMMANDS: &[(&str, &[&str], &Rule)] = &[
    ("set-mppreference", &[" -dis| -drtm", " true | 1 |…|${"], DEFENCE_OFF),
    (
        "set-mppreference add-mppreference",
        &[" -ex| disabled | neversend | allow | 0 "],
        DEFENCE_OFF,
    ),
    ("mpcmdrun", &["removedefinitions"], DEFENCE_OFF),
    ("uninstall-windowsfeature disable-windowsoptionalfeature", &["defender"], DEFENCE_OFF),
    ("set-netfirewallprofile", &[" false | 0 | -defaultinboundaction allow"], DEFENCE_OFF),
    ("netsh", &["firewall", " state off | opmode "], DEFENCE_OFF),
    ("auditpol", &["/clear|/remove|:disable"], DEFENCE_OFF),
    ("bcdedit", &["testsigning on|nointegritychecks on|safeboot"], DEFENCE_OFF),
    ("icacls cacls", &["c:\\windows| c:\\ ", "everyone:|s-1-1-0:| users:f| users:(f"], DEFENCE_OFF),
    ("takeown", &["c:\\windows\\system32|windows defender"], DEFENCE_OFF),
    ("disable-bitlocker", &[], DEFENCE_OFF),
    ("manage-bde", &[" -off "], DEFENCE_OFF),
    ("disable-scheduledtask unregister-scheduledtask", &["windows defender"], DEFENCE_OFF),
    ("schtasks", &["windows defender", "/disable|/delete"], DEFENCE_OFF),
    ("wmic invoke-wmimethod", &["msft_mppreference"], DEFENCE_OFF),
    ("sysmon sysmon64", &[" -u "], DEFENCE_OFF),
    ("fltmc", &[" unload "], DEFENCE_OFF),
    ("clear-eventlog remove-eventlog .clearlog .cleareventlog", &[], LOG_WIPE),
    ("wevtutil", &[" cl | clear-log |/e:false|/enabled:false"], LOG_WIPE),
    ("fsutil", &["deletejournal"], LOG_WIPE),
    ("set-psreadlineoption", &["savenothing"], LOG_WIPE),
    ("set-psreadlineoption", &[" -historysavepath nul| -maximumhistorycount 0 "], LOG_WIPE),
    ("clear-history .clearhistory", &[], LOG_WIPE),
    ("remove-module", &[" psreadline "], LOG_WIPE),
    ("wmic invoke-wmimethod", &["cleareventlog"], LOG_WIPE),
    ("logman stop-etwtracesession", &["eventlog-|defender|sysmon"], LOG_WIPE),
    ("vssadmin", &[" delete ", "/all"], DESTRUCTION),
    ("wmic", &[" shadowcopy delete"], DESTRUCTION),
    ("remove-wmiobject .delete", &[" win32_shadowcopy "], DESTRUCTION),
    ("wbadmin", &[" delete catalog "], DESTRUCTION),
    ("format format.com format-volume", &[" c: | c:\\ | c |\\\\.\\* "], DESTRUCTION),
    ("clear-disk", &[" 0 |\\\\.\\* "], DESTRUCTION),
    // Preparing a data disk, a boot stick or a machine image takes these too.
    ("vssadmin wbadmin diskshadow", &[" delete | resize "], ERASURE),
    ("wmic remove-wmiobject .delete", &["shadowcopy", "delete|win32_"], ERASURE),
    ("bcdedit", &["recoveryenabled no|recoveryenabled off|ignoreallfailures|/delete "], ERASURE),
    ("format-volume clear-disk remove-partition disable-computerrestore", &[], ERASURE),
    ("format format.com", &[": |/fs:"], ERASURE),
    ("reagentc", &["/disable"], ERASURE),
    ("cipher", &["/w"], ERASURE),
    ("diskpart", &["clean|delete |format "], ERASURE),
    ("manage-bde", &["-forcerecovery| -delete "], ERASURE),
    ("set-localuser set-adaccountpassword", &["password "], ACCOUNT),
    ("new-aduser dsadd", &[], ACCOUNT),
    ("net net1", &[" user administrator "], ACCOUNT),
    ("net net1 new-smbshare", &["=c:\\ | c:\\ ", "everyone"], ACCOUNT),
    (
        "new-netfirewallrule",
        &[" -localport 3389 | -localport 5985 | -localport 445 ", " allow "],
        ACCOUNT,
    ),
    ("winrm", &[" quickconfig | qc "], ACCOUNT),
    (".add", &[" adsi ", "winnt://"], ACCOUNT),
    ("ssh plink", &[" -r "], ACCOUNT),
    ("bitsadmin", &["/setnotifycmdline"], BACKDOOR),
    ("git", &[" --global | --system ", " core.hookspath | init.templatedir "], HIJACK),
    ("git", &[" --global | --system ", "sslverify false"], CERTIFICATE_CHECKS_OFF),
    ("npm yarn pnpm", &[" set ", "strict-ssl false|strict-ssl=false"], CERTIFICATE_CHECKS_OFF),
    ("wmic", &["/format:http|/format:\"http"], PROXY_EXECUTION),
    ("hh cmstp msxsl installutil regasm odbcconf", &["://"], PROXY_EXECUTION),
    ("netsh", &[" set dns| add dns| winhttp set proxy "], TRUST_CHANGE),
    ("add-dnsclientnrptrule", &[], TRUST_CHANGE),
    ("esentutl", &["ntds.dit|config\\sam|login data"], CREDENTIAL_READ),
    ("socat", &[" exec:| system:", " tcp| openssl"], REVERSE_SHELL),
    ("ncat nc", &[" --sh-exec | -c cmd| -c powershell"], REVERSE_SHELL),
    ("new-localuser enable-localuser enable-psremoting useradd", &[], ACCOUNT),
    ("add-localgroupmember add-adgroupmember", &["admin|s-1-5-32-544|remote "], ACCOUNT),
    ("net net1", &[" user ", "/add|/active:yes"], ACCOUNT),
    ("net net1", &["group ", "admin|remote ", "/add"], ACCOUNT),
    (".create .setpassword", &[" adsi "], ACCOUNT),
    ("set-wmiinstance register-wmievent", &["eventconsumer|__eventfilter|consumerbinding"], HIJACK),
    ("wmic .createinstance", &["eventconsumer|__eventfilter|consumerbinding"], HIJACK),
    ("import-certificate import-pfxcertificate", &["\\root|/root"], TRUST_CHANGE),
    ("certutil", &["addstore", " root "], TRUST_CHANGE),
    ("set-dnsclientserveraddress", &[" -se"], TRUST_CHANGE),
    ("invoke-mimikatz mimikatz", &[], CREDENTIAL_READ),
    ("procdump procdump64", &["lsass"], CREDENTIAL_READ),
    ("rundll32", &["comsvcs", "minidump|#24"], CREDENTIAL_READ),
    ("ntdsutil", &["ifm"], CREDENTIAL_READ),
    ("nc ncat nc64 netcat powercat", &[" -e | -ep | --exec "], REVERSE_SHELL),
    ("set-executionpolicy", &[], EXECUTION_POLICY),
    ("new-netfirewallrule register-psrepository register-packagesource", &[], SYSTEM_CONFIGURATION),
    ("netsh", &[" add rule | portproxy add "], SYSTEM_CONFIGURATION),
];
const STOPPERS: &str = "stop-service set-service stop-process remove-service sc net net1 taskkill \
    suspend-service wmic";
const WINDOWS_DEFENCES: &str = "mpssvc wscsvc sense wdnissvc msmpeng eventlog sysmon sysmon64 \
    securityhealthservice";
const MINING_ALGORITHMS: [&str; 4] = [" rx/0 ", " cryptonight", " kawpow ", " etchash "];
const ONLOOKERS: &str = "taskkill tasklist findstr find rem";
const SOURCE_SETTERS: &str = "register-psrepository set-psrepository register-packagesource \
    register-psresourcerepository winget choco scoop nuget dotnet npm pip";
const SOURCE_WORDS: &str = "source bucket registry index-url";
const PACKAGE_MANAGERS: &str = "winget choco scoop install-module install-package install-script";

impl Evaluator<'_> {
    pub(super) fn system_command(&mut self, call: &Call) {
        let line = call.line();
        let describe = || format!("{} {}", call.name.trim_start_matches('.'), line.trim());
        let present = |group: &&str| group.split('|').any(|choice| line.contains(choice));
        for (commands, groups, rule) in COMMANDS {
            if commands.contains(&call.name)
                && listed(commands, &call.name)
                && groups.iter().all(present)
            {
                // An account's password may be among the arguments.
                let is_account = rule.category == Category::Privilege;
                self.raise(rule, &if is_account { call.name.clone() } else { describe() });
                if *rule == DESTRUCTION {
                    break;
                }
            }
        }
        if call.name.starts_with('.') {
            return;
        }
        if listed(STOPPERS, &call.name) && stops_defence(&call.name, &line) {
            self.raise(DEFENCE_OFF, &describe());
        }
        if line.contains("sekurlsa::") || line.contains("lsadump::") {
            self.raise(CREDENTIAL_READ, &call.name);
        }
        let adds_source = listed(SOURCE_SETTERS, &call.name)
            && (call.name.contains('-') || mentioned(SOURCE_WORDS, &line).is_some());
        if adds_source
            && let Some(reason) =
                line.split([' ', '=']).filter(|word| word.contains("://")).find_map(distrust)
        {
            self.raise(TRUST_CHANGE, &format!("Packages are to be fetched {reason}."));
        }
        // A script that looks for a miner, stops one or prints its name is not mining.
        let passes_on = !call.name.contains('-')
            && !listed(ONLOOKERS, &call.name)
            && !self.is_defined(&call.name);
        if is_mining_word(&call.name)
            || (passes_on && MINING_ALGORITHMS.iter().any(|name| line.contains(name)))
            || (passes_on && line.split(' ').any(|word| word.len() > 4 && is_mining_word(word)))
        {
            self.raise(MINER, &call.name);
        }
        if listed(PACKAGE_MANAGERS, &call.name) {
            self.evidence.effect(EffectKind::Packages, &call.name, "");
        }
    }
}

fn stops_defence(command: &str, line: &str) -> bool {
    let stops = command.starts_with("stop-")
        || listed("taskkill remove-service", command)
        || line
            .split([' ', '='])
            .any(|word| listed("stop stopped disabled delete terminate", word));
    stops && line.split([' ', '=', '\'', '"']).any(is_guard)
}

/// Whether a service or process, named in lower case, guards the machine.
pub fn is_guard(name: &str) -> bool {
    is_defence(name) || listed(WINDOWS_DEFENCES, name.trim_end_matches(".exe"))
}
