//! What the names of programs say about them.

use crate::path::file_name;

/// The media type of shell scripts.
pub const SHELL: &str = "application/x-shellscript";

/// The media type of the programs that `command` interprets, if it is an interpreter.
pub fn interpreter_type(command: &str) -> Option<&'static str> {
    let name = file_name(command).trim_end_matches(".exe");
    Some(match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "sh" | "bash" | "zsh" | "dash" | "ash" | "ksh" | "mksh" | "rbash" => SHELL,
        "python" | "pypy" => "text/x-python",
        "node" | "nodejs" => "text/javascript",
        "pwsh" | "powershell" => "application/x-powershell",
        "perl" => "text/x-perl",
        "ruby" => "text/x-ruby",
        "php" => "text/x-php",
        "lua" | "luajit" => "text/x-lua",
        "osascript" => "text/x-applescript",
        "fish" => "text/x-fish",
        "csh" | "tcsh" => "text/x-csh",
        _ => return None,
    })
}

/// The interpreter that the first line of `text` names, looking through `env`.
pub fn shebang(text: &str) -> Option<&str> {
    let line = text.strip_prefix("#!")?.lines().next()?;
    let mut words = line.split_whitespace().map(file_name);
    words.find(|word| !matches!(*word, "env" | "busybox") && !word.starts_with('-'))
}

/// Whether a program's name or argument is particular to cryptocurrency mining.
pub fn is_mining_word(word: &str) -> bool {
    const STARTS: [&str; 23] = [
        "xmrig",
        "xmr-stak",
        "minerd",
        "cpuminer",
        "ethminer",
        "cgminer",
        "nbminer",
        "bfgminer",
        "ccminer",
        "lolminer",
        "phoenixminer",
        "teamredminer",
        "nanominer",
        "srbminer",
        "stratum+",
        "stratum2+",
        "stratum://",
        "--donate-level",
        "--coin=monero",
        "--algo=rx/",
        "--randomx-",
        "--max-cpu-usage",
        "--cpu-max-threads-hint",
    ];
    let starts = |text: &str| STARTS.iter().any(|start| text.starts_with(start));
    starts(word) || starts(file_name(word)) || (word.contains("stratum+") && word.contains("://"))
}

/// Whether a service or process guards the machine: a firewall, an auditor, a malware scanner.
pub fn is_defence(name: &str) -> bool {
    const NAMES: &str = "apparmor auditd firewalld ufw iptables nftables fail2ban rsyslog syslog \
        syslog-ng systemd-journald clamd clamav clamav-daemon osqueryd falco falcon-sensor ossec \
        wazuh-agent selinux windefend mdatp falcond falcon clamav-freshclam freshclam auditbeat \
        osquery ossec-hids santad sentinelone sentinel-agent cbagentd sophos-spl elastic-endpoint \
        xprotect syspolicyd snort suricata tripwire sshguard rsyslogd syslogd ip6tables";
    // Units and launch jobs wrap the name in dotted labels: `auditd.service`, `com.maker.santad`.
    let is_known = |label| crate::text::listed_in_any_case(NAMES, label);
    file_name(name).split('.').any(is_known)
}

/// Whether people type passwords into `command`, or trust it to show the machine's true state.
pub fn is_worth_hijacking(command: &str) -> bool {
    matches!(command, "sudo" | "su" | "doas" | "ssh" | "scp" | "sshd" | "passwd" | "login")
        || matches!(command, "gpg" | "ps" | "netstat" | "ss" | "lsof" | "pgrep" | "who" | "last")
}
