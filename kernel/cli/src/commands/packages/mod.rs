//! Package managers: `pm`, and their shims.

mod approvals;
mod children;
mod rounds;
mod steps;
mod tree;

use std::{ffi::OsString, os::unix::process::CommandExt as _};

use arbitraitor_core::{
    Error, IoContext,
    pipeline::Task,
    policy::{Gate, Stance},
    receipt::Operation,
    text::Untrusted,
    wrapping::UNGATEABLE,
};
use children::Children;
use rounds::Rounds;
use steps::Steps;

use super::wrap::{self, translator::Translator};
use crate::{
    args::{
        Judging, Reporting,
        packages::{Packages, Pm},
    },
    render::{Page, packages, screen, shim},
    session::{Prepared, Session, usage},
    terminal::Terminal,
    tool,
};

pub fn run(session: &Session, Packages::Pm(command): Packages) -> Result<u8, Error> {
    match command {
        Pm::Run { tool, policy, audit_override, receipt, json, arguments } => {
            let judging = Judging { policy, audit_override, ..Judging::default() };
            let reporting = Reporting { receipt, json, ..Reporting::default() };
            gate(&session.prepare(None, &judging, &reporting)?, &tool, &arguments, true)
        }
        Pm::Approve { packages } => approvals::approve(session, packages),
        Pm::List { json } => approvals::list(session, json),
        Pm::Revoke { package } => approvals::revoke(session, &package),
    }
}

/// A call through a shim or `wrap`, of a tool whose wrapper has the setting `kind = "packages"`.
pub fn wrap(session: &Session, tool: &str, arguments: &[OsString]) -> Result<u8, Error> {
    let (judging, reporting) = (Judging::of_environment(), Reporting::default());
    gate(&session.prepare(None, &judging, &reporting)?, tool, arguments, false)
}

fn gate(
    prepared: &Prepared,
    name: &str,
    arguments: &[OsString],
    is_pm_run: bool,
) -> Result<u8, Error> {
    let host = prepared.host();
    let mut translator = Translator::new(&host, name, arguments)?;
    let settings = &translator.plugin.settings;
    if settings.get("kind").is_none_or(|kind| kind != "packages") {
        let cause = format_args!("`{}` is no package manager", Untrusted::from(name));
        return Err(usage("not_a_package_manager", cause, "Use `arbitraitor wrap`."));
    }
    let usual = settings.get("default_arguments").filter(|_| is_pm_run && arguments.is_empty());
    if let Some(usual) = usual {
        return gate(prepared, name, &Vec::from_iter(usual.split(' ').map(OsString::from)), true);
    }
    let call = wrap::describe(prepared, &translator, None);
    if tool::is_bypassed(call.call_id.raw()) {
        return wrap::wrap(
            prepared.session,
            &[&[name.into(), "--".into()], arguments].concat(),
            true,
        );
    }

    let program = tool::require(name)?;
    let real = program.canonicalize().unwrap_or(program.clone()).display().to_string();
    let version = tool::version(&program, &prepared.config.plugins.cache);
    let variables = &mut translator.invocation.variables;
    variables.push(("arbitraitor:program".into(), real));
    variables.extend(version.map(|version| ("arbitraitor:version".into(), version)));
    // A command that passes through works even in a folder that the gate cannot name.
    let located = tree::start_at(".".as_ref(), &mut translator.invocation);
    let children = Children::new(prepared, &translator.plugin)?;
    let Some(first) = translator.translate().transpose() else {
        if prepared.reporting.json || prepared.reporting.receipt.is_some() {
            let cause = "this command installs nothing, so it passes through and has no receipt";
            return Err(usage("no_receipt", cause, "Leave out --json and --receipt."));
        }
        let error = children.command(&program, &Steps::default(), &[])?.args(arguments).exec();
        return Err(error).cannot(format_args!("run {}", Untrusted::from(&*program)));
    };

    let mut rounds = Rounds::new(prepared, translator, children, program, located.and(first));
    let terminal = Terminal::new(!prepared.session.global.non_interactive, None);
    let concluded =
        prepared.handle_with(&host, &terminal, Operation::Pm, Task::Packages(&mut rounds))?;
    let receipt = &concluded.receipt;
    if !rounds.reported {
        packages::summary(receipt).to_stderr();
    }
    receipt.packages.iter().for_each(|record| packages::withdrawn(record).to_stderr());
    for error in &concluded.errors {
        let may_bypass = prepared.policy.stance(Gate::Bypass) != Stance::Never;
        match error.fault().name {
            UNGATEABLE => shim::refusal(error, &call, Some(may_bypass)),
            _ => Page::of_error(error),
        }
        .to_stderr();
    }
    if prepared.reporting.json {
        screen::print_json(receipt)?;
    }
    Ok(concluded.exit_code)
}
