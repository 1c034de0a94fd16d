//! What each command does. Each returns its exit code.

mod apply;
mod approvals;
mod aside;
mod config;
pub mod daemon;
mod exceptions;
mod explain;
mod finish;
pub mod health;
mod install;
mod intel;
mod list;
mod look;
mod manual;
pub mod mcp;
mod packages;
mod pin;
mod plugins;
mod policy;
mod receipts;
mod release;
mod rules;
mod shims;
mod store;
mod wrap;

use arbitraitor_core::{ContentType, Error, plan::Proposal, receipt::Operation};
use release::Release;
use serde_json::json;

use crate::{
    args::{Command, Format, automation::Daemon, looking::Looking, operating},
    render::{Page, screen},
    session::{Session, is_address, usage},
};

/// Whether it judges and releases nothing, and is wanted most when the configuration is broken.
pub fn outlives_configuration(command: &Command) -> bool {
    match command {
        Command::Daemon(it) => matches!(it.command, Daemon::Stop | Daemon::Status),
        Command::Config(it) => !matches!(it, operating::Config::Show { .. }),
        Command::Doctor(_) | Command::Status(_) | Command::Policy(_) => true,
        _ => matches!(command, Command::Completions { .. } | Command::Man { .. }),
    }
}

/// With `broken`, the session has only the defaults.
pub fn run(mut session: Session, command: Command, broken: Option<Error>) -> Result<u8, Error> {
    // A shim reads no install, and may be run many times a second.
    if !matches!(command, Command::Wrap { .. }) && !outlives_configuration(&command) {
        install::recover(&session)?;
    }
    match command {
        Command::Wrap { bypass, command } => wrap::wrap(&session, &command, bypass),
        Command::Install { source, name, installing, giving, flags } => {
            install::install(&session, (&source, name), giving, installing, &flags)
        }
        Command::Apply(flags) => apply::apply(&mut session, *flags),
        Command::List { name, json } => list::list(&session, name.as_deref(), json),
        Command::Upgrade { name, source, installing, flags } => {
            install::upgrade(&session, (name, source), installing, &flags)
        }
        Command::Undo { name, dry_run, json, receipt } => {
            install::undo(&session, (name, dry_run), json, receipt)
        }
        Command::Looking(Looking::Inspect { source, native, output, mut flags }) => {
            let also = &mut flags.retrieving.content_type;
            *also = also.or(native.then_some(ContentType::Elf));
            flags.reporting.format = flags.reporting.format.or(output);
            look::look(&session, Operation::Inspect, &source, &flags)
        }
        Command::Looking(Looking::Scan { file, stdin: _, emit_on_pass, output, mut flags }) => {
            flags.reporting.format = flags.reporting.format.or(output);
            let source = file.unwrap_or("-".into());
            if is_address(&source) {
                return Err(usage(
                    "scan_is_local",
                    "`scan` never uses the network",
                    "Use `arbitraitor inspect`.",
                ));
            }
            if !emit_on_pass {
                return look::look(&session, Operation::Scan, &source, &flags);
            }
            Release { pass_only: true, ..Release::new(Operation::Scan, Proposal::Stdout) }
                .run(&session, &source, &flags)
        }
        Command::Looking(Looking::Graph { source, flags }) => {
            look::look(&session, Operation::Graph, &source, &flags)
        }
        Command::Looking(Looking::Diff { old, new, flags }) => {
            look::diff(&session, &old, &new, &flags)
        }
        Command::Explain { subject, json } => explain::explain(&session, &subject, json),
        Command::Fetch { source, output, replace, emit_on_pass, approval, flags } => {
            // The report then takes standard output, and the artifact stays in the store.
            if output.is_none()
                && flags.reporting.format() != Format::Text
                && !emit_on_pass
                && approval.is_none()
            {
                Page::of_note(
                    "the report takes standard output, so nothing is released; add -o PATH",
                )
                .to_stderr();
                return look::look(&session, Operation::Fetch, &source, &flags);
            }
            let proposal = release::to_file(output.as_deref(), replace)?;
            Release {
                approval,
                pass_only: emit_on_pass,
                ..Release::new(Operation::Fetch, proposal)
            }
            .run(&session, &source, &flags)
        }
        Command::Unpack { source, output, approval, flags } => {
            Release { approval, ..Release::new(Operation::Unpack, release::to_folder(&output)?) }
                .run(&session, &source, &flags)
        }
        Command::Run { source, approval, interactive, log, running, giving, flags } => {
            session.global.non_interactive &= !interactive;
            let proposal = release::to_run(&session, running, giving)?;
            Release { approval, log: Some(log), ..Release::new(Operation::Run, proposal) }
                .run(&session, &source, &flags)
        }
        Command::Approve(arguments) => approvals::approve(&mut session, arguments),
        Command::Execute(arguments) => approvals::execute(&mut session, arguments),
        Command::Pin { url, update, flags } => pin::pin(&session, url.as_deref(), update, &flags),
        Command::Approvals(it) => approvals::approvals(&session, it.command, it.json),
        Command::Mcp => mcp::serve(session),
        Command::Daemon(it) => daemon::run(session, it.command, it.json),
        Command::Allow(flags) => exceptions::allow(&session, flags),
        Command::Report(command) => exceptions::report(&session, command),
        Command::Intel(command) => intel::run(&session, command),
        Command::Receipt(command) => receipts::run(&session, command),
        Command::Store(command) => store::run(session, command),
        Command::Policy(flags) => policy::run(session, flags, broken),
        Command::Config(command) => config::run(&session, command, broken),
        Command::Doctor(flags) => health::doctor(session, flags, broken),
        Command::Status(flags) => health::status(&session, &flags, broken),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { words, output } => manual::man(&words, output.as_deref()),
        Command::Shims(command) => shims::run(&session, command),
        Command::Packages(command) => packages::run(&session, command),
        Command::Plugin(command) => plugins::plugin(&session, command),
        Command::Registry(command) => plugins::registry(&session, command),
        Command::Rules(flags) => rules::run(&session, flags),
        Command::Update(command) => plugins::verify(&session, command),
        Command::Version { json } => version(json),
    }
}

pub fn version(json: bool) -> Result<u8, Error> {
    let (version, licence) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_LICENSE"));
    if json {
        return done_json(
            &json!({ "name": "arbitraitor", "version": version, "license": licence }),
        );
    }
    done(Page::of_lines(&format!("arbitraitor {version}\nLicence: {licence}")))
}

fn done(page: Page) -> Result<u8, Error> {
    page.to_stdout().map(|()| 0)
}

fn done_json(value: &impl serde::Serialize) -> Result<u8, Error> {
    screen::print_json(value).map(|()| 0)
}
