//! Administrative commands, judged by their names and arguments alone.

use arbitraitor_knowledge::program::{is_defence, is_mining_word};
use arbitraitor_sdk::Category;
use arbitraitor_sdk::detector::EffectKind;

use crate::eval::{Call, Evaluator};
use crate::rules::{
    ACCOUNT, CREDENTIAL_READ, DEFENCE_OFF, DESTRUCTION, EXECUTION_POLICY, HIJACK, LOG_WIPE, MINER,
    REVERSE_SHELL, Rule, SYSTEM_CONFIGURATION, TRUST_CHANGE,
};
use crate::words::listed;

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
    ("icacls", &["c:\\windows", "everyone:"], DEFENCE_OFF),
    ("fltmc", &[" unload "], DEFENCE_OFF),
    ("clear-eventlog remove-eventlog .clearlog .cleareventlog", &[], LOG_WIPE),
    ("wevtutil", &[" cl | clear-log |/e:false"], LOG_WIPE),
    ("fsutil", &["deletejournal"], LOG_WIPE),
    ("set-psreadlineoption", &["savenothing"], LOG_WIPE),
    ("vssadmin", &[" delete | resize "], DESTRUCTION),
    ("wmic remove-wmiobject .delete", &["shadowcopy", "delete|win32_"], DESTRUCTION),
    ("wbadmin", &[" delete "], DESTRUCTION),
    ("bcdedit", &["recoveryenabled no|ignoreallfailures|/delete"], DESTRUCTION),
    ("format-volume clear-disk remove-partition disable-computerrestore", &[], DESTRUCTION),
    ("format format.com", &[" c: | d: | e: "], DESTRUCTION),
    ("cipher", &["/w"], DESTRUCTION),
    ("diskpart", &["clean"], DESTRUCTION),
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
const STOPPERS: &str = "stop-service set-service stop-process remove-service sc net net1 taskkill";
const WINDOWS_DEFENCES: &str = "mpssvc wscsvc sense wdnissvc msmpeng eventlog sysmon sysmon64 \
    securityhealthservice";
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
            }
        }
        if call.name.starts_with('.') {
            return;
        }
        if listed(STOPPERS, &call.name) && stops_defence(&call.name, &line) {
            self.raise(DEFENCE_OFF, &describe());
        }
        let is_cmdlet = call.name.contains('-');
        if is_mining_word(&call.name) || (!is_cmdlet && line.split(' ').any(is_mining_word)) {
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
        || line.split([' ', '=']).any(|word| listed("stop stopped disabled delete", word));
    let guards =
        |word: &str| is_defence(word) || listed(WINDOWS_DEFENCES, word.trim_end_matches(".exe"));
    stops && line.split(' ').any(guards)
}
