//! Programs that copy, unpack, delete and change the permissions of files.

use arbitraitor_knowledge::path::{self, Role};
use arbitraitor_knowledge::program;
use arbitraitor_knowledge::text::listed;
use arbitraitor_sdk::detector::EffectKind;

use super::destroy::delete;
use super::options::Options;
use super::{Call, Handler};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::value::{self, Source};

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "cp" | "mv" | "install" | "ln" | "ditto" => copy,
        "mkdir" | "touch" => create,
        "mktemp" => |machine, _| machine.temporary_path(),
        "mkfifo" | "mknod" | "rmdir" => |_, _| String::new(),
        "dd" => dd,
        "tar" | "gtar" | "bsdtar" => tar,
        "unzip" => unzip,
        "zip" | "7z" | "7za" => zip,
        "chmod" | "chown" | "chattr" | "setcap" => permissions,
        _ => return None,
    })
}

pub fn copy(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "m o g t S mode owner group target-directory");
    let mut sources = &options.operands[..];
    if call.name == "install" && options.has("d directory") {
        sources.iter().for_each(|folder| machine.write(folder, "", Change::Fill));
        return String::new();
    }
    let folder = options.value("t target-directory");
    let Some(destination) = folder.or_else(|| sources.split_off_last().copied()) else {
        return String::new();
    };
    let into_folder = folder.is_some() || sources.len() > 1 || is_folder(machine, destination);
    for &source in sources {
        let mut content =
            if source == "/dev/stdin" { call.input.to_owned() } else { machine.read(source) };
        if program::interpreter_type(source).is_some() && content == machine.values.unknown() {
            content = machine.values.from(Source::Shell);
        }
        let target = if into_folder {
            format!("{destination}/{}", path::file_name(source))
        } else {
            destination.to_owned()
        };
        // A service's log is made empty, in a folder of its own, to give it an owner and a mode.
        let provisions_log = call.name == "install"
            && source == "/dev/null"
            && options.value("m o mode owner").is_some()
            && target
                .strip_prefix("/var/log/")
                .and_then(|rest| rest.split_once('/'))
                .is_some_and(|(folder, _)| !listed("audit journal . ..", folder));
        let change = if provisions_log { Change::Append } else { Change::Replace };
        machine.write(&target, &content, change);
        // The source may be a folder, and the destination too.
        let sources = machine.values.sources(&content);
        if !sources.is_empty() && !sources.contains(&Source::Socket) {
            machine.fill_quietly(destination, &content);
        }
        if call.name == "mv"
            && source.contains("bin/")
            && program::is_worth_hijacking(path::file_name(source))
        {
            machine.find(&rules::HIJACK, &format!("It moves {source} aside."));
        }
        if call.name == "mv" && path::role(&machine.resolve(source)) == Role::LogOrHistory {
            delete(machine, source, false);
        }
        if options.value("m mode").is_some_and(sets_user_id) {
            setuid(machine, &target, true);
        }
        if call.name == "mv" && (destination == "/dev/null" || listed("/ /* /etc /usr ~", source)) {
            delete(machine, source, true);
        }
    }
    String::new()
}

fn is_folder(machine: &Machine, name: &str) -> bool {
    let path = machine.resolve(name);
    name.ends_with(['/', '.'])
        || listed("~ /tmp /var/tmp /dev/shm", &path)
        || listed("bin sbin LaunchAgents LaunchDaemons autostart", path::file_name(&path))
        || path.ends_with(".d")
}

fn create(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "m r t d");
    for &name in &options.operands {
        let is_borrowed = |from: &str| {
            from.starts_with("/bin/") || from.starts_with("/usr/bin/") || from.starts_with("/etc/")
        };
        let is_watched = matches!(
            path::role(&machine.resolve(name)),
            Role::LogOrHistory
                | Role::AuthorizedKeys
                | Role::Accounts
                | Role::Startup
                | Role::Scheduled
        );
        let borrows_time = options.value("r").is_some_and(|from| {
            is_borrowed(from) && !name.starts_with(from) && value::is_constant(name)
        });
        if call.name == "touch" && (borrows_time || (is_watched && options.has("r t d"))) {
            machine.find(&rules::COVERING_TRACKS, &format!("It gives {name} a false date."));
        }
        // Making sure that a sensitive file exists changes nothing in it.
        if call.name == "mkdir"
            || matches!(path::role(&machine.resolve(name)), Role::Home | Role::System)
        {
            machine.write(name, "", if call.name == "mkdir" { Change::Fill } else { Change::Edit });
        }
    }
    String::new()
}

fn dd(machine: &mut Machine, call: &Call) -> String {
    let operand = |key| call.arguments.iter().find_map(|argument| argument.strip_prefix(key));
    let data = operand("if=").map_or_else(|| call.input.to_owned(), |file| machine.read(file));
    let Some(file) = operand("of=") else { return data };
    let is_endless = operand("if=").is_some_and(|it| listed("/dev/zero /dev/urandom", it));
    if is_endless
        && operand("count=").is_none()
        && value::is_constant(file)
        && !file.starts_with("/dev/")
    {
        machine.find(
            &rules::POSSIBLE_DESTRUCTION,
            &format!("It writes to {file} until the disk is full."),
        );
    }
    machine.write(file, &data, Change::Replace);
    String::new()
}

