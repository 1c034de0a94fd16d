//! What commands and methods do to the machine, and which findings that deserves.

mod batch;
mod deletion;
mod files;
mod interfaces;
mod launchers;
mod network;
mod persistence;
mod registry;
mod system;

use crate::eval::{Call, Evaluator};
use crate::value::Value;

pub use network::distrust;

/// What judging a command or method costs, in steps, and what each of its words adds.
const JUDGING_STEPS: usize = 20;
const WORD_STEPS: usize = 4;

impl Evaluator<'_> {
    /// Judges a command, and gives its output if it is a known one.
    pub fn acting_command(&mut self, call: &Call) -> Option<Value> {
        self.spend(JUDGING_STEPS + call.words().len() * WORD_STEPS).then_some(())?;
        self.system_command(call);
        self.run_file(&call.path);
        self.network_command(call)
            .or_else(|| self.registry_command(call))
            .or_else(|| self.file_command(call))
            .or_else(|| self.persistence_command(call))
            .or_else(|| self.launcher_command(call))
            .or_else(|| self.interface_command(call))
    }

    /// Judges a method, and gives its result if it is a known one.
    pub fn acting_method(&mut self, call: &Call, arguments: &[Value]) -> Option<Value> {
        let argument = |index: usize| arguments.get(index).cloned().unwrap_or_default();
        let arguments = [argument(0), argument(1), argument(2)];
        self.spend(JUDGING_STEPS + arguments.len() * WORD_STEPS).then_some(())?;
        self.system_command(call);
        self.network_method(call, &arguments)
            .or_else(|| self.registry_method(call, &arguments))
            .or_else(|| self.file_method(call, &arguments))
            .or_else(|| self.launcher_method(call, &arguments))
            .or_else(|| self.interface_method(call, &arguments))
    }

    /// Makes an instance of the type whose last name is `kind`.
    pub fn acting_constructor(&mut self, kind: &str, arguments: &[Value]) -> Value {
        let object = arguments.iter().fold(Value::object(kind), Value::tainted);
        match (kind, arguments) {
            ("tcpclient" | "udpclient" | "tcplistener" | "socket" | "clientwebsocket", _) => {
                self.socket(arguments)
            }
            ("processstartinfo", [program, rest @ ..]) => object
                .with_field("filename", program.clone())
                .with_field("arguments", Value::list(rest.to_vec())),
            ("x509store", [name, ..]) => object.with_field("name", name.clone()),
            ("httprequestmessage", [_, name]) => object.with_field("address", name.clone()),
            _ => object,
        }
    }
}
