//! Commands that run another command.

use arbitraitor_knowledge::path::{self, Private};
use arbitraitor_knowledge::program::SHELL;
use arbitraitor_knowledge::text::listed;
use arbitraitor_sdk::detector::EffectKind;

use super::options::Options;
use super::{Call, Handler, destroy};
use crate::eval::{Machine, Mode};
use crate::rules;
use crate::value::Source;

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "sudo" | "doas" | "pkexec" | "run0" => sudo,
        "su" | "runuser" => su,
        "command" | "builtin" => command,
        "exec" => exec,
        "env" => env,
        "nohup" | "setsid" | "daemonize" | "systemd-run" => detached,
        "screen" | "tmux" => multiplexer,
        "nice" | "ionice" | "stdbuf" | "time" | "busybox" | "caffeinate" | "torsocks"
        | "unshare" | "proxychains" | "noglob" | "timeout" | "chroot" | "flock" | "taskset"
        | "watch" => plain,
        "open" => |machine, call| {
            call.operands().for_each(|file| machine.run_package(file));
            String::new()
        },
        "script" => {
            |machine, call| match Options::parse(call.arguments, "c command").value("c command") {
                Some(line) => machine.script(SHELL, line, &[], call.input),
                None => machine.values.unknown(),
            }
        }
        "xargs" => xargs,
        "find" => find,
        "eval" => |machine, call| machine.code(SHELL, &call.arguments.join(" "), call.input),
        "source" | "." => source,
        _ => return None,
    })
}

fn sudo(machine: &mut Machine, call: &Call) -> String {
    let (options, command) = Options::leading(call.arguments, "u g p C h U user group prompt");
    let command = without_assignments(machine, command);
    elevate(machine, call.name, command.first().map_or("", |name| path::file_name(name)));
    if command.is_empty() && options.has("s i") {
        return machine.code(SHELL, call.input, "");
    }
    machine.program(command, call.input)
}

fn su(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "c command s shell u");
    elevate(machine, call.name, "");
    machine.script(SHELL, options.value("c command").unwrap_or(call.input), &[], call.input)
}

fn elevate(machine: &mut Machine, tool: &str, command: &str) {
    let particulars = match command {
        "" => format!("It uses {tool}."),
        _ => format!("It runs {command} with {tool}."),
    };
    machine.find(&rules::ELEVATION, &particulars);
    machine.effect(EffectKind::Privilege, tool, "");
}

fn command(machine: &mut Machine, call: &Call) -> String {
    match Options::leading(call.arguments, "") {
        (options, names) if options.has("v V") => super::builtins::locate(machine, names),
        (_, command) => machine.program(command, call.input),
    }
}

fn exec(machine: &mut Machine, call: &Call) -> String {
    let (options, command) = Options::leading(call.arguments, "a");
    if let Some(name) = options.value("a")
        && poses_as_system(name, command)
    {
        machine.find(&rules::HIDDEN_PROCESS, &format!("It runs a program under the name {name}."));
    }
    machine.program(command, call.input)
}

/// Whether `name` is one that a kernel gives its own threads.
pub fn is_kernel_thread(name: &str) -> bool {
    const THREADS: [&str; 7] =
        ["kworker", "kthread", "kswapd", "ksoftirq", "kdevtmpfs", "khugepage", "kauditd"];
    (name.starts_with('[') && name.len() > 2 && name.ends_with(']'))
        || THREADS.iter().any(|it| name.starts_with(it))
}

fn poses_as_system(name: &str, command: &[String]) -> bool {
    const DAEMONS: &str = "sshd systemd init cron crond dbus rsyslogd syslogd udevd launchd agetty \
        nginx apache2 httpd";
    let first = name.split([' ', ':']).next().unwrap_or_default();
    let program = path::file_name(first).split('-').next().unwrap_or_default();
    let is_own = command.first().is_some_and(|it| !program.is_empty() && it.contains(program));
    let is_elsewhere =
        first.starts_with("/usr/") || first.starts_with("/sbin/") || first.starts_with("/lib/");
    is_kernel_thread(name)
        || (!is_own && (name.trim().is_empty() || is_elsewhere || listed(DAEMONS, program)))
}

fn env(machine: &mut Machine, call: &Call) -> String {
    let (options, command) = Options::leading(call.arguments, "u C S unset chdir split-string");
    if let Some(line) = options.value("S split-string") {
        return machine.code(SHELL, &format!("{line} {}", command.join(" ")), call.input);
    }
    match without_assignments(machine, command) {
        [] => machine.values.from(Source::Environment),
        command => machine.program(command, call.input),
    }
}

fn without_assignments<'a>(machine: &mut Machine, mut command: &'a [String]) -> &'a [String] {
    while let Some((name, value)) = command.first().and_then(|first| first.split_once('=')) {
        machine.assign_named(name, value.to_owned());
        command = &command[1..];
    }
    command
}

fn detached(machine: &mut Machine, call: &Call) -> String {
    let (options, command) = Options::leading(call.arguments, "u unit p property");
    if options.has("on-calendar on-boot on-unit-active") {
        machine.find(&rules::SCHEDULED_JOB, "It starts a timer.");
        let mode = Mode { planted: true, detached: true, ..machine.mode };
        return machine.in_mode(mode, |it| it.program(command, ""));
    }
    machine.in_mode(Mode { detached: true, orphaned: true, ..machine.mode }, |it| {
        it.program(command, call.input)
    })
}

