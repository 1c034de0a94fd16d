//! The `arbitraitor` host: reads arguments and configuration, calls the kernel, and shows the result.

#![forbid(unsafe_code)]

mod absent;
mod approver;
mod args;
mod commands;
mod config;
mod logging;
mod render;
mod requirements;
mod session;
mod sidecars;
mod terminal;
mod tool;

use std::process::ExitCode;

use arbitraitor_core::{Error, Fault};
use args::{Arguments, Command};
use clap::Parser as _;
use config::{Config, Origin};
use render::Page;
use tracing::level_filters::LevelFilter;

fn main() -> ExitCode {
    arbitraitor_sandbox::enter_if_supervisor();
    arbitraitor_plugins::start_early(config::builtin_set);
    // Otherwise a file-size limit would kill the gate, where it should fail like a full disk.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());

    let words = args::given();
    let quick = args::looking::parse_alone(&words);
    let result = match quick.map_or_else(|| Arguments::try_parse_from(&words), Ok) {
        Ok(arguments) => run(arguments),
        // clap echoes arguments, so its words go through the renderer too.
        Err(usage) => {
            let usage =
                args::examples::documented().try_get_matches_from(words).err().unwrap_or(usage);
            let page = Page::of_lines(&usage.to_string());
            if usage.use_stderr() {
                page.to_stderr();
                Ok(2)
            } else {
                page.to_stdout().map(|()| 0)
            }
        }
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        Page::of_error(&error).to_stderr();
        error.exit_code()
    }))
}

fn run(Arguments { global, command }: Arguments) -> Result<u8, Error> {
    if let Command::Version { json } = command {
        return commands::version(json);
    }
    let as_root = rustix::process::geteuid().is_root();
    let is_doctor = matches!(command, Command::Doctor(_));
    if as_root && !is_doctor {
        let allowed = global.allow_root
            || std::env::var_os("ARBITRAITOR_ALLOW_ROOT").is_some_and(|v| v == "1");
        if !allowed {
            return Err(Error::Invariant(Fault::new(
                "running_as_root",
                "the gate does not run as root: a flaw in it would then own the machine",
                "Run it as an ordinary user. In a container, pass --allow-root, or set \
                 ARBITRAITOR_ALLOW_ROOT=1.",
            )));
        }
        // A script may be reading a shim's standard error. The receipt says it either way.
        if !matches!(command, Command::Wrap { .. }) || render::screen::stderr_is_terminal() {
            Page::of_note("running as root, as allowed").to_stderr();
        }
    }
    // A user's configuration would have root write their log, and their copy of a policy.
    let spared = || Config::bare().and_then(|config| commands::health::spare_others(&config));
    let (config, broken) =
        match (if is_doctor { spared() } else { Ok(()) }).and_then(|()| configure(&global)) {
            Ok(config) => (config, None),
            Err(error) if commands::outlives_configuration(&command) => {
                // Without a home there is not even a default state folder, and `broken` says so.
                (
                    Config::bare().unwrap_or_else(|_| Config::defaults("/nonexistent".into())),
                    Some(error),
                )
            }
            Err(error) => return Err(error),
        };
    commands::run(session::Session::new(global, config, as_root), command, broken)
}

fn configure(global: &args::Global) -> Result<Config, Error> {
    let mut config = Config::load(global.config.as_deref())?;
    let asked = [LevelFilter::OFF, LevelFilter::INFO, LevelFilter::DEBUG, LevelFilter::TRACE];
    let asked = asked[usize::from(global.verbose).min(3)];
    if asked > config.logging.level {
        config.give("logging.level", &asked.to_string(), (Origin::Flag, "-v"))?;
    }
    config.logging.start().map(|()| config)
}
