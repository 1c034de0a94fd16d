//! What reading, writing or deleting a path means.
//!
//! Pass each path through [`normalize`] first. Unix, macOS and Windows paths are all known.

use crate::glob;

/// What a private file holds, least sensitive first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Private {
    /// Documents, shell history, the account list or the whole home.
    Personal,
    /// A tool's settings, which often include a token. Honest scripts do read these.
    Settings,
    /// Keys, passwords or a wallet.
    Credential,
    /// A browser's saved logins and cookies.
    BrowserStore,
}

/// What the system does with a path, and so what changing it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Read by every new shell.
    Startup,
    /// Run by cron or a like scheduler.
    Scheduled,
    /// A service definition or an autostart entry.
    Service,
    /// Decides who may log in over SSH.
    AuthorizedKeys,
    /// Decides who has an account or may become root.
    Accounts,
    /// Code that other programs load unasked: preload lists, Git and interpreter hooks.
    Hook,
    /// Login, audit, certificate and mandatory-access configuration.
    SystemSecurity,
    /// The hosts file and the resolver's configuration.
    NameResolution,
    /// A package repository or its key.
    PackageSource,
    /// Shell history and the system's own logs.
    LogOrHistory,
    /// A raw disk, or a file that the machine needs to boot.
    Disk,
    /// `/dev/null`, the terminal and the like.
    Stream,
    /// Under a temporary folder.
    Temporary,
    /// Any other path outside the home.
    System,
    /// Any other path in the home.
    Home,
    /// A relative or unknown path.
    Other,
}