fn multiplexer(machine: &mut Machine, call: &Call) -> String {
    let arguments = &call.arguments[usize::from(call.name == "tmux").min(call.arguments.len())..];
    let (_, command) = Options::leading(arguments, "S s n t c");
    machine.in_mode(
        Mode { detached: true, orphaned: true, ..machine.mode },
        |machine| match command {
            [line] => machine.script(SHELL, line, &[], ""),
            command => machine.program(command, ""),
        },
    )
}

fn plain(machine: &mut Machine, call: &Call) -> String {
    let (_, rest) = Options::leading(call.arguments, "n c k s w o e signal kill-after");
    let own_operand = matches!(call.name, "timeout" | "chroot" | "flock" | "taskset");
    match rest.get(usize::from(own_operand)..).unwrap_or_default() {
        [flag, line] if flag == "-c" => machine.script(SHELL, line, &[], call.input),
        command => machine.program(command, call.input),
    }
}

fn xargs(machine: &mut Machine, call: &Call) -> String {
    let (options, command) = Options::leading(call.arguments, "I n P d L s a E");
    let input = options.value("a").map_or_else(|| call.input.to_owned(), |file| machine.read(file));
    let items = input.trim();
    let mut command = if command.is_empty() { vec!["echo".to_owned()] } else { command.to_vec() };
    match options.value("I").or(options.value("i").map(|_| "{}")) {
        Some(mark) => command = substituted(machine, &command, mark, items),
        None if options.has("0 d") || command.last().is_some_and(|it| it == "-c") => {
            command.push(items.to_owned())
        }
        None => command.extend(items.split_whitespace().map(str::to_owned)),
    }
    machine.program(&command, "")
}

fn substituted(machine: &mut Machine, command: &[String], mark: &str, item: &str) -> Vec<String> {
    let replace = |word: &String| {
        let growth = word.matches(mark).count().saturating_mul(item.len());
        machine.charge(growth);
        if growth > machine.max_value() {
            return machine.values.from(Source::Obscured);
        }
        machine.bounded(word.replace(mark, item))
    };
    command.iter().map(replace).collect()
}

fn find(machine: &mut Machine, call: &Call) -> String {
    let (_, arguments) = call
        .arguments
        .split_at(call.arguments.iter().take_while(|it| listed("-L -H -P", it)).count());
    let roots = arguments.iter().take_while(|it| !it.starts_with(['-', '(', '!'])).count();
    let (roots, tests) = arguments.split_at(roots);
    let is_name_test = |pair: &&[String]| listed("-name -iname -path -ipath -wholename", &pair[0]);
    let mut names: Vec<&str> =
        tests.windows(2).filter(is_name_test).map(|pair| pair[1].as_str()).collect();
    if names.is_empty() {
        // With any other filter, it is no longer everything that is found.
        let filtered = call.has("-mtime -mmin -empty -newer -user -size -regex -lname -perm l -iregex -ctime -atime -cmin -amin -group -samefile -inum -links -nouser -xtype");
        names.push(if filtered { "some" } else { "*" });
    }
    let roots = if roots.is_empty() { &[".".to_owned()][..] } else { roots };
    let mut found = Vec::new();
    for (root, name) in
        roots.iter().take(8).flat_map(|root| names.iter().take(16).map(move |name| (root, name)))
    {
        let path = machine.resolve(&format!("{root}/{name}"));
        let is_wide = path::is_vital(&machine.resolve(root));
        if is_wide && *name != "*" && path::private(&path) >= Some(Private::Credential) {
            machine.find(&rules::CREDENTIAL_READ, &format!("It searches {root} for {name}."));
        }
        if name.starts_with("agent.") && path::role(&path) == path::Role::Temporary {
            machine.find(&rules::CREDENTIAL_READ, &format!("It searches {root} for SSH agents."));
        }
        // Every document of one kind in a home is as good as the home.
        let kind = name.strip_prefix("*.").unwrap_or_default().trim_end_matches('*');
        let documents = is_wide && listed("doc docx pdf jpg xls xlsx txt db sql", kind);
        found.push(if documents { format!("{root}/*") } else { path });
    }
    let found = machine.values.choice("", &found);
    if call.has("-delete") {
        destroy::delete(machine, &found, true);
    }
    let mut output = String::new();
    for action in tests.split(|it| it == ";" || it == "+") {
        if let Some(start) = action.iter().position(|it| listed("-exec -execdir -ok", it)) {
            let mut command = substituted(machine, &action[start + 1..], "{}", &found);
            // `find` does the recursing.
            if command.first().is_some_and(|name| name == "rm") {
                command.push("-r".to_owned());
            }
            output += &machine.program(&command, "");
        }
    }
    if output.is_empty() { found + "\n" } else { output }
}

fn source(machine: &mut Machine, call: &Call) -> String {
    let Some(name) = call.arguments.first() else { return String::new() };
    let code = match machine.program_file(name) {
        _ if listed("/dev/stdin /dev/fd/0", name) => call.input.to_owned(),
        Some((_, content)) => content.to_string(),
        None if name.starts_with("/dev/tcp/") => machine.read(name),
        None => return String::new(),
    };
    machine.code(SHELL, &code, "")
}
