//! What commands and methods do to the machine, and which findings that deserves.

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

impl Evaluator<'_> {
    /// Judges a command, and gives its output if it is a known one.
    pub fn acting_command(&mut self, call: &Call) -> Option<Value> {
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
            ("tcpclient" | "udpclient" | "tcplistener" | "socket", _) => self.socket(arguments),
            ("processstartinfo", [program, rest @ ..]) => object
                .with_field("filename", program.clone())
                .with_field("arguments", Value::list(rest.to_vec())),
            ("x509store", [name, ..]) | ("httprequestmessage", [_, name]) => {
                object.with_field("address", name.clone())
            }
            _ => object,
        }
    }
}