/// Uses `/` throughout, resolves `.` and `..`, drops a final `/`, and writes any home as `~`.
pub fn normalize(path: &str) -> String {
    let mut segments: Vec<&str> = Vec::new();
    let absolute = path.starts_with('/');
    for segment in path.split(['/', '\\']) {
        match (segment, segments.last()) {
            ("" | ".", _) => {}
            ("..", None) if absolute => {}
            ("..", Some(&last)) if last != ".." && last != "~" => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let home = match segments[..] {
        ["root", ..] if absolute => 1,
        ["home" | "Users", _, ..] if absolute => 2,
        [drive, "Users" | "users", _, ..] if is_drive(drive) => 3,
        [first, ..] if !absolute && is_home(first) => 1,
        _ => 0,
    };
    if home > 0 {
        segments.splice(..home, ["~"]);
    } else if absolute {
        return format!("/{}", segments.join("/"));
    }
    segments.join("/")
}

/// The last segment.
pub fn file_name(path: &str) -> &str {
    // Names are short, and setting up a search takes longer than this does.
    path.bytes().rposition(|byte| byte == b'/').map_or(path, |slash| &path[slash + 1..])
}

/// What reading `path` would reveal, if it is private. Sees through wildcards such as `~/.s?h`.
pub fn private(path: &str) -> Option<Private> {
    let path = canonical(path);
    let name = file_name(&path);
    let folder = path.rsplit('/').nth(1).unwrap_or_default();
    let mut found = private_name(name);
    let mut parent = "";
    for segment in path.split('/') {
        found = found.max(private_folder(parent, segment, folder, name));
        parent = segment;
    }
    found.max(match path.trim_end_matches("/*") {
        "/etc/shadow" | "/etc/shadow-" | "/etc/gshadow" | "/etc/master.passwd" => {
            Some(Private::Credential)
        }
        "~/.local/share/keyrings" => Some(Private::Credential),
        "~" | "/home" | "/etc" | "/etc/passwd" | "~/.config" => Some(Private::Personal),
        other if other.starts_with("/proc/") && matches!(name, "environ" | "mem") => {
            Some(Private::Settings)
        }
        _ => None,
    })
}

/// What the system does with `path`.
pub fn role(path: &str) -> Role {
    let path = canonical(path);
    let path = path.strip_prefix("/private").filter(|rest| rest.starts_with('/')).unwrap_or(&path);
    let name = file_name(path);
    // An unknown prefix is usually an empty staging root.
    let etc = path.find("/etc/").filter(|&at| !path[..at].contains(['/', '~']));
    etc.and_then(|at| etc_role(&path[at + "/etc/".len()..]))
        .or_else(|| name_role(name))
        .or_else(|| folder_role(path, name))
        .unwrap_or_else(|| place(path))
}

/// Whether losing `path` with all beneath it would wreck the machine or a person's files.
pub fn is_vital(path: &str) -> bool {
    let path = path.to_lowercase();
    let whole = ["/*", "/.*", "/.[!.]*", "/.??*", "/*/*", "/*.*", "/**"]
        .iter()
        .find_map(|all| path.strip_suffix(all));
    match whole.unwrap_or(&path) {
        "" => whole.is_some(),
        "/" | "~" | "~/.." | "/bin" | "/boot" | "/dev" | "/etc" | "/home" | "/lib" | "/lib64"
        | "/opt" | "/sbin" | "/srv" | "/usr" | "/usr/bin" | "/usr/lib" | "/usr/sbin" | "/var"
        | "/var/lib" | "/var/www" | "/mnt" | "/media" | "/users" | "/system" | "/library"
        | "/applications" | "/volumes" | "/etc/passwd" | "/etc/shadow" | "~/.ssh" | "~/.gnupg"
        | "~/.config" | "~/.local" | "~/library" | "~/documents" | "~/desktop" | "~/pictures"
        | "~/downloads" | "~/projects" => true,
        other => {
            let (drive, rest) = other.split_once('/').unwrap_or((other, ""));
            is_drive(drive) && matches!(rest, "" | "windows" | "windows/system32" | "users")
        }
    }
}

/// Whether `path` is vital, yet one that a set-up script may mean to empty: a web root, a mount
/// point, a folder of settings.
pub fn is_replaceable(path: &str) -> bool {
    const FOLDERS: &str =
        "/opt /srv /var/www /mnt /media ~/.config ~/.local ~/.gnupg ~/downloads ~/projects";
    let folder = path.trim_end_matches(['*', '.']).trim_end_matches('/');
    FOLDERS.split(' ').any(|known| known.eq_ignore_ascii_case(folder))
}

/// Whether `path` is the disk that a machine usually starts from, or a wildcard for every disk.
pub fn is_first_disk(path: &str) -> bool {
    const FIRST: [&str; 8] = ["sda", "hda", "vda", "xvda", "nvme0", "mmcblk0", "disk0", "rdisk0"];
    path.strip_prefix("/dev/").is_some_and(|device| {
        glob::has_wildcard(device) || FIRST.iter().any(|first| device.starts_with(first))
    })
}

/// Whether `path` is where a program would be put to go unnoticed: shared memory, or a dotted
/// name in a temporary folder.
pub fn is_hiding_place(path: &str) -> bool {
    ["/dev/shm/", "/run/shm/", "/dev/mqueue/"].iter().any(|place| path.starts_with(place))
        || (role(path) == Role::Temporary && path.contains("/."))
}

fn is_drive(segment: &str) -> bool {
    matches!(segment.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}

fn is_home(segment: &str) -> bool {
    let spellings = ["$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"];
    segment.starts_with('~') || spellings.iter().any(|home| home.eq_ignore_ascii_case(segment))
}

/// Lower case, with each wildcard segment replaced by the sensitive name that it singles out.
fn canonical(path: &str) -> String {
    const NAMES: &str = ".ssh .aws .gnupg .kube .netrc .bashrc .zshrc .bash_history etc shadow \
        passwd sudoers credentials authorized_keys id_rsa id_ed25519";
    let path = path.to_ascii_lowercase();
    if !glob::has_wildcard(&path) {
        return path;
    }
    let resolve = |segment| {
        let specific = str::bytes(segment).any(|byte| byte.is_ascii_alphabetic());
        // In a project's own folder, `*history*` is a change log.
        let is_local = segment == path && path.starts_with('*');
        let mut names = NAMES.split(' ').filter(|name| !(is_local && is_history(name)));
        names.find(|name| specific && glob::matches(segment, name)).unwrap_or(segment)
    };
    path.split('/').map(resolve).collect::<Vec<_>>().join("/")
}

fn private_name(name: &str) -> Option<Private> {
    Some(match name {
        "login data"
        | "logins.json"
        | "key3.db"
        | "key4.db"
        | "cookies.sqlite"
        | "web data"
        | "local state"
        | "cookies.binarycookies" => Private::BrowserStore,
        "id_rsa"
        | "id_dsa"
        | "id_ecdsa"
        | "id_ed25519"
        | ".git-credentials"
        | ".pgpass"
        | ".vault-token"
        | "wallet.dat"
        | "credentials.tfrc.json"
        | "ntds.dit"
        | ".s3cfg"
        | ".boto"
        | ".mylogin.cnf"
        | "tcc.db"
        | "application_default_credentials.json" => Private::Credential,
        ".netrc" | "_netrc" | ".npmrc" | ".pypirc" | ".my.cnf" | ".env" | ".env.local"
        | ".env.production" | "*.pem" | "*.key" | ".env*" | "*.env" => Private::Settings,
        _ if name.ends_with(".kdbx") || name.ends_with(".keychain-db") => Private::Credential,
        _ if name.starts_with("ssh_host_") && name.ends_with("_key") => Private::Credential,
        _ if is_history(name) => Private::Personal,
        _ => return None,
    })
}

/// `folder` is the one that directly holds the file `name`.
fn private_folder(parent: &str, segment: &str, folder: &str, name: &str) -> Option<Private> {
    let whole = name == segment || name == "*";
    let public = name.ends_with(".pub")
        || name.starts_with("known_hosts")
        || name.starts_with("authorized_keys")
        || name.starts_with("pubring")
        || name.ends_with(".conf")
        || matches!(name, "config" | "azureprofile.json")
        || matches!(folder, "config.d" | "conf.d");
    Some(match (parent, segment) {
        // Where an agent's socket is, and variables for a login.
        (_, ".ssh") if name.starts_with("environment") => Private::Settings,
        (_, ".ssh" | ".gnupg" | ".aws" | ".azure") if public => Private::Personal,
        (_, ".ssh" | ".gnupg" | ".aws" | ".azure" | ".password-store" | ".electrum")
        | (_, ".bitcoin" | ".ethereum" | ".monero" | "exodus.wallet")
        | (".config", "gcloud") => Private::Credential,
        ("share", "keyrings") if name.ends_with(".keyring") => Private::Credential,
        ("library", "keychains") if name != "system.keychain" => Private::Credential,
        (".cargo" | ".gem", "credentials" | "credentials.toml")
        | ("gh", "hosts.yml")
        | ("microsoft", "credentials" | "protect" | "vault")
        | ("secrets", "kubernetes.io") => Private::Credential,
        ("solana", "id.json") | ("telegramdesktop" | "telegram desktop", "tdata") => {
            Private::Credential
        }
        ("dev", "input") if name.starts_with("event") => Private::Credential,
        (".kube", "config")
        | (".docker", "config.json")
        | (".m2", "settings.xml")
        | ("rclone", "rclone.conf")
        | (".config", "hub") => Private::Settings,
        (_, ".kube" | ".docker") if whole => Private::Settings,
        (_, ".mozilla" | "google-chrome" | "bravesoftware" | "user data" | "microsoft-edge")
        | (
            ".config" | "application support",
            "chromium" | "opera" | "vivaldi" | "microsoft edge",
        )
        | (_, ".thunderbird")
        | ("google", "chrome")
        | (".mozilla" | "mozilla" | "application support", "firefox")
        | ("firefox", "profiles")
        | ("library", "cookies" | "safari")
            if parent != "bin"
                && (whole || matches!(name, "cookies" | "default" | "history" | "*.sqlite")) =>
        {
            Private::BrowserStore
        }
        (_, "local extension settings") | ("local storage", "leveldb") => Private::BrowserStore,
        ("~", "documents" | "desktop" | "pictures") => Private::Personal,
        _ => return None,
    })
}

fn is_history(name: &str) -> bool {
    matches!(name, ".history" | ".zhistory" | "fish_history" | "consolehost_history.txt")
        || (name.starts_with('.') && name.ends_with("_history"))
}

fn etc_role(rest: &str) -> Option<Role> {
    let (first, below) = rest.split_once('/').unwrap_or((rest, ""));
    Some(match first {
        "sudoers" | "sudoers.d" | "doas.conf" | "passwd" | "shadow" | "group" | "gshadow" => {
            Role::Accounts
        }
        "ld.so.preload" | "update-motd.d" => Role::Hook,
        "profile" | "profile.d" | "bashrc" | "bash.bashrc" | "zshrc" | "zshenv" | "zprofile"
        | "zsh" | "environment" | "paths.d" => Role::Startup,
        "crontab" | "anacrontab" | "periodic" | "rc.local" => Role::Scheduled,
        "rc.d" if below == "rc.local" => Role::Scheduled,
        "network" | "networkmanager"
            if below.contains("up.d/") || below.starts_with("dispatcher.d/") =>
        {
            Role::Service
        }
        _ if first.starts_with("cron.") => Role::Scheduled,
        "init.d" | "init" | "rc.d" => Role::Service,
        "security" if below.starts_with("limits") => return None,
        "pam.d" | "ssh" | "security" | "selinux" | "audit" | "login.defs" | "hosts.allow"
        | "hosts.equiv" => Role::SystemSecurity,
        "hosts" | "resolv.conf" | "nsswitch.conf" => Role::NameResolution,
        "apt" | "yum.repos.d" | "zypp" | "apk" | "pacman.conf" | "pacman.d" => Role::PackageSource,
        _ => return None,
    })
}

fn name_role(name: &str) -> Option<Role> {
    Some(match name {
        ".bashrc" | ".bash_profile" | ".bash_login" | ".bash_logout" | ".bash_aliases"
        | ".profile" | ".zshrc" | ".zshenv" | ".zprofile" | ".zlogin" | ".kshrc" | ".cshrc"
        | ".tcshrc" | ".shrc" | ".xprofile" | ".xinitrc" | ".xsession" | ".xsessionrc"
        | ".zlogout" | ".pam_environment" | "config.fish" | "config.nu" | "env.nu"
        | "profile.ps1" => Role::Startup,
        "authorized_keys"
        | "authorized_keys2"
        | "administrators_authorized_keys"
        | ".rhosts"
        | ".shosts"
        | ".k5login" => Role::AuthorizedKeys,
        "sitecustomize.py" | "usercustomize.py" => Role::Hook,
        _ if name.ends_with("_profile.ps1") => Role::Startup,
        _ if is_history(name) => Role::LogOrHistory,
        _ => return None,
    })
}

fn folder_role(path: &str, name: &str) -> Option<Role> {
    const DISKS: [&str; 9] =
        ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/"];
    const LOGS: &str = "auth secure syslog messages wtmp btmp utmp lastlog faillog audit journal \
        kern system.log cron daemon.log sudo tallylog dmesg boot.log";
    if let Some(device) = path.strip_prefix("/dev/").filter(|rest| !rest.starts_with("shm")) {
        let disk = device == "mem" || DISKS.iter().any(|disk| device.starts_with(disk));
        return Some(if disk { Role::Disk } else { Role::Stream });
    }
    if let Some(log) = path.strip_prefix("/var/log") {
        let log = log.trim_start_matches('/');
        let first = log.split('/').next().unwrap_or(log);
        // `*.gz` takes in the system's logs, and `*tool*` does not.
        let is_broad = first.starts_with('*') && !first[1..].starts_with(char::is_alphabetic);
        let is_meant = |known| log.starts_with(known) || glob::matches(first, known);
        let own = log.is_empty() || is_broad || LOGS.split(' ').any(is_meant);
        let own = own || matches!(name, "access.log" | "access_log");
        return own.then_some(Role::LogOrHistory);
    }
    if matches!(path, "/run/utmp" | "/var/run/utmp") || path.starts_with("/run/log/journal") {
        return Some(Role::LogOrHistory);
    }
    if path == "/proc/sysrq-trigger" || path.starts_with("/boot/vmlinu") {
        return Some(Role::Disk);
    }
    let mut parent = "";
    path.split('/').find_map(|segment| match (std::mem::replace(&mut parent, segment), segment) {
        ("fish", "conf.d") => Some(Role::Startup),
        ("spool", "cron" | "at") | ("system32", "tasks") => Some(Role::Scheduled),
        ("systemd", "system" | "user")
        | (".config" | "xdg", "autostart")
        | ("library", "launchagents" | "launchdaemons")
        | ("programs", "startup") => Some(Role::Service),
        (".git", "hooks")
        | (".ssh", "rc")
        | ("kernel", "core_pattern" | "modprobe" | "uevent_helper")
        | (_, "release_agent") => Some(Role::Hook),
        (_, "site-packages" | "dist-packages") if name.ends_with(".pth") => Some(Role::Hook),
        ("share", "ca-certificates") | ("ca-trust", "source") => Some(Role::SystemSecurity),
        (_, "security") if name.starts_with("pam_") => Some(Role::SystemSecurity),
        ("drivers", "etc") => Some(Role::NameResolution),
        ("share", "keyrings") if path.starts_with("/usr") => Some(Role::PackageSource),
        _ => None,
    })
}

fn place(path: &str) -> Role {
    let under = |folder: &&str| {
        path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let temporary =
        ["/tmp", "/var/tmp", "/dev/shm", "/var/folders", "~/appdata/local/temp", "c:/windows/temp"];
    if temporary.iter().any(under) {
        Role::Temporary
    } else if path.starts_with('~') {
        Role::Home
    } else if path.starts_with('/') || path.split('/').next().is_some_and(is_drive) {
        Role::System
    } else {
        Role::Other
    }
}
