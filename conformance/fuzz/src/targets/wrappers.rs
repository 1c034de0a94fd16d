//! Tools' command lines, with their settings, their projects' files and what the tools print.
//!
//! An input is a command line, then a line for each variable, then files by the ends of their paths.

use arbitraitor_net::transfer::Outcome;
use arbitraitor_sdk::wrapper::{
    Destination, File, Invocation, Output, Part, Plan, Request, SemanticConfidence, Source,
    Translation, Wrapper,
};
use arbitraitor_wrapper_brew::Brew;
use arbitraitor_wrapper_cargo::Cargo;
use arbitraitor_wrapper_curl::Curl;
use arbitraitor_wrapper_node::Node;
use arbitraitor_wrapper_uv::Uv;
use arbitraitor_wrapper_wget::Wget;

use super::target;
use crate::{
    Target,
    borrowed::origin,
    commands::wrap::plan::Call,
    input::{Parts, first_line, text},
    seeds::files,
};

const COMMON: &str = "components/wrappers/common/src";
const ROUNDS: &str = "components/wrappers/rounds/src";
const MOST_ROUNDS: usize = 64;

pub const TARGETS: &[Target] = &[
    target("curl", call::<Curl>, &["components/wrappers/curl/src", COMMON])
        .seeded(|| calls("conformance/calls/curl.toml")),
    target("wget", call::<Wget>, &["components/wrappers/wget/src", COMMON])
        .seeded(|| calls("conformance/calls/wget.toml")),
    target("node", call::<Node>, &["components/wrappers/node/src"]),
    target("uv", call::<Uv>, &["components/wrappers/uv/src", ROUNDS]),
    target("cargo", call::<Cargo>, &["components/wrappers/cargo/src", ROUNDS]),
    target("brew", call::<Brew>, &["components/wrappers/brew/src", ROUNDS]),
    target("plans", plans, &["kernel/cli/src/commands/wrap", "kernel/drivers/net/src/transfer"]),
];

/// Plays the gate's part up to the last round. No file is asked for twice.
fn call<W: Wrapper>(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let (line, variables) = first_line(parts.head);
    let mut words = shlex::split(&line).unwrap_or_default().into_iter();
    let mut invocation = Invocation::new(&words.next().unwrap_or_default(), &[]);
    invocation.arguments.extend(words);
    let variables = text(variables) + "\narbitraitor:folder=/w/app\nHOME=/h";
    let variables = variables.lines().filter_map(|line| line.split_once('='));
    invocation
        .variables
        .extend(variables.map(|(name, value)| (name.into(), value.replace('⏎', "\n"))));
    let file = |path: String| {
        let part = parts.named.iter().find(|(name, _)| !name.is_empty() && path.ends_with(&**name));
        File { path, bytes: part.map(|(_, bytes)| bytes.to_vec()) }
    };
    for _ in 0..MOST_ROUNDS {
        let translation = W::translate(&invocation).expect("an answer");
        check_origin(&translation, &invocation);
        let plan = match translation {
            Translation::PassThrough => return false,
            Translation::Plan(plan) => plan,
            Translation::Needs(paths) => {
                assert!(!paths.is_empty() && paths.iter().all(|it| invocation.file(it).is_none()));
                invocation.files.extend(paths.into_iter().map(file));
                continue;
            }
        };
        let option = |wanted| plan.options.iter().find(|(name, _)| name == wanted);
        let Some((_, round)) = option("round") else { return read(plan) };
        if option("find").is_some() {
            let found = parts.named.iter().filter(|(name, _)| name.contains("/node_modules/"));
            invocation.files.extend(found.map(|(name, _)| file(name.to_string())));
        }
        invocation.files.push(file(format!("arbitraitor:{round}")));
        invocation.variables.push(("arbitraitor:done".into(), round.clone()));
    }
    false
}

/// A refusal is no fault: a pattern may spell a host that stands nowhere in the input.
fn check_origin(translation: &Translation, invocation: &Invocation) {
    let Invocation { arguments, variables, files, .. } = invocation.clone();
    let files = files.into_iter().map(|file| (file.path, file.bytes)).collect();
    _ = origin::check(
        translation,
        &crate::wrapper::Invocation { arguments, variables, files },
        &vec![],
    );
}

/// Reads a plan as the shim does before it sends anything.
fn read(mut plan: Plan) -> bool {
    plan.requests.truncate(4);
    _ = Call::read(&plan);
    !plan.requests.is_empty() || !plan.dependencies.is_empty()
}

/// What any wrapper might return: an address, a text to print, and options named `OWNER NAME`.
/// No password gets into the receipt's record, and no folder gets a special mode.
fn plans(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let options = |owner: &str| {
        let own = |(name, value): (String, _)| Some((name.strip_prefix(owner)?.into(), value));
        parts.values().into_iter().filter_map(own).collect()
    };
    let output =
        |source, destination, owner| Output { source, destination, options: options(owner) };
    let (url, printed) = first_line(parts.head);
    let mut request = Request {
        headers: options("header "),
        body: vec![Part::Stdin],
        reads: options("read "),
        outputs: vec![
            output(Source::Body, Destination::Folder(".".into()), "body "),
            output(Source::Headers, Destination::Stdout, "headers "),
            output(Source::Text(text(printed).into()), Destination::Stdout, "text "),
        ],
        options: options("request "),
        ..Request::get(url, Destination::Stdout)
    };
    request.options.push(("login".into(), "origin user:hush".into()));
    let plan = Plan::new(SemanticConfidence::Exact, vec![request]);
    let Ok(call) = Call::read(&Plan { options: options("call "), ..plan }) else { return false };
    _ = (call.prints_in_pieces(), call.endings.of(Outcome::ReadFailed, 404));
    for item in &call.items {
        assert!(item.record.authenticated);
        assert!(text(input).contains("hush") || !format!("{:?}", item.record).contains("hush"));
        assert!(item.outputs.iter().filter_map(|it| it.how.folder_mode).all(|it| it <= 0o777));
    }
    true
}

/// The calls that are compared with the real tool.
fn calls(path: &str) -> Vec<Vec<u8>> {
    let table: toml::Table = text(&files(path).concat()).parse().expect("a table of calls");
    let cases = table["case"].as_array().expect("a list of calls");
    let lines = cases.iter().filter_map(|case| case.get("run")?.as_str());
    let hosted =
        |line: &str| line.replace("$HTTPS", "https://a.invalid").replace("$HTTP", "b.invalid");
    lines.map(|line| hosted(line).into()).collect()
}
