//! A wrapped tool's command line: passed through, refused, bypassed, or carried out by the gate.

mod attempt;
mod call;
mod joined;
mod naming;
mod places;
mod plan;
mod text;
pub mod translator;
mod upload;

use std::ffi::OsString;

use arbitraitor_core::{
    Digest, Error, IoContext,
    files::random,
    pipeline::Task,
    policy::{Gate, Stance},
    receipt::Operation,
    text::Untrusted,
    wrapping::{SemanticConfidence, Step, UNGATEABLE, Wrapped},
};
use arbitraitor_net::transfer::Request;
use arbitraitor_plugins::{Host, wrapper::Plan};
use translator::Translator;

use crate::{
    args::{Judging, Reporting},
    render::shim,
    session::{Prepared, Session},
    terminal::Terminal,
    tool,
};

/// A receipt's room for what a command line names.
const MAX_LISTED: usize = 32;

pub fn wrap(session: &Session, command: &[OsString], bypass: bool) -> Result<u8, Error> {
    let (name, arguments) = command.split_first().expect("clap requires a tool");
    let (name, arguments) =
        (name.to_string_lossy(), arguments.strip_prefix(&["--".into()]).unwrap_or(arguments));
    let (judging, reporting) = (Judging::of_environment(), Reporting::default());
    let prepared = session.prepare(None, &judging, &reporting)?;
    let host = prepared.host();
    let mut translator = Translator::new(&host, &name, arguments)?;
    if bypass || tool::is_bypassed(&call_id(&prepared, &translator)) {
        let program = tool::require(&name)?;
        let plan = translator.peek();
        let call = describe(&prepared, &translator, plan.as_ref());
        return match step(&prepared, &host, call, Step::Bypass)? {
            0 => tool::exec(&program, arguments),
            code => Ok(code),
        };
    }
    if translator.plugin.settings.get("kind").is_some_and(|kind| kind == "packages") {
        return super::packages::wrap(session, &name, arguments);
    }
    let version =
        tool::find(&name).and_then(|it| tool::version(&it, &prepared.config.plugins.cache));
    translator.invocation.variables.extend(version.map(|it| ("arbitraitor:version".into(), it)));
    let random = u128::from_le_bytes(random().cannot("get random bytes")?);
    translator.invocation.variables.push(("arbitraitor:random".into(), format!("{random:032x}")));
    let Some(plan) = translator.translate()? else {
        return tool::exec(&tool::require(&name)?, arguments);
    };
    if plan.confidence < SemanticConfidence::Equivalent {
        return refuse(&prepared, &host, &translator, &plan);
    }
    match plan::Call::read(&plan) {
        Ok(call) => {
            call::carry_out(&prepared, &host, describe(&prepared, &translator, Some(&plan)), call)
        }
        Err(what) => refuse(&prepared, &host, &translator, &plan.without(what)),
    }
}

/// Records that `plan` is not faithful enough to act on, and says so. Returns the exit code.
pub fn refuse(
    prepared: &Prepared,
    host: &Host,
    translator: &Translator,
    plan: &Plan,
) -> Result<u8, Error> {
    step(prepared, host, describe(prepared, translator, Some(plan)), Step::Check)
}

/// What a receipt says of a command line.
pub fn describe(prepared: &Prepared, translator: &Translator, plan: Option<&Plan>) -> Wrapped {
    fn listed<T: Into<Untrusted>>(items: impl Iterator<Item = T>) -> Vec<Untrusted> {
        items.take(MAX_LISTED).map(Into::into).collect()
    }
    let Translator { plugin, invocation, .. } = translator;
    let options = plan.iter().flat_map(|plan| &plan.options);
    let typed =
        invocation.arguments.iter().filter(|it| it.starts_with("http") && it.contains("://"));
    let requested = plan.iter().flat_map(|plan| &plan.requests).map(|request| &request.url);
    let mut addresses = listed(requested.map(|url| Request::redact_url(url)));
    if addresses.is_empty() {
        addresses = listed(typed.map(|url| Request::redact_url(url)));
    }
    Wrapped {
        tool: invocation.tool.as_str().into(),
        plugin: plugin.name.as_str().into(),
        plugin_digest: plugin.digest,
        call_id: call_id(prepared, translator).into(),
        confidence: plan.map_or(SemanticConfidence::Opaque, |plan| plan.confidence),
        unmodelled: listed(plan.iter().flat_map(|plan| &plan.unmodelled).map(String::as_str)),
        variables: listed(options.filter(|(name, _)| name == "variable").map(|it| it.1.as_str())),
        addresses,
        request: None,
    }
}

/// Names one command line, so that a bypass which is left in the environment covers no other.
/// The user's key is mixed in, so that no published command can come with its own.
fn call_id(prepared: &Prepared, translator: &Translator) -> String {
    let (key, invocation) = (prepared.home.public_key().id(), &translator.invocation);
    let named = format!("{key} {:?} {:?}", invocation.tool, invocation.arguments);
    Digest::of(named).hex()[..8].to_owned()
}

fn step(prepared: &Prepared, host: &Host, call: Wrapped, step: Step) -> Result<u8, Error> {
    let task = Task::Wrap { call: Box::new(call.clone()), step };
    let concluded =
        prepared.handle_with(host, &Terminal::new(false, None), Operation::Wrap, task)?;
    concluded.errors.iter().for_each(|error| explain(prepared, &call, error));
    Ok(concluded.exit_code)
}

/// Says why the gate stopped a call, with the bypass where that is the way on.
fn explain(prepared: &Prepared, call: &Wrapped, error: &Error) {
    let cannot_gate = error.fault().name == UNGATEABLE
        || matches!(error, Error::Transport(_) | Error::Content(_));
    let bypass = cannot_gate.then(|| prepared.policy.stance(Gate::Bypass) != Stance::Never);
    shim::refusal(error, call, bypass).to_stderr();
}
