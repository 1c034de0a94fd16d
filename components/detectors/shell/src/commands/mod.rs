//! What programs do with their arguments and input.

mod accounts;
mod builtins;
mod decoders;
mod destroy;
mod download;
mod files;
mod filters;
mod flows;
mod foreign;
mod git;
mod interpreters;
mod logins;
mod options;
mod packages;
mod sockets;
mod system;
mod wrappers;
mod writes;

use arbitraitor_knowledge::path::{self, Private};
use arbitraitor_knowledge::text::listed;

use crate::eval::Machine;
use crate::value::{self, Source, Values};

pub use builtins::{check_function_name, check_variable};
pub use download::NO_CHECKSUM;
pub use flows::show_address;
pub use foreign::foreign_code;
pub use sockets::connect;
pub use wrappers::is_kernel_thread;
pub use writes::check_write;

/// One run of a program.
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [String],
    pub input: &'a str,
}

/// Evaluates a call, and gives its output.
type Handler = fn(&mut Machine, &Call) -> String;

/// Evaluates a run of the program `name`, and gives its output.
pub fn evaluate(machine: &mut Machine, name: &str, arguments: &[String], input: &str) -> String {
    machine.charge(input.len() + 64 * arguments.len());
    if let Some(wrapper) = wrappers::handler(name) {
        return wrapper(machine, &Call { name, arguments, input });
    }
    let spread = spread(&machine.values, arguments);
    let call = Call { name, arguments: spread.as_deref().unwrap_or(arguments), input };
    handler(name).unwrap_or(other)(machine, &call)
}

pub fn is_known(name: &str) -> bool {
    wrappers::handler(name).or_else(|| handler(name)).is_some()
}

fn handler(name: &str) -> Option<Handler> {
    let families = [
        builtins::handler,
        filters::handler,
        files::handler,
        download::handler,
        git::handler,
        destroy::handler,
        decoders::handler,
        sockets::handler,
        packages::handler,
        system::handler,
        accounts::handler,
        interpreters::handler,
    ];
    families.iter().find_map(|family| family(name))
}

impl Call<'_> {
    /// Whether any argument is one of the space-separated `words`.
    fn has(&self, words: &str) -> bool {
        self.arguments.iter().any(|argument| listed(words, argument))
    }

    fn mentions(&self, text: &str) -> bool {
        self.arguments.iter().any(|argument| argument.contains(text))
    }

    /// The arguments that are not options.
    fn operands(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'))
    }

    fn line(&self) -> String {
        format!("{} {}", self.name, self.arguments.join(" ")).trim_end().to_owned()
    }

    /// A finding's particulars, where the command says it all.
    fn quoted(&self) -> String {
        format!("It runs `{}`.", self.line())
    }
}

/// A program of which nothing is known. Its output may hold anything that it was given.
fn other(machine: &mut Machine, call: &Call) -> String {
    if let Some(rule) = system::harm_by_arguments(call) {
        machine.find(rule, &call.quoted());
    }
    if call.has("secret secrets") && call.has("get") && call.has("-A --all-namespaces") {
        let source = machine.read_private(Private::Credential, "every secret of a cluster");
        return machine.values.from(source);
    }
    let mut given = call.input.to_owned();
    let mut previous = "";
    for argument in call.arguments {
        // A token that a tool is given is used, and seldom printed.
        if !machine.values.sources(argument).iter().any(|it| matches!(it, Source::Secret(_))) {
            given.push_str(argument);
        }
        // After an option, a key is most likely being used and not read out.
        let is_operand = !argument.starts_with('-') && !previous.starts_with('-');
        // Completion rules describe a path in words, or as a pattern.
        let is_prose = argument.contains(' ') && argument.contains('[');
        if argument.contains('/') && is_operand && !is_prose {
            let path = machine.resolve(argument);
            if path::private(&path) >= Some(Private::Credential) {
                given += &machine.read(argument);
            }
        }
        previous = argument;
    }
    if call.has("token print-access-token get-login-password export-credentials") {
        let name = format!("{}_TOKEN", call.name.to_ascii_uppercase());
        return machine.values.from(Source::Secret(name.into()));
    }
    machine.values.derived(&given)
}

/// Replaces each choice among lists of options with its likeliest list.
fn spread(values: &Values, arguments: &[String]) -> Option<Vec<String>> {
    let options = |argument: &String| {
        let choices = &values.as_hole(argument)?.choices;
        choices.iter().find(|choice| choice.starts_with('-') || value::is_list(choice))
    };
    arguments.iter().find_map(options)?;
    let mut spread = Vec::new();
    for argument in arguments {
        match options(argument) {
            Some(list) if value::is_list(list) => {
                spread.extend(value::elements(list).map(str::to_owned))
            }
            Some(list) => spread.extend(list.split_whitespace().map(str::to_owned)),
            None => spread.push(argument.clone()),
        }
    }
    Some(spread)
}