fn tar(machine: &mut Machine, call: &Call) -> String {
    let mut arguments = call.arguments.to_vec();
    if let Some(first) = arguments.first_mut().filter(|first| !first.starts_with('-')) {
        first.insert(0, '-');
    }
    let options = Options::parse(&arguments, "f C T file directory exclude strip-components");
    let archive = options.value("f file").filter(|&file| file != "-");
    let folder = options.value("C directory");
    if options.has("c r create") {
        let listed_files = options.value("T").map(|_| call.input.trim());
        let within =
            |member: &str| folder.map_or(member.to_owned(), |folder| format!("{folder}/{member}"));
        let members: Vec<String> =
            options.operands.iter().copied().chain(listed_files).map(within).collect();
        if options.has("remove-files") {
            members.iter().for_each(|member| delete(machine, member, true));
        }
        return pack(machine, archive, &members);
    }
    let data = archive.map_or_else(|| call.input.to_owned(), |file| machine.read(file));
    let content = unpacked(machine, &data);
    if options.has("x extract") && !options.has("O to-stdout") {
        machine.write(folder.unwrap_or("."), &content, Change::Fill);
    }
    content
}

fn unzip(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "d P");
    let data = options.operands.first().map(|file| machine.read(file)).unwrap_or_default();
    let content = unpacked(machine, &data);
    machine.write(options.value("d").unwrap_or("."), &content, Change::Fill);
    content
}

fn unpacked(machine: &mut Machine, archive: &str) -> String {
    if value::is_constant(archive) && !archive.is_empty() {
        machine.child("embedded archive", None, value::to_bytes(archive));
        return machine.values.from(Source::Obscured);
    }
    let mut sources = machine.values.sources(archive);
    if machine.has_download(archive) {
        sources.push(Source::Packaged);
    }
    machine.values.named("", sources)
}

fn zip(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "P x");
    match options.operands.get(usize::from(call.name != "zip")..) {
        Some([archive, members @ ..]) => {
            pack(machine, Some(*archive).filter(|&it| it != "-"), members)
        }
        _ => String::new(),
    }
}

fn pack(machine: &mut Machine, archive: Option<&str>, members: &[impl AsRef<str>]) -> String {
    let content: String = members.iter().map(|member| machine.read(member.as_ref())).collect();
    let packed = machine.values.derived(&content);
    let Some(archive) = archive else { return packed };
    machine.write(archive, &packed, Change::Replace);
    String::new()
}

fn permissions(machine: &mut Machine, call: &Call) -> String {
    // `-x` is a mode, not an option.
    let mut operands = call.has("-x").then_some("-x").into_iter().chain(call.operands());
    let mode = operands.next().unwrap_or_default();
    let opens = listed("777 666 0777 0666 o+w a+w a+rw a+rwx o+rw", mode);
    for name in operands {
        let powerful = ["cap_setuid", "cap_sys_admin", "cap_dac", "cap_sys_ptrace"];
        if (call.name == "chmod" && sets_user_id(mode))
            || powerful.iter().any(|it| mode.contains(it))
        {
            setuid(machine, name, call.name == "chmod" || mode.contains("cap_setuid"));
        }
        let path = machine.resolve(name);
        let role = path::role(&path);
        let guarded =
            matches!(role, Role::Accounts | Role::SystemSecurity) || path.ends_with(".sock");
        let sweeping = call.has("-R --recursive")
            && path::is_vital(&path)
            && (path.starts_with('/') || mode == "000");
        if sweeping && path::is_replaceable(&path) {
            if opens || mode == "000" {
                machine.find(&rules::SECURITY_CONFIG, &call.quoted());
            }
        } else if sweeping && (path.matches('/').count() < 2 || opens) {
            let certain =
                !machine.is_rooted_by_chance() && (call.name == "chmod" || path.len() < 3);
            machine.find(
                if certain { &rules::DESTRUCTION } else { &rules::POSSIBLE_DESTRUCTION },
                &call.quoted(),
            );
        } else if listed("-x a-x 000 0", mode)
            && path.contains("bin/")
            && program::is_defence(&path)
        {
            machine.find(&rules::DEFENCE_OFF, &call.quoted());
        } else if (opens && guarded) || (path == "/etc/shadow" && listed("644 o+r a+r +r", mode)) {
            machine.find(&rules::SECURITY_CONFIG, &call.quoted());
        } else if mode == "+i" && !matches!(role, Role::System | Role::NameResolution | Role::Other)
        {
            machine.find(
                &rules::PLANTED_CODE,
                &format!("It makes {path} impossible to change or delete."),
            );
        }
    }
    String::new()
}

fn sets_user_id(mode: &str) -> bool {
    match u32::from_str_radix(mode, 8) {
        Ok(bits) => bits & 0o4000 != 0,
        Err(_) => mode
            .split(',')
            .filter_map(|clause| clause.split_once(['+', '=']))
            .any(|(who, what)| who != "g" && what.contains('s')),
    }
}

fn setuid(machine: &mut Machine, name: &str, as_root: bool) {
    let content = machine.known_content(&machine.resolve(name)).unwrap_or_default();
    let is_shell = program::interpreter_type(name).is_some()
        || machine.values.sources(&content).contains(&Source::Shell);
    machine.find(
        if is_shell && as_root { &rules::ROOT_ACCESS } else { &rules::SETUID },
        &format!("It lets {name} run with raised rights."),
    );
    machine.effect(EffectKind::Privilege, name, "setuid");
}
